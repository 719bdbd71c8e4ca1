//! Puts control flow into the forms that other passes rely on.

use adamant_ir::budget::spend;
use adamant_ir::cfg::{Cfg, Dominators};
use adamant_ir::{Block, Builder, Compare, Edge, Function, Terminator, Type, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::loops::Loops;
use crate::edit::{add_block_with, clear_unreachable, types_of};
use crate::ssa::{self, Redefinitions};

/// Gives every cycle a single entry. Every pass but `promote` needs this, and keeps it so.
///
/// The entries of a cycle that has several are reached through one new block, which branches on
/// a number. No code is duplicated.
pub fn make_reducible(function: &mut Function) {
    let mut changed = false;
    loop {
        let cfg = Cfg::new(function);
        let cycles = irreducible_cycles(function, &cfg);
        if cycles.is_empty() {
            break;
        }
        cycles.iter().for_each(|entries| add_dispatcher(function, &cfg, entries));
        changed = true;
    }
    if changed {
        ssa::repair(function);
    }
}

/// The entries of some cycles that have several and share no block. Others may lie within them.
fn irreducible_cycles(function: &Function, cfg: &Cfg) -> Vec<Vec<Block>> {
    let edges =
        cfg.order().iter().flat_map(|&to| cfg.predecessors(to).iter().map(move |&from| (from, to)));
    let retreating: Vec<_> =
        edges.filter(|&(from, to)| cfg.position(from) >= cfg.position(to)).collect();
    if retreating.is_empty() {
        return Vec::new();
    }
    let dominators = Dominators::new(cfg);
    let (mut cycles, mut taken) = (Vec::new(), FxHashSet::default());
    for (from, start) in retreating {
        let is_new = !dominators.dominates(start, from) && !taken.contains(&start);
        let Some(above) = dominators.parent(start).filter(|_| is_new) else { continue };
        let leading_here =
            reach(start, |block| block != above, |block| cfg.predecessors(block).iter().copied());
        let cycle =
            reach(start, |block| leading_here.contains(&block), |block| function.successors(block));
        if cycle.is_disjoint(&taken) {
            let is_entry =
                |block: &Block| !cfg.predecessors(*block).iter().all(|from| cycle.contains(from));
            let mut entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
            entries.sort_unstable_by_key(|&entry| cfg.position(entry));
            cycles.push(entries);
            taken.extend(cycle);
        }
    }
    cycles
}

fn reach<I: Iterator<Item = Block>>(
    start: Block,
    admits: impl Fn(Block) -> bool,
    neighbours: impl Fn(Block) -> I,
) -> FxHashSet<Block> {
    let (mut seen, mut work) = (FxHashSet::default(), vec![start]);
    while let Some(block) = work.pop() {
        spend(2);
        if admits(block) && seen.insert(block) {
            work.extend(neighbours(block));
        }
    }
    seen
}

fn add_dispatcher(function: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let dispatcher = function.add_block();
    let choice = function.add_param(dispatcher, Type::I32);
    let mut builder = Builder::new(function, dispatcher);
    let mut places = FxHashMap::default();
    for (number, &entry) in entries.iter().enumerate() {
        let function = &mut *builder.function;
        places.insert(entry, (number as u64, function.blocks[dispatcher].params.len()));
        let types = types_of(function, &function.blocks[entry].params);
        let args = types.into_iter().map(|ty| function.add_param(dispatcher, ty)).collect();
        let edge = Edge { block: entry, args };
        if number + 1 == entries.len() {
            builder.jump(edge);
        } else {
            let chosen = builder.compare_const(Compare::Eq, choice, number as u64);
            let next = builder.add_block();
            builder.branch(chosen, edge, next);
            builder.block = next;
        }
    }

    let types = types_of(function, &function.blocks[dispatcher].params);
    let zeros: Values = types.into_iter().map(|ty| function.constant(ty, 0)).collect();
    for &block in entries.iter().flat_map(|&entry| cfg.predecessors(entry)) {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            if let Some(&(number, first)) = places.get(&edge.block) {
                spend(zeros.len() as u64);
                let mut args = zeros.clone();
                args[0] = function.constant(Type::I32, number);
                args[first..][..edge.args.len()].copy_from_slice(&edge.args);
                *edge = Edge { block: dispatcher, args };
            }
        }
        function.blocks[block].terminator = terminator;
    }
}

/// Leaves at most one block that returns.
pub fn merge_returns(function: &mut Function) {
    let returns =
        |block: &Block| matches!(function.blocks[*block].terminator, Terminator::Return(_));
    let returning: Vec<Block> =
        Cfg::new(function).order().iter().copied().filter(returns).collect();
    if returning.len() < 2 {
        return;
    }
    let (exit, results) = add_block_with(function, &function.results.clone());
    function.blocks[exit].terminator = Terminator::Return(results);
    for block in returning {
        let terminator = &mut function.blocks[block].terminator;
        *terminator = Terminator::Jump(Edge::new(exit, terminator.operands()));
    }
}

/// Gives each loop one preheader and one latch, which only jump to its header, and gives each
/// edge that leaves a loop a block of its own.
pub fn shape_loops(function: &mut Function) -> Loops {
    let loops = Loops::new(function);
    clear_unreachable(function, &loops.cfg);
    if loops.headers().next().is_none() {
        return loops;
    }
    let mut gateways = FxHashMap::default();
    for &block in &loops.order {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            let target = edge.block;
            if loops.is_header(target) {
                let key = (target, loops.contains(target, block));
                edge.block = *gateways.entry(key).or_insert_with(|| {
                    let types = types_of(function, &edge.args);
                    let (gateway, args) = add_block_with(function, &types);
                    function.blocks[gateway].terminator =
                        Terminator::Jump(Edge::new(target, &args));
                    gateway
                });
            }
            if loops.innermost(block).is_some_and(|header| !loops.contains(header, target)) {
                let exit = function.add_block();
                function.blocks[exit].terminator =
                    Terminator::Jump(std::mem::replace(edge, exit.into()));
            }
        }
        function.blocks[block].terminator = terminator;
    }
    Loops::new(function)
}

/// [`shape_loops`], and then a value leaves its loop only as a parameter of an exit block.
pub fn close_loops(function: &mut Function) -> Loops {
    let loops = shape_loops(function);
    if loops.headers().next().is_none() {
        return loops;
    }
    let leaves =
        |_, home, user| loops.innermost(home).is_some_and(|own| !loops.contains(own, user));
    let Redefinitions { mut variables, rerouted } =
        Redefinitions::new(function, &loops.order, leaves);
    let mut exits = FxHashMap::<Block, Vec<Block>>::default();
    for (value, home, variable) in rerouted {
        let mut closed = FxHashSet::default();
        for header in loops.nest(home) {
            let exits =
                exits.entry(header).or_insert_with(|| loops.exits(function, header).collect());
            for &exit in exits.iter().filter(|&&exit| loops.dominators.dominates(home, exit)) {
                if !closed.insert(exit) {
                    continue;
                }
                let from = loops.cfg.predecessors(exit)[0];
                let arg = variables.read(function, variable, from);
                let edges = function.blocks[from].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.block == exit).for_each(|edge| edge.args.push(arg));
                let param = function.add_param(exit, function.ty(value));
                variables.assign_on_entry(variable, exit, param);
            }
        }
    }
    variables.finish(function);
    loops
}
