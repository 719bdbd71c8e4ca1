//! Shared virtual memory. Its pages move by themselves, so mapping and migrating do nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;

use crate::device::{Allocation, BASE_ALIGNMENT, Exposure, Strided};
use crate::memory::{Flags, check_map_flags, check_migration_flags, check_pattern};
use crate::queue::{Action, Objects};
use crate::sync::Mutex;
use crate::{Context, Enqueue, Event, Result, ensure};

/// A context's allocations, by address.
#[derive(Default)]
pub(crate) struct SharedAllocations(Mutex<BTreeMap<u64, Shared>>);

struct Shared {
    allocation: Box<dyn Allocation>,
    size: u64,
}

impl SharedAllocations {
    /// The addresses of the allocation that holds this one.
    pub fn around(&self, address: u64) -> Option<Range<u64>> {
        let allocations = self.0.lock();
        let (_, Shared { allocation, size }) = allocations.range(..=address).next_back()?;
        let start = allocation.address();
        Some(start..start + size).filter(|range| range.contains(&address))
    }

    /// Checks that bytes which start in an allocation also end in it. Others are the host's own.
    fn check(&self, address: u64, size: u64) -> Result {
        ensure!(address != 0, CL_INVALID_VALUE, "a pointer is null");
        let room = self.around(address).map_or(u64::MAX, |range| range.end) - address;
        ensure!(
            size <= room,
            CL_INVALID_VALUE,
            "{size} bytes overrun an allocation by {}",
            size - room
        );
        Ok(())
    }
}

impl Context {
    /// An `alignment` of zero asks for the default.
    pub fn allocate_shared(
        &self,
        flags: cl_svm_mem_flags,
        size: u64,
        alignment: u64,
    ) -> Result<u64> {
        Flags::check_shared(flags)?;
        self.check_size(size)?;
        let valid = alignment == 0 || alignment.is_power_of_two();
        ensure!(valid, CL_INVALID_VALUE, "the alignment {alignment} is not a power of two");
        let gpu = self.gpus().next();
        let is_offered = gpu.is_none() || flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
        ensure!(is_offered, CL_INVALID_VALUE, "a GPU shares only coarse-grained memory");
        let driver = &gpu.unwrap_or(self.home()).driver;
        let allocation = driver.allocate_shared(size, alignment.max(BASE_ALIGNMENT))?;
        let address = allocation.address();
        self.home().driver.expose(address..address + size, Exposure::Shared);
        self.shared.0.lock().insert(address, Shared { allocation, size });
        Ok(address)
    }

    pub fn free_shared(&self, address: u64) -> Result {
        let freed = self.shared.0.lock().remove(&address);
        let known = freed.is_some() || address == 0;
        ensure!(known, CL_INVALID_VALUE, "{address:#x} is not an allocation of this context");
        Ok(())
    }
}

impl Enqueue {
    /// Frees the allocations, or leaves that to `instead`.
    pub fn svm_free(
        self,
        addresses: Vec<u64>,
        instead: Option<impl FnOnce(Vec<u64>) + Send + 'static>,
    ) -> Result<Arc<Event>> {
        let context = self.queue.context.clone();
        let free = move || match instead {
            Some(free) => free(addresses),
            None => {
                let failures = addresses.iter().filter_map(|&it| context.free_shared(it).err());
                failures.for_each(|error| (context.reporter)(&error));
            }
        };
        self.submit(CL_COMMAND_SVM_FREE, Action::Host(Box::new(free)), Objects::new())
    }

    pub fn svm_copy(self, from: u64, to: u64, size: u64) -> Result<Arc<Event>> {
        self.queue.context.shared.check(from, size)?;
        self.queue.context.shared.check(to, size)?;
        ensure!(from.abs_diff(to) >= size, CL_MEM_COPY_OVERLAP, "the two ranges overlap");
        let action = Action::copy(Strided::linear(from), Strided::linear(to), [size, 1, 1]);
        self.submit(CL_COMMAND_SVM_MEMCPY, action, Objects::new())
    }

    pub fn svm_fill(self, address: u64, size: u64, pattern: &[u8]) -> Result<Arc<Event>> {
        self.queue.context.shared.check(address, size)?;
        check_pattern(pattern, address, size)?;
        let action = Action::fill(Strided::linear(address), [size, 1, 1], pattern);
        self.submit(CL_COMMAND_SVM_MEMFILL, action, Objects::new())
    }

    pub fn svm_map(self, flags: cl_map_flags, address: u64, size: u64) -> Result<Arc<Event>> {
        self.queue.context.shared.check(address, size)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is zero");
        check_map_flags(flags)?;
        self.submit(CL_COMMAND_SVM_MAP, Action::Nothing, Objects::new())
    }

    pub fn svm_unmap(self, address: u64) -> Result<Arc<Event>> {
        self.queue.context.shared.check(address, 0)?;
        self.submit(CL_COMMAND_SVM_UNMAP, Action::Nothing, Objects::new())
    }

    /// Each range is an address and a size; a size of zero means the whole allocation.
    pub fn svm_migrate(
        self,
        ranges: &[(u64, u64)],
        flags: cl_mem_migration_flags,
    ) -> Result<Arc<Event>> {
        ensure!(!ranges.is_empty(), CL_INVALID_VALUE, "there is nothing to migrate");
        check_migration_flags(flags)?;
        let shared = &self.queue.context.shared;
        for &(address, size) in ranges {
            let known = shared.around(address).is_some();
            ensure!(
                known,
                CL_INVALID_VALUE,
                "{address:#x} is not in an allocation of this context"
            );
            shared.check(address, size)?;
        }
        self.submit(CL_COMMAND_SVM_MIGRATE_MEM, Action::Nothing, Objects::new())
    }
}
