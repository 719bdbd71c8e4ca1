//! The shape of a launch, and each work-item's place in it.

use std::array;

use adamant_ir::Query;

/// The shape of a launch. An unused axis has size one and offset zero; no size is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The enqueued size. Groups at the edge of a launch that it does not divide are smaller.
    pub local_size: [u64; 3],
    pub sub_group_size: u64,
}

impl Geometry {
    /// A launch of one to three dimensions, with no offset and sub-groups of 16.
    pub fn new(global_size: &[u64], local_size: &[u64]) -> Self {
        let padded = |sizes: &[u64]| array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        Self {
            work_dim: global_size.len() as u64,
            global_offset: [0; 3],
            global_size: padded(global_size),
            local_size: padded(local_size),
            sub_group_size: 16,
        }
    }

    pub fn num_groups(&self) -> [u64; 3] {
        array::from_fn(|axis| self.global_size[axis].div_ceil(self.local_size[axis]))
    }

    pub(crate) fn group_size(&self, group: [u64; 3]) -> [u64; 3] {
        array::from_fn(|axis| {
            self.local_size[axis].min(self.global_size[axis] - group[axis] * self.local_size[axis])
        })
    }

    pub(crate) fn query(&self, query: Query, axis: usize, group: [u64; 3], local: [u64; 3]) -> u64 {
        match query {
            Query::GlobalId => self.global_offset[axis]
                .wrapping_add(group[axis] * self.local_size[axis] + local[axis]),
            Query::LocalId => local[axis],
            Query::GroupId => group[axis],
            Query::GlobalSize => self.global_size[axis],
            Query::LocalSize => self.group_size(group)[axis],
            Query::EnqueuedLocalSize => self.local_size[axis],
            Query::NumGroups => self.num_groups()[axis],
            Query::GlobalOffset => self.global_offset[axis],
            Query::WorkDim => self.work_dim,
            Query::MaxSubGroupSize => self.sub_group_size,
        }
    }
}

/// Every point of a box, with x varying fastest.
pub(crate) fn points([nx, ny, nz]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
}
