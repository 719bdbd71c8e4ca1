//! `printf`. OpenCL's vectors and lengths are undone here, and the C library formats each number.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};

use adamant_ir::Type;
use adamant_runtime::sync::Mutex;

use crate::linux::{self, Printable};

/// Text is written out when a launch ends, or when this much has gathered. None is ever dropped.
const BUFFER_BYTES: usize = 1 << 20;

/// A width or precision has at most this many digits.
const MOST_DIGITS: usize = 6;

/// What one launch has printed. The text of one call stays together.
#[derive(Default)]
pub struct Printer(Mutex<Vec<u8>>);

impl Printer {
    /// `string` finds the operand of a `%s`. A malformed call prints nothing, and gives false.
    pub fn print<S: AsRef<CStr>>(
        &self,
        format: &[u8],
        cells: impl Iterator<Item = u64>,
        string: impl Fn(u64) -> Option<S>,
    ) -> bool {
        let Some(text) = render(format, cells, string) else { return false };
        self.0.lock().extend_from_slice(&text);
        self.flush_if(|length| length >= BUFFER_BYTES);
        true
    }

    pub fn flush(&self) {
        self.flush_if(|length| length > 0);
    }

    fn flush_if(&self, is_due: fn(usize) -> bool) {
        let mut text = self.0.lock();
        if is_due(text.len()) {
            linux::write_standard_output(&text);
            text.clear();
        }
    }
}

/// The import [`adamant_passes::abi::PRINT`]. A malformed format prints nothing and gives -1.
///
/// # Safety
/// `format` must be a string, and `cells` must hold what it asks for.
pub unsafe extern "C" fn print(printer: &Printer, format: *const c_char, cells: *const u64) -> i32 {
    // SAFETY: the caller vouches for both, and so for each string. A bad one faults here, and not
    // while the C library has our locale.
    let is_printed = unsafe {
        let cells = (0..).map(|index| cells.add(index).read_unaligned());
        let string = |address| Some(CStr::from_ptr(address as *const c_char));
        printer.print(CStr::from_ptr(format).to_bytes(), cells, string)
    };
    if is_printed { 0 } else { -1 }
}

fn render<S: AsRef<CStr>>(
    mut format: &[u8],
    mut cells: impl Iterator<Item = u64>,
    string: impl Fn(u64) -> Option<S>,
) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        text.extend_from_slice(take_while(&mut format, |byte| byte != b'%'));
        if format.split_off_first().is_none() {
            return Some(text);
        }
        if take_prefix(&mut format, b"%") {
            text.push(b'%');
            continue;
        }
        let conversion = Conversion::parse(&mut format)?;
        for component in 0..conversion.components {
            if component > 0 {
                text.push(b',');
            }
            let cell = cells.next()?;
            let found =
                if conversion.letter == b's' && cell != 0 { Some(string(cell)?) } else { None };
            let operand =
                conversion.operand(found.as_ref().map_or(cell, |it| it.as_ref().as_ptr() as u64));
            // SAFETY: the operand is of the conversion's kind, and a string is live or null.
            unsafe { linux::format_one(&mut text, &conversion.for_c, operand)? };
        }
    }
}

fn take_while<'a>(text: &mut &'a [u8], is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| is_wanted(byte)).count());
    taken
}

fn take_prefix(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_number<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    Some(take_while(text, |byte| byte.is_ascii_digit()))
        .filter(|digits| digits.len() <= MOST_DIGITS)
}

struct Conversion {
    /// The same flags, width and precision, for one 64-bit component.
    for_c: CString,
    components: u8,
    /// The type that an integer is converted to.
    integer: Type,
    letter: u8,
}

impl Conversion {
    /// `flags [width] [.precision] [v size] [hh | h | hl | l | t | z] letter`
    fn parse(format: &mut &[u8]) -> Option<Self> {
        let mut for_c = vec![b'%'];
        for_c.extend(take_while(format, |byte| b"-+ #0".contains(&byte)));
        for_c.extend(take_number(format)?);
        if take_prefix(format, b".") {
            for_c.push(b'.');
            for_c.extend(take_number(format)?);
        }
        let components = match take_prefix(format, b"v") {
            true => str::from_utf8(take_number(format)?).ok()?.parse().ok()?,
            false => 1,
        };
        let integer = match take_while(format, |byte| b"hltz".contains(&byte)) {
            b"hh" => Type::I8,
            b"h" => Type::I16,
            b"" | b"hl" => Type::I32,
            b"l" | b"ll" | b"t" | b"z" => Type::I64,
            _ => return None,
        };
        let letter = *format.split_off_first()?;
        match letter {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => for_c.push(b'l'),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {}
            b'c' | b's' | b'p' if components == 1 => {}
            _ => return None,
        }
        for_c.push(letter);
        let conversion = Self { for_c: CString::new(for_c).ok()?, components, integer, letter };
        [1, 2, 3, 4, 8, 16].contains(&components).then_some(conversion)
    }

    fn operand(&self, cell: u64) -> Printable {
        match self.letter {
            b'd' | b'i' => Printable::Integer(self.integer.signed(cell) as u64),
            b'o' | b'u' | b'x' | b'X' => Printable::Integer(cell & self.integer.ones()),
            b'c' | b's' | b'p' => Printable::Integer(cell),
            // A NaN's sign may differ between tiers, and must not show.
            _ if f64::from_bits(cell).is_nan() => Printable::Float(f64::NAN),
            _ => Printable::Float(f64::from_bits(cell)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(format: &str, cells: &[u64]) -> Option<String> {
        let string = |address| (address == 1).then_some(c"%n é");
        let bytes = render(format.as_bytes(), cells.iter().copied(), string)?;
        Some(String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn integers_take_their_stated_length() {
        let minus_one = u64::MAX;
        let printed = text(
            "%d%% %u %hhx %hd %lu|%-4d|%#o|%05i",
            &[minus_one, minus_one, 0x1ff, 0xffff, minus_one, 7, 8, 42],
        );
        assert_eq!(printed.unwrap(), "-1% 4294967295 ff -1 18446744073709551615|7   |010|00042");
        assert_eq!(text("%td %zx", &[minus_one, 1 << 40]).unwrap(), "-1 10000000000");
    }

    #[test]
    fn each_component_is_formatted_alike() {
        let floats = [0.25_f64, -3.0, -f64::NAN, 1024.0, f64::INFINITY].map(f64::to_bits);
        assert_eq!(
            text("%6.2v3hlf %.3e %F", &floats).unwrap(),
            "  0.25, -3.00,   nan 1.024e+03 INF"
        );
        assert_eq!(text("%#v2hhx.", &[1, 250]).unwrap(), "0x1,0xfa.");
    }

    #[test]
    fn a_string_stays_text() {
        assert_eq!(text("%s|%4.2s|%c", &[1, 1, b'z'.into()]).unwrap(), "%n é|  %n|z");
    }

    #[test]
    fn a_malformed_format_is_refused() {
        for format in ["%", "%n", "%*d", "%v5d", "%vd", "%v2s", "%hhhd", "%9999999999d", "%1$d"] {
            assert_eq!(text(format, &[0; 16]), None, "{format}");
        }
    }
}
