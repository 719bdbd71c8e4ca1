//! Running a case on several platforms, and deciding whose fault any difference is.

mod table;

use std::io;

use adamant_findings::{Finding, Kind};
use adamant_outline::options;

pub use self::table::{Row, Status, TABLE_VERSION, Table, Verdict};
use crate::failure::{first_error, last_words};
use crate::reference::{Comparison, Expectation, Reference, name_files};
use crate::{Case, Failure, Outcome, Report, Runner, Subject, Target, check, process};

pub(crate) const UNOPTIMIZED: &str = "-cl-opt-disable";

/// A failure is run this often in all, to see whether it comes every time.
const CONFIRMATIONS: u32 = 3;

/// How many of a failed run's last lines are kept.
const OUTPUT_LINES: usize = 20;

#[derive(Clone)]
pub struct Differ {
    pub runner: Runner,
    pub reference: Reference,
    /// How often each platform is run, at the least.
    pub repeats: u32,
    pub jobs: usize,
}

/// How to make a platform fail.
#[derive(Clone)]
pub struct Blame {
    pub target: Target,
    is_unoptimized: bool,
    /// The kernel has errors, but the platform fails before it could run it.
    builds_only: bool,
    /// The kernel races for want of a fence, but the platform is wrong even if it has them all.
    needs_fences: bool,
}

impl Blame {
    /// The case as it must be to fail.
    pub fn apply(&self, case: &Case) -> Case {
        let mut case = if self.builds_only { case.without_launches() } else { case.clone() };
        if self.is_unoptimized {
            case.options = options::with(&case.options, UNOPTIMIZED);
        }
        case
    }

    /// The same, and with no error of its own.
    pub fn repair(&self, case: Case) -> Case {
        if self.needs_fences { with_all_fences(case) } else { case }
    }
}

/// Real programs often count on a barrier with one fence to give the other as well.
fn with_all_fences(mut case: Case) -> Case {
    const FENCES: [&str; 2] = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"];
    for text in case.headers.values_mut().chain([&mut case.source]) {
        *text = text
            .replace(FENCES[1], FENCES[0])
            .replace(FENCES[0], &format!("({})", FENCES.join(" | ")));
    }
    case
}

impl Differ {
    /// With `also_unoptimized`, each platform gets a second row.
    pub fn compare(
        &self,
        subject: &Subject,
        targets: &[Target],
        also_unoptimized: bool,
    ) -> io::Result<Table> {
        let case = subject.numbered();
        let expectation = self.reference.consult(&case)?;
        let mut rows = self.rows(&expectation, targets, also_unoptimized)?;
        let mut findings = expectation.findings.findings.clone();
        name_files(&mut findings, &subject.path, &case);
        let (mut verdict, mut summary) = decide(&expectation, &findings, &rows);

        let only_races = findings.iter().all(|it| it.kind == Kind::DataRace || !it.is_error());
        if verdict == Verdict::Kernel && only_races && rows.iter().any(|row| row.failed_runs > 0) {
            let fenced = self.reference.consult(&with_all_fences(case))?;
            if fenced.is_clean() && !expectation.is_clean() {
                let mut again = self.rows(&fenced, targets, also_unoptimized)?;
                again
                    .iter_mut()
                    .filter_map(|row| row.blame.as_mut())
                    .for_each(|blame| blame.needs_fences = true);
                let remedy = "With both fences on every barrier the checker finds no error";
                if let Some(row) = again.iter().find(|row| row.blame.is_some()) {
                    summary = format!(
                        "{} {summary} But that is not the cause. {remedy}, and the platform still fails.",
                        accuse(row)
                    );
                    (verdict, rows) = (Verdict::Platform, again);
                } else {
                    summary += &format!(" {remedy}, and no platform is wrong.");
                }
            }
        }
        let is_checked = expectation.is_checked && expectation.results().is_some();
        let (case, system) = (subject.identity(), process::describe_system());
        Ok(Table {
            version: TABLE_VERSION,
            case,
            system,
            verdict,
            summary,
            is_checked,
            findings,
            rows,
        })
    }

    fn rows(
        &self,
        expectation: &Expectation,
        targets: &[Target],
        also_unoptimized: bool,
    ) -> io::Result<Vec<Row>> {
        let is_unoptimized = options::split(&expectation.case.options).contains(&UNOPTIMIZED);
        let modes = if also_unoptimized && !is_unoptimized { &[false, true][..] } else { &[false] };
        let task = |target: &Target, is_unoptimized| Blame {
            target: target.clone(),
            is_unoptimized,
            builds_only: false,
            needs_fences: false,
        };
        let tasks: Vec<_> = targets
            .iter()
            .flat_map(|target| modes.iter().map(|&mode| task(target, mode)))
            .collect();
        let mut rows = Vec::new();
        for tasks in tasks.chunks(self.jobs) {
            rows.extend(process::in_parallel(tasks, |task| self.row(expectation, task))?);
        }
        rows.iter_mut().for_each(|row| row.optimized &= !is_unoptimized);
        if expectation.results().is_none() {
            mark_differences(&mut rows);
        }
        Ok(rows)
    }

    fn row(&self, expectation: &Expectation, task: &Blame) -> io::Result<Row> {
        let mut row = self.attempt(expectation, task)?;
        let is_rerun = |row: &Row| row.blame.is_some() && row.status != Status::Hang;
        while row.runs < self.repeats.max(if is_rerun(&row) { CONFIRMATIONS } else { 1 }) {
            let next = self.attempt(expectation, task)?;
            let (runs, failed_runs) = (row.runs + 1, row.failed_runs + next.failed_runs);
            row = Row { runs, failed_runs, ..if row.failed_runs > 0 { row } else { next } };
        }
        Ok(row)
    }

    fn attempt(&self, expectation: &Expectation, task: &Blame) -> io::Result<Row> {
        let (case, target) = (task.apply(&expectation.case), &task.target);
        let report = self.runner.run(case.to_file().as_bytes(), target)?;
        if let Some(reason) = report.missing_device() {
            return Err(io::Error::other(format!(
                "cannot use the platform {}: {reason}",
                target.name
            )));
        }
        let (status, detail) = judge(expectation, &report, target)?;
        let is_valid = !matches!(expectation.report.outcome, Outcome::Rejected(_));
        let is_to_blame = match status {
            Status::Agrees | Status::Differs | Status::Unsupported | Status::Error => false,
            Status::Rejected => is_valid,
            Status::WrongValue => {
                expectation.is_clean() && !shares_mistake(expectation, &report, target)?
            }
            Status::Crash | Status::Hang => {
                expectation.is_clean() || !Failure::of(&report).needs_clean_kernel()
            }
        };
        let mut blame = is_to_blame.then(|| task.clone());
        if matches!(status, Status::Crash | Status::Hang) && !is_to_blame {
            let bare = self.runner.run(case.without_launches().to_file().as_bytes(), target)?;
            let fails = matches!(bare.outcome, Outcome::Crashed(_) | Outcome::Hung(_));
            blame = fails.then(|| Blame { builds_only: true, ..task.clone() });
        }
        let output = match &report.outcome {
            Outcome::Finished(_) | Outcome::Unsupported(_) => "",
            Outcome::Rejected(log) => log,
            _ => &report.messages,
        };
        let lines: Vec<_> = output.trim_end().lines().collect();
        Ok(Row {
            platform: report
                .device
                .as_ref()
                .filter(|_| !target.is_adamant)
                .map_or(target.name.clone(), |it| it.platform.clone()),
            optimized: !task.is_unoptimized,
            status,
            detail,
            output: lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"),
            runs: 1,
            failed_runs: u32::from(!matches!(status, Status::Agrees | Status::Unsupported)),
            digest: report.results().map(|it| digest(it.memory.values().map(Vec::as_slice))),
            blame,
            device: report.device,
            stack: report.stack,
        })
    }
}

/// What a case expects comes before what the reference gives.
fn judge(
    expectation: &Expectation,
    report: &Report,
    target: &Target,
) -> io::Result<(Status, String)> {
    let case = &expectation.case;
    let wrong = if expectation.findings.first_error().is_some() {
        Status::Differs
    } else {
        Status::WrongValue
    };
    let unmet = check::failures(case, report).into_iter().next();
    Ok(match (&report.outcome, unmet) {
        (Outcome::Finished(_), Some(unmet)) => (wrong, unmet),
        (Outcome::Rejected(_), None) => (Status::Agrees, "rejected, as the case expects".into()),
        (Outcome::Finished(_), None) => {
            match expectation.compare(report, target, |it| it.expect.is_none())? {
                Comparison::Equal => {
                    (Status::Agrees, if case.launches.is_empty() { "built" } else { "" }.into())
                }
                Comparison::Allowed => {
                    (Status::Agrees, "differs only as the specification allows".into())
                }
                Comparison::Unjudged(reason) => (Status::Differs, reason.into()),
                Comparison::Wrong(mistake) => (wrong, mistake.description),
            }
        }
        (Outcome::Rejected(log), _) => (Status::Rejected, first_error(log).into()),
        (Outcome::Unsupported(_), _) => (Status::Unsupported, report.outcome.to_string()),
        (Outcome::Failed(reason), _) => (Status::Error, reason.clone()),
        (Outcome::Hung(_), _) => (Status::Hang, format!("{}, {}", report.outcome, report.stage)),
        (Outcome::Crashed(ending), _) => {
            let words = last_words(&report.messages).map_or(String::new(), |it| format!(": {it}"));
            (Status::Crash, format!("{ending}, {}{words}", report.stage))
        }
    })
}

/// Whether the reference falls short of what the case expects too, and in the same way.
fn shares_mistake(expectation: &Expectation, report: &Report, target: &Target) -> io::Result<bool> {
    Ok(!check::failures(&expectation.case, &expectation.report).is_empty()
        && !matches!(expectation.compare(report, target, |_| true)?, Comparison::Wrong(_)))
}

/// With no reference, results can only be compared with the first.
fn mark_differences(rows: &mut [Row]) {
    let mut finished =
        rows.iter_mut().filter(|row| row.status == Status::Agrees && row.digest.is_some());
    let Some(first) = finished.next() else { return };
    for row in finished.filter(|row| row.digest != first.digest) {
        (row.status, row.failed_runs) = (Status::Differs, row.runs);
        row.detail = format!("its results are not those of {}", first.platform);
    }
}

fn accuse(row: &Row) -> String {
    let mode = if row.optimized { "" } else { " without optimisation" };
    format!("{} is at fault{mode}: {}.", row.platform, row.result())
}

fn decide(expectation: &Expectation, findings: &[Finding], rows: &[Row]) -> (Verdict, String) {
    let has = |status| rows.iter().any(|row| row.status == status);
    let error = findings.iter().find(|finding| finding.is_error()).map(|finding| {
        let Finding { kind, at, message, .. } = finding;
        format!("Your kernel has an error ({kind}) at line {} of {}: {message}.", at.line, at.file)
    });
    if let Some(row) = rows.iter().find(|row| row.blame.is_some()) {
        let unit = if expectation.case.launches.is_empty() {
            ""
        } else {
            ", and the checker finds no error in it"
        };
        let defence = match (error, &expectation.report.outcome) {
            (Some(error), _) => format!("{error} That is no excuse, since the compiler fails."),
            (_, Outcome::Finished(_)) if expectation.is_checked => {
                format!("The kernel is valid{unit}.")
            }
            (_, Outcome::Finished(_)) => {
                "The checker found no error in the kernel, but did not reach its end.".into()
            }
            _ => "Adamant could not run the kernel itself.".into(),
        };
        return (Verdict::Platform, format!("{} {defence}", accuse(row)));
    }
    let all_agree = rows.iter().all(|row| row.failed_runs == 0) && has(Status::Agrees);
    match (error, &expectation.report.outcome) {
        (Some(error), _) => (Verdict::Kernel, error),
        (_, Outcome::Rejected(log)) if has(Status::Rejected) && !has(Status::Agrees) => (
            Verdict::Kernel,
            format!("Your source is not valid, and no platform builds it: {}", first_error(log)),
        ),
        (_, Outcome::Finished(_)) if has(Status::WrongValue) => (
            Verdict::Kernel,
            "Adamant's reference does not give what the case expects either.".into(),
        ),
        (_, Outcome::Finished(_)) if all_agree && expectation.is_checked => {
            (Verdict::Agreed, "Every platform agrees.".into())
        }
        _ if all_agree => (
            Verdict::Agreed,
            "Every platform agrees, but Adamant could not check the kernel.".into(),
        ),
        (_, Outcome::Finished(_)) if has(Status::Differs) => {
            (Verdict::Undecided, "The results differ, and perhaps rightly.".into())
        }
        (_, Outcome::Finished(_)) => (
            Verdict::Undecided,
            "A platform would not run the case, which may be beyond its limits.".into(),
        ),
        (_, outcome) => {
            let reason = outcome.to_string();
            (
                Verdict::Undecided,
                format!(
                    "Adamant cannot run the case, so it cannot say who is right: {}",
                    first_error(&reason)
                ),
            )
        }
    }
}

pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = blake3::Hasher::new();
    parts.into_iter().for_each(|part| _ = hasher.update(part));
    hasher.finalize().to_hex()[..32].into()
}
