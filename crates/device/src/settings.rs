//! What the user may choose. `docs/settings.md` describes each variable.

use std::ffi::OsString;
use std::path::PathBuf;

use adamant_compiler::cache::Cache;
use adamant_compiler::worker::Limits;
use adamant_compiler::{host_isa, supports};
use adamant_ir::Isa;
use adamant_passes::abi::SUB_GROUP_SIZE;
use adamant_passes::gpu::abi::WARP_SIZE;

/// A way to run kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Baseline,
    Optimized,
    Reference,
}

/// Whether code is made for the facts of each launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Specialize {
    #[default]
    On,
    /// Every launch runs the code that assumes nothing.
    Off,
    /// Not even a forced tier makes that code, so a build generates none.
    Only,
}

/// Which devices the platform lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Devices {
    /// The CPU, and then each GPU.
    #[default]
    All,
    Cpu,
    Gpu,
}

/// How the plan for optimised code is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Planning {
    /// By an estimate, and then by timing others while the kernel is hot.
    #[default]
    Timed,
    Estimated,
    /// At once for the launch's integers, by whichever plan this seed picks.
    Sampled(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub devices: Devices,
    /// With none, kernels start on the baseline and move on when that is worth it.
    pub tier: Option<Tier>,
    pub specialize: Specialize,
    /// The CPU's. Only the reference can have a GPU's, so as to judge one.
    pub sub_group_size: u32,
    pub isa: Isa,
    pub planning: Planning,
    pub cache_folder: Option<PathBuf>,
    /// With none, the `adamant` command that goes with this library.
    pub worker: Option<PathBuf>,
    pub worker_limits: Limits,
    /// With none, as many as the process's affinity and quota allow.
    pub threads: Option<u32>,
    /// The most bytes of memory that a device reports. With none, all that the process may use.
    pub memory: Option<u64>,
    /// A variable whose value means nothing. Every build fails with this message, so that a slip
    /// never passes for the setting that was meant.
    pub mistake: Option<String>,
}

const MOST_THREADS: u32 = 4096;
/// Half of this is the largest allocation, for which OpenCL 1.2 demands 128 MiB.
const LEAST_MEBIBYTES: u32 = 256;

impl Settings {
    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// Reads the variables that `lookup` gives. An empty one counts as unset.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Self {
        let mut reader = Reader { lookup: &lookup, mistake: None };
        let devices = reader.read("ADAMANT_DEVICES", "all, cpu or gpu", |text| text.parse().ok());
        let tier = reader
            .read("ADAMANT_TIER", "baseline, optimized or reference", |text| text.parse().ok());
        let specialize =
            reader.read("ADAMANT_SPECIALIZE", "on, off or only", |text| text.parse().ok());
        let (usual, valid) = (SUB_GROUP_SIZE.into(), "16, or on the reference 32");
        let sub_group_size = reader.read("ADAMANT_SUB_GROUP", valid, |text| {
            let is_valid =
                |&size: &u32| size == usual || (size, tier) == (WARP_SIZE, Some(Tier::Reference));
            text.parse().ok().filter(is_valid)
        });
        let widest = host_isa();
        let isas = [Isa::Sse2, Isa::Avx2, Isa::Avx512, Isa::Neon].into_iter();
        let isas: Vec<_> = isas.filter(|&isa| supports(isa)).map(|isa| isa.to_string()).collect();
        let isa = reader.read(
            "ADAMANT_ISA",
            &format!("{} on this processor", isas.join(" or ")),
            |text| text.parse().ok().filter(|&isa| supports(isa)),
        );
        let planning =
            reader.read("ADAMANT_PLAN", "timed, estimated or a number", |text| match text {
                "timed" => Some(Planning::Timed),
                "estimated" => Some(Planning::Estimated),
                _ => text.parse().ok().map(Planning::Sampled),
            });
        let uses_cache = reader.read("ADAMANT_CACHE", "on or off", |text| match text {
            "on" => Some(true),
            "off" => Some(false),
            _ => None,
        });
        let threads = reader.read("ADAMANT_THREADS", &format!("1 to {MOST_THREADS}"), |text| {
            text.parse().ok().filter(|count| (1..=MOST_THREADS).contains(count))
        });
        let valid = format!("a number of MiB, {LEAST_MEBIBYTES} or more");
        let mebibytes = reader.read("ADAMANT_MEMORY", &valid, |text| {
            text.parse().ok().filter(|&count| count >= LEAST_MEBIBYTES)
        });
        Self {
            devices: devices.unwrap_or_default(),
            tier,
            specialize: specialize.unwrap_or_default(),
            sub_group_size: sub_group_size.unwrap_or(usual),
            isa: isa.unwrap_or(widest),
            planning: planning.unwrap_or_default(),
            cache_folder: uses_cache.unwrap_or(true).then(Cache::default_folder).flatten(),
            // The host may change its folder before the worker is first needed.
            worker: lookup("ADAMANT_WORKER").and_then(|path| std::path::absolute(path).ok()),
            worker_limits: Limits::default(),
            threads,
            memory: mebibytes.map(|count: u32| u64::from(count) << 20),
            mistake: reader.mistake,
        }
    }
}

struct Reader<'a> {
    lookup: &'a dyn Fn(&str) -> Option<OsString>,
    mistake: Option<String>,
}

impl Reader<'_> {
    fn read<T>(&mut self, name: &str, valid: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = (self.lookup)(name).filter(|text| !text.is_empty())?;
        let value = parse(&text.to_string_lossy());
        if value.is_none() {
            self.mistake = Some(format!("{name} is `{}`, but must be {valid}", text.display()));
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: &str, value: &str) -> Settings {
        Settings::from_variables(|name| (name == variable).then(|| value.into()))
    }

    #[test]
    fn values_are_read_and_slips_are_named() {
        assert_eq!(with("ADAMANT_TIER", "reference").tier, Some(Tier::Reference));
        assert_eq!(with("ADAMANT_TIER", ""), with("", ""));
        assert_eq!(with("ADAMANT_CACHE", "off").cache_folder, None);
        assert_eq!(with("ADAMANT_THREADS", "3").threads, Some(3));
        assert_eq!(
            with("ADAMANT_TIER", "fast").mistake.unwrap(),
            "ADAMANT_TIER is `fast`, but must be baseline, optimized or reference"
        );
        let foreign = if host_isa() == Isa::Neon { "sse2" } else { "neon" };
        assert!(with("ADAMANT_ISA", foreign).mistake.unwrap().ends_with("on this processor"));
        assert!(with("ADAMANT_THREADS", "0").mistake.is_some());
        assert_eq!(with("ADAMANT_MEMORY", "512").memory, Some(512 << 20));
        assert!(with("ADAMANT_MEMORY", "2G").mistake.is_some());
    }
}
