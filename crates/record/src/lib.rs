//! The layer behind `adamant record`.
//!
//! A loader that is given this library in `OPENCL_LAYERS` passes every call through it, whichever vendor
//! serves the call and however the program found the loader. [`hooks`] watches the calls, [`session`]
//! decides what is kept, [`launch`] makes a case of a launch, and [`vendor`] asks the platform.

// Entry points keep the specification's names and parameters.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod hooks;
mod launch;
mod session;
mod vendor;
