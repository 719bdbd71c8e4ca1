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

/// A call costs about as much as this many instructions, to compile and to run.
const CALL_SIZE: u64 = 8;

/// About one in this many instructions of an image function is left for any one format.
const IMAGE_FOLDING: u64 = 16;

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
    let calls = Calls::new(module);
    let original = calls.order.iter().map(|&id| calls.own_size(id)).sum::<u64>();
    let mut threshold = policy.largest_callee;
    loop {
        let choice = calls.choose_below(threshold);
        if threshold == 0 || choice.size <= original + policy.growth {
            return choice;
        }
        threshold /= 4;
    }
}

struct Calls<'a> {
    module: &'a Module,
    order: Vec<FuncId>,
    sites: SecondaryMap<FuncId, u32>,
    waits: SecondaryMap<FuncId, bool>,
    /// The library's image functions and their helpers, most of which folds away with a format.
    is_image_code: SecondaryMap<FuncId, bool>,
}

/// A function with the calls in it inlined.
#[derive(Clone, Copy, Default)]
struct Flat {
    size: u64,
    depth: u32,
    synchronises: bool,
    /// Only the kernel itself can give way to other work-items while it waits.
    waits: bool,
    uses_images: bool,
}

impl<'a> Calls<'a> {
    fn new(module: &'a Module) -> Self {
        let (order, waits) = (callees_first(module), waiting_functions(module));
        let (mut sites, mut is_image_code) =
            (SecondaryMap::new(), SecondaryMap::<FuncId, bool>::new());
        for &id in order.iter().rev() {
            let function = &module.functions[id];
            is_image_code[id] |=
                function.placed_insts().any(|inst| matches!(inst.op, Op::Image(_)));
            for callee in function.callees() {
                sites[callee] += 1;
                is_image_code[callee] |= is_image_code[id];
            }
        }
        Self { module, order, sites, waits, is_image_code }
    }

    fn own_size(&self, id: FuncId) -> u64 {
        let size = self.module.functions[id].placed_insts().count() as u64;
        if self.is_image_code[id] { size.div_ceil(IMAGE_FOLDING) } else { size }
    }

    fn choose_below(&self, threshold: u64) -> Choice {
        let mut choice = Choice { inlined: SecondaryMap::new(), size: 0 };
        let mut flats = SecondaryMap::<FuncId, Flat>::new();
        for &id in &self.order {
            let function = &self.module.functions[id];
            let mut flat = Flat {
                size: self.own_size(id),
                depth: 0,
                synchronises: function.placed_insts().any(|inst| is_collective(&inst.op)),
                waits: self.waits[id],
                uses_images: self.is_image_code[id],
            };
            for inner in function
                .callees()
                .filter(|&callee| choice.inlined[callee])
                .map(|callee| flats[callee])
            {
                // Saving this at every level would hide a tree of calls that doubles at each.
                let saved = if inner.depth == 0 { CALL_SIZE } else { 0 };
                flat.size = flat.size.saturating_add(inner.size.saturating_sub(saved));
                flat.depth = flat.depth.max(inner.depth + 1);
                flat.synchronises |= inner.synchronises;
                flat.waits |= inner.waits;
                flat.uses_images |= inner.uses_images;
            }
            // An image's format is known only in the kernel, so the way to it is worth more.
            let largest = if flat.uses_images { threshold * 256 } else { threshold };
            let wanted = function.inlining != Inlining::Never
                && flat.depth < MAX_DEPTH
                && (self.sites[id] == 1 || flat.size < largest);
            let needed = flat.synchronises || (flat.waits && flat.size < LARGEST_WAITING);
            choice.inlined[id] = function.linkage != Linkage::Import && (needed || wanted);
            if !choice.inlined[id] || self.module.kernels.iter().any(|kernel| kernel.function == id)
            {
                choice.size = choice.size.saturating_add(flat.size);
            }
            flats[id] = flat;
        }
        choice
    }
}
