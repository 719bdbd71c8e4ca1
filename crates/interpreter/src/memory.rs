//! Reading and writing the host's memory by address.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::FaultKind;

/// Zeroed memory at a fixed address, which is only ever reached through that address.
pub(crate) struct Allocation {
    start: NonNull<u8>,
    size: u64,
    layout: Layout,
}

impl Allocation {
    pub fn new(size: u64, align: u64) -> Result<Self, FaultKind> {
        let refused = FaultKind::OutOfMemory(size);
        // The spare byte keeps a pointer just past the end out of every other allocation.
        let layout = Layout::from_size_align((size as usize).saturating_add(1), align as usize)
            .map_err(|_| refused.clone())?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(refused)?;
        Ok(Self { start, size, layout })
    }

    pub fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    pub fn range(&self) -> Range<u64> {
        self.address()..self.address() + self.size
    }

    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        address.checked_sub(self.address()).is_some_and(|at| at.saturating_add(bytes) <= self.size)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes are ours and initialised, and no code is interpreted while they are lent.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.size as usize) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`, and the borrow is unique.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.size as usize) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `start` was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// Allocations by their addresses.
pub(crate) type Objects = BTreeMap<u64, Allocation>;

/// The object that holds all of these bytes.
pub(crate) fn object_at(objects: &Objects, address: u64, bytes: u64) -> Option<&Allocation> {
    let (_, object) = objects.range(..=address).next_back()?;
    object.holds(address, bytes).then_some(object)
}

/// The memory that interpreted code may use, beside its own slots.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    /// Without a list, every address is trusted.
    objects: Option<&'a Objects>,
}

impl<'a> Memory<'a> {
    pub fn checked(objects: &'a Objects) -> Self {
        Self { objects: Some(objects) }
    }

    /// # Safety
    /// Every address given to [`Self::place`] must be valid for the use made of the place.
    pub unsafe fn trusted() -> Self {
        Self { objects: None }
    }

    /// The place of a value of 1, 2, 4 or 8 bytes, to be used at once.
    pub fn place<'p>(
        self,
        address: u64,
        bytes: u64,
        mut private: impl Iterator<Item = &'p Allocation>,
    ) -> Result<Place, FaultKind> {
        let allowed = self.objects.is_none_or(|objects| {
            private.any(|frame| frame.holds(address, bytes))
                || object_at(objects, address, bytes).is_some()
        });
        if !allowed || address == 0 {
            return Err(FaultKind::OutOfBounds { address, bytes });
        }
        Ok(Place { pointer: ptr::with_exposed_provenance_mut(address as usize), bytes })
    }
}

/// Bytes that [`Memory::place`] has found valid.
pub(crate) struct Place {
    pointer: *mut u8,
    bytes: u64,
}

impl Place {
    pub fn load(self) -> u64 {
        // SAFETY: the place is valid for this many bytes.
        unsafe {
            match self.bytes {
                1 => self.pointer.read().into(),
                2 => self.pointer.cast::<u16>().read_unaligned().into(),
                4 => self.pointer.cast::<u32>().read_unaligned().into(),
                _ => self.pointer.cast::<u64>().read_unaligned(),
            }
        }
    }

    pub fn store(self, bits: u64) {
        // SAFETY: the place is valid for this many bytes.
        unsafe {
            match self.bytes {
                1 => self.pointer.write(bits as u8),
                2 => self.pointer.cast::<u16>().write_unaligned(bits as u16),
                4 => self.pointer.cast::<u32>().write_unaligned(bits as u32),
                _ => self.pointer.cast::<u64>().write_unaligned(bits),
            }
        }
    }

    /// Atomically stores what `change` makes of the value, if anything, and gives the old value.
    pub fn update(self, change: impl Fn(u64) -> Option<u64>) -> Result<u64, FaultKind> {
        let address = self.pointer.addr() as u64;
        if !address.is_multiple_of(self.bytes) {
            return Err(FaultKind::MisalignedAtomic(address));
        }
        match self.bytes {
            4 => {
                // SAFETY: the place is valid, four bytes long and aligned.
                let atomic = unsafe { AtomicU32::from_ptr(self.pointer.cast()) };
                let narrow = |old: u32| change(old.into()).map(|new| new as u32);
                let (Ok(old) | Err(old)) = atomic.fetch_update(SeqCst, SeqCst, narrow);
                Ok(old.into())
            }
            8 => {
                // SAFETY: the place is valid, eight bytes long and aligned.
                let atomic = unsafe { AtomicU64::from_ptr(self.pointer.cast()) };
                let (Ok(old) | Err(old)) = atomic.fetch_update(SeqCst, SeqCst, change);
                Ok(old)
            }
            bytes => Err(FaultKind::NotPortable(format!("an atomic object of {bytes} bytes"))),
        }
    }
}
