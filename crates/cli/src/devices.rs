//! `adamant devices`

use std::io::Write;
use std::process::ExitCode;

use adamant_triage::{Device, Outcome, Target};
use anyhow::Result;
use serde_json::json;

use crate::installation;

#[derive(clap::Args)]
pub struct Args {
    /// Print the devices as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let runner = installation::runner()?;
    let ours = runner.devices(&installation::target("adamant")?)?;
    let installed = runner.devices(&Target::default())?;
    let (library, status) =
        (installation::library(), adamant_cpu::CpuDevice::new().status().to_string());
    if args.json {
        let listed = |devices: &Result<Vec<Device>, Outcome>| match devices {
            Ok(devices) => json!({ "devices": devices, "error": null }),
            Err(outcome) => json!({ "devices": [], "error": outcome.to_string() }),
        };
        let all = json!({
            "library": library.ok().map(|path| path.display().to_string()),
            "status": Vec::from_iter(status.lines()),
            "adamant": listed(&ours),
            "installed": listed(&installed),
        });
        writeln!(out, "{all:#}")?;
    } else {
        match library {
            Ok(path) => writeln!(out, "{}", path.display())?,
            Err(error) => writeln!(out, "Other programs cannot use Adamant: {error}")?,
        }
        list(&ours, out)?;
        status.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
        writeln!(out, "\nInstalled platforms")?;
        list(&installed, out)?;
    }
    let works = ours.is_ok_and(|devices| !devices.is_empty());
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(devices: &Result<Vec<Device>, Outcome>, out: &mut impl Write) -> std::io::Result<()> {
    match devices {
        Err(outcome) => writeln!(out, "  {outcome}"),
        Ok(devices) if devices.is_empty() => writeln!(out, "  no device"),
        Ok(devices) => devices.iter().try_for_each(|device| {
            let Device { platform, name, version, driver, compute_units, memory_bytes } = device;
            let memory = *memory_bytes as f64 / f64::from(1 << 30);
            writeln!(out, "  {platform}: {name}\n    {version}, driver {driver}")?;
            writeln!(out, "    {compute_units} compute units, {memory:.1} GiB")
        }),
    }
}
