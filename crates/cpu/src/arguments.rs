//! A launch's arguments: laid out for the kernel, and summed up for specialising it.
#![allow(unsafe_code)]

use std::ops::Range;
use std::{array, ptr, slice};

use adamant_ir::{ArgKind, Kernel, KernelArg};
use adamant_passes::abi::{ALIGNMENT, ArgumentLayout};
use adamant_passes::plan::Plan;
use adamant_passes::variant::{Known, SMALL_IDS, SMALL_OBJECT_BYTES, TILE_MULTIPLE, Variant};
use adamant_runtime::device::Argument;
use smallvec::SmallVec;

use crate::description::GROUP_MULTIPLE;
use crate::grid::Grid;
use crate::tiers::Integers;

/// About what a launch can expect the last-level cache to hold for it.
const CACHE_BYTES: u64 = 16 << 20;

/// With fewer work-items than this, a thread leaves most lanes idle.
const FEW_ITEMS: u64 = 8;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; ALIGNMENT]);

/// The bytes that [`ArgumentLayout`] describes. A stream reuses one.
#[derive(Default)]
pub(crate) struct ArgumentBlock(Vec<Line>);

impl ArgumentBlock {
    /// Lays out arguments, with `local` ones after the kernel's own `local_bytes`. Gives the size of
    /// all local memory.
    pub fn fill(
        &mut self,
        layout: &ArgumentLayout,
        arguments: &[Argument],
        mut local_bytes: u64,
    ) -> u64 {
        self.0.clear();
        self.0.resize(layout.size.div_ceil(ALIGNMENT), Line([0; ALIGNMENT]));
        // SAFETY: the lines are initialised bytes with no padding, and there are enough of them.
        let block = unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), layout.size) };
        for (argument, &offset) in arguments.iter().zip(&layout.offsets) {
            let mut put = |bytes: &[u8]| block[offset..][..bytes.len()].copy_from_slice(bytes);
            match argument {
                Argument::Pointer { address, .. } => put(&address.to_ne_bytes()),
                Argument::Local(size) => {
                    let start = local_bytes.next_multiple_of(ALIGNMENT as u64);
                    put(&start.to_ne_bytes());
                    local_bytes = start + size;
                }
                Argument::Value(bytes) => put(bytes),
                // SAFETY: a descriptor is integers with no padding.
                Argument::Image { descriptor, .. } => put(unsafe {
                    slice::from_raw_parts(ptr::from_ref(descriptor).cast(), size_of_val(descriptor))
                }),
                Argument::Sampler(bits) => put(&bits.to_ne_bytes()),
            }
        }
        local_bytes
    }

    pub fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    /// The eight bytes at an offset of the layout.
    pub fn cell(&self, offset: usize) -> u64 {
        let bytes = &self.0[offset / ALIGNMENT].0[offset % ALIGNMENT..];
        u64::from_ne_bytes(*bytes.first_chunk().expect("offsets are multiples of eight"))
    }
}

/// All that is worth specialising a launch's code on.
pub(crate) fn variant(
    grid: &Grid,
    is_regrouped: bool,
    arguments: &[Argument],
    threads: u64,
) -> Variant {
    let mut objects = SmallVec::<[&Range<u64>; 16]>::new();
    let mut known = Vec::new();
    for (argument, index) in arguments.iter().zip(0..) {
        match argument {
            Argument::Pointer { object, .. } => objects.push(object),
            Argument::Image { descriptor, object } => {
                let (channel_order, channel_type) =
                    (descriptor.channel_order, descriptor.channel_type);
                known.push((index, Known::ImageFormat { channel_order, channel_type }));
                objects.push(object);
            }
            Argument::Sampler(bits) => known.push((index, Known::Bits((*bits).into()))),
            Argument::Local(_) | Argument::Value(_) => {}
        }
    }
    objects.retain(|object| !object.is_empty());
    objects.sort_unstable_by_key(|object| object.start);

    let (global, offset) = (grid.range.global, grid.range.offset);
    let has_tiles_for_all =
        is_regrouped && grid.items() >= 4 * threads * TILE_MULTIPLE.iter().product::<u64>();
    let sizes = objects
        .iter()
        .filter(|object| object.end != u64::MAX)
        .map(|object| object.end - object.start);
    Variant {
        whole_tiles: array::from_fn(|axis| {
            has_tiles_for_all && global[axis].is_multiple_of(TILE_MULTIPLE[axis])
        }),
        short_axes: global.map(|size| is_regrouped && size < GROUP_MULTIPLE),
        few_items: grid.count() > 1 && grid.items() < FEW_ITEMS * threads,
        beyond_cache: sizes.sum::<u64>() > CACHE_BYTES,
        local_size: (!is_regrouped && grid.is_uniform())
            .then(|| grid.local.map(|size| size as u32)),
        unit_axes: array::from_fn(|axis| {
            global[axis] == 1 && offset[axis] == 0 && grid.local[axis] == 1
        }),
        small_ids: (0..3).all(|axis| global[axis] + offset[axis] < SMALL_IDS),
        small_objects: objects.iter().all(|object| object.end - object.start <= SMALL_OBJECT_BYTES),
        distinct_objects: objects.iter().all(|object| object.end != u64::MAX)
            && objects.windows(2).all(|pair| pair[0].end <= pair[1].start),
        arguments: known,
        plan: Plan::Estimated,
    }
}

/// The integers among a launch's arguments.
pub(crate) fn integers(kernel: &Kernel, arguments: &[Argument]) -> Integers {
    let integer = |((argument, declared), index): ((&Argument, &KernelArg), u32)| {
        let (Argument::Value(bytes), ArgKind::Scalar(ty)) = (argument, declared.kind) else {
            return None;
        };
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        ty.is_int().then_some((index, bits))
    };
    arguments.iter().zip(&kernel.args).zip(0..).filter_map(integer).collect()
}

#[cfg(test)]
mod tests {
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
