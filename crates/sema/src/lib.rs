//! Type checking of OpenCL C and its lowering to IR.

mod library;
mod options;

use adamant_ir::Module;
pub use adamant_syntax::{Header, Includes, NoIncludes};
pub use library::{
    BaseType, Builtin, Library, LibraryType, LibraryUnit, NoLibrary, Number, Pointee, Prototype,
    Widths,
};
pub use options::{MacroOption, SemaOptions, Version, Warnings};

/// The stack that [`compile`] and [`compile_library`] need for the deepest source they accept.
pub const STACK_BYTES: usize = 256 << 20;

/// Compiles one translation unit. It gives a module unless there is an error, and the build log.
pub fn compile(
    _source: &[u8],
    _options: &SemaOptions,
    _includes: &dyn Includes,
    _library: &dyn Library,
) -> (Option<Module>, String) {
    (None, "error: this build has no parser\n".into())
}

/// Compiles one source file of the built-in library, or gives the build log. Warnings are errors.
pub fn compile_library(
    _file_name: &str,
    _source: &[u8],
    _includes: &dyn Includes,
) -> Result<LibraryUnit, String> {
    Err("error: this build has no parser\n".into())
}
