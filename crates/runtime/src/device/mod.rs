//! What the runtime asks of a device.
//!
//! The runtime has checked every rule of the API before it calls a device, so a device reports only
//! what no caller could foresee.
//!
//! Memory is named by 64-bit addresses, in one space that the host and all devices share out. Each
//! address that the runtime passes lies in a live [`Allocation`] or in memory that the application
//! has lent, and stays valid until the work is done. A GPU's kernels get only its own allocations.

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

    /// Memory that the host can address. If it is pinned, a GPU copies to and from it fastest.
    fn allocate_on_host(
        &self,
        size: u64,
        _pinned: bool,
    ) -> Result<Box<dyn Allocation>, DeviceError> {
        self.allocate(size, BASE_ALIGNMENT)
    }

    /// Memory that the host and every device can address, though not at the same time.
    fn allocate_shared(
        &self,
        size: u64,
        alignment: u64,
    ) -> Result<Box<dyn Allocation>, DeviceError> {
        self.allocate(size, alignment)
    }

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

    /// The largest group that a launch may have, which may be more than the kernel reports.
    fn largest_group(&self) -> u64 {
        self.info().max_group_size
    }

    /// The local size that the kernel sees in a launch that gives none, on so many compute units.
    fn choose_local(&self, global: [u64; 3], compute_units: u32) -> [u64; 3];
}

/// Carries out one queue's commands, and is the place for whatever they reuse.
///
/// Each call returns when its work is done, unless the stream has a [`Pipeline`]. Calls come from any
/// thread, the application's own among them, and several streams may be busy at once.
pub trait Stream: Send {
    fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        None
    }

    /// Waits until all its work is done.
    fn finish(&mut self) -> Result<(), DeviceError> {
        Ok(())
    }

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

/// How to follow a stream whose calls only start their work, which it then does in order.
pub trait Pipeline {
    /// Has the next mark measure the time from here.
    fn start_timer(&mut self) -> Result<(), DeviceError>;

    /// Marks the end of the work so far.
    fn mark(&mut self) -> Result<(), DeviceError>;

    /// If the oldest mark has been reached, removes it and gives the nanoseconds that it measured.
    /// An error removes all marks.
    fn pass_mark(&mut self) -> Result<Option<u64>, DeviceError>;
}
