//! Type checking of OpenCL C and its lowering to IR.
//!
//! The checker turns each parsed item into the typed form in `tree`, folding constants as it goes.
//! Lowering then emits portable IR for what the unit exports, and for whatever that reaches.

mod check;
mod compute;
pub mod emit;
mod library;
pub mod limits;
mod lower;
mod options;
mod predefined;
mod survey;
mod tree;
mod types;

use adamant_ir::Module;
pub use adamant_syntax::limits::SOURCE_BYTES;
use adamant_syntax::{Diagnostics, Severity, preprocess};
pub use adamant_syntax::{Header, Includes, MacroOption, NoIncludes};
pub use library::{
    BaseType, Builtin, Library, LibraryType, LibraryUnit, NoLibrary, Number, Pointee, Prototype,
    Widths,
};
pub use options::{SemaOptions, Version, Warnings};
pub use survey::{Description, Fact, Facts, Shape, Survey, survey};
pub use types::image_name;

/// The stack that [`compile`] and [`compile_library`] need for the deepest source they accept.
pub const STACK_BYTES: usize = 256 << 20;

/// Compiles one translation unit. It gives a module unless there is an error, and the build log.
pub fn compile(
    source: &[u8],
    options: &SemaOptions,
    includes: &dyn Includes,
    library: &dyn Library,
) -> (Option<Module>, String) {
    let (unit, log) = translate(source, options, includes, Some(library));
    (unit.map(|unit| unit.module), log)
}

/// Compiles one source file of the built-in library, or gives the build log. Warnings are errors.
pub fn compile_library(
    file_name: &str,
    source: &[u8],
    includes: &dyn Includes,
) -> Result<LibraryUnit, String> {
    let options = SemaOptions {
        file_name: file_name.into(),
        version: Version::V2_0,
        extensions: vec!["cl_khr_fp16".into(), "cl_khr_fp64".into()],
        warnings: Warnings::Refuse,
        ..SemaOptions::default()
    };
    let (unit, log) = translate(source, &options, includes, None);
    unit.ok_or(log)
}

/// With no library to call, the source is part of the library.
fn translate(
    source: &[u8],
    options: &SemaOptions,
    includes: &dyn Includes,
    library: Option<&dyn Library>,
) -> (Option<LibraryUnit>, String) {
    let diagnostics = Diagnostics::new(match options.warnings {
        Warnings::Ignore => None,
        Warnings::Report => Some(Severity::Warning),
        Warnings::Refuse => Some(Severity::Error),
    });
    let path = if options.file_name.is_empty() { "<source>" } else { &options.file_name };
    let mut text = preprocess(path, source, &options.macros, includes, options, &diagnostics);
    let (program, _) = check::check(&text, options, library, &diagnostics, None);
    text.tokens = Vec::new();
    let sources = library.map(|_| &text.sources);
    let unit = (!diagnostics.has_errors())
        .then(|| lower::lower(&program, &text.symbols, sources, options, &diagnostics))
        .filter(|_| !diagnostics.has_errors());
    let log = diagnostics
        .into_vec()
        .iter()
        .map(|item| item.render(&text.sources, &text.symbols))
        .collect();
    (unit, log)
}
