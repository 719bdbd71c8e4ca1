//! The manual pages and shell completions, which are made from the arguments' own descriptions.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

pub const CONVENTIONS: &str = "\
The status is 0 if all is well, 1 if the kernel or a platform is at fault, and 2 if the command could not do its \
work. `exec` and `record` pass on their program's status.

Set ADAMANT_LOG=1 to have errors and compiles explained, in any program that uses Adamant.";

/// The command without the subcommands that only Adamant itself runs, which shells would offer.
fn public_command() -> clap::Command {
    let all = crate::Command::command();
    let public = all.get_subcommands().filter(|command| !command.is_hide_set());
    clap::Command::new("adamant")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .after_long_help(CONVENTIONS)
        .subcommand_required(true)
        .subcommands(public.cloned())
}

pub fn completions(shell: Shell, out: &mut impl Write) -> Result<ExitCode> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public_command(), "adamant", &mut script);
    out.write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn pages(folder: &Path) -> Result<ExitCode> {
    clap_mangen::generate_to(public_command(), folder)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
