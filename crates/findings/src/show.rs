//! Findings as text for people.

use std::fmt;

use crate::{Finding, Findings, Side, WorkItem};

/// The most characters of a source line that are shown.
const WIDEST_LINE: usize = 160;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}[{}]: {}", self.severity, self.kind, self.message)?;
        std::iter::once(&self.at).chain(&self.other).try_for_each(|side| side.fmt(f))?;
        self.help.iter().try_for_each(|help| writeln!(f, "  help: {help}"))
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {} {}", self.work_item, self.action)?;
        if let Some(source) = &self.source {
            let printable = |c: char| if c.is_control() { ' ' } else { c };
            let text: String = source.trim().chars().take(WIDEST_LINE).map(printable).collect();
            writeln!(f, "  {:>5} | {text}", self.line)?;
        }
        self.stack.iter().try_for_each(|frame| {
            writeln!(
                f,
                "    in {} at {}:{}:{}",
                frame.function, frame.file, frame.line, frame.column
            )
        })
    }
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = self.global.iter().rposition(|&id| id != 0).unwrap_or(0) + 1;
        let show = |ids: [u64; 3]| match ids[..axes] {
            [x] => x.to_string(),
            ref ids => format!("{ids:?}"),
        };
        let [global, local, group] = [self.global, self.local, self.group].map(show);
        write!(f, "work-item {global} (local {local} of group {group})")
    }
}

impl Findings {
    /// How many there are, as in "2 errors, 1 note".
    pub fn summary(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        match self.findings.len() {
            0 => "no findings".into(),
            all => format!("{}, {}", counted(errors, "error"), counted(all - errors, "note")),
        }
    }
}
