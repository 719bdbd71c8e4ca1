//! What a launch reveals, and code may be specialised on.

use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// Memory objects and local memory up to this size can be addressed with 32-bit offsets.
pub const SMALL_OBJECT_BYTES: u64 = 1 << 30;

/// Ids below this can have a small number added to them as an `int`.
pub const SMALL_IDS: u64 = 1 << 30;

/// No work-group has more work-items than this, even when a launch is regrouped.
pub const MAX_GROUP_SIZE: u32 = 1 << 24;

/// A size of tile that any likely chunk divides.
pub const TILE_MULTIPLE: [u64; 3] = [64, 4, 1];

/// Facts that hold of every launch that a piece of code is used for. The default claims nothing,
/// so its code runs any launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The size of the groups being run, which is also the enqueued size.
    pub local_size: Option<[u32; 3]>,
    /// The axes along which the launch is a multiple of [`TILE_MULTIPLE`], and is cut into whole chunks.
    pub whole_tiles: [bool; 3],
    /// The axes along which groups are too short to fill vectors. This is only a hint.
    pub short_axes: [bool; 3],
    /// There are too few work-items to fill a vector on every thread. This is only a hint.
    pub few_items: bool,
    /// The axes along which the global size is one and the offset zero.
    pub unit_axes: [bool; 3],
    /// Every global size plus its offset is below [`SMALL_IDS`].
    pub small_ids: bool,
    /// Every argument points into an object of at most [`SMALL_OBJECT_BYTES`], or is null.
    pub small_objects: bool,
    /// No two buffer or image arguments share a byte.
    pub distinct_objects: bool,
    /// The objects are together too large to stay in cache. This is only a hint.
    pub beyond_cache: bool,
    /// What is known of single arguments, by ascending index.
    pub arguments: Vec<(u32, Known)>,
    /// No fact, but how the code is to be made.
    pub plan: Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Known {
    /// The bits of a sampler or a scalar.
    Bits(u64),
    ImageFormat {
        channel_order: u32,
        channel_type: u32,
    },
}
