//! Reading and writing the user's files.

use std::fs;
use std::path::Path;

use adamant_compiler::spirv::is_spirv;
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

/// What a command that only compiles can be given.
pub enum Input {
    Source(Vec<u8>, Box<Case>),
    Spirv(Vec<u8>),
}

pub fn read_input(path: &Path) -> Result<Input> {
    let bytes = read_bytes(path)?;
    if is_spirv(&bytes) {
        return Ok(Input::Spirv(bytes));
    }
    let case = locate(path, Case::read(&bytes))?;
    Ok(Input::Source(bytes, case.into()))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read<T>(path: &Path, parse: impl FnOnce(Vec<u8>) -> Result<T, ReadError>) -> Result<T> {
    let bytes = read_bytes(path)?;
    ensure!(
        !is_spirv(&bytes),
        "{} is SPIR-V, which only `build` and `analyze` take",
        path.display()
    );
    locate(path, parse(bytes))
}

fn locate<T>(path: &Path, parsed: Result<T, ReadError>) -> Result<T> {
    parsed.map_err(|ReadError { line, message }| anyhow!("{}:{line}: {message}", path.display()))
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
