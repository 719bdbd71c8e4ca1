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

    /// This plan spelt out, and then those that differ from it in one choice. `open` has the
    /// tactics that make a difference to the code.
    pub fn with_rivals(&self, ranked: &[Packing], open: &[Tactic]) -> Vec<Self> {
        let spelt = |packing, flipped: Option<Tactic>| {
            let used = |&tactic: &Tactic| self.uses(tactic) != (flipped == Some(tactic));
            let mut tactics: Vec<Tactic> = open.iter().copied().filter(used).collect();
            tactics.sort_unstable();
            Self::Given(packing, tactics)
        };
        let own = self.packing(ranked);
        let packings = ranked.iter().filter(|&&packing| packing != own).take(RIVAL_PACKINGS);
        let repacked = packings.map(|&packing| match packing {
            Packing::SCALAR => Self::Given(packing, Vec::new()),
            _ => spelt(packing, None),
        });
        let flipped = open.iter().map(|&tactic| spelt(own, Some(tactic)));
        std::iter::once(spelt(own, None)).chain(flipped).chain(repacked).collect()
    }
}
