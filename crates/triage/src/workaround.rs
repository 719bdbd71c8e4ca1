//! Finding a build option or a rewrite with which a user's own source works on the failing platform.

use std::io;

use adamant_outline::options;
use adamant_outline::rewrite::{Replacement, Rewrite};

use crate::diff::{Blame, UNOPTIMIZED};
use crate::reference::{Comparison, Expectation, Reference};
use crate::{Case, Outcome, Report, Runner, Subject, Target};

/// Options that permit what a program need not permit.
const LIBERTIES: [&str; 6] = [
    "-cl-fast-relaxed-math",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-mad-enable",
    "-cl-denorms-are-zero",
    UNOPTIMIZED,
];

#[derive(Default)]
pub struct Workarounds {
    /// Each change of the options that works, as in "add `-cl-opt-disable`".
    pub options: Vec<String>,
    pub patch: Option<Patch>,
}

pub struct Patch {
    pub description: &'static str,
    /// A unified diff of the user's file.
    pub diff: Vec<u8>,
}

pub struct Seeker<'a> {
    pub subject: &'a Subject,
    pub blame: &'a Blame,
    pub runner: &'a Runner,
    pub reference: &'a Reference,
    /// How often a change must work in a row.
    pub runs: u32,
}

impl Seeker<'_> {
    /// `observe` is told of each thing that is tried.
    pub fn seek(&self, observe: &mut dyn FnMut(&str)) -> io::Result<Workarounds> {
        let case = self.blame.apply(&self.subject.case);
        let expectation = self.reference.consult(&self.blame.repair(case.clone()))?;
        let mut found = Workarounds::default();
        for (description, options) in other_options(&case.options) {
            observe(&description);
            let changed = Case { options, ..case.clone() };
            if self.works(&changed, &expectation)? && self.means_the_same(&changed, &expectation)? {
                found.options.push(description);
            }
        }
        found.patch = self.patch(&expectation, observe)?;
        Ok(found)
    }

    fn patch(
        &self,
        expectation: &Expectation,
        observe: &mut dyn FnMut(&str),
    ) -> io::Result<Option<Patch>> {
        let Subject { path, bytes, .. } = self.subject;
        let text = PlainText::new(bytes);
        let Some(tree) = self.subject.unit(&text.text).tree() else { return Ok(None) };
        for rewrite in Rewrite::ALL {
            let patched = |sites: &[usize]| text.replace(&rewrite.apply(&tree, &text.text, sites));
            let case = |sites: &[usize]| {
                let case = self.subject.changed(&patched(sites)).map_err(io::Error::other)?;
                Ok::<_, io::Error>(self.blame.apply(&case))
            };
            let mut works = |sites: &[usize]| {
                observe(rewrite.describe());
                let case = case(sites)?;
                Ok::<_, io::Error>(case.unit().tree().is_some() && self.works(&case, expectation)?)
            };
            let sites = rewrite.sites(&tree);
            if sites.is_empty() || !works(&sites)? {
                continue;
            }
            let sites = fewest(&[], &sites, &mut works)?;
            if self.means_the_same(&case(&sites)?, expectation)? && works(&sites)? {
                let name =
                    std::path::Path::new(path).file_name().unwrap_or_default().to_string_lossy();
                let mut options = diffy::DiffOptions::new();
                options
                    .set_original_filename(format!("a/{name}"))
                    .set_modified_filename(format!("b/{name}"));
                let diff = options.create_patch_bytes(bytes, &patched(&sites)).to_bytes();
                return Ok(Some(Patch { description: rewrite.describe(), diff }));
            }
        }
        Ok(None)
    }

    fn works(&self, case: &Case, expectation: &Expectation) -> io::Result<bool> {
        for _ in 0..self.runs {
            let report = self.runner.run(case.to_file().as_bytes(), &self.blame.target)?;
            if !is_right(&report, &self.blame.target, expectation)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the reference gives the original's results, and the checker finds nothing new.
    fn means_the_same(&self, case: &Case, original: &Expectation) -> io::Result<bool> {
        let changed = self.reference.consult(&self.blame.repair(case.clone()))?;
        Ok(original.results().is_none()
            || changed.kinds().is_subset(&original.kinds())
                && is_right(&changed.report, &self.reference.target, original)?)
    }
}

fn is_right(report: &Report, target: &Target, expectation: &Expectation) -> io::Result<bool> {
    Ok(matches!(report.outcome, Outcome::Finished(_))
        && (!expectation.is_clean()
            || !matches!(expectation.compare(report, target, |_| true)?, Comparison::Wrong(_))))
}

fn other_options(text: &str) -> Vec<(String, String)> {
    let given = options::split(text);
    let removals = LIBERTIES.into_iter().filter(|option| given.contains(option));
    let mut changes: Vec<_> = removals
        .map(|option| (format!("remove `{option}`"), options::without(text, |it| it == option)))
        .collect();
    let has_version = given.iter().any(|option| option.starts_with("-cl-std="));
    let versions = ["-cl-std=CL1.2", "-cl-std=CL3.0"].into_iter().filter(|_| !has_version);
    for option in versions.chain([UNOPTIMIZED]).filter(|option| !given.contains(option)) {
        changes.push((format!("add `{option}`"), options::with(text, option)));
    }
    changes
}

/// A smallest part of `sites` that works together with `kept`, given that all of them do. This is
/// QuickXplain (Junker, 2004).
fn fewest(
    kept: &[usize],
    sites: &[usize],
    works: &mut dyn FnMut(&[usize]) -> io::Result<bool>,
) -> io::Result<Vec<usize>> {
    if sites.len() == 1 {
        return Ok(sites.into());
    }
    let (first, second) = sites.split_at(sites.len() / 2);
    let with = |more: &[usize]| [kept, more].concat();
    if works(&with(first))? {
        return fewest(kept, first, works);
    }
    let later = fewest(&with(first), second, works)?;
    if works(&with(&later))? {
        return Ok(later);
    }
    Ok([fewest(&with(&later), first, works)?, later].concat())
}

/// A file as the front end reads it, with a way back to its bytes.
struct PlainText<'a> {
    bytes: &'a [u8],
    text: String,
    /// For each byte of the text and its end, the offset in the file.
    offsets: Vec<usize>,
}

impl<'a> PlainText<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let (mut text, mut offsets, mut offset) = (String::new(), Vec::new(), 0);
        for chunk in bytes.utf8_chunks() {
            let valid = chunk.valid().chars().map(|character| (character, character.len_utf8()));
            for (character, length) in valid.chain(chunk.invalid().iter().map(|_| ('_', 1))) {
                // A line's end stands where its CR does, and takes the LF with it.
                let is_dropped = character == '\u{feff}' && offset == 0
                    || character == '\n' && bytes[..offset].ends_with(b"\r");
                if !is_dropped {
                    text.push(if character == '\r' { '\n' } else { character });
                    offsets.extend(offset..offset + length);
                }
                offset += length;
            }
        }
        offsets.push(offset);
        Self { bytes, text, offsets }
    }

    fn replace(&self, replacements: &[Replacement]) -> Vec<u8> {
        let line_end = if self.bytes.windows(2).any(|it| it == b"\r\n") { "\r\n" } else { "\n" };
        let (mut result, mut next) = (Vec::new(), 0);
        for (range, text) in replacements {
            if let Some(kept) = self.bytes.get(next..self.offsets[range.start]) {
                result.extend(kept);
                result.extend(text.replace('\n', line_end).bytes());
                next = self.offsets[range.end];
            }
        }
        result.extend(&self.bytes[next..]);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sites_that_matter_are_kept() {
        let sites = Vec::from_iter(0..40);
        let mut works = |sites: &[usize]| Ok(sites.contains(&3) && sites.contains(&29));
        assert_eq!(fewest(&[], &sites, &mut works).unwrap(), [3, 29]);
    }

    #[test]
    fn a_patch_keeps_the_files_own_encoding() {
        let text = PlainText::new(b"\xef\xbb\xbf// \xe9\r\nx;\r\n");
        assert_eq!(text.text, "// _\nx;\n");
        assert_eq!(
            text.replace(&[(5..7, "a;\ny;".into())]),
            b"\xef\xbb\xbf// \xe9\r\na;\r\ny;\r\n"
        );
    }
}
