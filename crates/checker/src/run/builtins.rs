//! Checks of the built-in functions that take coordinates or a format.

use std::ffi::CString;

use adamant_ir::ImageKind;
use adamant_ir::image::sampler;

use super::access::Attempt;
use super::group::Group;
use super::races::Class;
use super::report::Use;
use super::storage::Datum;
use crate::abi::{self, Place, Site};

const ADDRESSING: u32 = sampler::ADDRESS_REPEAT | sampler::ADDRESS_MIRRORED_REPEAT;

impl Group<'_> {
    /// A texel must lie in its image, unless a sampler says what lies outside.
    pub fn check_texel(&mut self, site: Site, image: u64, sampler: u64, coordinates: [u32; 3]) {
        let has_sampler = sampler != abi::NO_SAMPLER;
        let sampler = if has_sampler { sampler as u32 } else { 0 };
        let mut images = self.launch.objects.images.iter();
        let image = images.find(|&it| std::ptr::from_ref(it).addr() as u64 == image);
        let Some(image) = image.filter(|_| sampler & ADDRESSING == sampler::ADDRESS_NONE) else {
            return;
        };
        let about = &image.descriptor;
        let (sizes, has_layers): (&[u32], _) = match image.kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => (&[about.width], false),
            ImageKind::Image1dArray => (&[about.width, about.array_size], true),
            ImageKind::Image2d | ImageKind::Image2dDepth => (&[about.width, about.height], false),
            ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => {
                (&[about.width, about.height, about.array_size], true)
            }
            ImageKind::Image3d => (&[about.width, about.height, about.depth], false),
        };
        let is_real = site.detail() & abi::REAL_COORDINATES != 0;
        let coordinates = coordinates.map(|bits| match is_real {
            true => f64::from(f32::from_bits(bits)),
            false => f64::from(bits as i32),
        });
        let is_inside = |(&at, &size): (&f64, &u32)| {
            let is_normalized = is_real && sampler & sampler::NORMALIZED_COORDS != 0;
            let end = if is_normalized { 1.0 } else { f64::from(size) };
            (0.0..end).contains(&at) || at == end && sampler & sampler::FILTER_LINEAR != 0
        };
        // Every sampler clamps the layer.
        let bounded = &sizes[..sizes.len() - usize::from(has_layers && has_sampler)];
        if !coordinates.iter().zip(bounded).all(is_inside) {
            let class =
                if site.detail() & abi::WRITES_TEXEL != 0 { Class::Write } else { Class::Read };
            self.report_texel(site.place(), class, image.tag, &coordinates[..sizes.len()], sizes);
        }
    }

    /// Prints, unless the format leads outside the arguments or a string outside its object.
    pub fn print(&mut self, place: Place, format: u64, mut pointer: u64) -> Option<i32> {
        let format = self.string(place, format)?;
        let (mut cells, mut strings) = (Vec::new(), Vec::new());
        for letter in operand_letters(format.as_bytes()) {
            let cell = self.printed::<8>(place, pointer)?.bits;
            pointer = pointer.wrapping_add(8);
            cells.push(match letter {
                b's' if cell != 0 => {
                    strings.push_mut(self.string(place, cell)?).as_ptr().expose_provenance() as u64
                }
                b'p' => abi::untagged(cell),
                _ => cell,
            });
        }
        self.registers.fuel -= 64 * (1 + cells.len() as i64);
        Some((self.launch.request.print)(&format, &cells))
    }

    fn printed<const N: usize>(&mut self, place: Place, pointer: u64) -> Option<Datum> {
        let (class, size) = (Class::Read, N as u64);
        let target = self.resolve(Attempt { class, place, pointer, size, align: 1, origin: 0 })?;
        let datum = self.peek::<N>(target);
        if datum.origin & abi::PAYLOAD != 0 {
            self.report_unset(place, datum.origin, Use::Print);
        }
        Some(datum)
    }

    fn string(&mut self, place: Place, start: u64) -> Option<CString> {
        let mut bytes = Vec::new();
        loop {
            match self.printed::<1>(place, start.wrapping_add(bytes.len() as u64))?.bits as u8 {
                0 => return CString::new(bytes).ok(),
                byte => bytes.push(byte),
            }
        }
    }
}

/// The letter of a format's conversions, once for each component.
fn operand_letters(format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    let mut bytes = format.iter().copied();
    while bytes.any(|byte| byte == b'%') {
        let mut components = None;
        for byte in bytes.by_ref() {
            match (byte, &mut components) {
                (b'%', _) => break,
                (b'v', _) => components = Some(0),
                (b'0'..=b'9', Some(count)) => {
                    *count = (*count * 10 + usize::from(byte - b'0')).min(16)
                }
                (b'h' | b'l' | b'z', _) => {}
                _ if byte.is_ascii_alphabetic() => {
                    letters.extend(std::iter::repeat_n(byte, components.unwrap_or(1)));
                    break;
                }
                _ => {}
            }
        }
    }
    letters
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_format_asks_for_a_cell_for_each_component() {
        assert_eq!(super::operand_letters(b"a%% %-8.2v3hlf %ld%s %"), b"fffds");
    }
}
