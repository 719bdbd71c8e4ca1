//! How kernels will run, and why.

use std::fmt;
use std::path::PathBuf;

use crate::Settings;

/// It displays as lines of `name: value`.
#[derive(Clone, Debug)]
pub struct Status {
    pub settings: Settings,
    /// The LLVM library that a worker has just loaded, or why there can be no optimised code.
    pub llvm: Result<String, String>,
    /// The folder of the disk cache, or why none is used.
    pub cache: Result<PathBuf, String>,
    /// Why a kernel of this process last failed to get optimised code.
    pub last_failure: Option<String>,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.settings.tier, &self.llvm) {
            (Some(tier), _) => writeln!(f, "tier: {tier}, forced by ADAMANT_TIER")?,
            (None, Ok(_)) => writeln!(f, "tier: baseline, then optimized")?,
            (None, Err(_)) => writeln!(f, "tier: baseline only, which is several times slower")?,
        }
        writeln!(f, "vectors: {}", self.settings.isa)?;
        match &self.llvm {
            Ok(name) => writeln!(f, "LLVM: {name}")?,
            Err(reason) => writeln!(f, "LLVM: none, because {reason}")?,
        }
        match &self.cache {
            Ok(folder) => write!(f, "cache: {}", folder.display())?,
            Err(reason) => write!(f, "cache: {reason}")?,
        }
        let notes = [("last failure", &self.last_failure), ("error", &self.settings.mistake)];
        for (name, note) in notes {
            if let Some(note) = note {
                write!(f, "\n{name}: {note}")?;
            }
        }
        Ok(())
    }
}
