//! The reference interpreter: the plainest way to run portable IR, and the judge of compiled code.
//!
//! It takes its arithmetic from [`adamant_ir::eval`] and shares nothing with the passes or the back
//! ends. [`Interpreter::run_group`] runs one work-group on the host's memory, and may be called from
//! many threads at once. [`Sandbox`] owns the memory and checks every access, so it is safe to call.
//!
//! Work-items take turns in the order of their linear local ids. A turn ends at a barrier, at a
//! shuffle or after a fixed number of steps, so a run is repeatable, and a work-item that spins on
//! another lets it proceed.

mod geometry;
mod group;
mod item;
mod memory;
mod sandbox;

use std::ops::Range;

use adamant_ir::{FuncId, Function, Loc, Module, PrimaryMap, SecondaryMap, Slot};

pub use geometry::Geometry;
pub use sandbox::Sandbox;

/// A module, ready to run.
pub struct Interpreter<'m> {
    module: &'m Module,
    frames: PrimaryMap<FuncId, FrameLayout>,
}

/// One work-group to run.
pub struct Group<'a> {
    pub function: FuncId,
    /// The bits of each parameter. Every pointer is a host address, `local` ones too.
    pub arguments: &'a [u64],
    /// The address of each of the module's globals, by index; for a `local` one, this group's copy.
    pub globals: &'a [u64],
    /// The addresses that are this group's local memory.
    pub local_memory: &'a [Range<u64>],
    pub geometry: Geometry,
    pub id: [u64; 3],
    /// Formats one `printf`, given the addresses of its format and of its arguments.
    pub print: &'a mut dyn FnMut(u64, u64) -> i32,
    /// The instructions and terminators that may still be run; those run are taken from it.
    pub budget: Option<&'a mut u64>,
}

/// Why a run stopped early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} in `{function}`, line {}, work-item {global_id:?}", loc.line)]
pub struct Fault {
    pub kind: FaultKind,
    pub function: String,
    pub loc: Loc,
    pub global_id: [u64; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the step budget ran out")]
    OutOfSteps,
    #[error("{bytes} bytes at {address:#x} lie outside every object")]
    OutOfBounds { address: u64, bytes: u64 },
    #[error("an atomic object at {0:#x} is misaligned")]
    MisalignedAtomic(u64),
    #[error("{0} bytes of memory cannot be allocated")]
    OutOfMemory(u64),
    #[error("`{0}` is called but has no body")]
    Undefined(String),
    #[error("{given} arguments are given for {expected} parameters")]
    ArgumentCount { given: usize, expected: usize },
    #[error("{0} is not portable IR")]
    NotPortable(String),
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, frames: module.functions.values().map(FrameLayout::of).collect() }
    }

    /// Runs every work-item of a group to its end, and gives what the first one returned.
    ///
    /// # Safety
    /// Every address that the code uses, other than those of its own slots, must be valid for that
    /// use, exactly as if the code had been compiled and called.
    #[allow(unsafe_code)]
    pub unsafe fn run_group(&self, group: Group<'_>) -> Result<Vec<u64>, Fault> {
        // SAFETY: the caller vouches for every address.
        group::run(self, group, unsafe { memory::Memory::trusted() })
    }
}

/// Where a function's slots lie in the private memory of one call.
struct FrameLayout {
    offsets: SecondaryMap<Slot, u64>,
    size: u64,
    align: u64,
}

impl FrameLayout {
    fn of(function: &Function) -> Self {
        let mut layout = Self { offsets: SecondaryMap::new(), size: 0, align: 1 };
        for (slot, data) in &function.slots {
            let align = u64::from(data.align).max(1);
            layout.offsets[slot] = layout.size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
            layout.size = layout.offsets[slot].saturating_add(data.size);
            layout.align = layout.align.max(align);
        }
        layout
    }
}

#[cfg(test)]
mod tests;
