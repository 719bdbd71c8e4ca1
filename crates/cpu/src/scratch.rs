//! The memory that one thread needs to run work-groups. It grows to fit, and is kept.
#![allow(unsafe_code)]

use std::ops::Range;

use adamant_compiler::float_mode::DefaultMode;
use adamant_passes::abi::LOCAL_MARGIN;
use adamant_runtime::device::DeviceError;
use corosensei::stack::DefaultStack;

use crate::linux::{Fault, Mapping, run_catching_faults};

/// Stack for `printf`, and for any signal handler of the host's that interrupts a kernel.
const SPARE_STACK: u64 = 1 << 20;

/// A whole page, so that local memory suits variables of any alignment up to that.
const MARGIN: u64 = (LOCAL_MARGIN as u64).next_multiple_of(4096);

/// Sizes in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub stack: u64,
    pub local: u64,
    pub frames: u64,
}

#[derive(Default)]
pub(crate) struct Scratch {
    stack: Option<(DefaultStack, u64)>,
    local: Option<Mapping>,
    frames: Option<Mapping>,
}

/// Room enough for some [`Needs`].
pub(crate) struct Room<'a> {
    stack: &'a mut DefaultStack,
    pub local: u64,
    pub frames: Range<u64>,
}

impl Scratch {
    pub fn reserve(&mut self, needs: Needs) -> Result<Room<'_>, DeviceError> {
        let local = match needs.local {
            0 => 0,
            bytes => {
                let start = grow(&mut self.local, bytes + 2 * MARGIN)?.start + MARGIN;
                // A masked load takes hundreds of cycles if a lane that is off lies on an absent page.
                for edge in [start - 1, start + bytes + LOCAL_MARGIN as u64 - 1] {
                    // SAFETY: the byte is in a margin of this thread's own mapping.
                    unsafe { (edge as *mut u8).write_volatile(0) };
                }
                start
            }
        };
        let frames = if needs.frames == 0 { 0..0 } else { grow(&mut self.frames, needs.frames)? };
        let wanted = (needs.stack + SPARE_STACK).next_multiple_of(SPARE_STACK);
        self.stack.take_if(|(_, size)| *size < wanted);
        let (stack, _) = match &mut self.stack {
            Some(stack) => stack,
            empty => {
                let stack = DefaultStack::new(wanted as usize).or(Err(DeviceError::OutOfMemory))?;
                empty.insert((stack, wanted))
            }
        };
        Ok(Room { stack, local, frames })
    }
}

fn grow(mapping: &mut Option<Mapping>, size: u64) -> Result<Range<u64>, DeviceError> {
    let current = mapping.as_ref().map_or(0..0, Mapping::addresses);
    if current.end - current.start >= size {
        return Ok(current);
    }
    *mapping = None;
    let larger = Mapping::new(size.max(64 << 10), 1).or(Err(DeviceError::OutOfMemory))?;
    Ok(mapping.insert(larger).addresses())
}

impl Room<'_> {
    /// Runs a kernel's code on this stack, in the default floating-point mode.
    ///
    /// # Safety
    /// As for [`run_catching_faults`].
    pub unsafe fn run(self, code: impl FnOnce()) -> Result<(), Fault> {
        let _mode = DefaultMode::enter();
        // SAFETY: the caller's promise is the same.
        unsafe { run_catching_faults(self.stack, self.frames, code) }
    }
}
