//! Lists the packings that could serve a kernel, by their estimated time.

use adamant_ir::{Isa, Module, Op};

use super::cost::Estimate;
use super::{Packing, Scalar};
use crate::abi::SUB_GROUP_SIZE;
use crate::analysis::polling::waiting_functions;
use crate::canonical::close_loops;
use crate::private;
use crate::variant::Variant;

/// All lanes and parts together keep their private memory under this size.
const PRIVATE_BYTES: u64 = 8 << 20;
/// Several parts are tried only while their private memory is under this size, to stay in cache.
const CACHED_BYTES: u64 = 32 << 10;
/// The most instructions that further parts may add to LLVM's work.
const CODE_BUDGET: usize = 1600;
/// Code of this size takes as long to compile as a kernel runs before tuning can replace it.
const FIRST_PATIENCE: u64 = 1500;
/// The same for a rival, which nobody waits for.
const RIVAL_PATIENCE: u64 = 6000;
/// An estimate may be wrong by this factor.
const DOUBT: u64 = 3;

impl Packing {
    /// A packet for each sub-group, if the kernel has sub-group functions.
    pub fn for_sub_groups(module: &Module, variant: &Variant) -> Option<Self> {
        let kernel = &module.functions[module.kernels[0].function];
        let in_rows = variant.unit_axes[1..] == [true; 2]
            || variant
                .local_size
                .is_some_and(|[x, y, z]| x % u32::from(SUB_GROUP_SIZE) == 0 || (y, z) == (1, 1));
        let packing = Self { lanes: SUB_GROUP_SIZE, linear: !in_rows, ..Self::SCALAR };
        kernel.placed_insts().any(|inst| inst.op == Op::SubGroupShuffle).then_some(packing)
    }

    /// The plainest packing for the one kernel of a module.
    pub fn plainest(module: &Module, variant: &Variant, isa: Isa) -> Result<Self, Scalar> {
        if let Some(packing) = Self::for_sub_groups(module, variant) {
            return Ok(packing);
        }
        if waiting_functions(module).values().any(|&waits| waits) {
            return Err(Scalar::MayWait);
        }
        if private_bytes(module, isa) > PRIVATE_BYTES {
            return Err(Scalar::LargePrivateMemory);
        }
        Self::along_first_axis(variant, isa).ok_or(Scalar::SingleItem)
    }

    /// Given the plainest packing, all that might be the fastest, the likeliest first.
    pub fn ranked(self, module: &Module, variant: &Variant, isa: Isa) -> Vec<Self> {
        if Self::for_sub_groups(module, variant).is_some() {
            return vec![self];
        }
        let (first, private_bytes) = (self, private_bytes(module, isa));
        let mut kernel = module.functions[module.kernels[0].function].clone();
        private::lay_out(&mut kernel, first.lanes);
        let loops = close_loops(&mut kernel);
        let size = kernel.placed_insts().count();
        let affordable = |packing: &Self| {
            let packets = packing.parts * packing.lanes.div_ceil(first.lanes);
            // Twice the lanes hide latency in a large kernel without doubling its instructions.
            let copies = if packing.parts == 1 { packets / 2 } else { packets };
            packets == 1
                || (usize::from(copies - 1) * size <= CODE_BUDGET
                    && u64::from(packets) * private_bytes <= CACHED_BYTES)
        };
        let timed = |packing: Self| {
            let estimate = Estimate::new(&kernel, &loops, packing, isa);
            let (time, packing) =
                (estimate.vector(), Self { transposes: estimate.transposes(), ..packing });
            // Programs are written for neighbours along the first axis; another must be much better.
            let time = if packing.lane_axis == first.lane_axis { time } else { time * 3 / 2 };
            // Out of cache, each further row is another stream for the prefetchers to follow.
            let has_many_rows = variant.beyond_cache
                && packing.crosswise().is_some()
                && packing.lanes > first.lanes;
            let time = if has_many_rows { time * 3 / 2 } else { time };
            // Conversions that span several registers cost more than is estimated.
            let time = time * u64::from(7 + packing.lanes.div_ceil(first.lanes).ilog2()) / 7;
            (time, packing, estimate.size())
        };
        let candidates = first.alternatives(variant, first.lanes == isa.lanes()).filter(affordable);
        let mut timed: Vec<_> = candidates.map(timed).collect();
        let with = |patience: u64| {
            move |&(time, _, size): &(u64, Self, u64)| {
                u128::from(time) * u128::from(patience + size)
            }
        };
        timed.sort_by_key(with(FIRST_PATIENCE));
        timed[1..].sort_by_key(with(RIVAL_PATIENCE));
        let best = timed[0].0;
        let mut ranked: Vec<Self> =
            timed.iter().filter(|(time, ..)| *time <= DOUBT * best).map(|timed| timed.1).collect();
        let estimate = Estimate::new(&kernel, &loops, first, isa);
        if estimate.scalar() < best || (variant.few_items && loops.headers().next().is_some()) {
            ranked.insert(0, Self::SCALAR);
        } else if estimate.scalar() <= DOUBT * best || estimate.may_flatter_vectors() {
            ranked.insert(1, Self::SCALAR);
        }
        ranked
    }

    /// One packet along the first axis that has several work-items.
    fn along_first_axis(variant: &Variant, isa: Isa) -> Option<Self> {
        let Some(size) = variant.local_size else {
            let used = (0..3).filter(|&axis| !variant.unit_axes[axis]);
            let lane_axis = used.min_by_key(|&axis| variant.short_axes[axis])? as u8;
            return Some(Self {
                lanes: isa.lanes(),
                lane_axis,
                part_axis: lane_axis,
                ..Self::SCALAR
            });
        };
        let lane_axis = size.iter().position(|&items| items > 1)?;
        let (row, items) = (size[lane_axis], size.iter().product::<u32>());
        // Rows that would leave most lanes idle are joined, at the cost of their strides.
        let linear = row < items && row < u32::from(isa.lanes() / 2);
        let lanes =
            if linear { items } else { row }.next_power_of_two().min(isa.lanes().into()) as u8;
        let lane_axis = if linear { 0 } else { lane_axis as u8 };
        Some(Self { lanes, parts: 1, lane_axis, part_axis: lane_axis, linear, ..Self::SCALAR })
    }

    /// This packing, and those on its axis and the next that suit the group as well as it does.
    fn alternatives(self, variant: &Variant, may_resize: bool) -> impl Iterator<Item = Self> {
        let is_usable = move |axis: &u8| {
            *axis == self.lane_axis
                || (*axis < 3
                    && !self.linear
                    && !variant.unit_axes[usize::from(*axis)]
                    && !variant.short_axes[usize::from(*axis)])
        };
        let axes = move || [self.lane_axis, self.lane_axis + 1].into_iter().filter(is_usable);
        let pairs =
            axes().flat_map(move |lane_axis| axes().map(move |part_axis| (lane_axis, part_axis)));
        let all = pairs.flat_map(move |(lane_axis, part_axis)| {
            [1, 2, 4].map(|parts| Self { parts, lane_axis, part_axis, ..self })
        });
        // More lanes fill registers better where values are bytes or shorts, and make larger tiles.
        let wide = [(2, 1, 0), (2, 2, 0), (4, 1, 0), (2, 4, 1)].map(|(times, parts, beyond)| {
            Self { lanes: times * self.lanes, parts, part_axis: self.lane_axis + beyond, ..self }
        });
        // Half as many lanes fill a register where values have 64 bits.
        let narrow = Self { lanes: self.lanes / 2, ..self };
        let resized = wide.into_iter().chain([narrow]);
        all.chain(resized.filter(move |other| may_resize && is_usable(&other.part_axis))).filter(
            move |other| {
                let (fit, own) = (other.fit(variant), self.fit(variant));
                let has_room = !variant.short_axes[usize::from(other.lane_axis)];
                let suits = has_room
                    && fit.sometimes
                    && (fit.always || !own.always || variant.local_size.is_none());
                *other == self || (suits && (other.parts > 1 || other.parts_follow_lanes()))
            },
        )
    }
}

/// The private memory of one register's lanes.
fn private_bytes(module: &Module, isa: Isa) -> u64 {
    let slots = module.functions.values().flat_map(|function| function.slots.values());
    slots.map(|slot| slot.size).sum::<u64>() * u64::from(isa.lanes())
}
