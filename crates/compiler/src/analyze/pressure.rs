//! Guesses which variables cause spills: those that are live where the most bytes are.
//!
//! Machine code does not say what a register held, so this works on the unoptimised IR, where each
//! variable still is a named slot.

use std::collections::BTreeSet;

use adamant_ir::cfg::Cfg;
use adamant_ir::link::callees_first;
use adamant_ir::{
    Block, FuncId, Function, InstData, Loc, Module, Op, SecondaryMap, Slot, SlotData, Value,
};

use super::{Peak, largest};

/// The fullest point of a function, or of something that it calls.
#[derive(Clone, Default)]
struct Point<'a> {
    bytes: u64,
    loc: Option<Loc>,
    live: Vec<&'a SlotData>,
}

/// Variables that stay `in_memory` take no register.
pub fn peak(module: &Module, in_memory: &[SlotData]) -> Option<Peak> {
    let in_memory: BTreeSet<_> = in_memory.iter().map(key).collect();
    let mut peaks = SecondaryMap::<FuncId, Point>::new();
    for id in callees_first(module).into_iter().filter(|&id| module.functions[id].loc.is_known()) {
        let weight = |slot: &SlotData| {
            if slot.name.is_empty() || in_memory.contains(&key(slot)) { 0 } else { slot.size }
        };
        peaks[id] = Liveness::new(&module.functions[id]).peak(&peaks, weight);
    }
    let Point { bytes, loc, live } = &peaks[module.kernels[0].function];
    let (place, variables) = (module.describe((*loc)?)?, largest(module, live.iter().copied()));
    Some(Peak { place, bytes: *bytes, count: live.len(), variables })
}

fn key(slot: &SlotData) -> (u32, u32, &str) {
    (slot.loc.line, slot.loc.column, &slot.name)
}

struct Liveness<'a> {
    function: &'a Function,
    cfg: Cfg,
    /// The slot that each pointer leads into, and whether it is to its start.
    pointees: SecondaryMap<Value, Option<(Slot, bool)>>,
    /// Those whose life begins with a reset, and not with a store to their start.
    is_reset: SecondaryMap<Slot, bool>,
    at_start: SecondaryMap<Block, BTreeSet<Slot>>,
}

impl<'a> Liveness<'a> {
    fn new(function: &'a Function) -> Self {
        let mut liveness = Self {
            function,
            cfg: Cfg::new(function),
            pointees: SecondaryMap::new(),
            is_reset: SecondaryMap::new(),
            at_start: SecondaryMap::new(),
        };
        for &inst in liveness.cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
            let InstData { op, args, results, .. } = &function.insts[inst];
            match *op {
                Op::Reset(slot) => liveness.is_reset[slot] = true,
                Op::SlotAddress(slot) => liveness.pointees[results[0]] = Some((slot, true)),
                Op::Offset | Op::Cast(_) => {
                    liveness.pointees[results[0]] =
                        liveness.pointees[args[0]].map(|it| (it.0, false));
                }
                _ => {}
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..liveness.cfg.order().len()).rev() {
                let block = liveness.cfg.order()[index];
                let live = liveness.walk(block, |_, _| {});
                changed |= live != liveness.at_start[block];
                liveness.at_start[block] = live;
            }
        }
        liveness
    }

    /// Visits a block's instructions from the last, each with what is live after it. Gives what is
    /// live at the start.
    fn walk(
        &self,
        block: Block,
        mut visit: impl FnMut(&InstData, &BTreeSet<Slot>),
    ) -> BTreeSet<Slot> {
        let function = self.function;
        let mut live: BTreeSet<_> =
            function.successors(block).flat_map(|next| &self.at_start[next]).copied().collect();
        for inst in function.blocks[block].insts.iter().rev().map(|&inst| &function.insts[inst]) {
            visit(inst, &live);
            let mut read = &inst.args[..];
            match inst.op {
                Op::Reset(slot) => _ = live.remove(&slot),
                Op::Offset | Op::Cast(_) => read = &[],
                Op::Store(_) => {
                    read = &read[1..];
                    if let Some((slot, true)) = self.pointees[inst.args[0]]
                        && (!self.is_reset[slot]
                            || function.slots[slot].size == function.ty(read[0]).bytes())
                    {
                        live.remove(&slot);
                    }
                }
                _ => {}
            }
            live.extend(read.iter().filter_map(|&arg| Some(self.pointees[arg]?.0)));
        }
        live
    }

    fn peak(
        &self,
        callees: &SecondaryMap<FuncId, Point<'a>>,
        weight: impl Fn(&SlotData) -> u64,
    ) -> Point<'a> {
        let slots = &self.function.slots;
        let weights: Vec<_> = slots.values().map(weight).collect();
        let weight = |slot: &Slot| weights[slot.as_u32() as usize];
        let (mut peak, nothing) = (Point::default(), Point::default());
        for &block in self.cfg.order() {
            self.walk(block, |inst, live| {
                // Only these can add to what is live, or to what is held meanwhile.
                let inner = match inst.op {
                    Op::Call(callee) => &callees[callee],
                    Op::Store(_) => &nothing,
                    _ => return,
                };
                let bytes = live.iter().map(weight).sum::<u64>().saturating_add(inner.bytes);
                if bytes > peak.bytes {
                    let own = live.iter().filter(|slot| weight(slot) > 0).map(|&slot| &slots[slot]);
                    let live = own.chain(inner.live.iter().copied()).collect();
                    peak = Point { bytes, loc: inner.loc.or(Some(inst.loc)), live };
                }
            });
        }
        peak
    }
}
