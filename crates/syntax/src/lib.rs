//! The OpenCL C preprocessor, parser and syntax tree.
//!
//! [`preprocess`] turns bytes into tokens, and a [`Parser`] turns those into [`ast::Item`]s. Broken
//! source is ordinary input: both carry on where they can and leave [`Diagnostics`] behind.

pub mod ast;
mod diagnostic;
mod includes;
mod lexer;
pub mod limits;
pub mod literal;
mod parse;
mod preprocess;
mod render;
mod source;
mod symbol;
mod token;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use includes::{Header, Includes, NoIncludes};
pub use parse::Parser;
pub use preprocess::{
    Included, MacroOption, Preprocessed, Transcript, Written, preprocess, transcribe,
};
pub use source::{Location, Sources, Span};
pub use symbol::{Symbol, SymbolMap, Symbols};
pub use token::{Kind, Token};

/// What the language defines before a program begins. Each name is asked about when a program first
/// uses it, so a build pays nothing for the rest.
pub trait Dialect {
    /// What would follow `#define` to define a predefined macro.
    fn predefined_macro(&self, name: &str) -> Option<String>;
    /// Whether the name is a predeclared type, such as `float4`.
    fn names_type(&self, name: &str) -> bool;
    /// The value of `__has_builtin`.
    fn has_builtin(&self, name: &str) -> bool;
    /// The value of `__has_attribute`.
    fn has_attribute(&self, name: &str) -> bool;
    /// Whether `#pragma OPENCL EXTENSION` may enable it.
    fn has_extension(&self, name: &str) -> bool;
    /// Whether `generic` and `pipe` are keywords, as they are from OpenCL C 2.0 on.
    fn has_modern_keywords(&self) -> bool;
}
