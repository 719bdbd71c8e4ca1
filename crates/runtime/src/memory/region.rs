//! Boxes of bytes in strided memory.

use std::ops::Range;

use opencl_sys::*;

use crate::device::Strided;
use crate::{Result, ensure, error};

/// Where a box lies, as the application says it. The origin is in bytes, rows and slices; a pitch
/// of zero means that there are no gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rectangle {
    pub origin: [u64; 3],
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rectangle {
    /// Places a box of this size in the memory at these addresses.
    pub(super) fn resolve(self, size: [u64; 3], memory: Range<u64>) -> Result<Strided> {
        ensure!(!size.contains(&0), CL_INVALID_VALUE, "the region {size:?} is empty");
        let row_pitch = pitch(self.row_pitch, size[0], "row")?;
        let slice_pitch = pitch(self.slice_pitch, row_pitch.saturating_mul(size[1]), "slice")?;
        // Sums that saturate lie past the end of any memory.
        let offset = |[x, y, z]: [u64; 3]| {
            x.saturating_add(y.saturating_mul(row_pitch))
                .saturating_add(z.saturating_mul(slice_pitch))
        };
        let address = memory.start.saturating_add(offset(self.origin));
        let last = address.saturating_add(offset(size.map(|count| count - 1)));
        ensure!(
            last < memory.end,
            CL_INVALID_VALUE,
            "the region {size:?} at {:?} does not fit in {} bytes",
            self.origin,
            memory.end - memory.start
        );
        Ok(Strided { address, row_pitch, slice_pitch })
    }

    /// [`resolve`](Self::resolve), with the further rule of the commands on buffers.
    pub(super) fn resolve_whole_rows(self, size: [u64; 3], memory: Range<u64>) -> Result<Strided> {
        let strided @ Strided { row_pitch, slice_pitch, .. } = self.resolve(size, memory)?;
        ensure!(
            slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_VALUE,
            "the slice pitch {slice_pitch} is not a multiple of the row pitch {row_pitch}"
        );
        Ok(strided)
    }
}

fn pitch(given: u64, least: u64, what: &str) -> Result<u64> {
    match given {
        0 => Ok(least),
        _ if given >= least => Ok(given),
        _ => Err(error!(CL_INVALID_VALUE, "the {what} pitch {given} is less than {least}")),
    }
}

/// Whether two boxes of one size share a byte. The rows of each must ascend without overlapping.
pub(super) fn overlap(first: Strided, second: Strided, size: [u64; 3]) -> bool {
    let [width, height, depth] = size;
    let end = |side: Strided| side.span(size).end;
    if size.contains(&0) || end(first) <= second.address || end(second) <= first.address {
        return false;
    }
    let rows = |side: Strided| {
        (0..depth).flat_map(move |z| (0..height).map(move |y| side.row(y, z))).peekable()
    };
    let (mut firsts, mut seconds) = (rows(first), rows(second));
    while let (Some(&a), Some(&b)) = (firsts.peek(), seconds.peek()) {
        if a.abs_diff(b) < width {
            return true;
        }
        if a < b { &mut firsts } else { &mut seconds }.next();
    }
    false
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn bytes(side: Strided, [width, height, depth]: [u64; 3]) -> BTreeSet<u64> {
        let rows = (0..depth).flat_map(|z| (0..height).map(move |y| side.row(y, z)));
        rows.flat_map(|row| row..row + width).collect()
    }

    #[test]
    fn overlap_agrees_with_comparing_every_byte() {
        let first = Strided { address: 40, row_pitch: 5, slice_pitch: 20 };
        for size in [[1, 1, 1], [2, 3, 2], [4, 2, 3], [3, 1, 2]] {
            for (row_pitch, slice_pitch) in [(5, 20), (4, 12), (7, 21)] {
                for address in 0..120 {
                    let second = Strided { address, row_pitch, slice_pitch };
                    let expected = !bytes(first, size).is_disjoint(&bytes(second, size));
                    assert_eq!(overlap(first, second, size), expected, "{second:?} {size:?}");
                }
            }
        }
    }

    #[test]
    fn a_box_may_end_at_the_last_byte_and_no_later() {
        let rectangle = Rectangle { origin: [1, 1, 0], row_pitch: 10, slice_pitch: 0 };
        assert_eq!(rectangle.resolve([4, 2, 1], 100..125).unwrap().address, 111);
        assert!(rectangle.resolve([4, 2, 1], 100..124).is_err());
    }

    #[test]
    fn huge_origins_and_pitches_do_not_wrap_around() {
        let huge = 1 << 63;
        let far = Rectangle { origin: [0, 2, 0], row_pitch: huge, slice_pitch: 0 };
        assert!(far.resolve([1, 1, 1], 100..u64::MAX).is_err());
        assert!(Rectangle::default().resolve([huge, 2, 2], 100..u64::MAX).is_err());
    }
}
