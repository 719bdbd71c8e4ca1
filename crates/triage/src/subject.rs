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
}

impl Subject {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let path = path.to_string_lossy().into_owned();
        let (mut case, skipped_lines) = Case::read_with_lines(&bytes)?;
        case.gather_headers(&path);
        Ok(Self { path, bytes, case, skipped_lines })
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
