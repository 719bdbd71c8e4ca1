//! OpenCL's C interface: the library that an ICD loader opens.
//!
//! Each entry point in [`api`] is a safe function that returns a `Result`. The types of its
//! parameters, from [`ffi`], say what the application has promised of each pointer. [`dispatch`]
//! wraps it in a C shim, which converts the arguments, stops panics and reports the error.

// Entry points keep the specification's names and parameters.
#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

mod api;
mod dispatch;
mod ffi;
mod process;

/// Through this, a program that links the crate uses the platform without a loader.
pub use dispatch::TABLE;
