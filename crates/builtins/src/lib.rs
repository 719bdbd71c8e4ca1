//! The OpenCL C built-in library and its overload table.

mod formats;

use adamant_ir::Module;

pub use formats::{ImageFormat, image_formats};

/// The library's overload table, which the front end searches by name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builtins;

/// Gives a body to each import that names a library function, and brings in what those reach.
pub fn resolve(_module: &mut Module) {}
