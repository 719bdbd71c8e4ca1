//! Turns a fill colour into a texel, as `write_image` would.

use half::f16;
use smallvec::SmallVec;

use crate::device::{ChannelOrder, ChannelType, ImageFormat};

const ALPHA: usize = 3;

/// `color` is red, green, blue and alpha: the bits of floats or of integers, as the format needs.
pub(super) fn texel(format: ImageFormat, color: [u32; 4]) -> SmallVec<[u8; 16]> {
    use {ChannelOrder::*, ChannelType::*};

    let is_srgb = matches!(format.order, Srgb | Srgbx | Srgba | Sbgra);
    let float = |channel: usize| {
        let value = f32::from_bits(color[channel]);
        if is_srgb && channel != ALPHA { to_srgb(value) } else { value }
    };
    // A NaN passes through `clamp` and is cast to zero.
    let scaled = |channel, least: f32, scale: u32| {
        (float(channel).clamp(least, 1.0) * scale as f32).round_ties_even() as i32 as u32
    };
    let unorm = |channel, bits: u32| scaled(channel, 0.0, (1 << bits) - 1);
    let bits = format.channel_type.word_bytes() as u32 * 8;
    let word = |channel: usize| match format.channel_type {
        UnormInt8 | UnormInt16 => unorm(channel, bits),
        SnormInt8 | SnormInt16 => scaled(channel, -1.0, (1 << (bits - 1)) - 1),
        UnormShort565 => unorm(0, 5) << 11 | unorm(1, 6) << 5 | unorm(2, 5),
        UnormShort555 => unorm(0, 5) << 10 | unorm(1, 5) << 5 | unorm(2, 5),
        UnormInt101010 => unorm(0, 10) << 20 | unorm(1, 10) << 10 | unorm(2, 10),
        UnormInt101010_2 => {
            unorm(0, 10) << 22 | unorm(1, 10) << 12 | unorm(2, 10) << 2 | unorm(3, 2)
        }
        SignedInt8 | SignedInt16 | SignedInt32 => {
            (color[channel] as i32).clamp(i32::MIN >> (32 - bits), i32::MAX >> (32 - bits)) as u32
        }
        UnsignedInt8 | UnsignedInt16 | UnsignedInt32 => color[channel].min(u32::MAX >> (32 - bits)),
        HalfFloat => f16::from_f32(float(channel)).to_bits().into(),
        Float => color[channel],
    };

    let channels: &[usize] = match format.order {
        _ if format.channel_type.is_packed() => &[0],
        R | Rx | Intensity | Luminance | Depth => &[0],
        A => &[ALPHA],
        Rg | Rgx => &[0, 1],
        Ra => &[0, ALPHA],
        Rgb | Rgbx | Srgb | Srgbx => &[0, 1, 2],
        Rgba | Srgba => &[0, 1, 2, ALPHA],
        Bgra | Sbgra => &[2, 1, 0, ALPHA],
        Argb => &[ALPHA, 0, 1, 2],
        Abgr => &[ALPHA, 2, 1, 0],
    };
    let bytes = |&channel: &usize| word(channel).to_le_bytes().into_iter().take(bits as usize / 8);
    let mut texel: SmallVec<_> = channels.iter().flat_map(bytes).collect();
    texel.resize(format.texel_bytes() as usize, 0);
    texel
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use ChannelOrder::*;
    use ChannelType::*;

    use super::*;

    #[track_caller]
    fn check(order: ChannelOrder, channel_type: ChannelType, color: [u32; 4], expected: &[u8]) {
        assert_eq!(&texel(ImageFormat { order, channel_type }, color)[..], expected);
    }

    #[test]
    fn floats_are_scaled_rounded_and_saturated() {
        let color = [0.5, 2.0, -0.25, f32::NAN].map(f32::to_bits);
        check(Rgba, UnormInt8, color, &[128, 255, 0, 0]);
        check(Bgra, SnormInt8, color, &[-32_i8 as u8, 127, 64, 0]);
        check(Rg, HalfFloat, color, &[0, 0x38, 0, 0x40]);
        check(Rgb, UnormShort565, color, &(16_u16 << 11 | 63 << 5).to_le_bytes());
        check(Srgba, UnormInt8, [0.5_f32.to_bits(); 4], &[188, 188, 188, 128]);
    }

    #[test]
    fn integers_are_saturated() {
        let color = [300, -300_i32 as u32, 7, 9];
        check(Argb, SignedInt8, color, &[9, 127, 128, 7]);
        check(Rg, UnsignedInt16, color, &[44, 1, 255, 255]);
        check(A, UnsignedInt32, color, &[9, 0, 0, 0]);
    }
}
