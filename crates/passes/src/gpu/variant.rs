//! What a GPU's code may be specialised on.

use serde::{Deserialize, Serialize};

use crate::variant::Variant;

/// The default claims nothing, so its code runs any launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GpuVariant {
    /// The facts that the CPU uses too. A regrouped launch's local size is that of its new groups.
    pub facts: Variant,
    /// The axes along which a regrouped launch's last groups are known not to overshoot its end.
    pub whole_groups: [bool; 3],
    pub no_offset: bool,
    /// Every buffer argument starts at a multiple of 2 to this power.
    pub buffer_zeros: u8,
    /// Likewise every row of every image.
    pub image_zeros: u8,
    /// No argument points into an object larger than 2 to this power.
    pub object_bits: Option<u8>,
    /// A group may have this many work-items, so registers must be shared among that many.
    pub largest_group: Option<u32>,
    /// No fact: how many trips of a short counted loop to make at once, if more than one.
    pub trips: u8,
    /// No fact either. It needs the local size, and small ids.
    pub coarsening: Option<Coarsening>,
}

/// Several work-items of one group for each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Coarsening {
    pub axis: u8,
    /// It divides the local size along that axis.
    pub items: u8,
    /// Whether a thread's work-items are neighbours. If not, those of neighbouring threads are.
    pub adjacent: bool,
}

impl GpuVariant {
    /// The threads that run a group of this size.
    pub fn threads(&self, mut local_size: [u32; 3]) -> [u32; 3] {
        if let Some(Coarsening { axis, items, .. }) = self.coarsening {
            local_size[usize::from(axis)] /= u32::from(items);
        }
        local_size
    }
}
