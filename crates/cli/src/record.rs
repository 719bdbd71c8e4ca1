//! `adamant record`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use adamant_triage::Target;
use adamant_triage::process::{self, Ending, Limits};
use adamant_triage::recording::{Index, Recorder};
use anyhow::{Context, Result};

use crate::files::make_empty_folder;
use crate::units::{parse_size, parse_time};
use crate::{children, installation};

/// What `timeout` exits with.
const STOPPED: i32 = 124;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the cases, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Offer the program only this one: Adamant, a tier, an .icd file or a folder of them
    #[arg(long, value_name = "P")]
    platform: Option<String>,
    /// Stop the program after this long
    #[arg(long, default_value = "1h", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Stop it if it uses more memory [default: three quarters of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    #[command(flatten)]
    bounds: Bounds,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct Bounds {
    /// The most that a program's cases may fill
    #[arg(long, default_value = "256M", value_name = "SIZE", value_parser = parse_size)]
    max_size: u64,
    /// The most launches of one kernel that are recorded
    #[arg(long, default_value_t = 32, value_name = "N")]
    max_launches: u32,
}

pub fn main(args: &Args) -> Result<ExitCode> {
    let target = args.platform.as_deref().map(children::target).transpose()?.unwrap_or_default();
    make_empty_folder(&args.output)?;
    let (ending, _) =
        record(&args.command, &args.output, target, (args.timeout, args.memory), &args.bounds)?;
    let status = match ending {
        Ending::Exited(status) => status,
        Ending::Signalled { number, .. } => 128 + number,
        Ending::OutOfTime(_) | Ending::OutOfMemory(_) => STOPPED,
    };
    Ok((status as u8).into())
}

/// Records a program, and says on standard error what came of it.
pub fn record(
    command: &[OsString],
    folder: &Path,
    target: Target,
    (time, memory): (Duration, Option<u64>),
    bounds: &Bounds,
) -> Result<(Ending, Index)> {
    let limits =
        Limits { time, memory: memory.unwrap_or_else(|| process::machine_memory() / 4 * 3) };
    let (program, layer) = (installation::runner()?.program, installation::recording_layer()?);
    // Should the program be this command, it must go through the loader too.
    let target = installation::for_program(target)?
        .with(installation::LIBRARY_VARIABLE, installation::library()?);
    let ending = Recorder { program, layer, target, limits }.record(
        command,
        folder,
        &Index::new(bounds.max_size, bounds.max_launches),
    );
    let index =
        Index::read(folder).with_context(|| format!("cannot record in {}", folder.display()))?;
    if ending.is_err() && index.cases.is_empty() {
        index.discard(folder)?;
        return Ok((ending?, index));
    }
    if let Some(ending) = ending.as_ref().ok().filter(|&ending| *ending != Ending::Exited(0)) {
        eprintln!("adamant: {} ended: {ending}", command[0].display());
    }
    let launches = index.cases.iter().filter(|entry| entry.kernel.is_some()).count();
    let repeats: u64 = index.cases.iter().map(|entry| entry.count - 1).sum();
    let (builds, size) = (index.cases.len() - launches, index.bytes.div_ceil(1024));
    eprintln!(
        "adamant: recorded {builds} builds and {launches} launches, {size} KiB; {repeats} repeats were merged"
    );
    for (reason, count) in &index.skipped {
        eprintln!("adamant: {count} were left out, since {reason}");
    }
    if index.cases.is_empty() && index.skipped.is_empty() {
        eprintln!(
            "adamant: the program built no OpenCL source, or its loader does not support OPENCL_LAYERS"
        );
    }
    Ok((ending?, index))
}
