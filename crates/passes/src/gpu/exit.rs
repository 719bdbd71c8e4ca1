//! The ways out of functions and loops, where NVIDIA's assembler loses track of a warp's threads.

use adamant_ir::{Block, Edge, Function, Terminator};
use rustc_hash::FxHashSet;

use crate::analysis::loops::Loops;

/// The blocks that may leave a loop, and that only some of its trips pass. If the assembler finds
/// that one always leaves, it no longer brings the threads together that parted on the way there.
pub fn side_exits(function: &Function) -> FxHashSet<Block> {
    let loops = Loops::new(function);
    let is_side_exit = |&block: &Block| {
        let avoids = |header| {
            let mut sources = loops.cfg.predecessors(header).iter();
            sources.any(|&it| loops.contains(header, it) && !loops.dominators.dominates(block, it))
        };
        loops.innermost(block).is_some_and(|header| {
            function.successors(block).any(|next| !loops.contains(header, next)) && avoids(header)
        })
    };
    loops.order.iter().copied().filter(is_side_exit).collect()
}

/// Gives a function one return. The assembler takes paths that never meet again to have the warp's
/// shared registers to themselves, so one overwrites what another has yet to read.
pub fn join_returns(function: &mut Function) {
    let returns =
        |block: &Block| matches!(function.blocks[*block].terminator, Terminator::Return(_));
    let returning: Vec<Block> = function.blocks.keys().filter(returns).collect();
    if returning.len() < 2 {
        return;
    }
    let exit = function.add_block();
    let results = function.results.clone().into_iter().map(|ty| function.add_param(exit, ty));
    function.blocks[exit].terminator = Terminator::Return(results.collect());
    for block in returning {
        let terminator = &mut function.blocks[block].terminator;
        *terminator = Terminator::Jump(Edge::new(exit, terminator.operands()));
    }
}
