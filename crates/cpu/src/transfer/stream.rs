//! Writing past the caches, which saves reading each line before it is overwritten.
//!
//! The C library does this too, but only above a size that a server's cache puts at hundreds of MiB.
#![allow(unsafe_code)]

use std::ptr;

/// Like [`ptr::copy_nonoverlapping`], but [`finish`] must follow before the bytes are used.
///
/// # Safety
/// As for that function.
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
    const LINE: usize = 64;
    let head = to.align_offset(LINE).min(length);
    let tail = length - (length - head) % LINE;
    // SAFETY: the three parts make up the range, and the middle one is aligned.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for line in (head..tail).step_by(LINE) {
            for at in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), length - tail);
    }
}

/// Arm's cores notice a run of whole lines by themselves.
#[cfg(not(target_arch = "x86_64"))]
pub(super) use ptr::copy_nonoverlapping as copy;

/// Orders this thread's copies before whatever it does next.
pub(super) fn finish() {
    // SAFETY: every x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_writes_its_range_and_no_more_at_any_alignment() {
        let source: Vec<u8> = (1..=255).cycle().take(400).collect();
        for (start, length) in (0..70).flat_map(|start| (0..200).map(move |length| (start, length)))
        {
            let (mut target, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..length].copy_from_slice(&source[3..][..length]);
            // SAFETY: both ranges lie within their arrays.
            unsafe { copy(source[3..].as_ptr(), target[start..].as_mut_ptr(), length) };
            finish();
            assert_eq!(target, expected);
        }
    }
}
