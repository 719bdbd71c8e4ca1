//! A launch's arguments: laid out for the kernel, and summed up for specialising it.
#![allow(unsafe_code)]

use std::ops::Range;
use std::{array, ptr, slice};

use adamant_ir::{ArgKind, Kernel, KernelArg};
use adamant_passes::abi::{ALIGNMENT, ArgumentLayout};
use adamant_passes::variant::{Known, SMALL_IDS, SMALL_OBJECT_BYTES, Variant};
use adamant_runtime::device::{Argument, NdRange};
use smallvec::SmallVec;

/// The index and the bits of some integer arguments.
pub type Integers = SmallVec<[(u32, u64); 8]>;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; ALIGNMENT]);

/// The bytes that [`ArgumentLayout`] describes. A stream reuses one.
#[derive(Default)]
pub struct ArgumentBlock(Vec<Line>);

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

    /// A whole number of lines.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the lines are initialised bytes with no padding.
        unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&self.0[..])) }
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

/// The facts about a launch that every device's code can use.
pub fn facts(range: &NdRange, local: [u64; 3], arguments: &[Argument]) -> Variant {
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

    let NdRange { global, offset, .. } = *range;
    Variant {
        unit_axes: array::from_fn(|axis| {
            global[axis] == 1 && offset[axis] == 0 && local[axis] == 1
        }),
        small_ids: (0..3).all(|axis| global[axis] + offset[axis] < SMALL_IDS),
        small_objects: objects.iter().all(|object| object.end - object.start <= SMALL_OBJECT_BYTES),
        distinct_objects: objects.iter().all(|object| object.end != u64::MAX)
            && objects.windows(2).all(|pair| pair[0].end <= pair[1].start),
        arguments: known,
        ..Variant::default()
    }
}

/// The integers among a launch's arguments.
pub fn integers(kernel: &Kernel, arguments: &[Argument]) -> Integers {
    let integer = |((argument, declared), index): ((&Argument, &KernelArg), u32)| {
        let (Argument::Value(bytes), ArgKind::Scalar(ty)) = (argument, declared.kind) else {
            return None;
        };
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        ty.is_int().then_some((index, bits))
    };
    arguments.iter().zip(&kernel.args).zip(0..).filter_map(integer).collect()
}
