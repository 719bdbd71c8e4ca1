//! Finds the bounds tests at the start of a region.
//!
//! At `if (i < n)` nearly every chunk goes one way. Code for whole chunks therefore treats such a
//! *guard* as a plain branch, and runs without masks. If the lanes disagree it declines, and the
//! chunk starts again under masks; so nothing may have been written before a guard.

use adamant_ir::{BinaryOp, Block, Function, InstData, Op, SecondaryMap, Terminator, Value};

use super::{Lanes, Shapes};
use crate::analysis::loops::Loops;

pub fn find(function: &Function, loops: &Loops, shapes: &Shapes) -> Vec<Block> {
    let insts =
        |block: Block| function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]);
    let is_work = |inst: &InstData| {
        !inst.op.is_pure() && !matches!(inst.op, Op::Restore(_) | Op::Suspend { .. })
    };
    let mut only_leaves = SecondaryMap::new();
    for &block in loops.order.iter().rev() {
        only_leaves[block] = loops.innermost(block).is_none()
            && !insts(block).any(is_work)
            && function.successors(block).all(|next| only_leaves[next]);
    }

    let mut guards = Vec::new();
    let mut restartable = SecondaryMap::new();
    for &block in &loops.order {
        restartable[block] = loops.innermost(block).is_none()
            && loops.cfg.predecessors(block).iter().all(|&from| restartable[from])
            && !insts(block).any(|inst| inst.op.has_effect());
        if !restartable[block] || !shapes.diverges(block) {
            continue;
        }
        if let Terminator::Branch(condition, edges) = &function.blocks[block].terminator
            && is_boundary(function, shapes, *condition, 6)
            && only_leaves[edges[0].block] != only_leaves[edges[1].block]
        {
            guards.push(block);
        } else {
            // Past a branch that really diverges, lanes are off anyway.
            restartable[block] = false;
        }
    }
    guards
}

/// Whether a condition changes only a few times along a row of work-items.
fn is_boundary(function: &Function, shapes: &Shapes, condition: Value, depth: u32) -> bool {
    if shapes.of(condition).lanes == Lanes::SAME {
        return true;
    }
    let Some(inst) = function.producer(condition).filter(|_| depth > 0) else { return false };
    match inst.op {
        Op::Compare(_) => inst.args.iter().all(|&arg| shapes.of(arg).lanes.likely().is_some()),
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => {
            inst.args.iter().all(|&arg| is_boundary(function, shapes, arg, depth - 1))
        }
        Op::Restore(_) => true,
        _ => false,
    }
}
