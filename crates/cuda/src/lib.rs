//! The NVIDIA device, on the CUDA driver API. With no driver there is no such device.
//!
//! A build assembles code that runs any launch. A kernel that then does much work gets code for the
//! facts of its launches, in the background, and races that against other ways to spread its
//! work-items over threads.
//!
//! | module | its job |
//! |---|---|
//! | `driver` | safe handles on the driver's objects |
//! | `device`, `description`, `program`, `stream` | the runtime's traits |
//! | `assembly` | getting machine code from a worker or the cache |
//! | `shape` | the blocks and grids of a launch |
//! | `variants`, `tuning` | which code a launch runs |
//! | `transfer`, `staging`, `printing` | copies, fills and `printf` |

mod assembly;
mod description;
mod device;
mod driver;
mod printing;
mod program;
mod shape;
mod staging;
mod stream;
mod transfer;
mod tuning;
mod variants;

pub use device::find_devices;

type Result<T = ()> = std::result::Result<T, adamant_runtime::device::DeviceError>;
