//! One kernel to optimised code. The worker does this for the library, and the command for itself.

use adamant_ir::{FuncId, Isa, Module, SecondaryMap, link};
use adamant_llvm::{Effort, Llvm, Output};
use adamant_passes::abi::Frames;
use adamant_passes::plan::{Planned, Tactic};
use adamant_passes::variant::Variant;
use adamant_passes::vectorise::{Packing, Scalar};
use serde::{Deserialize, Serialize};

use crate::dump::Dump;
use crate::guarded;
use crate::pipeline::{self, Lowered};

/// An ELF object that defines [`adamant_passes::abi::ENTRY`], and the room that it needs to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Optimized {
    pub object: Vec<u8>,
    pub frames: Frames,
    pub stack_bytes: u64,
    /// Which work-items run together, or why none do.
    pub packing: Result<Packing, Scalar>,
    pub planned: Planned,
}

/// Compiles an extracted kernel.
pub(crate) fn object(
    llvm: &Llvm,
    kernel: Module,
    variant: &Variant,
    isa: Isa,
) -> Result<Optimized, String> {
    flattened(guarded(|| {
        let mut dump = Dump::of(&kernel);
        let lowered = pipeline::lower_optimized(kernel, variant, isa, dump.as_mut());
        let effort = effort_for(&lowered);
        let Lowered { module, frames, packing, planned, .. } = lowered;
        let text = adamant_llvm::emit(&module, isa);
        if let Some(dump) = &mut dump {
            dump.stage("ll", &text);
            dump.stage("s", llvm.compile(&text, isa, effort, Output::Assembly)?);
        }
        let object = llvm.compile(&text, isa, effort, Output::Object)?;
        Ok(Optimized { object, frames, stack_bytes: stack_bytes(&module), packing, planned })
    }))
}

pub(crate) fn effort_for(lowered: &Lowered) -> Effort {
    /// Some of LLVM's passes take quadratic time.
    const MOST_INSTRUCTIONS: usize = 20_000;
    let size =
        lowered.module.functions.values().flat_map(|function| function.placed_insts()).count();
    match () {
        () if lowered.packing.is_ok() || size > MOST_INSTRUCTIONS => Effort::Tidy,
        () if lowered.planned.tactics.contains(&Tactic::UnrollMore) => Effort::Unrolling,
        () => Effort::Full,
    }
}

/// One kernel of a program, in the variant that runs any launch.
fn lower_general(program: &Module, kernel_index: usize, isa: Isa) -> Lowered {
    let kernel = link::extract(program, kernel_index).module;
    pipeline::lower_optimized(kernel, &Variant::default(), isa, None)
}

/// The text that LLVM is given for one kernel of a program, in the variant that runs any launch.
pub fn llvm_ir(program: &Module, kernel_index: usize, isa: Isa) -> Result<String, String> {
    flattened(guarded(|| {
        Ok(adamant_llvm::emit(&lower_general(program, kernel_index, isa).module, isa))
    }))
}

/// The assembly for [`llvm_ir`]. This loads LLVM into the calling process.
pub fn assembly(program: &Module, kernel_index: usize, isa: Isa) -> Result<String, String> {
    let assembly = flattened(guarded(|| {
        let lowered = lower_general(program, kernel_index, isa);
        let text = adamant_llvm::emit(&lowered.module, isa);
        Llvm::load()?.compile(&text, isa, effort_for(&lowered), Output::Assembly)
    }))?;
    Ok(String::from_utf8_lossy(&assembly).into_owned())
}

fn flattened<T>(
    result: Result<Result<T, adamant_llvm::Error>, crate::InternalError>,
) -> Result<T, String> {
    result.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

/// A bound on the stack that a lowered module uses, should every value be spilled.
pub fn stack_bytes(module: &Module) -> u64 {
    /// A return address, saved registers and realignment.
    const CALL_BYTES: u64 = 512;
    let mut depths = SecondaryMap::<FuncId, u64>::new();
    for id in link::callees_first(module) {
        let function = &module.functions[id];
        let slots = function.slots.values().map(|slot| slot.size.saturating_add(slot.align.into()));
        let params = function.blocks.values().flat_map(|block| &block.params);
        let values = params.chain(function.placed_insts().flat_map(|inst| &inst.results));
        let spills = values.map(|&value| 16 * u64::from(function.ty(value).lanes));
        let called = function.callees().map(|callee| depths[callee]).max();
        depths[id] = slots.chain(spills).chain(called).fold(CALL_BYTES, u64::saturating_add);
    }
    depths.values().copied().max().unwrap_or(0)
}
