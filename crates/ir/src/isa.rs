//! The vector instruction sets that CPU code is generated for.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    /// Any x86-64 processor.
    Sse2,
    /// x86-64 level 3: AVX2, FMA, F16C and BMI.
    Avx2,
    /// x86-64 level 4: AVX-512 F, BW, DQ and VL.
    Avx512,
    /// Any AArch64 processor.
    Neon,
}

impl Isa {
    /// The 32-bit lanes in one vector register.
    pub fn lanes(self) -> u8 {
        match self {
            Self::Sse2 | Self::Neon => 4,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    pub fn vector_registers(self) -> u32 {
        match self {
            Self::Sse2 | Self::Avx2 => 16,
            Self::Avx512 | Self::Neon => 32,
        }
    }
}
