//! Choosing which edits to try together.
//!
//! This is generalised binary splitting (Hwang, *A method for detecting all defective members in a
//! population by group testing*, 1972): try as many as are likely to succeed half of the time, and halve
//! a batch that fails until one edit is to blame. The share of edits that fail is estimated on the way.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::f64::consts::LN_2;

use super::draft::{Edit, Key};

#[derive(Clone)]
pub(super) struct Search {
    /// With the size of the source at the time.
    pub refused: HashMap<Key, usize>,
    /// Edits that are known to fail together.
    suspects: HashSet<Key>,
    /// The edits that have succeeded, with a guess to start from.
    successes: f64,
    failures: f64,
}

impl Search {
    pub fn new(edits: &[Edit], refused: HashMap<Key, usize>, boldness: f64) -> Self {
        let open = edits.iter().filter(|edit| !refused.contains_key(&edit.key)).count();
        Self {
            refused,
            suspects: HashSet::new(),
            successes: boldness * open as f64 / LN_2,
            failures: 0.0,
        }
    }

    /// The first open edits that do not overlap.
    pub fn batch<'e>(&self, edits: &'e [Edit], invalid: &HashSet<Key>) -> Vec<&'e Edit> {
        let open = || {
            edits
                .iter()
                .filter(|it| !self.refused.contains_key(&it.key) && !invalid.contains(&it.key))
        };
        let suspects: Vec<_> = open().filter(|edit| self.suspects.contains(&edit.key)).collect();
        match suspects.len() {
            0 => disjoint(open(), (LN_2 * self.successes / (self.failures + 1.0)).round() as usize),
            count => disjoint(suspects.into_iter(), count / 2),
        }
    }

    pub fn fail(&mut self, batch: Vec<Key>, size: usize) {
        self.suspects = HashSet::from_iter(batch);
        if self.suspects.len() == 1 {
            self.refused.extend(self.suspects.drain().map(|key| (key, size)));
            self.failures += 1.0;
        }
    }

    /// The last suspect gives the candidate that failed before, so blaming it costs no test.
    pub fn succeed(&mut self, batch: &[Key]) {
        batch.iter().for_each(|key| _ = self.suspects.remove(key));
        self.successes += batch.len() as f64;
    }
}

fn disjoint<'e>(edits: impl Iterator<Item = &'e Edit>, count: usize) -> Vec<&'e Edit> {
    // The end of each claimed range, by its start.
    let mut claimed = BTreeMap::new();
    let claim = |edit: &&Edit| {
        let ranges = edit.ranges();
        let is_taken = |range: &std::ops::Range<usize>| {
            claimed.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
        };
        let is_free = !ranges.iter().any(is_taken);
        for range in ranges.into_iter().filter(|_| is_free) {
            if claimed.range(..=range.start).next_back().is_none_or(|(_, &end)| end < range.end) {
                claimed.insert(range.start, range.end);
            }
        }
        is_free
    };
    edits.filter(claim).take(count.max(1)).collect()
}
