//! What work-items have told each other through atomics.
//!
//! Vector clocks would have an entry for each of millions of work-items. Here a release adds its own
//! times to a log of the location, and an acquire notes only how long that log is. The logs are
//! searched when two accesses conflict. Past a limit a work-item counts as knowing everything, so a
//! race may be missed, but none is made up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use adamant_runtime::sync::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::races::{Record, Stamps, Time};

/// The most locations that one work-item, group or log keeps track of.
const MOST_KNOWN: usize = 32;
/// The most entries in all the logs of a launch.
const MOST_ENTRIES: usize = 1 << 21;
/// The most logs that one search visits.
const MOST_VISITS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub address: u64,
    /// The one group that can hear of it, if its scope is no wider.
    pub group: Option<u64>,
}

/// For a work-item, its sub-group and its group, and for each space: the time before which their
/// accesses are handed on.
pub type Release = [[Time; 2]; 3];

/// How much of each location's log has been acquired.
#[derive(Clone, Default)]
pub struct Knowledge {
    lengths: SmallVec<[(Location, u64); 1]>,
    is_boundless: bool,
}

impl Knowledge {
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty() && !self.is_boundless
    }

    pub fn has_acquired(&self, address: u64) -> bool {
        self.lengths.iter().any(|(location, _)| location.address == address)
    }

    /// Returns whether that was news.
    fn learn(&mut self, location: Location, length: u64, most: usize) -> bool {
        let count = self.lengths.len();
        match self.lengths.iter_mut().find(|known| known.0 == location) {
            Some(known) if known.1 >= length => return false,
            Some(known) => known.1 = length,
            None if count < most => self.lengths.push((location, length)),
            None => self.is_boundless = true,
        }
        true
    }

    pub fn join(&mut self, other: &Self) {
        self.is_boundless |= other.is_boundless;
        for &(location, length) in &other.lengths {
            self.learn(location, length, MOST_KNOWN);
        }
    }
}

#[derive(Default)]
struct Tables {
    /// Each log's length, and what those who added to it knew.
    logs: FxHashMap<Location, (u64, Knowledge)>,
    /// For a work-item, sub-group or group in a log: where it first appears, and its latest times.
    entries: FxHashMap<(Location, usize, Record), (u64, [Time; 2])>,
}

/// The logs of one launch.
#[derive(Default)]
pub struct Log {
    tables: Mutex<Tables>,
    is_used: AtomicBool,
}

impl Log {
    pub fn release(
        &self,
        location: Location,
        own: Record,
        stamps: &Stamps,
        times: &Release,
        known: &Knowledge,
    ) {
        if !self.is_used.load(SeqCst) {
            self.is_used.store(true, SeqCst);
        }
        let Tables { logs, entries } = &mut *self.tables.lock();
        if entries.len() >= MOST_ENTRIES {
            return;
        }
        let (length, inherited) = logs.entry(location).or_default();
        *length += 1;
        inherited.join(known);
        for (level, times) in times.iter().enumerate().filter(|(_, times)| **times != [0; 2]) {
            let key = (location, level, own & stamps.masks[level]);
            let (_, latest) = entries.entry(key).or_insert((*length, *times));
            *latest = [0, 1].map(|space| latest[space].max(times[space]));
        }
    }

    pub fn acquire(&self, address: u64, group: u64, known: &mut Knowledge) {
        if !self.is_used.load(SeqCst) {
            return;
        }
        let tables = self.tables.lock();
        known.is_boundless |= tables.entries.len() >= MOST_ENTRIES;
        for location in [None, Some(group)].map(|group| Location { address, group }) {
            if let Some(&(length, _)) = tables.logs.get(&location) {
                known.learn(location, length, MOST_KNOWN);
            }
        }
    }

    /// Whether an access to this space was handed on to one who has all this knowledge.
    pub fn orders(
        &self,
        record: Record,
        space: usize,
        stamps: &Stamps,
        known: [&Knowledge; 2],
    ) -> bool {
        if known.iter().all(|known| known.is_empty()) {
            return false;
        }
        let tables = self.tables.lock();
        let (mut visited, mut pending) = (Knowledge::default(), Vec::from(known));
        while let Some(known) = pending.pop() {
            for &(location, length) in &known.lengths {
                if !visited.learn(location, length, MOST_VISITS) {
                    continue;
                }
                let hands_on = |(level, mask): (usize, &u64)| {
                    let entry = tables.entries.get(&(location, level, record & mask));
                    entry.is_some_and(|&(first, times)| first <= length && record < times[space])
                };
                if visited.is_boundless || stamps.masks.iter().enumerate().any(hands_on) {
                    return true;
                }
                pending.extend(tables.logs.get(&location).map(|log| &log.1));
            }
            if known.is_boundless {
                return true;
            }
        }
        false
    }
}
