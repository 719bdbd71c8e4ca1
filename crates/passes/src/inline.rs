//! Decides which functions to inline. [`crate::simplify`] does the inlining.

use adamant_ir::link::callees_first;
use adamant_ir::{FuncId, Inlining, Linkage, Module, Op, SecondaryMap};

use crate::analysis::polling::waiting_functions;

/// Chains of calls deeper than this are not inlined by choice, since inlining recurses.
const MAX_DEPTH: u32 = 200;

/// The most instructions that a function may gain by inlining every call that reaches a barrier or
/// a sub-group function.
pub const MAX_FLAT_SIZE: u64 = 4_000_000;

/// A function that may wait for another work-item is inlined up to this size.
const LARGEST_WAITING: u64 = 1 << 16;

/// How much to inline by choice.
#[derive(Clone, Copy)]
pub struct Policy {
    /// A function with several callers is inlined if it has at most this many instructions.
    pub largest_callee: u64,
    /// That threshold falls until inlining adds at most this many instructions.
    pub growth: u64,
}

/// A function that could not be compiled, since it would exceed [`MAX_FLAT_SIZE`].
pub fn find_too_large(module: &Module) -> Option<FuncId> {
    let mut flat_sizes = SecondaryMap::<FuncId, Option<u64>>::new();
    callees_first(module).into_iter().find(|&id| {
        let (mut own, mut inlined, mut synchronises) = (0, 0, false);
        for inst in module.functions[id].placed_insts() {
            own += 1;
            match inst.op {
                Op::Call(callee) => inlined += flat_sizes[callee].unwrap_or(0),
                ref op => synchronises |= is_collective(op),
            }
        }
        flat_sizes[id] = (synchronises || inlined > 0).then_some(own + inlined);
        inlined > MAX_FLAT_SIZE
    })
}

fn is_collective(op: &Op) -> bool {
    matches!(op, Op::Barrier(_) | Op::SubGroupShuffle)
}

pub struct Choice {
    pub inlined: SecondaryMap<FuncId, bool>,
    /// The instructions of the functions that remain, before any are folded away.
    pub size: u64,
}

/// Each function is judged by its size once the calls within it are inlined.
pub fn choose(module: &Module, policy: Policy) -> Choice {
    let order = callees_first(module);
    let mut call_sites = SecondaryMap::<FuncId, u32>::new();
    module
        .functions
        .values()
        .flat_map(|function| function.callees())
        .for_each(|id| call_sites[id] += 1);
    let original: u64 =
        module.functions.values().map(|function| function.placed_insts().count() as u64).sum();

    let waits = waiting_functions(module);

    let mut threshold = policy.largest_callee;
    loop {
        let choice = choose_below(module, &order, &call_sites, &waits, threshold);
        if threshold == 0 || choice.size <= original + policy.growth {
            return choice;
        }
        threshold /= 4;
    }
}

#[derive(Clone, Copy, Default)]
struct Flat {
    size: u64,
    depth: u32,
    synchronises: bool,
    waits: bool,
    uses_images: bool,
}

fn choose_below(
    module: &Module,
    order: &[FuncId],
    call_sites: &SecondaryMap<FuncId, u32>,
    waits: &SecondaryMap<FuncId, bool>,
    threshold: u64,
) -> Choice {
    let mut choice = Choice { inlined: SecondaryMap::new(), size: 0 };
    let mut flats = SecondaryMap::<FuncId, Flat>::new();
    for &id in order {
        let function = &module.functions[id];
        let mut flat = Flat::default();
        for inst in function.placed_insts() {
            let mut size = 1;
            match inst.op {
                ref op if is_collective(op) => flat.synchronises = true,
                Op::Image(_) => flat.uses_images = true,
                Op::Call(callee) if choice.inlined[callee] => {
                    size = flats[callee].size;
                    flat.depth = flat.depth.max(flats[callee].depth + 1);
                    flat.synchronises |= flats[callee].synchronises;
                    flat.waits |= flats[callee].waits;
                    flat.uses_images |= flats[callee].uses_images;
                }
                _ => {}
            }
            flat.size = flat.size.saturating_add(size);
        }
        // Only the kernel itself can give way to other work-items while it waits.
        flat.waits |= waits[id];
        // Most of an image function folds away once it meets its image's format.
        let weight = if flat.uses_images { flat.size / 256 } else { flat.size };
        let wanted = function.inlining != Inlining::Never
            && flat.depth < MAX_DEPTH
            && (call_sites[id] == 1 || weight < threshold);
        let is_entry = module.kernels.iter().any(|kernel| kernel.function == id);
        choice.inlined[id] = function.linkage != Linkage::Import
            && (flat.synchronises || (flat.waits && flat.size < LARGEST_WAITING) || wanted);
        if is_entry || !choice.inlined[id] {
            choice.size = choice.size.saturating_add(flat.size);
        }
        flats[id] = flat;
    }
    choice
}
