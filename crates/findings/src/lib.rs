//! What the checker finds in a kernel. `docs/debugging.md` describes each kind.
//!
//! With [`FILE_VARIABLE`] set, the library runs every kernel checked and appends each [`Finding`] to
//! that file as a line of JSON, at the moment when it first occurs. It writes nothing else, so the
//! file may never come to exist.

mod show;

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use strum::Display;

/// The environment variable that names the file.
pub const FILE_VARIABLE: &str = "ADAMANT_CHECK";

/// The environment variable that replaces [`DEFAULT_STEPS`].
pub const STEPS_VARIABLE: &str = "ADAMANT_CHECK_STEPS";

/// The operations that one work-group may carry out, roughly counted.
pub const DEFAULT_STEPS: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    Misaligned,
    WriteToReadOnly,
    ReadFromWriteOnly,
    MappedMemory,
    Uninitialized,
    DataRace,
    BarrierDivergence,
    UnfinishedCopy,
    SignedOverflow,
    DivisionByZero,
    /// The launch was abandoned, and its event has failed.
    StepBudget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    /// It changes no result on any known device.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub kernel: String,
    /// The variable or argument concerned.
    pub variable: Option<String>,
    #[serde(flatten)]
    pub at: Side,
    /// The other side of a race or a divergence.
    pub other: Option<Side>,
    pub help: Option<String>,
}

/// Where one work-item was.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    /// `<source>` for the text that the host gave.
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The text of that line.
    pub source: Option<String>,
    /// What it did there, as in "writes".
    pub action: String,
    pub work_item: WorkItem,
    /// The program's functions that were running, the innermost first.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub group: [u64; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// What `--json` prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Its line of the file, with the line break.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a finding has no map") + "\n"
    }

    /// Findings with the same identity are repeats: the same fault on the same lines.
    pub fn identity(&self) -> String {
        let sides = std::iter::once(&self.at).chain(&self.other);
        let mut sides: Vec<_> =
            sides.map(|side| (&side.file, side.line, &side.source, &side.action)).collect();
        sides.sort();
        format!("{:?}", (self.kind, self.severity, &self.kernel, &self.variable, sides))
    }

    /// Replaces the name of every file.
    pub fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        for side in std::iter::once(&mut self.at).chain(&mut self.other) {
            side.file = rename(&side.file);
            side.stack.iter_mut().for_each(|frame| frame.file = rename(&frame.file));
        }
    }
}

impl Findings {
    /// Reads the library's file. One that does not exist holds no finding.
    pub fn read(path: &Path) -> io::Result<Self> {
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Self::parse(&bytes?),
        }
    }

    /// Merges the repeats that several processes leave, and ignores a last line that is unfinished.
    pub fn parse(bytes: &[u8]) -> io::Result<Self> {
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let lines = lines.filter(|line| line.ends_with(b"\n"));
        let mut findings: Vec<Finding> =
            lines.map(serde_json::from_slice).collect::<Result<_, _>>()?;
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert(finding.identity()));
        Ok(Self { findings })
    }

    pub fn first_error(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.is_error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn race(lines: [u32; 2]) -> Finding {
        let [at, other] = lines.map(|line| Side { line, ..Side::default() });
        Finding {
            kind: Kind::DataRace,
            severity: Severity::Error,
            message: "a race".into(),
            kernel: "k".into(),
            variable: None,
            at,
            other: Some(other),
            help: None,
        }
    }

    #[test]
    fn a_file_is_read_without_repeats_or_an_unfinished_line() {
        let text = [[1, 2], [2, 1], [1, 3]].map(|lines| race(lines).to_line()).concat() + "{\"ki";
        assert!(text.starts_with(r#"{"kind":"data-race","severity":"error","message":"a race""#));
        let read = Findings::parse(text.as_bytes()).unwrap();
        assert_eq!(read.findings, [race([1, 2]), race([1, 3])]);
    }
}
