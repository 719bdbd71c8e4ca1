//! `adamant fuzz`

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use adamant_triage::fuzz::{Finding, Fuzzer, Trial};
use adamant_triage::generate::Program;
use adamant_triage::recording::replace_file;
use adamant_triage::reduce::{Fault, reduce};
use adamant_triage::{Case, Failure, Runner, Target};
use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::progress::Status;
use crate::units::parse_time;
use crate::{children, installation};

/// The most kernels that share a process. Batches start small, so that short campaigns use every core.
const LARGEST_BATCH: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// The first kernel's seed; each next kernel takes the next number
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// The number of kernels, over all shards
    #[arg(long, default_value_t = 100, value_name = "N")]
    count: u64,
    /// Go on for this long instead
    #[arg(long, conflicts_with = "count", value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
    /// Take only every Nth kernel, starting with the Ith
    #[arg(long, default_value = "1/1", value_name = "I/N", value_parser = parse_shard)]
    shard: (u64, u64),
    /// A platform to test, as for `run` [default: Adamant's tiers at each vector width]
    #[arg(long, value_name = "P")]
    platform: Vec<String>,
    /// The folder in which findings are saved as cases
    #[arg(short, long, default_value = "findings", value_name = "DIR")]
    output: PathBuf,
    /// Reduce each wrong value, and the first finding of each other kind
    #[arg(long, visible_alias = "reduce")]
    shrink: bool,
    /// Kernels tried at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// A run that takes longer is a hang
    #[arg(long, default_value = "2m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Print the tally and the groups of findings as JSON
    #[arg(long)]
    json: bool,
    /// Only print the seed's case
    #[arg(long, conflicts_with = "json")]
    print: bool,
}

fn parse_shard(text: &str) -> Result<(u64, u64), String> {
    let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
    numbers.filter(|(i, n)| (1..=*n).contains(i)).ok_or("expected I/N, with I from 1 to N".into())
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    if args.print {
        out.write_all(Program::generate(args.seed).case().to_text().as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let fuzzer = &fuzzer(args)?;
    let (start, taken) = (Instant::now(), AtomicU64::new(0));
    let next_seed = &|| {
        let (shard, shards) = args.shard;
        let index =
            taken.fetch_add(1, Ordering::Relaxed).checked_mul(shards)?.checked_add(shard - 1)?;
        let goes_on = args.time.map_or(index < args.count, |time| start.elapsed() < time);
        goes_on.then(|| args.seed.wrapping_add(index))
    };
    let (mut tally, mut status, reduced) = (Tally::default(), Status::new(), &Mutex::default());
    thread::scope(|scope| -> Result<()> {
        let (sender, batches) = mpsc::channel();
        for _ in 0..args.jobs.map_or_else(thread::available_parallelism, Ok)?.get() {
            let sender = sender.clone();
            scope.spawn(move || {
                let sizes = (1..).map(|round: usize| (2 * round).min(LARGEST_BATCH));
                let batches =
                    sizes.map(|size| Vec::from_iter(std::iter::from_fn(next_seed).take(size)));
                batches
                    .take_while(|seeds| !seeds.is_empty())
                    .all(|seeds| sender.send(attempt(fuzzer, &seeds, args, reduced)).is_ok())
            });
        }
        drop(sender);
        batches.into_iter().try_for_each(|trials| {
            status.clear();
            trials?.into_iter().try_for_each(|trial| tally.add(trial, args, out))?;
            status.show(&tally);
            Ok(())
        })
    })?;
    status.clear();
    if args.json {
        writeln!(out, "{:#}", tally.to_json())?;
    } else {
        for Group { kind: (platform, failure), count, smallest: (_, path) } in &tally.groups {
            writeln!(out, "{count} on {platform}: {failure}; the smallest is {}", path.display())?;
        }
        writeln!(out, "{tally}")?;
    }
    ensure!(tally.passed + tally.failed > 0, "no kernel was run");
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn fuzzer(args: &Args) -> Result<Fuzzer> {
    let runner = Runner { time_limit: args.timeout, ..installation::runner()? };
    // A platform that cannot be used at all would make a finding of every kernel.
    let usable = |name: &str| {
        let mut target = installation::target(name)?.uncached().with("ADAMANT_LOG", "1");
        // Code that no launch runs would double the time, and be tested only for compiling.
        target.environment.insert(0, ("ADAMANT_SPECIALIZE".into(), Some("only".into())));
        let report = runner.run(b"kernel void nothing() {}", &target)?;
        if !matches!(report.outcome, adamant_triage::Outcome::Finished(_)) {
            bail!("the platform {name} cannot build an empty kernel: {}", report.outcome);
        }
        Ok(target)
    };
    let (names, occasional) = match &args.platform[..] {
        [] => {
            let narrow = Target::compiled_tiers().contains(&"sse2").then_some("tuned-sse2");
            (Target::compiled_tiers(), narrow.into_iter().chain(["unspecialized"]).collect())
        }
        names => (names.iter().map(String::as_str).collect(), Vec::new()),
    };
    let all = |names: Vec<&str>| names.into_iter().map(usable).collect::<Result<Vec<_>>>();
    let (reference, targets, occasional) = (usable("reference")?, all(names)?, all(occasional)?);
    let on_gpu = targets.iter().filter(|target| target.is_adamant_gpu()).count();
    ensure!(on_gpu == 0 || on_gpu == targets.len(), "a GPU's sub-groups differ, so fuzz it apart");
    let reference = if on_gpu > 0 { reference.with("ADAMANT_SUB_GROUP", "32") } else { reference };
    Ok(Fuzzer { runner, reference, targets, occasional })
}

/// Tries some seeds. Findings are saved before they are reduced, in case that is interrupted.
fn attempt(
    fuzzer: &Fuzzer,
    seeds: &[u64],
    args: &Args,
    reduced: &Mutex<HashSet<Kind>>,
) -> Result<Vec<Trial>> {
    let mut trials = fuzzer.trials(seeds)?;
    for trial in &mut trials {
        let Trial::Ran(findings) = trial else { continue };
        findings.iter().try_for_each(|finding| save(finding, args))?;
        // One fault often shows on several targets, so only the first is reduced. Wrong values cannot be
        // told apart until they are.
        let is_new = |finding: &&mut Finding| {
            finding.failure == Failure::WrongValue
                || reduced.lock().is_ok_and(|mut it| it.insert(kind(finding)))
        };
        if let Some(finding) = findings.first_mut().filter(|_| args.shrink).filter(is_new) {
            shrink(finding, &fuzzer.runner, args)?;
        }
    }
    Ok(trials)
}

/// A finding that does not come again, or that the checker cannot vouch for, is left as it is.
fn shrink(finding: &mut Finding, runner: &Runner, args: &Args) -> Result<()> {
    let reference = children::reference(args.timeout)?;
    let Ok((fault, case)) = Fault::find(&finding.case, &finding.target, runner, &reference)? else {
        return Ok(());
    };
    let path = path(finding, args);
    let about = format!("seed {} on {}: {}", finding.seed, finding.target.name, finding.failure);
    reduce(case, &fault, 1, &mut |progress| {
        finding.case = Case {
            about: format!("{about}\n{}", progress.best.about).trim_end().into(),
            ..progress.best.clone()
        };
        replace_file(&path, finding.case.to_text().as_bytes())
    })?;
    Ok(())
}

/// What the findings of a group share: the platform's name, and how it fails.
type Kind = (String, Failure);

fn kind(finding: &Finding) -> Kind {
    (finding.target.name.clone(), finding.failure.clone())
}

fn path(finding: &Finding, args: &Args) -> PathBuf {
    let target = finding.target.name.replace(|c: char| !c.is_alphanumeric(), "_");
    args.output.join(format!("{}-{}.cl", finding.seed, target.trim_matches('_')))
}

fn save(finding: &Finding, args: &Args) -> Result<()> {
    let path = path(finding, args);
    (fs::create_dir_all(&args.output).and_then(|()| fs::write(&path, finding.case.to_text())))
        .with_context(|| format!("cannot write {}", path.display()))
}

#[derive(Default)]
struct Tally {
    passed: u64,
    failed: u64,
    skipped: u64,
    groups: Vec<Group>,
}

struct Group {
    kind: Kind,
    count: u64,
    /// The length of its source, and its file.
    smallest: (usize, PathBuf),
}

impl Tally {
    fn add(&mut self, trial: Trial, args: &Args, out: &mut impl Write) -> Result<()> {
        let Trial::Ran(findings) = trial else {
            self.skipped += 1;
            return Ok(());
        };
        *if findings.is_empty() { &mut self.passed } else { &mut self.failed } += 1;
        for finding in &findings {
            let summary = finding.case.about.lines().next().unwrap_or_default();
            if !args.json {
                writeln!(out, "{}: {summary}", path(finding, args).display())?;
            }
            let (kind, own) = (kind(finding), (finding.case.source.len(), path(finding, args)));
            match self.groups.iter_mut().find(|group| group.kind == kind) {
                Some(group) => {
                    (group.count, group.smallest) =
                        (group.count + 1, own.min(group.smallest.clone()))
                }
                None => self.groups.push(Group { kind, count: 1, smallest: own }),
            }
        }
        Ok(())
    }

    fn to_json(&self) -> serde_json::Value {
        let group = |Group { kind: (platform, failure), count, smallest: (_, path) }: &Group| {
            let (failure, smallest) = (failure.to_string(), path.to_string_lossy());
            json!({"platform": platform, "failure": failure, "count": count, "smallest": smallest})
        };
        let Self { passed, failed, skipped, groups } = self;
        let groups: Vec<_> = groups.iter().map(group).collect();
        json!({"passed": passed, "failed": failed, "skipped": skipped, "groups": groups})
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}
