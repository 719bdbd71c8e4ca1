//! The front end for SPIR-V, in the OpenCL environment.
//!
//! [`Module::read`] checks a module's form and indexes it. [`lower`] then emits the portable IR, and
//! the calls of the built-in library, that the same program in OpenCL C would have. It works from
//! the entry points and exports, and checks each instruction as it is reached.

mod annotations;
mod error;
mod lower;
mod module;
pub mod support;
mod types;
mod undo;

use std::collections::BTreeMap;

pub use error::Error;
pub use lower::lower;
pub use module::{Module, is_spirv};

/// The bits that the host has given to specialisation constants, by their `SpecId`.
pub type Constants = BTreeMap<u32, u64>;
