//! Judging a run by what its case expects.

use crate::case::{Data, Object, Scalar, Tolerance};
use crate::{Case, Outcome, Report};

/// The characters of a wrong output that are quoted.
const SHOWN_OUTPUT: usize = 1000;

/// Each way in which a run fell short, in words. A run that passed has none.
pub fn failures(case: &Case, report: &Report) -> Vec<String> {
    let results = match (&report.outcome, &case.expect_build_error) {
        (Outcome::Finished(results), None) => results,
        (Outcome::Finished(_), Some(_)) => return vec!["the build should have failed".into()],
        (Outcome::Rejected(log), Some(texts)) => {
            let missing = texts.iter().filter(|text| !log.contains(*text));
            return missing.map(|text| format!("the build log lacks `{text}`:\n{log}")).collect();
        }
        (outcome, _) => return vec![outcome.to_string()],
    };
    let memory = case.memory.iter().filter_map(|(name, object)| {
        difference(name, object, object.expect.as_ref()?, &results.memory[name])
    });
    let output =
        case.expect_output.as_ref().and_then(|expected| misprint(expected, &report.output));
    memory.chain(output).collect()
}

/// What is wrong with what was printed, whose lines may come in any order.
pub(crate) fn misprint(expected: &str, got: &str) -> Option<String> {
    let shorten = |text: &str| match text.char_indices().nth(SHOWN_OUTPUT) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    };
    (sorted_lines(expected) != sorted_lines(got))
        .then(|| format!("printed {}, expected {}", shorten(got), shorten(expected)))
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn difference(name: &str, object: &Object, expected: &Data, bytes: &[u8]) -> Option<String> {
    let scalar = object.scalar();
    let pairs = scalar.decode(bytes).zip(expected.cells(scalar)).zip(0_u64..);
    let mut wrong = pairs
        .filter_map(|((got, expected), cell)| Some((cell, got, expected?)))
        .filter(|&(_, got, expected)| !object.tolerance.accepts(scalar, got, expected));
    let (cell, got, expected) = wrong.next()?;
    Some(describe_cell(name, object, cell, [got, expected], wrong.count() + 1))
}

/// Says where one of `count` wrong cells is, what it holds and what it should.
pub(crate) fn describe_cell(
    name: &str,
    object: &Object,
    cell: u64,
    [got, expected]: [u64; 2],
    count: usize,
) -> String {
    let (each, scalar) = (object.cells_each(), object.scalar());
    let part = if each == 1 { String::new() } else { format!(".s{:x}", cell % each) };
    format!(
        "{name}[{}]{part} is {}, expected {} ({count} of {} values differ)",
        cell / each,
        scalar.show(got),
        scalar.show(expected),
        object.cells(),
    )
}

impl Tolerance {
    /// Any NaN matches any other. With no tolerance the bits must be equal, so zeros differ by sign.
    pub fn accepts(self, scalar: Scalar, got: u64, expected: u64) -> bool {
        let (x, y) = (scalar.value(got), scalar.value(expected));
        if got == expected || (x.is_nan() && y.is_nan()) {
            return true;
        }
        let steps = scalar.rank(got).abs_diff(scalar.rank(expected));
        let distance = if scalar.is_float() { (x - y).abs() } else { steps as f64 };
        self != Self::default()
            && x.is_finite()
            && y.is_finite()
            && (steps <= self.ulp.into() || distance <= self.absolute.max(self.relative * y.abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tolerances() {
        let exact = Tolerance::default();
        let (ulp, absolute) = (Tolerance { ulp: 2, ..exact }, Tolerance { absolute: 1.0, ..exact });
        let relative = Tolerance { relative: 0.1, ..exact };
        for (tolerance, scalar, got, expected, accepted) in [
            (exact, Scalar::Float, "0xffc00001", "nan", true),
            (exact, Scalar::Float, "-0.0", "0.0", false),
            (ulp, Scalar::Float, "-1e-45", "1e-45", true),
            (ulp, Scalar::Float, "0x3f800003", "1", false),
            (ulp, Scalar::Float, "inf", "0x7f7fffff", false),
            (absolute, Scalar::Double, "nan", "1", false),
            (absolute, Scalar::Char, "-1", "0", true),
            (absolute, Scalar::ULong, "18446744073709551613", "18446744073709551615", false),
            (relative, Scalar::Half, "-109", "-100", true),
            (relative, Scalar::Half, "-111", "-100", false),
        ] {
            let [x, y] = [got, expected].map(|text| scalar.parse(text).unwrap());
            assert_eq!(tolerance.accepts(scalar, x, y), accepted, "{got} for {expected}");
        }
    }
}
