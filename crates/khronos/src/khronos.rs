//! Runs a built OpenCL-CTS one test at a time, and compares the results with the known failures.

mod journal;
mod suite;
mod summary;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use adamant_triage::Target;
use anyhow::{Context, Result, ensure};
use clap::Parser;

use journal::Journal;
use suite::{Suite, Test};

/// Runs Khronos's tests on Adamant. An interrupted run goes on where it stopped.
#[derive(Parser)]
struct Args {
    /// The `test_conformance` folder of a built OpenCL-CTS
    tests: PathBuf,
    /// Only tests whose `suite/test` begins with one of these
    only: Vec<String>,
    /// adamant, one of its tiers, an .icd file or a folder of them
    #[arg(long, default_value = "adamant")]
    platform: String,
    /// Adamant's library
    #[arg(long, default_value = "target/release/libadamant.so")]
    library: PathBuf,
    /// A list of suites in the CTS's own form [default: its quick list, vectors and conversions]
    #[arg(long, value_name = "CSV")]
    list: Option<PathBuf>,
    /// The known failures [default: the project's list]
    #[arg(long, value_name = "TOML")]
    known: Option<PathBuf>,
    /// The folder for results and logs [default: target/khronos/PLATFORM]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Seconds after which a test is stopped
    #[arg(long, default_value_t = 1800)]
    timeout: u64,
    /// Tests run at once
    #[arg(short, long, default_value = "1")]
    jobs: std::num::NonZero<usize>,
    /// Ask every suite for its reduced mode
    #[arg(long)]
    wimpy: bool,
    /// Which of the tests that have a result to run again
    #[arg(long, default_value = "none")]
    again: Again,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Again {
    None,
    Failed,
    All,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let read = |path: &PathBuf| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let list = match &args.list {
        Some(path) => read(path)?,
        None => {
            let quick = read(&args.tests.join("opencl_conformance_tests_quick.csv"))?;
            quick + "\n" + include_str!("../extra-suites.csv")
        }
    };
    let known = args.known.as_ref().map(read).transpose()?;
    let known = toml::from_str(known.as_deref().unwrap_or(include_str!("../known-failures.toml")))?;

    let target = args.target()?;
    let mut suites = Suite::read_list(&list, &args.tests.canonicalize()?)?;
    suites.retain(|suite| args.may_select(&suite.name));
    let mut tests = Vec::new();
    for suite in suites.iter().filter(|suite| suite.is_built()) {
        tests.extend(suite.tests(&target)?.into_iter().filter(|test| args.selects(&test.id())));
    }
    ensure!(!tests.is_empty(), "no test is selected");

    let journal = Journal::open(&args.results_folder())?;
    let due = |test: &&Test| match (args.again, journal.verdict(&test.id())) {
        (Again::All, _) | (_, None) => true,
        (Again::Failed, Some(verdict)) => verdict.is_failure(),
        (Again::None, Some(_)) => false,
    };
    let due: Vec<_> = tests.iter().filter(due).collect();
    let (kept, folder) = (tests.len() - due.len(), journal.folder.display());
    eprintln!("{} tests to run, {kept} results kept, in {folder}", due.len());
    run_all(due, &target, &journal, &args)?;

    let (text, as_known) = summary::summarise(&suites, &tests, &journal, &known);
    print!("{text}");
    Ok(if as_known { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_all(tests: Vec<&Test>, target: &Target, journal: &Journal, args: &Args) -> Result<()> {
    let queue = Mutex::new(tests.into_iter());
    let next = || queue.lock().expect("no job panics").next();
    let work = || {
        std::iter::from_fn(next).try_for_each(|test| {
            let (id, start) = (test.id(), Instant::now());
            let verdict = test.run(target, &journal.log(&id), Duration::from_secs(args.timeout))?;
            eprintln!("{id}: {verdict} in {:.1?}", start.elapsed());
            journal.record(&id, verdict, start.elapsed())
        })
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..args.jobs.get()).map(|_| scope.spawn(work)).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("no job panics"))
    })
}

impl Args {
    fn target(&self) -> Result<Target> {
        let target = match Target::adamant(&self.platform) {
            Some(target) => {
                let missing = || format!("cannot find {}", self.library.display());
                target.loading(self.library.canonicalize().with_context(missing)?.as_os_str())
            }
            None => Target::foreign(&self.platform)?,
        };
        // The tests take the first platform, so it cannot be chosen by name.
        ensure!(!target.environment.is_empty(), "give the platform as a tier or as a path");
        Ok(if self.wimpy { target.with("CL_WIMPY_MODE", "1") } else { target })
    }

    fn results_folder(&self) -> PathBuf {
        let name = suite::slug(&self.platform) + if self.wimpy { "-wimpy" } else { "" };
        self.results.clone().unwrap_or_else(|| PathBuf::from("target/khronos").join(name))
    }

    fn selects(&self, id: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|prefix| id.starts_with(prefix))
    }

    fn may_select(&self, suite: &str) -> bool {
        let start = format!("{suite}/");
        self.selects(&start) || self.only.iter().any(|prefix| prefix.starts_with(&start))
    }
}
