//! The OpenCL C built-in library and its overload table.
//!
//! The library is written in OpenCL C, under `library/`, and compiled to portable IR by the build
//! script. The front end finds prototypes through [`Builtins`]; [`resolve`] then supplies the bodies.

mod formats;
mod resolve;
mod table;

use adamant_sema::{Library, Prototype};

pub use formats::{ImageFormat, image_formats};
pub use resolve::{resolve, substitute};

/// The library's overload table, which the front end searches by name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builtins;

impl Library for Builtins {
    fn overloads(&self, name: &str) -> Vec<Prototype> {
        table::OVERLOADS.get(name).unwrap_or_default()
    }
}
