//! How a launch is divided into work-groups.

use std::array;
use std::ops::Range;

use adamant_passes::traits::Traits;
use adamant_passes::variant::{TILE_MULTIPLE, Variant};
use adamant_passes::vectorise::Packing;
use adamant_runtime::device::NdRange;

use crate::code::Code;
use crate::description::GROUP_MULTIPLE;

/// The work-items in the tiles of a kernel that cannot tell how it is grouped.
const SMALL_TILE: u64 = 256;
const LARGE_TILE: u64 = 2048;
/// The width of a tile whose columns are rows of some buffer.
const TRANSPOSED_WIDTH: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub range: NdRange,
    /// The size of every group but those at the far edges.
    pub local: [u64; 3],
    pub groups: [u64; 3],
}

/// Consecutive groups along x that have one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub x: Range<u64>,
    pub y: u64,
    pub z: u64,
    pub size: [u64; 3],
}

impl Grid {
    pub fn new(range: &NdRange, local: [u64; 3]) -> Self {
        let groups = array::from_fn(|axis| range.global[axis].div_ceil(local[axis]));
        Self { range: *range, local, groups }
    }

    pub fn count(&self) -> u64 {
        self.groups.iter().product()
    }

    pub fn items(&self) -> u64 {
        self.range.global.iter().product()
    }

    pub fn group_items(&self) -> u64 {
        self.local.iter().product()
    }

    /// Small groups are handed out several at a time, so that lanes can span them.
    pub fn groups_in_piece(&self, threads: u64) -> u64 {
        let wanted = if self.group_items() < GROUP_MULTIPLE {
            TILE_MULTIPLE[0] / self.group_items()
        } else {
            1
        };
        1 << wanted.min(self.count() / threads).max(1).ilog2()
    }

    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.range.global[axis].is_multiple_of(self.local[axis]))
    }

    /// The groups with these numbers, where x varies fastest.
    pub fn runs(&self, mut numbers: Range<u64>) -> impl Iterator<Item = Run> {
        let Self { range, local, groups } = *self;
        let full_along_x = range.global[0] / local[0];
        std::iter::from_fn(move || {
            let left = numbers.end.checked_sub(numbers.start).filter(|&left| left > 0)?;
            let row = numbers.start / groups[0];
            let id = [numbers.start % groups[0], row % groups[1], row / groups[1]];
            let length = full_along_x.saturating_sub(id[0]).clamp(1, left);
            numbers.start += length;
            let size =
                array::from_fn(|axis| local[axis].min(range.global[axis] - id[axis] * local[axis]));
            Some(Run { x: id[0]..id[0] + length, y: id[1], z: id[2], size })
        })
    }
}

/// The groups for a kernel that cannot tell how it is grouped: whole chunks, in rows as long as
/// possible, of both codes. They need not divide the launch.
pub(crate) fn tile(
    global: [u64; 3],
    codes: [&Code; 2],
    variant: &Variant,
    traits: &Traits,
    threads: u64,
) -> [u64; 3] {
    let total = global.iter().product::<u64>();
    if total <= SMALL_TILE && !traits.has_loop {
        return global;
    }
    // A launch that starts on the baseline may go on with any optimised code.
    let for_any = array::from_fn(|axis| {
        if variant.whole_tiles[axis] { TILE_MULTIPLE[axis] } else { [GROUP_MULTIPLE, 1, 1][axis] }
    });
    let chunks = codes.map(|code| code.packing.map_or(for_any, Packing::chunk));
    let mut size: [u64; 3] = array::from_fn(|axis| chunks[0][axis].max(chunks[1][axis]));
    // A loop may make each work-item slow, and then there must be tiles for every thread.
    let for_balance = total / (4 * threads);
    let items = match traits.has_loop {
        // Code with frames runs the whole tile for each trip, so as to walk along rows.
        true if codes.iter().any(|code| code.frames.bytes_each > 0) => for_balance.min(LARGE_TILE),
        true => for_balance.min(SMALL_TILE),
        false => LARGE_TILE,
    };
    let mut room = (items / size.iter().product::<u64>()).max(1);
    let packing = codes[0].packing.unwrap_or(Packing::SCALAR);
    let longest =
        [if packing.transposes { TRANSPOSED_WIDTH } else { u64::MAX }, u64::MAX, u64::MAX];
    for (axis, longest) in packing.axes().into_iter().zip(longest) {
        let chunks = global[axis].min(longest).div_ceil(size[axis]).min(room);
        room /= chunks;
        size[axis] = global[axis].min(chunks * size[axis]);
    }
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cover_every_work_item_once() {
        let global = [11, 5, 3];
        for local in [[4, 2, 2], [11, 1, 1], [16, 8, 4], [1, 5, 3]] {
            let range = NdRange { dimensions: 3, offset: [0; 3], global, local: Some(local) };
            let grid = Grid::new(&range, local);
            let split = grid.count() / 3;
            let mut visits = [[[0; 11]; 5]; 3];
            for Run { x, y, z, size } in grid.runs(0..split).chain(grid.runs(split..grid.count())) {
                let along = |axis: usize, id: u64| {
                    (0..size[axis]).map(move |item| (id * local[axis] + item) as usize)
                };
                for column in x.flat_map(|x| along(0, x)) {
                    along(2, z).for_each(|z| along(1, y).for_each(|y| visits[z][y][column] += 1));
                }
            }
            assert_eq!(visits, [[[1; 11]; 5]; 3], "{local:?}");
        }
    }
}
