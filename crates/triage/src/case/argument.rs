//! Kernel arguments, each written as a few words.

use std::fmt;
use std::str::FromStr;

use strum::{Display, EnumString, FromRepr, VariantNames};

use super::data::{hex_words, parse_hex, words};
use super::{Element, Scalar, word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A buffer or an image, by name.
    Memory(String),
    /// A null pointer.
    Null,
    /// This many bytes of local memory.
    Local(u64),
    /// The bits of each component of a scalar or a vector.
    Value(Element, Vec<u64>),
    /// A struct, or anything else passed by value.
    Bytes(Vec<u8>),
    Sampler(Sampler),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

/// Discriminants are OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, FromRepr)]
#[repr(u32)]
#[strum(serialize_all = "snake_case")]
pub enum Addressing {
    None = 0x1130,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

/// Discriminants are OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, FromRepr)]
#[repr(u32)]
#[strum(serialize_all = "snake_case")]
pub enum Filter {
    Nearest = 0x1140,
    Linear,
}

impl Argument {
    /// What is passed, if it is passed by value.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Bytes(bytes) => Some(bytes.clone()),
            Self::Value(element, values) => {
                let padded = values.iter().copied().chain([0]).take(element.cells() as usize);
                Some(element.scalar.encode(padded))
            }
            _ => None,
        }
    }
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match words(text).collect::<Vec<_>>()[..] {
            [] => return Err("an argument is empty".into()),
            ["null"] => Self::Null,
            [name] => Self::Memory(name.into()),
            ["local", bytes] => Self::Local(Scalar::ULong.parse(bytes)?),
            ["local", ..] => return Err("expected `local BYTES`".into()),
            ["hex", ref digits @ ..] => Self::Bytes(parse_hex(digits)?),
            ["sampler", coordinates @ ("normalized" | "unnormalized"), addressing, filter] => {
                Self::Sampler(Sampler {
                    normalized: coordinates == "normalized",
                    addressing: word("addressing mode", addressing)?,
                    filter: word("filter", filter)?,
                })
            }
            ["sampler", ..] => {
                return Err("expected `sampler normalized|unnormalized ADDRESSING FILTER`".into());
            }
            [ty, ref values @ ..] => {
                let element: Element = ty.parse()?;
                if values.len() != usize::from(element.width) {
                    let (width, given) = (element.width, values.len());
                    return Err(format!("{element} takes {width} values, but {given} are given"));
                }
                let values = values.iter().map(|value| element.scalar.parse(value));
                Self::Value(element, values.collect::<Result<_, _>>()?)
            }
        })
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(name) => f.write_str(name),
            Self::Null => f.write_str("null"),
            Self::Local(bytes) => write!(f, "local {bytes}"),
            Self::Value(element, values) => {
                write!(f, "{element}")?;
                values.iter().try_for_each(|&bits| write!(f, " {}", element.scalar.show(bits)))
            }
            Self::Bytes(bytes) => write!(f, "hex {}", hex_words(bytes).join(" ")),
            Self::Sampler(Sampler { normalized, addressing, filter }) => {
                let un = if *normalized { "" } else { "un" };
                write!(f, "sampler {un}normalized {addressing} {filter}")
            }
        }
    }
}
