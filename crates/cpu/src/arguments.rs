//! What a launch's code is specialised on.

use std::array;

use adamant_passes::variant::{TILE_MULTIPLE, Variant};
use adamant_runtime::device::Argument;

use crate::description::{CACHE_BYTES, GROUP_MULTIPLE};
use crate::grid::Grid;

/// With fewer work-items than this, a thread leaves lanes idle.
const FEW_ITEMS: u64 = 16;

/// All that is worth specialising a launch's code on.
pub(crate) fn variant(
    grid: &Grid,
    is_regrouped: bool,
    arguments: &[Argument],
    threads: u64,
) -> Variant {
    let global = grid.range.global;
    let has_tiles_for_all =
        is_regrouped && grid.items() >= 4 * threads * TILE_MULTIPLE.iter().product::<u64>();
    let objects = arguments.iter().filter_map(Argument::object);
    let sizes = objects.filter(|it| it.end != u64::MAX).map(|it| it.end - it.start);
    Variant {
        whole_tiles: array::from_fn(|axis| {
            has_tiles_for_all && global[axis].is_multiple_of(TILE_MULTIPLE[axis])
        }),
        short_axes: global.map(|size| is_regrouped && size < GROUP_MULTIPLE),
        few_items: grid.count() > 1 && grid.items() < FEW_ITEMS * threads,
        beyond_cache: sizes.sum::<u64>() > CACHE_BYTES,
        local_size: (!is_regrouped && grid.is_uniform())
            .then(|| grid.local.map(|size| size as u32)),
        ..adamant_device::arguments::facts(&grid.range, grid.local, arguments)
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use adamant_runtime::device::NdRange;

    use super::*;

    #[test]
    fn a_variant_claims_only_what_holds() {
        let of = |global, offset, objects: &[Range<u64>]| {
            let range = NdRange { dimensions: 2, offset, global, local: None };
            let pointer = |object: &Range<u64>| Argument::Pointer {
                address: object.start,
                object: object.clone(),
            };
            let arguments: Vec<_> = objects.iter().map(pointer).collect();
            variant(&Grid::new(&range, [8, 1, 1]), false, &arguments, 2)
        };
        let plain = of([64, 1, 1], [0; 3], &[200..300, 0..0, 100..200, 0..0]);
        assert_eq!((plain.local_size, plain.unit_axes), (Some([8, 1, 1]), [false, true, true]));
        assert!(plain.small_ids && plain.small_objects && plain.distinct_objects);

        let odd = of([65, 1, 1], [0, (1 << 31) - 1, 0], &[200..300, 0..u64::MAX]);
        assert_eq!(odd, Variant { unit_axes: [false, false, true], ..Variant::default() });
    }
}
