//! Gives a function one return. NVIDIA's assembler takes paths that never meet again to have the
//! warp's shared registers to themselves, so one overwrites what another has yet to read.

use adamant_ir::{Block, Edge, Function, Terminator};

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
