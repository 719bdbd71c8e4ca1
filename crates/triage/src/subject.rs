//! A user's file, made into a case that needs no other.

use std::path::Path;

use adamant_outline::{Unit, headers};

use crate::Case;
use crate::case::ReadError;

#[derive(Clone, Debug)]
pub struct Subject {
    /// As the user named it.
    pub path: String,
    pub bytes: Vec<u8>,
    /// With the headers that it includes from the disk.
    pub case: Case,
    /// The lines of the file that come before the source.
    skipped_lines: usize,
    /// The options and headers as the file has them.
    written: Case,
}

impl Subject {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let path = path.to_string_lossy().into_owned();
        let (mut case, skipped_lines) = Case::read_with_lines(&bytes)?;
        let written = case.without_launches();
        case.gather_headers(&path);
        Ok(Self { path, bytes, case, skipped_lines, written })
    }

    /// A case whose user knows only its source, which is taken to be a file of this name.
    pub fn recorded(path: &str, case: Case) -> Self {
        let (bytes, written) = (case.source.clone().into(), case.without_launches());
        Self { path: path.into(), bytes, case, skipped_lines: 0, written }
    }

    /// The build of the file itself, if it had this text.
    pub(crate) fn unit<'a>(&'a self, source: &'a str) -> Unit<'a> {
        Unit { source, path: &self.path, ..self.written.unit() }
    }

    /// The case that the file would be after a change to its source.
    pub(crate) fn changed(&self, bytes: &[u8]) -> Result<Case, ReadError> {
        let Case { options, headers, .. } = self.written.clone();
        let mut case =
            Case { source: Case::read(bytes)?.source, options, headers, ..self.case.clone() };
        case.gather_headers(&self.path);
        Ok(case)
    }

    /// The same for the same source, options, launches and data, on any machine.
    pub fn identity(&self) -> String {
        let mut case = Case { about: String::new(), ..self.case.clone() }.without_expectations();
        case.headers
            .values_mut()
            .chain([&mut case.source])
            .for_each(|text| text.retain(|it| it != '\r'));
        crate::diff::digest([case.to_file().as_bytes()])
    }

    /// The case with a source whose lines are numbered as the file's, wherever it is written.
    pub(crate) fn numbered(&self) -> Case {
        let mut case = self.case.clone();
        if !case.is_bare() {
            case.source.insert_str(0, &format!("#line {}\n", self.skipped_lines + 1));
        }
        case
    }
}

impl Case {
    /// Takes in the headers that it includes from the disk. `path` is its own, or empty.
    pub fn gather_headers(&mut self, path: &str) {
        let gathered = headers::gather(&Unit { path, ..self.unit() });
        (self.source, self.options, self.headers) =
            (gathered.source, gathered.options, gathered.headers);
    }

    pub fn unit(&self) -> Unit<'_> {
        Unit { source: &self.source, path: "", options: &self.options, headers: &self.headers }
    }

    /// Whether it is nothing but source.
    fn is_bare(&self) -> bool {
        self.memory.is_empty() && *self == Self { source: self.source.clone(), ..Self::default() }
    }

    /// Its text, with no comment if that would say nothing.
    pub fn to_file(&self) -> String {
        if self.is_bare() { self.source.clone() } else { self.to_text() }
    }

    /// The same source, to be built and not run.
    pub(crate) fn without_launches(&self) -> Self {
        let Self { options, requires, headers, source, .. } = self.clone();
        Self { options, requires, headers, source, ..Self::default() }
    }

    pub(crate) fn without_expectations(mut self) -> Self {
        (self.expect_output, self.expect_build_error) = (None, None);
        for object in self.memory.values_mut() {
            (object.expect, object.tolerance) = (None, Default::default());
        }
        self
    }
}
