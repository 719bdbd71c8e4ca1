//! `adamant exec`

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::installation;

#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Becomes the program, so that its signals and its status are its own.
pub fn main(args: &Args) -> Result<ExitCode> {
    let library = installation::library()?;
    let error = Command::new(&args.command[0])
        .args(&args.command[1..])
        .envs(adamant_triage::loader_environment(library.as_os_str()))
        .exec();
    eprintln!("error: cannot run {}: {error}", args.command[0].display());
    // A shell's statuses for the same mistakes.
    Ok(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }.into())
}
