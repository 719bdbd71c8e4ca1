//! Memory that the driver allocates.

use std::ffi::c_void;

use adamant_runtime::device::Allocation;
use cudarc::driver::sys;

use super::Context;
use crate::Result;

/// Every allocation is aligned to this.
const ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    /// The host's, where every GPU can copy to and from it directly.
    Pinned,
    /// Its pages move to whichever processor uses them.
    Managed,
}

pub struct Memory {
    context: Context,
    kind: Kind,
    start: u64,
    alignment: u64,
}

impl Memory {
    pub fn new(context: Context, kind: Kind, size: u64, alignment: u64) -> Result<Self> {
        let size = size.saturating_add(alignment.saturating_sub(ALIGNMENT)) as usize;
        let everywhere = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: each call writes one 64-bit address.
        let start = context.answer(0_u64, |start| unsafe {
            match kind {
                Kind::Device => sys::cuMemAlloc_v2(start, size),
                Kind::Pinned => {
                    sys::cuMemHostAlloc(start.cast(), size, sys::CU_MEMHOSTALLOC_PORTABLE)
                }
                Kind::Managed => sys::cuMemAllocManaged(start, size, everywhere),
            }
        })?;
        Ok(Self { context, kind, start, alignment })
    }
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.start.next_multiple_of(self.alignment)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's own address. After a fault, the call can only fail.
        _ = self.context.call(|| unsafe {
            match self.kind {
                Kind::Pinned => sys::cuMemFreeHost(self.start as *mut c_void),
                Kind::Device | Kind::Managed => sys::cuMemFree_v2(self.start),
            }
        });
    }
}

impl Context {
    /// Managed memory counts as the device's. None for what the driver did not allocate or pin.
    pub fn kind_at(self, address: u64) -> Result<Option<Kind>> {
        let mut asked = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        // SAFETY: that attribute is one `unsigned int`, and zero for an unknown address.
        let kind = self.answer(0_u32, |kind| unsafe {
            sys::cuPointerGetAttributes(1, &mut asked, &mut kind.cast(), address)
        })?;
        let is_pinned = kind == sys::CUmemorytype::CU_MEMORYTYPE_HOST as u32;
        Ok((kind != 0).then_some(if is_pinned { Kind::Pinned } else { Kind::Device }))
    }
}
