//! What a checked device is told of an object's flags and mappings.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;

use super::Memory;
use crate::device::{Exposure, Restriction, Rule};

/// The mapped parts of an object and of all its views.
pub(super) type Mapped = Vec<(Range<u64>, Rule)>;

impl Memory {
    pub(super) fn note_mapping(self: &Arc<Self>, addresses: Range<u64>, flags: cl_map_flags) {
        let driver = &self.context.home().driver;
        if !driver.is_checked() {
            return;
        }
        let rule =
            if flags == CL_MAP_READ { Rule::MappedForReading } else { Rule::MappedForWriting };
        self.expose(&addresses, rule);
        self.root().mapped.lock().push((addresses, rule));
    }

    pub(super) fn note_unmapping(self: &Arc<Self>, address: u64) {
        let mut mapped = self.root().mapped.lock();
        if let Some(index) = mapped.iter().rposition(|(addresses, _)| addresses.start == address) {
            // Again, since commands that were waiting at the first time have since had their turn.
            let (addresses, rule) = mapped.remove(index);
            self.expose(&addresses, rule);
        }
    }

    fn expose(&self, addresses: &Range<u64>, rule: Rule) {
        if rule == Rule::MappedForWriting {
            self.context.home().driver.expose(addresses.clone(), Exposure::MappedForWriting);
        }
    }

    /// What a launch that is enqueued now must not do with this object as an argument.
    pub(crate) fn restrictions(
        self: &Arc<Self>,
        argument: usize,
    ) -> impl Iterator<Item = Restriction> {
        let mut rules = self.root().mapped.lock().clone();
        rules.extend((!self.flags.kernels_write()).then(|| (self.addresses(), Rule::ReadOnly)));
        rules.extend((!self.flags.kernels_read()).then(|| (self.addresses(), Rule::WriteOnly)));
        rules.into_iter().map(move |(addresses, rule)| Restriction { argument, addresses, rule })
    }
}
