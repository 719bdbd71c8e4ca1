//! Cases, and what can be done with them on any OpenCL platform.
//!
//! A [`Case`] is a kernel with its launches, its data and what it should give. A [`Runner`] runs one
//! on a [`Target`], always in a child process, and [`check`] judges the [`Report`]. This crate knows
//! Adamant only as one more platform behind the ICD loader.

pub mod case;
pub mod check;
pub mod fuzz;
pub mod generate;
mod opencl;
pub mod picture;
pub mod process;
mod random;
mod report;
mod runner;
mod target;

pub use case::Case;
pub use process::wait_or_kill;
pub use report::{Device, LaunchTime, Outcome, Report, Results, Stage};
pub use runner::{CHILD_COMMAND, Runner, serve_child};
pub use target::{Target, loader_environment};
