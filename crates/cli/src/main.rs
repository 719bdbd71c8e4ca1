//! The `adamant` command. `docs/commands.md` is its manual.

mod analyze;
mod bench;
mod build;
mod check;
mod children;
mod devices;
mod diff;
mod exec;
mod files;
mod fuzz;
mod installation;
mod manual;
mod progress;
mod record;
mod reduce;
mod run;
mod triage;
mod units;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// An OpenCL implementation, and tools for any other.
#[derive(Parser)]
#[command(name = "adamant", version, after_long_help = manual::CONVENTIONS)]
enum Command {
    /// Compile an OpenCL C file
    Build(build::Args),
    /// Run a case file, and check what it expects
    Run(run::Args),
    /// Run a case file with every access checked, and show what is wrong with its kernels
    Check(check::Args),
    /// Show the registers, spills and memory that kernels need, on the CPU and on GPUs
    Analyze(analyze::Args),
    /// Time case files, beside other platforms
    Bench(bench::Args),
    /// Run any program with Adamant as its only OpenCL platform
    Exec(exec::Args),
    /// Show Adamant's devices, the LLVM in use, and the other platforms
    Devices(devices::Args),
    /// Compare platforms with the reference interpreter on generated kernels
    Fuzz(fuzz::Args),
    /// Save a program's builds and launches as cases, on any platform
    Record(record::Args),
    /// Run a case on every platform, and say who is wrong
    Diff(diff::Args),
    /// Shrink a case while it fails in the same way
    Reduce(reduce::Args),
    /// Go from a failing kernel or program to a minimal report and a workaround
    Triage(triage::Args),
    /// Print a script that lets a shell complete these commands
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    ManualPages { folder: PathBuf },
    #[command(hide = true, name = adamant_triage::CHILD_COMMAND)]
    Child { scratch: PathBuf },
    #[command(hide = true, name = adamant_triage::process::KEEPER_COMMAND)]
    Keep { scratch: PathBuf },
    #[command(hide = true)]
    Worker {
        #[arg(default_value_t)]
        tool: adamant_compiler::worker::Tool,
    },
}

/// The status when the command itself could not do its work, as for a mistake in its arguments.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let (arguments, build_options) = build::take_options(std::env::args_os());
    let out = &mut io::stdout();
    let result = match Command::parse_from(arguments) {
        Command::Build(args) => build::main(&args, &build_options, out),
        Command::Run(args) => run::main(&args, out),
        Command::Check(args) => check::main(&args, out),
        Command::Analyze(args) => analyze::main(&args, &build_options, out),
        Command::Bench(args) => bench::main(&args, out),
        Command::Exec(args) => exec::main(&args),
        Command::Devices(args) => devices::main(&args, out),
        Command::Fuzz(args) => fuzz::main(&args, out),
        Command::Record(args) => record::main(&args),
        Command::Diff(args) => diff::main(&args, out),
        Command::Reduce(args) => reduce::main(&args, out),
        Command::Triage(args) => triage::main(&args, out),
        Command::Completions { shell } => manual::completions(shell, out),
        Command::ManualPages { folder } => manual::pages(&folder),
        Command::Worker { tool } => Ok(adamant_compiler::worker::serve(tool)),
        Command::Keep { scratch } => {
            adamant_triage::process::keep(&scratch).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
        Command::Child { scratch } => adamant_triage::serve_child(&scratch, &adamant::TABLE)
            .map(|()| ExitCode::SUCCESS)
            .map_err(Into::into),
    };
    result.unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if cause != Some(io::ErrorKind::BrokenPipe) {
            // With standard error closed too, there is no one left to tell.
            let _ = writeln!(io::stderr(), "error: {error:#}");
        }
        adamant_triage::process::interruption().map_or(TROUBLE, |signal| 128 + signal as u8).into()
    })
}
