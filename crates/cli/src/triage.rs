//! `adamant triage`

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io};

use adamant_triage::diff::Status::{Agrees, Error, Unsupported};
use adamant_triage::diff::{Blame, Differ, Table, Verdict};
use adamant_triage::dossier::{Dossier, KERNEL, ORIGINAL, REPORT};
use adamant_triage::process::Ending;
use adamant_triage::recording::Entry;
use adamant_triage::reduce::Fault;
use adamant_triage::workaround::{Seeker, Workarounds};
use adamant_triage::{Case, Subject, Target};
use anyhow::{Context, Result, ensure};

use crate::children::{self, Children};
use crate::files::{make_empty_folder, read_case, read_subject};
use crate::progress::Status;
use crate::record::{self, Bounds};
use crate::units::parse_time;
use crate::{diff, reduce};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["file", "command"]))]
pub struct Args {
    /// A case file, or a bare kernel
    file: Option<PathBuf>,
    /// A platform to compare, as for `run`; a program is run on the first [default: all]
    #[arg(long, value_name = "P")]
    platform: Vec<String>,
    /// The folder for the report, which must be new or empty
    #[arg(short, long, default_value = "adamant-report", value_name = "DIR")]
    output: PathBuf,
    /// Run each platform this many times, to catch one that is flaky
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    children: Children,
    /// Stop the program after this long, and go on with what was recorded
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = parse_time)]
    program_timeout: Duration,
    #[command(flatten)]
    bounds: Bounds,
    /// A program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// The case to be triaged.
struct Suspect {
    subject: Subject,
    targets: Vec<Target>,
    /// Where it came from, in a sentence.
    origin: String,
}

/// What has been learnt of a platform's fault so far.
struct Findings {
    case: Case,
    is_reduced: bool,
    table: Option<Table>,
    workarounds: Option<Workarounds>,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let subject = args.file.as_deref().map(read_subject).transpose()?;
    let differ = args.children.differ(args.repeat)?;
    let targets = children::targets(&args.platform, &differ.runner)?;
    let is_new = !args.output.exists();
    make_empty_folder(&args.output)?;
    let status = triage(args, &differ, subject, targets, out);
    if is_new {
        // This succeeds only if there was nothing to report.
        _ = fs::remove_dir(&args.output);
    }
    status
}

fn triage(
    args: &Args,
    differ: &Differ,
    subject: Option<Subject>,
    targets: Vec<Target>,
    out: &mut impl Write,
) -> Result<ExitCode> {
    let mut silence = io::sink();
    let mut text: &mut dyn Write = if args.json { &mut silence } else { out };
    let suspect = match subject {
        Some(subject) => Ok(Suspect { subject, targets, origin: String::new() }),
        None => find_in_program(args, differ, targets)?,
    };
    let Suspect { subject, targets, origin } = match suspect {
        Ok(suspect) => suspect,
        Err(summary) => {
            writeln!(text, "{summary}")?;
            let json = serde_json::json!({ "verdict": Verdict::Agreed, "summary": summary });
            args.json.then(|| writeln!(out, "{json:#}")).transpose()?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    (!origin.is_empty()).then(|| writeln!(text, "{origin}\n")).transpose()?;
    let table = differ.compare(&subject, &targets, true)?;
    diff::show(&table, &mut text)?;
    let mut json = serde_json::to_value(&table)?;

    if table.verdict != Verdict::Agreed {
        let mut found = Findings {
            case: subject.case.clone(),
            is_reduced: false,
            table: None,
            workarounds: None,
        };
        let blame = table.rows.iter().find_map(|row| row.blame.as_ref());
        let finished = blame
            .map_or(Ok(()), |blame| found.investigate(args, differ, &subject, &targets, blame));
        let dossier = Dossier {
            origin,
            original: &table,
            case: &found.case,
            is_reduced: found.is_reduced,
            reduced: found.table.as_ref(),
            workarounds: found.workarounds.as_ref(),
            recorded_source: args.file.is_none().then_some(&subject.bytes),
        };
        dossier
            .write(&args.output)
            .with_context(|| format!("cannot write in {}", args.output.display()))?;
        finished?;
        if found.is_reduced {
            writeln!(text, "\n{}", found.case.source)?;
        }
        dossier.advice().iter().try_for_each(|advice| writeln!(text, "{advice}"))?;
        writeln!(
            text,
            "\nThe report is {}. Of your own, its folder holds:",
            args.output.join(REPORT).display()
        )?;
        dossier.user_data().iter().try_for_each(|data| writeln!(text, "  - {data}"))?;
        json["origin"] = dossier.origin.clone().into();
        json["folder"] = args.output.to_string_lossy().into();
        (json["workarounds"], json["user_data"]) =
            (dossier.advice().into(), dossier.user_data().into());
    }
    args.json.then(|| writeln!(out, "{json:#}")).transpose()?;
    Ok(diff::status(&table))
}

impl Findings {
    /// What it has found stays, even if it is interrupted.
    fn investigate(
        &mut self,
        args: &Args,
        differ: &Differ,
        subject: &Subject,
        targets: &[Target],
        blame: &Blame,
    ) -> Result<()> {
        let (mut status, Differ { runner, reference, jobs, .. }) = (Status::new(), differ);
        status.show("confirming the failure");
        self.case = blame.repair(blame.apply(&subject.case));
        let (fault, case) = match Fault::find(&self.case, &blame.target, runner, reference)? {
            Ok(found) => found,
            Err(why) => {
                status.clear();
                eprintln!("warning: the case cannot be reduced: {why}");
                return Ok(());
            }
        };
        self.case = case.clone();
        let seeker = Seeker { subject, blame, runner: &fault.runner, reference, runs: fault.runs };
        self.workarounds = Some(
            seeker.seek(&mut |idea| status.show(format_args!("trying a workaround: {idea}")))?,
        );
        let path = args.output.join(KERNEL);
        reduce::shrink(case, &fault, *jobs, &path, &mut status, &mut |best| {
            (self.case, self.is_reduced) = (best.clone(), true)
        })?;
        status.show("comparing the platforms on the reduced kernel");
        let reduced = Subject::new(Path::new(KERNEL), self.case.to_file().into())?;
        let differ = Differ { repeats: differ.repeats.max(fault.runs), ..differ.clone() };
        self.table = Some(differ.compare(&reduced, targets, true)?);
        Ok(())
    }
}

/// Replays what a program did, in order, up to the first case that goes wrong. Failing that it gives the
/// first that is wrong in itself, or says that there is none.
fn find_in_program(
    args: &Args,
    differ: &Differ,
    targets: Vec<Target>,
) -> Result<Result<Suspect, String>> {
    let environment = if args.platform.is_empty() { Target::default() } else { targets[0].clone() };
    let folder = tempfile::tempdir()?;
    let limits = (args.program_timeout, None);
    let (ending, index) =
        record::record(&args.command, folder.path(), environment.clone(), limits, &args.bounds)?;
    ensure!(!index.cases.is_empty(), "nothing was recorded");

    let (mut status, mut lesser, mut launches, mut unchecked) = (Status::new(), None, 0, 0);
    for (number, Entry { file, kernel, device, is_built, .. }) in index.cases.iter().enumerate() {
        launches += usize::from(kernel.is_some());
        // A platform that generates code late fails in a launch, or when it is asked for a binary.
        if *is_built && ending == Ending::Exited(0) {
            continue;
        }
        status.show(format_args!("replaying {} of {}", number + 1, index.cases.len()));
        let subject = Subject::recorded(ORIGINAL, read_case(&folder.path().join(file))?.1);
        let used =
            Target { name: device.platform.clone(), device: device.label(), ..environment.clone() }
                .uncached();
        let table = differ.compare(&subject, std::slice::from_ref(&used), false)?;
        let what = kernel.as_ref().map_or("a build".into(), |kernel| {
            format!("recorded launch {launches}, of the kernel {kernel}")
        });
        let is_other = |target: &&Target| target.device != used.device;
        let others = targets.iter().skip(usize::from(!args.platform.is_empty())).filter(is_other);
        let targets = [used.clone()].into_iter().chain(others.cloned()).collect();
        let has_failed = !matches!(table.rows[0].status, Agrees | Error | Unsupported);
        unchecked += usize::from(kernel.is_some() && !table.is_checked);
        // Programs try builds and launches that may be refused, to learn what a platform offers.
        if table.verdict == Verdict::Platform || has_failed && kernel.is_some() {
            return Ok(Ok(Suspect {
                subject,
                targets,
                origin: format!("The first thing that goes wrong is {what}."),
            }));
        }
        if table.verdict == Verdict::Kernel && lesser.is_none() && !is_built {
            lesser = Some(Suspect {
                subject,
                targets,
                origin: format!("No replay gives a wrong result, but there is an error in {what}."),
            });
        }
    }
    let left_out: u64 = index.skipped.values().sum();
    Ok(lesser.ok_or_else(|| {
        format!(
            "None of the {launches} recorded launches goes wrong when it is replayed. \
             Adamant could not check {unchecked} of them, and {left_out} more were left out."
        )
    }))
}
