//! What a kernel costs on a processor that need not be present. `docs/analyze.md` explains the figures.

mod amd;
mod cpu;
mod flatten;
mod nvidia;
mod pressure;

use std::fmt;
use std::str::FromStr;

use adamant_ir::{Isa, Module, SlotData};
use adamant_llvm::Chip;
use serde::{Deserialize, Serialize};

use crate::gpu::{GpuKernel, Sm};
use crate::worker::{Loaded, Tool};
use crate::{guarded, host_isa};

/// The most variables that are named as a cause.
const MOST_NAMED: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// With none, this machine's instruction set.
    Cpu(Option<Isa>),
    Amd(Chip),
    Nvidia(Sm),
}

impl Target {
    /// What makes its code.
    pub fn tool(&self) -> Tool {
        if matches!(self, Self::Nvidia(_)) { Tool::Nvidia } else { Tool::Llvm }
    }
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.starts_with("sm_") {
            return text.parse().map(Self::Nvidia);
        }
        let cpu = if text == "cpu" { Some(None) } else { text.parse().ok().map(Some) };
        cpu.map(Self::Cpu).or(text.parse().ok().map(Self::Amd)).ok_or(
            "expected cpu, sse2, avx2, avx512, neon, or a chip such as tahiti, verde, gfx1100 or sm_90",
        )
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(None) => f.write_str("cpu"),
            Self::Cpu(Some(isa)) => isa.fmt(f),
            Self::Amd(chip) => chip.fmt(f),
            Self::Nvidia(chip) => chip.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub vector_registers: u64,
    pub scalar_registers: u64,
    /// The instructions that save a vector register to memory.
    pub spills: u64,
    pub scalar_spills: u64,
    /// For each work-item.
    pub private_bytes: u64,
    /// For each work-group, not counting `local` arguments.
    pub local_bytes: u64,
    pub code_bytes: u64,
    /// The waves that fit on a SIMD unit; none on a CPU.
    pub occupancy: Option<u64>,
    /// The work-items that run together.
    pub lanes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub bytes: u64,
    /// Where it is declared, as `file:line:column`.
    pub place: String,
}

/// Where the variables that are live at once are largest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peak {
    pub place: String,
    pub bytes: u64,
    pub count: usize,
    /// The largest of them.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    pub figures: Figures,
    /// Present if registers spill.
    pub peak: Option<Peak>,
    /// On a GPU, the largest variables that cannot be kept in registers at all.
    pub in_memory: Vec<Variable>,
    pub assembly: String,
}

/// What a target's own module finds.
struct Measured {
    figures: Figures,
    /// The variables that were not promoted to values.
    in_memory: Vec<SlotData>,
    assembly: String,
}

/// Analyses an extracted kernel. A process serves either CPUs or GPUs, but not both.
pub(crate) fn analyze(
    tool: &Loaded,
    extracted: &GpuKernel,
    target: &Target,
) -> Result<Analysis, String> {
    let kernel = &extracted.module;
    let analyse = || {
        let Measured { figures, in_memory, assembly } = match target {
            Target::Cpu(isa) => {
                cpu::measure(tool.llvm()?, kernel.clone(), isa.unwrap_or_else(host_isa))
            }
            Target::Amd(chip) => amd::measure(tool.llvm()?, kernel.clone(), chip),
            Target::Nvidia(chip) => nvidia::measure(tool.assembler()?, extracted, *chip),
        }?;
        let peak = (figures.spills > 0).then(|| pressure::peak(kernel, &in_memory)).flatten();
        // LLVM may yet have found registers for the small ones.
        let is_costly = !matches!(target, Target::Cpu(_)) && figures.private_bytes > 0;
        let in_memory = if is_costly { largest(kernel, in_memory.iter()) } else { Vec::new() };
        Ok(Analysis { figures, peak, in_memory, assembly })
    };
    guarded(analyse).map_err(|error| error.to_string())?
}

/// The largest of those slots that the program's source names, each once.
fn largest<'a>(module: &Module, slots: impl Iterator<Item = &'a SlotData>) -> Vec<Variable> {
    let mut slots: Vec<_> = slots.filter(|slot| !slot.name.is_empty()).collect();
    slots.sort_by_key(|slot| (u64::MAX - slot.size, slot.loc.line, slot.loc.column, &slot.name));
    slots.dedup_by_key(|slot| (slot.loc, &slot.name));
    let variable = |slot: &SlotData| {
        Some(Variable {
            name: slot.name.to_string(),
            bytes: slot.size,
            place: module.describe(slot.loc)?,
        })
    };
    slots.into_iter().filter_map(variable).take(MOST_NAMED).collect()
}
