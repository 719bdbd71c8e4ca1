//! Where a case runs: a platform, and the environment that makes the ICD loader find it.

use std::ffi::{OsStr, OsString};
use std::path::{self, Path};
use std::{fs, io};

/// Adamant's own targets, with their `ADAMANT_TIER` and `ADAMANT_ISA`.
const TIERS: [(&str, &str, Option<&str>); 5] = [
    ("reference", "reference", None),
    ("baseline", "baseline", None),
    ("optimized", "optimized", None),
    ("avx2", "optimized", Some("avx2")),
    ("sse2", "optimized", Some("sse2")),
];

#[derive(Clone, Debug, Default)]
pub struct Target {
    pub name: String,
    /// Variables to set in the process that runs a case, or with no value, to remove.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// Text in the name of the platform or the device, in any case. The first match is used.
    pub device: String,
    pub is_adamant: bool,
}

impl Target {
    /// The target that a user's word stands for: `adamant`, one of its tiers, an `.icd` file or a
    /// folder of them, or else part of the name of an installed platform or device. `library` is
    /// Adamant's.
    pub fn named(name: &str, library: &Path) -> io::Result<Self> {
        let target = Self { name: name.into(), ..Self::default() };
        let tier = TIERS.iter().find(|(tier, ..)| *tier == name);
        if name == "adamant" || tier.is_some() {
            let target = Self { device: "adamant".into(), is_adamant: true, ..target };
            let target = target.loading(library.as_os_str());
            return Ok(match tier {
                Some(&(_, tier, Some(isa))) => {
                    target.with("ADAMANT_TIER", tier).with("ADAMANT_ISA", isa)
                }
                Some(&(_, tier, None)) => target.with("ADAMANT_TIER", tier).without("ADAMANT_ISA"),
                None => target,
            });
        }
        if name.ends_with(".icd") {
            Ok(target.loading(fs::read_to_string(name)?.trim().as_ref()))
        } else if name.contains(path::is_separator) {
            let folder = fs::canonicalize(name)?;
            Ok(target.with("OCL_ICD_VENDORS", folder).without("OCL_ICD_FILENAMES"))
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
        ["baseline", "optimized"].into_iter().chain(narrower).collect()
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((variable.into(), Some(value.as_ref().into())));
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.environment.push((variable.into(), None));
        self
    }

    /// The same target with the disk caches of Adamant, PoCL, NVIDIA, Mesa and Intel turned off.
    pub fn uncached(self) -> Self {
        self.with("ADAMANT_CACHE", "off")
            .with("POCL_KERNEL_CACHE", "0")
            .with("CUDA_CACHE_DISABLE", "1")
            .with("MESA_SHADER_CACHE_DISABLE", "true")
            .with("NEO_CACHE_PERSISTENT", "0")
    }

    fn loading(self, library: &OsStr) -> Self {
        let set = |target: Self, (variable, value)| target.with(variable, value);
        loader_environment(library).into_iter().fold(self, set)
    }
}

/// The variables that make an ICD loader offer this library and no other. `ocl-icd` takes a library
/// in the first; Khronos's loader finds no folder there, and takes it from the second.
pub fn loader_environment(library: &OsStr) -> [(&'static str, &OsStr); 2] {
    [("OCL_ICD_VENDORS", library), ("OCL_ICD_FILENAMES", library)]
}
