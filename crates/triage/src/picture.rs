//! A memory object as a PNG picture.

use crate::case::{Layout, Object};

#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    #[error("a picture needs two sizes and one to four unpacked channels, but this is {0}")]
    Shape(String),
    #[error(transparent)]
    Encoding(#[from] png::EncodingError),
}

/// The letters of the channels, if the object can be shown.
fn channels(object: &Object) -> Option<&'static str> {
    let channels = match object.layout {
        Layout::Image(image) if image.channel_type.is_packed() => return None,
        Layout::Image(image) => image.order.channels(),
        Layout::Buffer(element) => {
            ["y", "rg", "rgbx", "rgba"].get(usize::from(element.width) - 1).copied()?
        }
    };
    let fits = object.size.iter().all(|&size| u32::try_from(size).is_ok());
    (object.size.len() == 2 && fits).then_some(channels)
}

pub fn is_picture(object: &Object) -> bool {
    channels(object).is_some()
}

/// Full brightness is one for floating-point cells, and the type's largest value for integers.
pub fn encode_png(object: &Object, bytes: &[u8]) -> Result<Vec<u8>, PictureError> {
    let channels = channels(object).ok_or_else(|| PictureError::Shape(object.describe()))?;
    let scalar = object.scalar();
    let largest = scalar.ones() >> u32::from(scalar.is_signed());
    let full = if scalar.is_float() { 1.0 } else { largest as f64 };
    let pixel = |texel: &[u8]| {
        let mut rgba = [0, 0, 0, u8::MAX];
        for (channel, bits) in channels.chars().zip(scalar.decode(texel)) {
            let level = (scalar.value(bits) / full * 255.0).round() as u8;
            match "rgba".find(channel) {
                Some(index) => rgba[index] = level,
                None if channel == 'y' => rgba[..3].fill(level),
                None => {}
            }
        }
        rgba
    };
    let pixels: Vec<u8> = bytes.chunks(channels.len() * scalar.bytes()).flat_map(pixel).collect();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, object.size[0] as u32, object.size[1] as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Case;
    use crate::case::Contents;

    fn pixels(keys: &str) -> Vec<u8> {
        let text = format!("/* adamant case 1\n[memory.p]\nsize = [1, 1]\n{keys}\n*/");
        let object = &Case::read(text.as_bytes()).unwrap().memory["p"];
        let Contents::Own(data) = &object.contents else { panic!("the object has no data") };
        let file = encode_png(object, &data.bytes(object.scalar(), object.cells())).unwrap();
        let mut pixels = vec![0; 4];
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        reader.next_frame(&mut pixels).unwrap();
        pixels
    }

    #[test]
    fn channels_are_ordered_and_scaled() {
        let bgra = "image = '2d'\norder = 'bgra'\ntype = 'unorm_int8'\ndata = '1 2 3 4'";
        assert_eq!(pixels(bgra), [3, 2, 1, 4]);
        assert_eq!(pixels("type = 'float3'\ndata = '-1 0.5 2 0'"), [0, 128, 255, 255]);
        assert_eq!(pixels("type = 'short'\ndata = '32767'"), [255; 4]);
    }
}
