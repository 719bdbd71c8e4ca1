//! Finding the rest of Adamant from where this command lies.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::env::{current_exe, var_os};
use std::path::PathBuf;

use adamant_triage::{Runner, Target};
use anyhow::{Context, Result};

/// The absolute path of the OpenCL library.
pub fn library() -> Result<PathBuf> {
    if let Some(path) = var_os("ADAMANT_LIBRARY").map(PathBuf::from) {
        return path
            .canonicalize()
            .with_context(|| format!("ADAMANT_LIBRARY is {}", path.display()));
    }
    let (command, name) = (current_exe()?, format!("{DLL_PREFIX}adamant{DLL_SUFFIX}"));
    let places = [command.with_file_name(&name), command.with_file_name("../lib").join(&name)];
    places.iter().find_map(|path| path.canonicalize().ok()).with_context(|| {
        format!("{name} is not beside {} or in ../lib; `cargo build` makes both", command.display())
    })
}

pub fn runner() -> Result<Runner> {
    Ok(Runner::new(current_exe()?))
}

pub fn target(name: &str) -> Result<Target> {
    match Target::adamant(name) {
        Some(target) => Ok(target.loading(library()?.as_os_str())),
        None => Target::foreign(name).with_context(|| format!("cannot read the platform {name}")),
    }
}
