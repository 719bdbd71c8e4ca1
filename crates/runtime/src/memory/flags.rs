//! The flags of memory objects and of commands on them.

use opencl_sys::*;

use crate::{Result, ensure};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// A valid combination of `cl_mem_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let unknown = bits & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT);
        ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a memory flag");
        let exclusive = [
            KERNEL_ACCESS,
            HOST_ACCESS,
            CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
            CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
        ];
        for set in exclusive.map(|group| bits & group) {
            ensure!(
                set.count_ones() <= 1,
                CL_INVALID_VALUE,
                "the flags {set:#x} exclude each other"
            );
        }
        Ok(Self(bits))
    }

    /// The flags of a new object with storage of its own, which must agree with its host pointer.
    pub fn with_host_pointer(bits: cl_mem_flags, pointer: u64) -> Result<Self> {
        let flags = Self::new(bits)?;
        let needed = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure!(
            needed == (pointer != 0),
            CL_INVALID_HOST_PTR,
            "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them"
        );
        Ok(flags)
    }

    /// The flags of a view of this object, which may only narrow them.
    pub fn of_view(self, bits: cl_mem_flags) -> Result<Self> {
        let asked = Self::new(bits)?;
        ensure!(!asked.has(PLACEMENT), CL_INVALID_VALUE, "host pointer flags come from the parent");
        let inherited = [KERNEL_ACCESS, HOST_ACCESS].into_iter().filter(|&group| !asked.has(group));
        let view = Self(bits | self.0 & inherited.fold(PLACEMENT, |all, group| all | group));
        let mut rights = view.rights().into_iter().zip(self.rights());
        let narrows = rights.all(|(view_may, parent_may)| parent_may || !view_may);
        ensure!(narrows, CL_INVALID_VALUE, "the flags allow more than the parent's do");
        Ok(view)
    }

    pub fn check_shared(bits: cl_svm_mem_flags) -> Result {
        let access = bits & !(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
        let valid = access & !KERNEL_ACCESS == 0
            && access.count_ones() <= 1
            && (bits & CL_MEM_SVM_ATOMICS == 0 || bits & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0);
        ensure!(valid, CL_INVALID_VALUE, "{bits:#x} is not a valid set of SVM flags");
        Ok(())
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    pub fn has(self, any_of: cl_mem_flags) -> bool {
        self.0 & any_of != 0
    }

    pub fn kernels_read(self) -> bool {
        !self.has(CL_MEM_WRITE_ONLY)
    }

    pub fn kernels_write(self) -> bool {
        !self.has(CL_MEM_READ_ONLY)
    }

    fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn rights(self) -> [bool; 4] {
        [self.kernels_read(), self.kernels_write(), self.host_reads(), self.host_writes()]
    }

    /// Checks an access by the host, which is described as a mapping's would be.
    pub fn check_host_access(self, access: cl_map_flags) -> Result {
        check_map_flags(access)?;
        let (reads, writes) = (access & CL_MAP_READ != 0, access & !CL_MAP_READ != 0);
        ensure!(self.host_reads() || !reads, CL_INVALID_OPERATION, "its flags forbid host reads");
        ensure!(
            self.host_writes() || !writes,
            CL_INVALID_OPERATION,
            "its flags forbid host writes"
        );
        Ok(())
    }
}

pub fn check_map_flags(flags: cl_map_flags) -> Result {
    let valid =
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(valid, CL_INVALID_VALUE, "{flags:#x} is not a valid set of map flags");
    Ok(())
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a migration flag");
    Ok(())
}
