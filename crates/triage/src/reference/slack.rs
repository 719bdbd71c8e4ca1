//! Measuring how far each result may move, by running copies of a case that take the liberties that
//! another implementation may.

use std::collections::BTreeMap;
use std::io;

use adamant_outline::options;
use adamant_outline::perturb::{Perturbed, mirrored};

use super::Expectation;
use crate::case::{Argument, Filter, Image, Layout, Object, Sampler, Scalar};
use crate::{Case, Report, check};

/// Each perturbed copy moves results up, down, or at random.
const DIRECTIONS: [i32; 4] = [1, -1, 0, 0];

/// A second set of copies moves results this many times further. It finds the cells that are near a
/// branch or a step, which the first set may just miss.
const MAGNIFICATION: u32 = 32;

/// A cell may be this many times further off than any copy with the specification's bounds was.
const SAFETY: f64 = 8.0;

/// Results that depend on the order of atomics are taken for a sum if they differ by less than this.
const SUM_ERROR: f64 = 1e-3;

#[derive(Default)]
pub(super) struct Slack {
    /// For each cell of each object, the distance that it may be off.
    cells: BTreeMap<String, Vec<f64>>,
    pub output_varies: bool,
    pub sees_sub_groups: bool,
    /// No perturbed copy ran to its end.
    pub is_unknown: bool,
}

/// How far apart two cells are. All NaNs are the same, and infinitely far from any number.
pub(super) fn distance(scalar: Scalar, first: u64, second: u64) -> f64 {
    let (x, y) = (scalar.value(first), scalar.value(second));
    match (x - y).abs() {
        _ if !scalar.is_float() => scalar.rank(first).abs_diff(scalar.rank(second)) as f64,
        _ if x == y || x.is_nan() && y.is_nan() => 0.0,
        difference if difference.is_nan() => f64::INFINITY,
        difference => difference,
    }
}

impl Slack {
    pub fn of(&self, name: &str, cell: usize) -> f64 {
        self.cells.get(name).map_or(0.0, |cells| cells[cell])
    }

    pub fn measure(expectation: &Expectation) -> io::Result<Self> {
        let case = &expectation.case;
        let (Some(tree), Some(results)) = (case.unit().tree(), expectation.results()) else {
            return Ok(Self::default());
        };
        let mut slack = Self {
            sees_sub_groups: tree.mentions(|word| word.contains("sub_group")),
            ..Self::default()
        };
        let reference = &expectation.reference;
        let target = reference.target.clone().with("ADAMANT_THREADS", "1");
        let mut run = |cases: Vec<Case>| -> io::Result<Vec<Report>> {
            let mut reports = cases
                .iter()
                .map(|case| reference.run(case, &target))
                .collect::<io::Result<Vec<_>>>()?;
            reports.retain(|report| report.results().is_some());
            slack.output_varies |= reports
                .iter()
                .any(|it| check::misprint(&expectation.report.output, &it.output).is_some());
            Ok(reports)
        };
        let with_source = |source| {
            let options = options::without(&case.options, options::is_for_preprocessor);
            Case { source, options, headers: BTreeMap::new(), ..case.clone() }
        };

        let is_linear =
            |it: &Argument| matches!(it, Argument::Sampler(Sampler { filter: Filter::Linear, .. }));
        let filters = case.launches.iter().flat_map(|launch| &launch.args).any(is_linear);
        let perturbed = Perturbed::new(&tree, &case.options, filters);
        let is_inexact = perturbed.as_ref().is_some_and(|it| it.is_inexact);
        let copies = |scale, count| {
            let seeded = DIRECTIONS.into_iter().zip(scale..).take(count);
            let sources = seeded.filter_map(|(direction, seed)| {
                Some(perturbed.as_ref()?.source(scale, direction, seed))
            });
            sources.map(with_source).collect()
        };
        let near = run(copies(1, if is_inexact { DIRECTIONS.len() } else { 2 }))?;
        let far = run(copies(MAGNIFICATION, if is_inexact { DIRECTIONS.len() } else { 0 }))?;

        let mut reordered =
            Vec::from_iter(mirrored(&tree).filter(|_| has_uniform_groups(case)).map(with_source));
        let sees_groups = tree.mentions(|word| {
            word.starts_with("get_") && (word.contains("local") || word.contains("group"))
        });
        if sees_groups && case.launches.iter().any(|launch| launch.local.is_none()) {
            reordered.push(in_groups_of_one(case));
        }
        let reordered = run(reordered)?;
        slack.is_unknown = perturbed.is_some() && near.is_empty();

        let is_finite_only = options::split(&case.options)
            .iter()
            .any(|it| it.contains("finite") || options::is_relaxing(it));
        for (name, object) in &case.memory {
            let (scalar, expected) = (object.scalar(), &results.memory[name]);
            let [near, far, reordered] =
                [&near, &far, &reordered].map(|reports| spread(name, scalar, expected, reports));
            let (values, order) =
                (scalar.decode(expected), order_error(scalar, expected, &reordered));
            let cells = values.zip(near).zip(far).map(|((bits, near), far)| {
                match scalar.value(bits).abs() {
                    size if !size.is_finite() && is_finite_only || order.is_infinite() => {
                        f64::INFINITY
                    }
                    size if !size.is_finite() => allowance(scalar, 0, near, far, false),
                    size => allowance(scalar, bits, near, far, is_inexact)
                        .max(order * size)
                        .max(least_slack(object)),
                }
            });
            slack.cells.insert(name.clone(), cells.collect());
        }
        Ok(slack)
    }
}

/// The greatest distance of each cell from the reference's.
fn spread(name: &str, scalar: Scalar, expected: &[u8], reports: &[Report]) -> Vec<f64> {
    let mut spread = vec![0.0_f64; expected.len() / scalar.bytes()];
    for results in reports.iter().filter_map(Report::results) {
        let cells = scalar.decode(&results.memory[name]).zip(scalar.decode(expected));
        for (most, (got, expected)) in spread.iter_mut().zip(cells) {
            *most = most.max(distance(scalar, got, expected));
        }
    }
    spread
}

/// A cell that follows the perturbations in proportion gets a few times what they moved it. One that
/// jumps may hold anything.
fn allowance(scalar: Scalar, bits: u64, near: f64, far: f64, is_inexact: bool) -> f64 {
    if !scalar.is_float() || !is_inexact {
        return if near.max(far) > 0.0 { f64::INFINITY } else { 0.0 };
    }
    let (ulp, magnification) = (distance(scalar, bits, bits ^ 1), f64::from(MAGNIFICATION));
    let jumps_late = far > near.max(ulp) * magnification * SAFETY;
    let jumps_early = near > ulp * magnification * SAFETY && far < near * 3.0;
    if jumps_late || jumps_early {
        f64::INFINITY
    } else {
        SAFETY * near.max(far / magnification).max(ulp / 2.0)
    }
}

/// The relative error that another order may cause in any cell of an object.
fn order_error(scalar: Scalar, expected: &[u8], moved: &[f64]) -> f64 {
    let errors = scalar.decode(expected).zip(moved).filter(|(_, moved)| **moved > 0.0);
    match errors.map(|(bits, moved)| moved / scalar.value(bits).abs()).fold(0.0, f64::max) {
        0.0 => 0.0,
        error if scalar.is_float() && error < SUM_ERROR => 2.0 * SAFETY * error,
        _ => f64::INFINITY,
    }
}

/// A device may flush denormals, and round to either neighbour as it writes a texel.
fn least_slack(object: &Object) -> f64 {
    match (object.layout, object.scalar()) {
        (_, Scalar::Float) => f32::MIN_POSITIVE.into(),
        (Layout::Image(Image { channel_type, .. }), _) if channel_type.is_packed() => f64::INFINITY,
        (Layout::Image(Image { channel_type, .. }), _)
            if channel_type.to_string().contains("norm") =>
        {
            1.0
        }
        _ => 0.0,
    }
}

fn has_uniform_groups(case: &Case) -> bool {
    let mut axes =
        case.launches.iter().flat_map(|it| it.global.iter().zip(it.local.iter().flatten()));
    axes.all(|(global, local)| global.is_multiple_of(*local))
}

/// Another choice that a platform could make where the case leaves the local size open.
fn in_groups_of_one(case: &Case) -> Case {
    let mut case = case.clone();
    for launch in &mut case.launches {
        launch.local.get_or_insert_with(|| vec![1; launch.global.len()]);
    }
    case
}
