//! Texel formats and samplers.

use adamant_builtins::{ImageFormat, image_formats};
use adamant_interpreter::Sandbox;
use adamant_ir::image::{ImageDescriptor, sampler};
use adamant_ir::{Access, ImageKind};

const SOURCE: &str = "
    float4 sample(read_only image2d_t image, sampler_t sampler, float x, float y) {
        return read_imagef(image, sampler, (float2)(x, y));
    }
    void copy(read_only image2d_t from, write_only image2d_t to, int x) {
        int2 at = (int2)(x, 0);
        int type = get_image_channel_data_type(from);
        if (type >= CLK_SIGNED_INT8 && type <= CLK_SIGNED_INT32)
            write_imagei(to, at, read_imagei(from, at));
        else if (type >= CLK_UNSIGNED_INT8 && type <= CLK_UNSIGNED_INT32)
            write_imageui(to, at, read_imageui(from, at));
        else
            write_imagef(to, at, read_imagef(from, at));
    }";

const UNORM_INT8: u32 = 0x10D2;
const BGRA_BYTES: ImageFormat = byte_format(0x10B6, 4);
const SRGBA_BYTES: ImageFormat = byte_format(0x10C1, 4);
const R_BYTES: ImageFormat = byte_format(0x10B0, 1);

const fn byte_format(channel_order: u32, texel_size: u32) -> ImageFormat {
    ImageFormat { channel_order, channel_type: UNORM_INT8, texel_size }
}

/// An image of one row, and the address of its texels.
fn row(sandbox: &mut Sandbox, format: ImageFormat, bytes: &[u8]) -> (u64, u64) {
    let data = sandbox.buffer(bytes);
    let descriptor = ImageDescriptor {
        data,
        row_pitch: bytes.len() as u64,
        slice_pitch: bytes.len() as u64,
        width: bytes.len() as u32 / format.texel_size,
        height: 1,
        depth: 1,
        array_size: 1,
        channel_order: format.channel_order,
        channel_type: format.channel_type,
    };
    (sandbox.image(&descriptor), data)
}

/// The colour at each of these places along a row, on a scale of 255.
fn sample(format: ImageFormat, bytes: &[u8], sampler: u32, places: &[f32]) -> Vec<[f32; 4]> {
    let module = crate::build(SOURCE);
    let mut sandbox = Sandbox::new(&module);
    let (image, _) = row(&mut sandbox, format, bytes);
    let function = sandbox.function("sample");
    let color_at = |x: &f32| {
        let arguments = [image, sampler.into(), x.to_bits().into(), 0.5f32.to_bits().into()];
        let results = sandbox.call(function, &arguments).unwrap();
        std::array::from_fn(|channel| f32::from_bits(results[channel] as u32) * 255.)
    };
    places.iter().map(color_at).collect()
}

#[test]
fn every_writable_format_copies_a_texel_and_no_more() {
    let module = crate::build(SOURCE);
    let mut sandbox = Sandbox::new(&module);
    let copy = sandbox.function("copy");
    for format in image_formats(ImageKind::Image3d, Access::WriteOnly) {
        let size = format.texel_size as usize;
        let bytes: Vec<u8> = (0..3 * size as u8).map(|i| 0x21 + i + (i & 2) * 64).collect();
        let (from, _) = row(&mut sandbox, format, &bytes);
        let (to, written) = row(&mut sandbox, format, &vec![0; 3 * size]);
        for x in [1, 3, u32::MAX] {
            sandbox.call(copy, &[from, to, x.into()]).unwrap();
        }
        let mut expected = vec![0; 3 * size];
        expected[size..2 * size].copy_from_slice(&bytes[size..2 * size]);
        assert_eq!(sandbox.bytes(written), expected, "{format:x?}");
    }
}

#[test]
fn channels_come_in_colour_order_and_the_border_follows_it() {
    let read = |format, bytes| {
        let colors = sample(format, bytes, sampler::ADDRESS_CLAMP, &[0., -1.]);
        colors.iter().map(|color| color.map(f32::round)).collect::<Vec<_>>()
    };
    assert_eq!(read(BGRA_BYTES, &[1, 2, 3, 4]), [[3., 2., 1., 4.], [0.; 4]]);
    assert_eq!(read(R_BYTES, &[9]), [[9., 0., 0., 255.], [0., 0., 0., 255.]]);
}

#[test]
fn addressing_modes_and_filters() {
    use sampler::*;
    let places = [-0.375, 0., 0.5, 1.125];
    for (mode, expected) in [
        (ADDRESS_CLAMP_TO_EDGE | FILTER_NEAREST, [10., 10., 40., 80.]),
        (ADDRESS_CLAMP_TO_EDGE | FILTER_LINEAR, [10., 10., 30., 80.]),
        (ADDRESS_CLAMP | FILTER_LINEAR, [0., 5., 30., 0.]),
        (ADDRESS_REPEAT | FILTER_LINEAR, [40., 45., 30., 10.]),
        (ADDRESS_MIRRORED_REPEAT | FILTER_NEAREST, [20., 10., 40., 80.]),
    ] {
        let colors = sample(R_BYTES, &[10, 20, 40, 80], mode | NORMALIZED_COORDS, &places);
        let reds: Vec<_> = colors.iter().map(|color| color[0].round()).collect();
        assert_eq!(reds, expected, "sampler {mode:#x}");
    }
}

#[test]
fn srgb_decodes_colour_but_not_alpha() {
    let bytes: Vec<u8> = (0..=255).flat_map(|level| [level; 4]).collect();
    let levels: Vec<f32> = (0..=255u8).map(f32::from).collect();
    for (level, color) in levels.iter().zip(sample(SRGBA_BYTES, &bytes, 0, &levels)) {
        let encoded = level / 255.;
        let linear = if encoded <= 0.04045 {
            encoded / 12.92
        } else {
            ((encoded + 0.055) / 1.055).powf(2.4)
        };
        assert!((color[0] / 255. - linear).abs() <= 1e-5 * linear, "{level}: {color:?}");
        assert_eq!(color[3].round(), *level);
    }
}
