//! What came of running a case.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    /// What the process wrote to its standard output: the kernels' `printf`.
    pub output: String,
    /// What it wrote to its standard error.
    pub messages: String,
    /// How far it came.
    pub stage: Stage,
    /// The device that it chose, if it came so far.
    pub device: Option<Device>,
    /// After a crash, the platform's part of the call stack, innermost first.
    pub stack: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Starting,
    Building,
    /// The launch with this index, or what leads up to it.
    Launching(usize),
    /// Reading the results and releasing everything.
    Finishing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Finished(Box<Results>),
    /// The build failed, with this log.
    Rejected(String),
    /// The device lacks this requirement of the case.
    Unsupported(String),
    /// The platform could not be found, or a call gave an error.
    Failed(String),
    /// The process ended like this before it was done.
    Crashed(String),
    /// The process was stopped after this long.
    Hung(Duration),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub device: Device,
    pub build_log: String,
    pub build_time: Duration,
    /// For each launch, its time in each round.
    pub launch_times: Vec<Vec<LaunchTime>>,
    /// The final bytes of every object.
    #[serde(with = "in_bulk")]
    pub memory: BTreeMap<String, Vec<u8>>,
}

/// Serde would take a buffer byte by byte.
mod in_bulk {
    use serde::{Deserialize, Deserializer, Serializer};
    use serde_bytes::{ByteBuf, Bytes};

    use super::BTreeMap;

    type Memory = BTreeMap<String, Vec<u8>>;

    pub fn serialize<S: Serializer>(memory: &Memory, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(memory.iter().map(|(name, bytes)| (name, Bytes::new(bytes))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Memory, D::Error> {
        let memory = BTreeMap::<String, ByteBuf>::deserialize(from)?;
        Ok(memory.into_iter().map(|(name, bytes)| (name, bytes.into_vec())).collect())
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LaunchTime {
    /// From enqueueing to completion, by the host's clock.
    pub wall: Duration,
    /// From start to end, by the platform's profiling.
    pub device: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub name: String,
    pub version: String,
    pub driver: String,
    pub compute_units: u32,
    pub memory_bytes: u64,
}

impl Report {
    /// Why no device was found, which is no fault of the case or of a platform.
    pub fn missing_device(&self) -> Option<&str> {
        match (&self.outcome, &self.device) {
            (Outcome::Failed(reason), None) => Some(reason),
            _ => None,
        }
    }

    pub fn results(&self) -> Option<&Results> {
        match &self.outcome {
            Outcome::Finished(results) => Some(results),
            _ => None,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("while starting"),
            Self::Building => f.write_str("while building"),
            Self::Launching(index) => write!(f, "in launch {}", index + 1),
            Self::Finishing => f.write_str("while finishing"),
        }
    }
}

impl Device {
    /// The text in which a platform's name is looked for.
    pub fn label(&self) -> String {
        format!("{}: {}", self.platform, self.name)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished(_) => f.write_str("finished"),
            Self::Rejected(log) => write!(f, "the build failed:\n{}", log.trim_end()),
            Self::Unsupported(feature) => write!(f, "the device lacks {feature}"),
            Self::Failed(reason) => f.write_str(reason),
            Self::Crashed(status) => write!(f, "crashed ({status})"),
            Self::Hung(limit) => write!(f, "not done after {limit:?}"),
        }
    }
}
