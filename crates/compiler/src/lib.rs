//! From source text to programs, and from their kernels to optimised code.
//!
//! [`build`], [`compile`] and [`link`] are OpenCL's three ways to make a [`Program`], which holds
//! unoptimised IR. No source makes them panic or overflow the caller's stack.

pub mod analyze;
pub mod cache;
mod driver;
pub mod dump;
pub mod float_mode;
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

pub use adamant_llvm::{host_isa, supports};
pub use adamant_sema::{Header, Version};
pub use driver::{Outcome, Source, build, build_module, compile, includes, link, survey};
pub use guard::{InternalError, guarded};
pub use host::lower_in_host;
pub use language::Language;
pub use options::{OptionError, Options, Stage};
pub use program::{Program, ProgramKind};
pub use seal::BinaryError;

/// Names the sources that Adamant was built from. Binaries, cached code and workers of any other
/// build are refused, so `CL_DRIVER_VERSION` must contain it.
pub const BUILD_ID: &str = env!("ADAMANT_BUILD_ID");
