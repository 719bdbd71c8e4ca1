//! What the runtime asks of a device.
//!
//! The runtime has checked every rule of the API before it calls a device, so a device reports only
//! what no caller could foresee.
//!
//! Memory is named by 64-bit addresses, in one space that the host and all devices share out. Each
//! address that the runtime passes lies in a live [`Allocation`] or in memory that the application
//! has lent, and stays valid until the call returns.

mod checking;
mod description;
mod format;
mod work;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use adamant_compiler::Program;

pub use checking::{Exposure, Restriction, Rule};
pub use description::{Description, DeviceKind, ImageLimits, KernelInfo, SupportedFormat};
pub use format::{ChannelOrder, ChannelType, ImageFormat};
pub use work::{Argument, NdRange, Strided};

/// The least alignment of an allocation: the size of `long16`.
pub const BASE_ALIGNMENT: u64 = 128;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    #[error("the device is out of memory")]
    OutOfMemory,
    /// The message is shown to the user as it is.
    #[error("{0}")]
    Failed(String),
}

/// One processor that runs kernels. Making and describing it starts no thread and no process.
pub trait Device: Send + Sync {
    fn description(&self) -> &Description;

    /// Allocates `size` bytes, which is not zero, aligned to `alignment`, which is a power of two
    /// and at least [`BASE_ALIGNMENT`]. Their contents are unspecified.
    fn allocate(&self, size: u64, alignment: u64) -> Result<Box<dyn Allocation>, DeviceError>;

    /// Gives an executable program its variables, and makes it ready to hand out kernels. An error
    /// is text for the build log.
    fn load(&self, program: &Arc<Program>) -> Result<Box<dyn LoadedProgram>, String>;

    /// Opens a stream that works on these compute units: all of them, or those of a sub-device.
    /// This must be cheap, since some streams carry a single copy.
    fn open_stream(&self, compute_units: Range<u32>) -> Result<Box<dyn Stream>, DeviceError>;

    /// Called in the child of a `fork`, while it has one thread. The device must abandon its
    /// threads, its processes and whatever they may have locked. Streams and programs from before
    /// the fork are neither used nor dropped again.
    fn after_fork(&self);

    /// Whether it checks kernels. If so, its programs are built with marks, and it is told of each
    /// [`Exposure`] and [`Restriction`].
    fn is_checked(&self) -> bool {
        false
    }

    fn expose(&self, _addresses: Range<u64>, _how: Exposure) {}
}

/// Memory of a device, which is freed when this is dropped.
pub trait Allocation: Send + Sync {
    fn address(&self) -> u64;
}

/// A program on one device. It outlives every launch of its kernels.
pub trait LoadedProgram: Send + Sync {
    /// The kernel at this index of the module's list. The runtime asks once for each, when the
    /// application first creates it.
    fn kernel(&self, index: usize) -> Result<Box<dyn LoadedKernel>, DeviceError>;
}

/// A kernel on one device. A stream gets back only its own device's, and may downcast them.
pub trait LoadedKernel: Any + Send + Sync {
    fn info(&self) -> &KernelInfo;

    /// The local size that the kernel sees in a launch that gives none, on so many compute units.
    fn choose_local(&self, global: [u64; 3], compute_units: u32) -> [u64; 3];
}

/// Carries out one queue's commands, and is the place for whatever they reuse.
///
/// Each call returns when its work is done. Calls come from any thread, the application's own among
/// them, and several streams may be busy at once.
pub trait Stream: Send {
    /// Copies `size[2]` slices of `size[1]` rows of `size[0]` bytes. No size is zero, and no byte
    /// is both read and written.
    fn copy(&mut self, from: Strided, to: Strided, size: [u64; 3]) -> Result<(), DeviceError>;

    /// Repeats `pattern`, of 1 to 128 bytes, along each row. Its length divides `size[0]`.
    fn fill(&mut self, to: Strided, size: [u64; 3], pattern: &[u8]) -> Result<(), DeviceError>;

    /// Gives the restrictions on the next launch, if it has any and the device is checked.
    fn restrict(&mut self, _restrictions: &[Restriction]) {}

    /// Runs a kernel, with one argument for each of its parameters, and writes out what it prints.
    fn launch(
        &mut self,
        kernel: &dyn LoadedKernel,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result<(), DeviceError>;
}
