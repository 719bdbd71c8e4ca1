//! The contents of a memory object: listed, or made by a generator.

use std::iter;

use super::Scalar;
use crate::random::Random;

/// A sequence of cells. Values are the bits of the object's scalar type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// Every cell.
    Values(Vec<Run>),
    /// A pattern, again and again.
    Repeat(Vec<Run>),
    Range {
        start: u64,
        step: u64,
    },
    /// Without bounds: any integer, or a floating-point number from zero to one.
    Random {
        seed: u64,
        bounds: Option<[u64; 2]>,
    },
    /// Every byte.
    Hex(Vec<u8>),
}

/// Equal cells in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// None, in an expectation, for cells that may hold anything.
    pub value: Option<u64>,
    pub count: u64,
}

impl Default for Data {
    fn default() -> Self {
        Self::Repeat(vec![Run { value: Some(0), count: 1 }])
    }
}

impl Data {
    /// Just these cells.
    pub fn list(cells: impl Iterator<Item = Option<u64>>) -> Self {
        let mut runs = Vec::<Run>::new();
        for value in cells {
            match runs.last_mut() {
                Some(run) if run.value == value => run.count += 1,
                _ => runs.push(Run { value, count: 1 }),
            }
        }
        Self::Values(runs)
    }

    /// The shortest readable form of some bytes.
    pub fn of_bytes(bytes: Vec<u8>, scalar: Scalar) -> Self {
        /// Longer lists are given in hexadecimal.
        const LISTED_RUNS: usize = 4096;
        let cells = || scalar.decode(&bytes);
        let changes = cells().zip(cells().skip(1)).filter(|(a, b)| a != b);
        match changes.take(LISTED_RUNS).count() {
            0 => Self::Repeat(vec![Run { value: cells().next().or(Some(0)), count: 1 }]),
            LISTED_RUNS => Self::Hex(bytes),
            _ => Self::list(cells().map(Some)),
        }
    }

    /// The cells in order, which for a generator never end.
    pub fn cells(&self, scalar: Scalar) -> Box<dyn Iterator<Item = Option<u64>> + '_> {
        let expand = |run: &Run| iter::repeat_n(run.value, run.count as usize);
        match *self {
            Self::Values(ref runs) => Box::new(runs.iter().flat_map(expand)),
            Self::Repeat(ref runs) => Box::new(runs.iter().flat_map(expand).cycle()),
            Self::Hex(ref bytes) => Box::new(scalar.decode(bytes).map(Some)),
            Self::Range { start, step } => Box::new((0_u64..).map(move |index| {
                Some(if scalar.is_float() {
                    scalar.round(scalar.value(start) + index as f64 * scalar.value(step))
                } else {
                    start.wrapping_add(index.wrapping_mul(step)) & scalar.ones()
                })
            })),
            Self::Random { seed, bounds } => {
                let mut random = Random::new(seed);
                Box::new(iter::repeat_with(move || Some(draw(&mut random, scalar, bounds))))
            }
        }
    }

    /// The bytes of the first `cells` cells.
    pub fn bytes(&self, scalar: Scalar, cells: u64) -> Vec<u8> {
        if *self == Self::default() {
            return vec![0; cells as usize * scalar.bytes()];
        }
        scalar.encode(self.cells(scalar).take(cells as usize).map(Option::unwrap_or_default))
    }

    pub(super) fn has_gaps(&self) -> bool {
        matches!(self, Self::Values(runs) | Self::Repeat(runs)
            if runs.iter().any(|run| run.value.is_none()))
    }

    /// Reads the contents of an object with this many cells.
    pub(super) fn parse(text: &str, scalar: Scalar, cells: u64) -> Result<Self, String> {
        let words: Vec<&str> = words(text).collect();
        let runs = |words: &[&str]| -> Result<Vec<Run>, String> {
            words.iter().map(|word| Run::parse(word, scalar)).collect()
        };
        let seed = |word: &str| Scalar::ULong.parse(word);
        let data = match words[..] {
            ["repeat"] => return Err("expected `repeat VALUE…`".into()),
            ["repeat", ref pattern @ ..] => Self::Repeat(runs(pattern)?),
            ["range", start, step] => {
                Self::Range { start: scalar.parse(start)?, step: scalar.parse(step)? }
            }
            ["range", ..] => return Err("expected `range START STEP`".into()),
            ["random", word] => Self::Random { seed: seed(word)?, bounds: None },
            ["random", word, low, high] => {
                let bounds = [scalar.parse(low)?, scalar.parse(high)?];
                if scalar.rank(bounds[0]) > scalar.rank(bounds[1]) {
                    return Err(format!("the lower bound {low} is above the upper bound {high}"));
                }
                Self::Random { seed: seed(word)?, bounds: Some(bounds) }
            }
            ["random", ..] => return Err("expected `random SEED` or `random SEED LOW HIGH`".into()),
            ["hex", ref digits @ ..] => Self::Hex(parse_hex(digits)?),
            _ => Self::Values(runs(&words)?),
        };
        let (given, wanted, unit) = match &data {
            Self::Values(runs) => {
                (runs.iter().fold(0, |sum, run| run.count.saturating_add(sum)), cells, "values")
            }
            Self::Hex(bytes) => (bytes.len() as u64, cells * scalar.bytes() as u64, "bytes"),
            _ => return Ok(data),
        };
        if given != wanted {
            return Err(format!("{given} {unit} are given, but the object holds {wanted}"));
        }
        Ok(data)
    }

    pub(super) fn words(&self, scalar: Scalar) -> Vec<String> {
        let show = |run: &Run| {
            let value = run.value.map_or_else(|| "_".into(), |bits| scalar.show(bits));
            if run.count == 1 { value } else { format!("{value}*{}", run.count) }
        };
        let (keyword, rest): (_, Vec<_>) = match self {
            Self::Values(runs) => return runs.iter().map(show).collect(),
            Self::Repeat(runs) => ("repeat", runs.iter().map(show).collect()),
            Self::Range { start, step } => ("range", vec![scalar.show(*start), scalar.show(*step)]),
            Self::Random { seed, bounds } => {
                let bounds = bounds.iter().flatten().map(|&bound| scalar.show(bound));
                ("random", iter::once(seed.to_string()).chain(bounds).collect())
            }
            Self::Hex(bytes) => ("hex", hex_words(bytes)),
        };
        iter::once(keyword.into()).chain(rest).collect()
    }
}

impl Run {
    fn parse(word: &str, scalar: Scalar) -> Result<Self, String> {
        let (value, count) = word.split_once('*').unwrap_or((word, "1"));
        let count = count.parse().ok().filter(|&count| count > 0);
        Ok(Self {
            value: if value == "_" { None } else { Some(scalar.parse(value)?) },
            count: count.ok_or_else(|| format!("`{word}` needs a count of one or more"))?,
        })
    }
}

fn draw(random: &mut Random, scalar: Scalar, bounds: Option<[u64; 2]>) -> u64 {
    if scalar.is_float() {
        let [low, high] = bounds.map_or([0.0, 1.0], |bounds| bounds.map(|b| scalar.value(b)));
        return scalar.round(low + (high - low) * random.fraction());
    }
    let [low, high] = bounds.unwrap_or([0, scalar.ones()]);
    low.wrapping_add(random.up_to(high.wrapping_sub(low) & scalar.ones())) & scalar.ones()
}

/// Splits at white space and commas.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty())
}

pub(super) fn parse_hex(words: &[&str]) -> Result<Vec<u8>, String> {
    let digit = |c: char| c.to_digit(16).ok_or_else(|| format!("`{c}` is not a hexadecimal digit"));
    let digits = words.iter().flat_map(|word| word.chars()).map(digit);
    match digits.collect::<Result<Vec<_>, _>>()?.as_chunks() {
        (pairs, []) => Ok(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect()),
        _ => Err("each byte needs two hexadecimal digits".into()),
    }
}

pub(super) fn hex_words(bytes: &[u8]) -> Vec<String> {
    bytes.chunks(4).map(|word| word.iter().map(|byte| format!("{byte:02x}")).collect()).collect()
}
