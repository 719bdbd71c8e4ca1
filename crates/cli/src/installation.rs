//! Finding the rest of Adamant from where this command lies.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::env::{current_exe, var_os};
use std::path::PathBuf;

use adamant_triage::{Runner, Target};
use anyhow::{Context, Result};

/// Names a library to use, in place of both the one beside the command and the command's own platform.
pub const LIBRARY_VARIABLE: &str = "ADAMANT_LIBRARY";

fn named_library() -> Option<PathBuf> {
    var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The absolute path of the OpenCL library.
pub fn library() -> Result<PathBuf> {
    if let Some(path) = named_library() {
        return path
            .canonicalize()
            .with_context(|| format!("{LIBRARY_VARIABLE} is {}", path.display()));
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
        format!(
            "{name} is not beside {} or in ../lib. `cargo install` leaves it out: install Adamant's \
             Debian package or wheel, or run `make install` in its source",
            command.display()
        )
    })
}

/// From now on, Ctrl-C ends the children before it ends the command.
pub fn runner() -> Result<Runner> {
    adamant_triage::process::catch_interrupts();
    Ok(Runner::new(current_exe()?))
}

/// The platform of this name, for running cases.
pub fn target(name: &str) -> Result<Target> {
    match Target::adamant(name) {
        Some(target) if named_library().is_some() => Ok(target.loading(library()?.as_os_str())),
        Some(target) => Ok(target),
        None => Target::foreign(name).with_context(|| format!("cannot read the platform {name}")),
    }
}

/// The same platform for a user's program, which reaches it through a loader.
pub fn for_program(mut target: Target) -> Result<Target> {
    if target.is_built_in {
        target = target.loading(library()?.as_os_str());
    }
    Ok(Runner::new(current_exe()?).listed_once(target)?)
}
