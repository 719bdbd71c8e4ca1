//! The kinds and formats of images. Discriminants are OpenCL's constants.

use strum::{Display, EnumString, FromRepr, VariantNames};

use super::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub kind: ImageKind,
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, FromRepr)]
#[repr(u32)]
pub enum ImageKind {
    #[strum(serialize = "2d")]
    Plane = 0x10f1,
    #[strum(serialize = "3d")]
    Volume,
    #[strum(serialize = "2d_array")]
    PlaneArray,
    #[strum(serialize = "1d")]
    Line,
    #[strum(serialize = "1d_array")]
    LineArray,
    #[strum(serialize = "1d_buffer")]
    LineBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, FromRepr)]
#[repr(u32)]
#[strum(serialize_all = "lowercase")]
pub enum ChannelOrder {
    R = 0x10b0,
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
    Srgb = 0x10bf,
    Srgbx,
    Srgba,
    Sbgra,
    Abgr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, FromRepr)]
#[repr(u32)]
#[strum(serialize_all = "snake_case")]
pub enum ChannelType {
    SnormInt8 = 0x10d0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    #[strum(serialize = "unorm_short_565")]
    UnormShort565,
    #[strum(serialize = "unorm_short_555")]
    UnormShort555,
    #[strum(serialize = "unorm_int_101010")]
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
    #[strum(serialize = "unorm_int_101010_2")]
    UnormInt1010102 = 0x10e0,
}

impl Image {
    /// The numbers that one texel stores.
    pub fn cells(self) -> u64 {
        if self.channel_type.is_packed() { 1 } else { self.order.channels().len() as u64 }
    }
}

impl ImageKind {
    /// The number of sizes that it has, counting that of an array.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::LineBuffer => 1,
            Self::Plane | Self::LineArray => 2,
            Self::Volume | Self::PlaneArray => 3,
        }
    }
}

impl ChannelOrder {
    /// A letter for each stored channel: a colour, `a` for alpha, `y` for grey or `x` for padding.
    pub fn channels(self) -> &'static str {
        match self {
            Self::R | Self::A | Self::Intensity | Self::Luminance | Self::Depth => "y",
            Self::Rg => "rg",
            Self::Ra => "ya",
            Self::Rx => "yx",
            Self::Rgx => "rgx",
            Self::Rgb | Self::Srgb => "rgb",
            Self::Rgbx | Self::Srgbx => "rgbx",
            Self::Rgba | Self::Srgba => "rgba",
            Self::Bgra | Self::Sbgra => "bgra",
            Self::Argb => "argb",
            Self::Abgr => "abgr",
        }
    }
}

impl ChannelType {
    /// Whether one number holds all of a texel's channels.
    pub fn is_packed(self) -> bool {
        use ChannelType::*;
        matches!(self, UnormShort565 | UnormShort555 | UnormInt101010 | UnormInt1010102)
    }

    pub fn scalar(self) -> Scalar {
        use ChannelType::*;
        match self {
            SnormInt8 | SignedInt8 => Scalar::Char,
            SnormInt16 | SignedInt16 => Scalar::Short,
            SignedInt32 => Scalar::Int,
            UnormInt8 | UnsignedInt8 => Scalar::UChar,
            UnormInt16 | UnsignedInt16 | UnormShort565 | UnormShort555 => Scalar::UShort,
            UnsignedInt32 | UnormInt101010 | UnormInt1010102 => Scalar::UInt,
            HalfFloat => Scalar::Half,
            Float => Scalar::Float,
        }
    }
}
