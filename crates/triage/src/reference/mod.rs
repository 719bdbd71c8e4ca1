//! What a case should give, according to Adamant's checker, and how far a platform may stray from it.

mod slack;

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use adamant_findings::{FILE_VARIABLE, Finding, Findings, Kind, STEPS_VARIABLE};
use adamant_outline::Shape;

use self::slack::Slack;
use crate::case::{Argument, Data, Element, Layout, Object, Scalar};
use crate::{Case, Outcome, Report, Results, Runner, Target, check};

/// The most bytes that the checker keeps for each byte of a buffer.
pub const SHADOW_BYTES: u64 = 57;

/// What the library calls the text that it is given.
pub const SOURCE: &str = "<source>";

#[derive(Clone)]
pub struct Reference {
    pub runner: Runner,
    /// Adamant's baseline tier.
    pub target: Target,
    /// The checker's budget for a work-group. Without one, a case that outlasts the default is run again
    /// unchecked.
    pub steps: Option<u64>,
    /// The time limit of that second run, which may well be of an endless loop.
    pub unchecked_time: Duration,
}

pub struct Expectation {
    pub case: Case,
    pub report: Report,
    pub findings: Findings,
    /// False if the checker gave up, so that the results come from a plain run.
    pub is_checked: bool,
    pub time: Duration,
    reference: Reference,
    /// It takes several more runs, so it is found only once some result differs.
    slack: OnceLock<Slack>,
}

pub enum Comparison {
    Equal,
    /// It differs only as the specification allows.
    Allowed,
    /// It differs, and for this reason nobody can say whether it may.
    Unjudged(&'static str),
    Wrong(Mistake),
}

pub struct Mistake {
    /// Where, what it is and what it should be.
    pub description: String,
    /// The first object that is wrong, or none if only the printed output is.
    object: Option<String>,
    /// The greatest error, as a multiple of what its cell is allowed.
    pub excess: f64,
    /// The greatest error itself.
    error: f64,
}

/// Gives files the case's own names. Its headers were in a scratch folder.
pub fn name_files(findings: &mut [Finding], path: &str, case: &Case) {
    let own_name = |name: &str| {
        let headers = case.headers.keys().filter(|header| Path::new(name).ends_with(header));
        match headers.max_by_key(|header| header.len()) {
            Some(header) => header.clone(),
            None if name == SOURCE => path.into(),
            None => name.into(),
        }
    };
    findings.iter_mut().for_each(|finding| finding.rename_files(own_name));
}

impl Reference {
    pub fn consult(&self, case: &Case) -> io::Result<Expectation> {
        let (scratch, start) = (tempfile::tempdir()?, Instant::now());
        let path = scratch.path().join("findings");
        let mut checked = self.target.clone().with(FILE_VARIABLE, &path);
        if let Some(steps) = self.steps {
            checked = checked.with(STEPS_VARIABLE, steps.to_string());
        }
        let mut report = self.run(case, &checked)?;
        let (mut findings, time) = (Findings::read(&path)?, start.elapsed());
        let is_spent = |kind| kind == Kind::StepBudget;
        let gave_up = matches!(report.outcome, Outcome::Hung(_))
            || findings.findings.iter().any(|it| is_spent(it.kind));
        if gave_up && self.steps.is_none() {
            let runner = Runner { time_limit: self.unchecked_time, ..self.runner.clone() };
            report = Self { runner, ..self.clone() }.run(case, &self.target)?;
            if matches!(report.outcome, Outcome::Finished(_)) {
                findings.findings.retain(|finding| !is_spent(finding.kind));
            }
        }
        let (case, reference, slack) = (case.clone(), self.clone(), OnceLock::new());
        Ok(Expectation { case, report, findings, is_checked: !gave_up, time, reference, slack })
    }

    fn run(&self, case: &Case, target: &Target) -> io::Result<Report> {
        let options = adamant_outline::options::portable(&case.options);
        let case = Case { options, ..case.clone() }.without_expectations();
        let memory_limit = self.runner.memory_limit + SHADOW_BYTES * case.data_bytes();
        Runner { memory_limit, ..self.runner.clone() }.run(case.to_file().as_bytes(), target)
    }
}

impl Expectation {
    pub fn results(&self) -> Option<&Results> {
        self.report.results()
    }

    /// Whether the case ran to its end with no error.
    pub fn is_clean(&self) -> bool {
        self.results().is_some() && self.findings.first_error().is_none()
    }

    pub fn kinds(&self) -> HashSet<Kind> {
        self.findings.findings.iter().map(|finding| finding.kind).collect()
    }

    /// Compares a finished run with the reference's, in the objects that `is_judged`.
    pub fn compare(
        &self,
        report: &Report,
        target: &Target,
        is_judged: impl Fn(&Object) -> bool,
    ) -> io::Result<Comparison> {
        let (Some(ours), Some(theirs)) = (self.results(), report.results()) else {
            return Ok(Comparison::Equal);
        };
        let objects = self.case.memory.iter().filter(|(_, object)| is_judged(object));
        let differing: Vec<_> =
            objects.filter(|(name, _)| ours.memory[*name] != theirs.memory[*name]).collect();
        // A platform may print remarks of its own.
        let prints =
            self.case.headers.values().chain([&self.case.source]).any(|it| it.contains("printf"));
        let misprint = check::misprint(&self.report.output, &report.output).filter(|_| prints);
        if differing.is_empty() && misprint.is_none() {
            return Ok(Comparison::Equal);
        }
        let slack = self.slack()?;
        if slack.sees_sub_groups && !target.is_adamant {
            return Ok(Comparison::Unjudged("the size of a sub-group is each platform's choice"));
        }
        if slack.is_unknown {
            return Ok(Comparison::Unjudged("the kernel fails when its arithmetic is perturbed"));
        }
        for (name, object) in differing {
            let mut got = theirs.memory[name].clone();
            for padding in self.padding(name, object) {
                got[padding.clone()].copy_from_slice(&ours.memory[name][padding]);
            }
            if let Some(mistake) = find_mistake(name, object, [&got, &ours.memory[name]], slack) {
                return Ok(Comparison::Wrong(mistake));
            }
        }
        Ok(match misprint.filter(|_| !slack.output_varies) {
            Some(description) => Comparison::Wrong(Mistake {
                description,
                object: None,
                excess: f64::INFINITY,
                error: 0.0,
            }),
            None => Comparison::Allowed,
        })
    }

    /// The case, expecting what any right platform gives and this mistake is not.
    pub fn exposing(&self, mistake: &Mistake) -> io::Result<Case> {
        let mut case = self.case.clone().without_expectations();
        let (Some(name), Some(results)) = (&mistake.object, self.results()) else {
            return Ok(Case { expect_output: Some(self.report.output.clone()), ..case });
        };
        let object = &self.case.memory[name];
        let (scalar, slack) = (object.scalar(), self.slack()?);
        let mut allowed: Vec<_> =
            (0..object.cells() as usize).map(|cell| slack.of(name, cell)).collect();
        for padding in self.padding(name, object) {
            allowed[padding.start / scalar.bytes()..padding.end.div_ceil(scalar.bytes())]
                .fill(f64::INFINITY);
        }
        // A case has one tolerance for a whole object, so cells that need too much are left open.
        let limit = mistake.error / mistake.excess.clamp(1.0, 2.0);
        let is_kept = |allowed: &f64| *allowed < limit;
        let absolute = allowed.iter().copied().filter(is_kept).fold(0.0, f64::max);
        let cells = scalar.decode(&results.memory[name]).zip(&allowed);
        case.memory.entry(name.clone()).and_modify(|object| {
            object.expect =
                Some(Data::list(cells.map(|(bits, allowed)| is_kept(allowed).then_some(bits))));
            object.tolerance.absolute =
                format!("{:.1e}", absolute * 1.05).parse().unwrap_or(absolute);
        });
        Ok(case)
    }

    fn slack(&self) -> io::Result<&Slack> {
        if let Some(slack) = self.slack.get() {
            return Ok(slack);
        }
        let slack = Slack::measure(self)?;
        Ok(self.slack.get_or_init(|| slack))
    }

    /// The bytes of an object that lie between the numbers that the case or a kernel sees in it.
    fn padding(&self, name: &str, object: &Object) -> Vec<Range<usize>> {
        let step = object.scalar().bytes();
        let mut layouts = Vec::new();
        if let Layout::Buffer(Element { width: 3, .. }) = object.layout {
            layouts.push([vec![true; 3 * step], vec![false; step]].concat());
        }
        let tree = self.case.unit().tree();
        for launch in &self.case.launches {
            let parameters = tree.as_ref().and_then(|tree| tree.parameters(&launch.kernel));
            for (parameter, argument) in parameters.iter().flatten().zip(&launch.args) {
                if let (Shape::Pointer { pointee, .. }, Argument::Memory(given)) =
                    (&parameter.ty.shape, argument)
                    && given == name
                    && !pointee.scalars.is_empty()
                {
                    let mut is_used = vec![false; pointee.bytes as usize];
                    for &(offset, number) in &pointee.scalars {
                        is_used[offset as usize..][..Scalar::from(number).bytes()].fill(true);
                    }
                    layouts.push(is_used);
                }
            }
        }
        layouts.retain(|is_used| is_used.contains(&false));
        let is_padding =
            |byte: &usize| layouts.iter().any(|is_used| !is_used[byte % is_used.len()]);
        let bytes = if layouts.is_empty() { 0 } else { object.bytes() as usize };
        (0..bytes).filter(is_padding).map(|byte| byte..byte + 1).collect()
    }
}

fn find_mistake(
    name: &str,
    object: &Object,
    [got, expected]: [&[u8]; 2],
    slack: &Slack,
) -> Option<Mistake> {
    let scalar = object.scalar();
    let cells = scalar.decode(got).zip(scalar.decode(expected)).enumerate();
    let errors = cells.map(|(cell, (got, expected))| {
        (cell, got, expected, slack::distance(scalar, got, expected))
    });
    let wrong: Vec<_> = errors.filter(|&(cell, .., error)| error > slack.of(name, cell)).collect();
    let excess = |&(cell, .., error): &(usize, u64, u64, f64)| error / slack.of(name, cell);
    let worst = wrong.iter().rev().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    let (cell, got, expected, error) = *worst;
    Some(Mistake {
        description: check::describe_cell(name, object, cell as u64, [got, expected], wrong.len()),
        object: Some(name.into()),
        excess: excess(worst),
        error,
    })
}
