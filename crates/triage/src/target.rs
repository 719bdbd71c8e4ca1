//! Where a case runs: a platform, and the environment that makes the ICD loader find it.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::{fs, io, path};

/// Replaces the loader's folder of ICD files. `ocl-icd` also takes a library here.
const VENDORS: &str = "OCL_ICD_VENDORS";

/// Adds libraries to those of the folder, in Khronos's loader and from `ocl-icd` 2.3.5 on.
pub(crate) const FILENAMES: &str = "OCL_ICD_FILENAMES";

#[derive(Clone, Debug, Default)]
pub struct Target {
    pub name: String,
    /// Variables to set in the process that runs a case, or with no value, to remove.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// Text in the name of the platform or the device, in any case. The first match is used.
    pub device: String,
    pub is_adamant: bool,
    /// It is the Adamant inside the command, which needs neither a library nor a loader.
    pub is_built_in: bool,
    /// Whatever a run caches or leaves lying is thrown away with it.
    pub is_uncached: bool,
}

impl Target {
    /// `adamant` with the user's own settings, or one of its tiers. For any program but a
    /// [`Runner`](crate::Runner), the loader must still be told of the library, by [`Self::loading`].
    pub fn adamant(name: &str) -> Option<Self> {
        let target = Self {
            name: name.into(),
            device: "adamant".into(),
            is_adamant: true,
            is_built_in: true,
            ..Self::default()
        };
        let on = |devices, tier| {
            target.clone().with("ADAMANT_DEVICES", devices).with("ADAMANT_TIER", tier)
        };
        let tier = |tier| on("cpu", tier);
        Some(match name {
            "adamant" => target,
            "reference" | "baseline" | "optimized" => tier(name).without("ADAMANT_ISA"),
            "avx2" | "sse2" => tier("optimized").with("ADAMANT_ISA", name),
            "tuned" => tier("optimized").with("ADAMANT_PLAN", "0"),
            "tuned-sse2" => tier("optimized").with("ADAMANT_PLAN", "1").with("ADAMANT_ISA", "sse2"),
            "unspecialized" => tier("optimized").with("ADAMANT_SPECIALIZE", "off"),
            "gpu" => target.with("ADAMANT_DEVICES", "gpu"),
            "gpu-general" => on("gpu", "baseline"),
            "gpu-tuned" => on("gpu", "optimized").with("ADAMANT_PLAN", "0"),
            _ => return None,
        })
    }

    /// Whether it is Adamant's first NVIDIA GPU.
    pub fn is_adamant_gpu(&self) -> bool {
        self.is_adamant && self.name.starts_with("gpu")
    }

    /// An `.icd` file, a folder of them, or else part of the name of an installed platform or device.
    pub fn foreign(name: &str) -> io::Result<Self> {
        let target = Self { name: name.into(), ..Self::default() };
        if name.ends_with(".icd") {
            Ok(target.loading(fs::read_to_string(name)?.trim().as_ref()))
        } else if name.contains(path::is_separator) {
            let folder = fs::canonicalize(name)?;
            Ok(target.with(VENDORS, folder).without(FILENAMES))
        } else {
            Ok(Self { device: name.into(), ..target })
        }
    }

    /// The names of Adamant's compiled tiers, at each vector width that this machine can run.
    pub fn compiled_tiers() -> Vec<&'static str> {
        #[cfg(target_arch = "x86_64")]
        let narrower = [
            ("avx2", is_x86_feature_detected!("avx512f")),
            ("sse2", is_x86_feature_detected!("avx2")),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let narrower: [(&str, bool); 0] = [];
        let narrower = narrower.into_iter().filter_map(|(name, differs)| differs.then_some(name));
        ["baseline", "optimized", "tuned"].into_iter().chain(narrower).collect()
    }

    /// A command that runs a program in the target's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (variable, value) in &self.environment {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        command
    }

    /// The same, for a process that has a scratch folder.
    pub(crate) fn command_in(&self, program: impl AsRef<OsStr>, scratch: &path::Path) -> Command {
        let mut command = self.command(program);
        if self.is_uncached {
            command.envs(["XDG_CACHE_HOME", "POCL_CACHE_DIR"].map(|variable| (variable, scratch)));
        }
        command
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((variable.into(), Some(value.as_ref().into())));
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.environment.push((variable.into(), None));
        self
    }

    /// The same target with the disk caches of Adamant, PoCL, NVIDIA, AMD, Mesa and Intel turned off.
    pub fn uncached(self) -> Self {
        Self { is_uncached: true, ..self }
            .with("ADAMANT_CACHE", "off")
            .with("AMD_COMGR_CACHE", "0")
            .with("POCL_KERNEL_CACHE", "0")
            .with("CUDA_CACHE_DISABLE", "1")
            .with("MESA_SHADER_CACHE_DISABLE", "true")
            .with("NEO_CACHE_PERSISTENT", "0")
    }

    /// The same target with this library as the only platform. A loader that reads both variables
    /// lists it twice, which [`Runner::listed_once`](crate::Runner::listed_once) mends.
    pub fn loading(self, library: &OsStr) -> Self {
        Self { is_built_in: false, ..self }.with(VENDORS, library).with(FILENAMES, library)
    }
}
