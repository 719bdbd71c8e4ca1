//! Reading and writing the user's files.

use std::fs;
use std::path::Path;

use adamant_triage::case::ReadError;
use adamant_triage::{Case, Subject};
use anyhow::{Context, Result, anyhow, ensure};

/// The bytes of a kernel file, and the case that they describe.
pub fn read_case(path: &Path) -> Result<(Vec<u8>, Case)> {
    read(path, |bytes| Case::read(&bytes).map(|case| (bytes, case)))
}

/// A kernel file, with the headers that it includes.
pub fn read_subject(path: &Path) -> Result<Subject> {
    read(path, |bytes| Subject::new(path, bytes))
}

fn read<T>(path: &Path, parse: impl FnOnce(Vec<u8>) -> Result<T, ReadError>) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(bytes)
        .map_err(|ReadError { line, message }| anyhow!("{}:{line}: {message}", path.display()))
}

/// Writes what was made from `input`, which is never overwritten.
pub fn write_output(path: &Path, input: &Path, bytes: &[u8]) -> Result<()> {
    refuse_input(path, input)?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

pub fn refuse_input(output: &Path, input: &Path) -> Result<()> {
    let same = matches!((output.canonicalize(), input.canonicalize()), (Ok(a), Ok(b)) if a == b);
    ensure!(!same, "{} is the input, and will not be overwritten", output.display());
    Ok(())
}

pub fn make_empty_folder(path: &Path) -> Result<()> {
    let entries = fs::create_dir_all(path).and_then(|()| fs::read_dir(path));
    let mut entries =
        entries.with_context(|| format!("cannot make the folder {}", path.display()))?;
    ensure!(
        entries.next().is_none(),
        "{} is not empty; name another folder with -o",
        path.display()
    );
    Ok(())
}
