//! `adamant exec`

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use adamant_findings::Findings;
use adamant_triage::process::{catch_interrupts, interruption};
use anyhow::{Context, Result};

use crate::check::Budget;
use crate::installation;

/// How often new findings are looked for.
const TICK: Duration = Duration::from_millis(20);

/// How long the program gets to obey Ctrl-C by itself.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("checking").multiple(true).args(["steps", "json", "output"]).requires("check"))]
pub struct Args {
    /// Check every kernel as it runs, and show what is wrong with it
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    budget: Budget,
    /// Print the findings as JSON, once the program has ended
    #[arg(long)]
    json: bool,
    /// Write the findings to this file, apart from the program's own output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let target = installation::for_program(installation::target("adamant")?)?;
    let mut command = target.command(&args.command[0]);
    command.args(&args.command[1..]);
    if args.check {
        return check(args, command);
    }
    // Becomes the program, so that its signals and its status are its own.
    Ok(not_started(args, &command.exec()))
}

fn not_started(args: &Args, error: &io::Error) -> ExitCode {
    eprintln!("error: cannot run {}: {error}", args.command[0].display());
    // A shell's statuses for the same mistakes.
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }.into()
}

fn check(args: &Args, mut command: Command) -> Result<ExitCode> {
    let mut out: Box<dyn Write> = match &args.output {
        Some(path) => Box::new(
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?,
        ),
        None if args.json => Box::new(io::stdout()),
        None => Box::new(io::stderr()),
    };
    let scratch = tempfile::tempdir()?;
    let file = scratch.path().join("findings");
    catch_interrupts();
    let mut child = match command.envs(args.budget.environment(&file)).spawn() {
        Ok(child) => child,
        Err(error) => return Ok(not_started(args, &error)),
    };
    let (status, findings) = follow(&mut child, &file, (!args.json).then_some(&mut out))?;
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        writeln!(out, "adamant: {}", findings.summary())?;
    }
    let own = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
    Ok(if own == 0 && findings.first_error().is_some() {
        ExitCode::FAILURE
    } else {
        (own as u8).into()
    })
}

/// Waits for the program, and shows each finding as it comes.
fn follow(
    child: &mut Child,
    file: &Path,
    mut out: Option<&mut Box<dyn Write>>,
) -> io::Result<(ExitStatus, Findings)> {
    let (mut findings, mut length, mut interrupted) = (Findings::default(), 0, None);
    loop {
        let status = child.try_wait()?;
        let new_length = fs::metadata(file).map_or(0, |file| file.len());
        if std::mem::replace(&mut length, new_length) != new_length {
            let shown = findings.findings.len();
            findings = Findings::read(file)?;
            if let Some(out) = &mut out {
                // The program must not be left running if nobody reads this.
                _ = findings.findings[shown..].iter().try_for_each(|it| writeln!(out, "{it}"));
            }
        }
        if let Some(status) = status {
            return Ok((status, findings));
        }
        if interruption().is_some()
            && interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE
        {
            child.kill()?;
        }
        thread::sleep(TICK);
    }
}
