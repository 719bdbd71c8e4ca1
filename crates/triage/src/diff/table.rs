//! What a comparison found, as it is shown and saved.

use std::fmt;

use adamant_findings::Finding;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::Blame;
use crate::Device;

/// The newest version of a saved table.
pub const TABLE_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub version: u32,
    /// The same for the same source, options, launches and data.
    pub case: String,
    pub system: String,
    pub verdict: Verdict,
    /// The verdict in a sentence.
    pub summary: String,
    /// Whether the checker ran the case to its end.
    pub is_checked: bool,
    pub findings: Vec<Finding>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Agreed,
    /// The kernel is invalid or has undefined behaviour, or the case expects the wrong thing.
    Kernel,
    Platform,
    Undecided,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub platform: String,
    pub device: Option<Device>,
    pub optimized: bool,
    pub status: Status,
    pub detail: String,
    /// The end of the build log, or of what a failed process wrote.
    pub output: String,
    pub stack: Vec<String>,
    pub runs: u32,
    pub failed_runs: u32,
    /// Of the results' bytes.
    pub digest: Option<String>,
    /// Present if the platform is to blame.
    #[serde(skip)]
    pub blame: Option<Blame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Agrees,
    #[strum(serialize = "wrong value")]
    WrongValue,
    /// Its results are others, and nothing says which are right.
    Differs,
    Rejected,
    Crash,
    Hang,
    /// A call gave an error.
    Error,
    Unsupported,
}

impl Row {
    /// The status, and how often it came if that was not always.
    pub fn result(&self) -> String {
        match self.failed_runs {
            failed if failed == 0 || failed == self.runs => self.status.to_string(),
            failed => format!("{} (flaky: {failed} of {} runs)", self.status, self.runs),
        }
    }

    /// The platform, device, driver, optimisation, result and detail.
    pub fn cells(&self) -> [String; 6] {
        let (name, driver) = self.device.as_ref().map_or(("", ""), |it| (&it.name, &it.driver));
        let optimized = if self.optimized { "on" } else { "off" };
        [&self.platform, name, driver, optimized, &self.result(), &self.detail]
            .map(|cell| cell.trim().into())
    }
}

impl Table {
    pub const HEADINGS: [&str; 6] =
        ["platform", "device", "driver", "optimisation", "result", "detail"];

    /// The checker's first findings, as text.
    pub fn first_findings(&self) -> Vec<String> {
        const SHOWN: usize = 2;
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_key(|finding| !finding.is_error());
        let rest = findings.len().checked_sub(SHOWN).filter(|&rest| rest > 0);
        let rest = rest.map(|rest| format!("`adamant check` shows {rest} more.\n"));
        findings.iter().take(SHOWN).map(ToString::to_string).chain(rest).collect()
    }

    /// How each row differs from its like in an earlier table: that of the same platform and, if there
    /// is one, the same device.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let change = |row: &Row| {
            let alike = earlier
                .rows
                .iter()
                .filter(|it| (&it.platform, it.optimized) == (&row.platform, row.optimized));
            let old = alike.rev().max_by_key(|it| it.cells()[1] == row.cells()[1])?;
            let ([platform, _, driver, optimized, result, _], [_, _, old_driver, _, old_result, _]) =
                (row.cells(), old.cells());
            let change = match (row.status == old.status, row.digest == old.digest) {
                (true, true) => return None,
                (true, false) => format!(
                    "{result} with driver {old_driver} and with {driver}, but the bits have changed"
                ),
                (false, _) => {
                    format!("{old_result} with driver {old_driver}, now {result} with {driver}")
                }
            };
            Some(format!("{platform}, optimisation {optimized}: {change}"))
        };
        self.rows.iter().filter_map(change).collect()
    }
}

/// The rows, in columns.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = [Self::HEADINGS.map(String::from)]
            .into_iter()
            .chain(self.rows.iter().map(Row::cells))
            .collect();
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        };
        lines.iter().try_for_each(|line| {
            let cells = line
                .iter()
                .enumerate()
                .map(|(column, cell)| format!("{cell:0$}  ", width(column).min(200)));
            writeln!(f, "{}", cells.collect::<String>().trim_end())
        })
    }
}
