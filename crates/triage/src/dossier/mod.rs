//! The folder that `adamant triage` writes: a case, its reproducer, a patch and the report.

mod reproducer;

use std::path::Path;
use std::{fs, io};

pub use self::reproducer::reproducer;
use crate::Case;
use crate::case::{Contents, Data};
use crate::diff::{Row, Table};
use crate::recording::replace_file;
use crate::workaround::Workarounds;

pub const KERNEL: &str = "kernel.cl";
pub const REPORT: &str = "report.md";
const REPRODUCER: &str = "reproduce.c";
const PATCH: &str = "workaround.patch";

/// The name under which a recorded program's source is saved and patched.
pub const ORIGINAL: &str = "original.cl";

/// A longer source is not quoted in the report.
const QUOTED_LINES: usize = 100;

pub struct Dossier<'a> {
    /// Where the case came from, in a sentence.
    pub origin: String,
    /// The platforms on the user's own case.
    pub original: &'a Table,
    pub case: &'a Case,
    pub is_reduced: bool,
    /// The platforms on `case`, once that has been reduced.
    pub reduced: Option<&'a Table>,
    /// Absent if none was looked for.
    pub workarounds: Option<&'a Workarounds>,
    /// The source of a recorded program, for a patch to apply to.
    pub recorded_source: Option<&'a [u8]>,
}

impl Dossier<'_> {
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        replace_file(&folder.join(KERNEL), self.case.to_file().as_bytes())?;
        if let Some(row) = self.blamed() {
            let platform = row.device.as_ref().map_or("", |device| &device.platform);
            fs::write(folder.join(REPRODUCER), reproducer(self.case, platform))?;
            let headers = folder.join("include");
            if headers.exists() {
                fs::remove_dir_all(&headers)?;
            }
            self.case.write_headers(&headers)?;
        }
        if let Some(patch) = self.workarounds.and_then(|found| found.patch.as_ref()) {
            fs::write(folder.join(PATCH), &patch.diff)?;
            self.recorded_source
                .map_or(Ok(()), |source| fs::write(folder.join(ORIGINAL), source))?;
        }
        replace_file(&folder.join(REPORT), self.markdown().as_bytes())
    }

    fn blamed(&self) -> Option<&Row> {
        self.reduced
            .into_iter()
            .chain([self.original])
            .flat_map(|it| &it.rows)
            .find(|row| row.blame.is_some())
    }

    /// What to do about the fault, a sentence for each way.
    pub fn advice(&self) -> Vec<String> {
        let Some(found) = self.workarounds else { return Vec::new() };
        let patch = found.patch.iter().map(|it| format!("Apply `{PATCH}`: {}.", it.description));
        let options = found.options.iter().map(|change| format!("In the build options, {change}."));
        let advice: Vec<_> = patch.chain(options).collect();
        if advice.is_empty() {
            vec!["No option or rewrite that was tried avoids the fault.".into()]
        } else {
            advice
        }
    }

    /// What the folder holds of the user's own, a sentence for each thing.
    pub fn user_data(&self) -> Vec<String> {
        let Case { source, headers, memory, options, launches, .. } = self.case;
        let lines: usize = headers.values().chain([source]).map(|text| text.lines().count()).sum();
        let how = if self.is_reduced {
            "reduced from your source, with its names"
        } else {
            "of your source, unchanged"
        };
        let mut held = vec![format!("{lines} lines {how}.")];
        held.extend((!options.is_empty()).then(|| "Build options.".into()));
        held.extend(
            launches
                .iter()
                .flat_map(|it| &it.args)
                .any(|it| it.bytes().is_some())
                .then(|| "The values of arguments.".into()),
        );
        let listed = memory.iter().filter_map(|(name, object)| match &object.contents {
            Contents::Own(Data::Values(_) | Data::Hex(_)) => {
                Some(format!("All {} bytes of `{name}`.", object.bytes()))
            }
            Contents::Own(Data::Repeat(runs))
                if runs.iter().any(|it| {
                    ![0.0, 1.0].contains(&object.scalar().value(it.value.unwrap_or(0)))
                }) =>
            {
                Some(format!("The first values of `{name}`."))
            }
            _ => None,
        });
        let listed: Vec<_> = listed.collect();
        held.extend(if listed.is_empty() {
            vec!["No contents of your buffers or images.".into()]
        } else {
            listed
        });
        if self.workarounds.is_some_and(|found| found.patch.is_some()) {
            held.push(match self.recorded_source {
                Some(_) => format!("In `{ORIGINAL}`, the whole source that your program built."),
                None => format!("In `{PATCH}`, lines of your original source."),
            });
        }
        held.push("What the platforms printed, which may quote source, results and paths.".into());
        held
    }

    fn markdown(&self) -> String {
        let mut parts = Vec::new();
        let title = self.blamed().map_or("No platform is to blame".into(), |row| {
            format!("{}: {}", row.platform, row.status)
        });
        parts.push(format!("# {}", escape(&title)));
        parts.push(format!("{} {}", escape(&self.original.summary), escape(&self.origin)));
        if let Some(row) = self.blamed() {
            parts.push("## Expected and actual".into());
            let expected = match self.case.launches.is_empty() {
                true => "The program builds, or gets an error message.",
                false => "The kernel runs, and gives the results of Adamant's reference.",
            };
            parts.push(format!(
                "- Expected: {expected}\n- Actual: {}: {}",
                row.result(),
                escape(&row.detail)
            ));
            parts.extend(
                (!row.output.is_empty())
                    .then(|| format!("The platform wrote:\n\n{}", fence("text", &row.output))),
            );
            parts.extend(
                (!row.stack.is_empty()).then(|| {
                    format!("The call stack:\n\n{}", fence("text", &row.stack.join("\n")))
                }),
            );
            parts.push("## Reproducing it".into());
            parts.push(format!("`{REPRODUCER}` needs only a C compiler. On Windows, build it with `cl {REPRODUCER}`."));
            parts.push(fence("sh", &format!("cc {REPRODUCER} -o reproduce -ldl && ./reproduce")));
        }
        if !self.original.findings.is_empty() {
            parts.push("## What the checker found".into());
            parts.extend(
                self.original.first_findings().iter().map(|finding| fence("text", finding)),
            );
        }
        parts.push("## The kernel".into());
        parts.push(format!("`{KERNEL}` is the whole case, for `adamant run` and `adamant diff`."));
        parts.extend(
            (self.case.source.lines().count() <= QUOTED_LINES)
                .then(|| fence("c", &self.case.source)),
        );
        let launches = self.case.launches.iter().map(|launch| {
            let arguments: Vec<_> = launch.args.iter().map(ToString::to_string).collect();
            let sizes = [("local size", &launch.local), ("offset", &launch.offset)];
            let sizes: String = sizes
                .iter()
                .filter_map(|(name, it)| Some(format!(", {name} {:?}", it.as_ref()?)))
                .collect();
            format!(
                "{}({}), global size {:?}{sizes}",
                launch.kernel,
                arguments.join(", "),
                launch.global
            )
        });
        let options =
            (!self.case.options.is_empty()).then(|| format!("options: {}", self.case.options));
        let settings = options.into_iter().chain(launches).collect::<Vec<_>>().join("\n");
        parts.extend((!settings.is_empty()).then(|| fence("text", &settings)));
        parts.push("## Where it fails and where it works".into());
        parts.extend(
            self.reduced.map(|reduced| format!("The reduced kernel:\n\n{}", table(reduced))),
        );
        parts.push(format!("The original:\n\n{}", table(self.original)));
        if let Some(found) = self.workarounds {
            parts.push("## Workaround".into());
            parts.push(
                "Each of these was verified with the original case on the failing platform.".into(),
            );
            parts.truncate(
                parts.len() - usize::from(found.patch.is_none() && found.options.is_empty()),
            );
            parts.push(list(self.advice()));
            parts.extend(
                found
                    .patch
                    .as_ref()
                    .map(|patch| fence("diff", &String::from_utf8_lossy(&patch.diff))),
            );
        }
        parts.push("## System".into());
        let mut devices: Vec<_> =
            self.original.rows.iter().filter_map(|row| row.device.as_ref()).collect();
        devices.dedup();
        let devices = devices
            .iter()
            .map(|it| format!("{}, {}, driver {}", it.label(), it.version, it.driver));
        let versions =
            [self.original.system.clone(), format!("Adamant {}", env!("CARGO_PKG_VERSION"))];
        parts.push(list(devices.chain(versions).map(|line| escape(&line)).collect()));
        parts.push("## What this folder holds of yours".into());
        parts.push(list(self.user_data()));
        parts.join("\n\n") + "\n"
    }
}

fn list(items: Vec<String>) -> String {
    items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    let rows = table.rows.iter().map(|row| row.cells().map(|cell| escape(&cell)));
    let rows =
        [Table::HEADINGS.map(String::from), ["---"; 6].map(String::from)].into_iter().chain(rows);
    rows.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n")
}

/// One line in which nothing is markup.
fn escape(text: &str) -> String {
    let escape = |character: char| match character {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => {
            format!("\\{character}")
        }
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}

/// A block of code that nothing in it can close.
fn fence(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_is_never_markup() {
        assert_eq!(escape("a|<b>\n[c]"), r"a\|\<b\> \[c\]");
        assert_eq!(fence("c", "// ````\n"), "`````c\n// ````\n`````");
    }
}
