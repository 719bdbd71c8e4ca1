//! Which work-items run together.

use adamant_ir::{Op, Query};
use serde::{Deserialize, Serialize};

use super::{Lanes, Shape};
use crate::variant::{TILE_MULTIPLE, Variant};

/// How the work-items of a group are divided into packets and chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Packing {
    pub lanes: u8,
    pub parts: u8,
    pub lane_axis: u8,
    pub part_axis: u8,
    /// The group is treated as one row, in the order of linear local ids.
    pub linear: bool,
    /// A run of groups is treated as one; see [`crate::merge`].
    pub merged: bool,
    /// Some access runs along the parts' axis, so tiles should be long that way too.
    pub transposes: bool,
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
    #[error(
        "its accesses are so scattered, or its work-items so few, that vectors would be slower"
    )]
    Gathers,
    #[error("its plan says so")]
    Planned,
}

impl std::fmt::Display for Packing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [lanes, parts] =
            [self.lane_axis, self.part_axis].map(|axis| ['x', 'y', 'z'][usize::from(axis)]);
        write!(f, "{} x {} lanes along {lanes}", self.parts, self.lanes)?;
        if self.parts_follow_lanes() {
            Ok(())
        } else {
            write!(f, ", in {} places along {parts}", self.parts)
        }
    }
}

pub(crate) struct Fit {
    /// Some chunks may be whole.
    pub sometimes: bool,
    /// Chunks divide the group exactly.
    pub always: bool,
}

impl Packing {
    pub const SCALAR: Self = Self {
        lanes: 1,
        parts: 1,
        lane_axis: 0,
        part_axis: 0,
        linear: false,
        merged: false,
        transposes: false,
    };

    pub(crate) fn one_part(self) -> Self {
        Self { parts: 1, ..self }
    }

    /// The packing with its two axes exchanged, if it has two. Its strides are those between parts.
    pub(crate) fn crosswise(self) -> Option<Self> {
        (self.parts > 1 && !self.parts_follow_lanes()).then_some(Self {
            lane_axis: self.part_axis,
            part_axis: self.lane_axis,
            ..self
        })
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

    /// The axes in the order in which to walk them: that of the lanes fastest, as memory lies so.
    pub fn axes(self) -> [usize; 3] {
        [[0, 1, 2], [1, 0, 2], [2, 1, 0]][usize::from(self.lane_axis)]
    }

    pub(crate) fn fit(self, variant: &Variant) -> Fit {
        let Some(mut size) = variant.local_size else {
            let divides = |axis: usize| {
                variant.whole_tiles[axis] && TILE_MULTIPLE[axis].is_multiple_of(self.chunk()[axis])
            };
            let always =
                (0..3).all(|axis| self.chunk()[axis] == 1 || (!self.linear && divides(axis)));
            return Fit { sometimes: true, always };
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
            Op::Query(Query::LocalId | Query::GlobalId, axis) => self.id_along(axis),
            _ => Shape::UNIFORM,
        }
    }

    pub(crate) fn id_along(self, axis: u8) -> Shape {
        Shape { lanes: Lanes::Stride((axis == self.lane_axis).into()), axes: 1 << axis }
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
