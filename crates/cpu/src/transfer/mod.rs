//! Copies and fills, on every thread when they are large.
#![allow(unsafe_code)]

mod stream;

use std::ops::Range;
use std::ptr;

use adamant_runtime::device::{DeviceError, Strided};

use crate::description::CACHE_BYTES;
use crate::pool::{Crew, RANGE_NANOS};

/// A thread moves less than this before a helper could wake.
const SMALLEST_PIECE: u64 = 512 << 10;

/// A pattern is repeated to about this length, then copied.
const PATTERN_BLOCK: u64 = 4096;

/// A function that works as [`ptr::copy_nonoverlapping`] does.
type Mover = unsafe fn(*const u8, *mut u8, usize);

/// What would not stay in the cache bypasses it, if its rows are mostly whole lines.
fn streams(size: [u64; 3]) -> bool {
    size[0] >= PATTERN_BLOCK && size.iter().product::<u64>() > CACHE_BYTES
}

fn mover(size: [u64; 3]) -> Mover {
    if streams(size) { stream::copy } else { ptr::copy_nonoverlapping }
}

/// # Safety
/// Both sides must be valid for `size`, and no byte may be both read and written.
pub(crate) unsafe fn copy(
    crew: &mut Crew,
    from: Strided,
    to: Strided,
    size: [u64; 3],
) -> Result<(), DeviceError> {
    let mover = mover(size);
    for_each_span(crew, size, 1, &|x, y, z| {
        let (from, to) = (from.row(y, z) + x.start, to.row(y, z) + x.start);
        // SAFETY: the span lies within `size`.
        unsafe { mover(from as *const u8, to as *mut u8, (x.end - x.start) as usize) };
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
    let mover = mover(size);
    let is_uniform = !streams(size) && pattern.iter().all(|&byte| byte == pattern[0]);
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
                mover(block.as_ptr(), to.add(done), block.len().min(length - done));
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
        if streams([width, rows, slices]) {
            stream::finish();
        }
    };
    let total = width * rows * slices;
    if total <= SMALLEST_PIECE || crew.threads() == 1 {
        cover(0..total);
        return Ok(());
    }
    let piece = (total / (8 * crew.threads())).max(SMALLEST_PIECE).next_multiple_of(64 * unit);
    crew.run(total.div_ceil(piece), RANGE_NANOS, &|pieces, _| {
        cover(pieces.start * piece..total.min(pieces.end * piece));
        Ok(())
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::Pool;

    #[test]
    fn transfers_past_the_cache_keep_to_their_rows() {
        const WIDTH: usize = 4 * 1_500_001;
        const PITCH: usize = WIDTH + 5;
        let size = [WIDTH as u64, 3, 1];
        assert!(streams(size));
        let mut crew = Box::leak(Box::new(Pool::new(2))).crew(0..2);
        let (mut filled, mut copied) = (vec![9; 3 * PITCH], vec![0; 3 * WIDTH]);
        let rows = |bytes: &mut [u8], row_pitch| Strided {
            address: bytes.as_mut_ptr().expose_provenance() as u64,
            row_pitch: row_pitch as u64,
            slice_pitch: 0,
        };
        let (from, to) = (rows(&mut filled, PITCH), rows(&mut copied, WIDTH));
        // SAFETY: each vector holds three rows at its pitch.
        unsafe {
            fill(&mut crew, from, size, &[1, 2, 3, 4]).unwrap();
            copy(&mut crew, from, to, size).unwrap();
        }
        let row = [1, 2, 3, 4].repeat(WIDTH / 4);
        assert!(filled == [&row[..], &[9; 5]].concat().repeat(3));
        assert!(copied == row.repeat(3));
    }
}
