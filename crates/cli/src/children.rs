//! The options and platforms of the commands that run vendors' code again and again.

use std::num::NonZero;
use std::thread;
use std::time::Duration;

use adamant_triage::diff::Differ;
use adamant_triage::reference::Reference;
use adamant_triage::{Runner, Target};
use anyhow::{Result, anyhow};

use crate::installation;
use crate::units::{parse_size, parse_time};

/// The checker is slower than any platform, so it gets at least this long.
const CHECK_TIME: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Children {
    /// A run that takes longer is a hang
    #[arg(long, default_value = "1m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// The memory that a run may use, besides the case's own data
    #[arg(long, default_value = "4G", value_name = "SIZE", value_parser = parse_size)]
    memory: u64,
    /// Runs at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Children {
    pub fn runner(&self) -> Result<Runner> {
        Ok(Runner {
            time_limit: self.timeout,
            memory_limit: self.memory,
            ..installation::runner()?
        })
    }

    pub fn jobs(&self) -> Result<usize> {
        Ok(self.jobs.map_or_else(thread::available_parallelism, Ok)?.get())
    }

    pub fn differ(&self, repeats: u32) -> Result<Differ> {
        let reference = reference(self.timeout)?;
        Ok(Differ { runner: self.runner()?, reference, repeats, jobs: self.jobs()? })
    }
}

pub fn reference(timeout: Duration) -> Result<Reference> {
    let runner = Runner { time_limit: timeout.max(CHECK_TIME), ..installation::runner()? };
    Ok(Reference { runner, target: target("baseline")?, steps: None, unchecked_time: timeout })
}

pub fn target(name: &str) -> Result<Target> {
    Ok(installation::target(name)?.uncached())
}

/// The platforms that are named, or else every installed device and Adamant.
pub fn targets(names: &[String], runner: &Runner) -> Result<Vec<Target>> {
    if !names.is_empty() {
        return names.iter().map(|name| target(name)).collect();
    }
    let devices = runner.devices(&Target::default().uncached())?;
    let devices = devices.map_err(|outcome| {
        anyhow!("cannot list the platforms: {outcome}; name one with --platform")
    })?;
    let mut labels: Vec<_> =
        devices.iter().filter(|it| it.platform != "Adamant").map(|it| it.label()).collect();
    labels.dedup();
    let installed = labels.into_iter().map(|label| Target {
        name: label.clone(),
        device: label,
        ..Target::default()
    });
    Ok(installed.map(Target::uncached).chain([target("adamant")?]).collect())
}
