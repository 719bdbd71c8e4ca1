//! `adamant check`, and what `adamant exec --check` shares with it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use adamant_findings::{DEFAULT_STEPS, FILE_VARIABLE, Findings, STEPS_VARIABLE};
use adamant_triage::Outcome;
use adamant_triage::reference::{SHADOW_BYTES, SOURCE, name_files};
use anyhow::{Result, bail, ensure};

use crate::files::read_case;
use crate::installation;
use crate::units::parse_time;

#[derive(clap::Args)]
pub struct Args {
    /// A case file
    file: PathBuf,
    #[command(flatten)]
    budget: Budget,
    /// Give up after this long
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Budget {
    #[arg(long, value_name = "N")]
    #[arg(help = format!("The operations that one work-group may take [default: {DEFAULT_STEPS}]"))]
    pub steps: Option<u64>,
}

impl Budget {
    /// The variables that make the library check kernels and write to this file.
    pub fn environment(&self, file: &Path) -> Vec<(&'static str, std::ffi::OsString)> {
        let steps = self.steps.map(|steps| (STEPS_VARIABLE, steps.to_string().into()));
        [(FILE_VARIABLE, file.into())].into_iter().chain(steps).collect()
    }
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let (text, case) = read_case(&args.file)?;
    let path = args.file.display().to_string();
    ensure!(
        !case.launches.is_empty(),
        "{path} has no launch to check; make it a case, or check its host with `adamant exec --check`"
    );
    let scratch = tempfile::tempdir()?;
    let file = scratch.path().join("findings");
    let variables = args.budget.environment(&file).into_iter();
    let target =
        variables.fold(installation::target("adamant")?, |it, (name, value)| it.with(name, value));
    let mut runner = installation::runner()?;
    runner.time_limit = args.timeout;
    runner.memory_limit += SHADOW_BYTES * case.data_bytes();
    let report = runner.run_from(&args.file, &text, &target)?;

    let mut findings = Findings::read(&file)?;
    name_files(&mut findings.findings, &path, &case);
    let has_error = findings.first_error().is_some();
    match &report.outcome {
        Outcome::Finished(results) => eprint!("{}", results.build_log.replace(SOURCE, &path)),
        Outcome::Failed(_) if has_error => {}
        outcome if has_error => eprintln!("warning: the check is incomplete: {outcome}"),
        outcome => {
            bail!("{}", format!("{outcome}\n{}", report.messages).replace(SOURCE, &path).trim_end())
        }
    }
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        findings.findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))?;
        writeln!(out, "{}", findings.summary())?;
    }
    Ok(if has_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
