//! `adamant diff`

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adamant_triage::diff::{TABLE_VERSION, Table, Verdict};
use anyhow::{Context, Result, ensure};

use crate::children::{self, Children};
use crate::files::{read_subject, refuse_input, write_output};

#[derive(clap::Args)]
pub struct Args {
    /// A case file, or a bare kernel
    file: PathBuf,
    /// A platform to compare, as for `run` [default: every installed device, and Adamant]
    #[arg(long, value_name = "P")]
    platform: Vec<String>,
    /// Run each platform this many times, to catch one that is flaky
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Save the table, to compare with later or elsewhere
    #[arg(long, value_name = "OUT")]
    save: Option<PathBuf>,
    /// Show what has changed since a saved table
    #[arg(long, value_name = "SAVED")]
    against: Option<PathBuf>,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    children: Children,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let subject = read_subject(&args.file)?;
    args.save.iter().try_for_each(|path| refuse_input(path, &args.file))?;
    let earlier = args.against.as_deref().map(load).transpose()?;
    if let Some((earlier, path)) = earlier.as_ref().zip(args.against.as_ref()) {
        ensure!(
            earlier.case == subject.identity(),
            "{} was saved from another case",
            path.display()
        );
    }
    let differ = args.children.differ(args.repeat)?;
    let table =
        differ.compare(&subject, &children::targets(&args.platform, &differ.runner)?, true)?;
    if let Some(path) = &args.save {
        write_output(path, &args.file, (serde_json::to_string_pretty(&table)? + "\n").as_bytes())?;
    }
    let changes = earlier.as_ref().map(|earlier| table.changes_since(earlier));
    if args.json {
        let mut json = serde_json::to_value(&table)?;
        changes.into_iter().for_each(|changes| json["changes"] = changes.into());
        writeln!(out, "{json:#}")?;
    } else {
        if let Some(earlier) = &earlier {
            writeln!(out, "Saved on {}:\n{earlier}\nNow, on {}:", earlier.system, table.system)?;
        }
        show(&table, out)?;
        match changes.as_deref() {
            Some([]) => writeln!(out, "No platform that is in both tables has changed.")?,
            changes => {
                changes.into_iter().flatten().try_for_each(|it| writeln!(out, "Changed: {it}."))?
            }
        }
    }
    Ok(status(&table))
}

pub fn status(table: &Table) -> ExitCode {
    if table.verdict == Verdict::Agreed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn show(table: &Table, out: &mut impl Write) -> Result<()> {
    table.first_findings().iter().try_for_each(|finding| writeln!(out, "{finding}"))?;
    writeln!(out, "{table}")?;
    let mut rows: Vec<_> = table.rows.iter().filter(|row| !row.output.is_empty()).collect();
    rows.dedup_by_key(|row| (&row.platform, row.status));
    for row in rows {
        writeln!(out, "{} wrote:\n    {}\n", row.platform, row.output.replace('\n', "\n    "))?;
    }
    Ok(writeln!(out, "{}", table.summary)?)
}

fn load(path: &Path) -> Result<Table> {
    let read = || -> Result<Table> {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
        let is_known =
            json["version"].as_u64().is_none_or(|version| version <= TABLE_VERSION.into());
        ensure!(is_known, "it needs a newer Adamant");
        Ok(serde_json::from_value(json)?)
    };
    read().with_context(|| format!("cannot read the table {}", path.display()))
}
