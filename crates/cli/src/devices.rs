//! `adamant devices`

use std::io::Write;
use std::process::ExitCode;

use adamant_triage::{Device, Outcome, Target};
use anyhow::Result;

use crate::installation;

pub fn main(out: &mut impl Write) -> Result<ExitCode> {
    let runner = installation::runner()?;
    let ours = runner.devices(&installation::target("adamant")?)?;
    writeln!(out, "{}", installation::library()?.display())?;
    list(&ours, out)?;
    for line in adamant_cpu::CpuDevice::new().status().to_string().lines() {
        writeln!(out, "    {line}")?;
    }
    writeln!(out, "\nInstalled platforms")?;
    list(&runner.devices(&Target::default())?, out)?;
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
