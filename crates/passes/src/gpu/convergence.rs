//! Finds the shuffles that all of a warp reaches together.
//!
//! A program may call `sub_group_shuffle` from only some work-items. To wait for the others could
//! then hang, and not to wait relies on the assembler having brought them together again. So a shuffle
//! waits for all wherever all are known to come.

use adamant_ir::{Block, Function, InstData, Op, Query, SecondaryMap, Space, Value};
use rustc_hash::FxHashSet;

use super::coarsen::is_exit;
use crate::analysis::loops::Loops;

/// `kernel` must be a kernel, and reducible.
pub fn wait_where_all_come(kernel: &mut Function) {
    if !kernel.placed_insts().any(|inst| inst.op == Op::ActiveShuffle) {
        return;
    }
    let loops = Loops::new(kernel);
    let (partial, varying) = Default::default();
    let mut analysis = Analysis { function: kernel, loops: &loops, partial, varying };
    while analysis.sweep() {}
    let partial = analysis.partial;
    for &block in loops.order.iter().filter(|&&block| !partial[block]) {
        for &inst in &kernel.blocks[block].insts {
            if kernel.insts[inst].op == Op::ActiveShuffle {
                kernel.insts[inst].op = Op::SubGroupShuffle;
            }
        }
    }
}

/// Both tables start empty, and only grow.
struct Analysis<'a> {
    function: &'a Function,
    loops: &'a Loops,
    /// The blocks that some live threads of a warp may run without the others.
    partial: SecondaryMap<Block, bool>,
    varying: SecondaryMap<Value, bool>,
}

impl Analysis<'_> {
    /// Returns whether it learnt anything that a loop may carry back.
    fn sweep(&mut self) -> bool {
        let (function, mut changed) = (self.function, false);
        for &block in &self.loops.order[1..] {
            let sources = self.loops.cfg.predecessors(block);
            let is_one_way = sources.iter().all(|&from| self.leaves_together(from));
            if !is_one_way && !self.partial[block] && !self.rejoins(block) {
                (self.partial[block], changed) = (true, true);
            }
            let edges = sources.iter().flat_map(|&from| function.blocks[from].terminator.edges());
            for edge in edges.filter(|edge| edge.block == block) {
                for (&param, &arg) in function.blocks[block].params.iter().zip(&edge.args) {
                    let varies = !is_one_way || self.varying[arg];
                    changed |= varies && !std::mem::replace(&mut self.varying[param], true);
                }
            }
        }
        for &block in &self.loops.order {
            for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                let varies = self.partial[block] || self.varies(inst);
                for &result in inst.results.iter().filter(|_| varies) {
                    changed |= !std::mem::replace(&mut self.varying[result], true);
                }
            }
        }
        changed
    }

    fn varies(&self, inst: &InstData) -> bool {
        let is_own = match inst.op {
            Op::Query(query, _) => matches!(query, Query::LocalId | Query::GlobalId),
            Op::Load(memory) => {
                let space = self.function.ty(inst.args[0]).space();
                memory.volatile || matches!(space, Some(Space::Private | Space::Generic))
            }
            ref op => !op.is_pure(),
        };
        is_own || inst.args.iter().any(|&arg| self.varying[arg])
    }

    /// Threads that end are not waited for.
    fn leaves_together(&self, block: Block) -> bool {
        let (function, terminator) = (self.function, &self.function.blocks[block].terminator);
        let agree = terminator.operands().iter().all(|&condition| !self.varying[condition]);
        !self.partial[block]
            && (agree || function.successors(block).any(|it| is_exit(function, it)))
    }

    /// Whether each thread that passes the last place where all were together comes here once.
    fn rejoins(&self, block: Block) -> bool {
        let (function, loops) = (self.function, self.loops);
        let mut above =
            std::iter::successors(Some(block), |&it| loops.dominators.parent(it)).skip(1);
        let is_start =
            |&it: &Block| !self.partial[it] && loops.innermost(it) == loops.innermost(block);
        let Some(start) = above.find(is_start).filter(|_| !loops.is_header(block)) else {
            return false;
        };
        let (mut seen, mut pending) =
            (FxHashSet::default(), Vec::from_iter(function.successors(start)));
        while let Some(next) = pending.pop() {
            if next == block || is_exit(function, next) || !seen.insert(next) {
                continue;
            }
            if next == start || function.successors(next).next().is_none() {
                return false;
            }
            pending.extend(function.successors(next));
        }
        // A way round it to a bare return would be fine, but not one that does more first.
        let mut after = FxHashSet::default();
        pending.extend(function.successors(block));
        while let Some(next) = pending.pop() {
            if next != start && after.insert(next) {
                pending.extend(function.successors(next));
            }
        }
        seen.is_disjoint(&after)
    }
}
