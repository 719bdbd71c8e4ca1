//! Decides which work-items run together.

use adamant_ir::{Isa, Module, Op, Query};
use serde::{Deserialize, Serialize};

use super::{Lanes, Shape};
use crate::abi::SUB_GROUP_SIZE;
use crate::analysis::polling::waiting_functions;
use crate::variant::Variant;

/// All lanes and parts together keep their private memory under this size.
const PRIVATE_BYTES: u64 = 8 << 20;

/// How the work-items of a group are divided into packets and chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packing {
    pub lanes: u8,
    pub parts: u8,
    pub lane_axis: u8,
    pub part_axis: u8,
    /// The group is treated as one row, in the order of linear local ids.
    pub linear: bool,
}

/// Why a kernel runs one work-item at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Scalar {
    #[error("its work-groups have a single work-item")]
    SingleItem,
    #[error("a loop may wait for another work-item, which lock-step would deadlock")]
    MayWait,
    #[error("its private memory is too large")]
    LargePrivateMemory,
}

pub(crate) struct Fit {
    /// Some chunks may be whole.
    pub sometimes: bool,
    /// Chunks divide the group exactly.
    pub always: bool,
}

impl Packing {
    pub const SCALAR: Self = Self { lanes: 1, parts: 1, lane_axis: 0, part_axis: 0, linear: false };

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

    /// Lanes for the one kernel of a module, with one part so far.
    pub fn choose_lanes(module: &Module, variant: &Variant, isa: Isa) -> Result<Self, Scalar> {
        if let Some(packing) = Self::for_sub_groups(module, variant) {
            return Ok(packing);
        }
        if waiting_functions(module).values().any(|&waits| waits) {
            return Err(Scalar::MayWait);
        }
        if private_bytes(module) * u64::from(isa.lanes()) > PRIVATE_BYTES {
            return Err(Scalar::LargePrivateMemory);
        }
        let Some(size) = variant.local_size else {
            let lane_axis =
                variant.unit_axes.iter().position(|&unit| !unit).ok_or(Scalar::SingleItem)? as u8;
            return Ok(Self {
                lanes: isa.lanes(),
                lane_axis,
                part_axis: lane_axis,
                ..Self::SCALAR
            });
        };
        let lane_axis = size.iter().position(|&items| items > 1).ok_or(Scalar::SingleItem)?;
        let (row, items) = (size[lane_axis], size.iter().product::<u32>());
        // Rows that would leave most lanes idle are joined, at the cost of their strides.
        let linear = row < items && row < u32::from(isa.lanes() / 2);
        let lanes =
            if linear { items } else { row }.next_power_of_two().min(isa.lanes().into()) as u8;
        let lane_axis = if linear { 0 } else { lane_axis as u8 };
        Ok(Self { lanes, parts: 1, lane_axis, part_axis: lane_axis, linear })
    }

    pub(crate) fn one_part(self) -> Self {
        Self { parts: 1, ..self }
    }

    pub(crate) fn parts_follow_lanes(self) -> bool {
        self.part_axis == self.lane_axis
    }

    /// The work-items from one part to the next along their axis.
    pub(crate) fn part_step(self) -> u64 {
        if self.parts_follow_lanes() { self.lanes.into() } else { 1 }
    }

    /// The extent of a chunk along each axis.
    pub fn chunk(self) -> [u64; 3] {
        let mut extent = [1; 3];
        extent[usize::from(self.lane_axis)] *= u64::from(self.lanes);
        extent[usize::from(self.part_axis)] *= u64::from(self.parts);
        extent
    }

    pub(crate) fn fit(self, variant: &Variant) -> Fit {
        let Some(mut size) = variant.local_size else {
            return Fit { sometimes: true, always: false };
        };
        if self.linear {
            size = [size.iter().product(), 1, 1];
        }
        let pairs = || size.map(u64::from).into_iter().zip(self.chunk());
        Fit {
            sometimes: pairs().all(|(size, chunk)| size >= chunk),
            always: pairs().all(|(size, chunk)| size % chunk == 0),
        }
    }

    /// The shape of an id, a size or a variable's address.
    pub(crate) fn shape_of(self, input: &Op) -> Shape {
        match *input {
            Op::Query(Query::LocalId | Query::GlobalId, axis) => {
                Shape { lanes: Lanes::Stride((axis == self.lane_axis).into()), axes: 1 << axis }
            }
            _ => Shape::UNIFORM,
        }
    }

    /// The axes along which a chunk extends, as in [`Shape::axes`].
    pub(crate) fn chunk_axes(self) -> u8 {
        1 << self.lane_axis | 1 << self.part_axis
    }

    pub(crate) fn differs_between_parts(self, shape: Shape) -> bool {
        self.parts > 1 && shape.axes & (1 << self.part_axis | Shape::PACKET) != 0
    }

    /// Whether the work-items of a chunk may disagree on a value.
    pub(crate) fn splits_chunk(self, shape: Shape) -> bool {
        shape.lanes != Lanes::SAME || self.differs_between_parts(shape)
    }

    /// A stride along the lanes simply goes on into the parts that follow them.
    pub(crate) fn held_per_part(self, shape: Shape) -> bool {
        let implied =
            self.parts_follow_lanes() && !shape.is_varying() && shape.axes & Shape::PACKET == 0;
        self.differs_between_parts(shape) && !implied
    }
}

pub(super) fn private_bytes(module: &Module) -> u64 {
    module
        .functions
        .values()
        .flat_map(|function| function.slots.values())
        .map(|slot| slot.size)
        .sum()
}
