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
    find("adamant")
}

/// The absolute path of the loader's layer that records a program. It lies beside the library.
pub fn recording_layer() -> Result<PathBuf> {
    let beside = library()?.with_file_name(format!("{DLL_PREFIX}adamant_record{DLL_SUFFIX}"));
    if beside.is_file() { Ok(beside) } else { find("adamant_record") }
}

fn find(library: &str) -> Result<PathBuf> {
    let (command, name) = (current_exe()?, format!("{DLL_PREFIX}{library}{DLL_SUFFIX}"));
    let places = [command.with_file_name(&name), command.with_file_name("../lib").join(&name)];
    places.iter().find_map(|path| path.canonicalize().ok()).with_context(|| {
        format!("{name} is not beside {} or in ../lib; `cargo build` makes it", command.display())
    })
}

/// From now on, Ctrl-C ends the children before it ends the command.
pub fn runner() -> Result<Runner> {
    adamant_triage::process::catch_interrupts();
    Ok(Runner::new(current_exe()?))
}

pub fn target(name: &str) -> Result<Target> {
    match Target::adamant(name) {
        Some(target) => Ok(target.loading(library()?.as_os_str())),
        None => Target::foreign(name).with_context(|| format!("cannot read the platform {name}")),
    }
}
