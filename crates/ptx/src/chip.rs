//! The generations of NVIDIA's GPUs.

use std::fmt;
use std::str::FromStr;

use adamant_passes::gpu::abi::WARP_SIZE;
use serde::{Deserialize, Serialize};

/// A compute capability, such as 90 for `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sm(u32);

impl Sm {
    /// Volta, the first whose threads make progress independently.
    pub const OLDEST: Self = Self(70);
    /// Hopper. Nothing newer is used, so its PTX serves every later chip.
    pub const NEWEST_PTX: Self = Self(90);

    pub fn new(number: u32) -> Option<Self> {
        (Self::OLDEST.0..1000).contains(&number).then_some(Self(number))
    }

    /// The generation whose PTX this chip is given.
    pub(crate) fn ptx(self) -> Self {
        let known = [Self::NEWEST_PTX, Self(89), Self(86), Self(80), Self(75)];
        known.into_iter().find(|&known| known <= self).unwrap_or(Self::OLDEST)
    }

    /// How many warps a quarter of a multiprocessor holds, if each thread has so many registers.
    pub fn occupancy(self, registers: u64) -> u64 {
        const REGISTERS: u64 = 16 << 10;
        let most = match self.0 {
            75 => 8,
            86..=89 | 110.. => 12,
            _ => 16,
        };
        most.min(REGISTERS / (registers.max(1).next_multiple_of(8) * u64::from(WARP_SIZE)))
    }
}

impl FromStr for Sm {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix("sm_").and_then(|digits| digits.parse().ok());
        number.and_then(Self::new).ok_or("expected sm_70 or later")
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}
