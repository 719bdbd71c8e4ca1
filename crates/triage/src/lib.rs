//! Cases, and what can be done with them on any OpenCL platform.
//!
//! A [`Case`] is a kernel with its launches, its data and what it should give. A [`Runner`] runs one
//! on a [`Target`], always in a child process, and [`check`] judges the [`Report`]. This crate runs
//! Adamant only as one more OpenCL platform, and reads source with its front end.

pub mod api;
pub mod case;
pub mod check;
pub mod diff;
pub mod dossier;
mod failure;
pub mod fuzz;
pub mod generate;
mod opencl;
pub mod picture;
pub mod process;
mod random;
pub mod recording;
pub mod reduce;
pub mod reference;
mod report;
mod runner;
mod subject;
mod target;
pub mod workaround;

pub use case::Case;
pub use failure::Failure;
pub use process::wait_or_kill;
pub use report::{Device, LaunchTime, Outcome, Report, Results, Stage};
pub use runner::{CHILD_COMMAND, Runner, serve_child};
pub use subject::Subject;
pub use target::Target;
