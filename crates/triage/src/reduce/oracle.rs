//! What makes a candidate interesting: a platform's failure, or a user's script.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, io};

use adamant_findings::{DEFAULT_STEPS, Kind};

use crate::process::{self, Ending, Streams};
use crate::reference::{Comparison, Expectation, Reference};
use crate::{Case, Failure, Outcome, Runner, Stage, Target};

/// A case that seems not to fail is run this often, in case it is flaky. So is each candidate of one that is.
const FLAKY_RUNS: u32 = 6;

/// A failure that comes this often in a row is taken to come always.
const STEADY_RUNS: u32 = 3;

/// A wrong value that is this many times what is allowed must stay so, lest it fade into rounding.
const CLEAR_EXCESS: f64 = 16.0;

/// How many of the reference's answers are kept between screening and testing.
const REMEMBERED: usize = 32;

pub trait Oracle: Sync {
    /// The case that reducing starts from.
    fn start(&self, case: &Case) -> Case {
        case.clone()
    }

    /// A screen that is much cheaper than a test.
    fn admits(&self, _: &Case) -> io::Result<bool> {
        Ok(true)
    }

    /// The case as it should be saved, if it is interesting.
    fn test(&self, case: &Case) -> io::Result<Option<Case>>;
}

/// A time limit for candidates, from what the original took.
fn patience(original: Duration, limit: Duration) -> Duration {
    limit.min(original * 8 + Duration::from_secs(10))
}

/// C-Reduce's convention: a program is run in a folder that holds the file, and exits with 0.
pub struct Script {
    pub runner: Runner,
    /// An absolute path.
    pub program: PathBuf,
    pub file_name: OsString,
}

impl Script {
    /// Tests the original, and learns how long that takes. It gives what a failing script wrote.
    pub fn verify(&mut self, case: &Case) -> io::Result<Result<(), String>> {
        let start = Instant::now();
        let (ending, output) = self.run(case)?;
        self.runner.time_limit = patience(start.elapsed(), self.runner.time_limit);
        Ok(if ending == Ending::Exited(0) { Ok(()) } else { Err(format!("{ending}\n{output}")) })
    }

    fn run(&self, case: &Case) -> io::Result<(Ending, String)> {
        let scratch = tempfile::tempdir()?;
        let (scratch, folder) = (scratch.path(), scratch.path().join("test"));
        fs::create_dir(&folder)?;
        fs::write(folder.join(&self.file_name), case.to_file())?;
        let mut keeper = Target::default().uncached().command_in(&self.runner.program, scratch);
        keeper.current_dir(&folder).env("TMPDIR", scratch);
        let words = vec![self.program.clone().into()];
        let ending = process::run(keeper, words, self.runner.limits(), Streams::Captured, scratch)?;
        let tail = |name| process::read_tail(&scratch.join(name), 2048);
        Ok((ending, tail("stdout")? + &tail("stderr")?))
    }
}

impl Oracle for Script {
    fn test(&self, case: &Case) -> io::Result<Option<Case>> {
        Ok((self.run(case)?.0 == Ending::Exited(0)).then(|| case.clone()))
    }
}

/// One failure of one platform.
pub struct Fault {
    pub failure: Failure,
    /// How often a case must be run to be sure that it does not fail.
    pub runs: u32,
    /// How often the original was run.
    pub first_runs: u32,
    /// Its time limit suits the case.
    pub runner: Runner,
    target: Target,
    reference: Reference,
    /// The checker's notes on the original. A candidate may have no other finding.
    tolerated: HashSet<Kind>,
    least_excess: f64,
    expectations: Mutex<Vec<Arc<Expectation>>>,
}

impl Fault {
    /// Finds how a case fails, and gives the case as it should be saved; or says why it cannot be reduced.
    pub fn find(
        case: &Case,
        target: &Target,
        runner: &Runner,
        reference: &Reference,
    ) -> io::Result<Result<(Self, Case), String>> {
        let expectation = reference
            .consult(&Case { about: String::new(), ..case.clone() }.without_expectations())?;
        let (mut found, mut failures, mut runs) = (None::<(Failure, f64, Case, Duration)>, 0, 0);
        while runs < if found.is_some() { STEADY_RUNS } else { FLAKY_RUNS } {
            let start = Instant::now();
            let report = runner.run(expectation.case.to_file().as_bytes(), target)?;
            let time = start.elapsed();
            runs += 1;
            if let (Outcome::Unsupported(_) | Outcome::Failed(_), Stage::Starting) =
                (&report.outcome, report.stage)
            {
                return Ok(Err(report.outcome.to_string()));
            }
            let Some((failure, excess, saved)) = observe(&expectation, &report, target)? else {
                continue;
            };
            failures += u32::from(found.as_ref().is_none_or(|first| first.0 == failure));
            if matches!(found.get_or_insert((failure, excess, saved, time)).0, Failure::Hang(_)) {
                break;
            }
        }
        let Some((failure, excess, saved, time)) = found else {
            return Ok(Err(match expectation.results() {
                Some(_) => format!("it does not fail in {runs} runs"),
                None => format!(
                    "it runs there, and Adamant cannot judge the results: {}",
                    expectation.report.outcome
                ),
            }));
        };
        if failure.needs_clean_kernel() && !expectation.is_clean() {
            return Ok(Err(match expectation.findings.first_error() {
                Some(error) => format!(
                    "the kernel has an error of its own: {}; `adamant check` shows it",
                    error.message
                ),
                None => format!("Adamant cannot run it either: {}", expectation.report.outcome),
            }));
        }
        // A candidate that loops for ever should cost little more than the original did.
        let steps = (expectation.time.as_secs_f64() * DEFAULT_STEPS as f64) as u64;
        let limited = |runner: &Runner, time| Runner {
            time_limit: patience(time, runner.time_limit),
            ..runner.clone()
        };
        let reference = Reference {
            runner: limited(&reference.runner, expectation.time),
            steps: expectation.is_checked.then_some(steps.max(DEFAULT_STEPS / 50)),
            ..reference.clone()
        };
        let fault = Self {
            runs: if failures == runs { 1 } else { FLAKY_RUNS },
            first_runs: runs,
            runner: limited(runner, time),
            target: target.clone(),
            reference,
            tolerated: expectation.kinds(),
            least_excess: if excess >= CLEAR_EXCESS { CLEAR_EXCESS } else { 1.0 },
            expectations: Mutex::default(),
            failure,
        };
        Ok(Ok((fault, saved)))
    }

    fn expectation(&self, case: &Case) -> io::Result<Arc<Expectation>> {
        let remembered = || self.expectations.lock().expect("nothing panics under this lock");
        if let Some(known) = remembered().iter().find(|it| it.case == *case) {
            return Ok(known.clone());
        }
        let expectation = Arc::new(self.reference.consult(case)?);
        let mut remembered = remembered();
        remembered.insert(0, expectation.clone());
        remembered.truncate(REMEMBERED);
        Ok(expectation)
    }
}

/// How a run failed, by how much if it is a wrong value, and the case that shows it.
fn observe(
    expectation: &Expectation,
    report: &crate::Report,
    target: &Target,
) -> io::Result<Option<(Failure, f64, Case)>> {
    let failure = Failure::of(report);
    if failure != Failure::WrongValue {
        return Ok(Some((failure, 0.0, expectation.case.clone())));
    }
    let Comparison::Wrong(mistake) = expectation.compare(report, target, |_| true)? else {
        return Ok(None);
    };
    let place = report.device.as_ref().map_or(&target.name, |device| &device.platform);
    let about = format!("On {place}, {}", mistake.description);
    Ok(Some((failure, mistake.excess, Case { about, ..expectation.exposing(&mistake)? })))
}

impl Oracle for Fault {
    fn start(&self, case: &Case) -> Case {
        Case { about: String::new(), ..case.clone() }.without_expectations()
    }

    fn admits(&self, case: &Case) -> io::Result<bool> {
        if !self.failure.needs_clean_kernel() {
            return Ok(true);
        }
        if case.launches.is_empty() {
            return Ok(matches!(self.failure, Failure::Refused(_)));
        }
        let expectation = self.expectation(case)?;
        Ok(expectation.is_clean() && expectation.kinds().is_subset(&self.tolerated))
    }

    fn test(&self, case: &Case) -> io::Result<Option<Case>> {
        for _ in 0..if self.admits(case)? { self.runs } else { 0 } {
            let report = self.runner.run(case.to_file().as_bytes(), &self.target)?;
            match Failure::of(&report) {
                failure if failure != self.failure => {}
                Failure::WrongValue => {
                    let found = observe(&*self.expectation(case)?, &report, &self.target)?;
                    if let Some((.., saved)) =
                        found.filter(|(_, excess, _)| *excess >= self.least_excess)
                    {
                        return Ok(Some(saved));
                    }
                }
                _ => return Ok(Some(case.clone())),
            }
        }
        Ok(None)
    }
}
