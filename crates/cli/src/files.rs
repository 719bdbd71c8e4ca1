//! Reading and writing the user's files.

use std::fs;
use std::path::Path;

use adamant_triage::Case;
use adamant_triage::case::ReadError;
use anyhow::{Context, Result, anyhow, ensure};

/// The bytes of a kernel file, and the case that they describe.
pub fn read_case(path: &Path) -> Result<(Vec<u8>, Case)> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let case = Case::read(&bytes)
        .map_err(|ReadError { line, message }| anyhow!("{}:{line}: {message}", path.display()))?;
    Ok((bytes, case))
}

/// Writes what was made from `input`, which is never overwritten.
pub fn write_output(path: &Path, input: &Path, bytes: &[u8]) -> Result<()> {
    let same = matches!((path.canonicalize(), input.canonicalize()), (Ok(a), Ok(b)) if a == b);
    ensure!(!same, "{} is the input, and will not be overwritten", path.display());
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
