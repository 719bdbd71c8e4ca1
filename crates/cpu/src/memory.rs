//! Buffers, and the variables of programs.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicU64, Ordering};

use adamant_runtime::device::{Allocation, DeviceError};

use crate::linux::Mapping;
use crate::spares;

/// From this size on, a buffer has pages of its own, with guard pages around them.
const LARGE: u64 = 1 << 20;

/// Large buffers start at different multiples of this. If all started on a huge page, a kernel that
/// walks several in step would keep them in the same few cache sets.
const STAGGER: u64 = 4096 + 512;
const STAGGER_STEPS: u64 = 8;

pub(crate) enum Buffer {
    Small {
        address: u64,
        layout: Layout,
    },
    /// The mapping is taken only when the buffer is dropped.
    Large {
        mapping: Option<Mapping>,
        address: u64,
    },
}

impl Buffer {
    /// `size` is not zero. The contents are unspecified.
    pub fn new(size: u64, alignment: u64) -> Result<Self, DeviceError> {
        let spare = (size >= LARGE).then(|| spares::take(size, alignment)).flatten();
        match spare {
            Some((mapping, address)) => Ok(Self::Large { mapping: Some(mapping), address }),
            None => Self::fresh(size, alignment),
        }
    }

    fn fresh(size: u64, alignment: u64) -> Result<Self, DeviceError> {
        if size >= LARGE {
            static COUNT: AtomicU64 = AtomicU64::new(0);
            // Copies to `malloc`'s memory, just past a page boundary, are slowest from the first steps.
            let step = !COUNT.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS;
            let offset = (step * STAGGER).next_multiple_of(alignment);
            let mapping = Mapping::new(size.saturating_add(offset), alignment)
                .or(Err(DeviceError::OutOfMemory))?;
            return Ok(Self::Large {
                address: mapping.addresses().start + offset,
                mapping: Some(mapping),
            });
        }
        // Padding keeps other data out of the last cache line.
        let layout = Layout::from_size_align(size.max(1) as usize, alignment as usize);
        let layout = layout.or(Err(DeviceError::OutOfMemory))?.pad_to_align();
        // SAFETY: the size is not zero.
        match unsafe { alloc::alloc(layout) }.expose_provenance() as u64 {
            0 => Err(DeviceError::OutOfMemory),
            address => Ok(Self::Small { address, layout }),
        }
    }

    pub fn zeroed(size: u64, alignment: u64) -> Result<Self, DeviceError> {
        let buffer = Self::fresh(size, alignment)?;
        if let Self::Small { address, layout } = buffer {
            // SAFETY: these are the bytes just allocated.
            unsafe { (address as *mut u8).write_bytes(0, layout.size()) };
        }
        Ok(buffer)
    }
}

impl Allocation for Buffer {
    fn address(&self) -> u64 {
        let (Self::Small { address, .. } | Self::Large { address, .. }) = *self;
        address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match self {
            // SAFETY: it was allocated with this layout.
            Self::Small { address, layout } => unsafe {
                alloc::dealloc(*address as *mut u8, *layout)
            },
            Self::Large { mapping, address } => {
                mapping.take().into_iter().for_each(|mapping| spares::keep(mapping, *address));
            }
        }
    }
}
