//! Adamant's OpenCL C compiler: from source text to programs, and from their kernels to optimised code.
//!
//! [`build`], [`compile`] and [`link`] are OpenCL's three ways to make a [`Program`], which holds
//! unoptimised IR. No source makes them panic or overflow the caller's stack. They need no LLVM.
//!
//! ```
//! use adamant_compiler::{Isa, Language, Options, Source, Stage, build, optimize};
//!
//! let text = b"kernel void scale(global float *x) { x[get_global_id(0)] *= FACTOR; }";
//! let options = Options::parse("-D FACTOR=3", Stage::Build)?;
//! let program = build(&Source::new(text), &options, &Language::FULL).program.ok_or("it failed")?;
//! assert_eq!(program.kernels()[0].args[0].type_name, "float*");
//! assert!(optimize::llvm_ir(program.module(), 0, Isa::Avx2)?.contains(" x float>"));
//!
//! // Without the option there is no program, and the log says why.
//! let outcome = build(&Source::new(text), &Options::default(), &Language::FULL);
//! assert!(outcome.program.is_none() && outcome.log.contains("FACTOR"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | for | use |
//! |---|---|
//! | kernels and their arguments | [`Program::kernels`] |
//! | the portable IR, which prints as text | [`Program::module`] |
//! | a binary for `clCreateProgramWithBinary` | [`Program::to_binary`] |
//! | vectorised LLVM IR, or assembly | [`optimize`] |
//! | what is vectorised, by source line | [`remarks`] |
//! | registers and spills | [`analyze`] |
//!
//! The other modules serve Adamant's devices: [`pipeline`] has the pass lists, [`worker`] runs LLVM in
//! another process, and [`cache`] keeps its code on disk.

pub mod analyze;
pub mod cache;
mod driver;
pub mod dump;
pub mod float_mode;
pub mod gpu;
mod guard;
mod host;
mod includes;
mod language;
pub mod optimize;
mod options;
pub mod pipeline;
mod program;
pub mod remarks;
mod seal;
pub mod worker;

pub use adamant_ir::{Isa, Kernel, KernelArg, Module};
pub use adamant_llvm::{host_isa, supports};
pub use adamant_sema::{Header, Version};
pub use adamant_spirv as spirv;
pub use driver::{
    Il, Outcome, Source, build, build_il, build_module, compile, compile_il, includes, link, survey,
};
pub use guard::{InternalError, guarded};
pub use host::lower_in_host;
pub use language::Language;
pub use options::{OptionError, Options, Stage};
pub use program::{Program, ProgramKind};
pub use seal::BinaryError;

/// Names the sources that Adamant was built from. Binaries, cached code and workers of any other
/// build are refused, so `CL_DRIVER_VERSION` must contain it.
pub const BUILD_ID: &str = env!("ADAMANT_BUILD_ID");
