//! The choices that shape a kernel's code and leave its results alone.
//!
//! An estimate makes them first. It cannot know the data or the processor's quirks, so a hot kernel
//! then tries the neighbouring plans, and keeps whichever is timed to be fastest.

use serde::{Deserialize, Serialize};

use crate::vectorise::Packing;

/// How many other packings are worth a trial.
const RIVAL_PACKINGS: usize = 4;

/// A departure from what is usually best.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
pub enum Tactic {
    #[strum(to_string = "stores that bypass the cache")]
    StreamStores,
    #[strum(to_string = "more unrolling")]
    UnrollMore,
    #[strum(to_string = "gathers as single loads")]
    SplitGathers,
    #[strum(to_string = "walks down columns as written")]
    KeepColumnWalks,
    #[strum(to_string = "walks along rows as written")]
    KeepRowWalks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Plan {
    #[default]
    Estimated,
    /// The tactics are sorted.
    Given(Packing, Vec<Tactic>),
    /// The plan that this number happens to pick, so that tests can reach them all.
    Sampled(u64),
}

impl Plan {
    pub fn uses(&self, tactic: Tactic) -> bool {
        match self {
            Self::Estimated => false,
            Self::Given(_, tactics) => tactics.contains(&tactic),
            Self::Sampled(bits) => bits >> (32 + tactic as u32) & 1 == 1,
        }
    }

    /// `ranked` has the packings that could serve, the likeliest first.
    pub fn packing(&self, ranked: &[Packing]) -> Packing {
        match *self {
            Self::Given(packing, _) if ranked.contains(&packing) => packing,
            Self::Sampled(bits) => ranked[bits as u32 as usize % ranked.len()],
            _ => ranked[0],
        }
    }

    /// This plan spelt out. `open` has the tactics that make a difference to the code.
    pub fn outcome(&self, ranked: &[Packing], open: &[Tactic]) -> Planned {
        let packing = self.packing(ranked);
        let mut tactics: Vec<Tactic> =
            open.iter().copied().filter(|&tactic| self.uses(tactic)).collect();
        tactics.sort_unstable();
        let packings = ranked.iter().take(RIVAL_PACKINGS + 1).filter(|&&other| other != packing);
        let mut changes: Vec<Change> = packings
            .copied()
            .map(Change::Repack)
            .chain(open.iter().copied().map(Change::Flip))
            .collect();
        // Unrolling changes which packing is best.
        changes.sort_by_key(|&change| change != Change::Flip(Tactic::UnrollMore));
        Planned { packing, tactics, changes }
    }
}

/// The choices that some code was made by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Planned {
    pub packing: Packing,
    pub tactics: Vec<Tactic>,
    /// What may yet make it faster, in the order in which to try it.
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    Repack(Packing),
    Flip(Tactic),
}

impl Planned {
    pub const fn only(packing: Packing) -> Self {
        Self { packing, tactics: Vec::new(), changes: Vec::new() }
    }

    pub fn changed(&self, change: Change) -> Plan {
        let mut tactics = self.tactics.clone();
        match change {
            Change::Repack(packing) => return Plan::Given(packing, tactics),
            Change::Flip(tactic) => match tactics.binary_search(&tactic) {
                Ok(index) => drop(tactics.remove(index)),
                Err(index) => tactics.insert(index, tactic),
            },
        }
        Plan::Given(self.packing, tactics)
    }
}
