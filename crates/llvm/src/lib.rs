//! The optimising back end, on the system's LLVM.
//!
//! LLVM is found at run time and is given text, so building Adamant needs none, and one binary
//! serves every version from 15 on. It can crash or hang: load it only in a process that may die.

mod api;
mod chip;
mod codegen;
mod emit;
mod locate;
mod target;

pub use chip::Chip;
pub use codegen::{Effort, Llvm, Output};
pub use emit::amdgpu::{emit_for_gpu, is_texture_function};
pub use emit::emit;
pub use locate::fingerprint;
pub use target::{host_isa, supports};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no libLLVM of version {} or later is installed", locate::OLDEST)]
    NotFound,
    #[error("{library} cannot be used: {reason}")]
    Unusable { library: String, reason: String },
    #[error("{library} does not know {chip}; a newer LLVM may")]
    UnknownChip { library: String, chip: String },
    #[error("LLVM refused the code: {0}")]
    Refused(String),
}
