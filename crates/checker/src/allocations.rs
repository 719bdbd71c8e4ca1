//! Which bytes of global memory have been given a value.
//!
//! An unset value that reaches global memory is reported there and then counts as set. So a byte is
//! set or unset as a whole, and only ever goes back to unset when the host copies such a byte.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use adamant_runtime::device::{Allocation, DeviceError};
use adamant_runtime::sync::Mutex;

/// The flag of a byte that is set.
pub(crate) const SET: u8 = 0xff;

/// # Safety
/// All zeros must be a value of the type.
pub(crate) unsafe trait Zeroable {}
// SAFETY: each of these is an integer.
unsafe impl Zeroable for u8 {}
// SAFETY: as above.
unsafe impl Zeroable for u16 {}
// SAFETY: as above.
unsafe impl Zeroable for AtomicU8 {}
// SAFETY: as above.
unsafe impl Zeroable for AtomicU64 {}

/// Memory whose pages cost nothing until they are touched.
pub(crate) fn zeroed<T: Zeroable>(count: u64) -> Result<Box<[T]>, DeviceError> {
    if count == 0 {
        return Ok(Box::default());
    }
    let layout = Layout::array::<T>(count as usize).or(Err(DeviceError::OutOfMemory))?;
    // SAFETY: the size is not zero, the layout is the box's own, and zeros are values of `T`.
    unsafe {
        let start = alloc_zeroed(layout).cast::<T>();
        if start.is_null() {
            return Err(DeviceError::OutOfMemory);
        }
        Ok(Box::from_raw(std::ptr::slice_from_raw_parts_mut(start, count as usize)))
    }
}

pub(crate) struct Tracked {
    /// A launch keeps what it can reach alive, even if the host frees it meanwhile.
    _memory: Arc<dyn Send + Sync>,
    pub addresses: Range<u64>,
    /// One for each byte. They mean nothing while `is_all_set`.
    flags: Box<[AtomicU8]>,
    is_all_set: AtomicBool,
    /// Kernels may hold pointers to it that are not their arguments.
    is_shared: AtomicBool,
}

impl Tracked {
    /// The flags of those of the addresses that lie inside; none if everything is set.
    pub fn flags(&self, addresses: &Range<u64>) -> Option<&[AtomicU8]> {
        let index =
            |address: u64| (address.min(self.addresses.end) - self.addresses.start) as usize;
        (!self.is_all_set.load(Relaxed))
            .then(|| &self.flags[index(addresses.start)..index(addresses.end)])
    }
}

/// The live allocations, by address. Memory that is in none is the host's own, and counts as set.
#[derive(Clone, Default)]
pub struct Allocations(Arc<Mutex<BTreeMap<u64, Arc<Tracked>>>>);

/// Some memory is tracked while this lives.
pub struct Registration {
    allocations: Allocations,
    address: u64,
}

impl Allocation for Registration {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _freed_after_the_lock = self.allocations.0.lock().remove(&self.address);
    }
}

impl Allocations {
    /// Tracks addresses that are valid while `memory` lives. They start unset.
    pub fn register(
        &self,
        memory: Arc<dyn Send + Sync>,
        addresses: Range<u64>,
    ) -> Result<Registration, DeviceError> {
        let address = addresses.start;
        let tracked = Tracked {
            _memory: memory,
            flags: zeroed(addresses.end - address)?,
            addresses,
            is_all_set: false.into(),
            is_shared: false.into(),
        };
        self.0.lock().insert(address, Arc::new(tracked));
        Ok(Registration { allocations: self.clone(), address })
    }

    pub(crate) fn around(&self, address: u64) -> Option<Arc<Tracked>> {
        let all = self.0.lock();
        let (_, tracked) = all.range(..=address).next_back()?;
        tracked.addresses.contains(&address).then(|| tracked.clone())
    }

    pub(crate) fn shared(&self) -> Vec<Arc<Tracked>> {
        self.0.lock().values().filter(|tracked| tracked.is_shared.load(Relaxed)).cloned().collect()
    }

    /// Lets any kernel reach the allocation at this address, and the host write it unseen.
    pub fn share(&self, address: u64) {
        if let Some(tracked) = self.around(address) {
            tracked.is_shared.store(true, Relaxed);
            tracked.is_all_set.store(true, Relaxed);
        }
    }

    pub fn set(&self, addresses: Range<u64>) {
        let Some(tracked) = self.around(addresses.start) else { return };
        if addresses == tracked.addresses {
            tracked.is_all_set.store(true, Relaxed);
        }
        tracked.flags(&addresses).into_iter().flatten().for_each(|flag| flag.store(SET, Relaxed));
    }

    /// Follows a copy of `size` bytes.
    pub fn copy(&self, from: u64, to: u64, size: u64) {
        let source = self.around(from);
        let Some(flags) = source.as_ref().and_then(|source| source.flags(&(from..from + size)))
        else {
            return self.set(to..to + size);
        };
        let Some(target) = self.around(to).filter(|it| !it.is_shared.load(Relaxed)) else { return };
        if target.is_all_set.load(Relaxed) {
            if flags.iter().all(|flag| flag.load(Relaxed) == SET) {
                return;
            }
            target.flags.iter().for_each(|flag| flag.store(SET, Relaxed));
            target.is_all_set.store(false, Relaxed);
        }
        let pairs = target.flags(&(to..to + size)).into_iter().flatten().zip(flags);
        pairs.for_each(|(to, from)| to.store(from.load(Relaxed), Relaxed));
    }
}
