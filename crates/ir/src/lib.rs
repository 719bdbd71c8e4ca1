//! Adamant's intermediate representation: where front ends and back ends meet.
//!
//! A [`Module`] holds functions, global variables and kernel signatures. A [`Function`] is a graph
//! of blocks in SSA form; blocks take parameters in place of phis.
//!
//! Front ends produce *portable* IR, which describes one work-item and holds only scalars. An
//! OpenCL vector is its components, a struct lives in a [`Slot`], and `half` is an `i16` that is
//! widened for arithmetic. Types with several lanes appear only when the vectoriser puts several
//! work-items side by side.
//!
//! **No value is undefined.** [`eval`] states the result of every operation for every operand, and
//! the constant folder, the interpreter and each back end must agree with it, bit for bit, apart
//! from the sign and payload of a NaN that arithmetic produces. Only a memory access outside the
//! object that its address was derived from has no meaning.

pub mod budget;
mod builder;
pub mod cfg;
pub mod eval;
mod function;
pub mod image;
mod isa;
mod kernel;
pub mod link;
pub mod mark;
mod module;
mod op;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use function::{
    Block, BlockData, Edge, Function, Inlining, Inst, InstData, Slot, SlotData, Terminator, Value,
    ValueDef, Values,
};
pub use isa::Isa;
pub use kernel::{Access, ArgKind, ImageKind, Kernel, KernelArg};
pub use module::{FileId, FuncId, Global, GlobalId, Linkage, Loc, Module, Relocation, Target};
pub use op::{
    AtomicOp, BinaryOp, CastOp, Compare, Fence, ImageField, Memory, MemoryScope, Native, Op, Query,
    UnaryOp,
};
pub use types::{Scalar, Space, Type};
pub use verify::{VerifyError, verify, verify_function};
