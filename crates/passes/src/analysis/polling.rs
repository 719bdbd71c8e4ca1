//! Finds the loops that watch memory which other work-items change.

use adamant_ir::{
    Block, CastOp, Compare, FuncId, Function, InstData, Module, Op, SecondaryMap, Space,
    Terminator, Value, ValueDef,
};
use rustc_hash::FxHashSet;

use super::loops::Loops;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polling {
    /// The loop repeats a compare-and-exchange until nobody interferes, and so waits for nobody.
    Retry,
    /// The loop may go on until another work-item does something, as a spin lock does.
    Wait,
}

/// Whether an instruction reads what another work-item may have just written.
pub fn observes(function: &Function, inst: &InstData) -> bool {
    let watches = match inst.op {
        Op::Atomic(..) | Op::CompareExchange(_) | Op::AtomicLoad(_) => true,
        Op::Load(memory) => memory.volatile,
        _ => false,
    };
    watches && function.ty(inst.args[0]).space() != Some(Space::Private)
}

fn any_observes(function: &Function) -> bool {
    function.placed_insts().any(|inst| observes(function, inst))
}

/// The header of each polling loop of a reducible function. A loop with a barrier is none, since
/// the others run while it waits there.
pub fn polling_loops(module: &Module, function: &Function) -> Vec<(Block, Polling)> {
    let calls_observe =
        function.callees().next().is_some() && module.functions.values().any(any_observes);
    if !calls_observe && !any_observes(function) {
        return Vec::new();
    }
    find(function, calls_observe)
}

fn find(function: &Function, calls_observe: bool) -> Vec<(Block, Polling)> {
    let loops = Loops::new(function);
    let classify =
        |header| Some((header, Loop { function, loops: &loops, header }.polling(calls_observe)?));
    loops.headers().filter_map(classify).collect()
}

/// Whether each function has a loop that may wait.
pub fn waiting_functions(module: &Module) -> SecondaryMap<FuncId, bool> {
    let mut waits = SecondaryMap::new();
    if module.functions.values().any(any_observes) {
        for (id, function) in &module.functions {
            waits[id] = find(function, true).iter().any(|&(_, polling)| polling == Polling::Wait);
        }
    }
    waits
}

struct Loop<'a> {
    function: &'a Function,
    loops: &'a Loops,
    header: Block,
}

impl Loop<'_> {
    fn polling(&self, calls_observe: bool) -> Option<Polling> {
        let (function, loops) = (self.function, self.loops);
        let blocks = loops.blocks(self.header);
        let on_every_trip =
            |block| self.latches().all(|latch| loops.dominators.dominates(block, latch));
        let has_barrier = |block: Block| {
            function.blocks[block]
                .insts
                .iter()
                .any(|&inst| matches!(function.insts[inst].op, Op::Barrier(_)))
        };
        if blocks.iter().any(|&block| has_barrier(block) && on_every_trip(block)) {
            return None;
        }
        let observed = self.observed_values(calls_observe);
        let test = |block: Block| self.observed_test(block, &observed);
        let steered = blocks.iter().any(|&block| test(block).is_some());
        let leaves = |block: &&Block| {
            function.successors(**block).any(|next| !loops.contains(self.header, next))
        };

        let mut polling = None;
        for &block in blocks.iter().filter(leaves) {
            match test(block) {
                Some(condition) if self.tests_exchange(condition) => polling = Some(Polling::Retry),
                None if !steered || on_every_trip(block) => {}
                _ => return Some(Polling::Wait),
            }
        }
        polling
    }

    fn latches(&self) -> impl Iterator<Item = Block> {
        let sources = self.loops.cfg.predecessors(self.header).iter().copied();
        sources.filter(|&from| self.loops.contains(self.header, from))
    }

    fn observed_test(&self, block: Block, observed: &FxHashSet<Value>) -> Option<Value> {
        let terminator = &self.function.blocks[block].terminator;
        let Terminator::Branch(condition, _) = terminator else { return None };
        observed.contains(condition).then_some(*condition)
    }

    /// The values that depend on what the loop observes, through data, private memory or branches.
    fn observed_values(&self, calls_observe: bool) -> FxHashSet<Value> {
        let function = self.function;
        let mut observed = FxHashSet::default();
        let mut stored = false;
        loop {
            let before = (observed.len(), stored);
            let mut steered = false;
            for &block in self.loops.blocks(self.header) {
                let data = &function.blocks[block];
                for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                    let derived = inst.args.iter().any(|arg| observed.contains(arg));
                    let is_own = || {
                        matches!(
                            function.ty(inst.args[0]).space(),
                            Some(Space::Private | Space::Generic)
                        )
                    };
                    let source = match inst.op {
                        Op::Call(_) => calls_observe,
                        Op::Load(_) if stored && is_own() => true,
                        _ => observes(function, inst),
                    };
                    stored |= match inst.op {
                        Op::Store(_) => (derived || steered) && is_own(),
                        Op::Call(_) => source || derived,
                        _ => false,
                    };
                    if source || derived {
                        observed.extend(&inst.results);
                    }
                }
                steered |= self.observed_test(block, &observed).is_some();
                for edge in data.terminator.edges() {
                    let is_join = edge.block != self.header || self.latches().count() > 1;
                    for (&param, arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
                        if observed.contains(arg) || (steered && is_join) {
                            observed.insert(param);
                        }
                    }
                }
            }
            if (observed.len(), stored) == before {
                return observed;
            }
        }
    }

    fn bits_of(&self, value: Value) -> Value {
        match self.function.producer(value) {
            Some(inst) if inst.op == Op::Cast(CastOp::Bitcast) => self.bits_of(inst.args[0]),
            _ => value,
        }
    }

    /// Whether a condition asks if an exchange found the value that was last read.
    fn tests_exchange(&self, condition: Value) -> bool {
        use Compare::{Eq, FEq, FNe, Ne};
        let Some(test) = self.function.producer(condition) else { return false };
        let (Op::Compare(Eq | Ne | FEq | FNe), &[a, b]) = (&test.op, &test.args[..]) else {
            return false;
        };
        let [a, b] = [a, b].map(|value| self.bits_of(value));
        [(a, b), (b, a)].into_iter().any(|(found, expected)| {
            self.function.producer(found).is_some_and(|exchange| {
                matches!(exchange.op, Op::CompareExchange(_))
                    && self.bits_of(exchange.args[1]) == expected
                    && self.is_fresh(expected, 4)
            })
        })
    }

    /// Whether, from the second trip on, a value is what was read from memory, unchanged.
    fn is_fresh(&self, value: Value, depth: u32) -> bool {
        let (function, value) = (self.function, self.bits_of(value));
        match function.def(value) {
            ValueDef::Result(inst) if function.insts[inst].op == Op::Select => {
                // C11's exchange keeps the expected value when it succeeds, and then the loop ends.
                let is_kept = |arm| function.def(self.bits_of(arm)) == ValueDef::Param(self.header);
                let arms = &function.insts[inst].args[1..];
                let is_read = |arm| depth > 0 && self.is_fresh(arm, depth - 1);
                arms.iter()
                    .filter(|&&arm| !is_kept(arm))
                    .map(|&arm| is_read(arm))
                    .reduce(|a, b| a && b)
                    == Some(true)
            }
            ValueDef::Result(inst) => {
                let data = &function.insts[inst];
                let in_loop = self
                    .loops
                    .blocks(self.header)
                    .iter()
                    .any(|&block| function.blocks[block].insts.contains(&inst));
                in_loop
                    && (observes(function, data)
                        || matches!(data.op, Op::Load(_))
                            && function.ty(data.args[0]).space() != Some(Space::Private))
            }
            ValueDef::Param(block) if depth > 0 && self.loops.contains(self.header, block) => {
                let index = function.blocks[block].params.iter().position(|&param| param == value);
                let sources = self
                    .loops
                    .cfg
                    .predecessors(block)
                    .iter()
                    .filter(|&&from| self.loops.contains(self.header, from));
                let mut edges = sources
                    .flat_map(|&from| function.blocks[from].terminator.edges())
                    .filter(|edge| edge.block == block);
                edges.all(|edge| {
                    index.is_some_and(|index| self.is_fresh(edge.args[index], depth - 1))
                })
            }
            _ => false,
        }
    }
}
