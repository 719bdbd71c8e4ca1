//! The values of numeric, character and string literals.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numeral {
    Integer {
        value: u64,
        decimal: bool,
        unsigned: bool,
        long: bool,
    },
    /// The value is already rounded to `float` if it has that suffix.
    Float {
        value: f64,
        suffix: FloatSuffix,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSuffix {
    Half,
    Float,
    None,
}

/// Reads a preprocessing number, or says what is wrong with it.
pub fn numeral(text: &str) -> Result<Numeral, String> {
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let (digits, suffix) = split_digits(rest, radix);
    match (radix, suffix.as_bytes()) {
        (10, [b'.' | b'e' | b'E', ..]) | (16, [b'.' | b'p' | b'P', ..]) => {
            return float(rest, radix);
        }
        _ if digits.is_empty() => return Err(format!("'{text}' has no digits")),
        _ => {}
    }
    let (unsigned, length) =
        match suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U'])) {
            Some(length) => (true, length),
            None => (false, suffix),
        };
    if !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return Err(format!("invalid suffix '{suffix}' on integer constant"));
    }
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    match u64::from_str_radix(digits, radix) {
        Ok(value) => {
            Ok(Numeral::Integer { value, decimal: radix == 10, unsigned, long: !length.is_empty() })
        }
        Err(error) if *error.kind() == std::num::IntErrorKind::InvalidDigit => {
            Err(format!("invalid digit in octal constant '{text}'"))
        }
        Err(_) => Err("integer literal is too large for any integer type".into()),
    }
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| char::from(byte).is_digit(radix)).count())
}

fn float(text: &str, radix: u32) -> Result<Numeral, String> {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, rest) =
        rest.strip_prefix('.').map_or(("", rest), |rest| split_digits(rest, radix));
    let markers = if radix == 16 { ['p', 'P'] } else { ['e', 'E'] };
    let (exponent, suffix) = match rest.strip_prefix(markers) {
        Some(signed) => {
            let (digits, suffix) =
                split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed), 10);
            if digits.is_empty() {
                return Err("exponent has no digits".into());
            }
            let size = digits.parse::<u32>().unwrap_or(u32::MAX);
            (i64::from(size) * if signed.starts_with('-') { -1 } else { 1 }, suffix)
        }
        None if radix == 16 => return Err("hexadecimal floating constant needs an exponent".into()),
        None => (0, rest),
    };
    let number = &text[..text.len() - suffix.len()];
    let suffix = match suffix {
        "" | "l" | "L" => FloatSuffix::None,
        "f" | "F" => FloatSuffix::Float,
        "h" | "H" | "f16" | "F16" => FloatSuffix::Half,
        _ => return Err(format!("invalid suffix '{suffix}' on floating constant")),
    };
    let value = match (radix, suffix) {
        (16, _) => Ok(hexadecimal(whole, fraction, exponent, suffix)),
        (_, FloatSuffix::Float) => number.parse::<f32>().map(f64::from),
        _ => number.parse(),
    };
    value.map(|value| Numeral::Float { value, suffix }).map_err(|error| error.to_string())
}

/// Rounds once, to nearest even, to the precision that the suffix names.
fn hexadecimal(whole: &str, fraction: &str, exponent: i64, suffix: FloatSuffix) -> f64 {
    let mut mantissa = 0_u128;
    let mut exponent = exponent - 4 * fraction.len() as i64;
    for digit in whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16)) {
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least_exponent) = match suffix {
        FloatSuffix::Half => (11, -24),
        FloatSuffix::Float => (24, -149),
        FloatSuffix::None => (53, -1074),
    };
    let length = i64::from(128 - mantissa.leading_zeros());
    let dropped = (length - precision).max(least_exponent - exponent).clamp(0, 120);
    if dropped > 0 {
        let odd = (mantissa >> dropped) & 1;
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped;
    }
    // Two exact steps, since one power of two cannot span the range.
    let exponent = (exponent + dropped).clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2)
}

/// Appends the bytes between the quotes of a string or character literal.
pub fn unescape(literal: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
    let mut rest = &literal[1..literal.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let letter = escape.chars().next().unwrap_or('\\');
        let after = escape.get(letter.len_utf8()..).unwrap_or("");
        let (text, radix, most) = match letter {
            '0'..='7' => (escape, 8, 3),
            'x' => (after, 16, usize::MAX),
            'u' => (after, 16, 4),
            'U' => (after, 16, 8),
            _ => {
                let meaning = match letter {
                    'a' => '\x07',
                    'b' => '\x08',
                    'e' | 'E' => '\x1b',
                    'f' => '\x0c',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'v' => '\x0b',
                    other => other,
                };
                bytes.extend(meaning.encode_utf8(&mut [0; 4]).as_bytes());
                rest = after;
                continue;
            }
        };
        let digits;
        (digits, rest) = text.split_at(split_digits(text, radix).0.len().min(most));
        let invalid =
            || format!("invalid escape sequence '\\{}'", &escape[..escape.len() - rest.len()]);
        let code = u32::from_str_radix(digits, radix).map_err(|_| invalid())?;
        if matches!(letter, 'u' | 'U') {
            let character = char::from_u32(code).ok_or_else(invalid)?;
            bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            bytes.push(u8::try_from(code).map_err(|_| invalid())?);
        }
    }
    bytes.extend(rest.as_bytes());
    Ok(())
}

/// The value of a character constant. `char` is signed.
pub fn character(literal: &str) -> Result<i32, String> {
    let wide = literal.strip_prefix('L');
    let mut bytes = Vec::new();
    unescape(wide.unwrap_or(literal), &mut bytes)?;
    match (wide, &bytes[..]) {
        (_, []) => Err("empty character constant".into()),
        (None, &[byte]) => Ok((byte as i8).into()),
        (Some(_), &[byte]) => Ok(byte.into()),
        (None, _) => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
        (Some(_), _) => Ok(String::from_utf8_lossy(&bytes).chars().next().map_or(0, |c| c as i32)),
    }
}
