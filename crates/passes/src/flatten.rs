//! Replaces short branches by selects, and chains of conditions by one branch.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Block, Builder, Edge, Function, Op, SecondaryMap, Terminator, UnaryOp, Value, Values,
};

use crate::edit::{Substitution, clear_unreachable};

/// The most instructions of a block that are run whether or not it would have been.
const SPECULATED: usize = 10;

/// The same, where accesses get a mask.
const PREDICATED: usize = 100;

/// Returns whether anything changed.
pub fn flatten(function: &mut Function) -> bool {
    run(function, None)
}

/// Also removes branches around loads and stores, which get a mask, except on the `kept` conditions.
pub(crate) fn predicate(function: &mut Function, kept: &[Value]) {
    run(function, Some(kept));
}

fn run(function: &mut Function, kept: Option<&[Value]>) -> bool {
    let cfg = Cfg::new(function);
    let (entries, substitution) = Default::default();
    let mut pass = Flattener { function, entries, substitution, kept };
    cfg.order().iter().for_each(|&block| pass.entries[block] = cfg.predecessors(block).len());
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        while pass.absorb_successor(block)
            || pass.select_instead(block)
            || (kept.is_none() && pass.join_conditions(block))
        {
            changed = true;
        }
    }
    pass.substitution.apply(function);
    clear_unreachable(function, &Cfg::new(function));
    changed
}

struct Flattener<'f> {
    function: &'f mut Function,
    /// The number of edges into each block.
    entries: SecondaryMap<Block, usize>,
    substitution: Substitution,
    /// Present if accesses may be given masks.
    kept: Option<&'f [Value]>,
}

impl Flattener<'_> {
    fn absorb_successor(&mut self, block: Block) -> bool {
        let Terminator::Jump(edge) = self.function.blocks[block].terminator.clone() else {
            return false;
        };
        if self.entries[edge.block] != 1 || edge.block == block {
            return false;
        }
        for (&param, &arg) in self.function.blocks[edge.block].params.iter().zip(&edge.args) {
            self.substitution.insert(param, arg);
        }
        self.function.blocks[block].terminator = self.take_over(block, edge.block);
        true
    }

    /// Moves a block's instructions to the end of another, and gives its terminator.
    fn take_over(&mut self, block: Block, emptied: Block) -> Terminator {
        let data = &mut self.function.blocks[emptied];
        let insts = std::mem::take(&mut data.insts);
        let terminator = std::mem::replace(&mut data.terminator, Terminator::Return(Values::new()));
        self.function.blocks[block].insts.extend(insts);
        terminator
    }

    /// The terminator of an edge's target, if that block could as well run before the edge.
    fn speculated(&self, edge: &Edge) -> Option<&Terminator> {
        use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
        let data = &self.function.blocks[edge.block];
        let is_cheap = |op: &Op| {
            op.is_pure()
                && !matches!(
                    op,
                    Op::Binary(FDiv | SDiv | SRem | UDiv | URem) | Op::Unary(UnaryOp::Sqrt)
                )
        };
        let is_maskable = |op: &Op| op.is_pure() || matches!(op, Op::Load(_) | Op::Store(_));
        let can_move = |op| if self.kept.is_some() { is_maskable(op) } else { is_cheap(op) };
        let alone = self.entries[edge.block] == 1 && data.params.is_empty();
        let short = data.insts.len() <= if self.kept.is_some() { PREDICATED } else { SPECULATED };
        (alone && short && data.insts.iter().all(|&inst| can_move(&self.function.insts[inst].op)))
            .then_some(&data.terminator)
    }

    fn mask_accesses(&mut self, block: Block, condition: Value, wanted: bool) {
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        let mut builder = Builder::new(self.function, block);
        let runs = if wanted { condition } else { builder.not(condition) };
        for inst in insts {
            let data = &mut builder.function.insts[inst];
            if !data.op.is_pure() {
                let is_masked = data.args.len() + data.results.len() > 2;
                let earlier = if is_masked { data.args.pop() } else { None };
                let mask = earlier.map_or(runs, |it| builder.binary(BinaryOp::And, it, runs));
                builder.function.insts[inst].args.push(mask);
            }
            builder.function.blocks[block].insts.push(inst);
        }
    }

    /// One edge that stands for two to the same block.
    fn merged_edge(&mut self, block: Block, condition: Value, edges: [&Edge; 2]) -> Edge {
        let mut builder = Builder::new(self.function, block);
        builder.loc = builder.function.blocks[block].loc;
        let pairs = edges[0].args.iter().zip(&edges[1].args);
        let args = pairs
            .map(|(&a, &b)| if a == b { a } else { builder.select(condition, a, b) })
            .collect();
        self.entries[edges[0].block] -= 1;
        Edge { block: edges[0].block, args }
    }

    /// Two edges may only merge if they agree on pointers, which a select would hide from `promote`.
    fn can_merge(&self, a: &Edge, b: &Edge) -> bool {
        let mut differing = a.args.iter().zip(&b.args).filter(|(a, b)| a != b);
        a.block == b.block
            && differing.clone().count() <= SPECULATED
            && differing.all(|(&a, _)| !self.function.ty(a).is_ptr())
    }

    /// `if (c) { cheap } else { cheap }`, where either arm may be absent.
    fn select_instead(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = self.function.blocks[block].terminator.clone()
        else {
            return false;
        };
        let onward = edges.each_ref().map(|edge| match self.speculated(edge) {
            Some(Terminator::Jump(next)) => Some(next.clone()),
            _ => None,
        });
        let ends = [0, 1].map(|side| onward[side].as_ref().unwrap_or(&edges[side]));
        let is_kept = self.kept.is_some_and(|kept| kept.contains(&condition));
        if is_kept || !self.can_merge(ends[0], ends[1]) {
            return false;
        }
        for side in (0..2).filter(|&side| onward[side].is_some()) {
            if self.kept.is_some() {
                self.mask_accesses(edges[side].block, condition, side == 0);
            }
            self.take_over(block, edges[side].block);
        }
        let edge = self.merged_edge(block, condition, ends);
        self.function.blocks[block].terminator = Terminator::Jump(edge);
        true
    }

    /// `if (a && b)` and `if (a || b)`, where `b` is cheap.
    fn join_conditions(&mut self, block: Block) -> bool {
        let Terminator::Branch(first, edges) = self.function.blocks[block].terminator.clone()
        else {
            return false;
        };
        for side in 0..2 {
            let Some(Terminator::Branch(second, inner)) = self.speculated(&edges[side]).cloned()
            else {
                continue;
            };
            let shortcut = &edges[1 - side];
            let Some(shared) = inner.iter().position(|edge| self.can_merge(edge, shortcut)) else {
                continue;
            };
            self.take_over(block, edges[side].block);
            let mut builder = Builder::new(self.function, block);
            builder.loc = builder.function.blocks[block].loc;
            let enters = if side == 0 { first } else { builder.not(first) };
            let passes = if shared == 1 { second } else { builder.not(second) };
            let both = builder.binary(BinaryOp::And, enters, passes);
            let other = self.merged_edge(block, enters, [&inner[shared], shortcut]);
            self.function.blocks[block].terminator =
                Terminator::Branch(both, [inner[1 - shared].clone(), other]);
            return true;
        }
        false
    }
}
