//! Memory straight from the kernel.

use std::io;
use std::ops::Range;
use std::ptr::null_mut;

use memmap2::{Mmap, MmapMut};

use super::system_value;

const HUGE_PAGE: u64 = 2 << 20;

/// The least that lies unmapped on either side of a [`Mapping`].
const GUARD: u64 = 64 << 10;

/// Zeroed memory between guard pages, in huge pages if it is large enough.
pub(crate) struct Mapping {
    reserved: Range<u64>,
    usable: Range<u64>,
}

impl Mapping {
    /// The start is aligned to a page at least.
    pub fn new(size: u64, alignment: u64) -> io::Result<Self> {
        let page = system_value(libc::_SC_PAGESIZE);
        let is_huge = size >= HUGE_PAGE;
        let alignment = alignment.max(if is_huge { HUGE_PAGE } else { page });
        let length =
            size.checked_add(2 * GUARD + alignment + page).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping disturbs no other.
        let base =
            unsafe { libc::mmap(null_mut(), length as usize, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let (base, size) = (base.expose_provenance() as u64, size.next_multiple_of(page));
        let start = (base + GUARD).next_multiple_of(alignment);
        let mapping = Self { reserved: base..base + length, usable: start..start + size };
        // SAFETY: the pages lie within the new mapping.
        unsafe {
            if libc::mprotect(start as _, size as usize, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return Err(io::Error::last_os_error());
            }
            if is_huge {
                libc::madvise(start as _, size as usize, libc::MADV_HUGEPAGE);
            }
        }
        Ok(mapping)
    }

    pub fn addresses(&self) -> Range<u64> {
        self.usable.clone()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Range { start, end } = self.reserved;
        // SAFETY: the pages are this value's own.
        unsafe { libc::munmap(start as _, (end - start) as usize) };
    }
}

/// Machine code, in pages that are never writable and executable at once.
pub(crate) struct Executable(Mmap);

impl Executable {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(bytes);
        // Where instruction caches are not coherent, Linux cleans a page when it first becomes
        // executable.
        pages.make_exec().map(Self)
    }

    pub fn start(&self) -> *const u8 {
        self.0.as_ptr()
    }
}
