//! The CPU device.
//!
//! A launch is a grid of work-groups, which the calling thread and a pool share out. Each range of
//! groups runs on the best code that is ready: the baseline at first, optimised code once the
//! worker has made it.
//!
//! | module | its job |
//! |---|---|
//! | `grid`, `arguments` | what a launch's groups and arguments are |
//! | `tiers` | which code a kernel has, and when it gets better code |
//! | `code` | making machine code callable |
//! | `launch`, `reference`, `transfer` | running kernels, copies and fills |
//! | `checked` | the same device, with kernels run by the checker |
//! | `pool`, `scratch` | threads, and the memory that each needs |
//! | `linux` | what is the operating system's own |

mod arguments;
mod checked;
mod code;
mod description;
mod device;
mod grid;
mod launch;
mod linux;
mod memory;
mod pool;
mod program;
mod reference;
mod scratch;
mod spares;
mod status;
mod tiers;
mod transfer;

pub use adamant_device::{Planning, Settings, Specialize, Tier};
pub use checked::CheckedDevice;
pub use device::CpuDevice;
pub use status::Status;
