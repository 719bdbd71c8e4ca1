//! Image formats. The numbers are those of the API and of the language's `CLK_` constants.

use strum::{EnumIter, FromRepr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, FromRepr)]
#[repr(u32)]
pub enum ChannelOrder {
    R = 0x10B0,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    Rx,
    Rgx,
    Rgbx,
    Depth,
    Srgb = 0x10BF,
    Srgbx,
    Srgba,
    Sbgra,
    Abgr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, FromRepr)]
#[repr(u32)]
pub enum ChannelType {
    SnormInt8 = 0x10D0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    UnormShort565,
    UnormShort555,
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
    UnormInt101010_2 = 0x10E0,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageFormat {
    /// Whether the specification lets this order go with this type.
    pub fn is_valid(self) -> bool {
        use {ChannelOrder::*, ChannelType::*};
        let ty = self.channel_type;
        match self.order {
            Rgb | Rgbx => matches!(ty, UnormShort565 | UnormShort555 | UnormInt101010),
            Rgba if ty == UnormInt101010_2 => true,
            Intensity | Luminance => {
                matches!(ty, UnormInt8 | UnormInt16 | SnormInt8 | SnormInt16 | HalfFloat | Float)
            }
            Depth => matches!(ty, UnormInt16 | Float),
            Bgra | Argb | Abgr => matches!(ty, UnormInt8 | SnormInt8 | SignedInt8 | UnsignedInt8),
            Srgb | Srgbx | Srgba | Sbgra => ty == UnormInt8,
            R | A | Rg | Ra | Rgba | Rx | Rgx => !ty.is_packed(),
        }
    }

    pub fn texel_bytes(self) -> u64 {
        use ChannelOrder::*;
        let words = match self.order {
            _ if self.channel_type.is_packed() => 1,
            R | A | Intensity | Luminance | Depth => 1,
            Rg | Ra | Rx => 2,
            Rgb | Rgx | Srgb => 3,
            Rgba | Bgra | Argb | Abgr | Rgbx | Srgbx | Srgba | Sbgra => 4,
        };
        words * self.channel_type.word_bytes()
    }
}

impl ChannelType {
    /// Whether one word holds all the channels of a texel.
    pub fn is_packed(self) -> bool {
        use ChannelType::*;
        matches!(self, UnormShort565 | UnormShort555 | UnormInt101010 | UnormInt101010_2)
    }

    /// The size of one channel, or of the whole texel if it is packed.
    pub fn word_bytes(self) -> u64 {
        use ChannelType::*;
        match self {
            SnormInt8 | UnormInt8 | SignedInt8 | UnsignedInt8 => 1,
            SnormInt16 | UnormInt16 | SignedInt16 | UnsignedInt16 => 2,
            HalfFloat | UnormShort565 | UnormShort555 => 2,
            SignedInt32 | UnsignedInt32 | Float | UnormInt101010 | UnormInt101010_2 => 4,
        }
    }
}
