//! The objects of one launch: its arguments, its variables, and the shared memory that it can reach.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adamant_ir::image::ImageDescriptor;
use adamant_ir::{ArgKind, ImageKind, Space};
use adamant_runtime::device::{
    Argument, ChannelOrder, ChannelType, DeviceError, ImageFormat, Rule,
};

use rustc_hash::FxHashSet;

use super::Request;
use super::races::Watch;
use crate::abi::{self, Tag};
use crate::allocations::{Allocations, SET, Tracked};
use crate::variables::{Usage, Variable, Variables};

#[derive(Clone, Copy)]
pub struct Object {
    /// Its first address, as the kernel sees it.
    pub start: u64,
    pub size: u64,
    pub space: Space,
    /// No rule forbids that, anywhere in it.
    pub is_readable: bool,
    pub is_writable: bool,
    /// For private and local memory, where it lies in their storage. For the rest, the address of
    /// the flags that say which bytes are set, or zero if all are.
    pub position: u64,
    /// Its index among the watches of its space, and where it starts in that one.
    pub watch: Option<(usize, u64)>,
}

/// What an image argument points to.
#[repr(C)]
pub struct Image {
    pub descriptor: ImageDescriptor,
    pub kind: ImageKind,
    pub tag: Tag,
}

#[derive(Default)]
pub struct Objects {
    /// By tag, and then those that have none.
    pub all: Vec<Object>,
    /// The indices of those in real memory, by their start.
    by_address: Vec<usize>,
    /// The kernel's arguments.
    pub cells: Vec<u64>,
    pub images: Vec<Image>,
    pub local_bytes: u64,
    /// The size and usage of each watch that a group keeps on its local memory.
    pub local_watches: Vec<(u64, Usage)>,
    pub global_watches: Vec<Watch>,
    kept_alive: Vec<Arc<Tracked>>,
}

impl Object {
    fn new(addresses: Range<u64>, space: Space) -> Self {
        let (start, size) = (addresses.start, addresses.end - addresses.start);
        Self {
            start,
            size,
            space,
            is_readable: true,
            is_writable: space != Space::Constant,
            position: 0,
            watch: None,
        }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.size
    }
}

impl Objects {
    pub fn new(allocations: &Allocations, request: &Request) -> Result<Self, DeviceError> {
        let variables = &request.kernel.variables;
        let mut objects = Self::default();
        // Cells point to images, which therefore must not move.
        objects.images.reserve(request.arguments.len());
        let mut units = vec![None; variables.all.len()];
        for (variable, tag) in variables.all.iter().zip(0..) {
            let index = usize::from(tag).wrapping_sub(1);
            let addresses = match request.arguments.get(index) {
                Some(argument) => {
                    let kind = request.kernel.signature.args[index].kind;
                    units[usize::from(tag)] = texel_bits(argument);
                    objects.pass(argument, kind, tag)
                }
                None => variable.address(tag)..variable.address(tag) + variable.size,
            };
            objects.add(allocations, variables, variable, addresses);
        }
        if !variables.stray_usage[1].is_empty() {
            let named: FxHashSet<_> = objects.all.iter().map(Object::addresses).collect();
            for tracked in allocations.shared().iter().filter(|it| !named.contains(&it.addresses)) {
                objects.add(allocations, variables, &variables[0], tracked.addresses.clone());
            }
        }
        for restriction in request.restrictions {
            let object = &mut objects.all[usize::from(Variables::argument(restriction.argument))];
            object.is_readable &=
                matches!(restriction.rule, Rule::ReadOnly | Rule::MappedForReading);
            object.is_writable &= restriction.rule == Rule::WriteOnly;
        }
        objects.by_address.sort_by_key(|&index| objects.all[index].start);
        objects.watch_global_memory(variables, &units)?;
        Ok(objects)
    }

    /// Gives an argument its cell, and returns the addresses that it may be used to reach.
    fn pass(&mut self, argument: &Argument, kind: ArgKind, tag: Tag) -> Range<u64> {
        let (cell, addresses) = match (argument, kind) {
            // A tag would not show: comparisons and conversions drop it.
            (Argument::Pointer { address, object }, _) => {
                let is_known = object.end != u64::MAX;
                (
                    abi::tagged(*address, tag),
                    if is_known { object.clone() } else { *address..*address },
                )
            }
            (&Argument::Local(size), _) => {
                let start = abi::virtual_address(abi::LOCAL_BASE, tag);
                (abi::tagged(start, tag), start..start + size)
            }
            (Argument::Value(bytes), ArgKind::Bytes { .. }) => {
                let start = bytes.as_ptr().expose_provenance() as u64;
                (abi::tagged(start, tag), start..start + bytes.len() as u64)
            }
            (Argument::Value(bytes), _) => {
                (bytes.iter().rfold(0, |cell, &byte| cell << 8 | u64::from(byte)), 0..0)
            }
            (Argument::Image { descriptor, object }, ArgKind::Image(kind, _)) => {
                let data = abi::tagged(descriptor.data, tag);
                let descriptor = ImageDescriptor { data, ..*descriptor };
                let image = self.images.push_mut(Image { descriptor, kind, tag });
                (std::ptr::from_ref(image).expose_provenance() as u64, object.clone())
            }
            (Argument::Image { .. }, _) => unreachable!("the runtime has checked the arguments"),
            (&Argument::Sampler(bits), _) => (bits.into(), 0..0),
        };
        self.cells.push(cell);
        addresses
    }

    fn add(
        &mut self,
        allocations: &Allocations,
        all: &Variables,
        variable: &Variable,
        addresses: Range<u64>,
    ) {
        let mut object = Object::new(addresses.clone(), variable.space);
        match variable.space {
            Space::Private => object.position = variable.position,
            Space::Local => {
                object.position = self.local_bytes;
                self.local_bytes += object.size.next_multiple_of(8);
                let usage = variable.usage | all.stray_usage[0];
                if usage.may_race() && !variable.is_library {
                    object.watch = Some((self.local_watches.len(), 0));
                    self.local_watches.push((object.size, usage));
                }
            }
            _ if addresses.is_empty() => {}
            _ => {
                self.by_address.push(self.all.len());
                let tracked = allocations.around(addresses.start);
                let flags = tracked.as_ref().and_then(|tracked| tracked.flags(&addresses));
                if let Some(flags) = flags.filter(|flags| flags.len() as u64 == object.size) {
                    object.position = flags.as_ptr().expose_provenance() as u64;
                    // Padding that reaches a kernel in global memory has no origin to excuse it.
                    let bytes = flags.iter().zip(variable.padding.iter().cycle());
                    bytes.filter(|byte| *byte.1 != 0).for_each(|byte| byte.0.store(SET, Relaxed));
                }
                self.kept_alive.extend(tracked);
            }
        }
        self.all.push(object);
    }

    /// Objects that overlap share a watch. `units` has the size of each image's texels.
    fn watch_global_memory(
        &mut self,
        variables: &Variables,
        units: &[Option<u32>],
    ) -> Result<(), DeviceError> {
        let mut rest = &self.by_address[..];
        while let Some(&first) = rest.first() {
            let (mut span, mut usage, mut unit_bits) =
                (self.all[first].addresses(), Usage::empty(), u32::MAX);
            let mut count = 0;
            for (index, object) in rest.iter().map(|&index| (index, &self.all[index])) {
                if object.start >= span.end {
                    break;
                }
                let mut own = variables.all.get(index).map_or(Usage::empty(), |it| it.usage);
                let texel_bits = units.get(index).copied().flatten();
                if object.space == Space::Global && texel_bits.is_none() {
                    own |= variables.stray_usage[1];
                }
                let own_bits = texel_bits.unwrap_or(own.unit_bits());
                unit_bits =
                    unit_bits.min(own_bits).min((object.start - span.start).trailing_zeros());
                (span.end, usage, count) =
                    (span.end.max(object.addresses().end), usage | own, count + 1);
            }
            let members;
            (members, rest) = rest.split_at(count);
            if usage.may_race() {
                for &index in members {
                    let offset = self.all[index].start - span.start;
                    self.all[index].watch = Some((self.global_watches.len(), offset));
                }
                self.global_watches.push(Watch::new(span.end - span.start, usage, unit_bits)?);
            }
        }
        Ok(())
    }

    /// The index of the object that a pointer was derived from, or else lies in; zero if there is none.
    pub fn find(&self, pointer: u64) -> usize {
        let tag = (pointer >> abi::TAG_SHIFT) as usize;
        if tag != 0 {
            return if tag < self.all.len() { tag } else { 0 };
        }
        if let abi::LOCAL_BASE | abi::PRIVATE_BASE = pointer & abi::SPACE_MASK {
            // The nearest object, since the address may lie before the start.
            let nearest = (pointer & !abi::SPACE_MASK) + (1 << (abi::STRIDE_BITS - 1));
            let tag = (nearest >> abi::STRIDE_BITS) as usize;
            return if tag < self.all.len() { tag } else { 0 };
        }
        let before = self.by_address.partition_point(|&index| self.all[index].start <= pointer);
        let holding = self.by_address[..before].iter().copied();
        let holding = holding.filter(|&index| self.all[index].addresses().contains(&pointer));
        // Of aliases, the one that allows the most.
        let allowance = |&index: &usize| {
            let object = &self.all[index];
            (object.is_writable, object.is_readable, object.addresses().end)
        };
        holding.rev().max_by_key(allowance).unwrap_or(0)
    }
}

/// The logarithm of the size of an image's texels, which are only ever accessed whole.
fn texel_bits(argument: &Argument) -> Option<u32> {
    let Argument::Image { descriptor, .. } = argument else { return None };
    let order = ChannelOrder::from_repr(descriptor.channel_order)?;
    let channel_type = ChannelType::from_repr(descriptor.channel_type)?;
    Some(ImageFormat { order, channel_type }.texel_bytes().trailing_zeros())
}
