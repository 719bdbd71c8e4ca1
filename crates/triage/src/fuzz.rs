//! Comparing targets with the reference on generated kernels.

use std::io;

use crate::generate::Program;
use crate::{Case, Failure, Outcome, Report, Runner, Target, check};

/// It is prime, so that every shard of a campaign is likely to get its share.
const OCCASION: u64 = 5;

pub struct Fuzzer {
    pub runner: Runner,
    pub reference: Target,
    pub targets: Vec<Target>,
    /// Targets that run only one kernel in [`OCCASION`].
    pub occasional: Vec<Target>,
}

/// What came of one seed.
pub enum Trial {
    /// The reference, or else every target, lacks something that the kernel needs.
    Skipped,
    /// A finding for each target that fell short.
    Ran(Vec<Finding>),
}

pub struct Finding {
    pub seed: u64,
    pub target: Target,
    /// The failing case. It expects what the reference gave, and its `about` says what went wrong.
    pub case: Case,
    pub failure: Failure,
}

impl Fuzzer {
    pub fn trial(&self, seed: u64) -> io::Result<Trial> {
        let program = Program::generate(seed);
        if !program.portable && !self.targets.iter().any(|target| target.is_adamant) {
            return Ok(Trial::Skipped);
        }
        let mut case = program.case();
        let file = case.to_text();
        let report = self.runner.run(file.as_bytes(), &self.reference)?;
        let expected = match report.outcome {
            Outcome::Finished(results) => results.memory,
            Outcome::Unsupported(_) => return Ok(Trial::Skipped),
            _ => {
                return Ok(Trial::Ran(Vec::from_iter(judge(seed, &self.reference, &case, report))));
            }
        };
        let (mut findings, mut ran) = (Vec::new(), false);
        let occasional = self.occasional.iter().filter(|_| seed.is_multiple_of(OCCASION));
        let targets = self.targets.iter().chain(occasional);
        for target in targets.filter(|target| program.portable || target.is_adamant) {
            let report = self.runner.run(file.as_bytes(), target)?;
            ran |= !matches!(report.outcome, Outcome::Unsupported(_));
            match &report.outcome {
                Outcome::Unsupported(_) => {}
                Outcome::Finished(results) if results.memory == expected => {}
                _ => {
                    case.expect_memory(&expected);
                    findings.extend(judge(seed, target, &case, report));
                }
            }
        }
        Ok(if ran { Trial::Ran(findings) } else { Trial::Skipped })
    }
}

fn judge(seed: u64, target: &Target, case: &Case, report: Report) -> Option<Finding> {
    let failures = check::failures(case, &report);
    if failures.is_empty() {
        return None;
    }
    let failures = failures.join("\n");
    let about = format!("seed {seed} on {}: {failures}\n{}", target.name, report.messages);
    let case = Case { about: about.trim_end().into(), ..case.clone() };
    Some(Finding { seed, target: target.clone(), case, failure: Failure::of(&report) })
}
