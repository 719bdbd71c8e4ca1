//! The image formats that the library reads and writes.

use std::ops::RangeInclusive;

use adamant_ir::{Access, ImageKind};

/// A `cl_image_format`, and the bytes that one texel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub channel_order: u32,
    pub channel_type: u32,
    pub texel_size: u32,
}

const R: u32 = 0x10B0;
const A: u32 = 0x10B1;
const RG: u32 = 0x10B2;
const RA: u32 = 0x10B3;
const RGBA: u32 = 0x10B5;
const BGRA: u32 = 0x10B6;
const ARGB: u32 = 0x10B7;
const INTENSITY: u32 = 0x10B8;
const LUMINANCE: u32 = 0x10B9;
const DEPTH: u32 = 0x10BD;
const SRGBA: u32 = 0x10C1;
const SBGRA: u32 = 0x10C2;
const ABGR: u32 = 0x10C3;
const SRGB_ORDERS: RangeInclusive<u32> = SRGBA..=SBGRA;

/// A `cl_channel_type` and its size in bytes.
type Channel = (u32, u32);

const SNORM8: Channel = (0x10D0, 1);
const SNORM16: Channel = (0x10D1, 2);
const UNORM8: Channel = (0x10D2, 1);
const UNORM16: Channel = (0x10D3, 2);
const INT8: Channel = (0x10D7, 1);
const INT16: Channel = (0x10D8, 2);
const INT32: Channel = (0x10D9, 4);
const UINT8: Channel = (0x10DA, 1);
const UINT16: Channel = (0x10DB, 2);
const UINT32: Channel = (0x10DC, 4);
const HALF: Channel = (0x10DD, 2);
const FLOAT: Channel = (0x10DE, 4);

const EVERY_TYPE: &[Channel] =
    &[SNORM8, SNORM16, UNORM8, UNORM16, INT8, INT16, INT32, UINT8, UINT16, UINT32, HALF, FLOAT];
const REAL_TYPES: &[Channel] = &[SNORM8, SNORM16, UNORM8, UNORM16, HALF, FLOAT];
const BYTE_TYPES: &[Channel] = &[SNORM8, UNORM8, INT8, UINT8];

/// Each order, its number of channels, and the types that the specification lets it have.
const ORDERS: &[(u32, u32, &[Channel])] = &[
    (RGBA, 4, EVERY_TYPE),
    (R, 1, EVERY_TYPE),
    (A, 1, EVERY_TYPE),
    (RG, 2, EVERY_TYPE),
    (RA, 2, EVERY_TYPE),
    (BGRA, 4, BYTE_TYPES),
    (ARGB, 4, BYTE_TYPES),
    (ABGR, 4, BYTE_TYPES),
    (INTENSITY, 1, REAL_TYPES),
    (LUMINANCE, 1, REAL_TYPES),
    (DEPTH, 1, &[UNORM16, FLOAT]),
    (SRGBA, 4, &[UNORM8]),
    (SBGRA, 4, &[UNORM8]),
];

/// The formats that a kernel can use for images of this kind with this access.
pub fn image_formats(kind: ImageKind, access: Access) -> impl Iterator<Item = ImageFormat> {
    use ImageKind::{Image2d, Image2dArray, Image2dArrayDepth, Image2dDepth};
    let is_usable = move |order: u32| match kind {
        Image2dDepth | Image2dArrayDepth => order == DEPTH,
        // The host API has no depth kinds: it makes a depth image as a 2D one of this order.
        _ if order == DEPTH => matches!(kind, Image2d | Image2dArray),
        _ => access == Access::ReadOnly || !SRGB_ORDERS.contains(&order),
    };
    ORDERS.iter().filter(move |(order, ..)| is_usable(*order)).flat_map(|&(order, count, types)| {
        types.iter().map(move |&(channel_type, size)| ImageFormat {
            channel_order: order,
            channel_type,
            texel_size: count * size,
        })
    })
}
