//! Moves each loop that retries a compare-and-exchange into a function of its own.
//!
//! In lock-step, lanes that update one address make each other fail, and the number of trips grows
//! with the square of the lanes. The vectoriser calls these functions for one lane after another.

use adamant_ir::{Block, Builder, Edge, FuncId, Function, Module, Op, Terminator, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::loops::Loops;
use crate::analysis::polling::{Polling, polling_loops};
use crate::canonical::close_loops;
use crate::dead::remove_dead;
use crate::edit::types_of;

pub fn outline_retries(module: &mut Module, id: FuncId) {
    let retries = polling_loops(module, &module.functions[id]);
    if retries.is_empty() {
        return;
    }
    let loops = close_loops(&mut module.functions[id]);
    for (header, _) in retries.into_iter().filter(|&(_, polling)| polling == Polling::Retry) {
        let callee = module.functions.next_key();
        if let Some(function) = outline(&mut module.functions[id], &loops, header, callee) {
            module.functions.push(function);
        }
    }
    remove_dead(&mut module.functions[id]);
}

/// Whether a function is one that [`outline_retries`] made, or could have made.
pub(crate) fn runs_lane_by_lane(function: &Function) -> bool {
    let ops = || function.placed_insts().map(|inst| &inst.op);
    ops().all(is_movable) && ops().any(|op| matches!(op, Op::CompareExchange(_)))
}

fn is_movable(op: &Op) -> bool {
    !matches!(
        op,
        Op::Call(_)
            | Op::SlotAddress(_)
            | Op::Reset(_)
            | Op::SubGroupShuffle
            | Op::Barrier(_)
            | Op::Print
    )
}

/// Replaces an innermost loop with one exit by a call of the function that this returns.
fn outline(
    caller: &mut Function,
    loops: &Loops,
    header: Block,
    callee: FuncId,
) -> Option<Function> {
    let blocks = loops.blocks(header);
    let [exit] = loops.exits(caller, header).collect::<Vec<_>>()[..] else { return None };
    let mut insts = blocks.iter().flat_map(|&block| &caller.blocks[block].insts);
    if blocks[1..].iter().any(|&block| loops.is_header(block))
        || !insts.all(|&inst| is_movable(&caller.insts[inst].op))
    {
        return None;
    }

    let results = types_of(caller, &caller.blocks[exit].params);
    let mut function = Function::new(format!("{}.retry", caller.name), &[], &results);
    let mut values = FxHashMap::<Value, Value>::default();
    let mut copies = FxHashMap::default();
    for &block in blocks.iter().chain([&exit]) {
        let copy = function.add_block();
        copies.insert(block, copy);
        values.extend(
            caller.blocks[block]
                .params
                .iter()
                .map(|&param| (param, function.add_param(copy, caller.ty(param)))),
        );
    }
    function.blocks[copies[&exit]].terminator =
        Terminator::Return(function.blocks[copies[&exit]].params.clone());

    let mut passed = Values::new();
    let mut copy = |function: &mut Function, values: &mut FxHashMap<Value, Value>, value: Value| {
        *values.entry(value).or_insert_with(|| match caller.as_const(value) {
            Some(bits) => function.constant(caller.ty(value), bits),
            None => {
                passed.push(value);
                function.add_param(Function::ENTRY, caller.ty(value))
            }
        })
    };
    let preheader = loops.dominators.parent(header)?;
    copies.insert(preheader, Function::ENTRY);
    for &block in [&preheader].into_iter().chain(blocks) {
        let data = &caller.blocks[block];
        for inst in
            data.insts.iter().filter(|_| block != preheader).map(|&inst| &caller.insts[inst])
        {
            let args: Values =
                inst.args.iter().map(|&arg| copy(&mut function, &mut values, arg)).collect();
            let mut builder =
                Builder { function: &mut function, block: copies[&block], loc: inst.loc };
            let results = builder.inst(inst.op.clone(), &args, &types_of(caller, &inst.results));
            values.extend(inst.results.iter().copied().zip(results));
        }
        let mut terminator = data.terminator.clone();
        terminator.map_uses(|value| copy(&mut function, &mut values, value));
        terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copies[&edge.block]);
        function.blocks[copies[&block]].terminator = terminator;
    }

    let mut builder = Builder::new(caller, preheader);
    let results = builder.call(callee, &passed, &results);
    builder.jump(Edge::new(exit, &results));
    Some(function)
}
