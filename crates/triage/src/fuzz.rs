//! Comparing targets with the reference on generated kernels.

use std::collections::BTreeMap;
use std::io;

use crate::generate::Program;
use crate::{Case, Failure, Outcome, Report, Runner, Target, check};

/// It is prime, so that every shard of a campaign is likely to get its share.
const OCCASION: u64 = 5;

const PASSES_ALONE: &str =
    "It failed in a process that ran other kernels too, and then passed alone.";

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

/// One seed's kernel, and what has come of it so far.
struct Attempt {
    seed: u64,
    portable: bool,
    case: Case,
    file: String,
    /// The final memory on the reference, once it has given that.
    expected: Option<BTreeMap<String, Vec<u8>>>,
    trial: Trial,
}

impl Fuzzer {
    /// Each target runs all the kernels in one process, since starting costs more than most kernels do.
    pub fn trials(&self, seeds: &[u64]) -> io::Result<Vec<Trial>> {
        let mut attempts: Vec<_> = seeds.iter().copied().map(Attempt::new).collect();
        let has_adamant = self.targets.iter().any(|target| target.is_adamant);
        let wanted = attempts.iter_mut().filter(|attempt| attempt.portable || has_adamant);
        self.run_on(&self.reference, wanted.collect())?;

        let usual = self.targets.iter().map(|target| (target, 1));
        for (target, every) in usual.chain(self.occasional.iter().map(|target| (target, OCCASION)))
        {
            let wanted = attempts.iter_mut().filter(|attempt| {
                attempt.expected.is_some()
                    && attempt.seed.is_multiple_of(every)
                    && (attempt.portable || target.is_adamant)
            });
            self.run_on(target, wanted.collect())?;
        }
        Ok(attempts.into_iter().map(|attempt| attempt.trial).collect())
    }

    fn run_on(&self, target: &Target, mut waiting: Vec<&mut Attempt>) -> io::Result<()> {
        while !waiting.is_empty() {
            let files: Vec<_> = waiting.iter().map(|attempt| attempt.file.as_bytes()).collect();
            let mut reports = match files.len() {
                1 => vec![None],
                _ => self.runner.run_together(&files, target)?,
            };
            // A failure can spoil its process, as a fault on a GPU does, so the next one gets a new process.
            let mut failing = (0..reports.len()).filter(|&index| {
                reports[index]
                    .as_ref()
                    .is_none_or(|it| waiting[index].finding(target, it).is_some())
            });
            let trusted = failing.nth(1).unwrap_or(reports.len());
            reports.truncate(trusted);
            for (attempt, report) in waiting.drain(..reports.len()).zip(reports) {
                let report = self.confirm(attempt, target, report)?;
                attempt.record(target, report);
            }
        }
        Ok(())
    }

    /// A kernel that fails among others is run again alone, as its saved case will be.
    fn confirm(
        &self,
        attempt: &Attempt,
        target: &Target,
        shared: Option<Report>,
    ) -> io::Result<Report> {
        let failed = match shared {
            Some(report) if attempt.finding(target, &report).is_none() => return Ok(report),
            failed => failed,
        };
        let alone = self.runner.run(attempt.file.as_bytes(), target)?;
        Ok(match failed.filter(|_| attempt.finding(target, &alone).is_none()) {
            Some(report) => Report { messages: PASSES_ALONE.into(), ..report },
            None => alone,
        })
    }
}

impl Attempt {
    fn new(seed: u64) -> Self {
        let program = Program::generate(seed);
        let (case, portable) = (program.case(), program.portable);
        Self { seed, portable, file: case.to_text(), case, expected: None, trial: Trial::Skipped }
    }

    fn record(&mut self, target: &Target, report: Report) {
        let finding = self.finding(target, &report);
        match (report.outcome, &mut self.trial) {
            (Outcome::Unsupported(_), _) => {}
            (Outcome::Finished(results), _) if self.expected.is_none() => {
                self.expected = Some(results.memory);
            }
            (_, Trial::Ran(findings)) => findings.extend(finding),
            (_, trial) => *trial = Trial::Ran(Vec::from_iter(finding)),
        }
    }

    fn finding(&self, target: &Target, report: &Report) -> Option<Finding> {
        match (&report.outcome, &self.expected) {
            (Outcome::Unsupported(_), _) | (Outcome::Finished(_), None) => return None,
            (Outcome::Finished(results), Some(expected)) if results.memory == *expected => {
                return None;
            }
            _ => {}
        }
        let (mut case, seed) = (self.case.clone(), self.seed);
        if let Some(expected) = &self.expected {
            case.expect_memory(expected);
        }
        let failures = check::failures(&case, report);
        if failures.is_empty() {
            return None;
        }
        let failures = failures.join("\n");
        let about = format!("seed {seed} on {}: {failures}\n{}", target.name, report.messages);
        case.about = about.trim_end().into();
        Some(Finding { seed, target: target.clone(), case, failure: Failure::of(report) })
    }
}
