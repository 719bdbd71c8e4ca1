//! The blocks and grids of a launch.

use std::array;
use std::ops::Range;

use adamant_runtime::device::NdRange;

/// The most blocks of one grid along each axis.
const MOST_BLOCKS: [u64; 3] = [(1 << 31) - 1, 65_535, 65_535];

/// Groups of one size, which one call launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

/// The groups for a kernel that cannot tell what they are. Each size is a power of two.
///
/// The application's own often suit how it uses the caches, and are kept if they fill warps or if
/// there are too few work-items to fill the GPU.
pub fn regroup(range: &NdRange, compute_units: u64) -> [u64; 3] {
    let share = range.global.iter().product::<u64>() / compute_units;
    let is_good = |local: &[u64; 3]| {
        let size = local.iter().product::<u64>();
        size.is_power_of_two() && (size >= 64 || share <= 32)
    };
    range.local.filter(is_good).unwrap_or_else(|| {
        let threads = 1 << share.clamp(32, 256).ilog2();
        let [x, y, z] = range.global.map(|size| size.min(threads).next_power_of_two());
        let rows = y.min(threads / x.min(32));
        let slices = z.min(threads / (x.min(32) * rows)).min(64);
        [x.min(threads / (rows * slices)), rows, slices]
    })
}

/// The grids for the work-items in `part`, which starts on a group. With `overshoots`, the last
/// groups are whole too.
pub fn grids(
    part: &[Range<u64>; 3],
    local: [u64; 3],
    overshoots: bool,
) -> impl Iterator<Item = Grid> {
    let along = |axis: usize| {
        let (Range { start, end }, size, most) =
            (part[axis].clone(), local[axis], MOST_BLOCKS[axis]);
        let whole = if overshoots { end.div_ceil(size) } else { end / size };
        let runs = (start / size..whole).step_by(most as usize);
        let edge = (whole * size < end).then_some((whole, 1, end % size));
        runs.map(move |first| (first, most.min(whole - first), size)).chain(edge)
    };
    let [xs, ys, zs] = array::from_fn(along);
    let rows = zs.flat_map(move |z| ys.clone().map(move |y| (y, z)));
    rows.flat_map(move |(y, z)| xs.clone().map(move |x| [x, y, z])).map(|axes| Grid {
        first_group: axes.map(|axis| axis.0),
        groups: axes.map(|axis| axis.1 as u32),
        group_size: axes.map(|axis| axis.2 as u32),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grids_cover_every_work_item_once() {
        let (global, local) = ([11, 200_000, 3], [4, 3, 2]);
        let all: Vec<_> = grids(&global.map(|size| 0..size), local, false).collect();
        let items =
            |grid: &Grid| (0..3).map(|it| grid.groups[it] * grid.group_size[it]).product::<u32>();
        assert_eq!(all.iter().map(items).sum::<u32>(), 11 * 200_000 * 3);
        let along_y = all.iter().filter(|grid| grid.first_group[0] + grid.first_group[2] == 0);
        let along_y: Vec<_> =
            along_y.map(|it| (it.first_group[1], it.groups[1], it.group_size[1])).collect();
        assert_eq!(along_y, [(0, 65_535, 3), (65_535, 1131, 3), (66_666, 1, 2)]);

        let padded: Vec<_> = grids(&[512..1000, 0..1, 0..1], [256, 1, 1], true).collect();
        assert_eq!(
            padded,
            [Grid { first_group: [2, 0, 0], groups: [2, 1, 1], group_size: [256, 1, 1] }]
        );
    }

    #[test]
    fn new_groups_fill_warps_and_the_gpu() {
        let of =
            |global, local| regroup(&NdRange { dimensions: 3, offset: [0; 3], global, local }, 100);
        assert_eq!(of([100_000_007, 1, 1], None), [256, 1, 1]);
        assert_eq!(of([100_000_007, 1, 1], Some([1; 3])), [256, 1, 1]);
        assert_eq!(of([4096, 4096, 1], None), [32, 8, 1]);
        assert_eq!(of([4096, 4096, 1], Some([16, 16, 1])), [16, 16, 1]);
        assert_eq!(of([100_000, 2, 1], None), [128, 2, 1]);
        assert_eq!(of([1, 1, 100_000], None), [1, 1, 64]);
        assert_eq!(of([1000, 1, 1], None), [32, 1, 1]);
    }
}
