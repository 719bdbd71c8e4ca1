//! The OpenCL C preprocessor, parser and syntax tree.

mod includes;

pub use includes::{Header, Includes, NoIncludes};
