//! Copies and fills, on every thread when they are large.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;

use adamant_runtime::device::{DeviceError, Strided};

use crate::pool::{Crew, RANGE_NANOS};

/// A thread moves less than this before a helper could wake.
const SMALLEST_PIECE: u64 = 512 << 10;

/// A pattern is repeated to about this length, then copied.
const PATTERN_BLOCK: u64 = 4096;

/// # Safety
/// Both sides must be valid for `size`, and no byte may be both read and written.
pub(crate) unsafe fn copy(
    crew: &mut Crew,
    from: Strided,
    to: Strided,
    size: [u64; 3],
) -> Result<(), DeviceError> {
    for_each_span(crew, size, 1, &|x, y, z| {
        let (from, to) = (from.row(y, z) + x.start, to.row(y, z) + x.start);
        // SAFETY: the span lies within `size`.
        unsafe {
            ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, (x.end - x.start) as usize)
        };
    })
}

/// # Safety
/// `to` must be valid for `size`.
pub(crate) unsafe fn fill(
    crew: &mut Crew,
    to: Strided,
    size: [u64; 3],
    pattern: &[u8],
) -> Result<(), DeviceError> {
    let period = pattern.len() as u64;
    let is_uniform = pattern.iter().all(|&byte| byte == pattern[0]);
    let repeats = if is_uniform { 0 } else { size[0].min(PATTERN_BLOCK) / period };
    let block = pattern.repeat(repeats as usize);
    for_each_span(crew, size, period, &|x, y, z| {
        let (to, length) = ((to.row(y, z) + x.start) as *mut u8, (x.end - x.start) as usize);
        // SAFETY: the span lies within `size`.
        unsafe {
            if is_uniform {
                return to.write_bytes(pattern[0], length);
            }
            for done in (0..length).step_by(block.len()) {
                ptr::copy_nonoverlapping(
                    block.as_ptr(),
                    to.add(done),
                    block.len().min(length - done),
                );
            }
        }
    })
}

/// Covers a box with spans of rows, which start at multiples of `unit`.
fn for_each_span(
    crew: &mut Crew,
    [width, rows, slices]: [u64; 3],
    unit: u64,
    span: &(dyn Fn(Range<u64>, u64, u64) + Sync),
) -> Result<(), DeviceError> {
    let cover = |mut bytes: Range<u64>| {
        while !bytes.is_empty() {
            let (row, x) = (bytes.start / width, bytes.start % width);
            let length = (width - x).min(bytes.end - bytes.start);
            span(x..x + length, row % rows, row / rows);
            bytes.start += length;
        }
    };
    let total = width * rows * slices;
    if total <= SMALLEST_PIECE || crew.threads() == 1 {
        cover(0..total);
        return Ok(());
    }
    // Few and large, since the C library bypasses the caches only for large copies.
    let piece = (total / (2 * crew.threads())).max(SMALLEST_PIECE).next_multiple_of(64 * unit);
    crew.run(total.div_ceil(piece), RANGE_NANOS, &|pieces, _| {
        cover(pieces.start * piece..total.min(pieces.end * piece));
        Ok(())
    })?;
    Ok(())
}
