//! `adamant bench`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use adamant_triage::{Outcome, Results, Runner, Target, check};
use anyhow::{Result, bail};
use serde::Serialize;

use crate::files::read_case;
use crate::installation;
use crate::units::parse_time;

#[derive(clap::Args)]
pub struct Args {
    /// Case files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The platform to time, as for `run`
    #[arg(long, default_value = "adamant", value_name = "P")]
    platform: String,
    /// A platform to compare it with; may be repeated
    #[arg(long, value_name = "P")]
    against: Vec<String>,
    /// Rounds of launches, each on fresh memory
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    repeat: u32,
    /// How long the launches are repeated after the first round, before the others are timed
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = parse_time)]
    warm_up: Duration,
    /// Give up on a run after this long
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Print a JSON object for each case, in place of the table
    #[arg(long)]
    json: bool,
}

/// Milliseconds, or a ratio of two such times.
#[derive(Clone, Copy, Serialize)]
struct Times {
    /// The best round after the first.
    steady: f64,
    /// The build and the first round.
    first: f64,
}

#[derive(Serialize)]
struct Row {
    case: String,
    /// One for each platform, the timed one first.
    runs: Vec<Run>,
    /// The best time of the others over that of the timed platform.
    ratio: Option<Times>,
}

#[derive(Serialize)]
struct Run {
    platform: String,
    milliseconds: Option<Times>,
    failure: Option<String>,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let names = std::iter::once(&args.platform).chain(&args.against);
    let targets = names.map(|name| Ok(installation::target(name)?.uncached()));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let runner = Runner {
        time_limit: args.timeout,
        rounds: args.repeat,
        warm_up: args.warm_up,
        ..installation::runner()?
    };
    let mut rows = Vec::new();
    if !args.json {
        write_heading(&targets, out)?;
    }
    for path in &args.files {
        let row = measure(path, &runner, &targets)?;
        if args.json {
            writeln!(out, "{}", serde_json::to_string(&row)?)?;
        } else {
            write_row(&row, out)?;
        }
        rows.push(row);
    }
    if !args.json {
        write_summary(&rows, out)?;
    }
    let all_ran = rows.iter().all(|row| row.runs[0].failure.is_none());
    Ok(if all_ran { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A case that expects nothing is held to the first results that it gives.
fn measure(path: &Path, runner: &Runner, targets: &[Target]) -> Result<Row> {
    let (text, mut case) = read_case(path)?;
    let mut runs = Vec::new();
    for target in targets {
        let report = runner.run_from(path, &text, target)?;
        if let Some(reason) = report.missing_device() {
            bail!("{reason}");
        }
        if target.is_adamant {
            eprint!("{}", report.messages);
        }
        let failure = check::failures(&case, &report).into_iter().next();
        let mut milliseconds = None;
        if let (Outcome::Finished(results), None) = (&report.outcome, &failure) {
            milliseconds = Some(times(results));
            if targets.len() > 1 && case.memory.values().all(|object| object.expect.is_none()) {
                case.expect_memory(&results.memory);
            }
        }
        runs.push(Run { platform: target.name.clone(), milliseconds, failure });
    }
    let best = (runs[1..].iter().filter_map(|run| run.milliseconds))
        .reduce(|a, b| Times { steady: a.steady.min(b.steady), first: a.first.min(b.first) });
    let ratio = best.zip(runs[0].milliseconds).map(|(best, own)| Times {
        steady: best.steady / own.steady,
        first: best.first / own.first,
    });
    let case = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Row { case, runs, ratio })
}

fn times(results: &Results) -> Times {
    let round = |index: usize| -> Duration {
        results.launch_times.iter().map(|rounds| rounds[index].wall).sum()
    };
    let rounds = results.launch_times.first().map_or(0, Vec::len);
    let steady = (1..rounds).map(round).min().unwrap_or_default();
    let [steady, first] = [steady, results.build_time + round(0)].map(|t| t.as_secs_f64() * 1e3);
    Times { steady, first }
}

fn write_heading(targets: &[Target], out: &mut impl Write) -> Result<()> {
    for (index, target) in targets.iter().enumerate() {
        writeln!(out, "{}: {}", index + 1, target.name)?;
    }
    write!(out, "{:24}", "milliseconds")?;
    for measure in ["steady", "first"] {
        (1..=targets.len()).try_for_each(|n| write!(out, "{:>10}", format!("{measure} {n}")))?;
        write!(out, "{:>8}", if targets.len() > 1 { "ratio" } else { "" })?;
    }
    Ok(writeln!(out)?)
}

fn write_row(row: &Row, out: &mut impl Write) -> Result<()> {
    write!(out, "{:24}", row.case)?;
    for measure in [|times: Times| times.steady, |times: Times| times.first] {
        let show = |times: Option<Times>| times.map(|times| format!("{:.2}", measure(times)));
        for run in &row.runs {
            write!(out, "{:>10}", show(run.milliseconds).unwrap_or("failed".into()))?;
        }
        write!(out, "{:>8}", show(row.ratio).unwrap_or_default())?;
    }
    Ok(writeln!(out)?)
}

fn write_summary(rows: &[Row], out: &mut impl Write) -> Result<()> {
    let ratios: Vec<Times> = rows.iter().filter_map(|row| row.ratio).collect();
    let mean = |measure: fn(&Times) -> f64| {
        (ratios.iter().map(|ratio| measure(ratio).ln()).sum::<f64>() / ratios.len() as f64).exp()
    };
    if !ratios.is_empty() {
        let (steady, first) = (mean(|times| times.steady), mean(|times| times.first));
        writeln!(out, "geometric mean of the ratios: steady {steady:.2}, first {first:.2}")?;
    }
    for (row, run) in rows.iter().flat_map(|row| row.runs.iter().map(move |run| (row, run))) {
        if let Some(failure) = &run.failure {
            writeln!(out, "{} on {}: {failure}", row.case, run.platform)?;
        }
    }
    Ok(())
}
