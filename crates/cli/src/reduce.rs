//! `adamant reduce`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adamant_triage::Case;
use adamant_triage::recording::replace_file;
use adamant_triage::reduce::{Fault, Oracle, Progress, Script, count_tokens, reduce};
use anyhow::{Context, Result, anyhow, ensure};

use crate::children::{self, Children};
use crate::files::{read_case, read_subject, refuse_input};
use crate::progress::Status;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("oracle").required(true).args(["platform", "test"]))]
pub struct Args {
    /// A case file, or a bare kernel
    file: PathBuf,
    /// Keep the way in which this platform fails; named as for `run`
    #[arg(long, value_name = "P")]
    platform: Option<String>,
    /// Keep this script exiting with 0, when it is run in a folder that holds the file
    #[arg(long, value_name = "SCRIPT")]
    test: Option<PathBuf>,
    /// Where the smallest case so far is kept [default: FILE.reduced.cl]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    children: Children,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let output = args.output.clone().unwrap_or_else(|| args.file.with_extension("reduced.cl"));
    [&args.file]
        .into_iter()
        .chain(&args.test)
        .try_for_each(|input| refuse_input(&output, input))?;
    // It is replaced by renaming, which must not happen to a device.
    ensure!(output.is_file() || !output.exists(), "{} is not a plain file", output.display());
    let mut status = Status::new();
    status.show("testing the original");
    let (oracle, case, first_runs) = oracle(args)?;
    let before = count_tokens(&case.source);
    let reduced = shrink(case, &*oracle, args.children.jobs()?, &output, &mut status, &mut |_| {});
    status.clear();
    let Progress { best, tests, .. } = reduced?;
    let (tokens, lines) = (count_tokens(&best.source), best.source.lines().count());
    let (tests, seconds) = (tests + u64::from(first_runs), status.elapsed().as_secs_f64());
    if args.json {
        let figures = serde_json::json!({
            "output": output.to_string_lossy(), "original_tokens": before, "tokens": tokens,
            "lines": lines, "tests": tests, "seconds": seconds,
        });
        writeln!(out, "{figures:#}")?;
    } else {
        let path = output.display();
        writeln!(
            out,
            "{path}: {before} tokens reduced to {tokens}, in {lines} lines; {tests} tests, {seconds:.1} s"
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Also gives the case, and how often it has been run.
fn oracle(args: &Args) -> Result<(Box<dyn Oracle>, Case, u32)> {
    let (differ, path) = (args.children.differ(1)?, args.file.display());
    if let Some(program) = &args.test {
        let (_, case) = read_case(&args.file)?;
        let mut script = Script {
            runner: differ.runner,
            program: program
                .canonicalize()
                .with_context(|| format!("cannot find {}", program.display()))?,
            file_name: args.file.file_name().unwrap_or_default().into(),
        };
        script.verify(&case)?.map_err(|why| {
            anyhow!("the test does not find {path} interesting: {}", why.trim_end())
        })?;
        return Ok((Box::new(script), case, 1));
    }
    let target = children::target(args.platform.as_deref().unwrap_or_default())?;
    let found =
        Fault::find(&read_subject(&args.file)?.case, &target, &differ.runner, &differ.reference)?;
    let (fault, case) =
        found.map_err(|why| anyhow!("{path} cannot be reduced on {}: {why}", target.name))?;
    let runs = fault.first_runs;
    Ok((Box::new(fault), case, runs))
}

/// Reduces a case, and keeps the smallest so far in a file. `improved` is given each of those.
pub fn shrink(
    case: Case,
    oracle: &dyn Oracle,
    jobs: usize,
    output: &Path,
    status: &mut Status,
    improved: &mut dyn FnMut(&Case),
) -> Result<Progress> {
    let save = |case: &Case| {
        let saved = replace_file(output, case.to_file().as_bytes());
        saved.map_err(|error| {
            io::Error::other(format!("cannot write {}: {error}", output.display()))
        })
    };
    save(&case)?;
    let (mut saved, mut tokens) = (0, count_tokens(&case.source));
    let reduced = reduce(case, oracle, jobs, &mut |progress| {
        if std::mem::replace(&mut saved, progress.improvements) != progress.improvements {
            save(&progress.best)?;
            improved(&progress.best);
            tokens = count_tokens(&progress.best.source);
        }
        status.show(format_args!(
            "{tokens} tokens after {} tests; trying {}",
            progress.tests, progress.pass
        ));
        Ok(())
    });
    reduced.with_context(|| format!("the smallest case so far is in {}", output.display()))
}
