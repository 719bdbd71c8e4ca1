//! What a kernel is given for an image.

use std::mem::offset_of;

use crate::ImageField;

/// An image argument is a `constant` pointer to one of these. Texel `(x, y, z)` lies at
/// `data + x * texel size + y * row_pitch + z * slice_pitch`; in an array of either kind the layer
/// is `z`. A size that the image does not have is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ImageDescriptor {
    pub data: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub array_size: u32,
    /// A `cl_channel_order`, which equals the language's `CLK_` constant.
    pub channel_order: u32,
    /// A `cl_channel_type`, likewise.
    pub channel_type: u32,
}

impl ImageField {
    /// Where the field lies in an [`ImageDescriptor`].
    pub fn offset(self) -> usize {
        match self {
            Self::Data => offset_of!(ImageDescriptor, data),
            Self::RowPitch => offset_of!(ImageDescriptor, row_pitch),
            Self::SlicePitch => offset_of!(ImageDescriptor, slice_pitch),
            Self::Width => offset_of!(ImageDescriptor, width),
            Self::Height => offset_of!(ImageDescriptor, height),
            Self::Depth => offset_of!(ImageDescriptor, depth),
            Self::ArraySize => offset_of!(ImageDescriptor, array_size),
            Self::ChannelOrder => offset_of!(ImageDescriptor, channel_order),
            Self::ChannelType => offset_of!(ImageDescriptor, channel_type),
        }
    }
}

/// A sampler is an `i32`: these bits, which are the language's `CLK_` constants.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 0x1;
    pub const ADDRESS_NONE: u32 = 0x0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 0x2;
    pub const ADDRESS_CLAMP: u32 = 0x4;
    pub const ADDRESS_REPEAT: u32 = 0x6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 0x8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}
