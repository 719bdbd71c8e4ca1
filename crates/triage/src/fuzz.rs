//! Comparing targets with the reference on generated kernels.

use std::io;
use std::mem::discriminant;

use crate::generate::Program;
use crate::{Case, Outcome, Report, Runner, Target, check};

pub struct Fuzzer {
    pub runner: Runner,
    pub reference: Target,
    pub targets: Vec<Target>,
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
    report: Report,
}

impl Fuzzer {
    pub fn trial(&self, seed: u64) -> io::Result<Trial> {
        let program = Program::generate(seed);
        let mut case = program.case();
        let report = self.consult_reference(&mut case)?;
        match report.outcome {
            Outcome::Finished(_) => {}
            Outcome::Unsupported(_) => return Ok(Trial::Skipped),
            _ => {
                return Ok(Trial::Ran(
                    judge(seed, &self.reference, &case, report).into_iter().collect(),
                ));
            }
        }
        let (mut findings, mut ran) = (Vec::new(), false);
        for target in self.targets.iter().filter(|target| program.portable || target.is_adamant) {
            let report = self.run(&case, target)?;
            if !matches!(report.outcome, Outcome::Unsupported(_)) {
                ran = true;
                findings.extend(judge(seed, target, &case, report));
            }
        }
        Ok(if ran { Trial::Ran(findings) } else { Trial::Skipped })
    }

    /// Shrinks a finding while the reference runs it and its target fails in the same way. One on
    /// the reference itself is left as it is, since nothing could vouch for a smaller kernel.
    pub fn shrink(&self, finding: &mut Finding) -> io::Result<()> {
        if finding.target.name == self.reference.name {
            return Ok(());
        }
        let (seed, kind) = (finding.seed, discriminant(&finding.report.outcome));
        let mut attempt = |case: &Case| -> io::Result<bool> {
            let mut case = case.clone();
            if !matches!(self.consult_reference(&mut case)?.outcome, Outcome::Finished(_)) {
                return Ok(false);
            }
            let smaller = judge(seed, &finding.target, &case, self.run(&case, &finding.target)?);
            let smaller = smaller.filter(|smaller| discriminant(&smaller.report.outcome) == kind);
            Ok(smaller.map(|smaller| *finding = smaller).is_some())
        };
        let mut status = Ok(false);
        Program::generate(seed).shrink(|case| {
            if status.is_ok() {
                status = attempt(case);
            }
            matches!(status, Ok(true))
        });
        status.map(drop)
    }

    /// Runs a case on the reference, and makes it expect the results.
    fn consult_reference(&self, case: &mut Case) -> io::Result<Report> {
        let report = self.run(case, &self.reference)?;
        if let Outcome::Finished(results) = &report.outcome {
            case.expect_memory(&results.memory);
        }
        Ok(report)
    }

    fn run(&self, case: &Case, target: &Target) -> io::Result<Report> {
        self.runner.run(case.to_text().as_bytes(), target)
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
    Some(Finding { seed, target: target.clone(), case, report })
}
