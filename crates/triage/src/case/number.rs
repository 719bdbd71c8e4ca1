//! OpenCL's number types, and the text of their values. A value is its bits, zero-extended.

use std::fmt;
use std::str::FromStr;

use adamant_outline::Number;
use half::f16;
use strum::{Display, EnumIter, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, EnumIter, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub const fn bytes(self) -> usize {
        match self {
            Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    /// Every bit of the type, set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// True of the signed integers alone.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// The value's place in the order of the type's values: for an integer, itself.
    pub fn rank(self, bits: u64) -> i128 {
        let sign = 1 << (self.bits() - 1);
        match self {
            _ if bits & sign == 0 => bits.into(),
            _ if self.is_float() => -i128::from(bits ^ sign),
            _ if self.is_signed() => i128::from(bits) - 2 * i128::from(sign),
            _ => bits.into(),
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            _ => self.rank(bits) as f64,
        }
    }

    /// The nearest value of a floating-point type, by way of `float` for `half`; or for an integer
    /// type, the whole part.
    pub fn round(self, value: f64) -> u64 {
        match self {
            Self::Half => f16::from_f32(value as f32).to_bits().into(),
            Self::Float => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
            _ => value as i128 as u64 & self.ones(),
        }
    }

    /// The NaN that is written `nan`: positive and quiet, with no payload.
    fn plain_nan(self) -> u64 {
        let infinity = self.round(f64::INFINITY);
        infinity | infinity >> 1
    }

    pub fn parse(self, text: &str) -> Result<u64, String> {
        let bits = match (text.strip_prefix("0x"), self) {
            (Some(digits), _) => u64::from_str_radix(digits, 16).ok().filter(|&b| b <= self.ones()),
            (None, Self::Half | Self::Float | Self::Double) if text == "nan" => {
                Some(self.plain_nan())
            }
            (None, Self::Half | Self::Float) => {
                text.parse::<f32>().ok().filter(|x| !x.is_nan()).map(|x| self.round(x.into()))
            }
            (None, Self::Double) => {
                text.parse().ok().filter(|x: &f64| !x.is_nan()).map(f64::to_bits)
            }
            (None, _) => text.parse::<i128>().ok().and_then(|number| {
                Some(number as u64 & self.ones()).filter(|&bits| self.rank(bits) == number)
            }),
        };
        bits.ok_or_else(|| format!("`{text}` is not a value of type {self}"))
    }

    /// Text that [`Self::parse`] reads as the same bits.
    pub fn show(self, bits: u64) -> String {
        let value = self.value(bits);
        match self {
            _ if !self.is_float() => self.rank(bits).to_string(),
            _ if bits == self.plain_nan() => "nan".into(),
            _ if value.is_nan() => format!("{bits:#x}"),
            Self::Double => format!("{value:?}"),
            _ => format!("{:?}", value as f32),
        }
    }

    /// The values that little-endian bytes hold.
    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = u64> + use<'_> {
        let cell = |cell: &[u8]| cell.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks_exact(self.bytes()).map(cell)
    }

    pub fn encode(self, values: impl Iterator<Item = u64>) -> Vec<u8> {
        values.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bytes())).collect()
    }
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Char => Self::Char,
            Number::Bool | Number::UChar => Self::UChar,
            Number::Short => Self::Short,
            Number::UShort => Self::UShort,
            Number::Int => Self::Int,
            Number::UInt => Self::UInt,
            Number::Long => Self::Long,
            Number::ULong => Self::ULong,
            Number::Half => Self::Half,
            Number::Float => Self::Float,
            Number::Double => Self::Double,
        }
    }
}

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub width: u8,
}

impl Element {
    /// The scalars that it takes in memory: a vector of three takes four.
    pub fn cells(self) -> u64 {
        self.width.next_power_of_two().into()
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, width: 1 }
    }
}

impl FromStr for Element {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = match &text[name.len()..] {
            "" => 1,
            "2" => 2,
            "3" => 3,
            "4" => 4,
            "8" => 8,
            "16" => 16,
            _ => return Err(format!("unknown type `{text}`; vectors have 2, 3, 4, 8 or 16 parts")),
        };
        Ok(Self { scalar: super::word("type", name)?, width })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.scalar)?;
        if self.width > 1 { write!(f, "{}", self.width) } else { Ok(()) }
    }
}
