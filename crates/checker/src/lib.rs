//! The kernel checker. `docs/debugging.md` says what it finds.
//!
//! [`instrument`] rewrites a kernel's unoptimised IR so that each value carries which of its bits are
//! unset, and each access, barrier and fault calls a hook. Cranelift compiles the result. [`run`]
//! holds the hooks, and runs each work-item as a fibre, so that it may wait anywhere.
//!
//! No pass sees a kernel before it is instrumented, but for the one that puts variables in registers.
//! So a fault is reported even where an optimiser would have removed it.

mod abi;
mod allocations;
mod instrument;
mod places;
mod run;
mod variables;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

use adamant_findings::Finding;
use adamant_runtime::sync::Mutex;
use rustc_hash::FxHashSet;

pub use self::allocations::{Allocations, Registration};
pub use self::instrument::{Instrumented, instrument};
pub use self::run::{Launch, Print, Request};

/// What all the launches of a process share.
pub struct Checker {
    file: PathBuf,
    /// The budget of each work-group.
    steps: u64,
    /// The identity of each finding so far.
    written: Mutex<FxHashSet<String>>,
    pub allocations: Allocations,
}

impl Checker {
    pub fn new(file: PathBuf, steps: u64) -> Self {
        Self { file, steps, written: Mutex::default(), allocations: Allocations::default() }
    }

    /// One with the same settings, which knows nothing yet.
    pub fn afresh(&self) -> Self {
        Self::new(self.file.clone(), self.steps)
    }

    /// Appends a finding unless it is a repeat. One write keeps it whole among other processes'.
    fn record(&self, finding: &Finding) -> io::Result<()> {
        if !self.written.lock().insert(finding.identity()) {
            return Ok(());
        }
        let mut file = OpenOptions::new().append(true).create(true).open(&self.file)?;
        file.write_all(finding.to_line().as_bytes())
    }
}
