//! OpenCL's objects and rules, in safe Rust.
//!
//! Every object lives in an `Arc` and keeps alive what it was made from. The rules of the API are
//! checked here, once, above the [`device::Device`] trait; an [`Error`] carries the specification's
//! code and a reason in words. Flags and enumerations keep the numbers that the API gives them.
//!
//! # Lock order
//! A queue's schedule may be held while an event's listeners are locked. Every other lock is a
//! leaf. That of an object's copies is held while its bytes move among them. No other is held while a
//! device works or compiles, and none while a callback of the application runs, or while an object
//! that may have a destructor callback is dropped.

mod context;
pub mod device;
mod error;
mod event;
mod kernel;
pub mod log;
mod memory;
mod object;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
pub mod sync;

pub use context::{Context, Reporter};
pub use error::{Error, Result};
pub use event::{Event, Events, Timestamps};
pub use kernel::{Kernel, LaunchSize};
pub use memory::{
    Image, ImageMapping, ImageRequest, ImageType, Memory, Rectangle, Texels, supported_formats,
};
pub use object::Header;
pub use platform::{LogicalDevice, Partition, Platform, now};
pub use program::{Binary, BuildReport, Program};
pub use queue::{Enqueue, Queue};
pub use sampler::Sampler;
