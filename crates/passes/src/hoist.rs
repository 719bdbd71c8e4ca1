//! Moves what does not change in a loop to before it.

use adamant_ir::{Block, Function, InstData, Op, SecondaryMap, Space, Value};

use crate::analysis::loops::Loops;
use crate::analysis::pointers::may_share_object;
use crate::canonical::shape_loops;

/// More vectors than this would only be copied to the stack, and loaded from there instead.
const VECTOR_LOADS: usize = 6;

/// `readable` tells whether a load cannot fault wherever it is run.
pub fn hoist(function: &mut Function, readable: impl Fn(&Function, &InstData) -> bool) {
    let loops = shape_loops(function);
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &loops.order {
        let data = &function.blocks[block];
        let results = data.insts.iter().flat_map(|&inst| &function.insts[inst].results);
        data.params.iter().chain(results).for_each(|&value| home[value] = Some(block));
    }

    for header in loops.headers().rev() {
        let preheader = loops.dominators.parent(header).expect("the entry heads no loop");
        let written = written_pointers(function, &loops, header);
        // Up to the first branch that may leave, the first trip is certain to run.
        let mut certain = true;
        let mut vector_loads = 0;
        for &block in loops.blocks(header) {
            certain &= loops.innermost(block) == Some(header);
            let runs_every_trip = loops.dominators.dominates(block, loops.latch(header));
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            let moved: Vec<_> = insts
                .extract_if(.., |inst| {
                    let inst = &function.insts[*inst];
                    let movable = match inst.op {
                        Op::Load(memory) if !memory.volatile => {
                            (vector_loads < VECTOR_LOADS
                                || !function.ty(inst.results[0]).is_vector())
                                && ((certain && runs_every_trip) || readable(function, inst))
                                && is_unchanged(function, inst.args[0], written.as_deref())
                        }
                        ref op => op.is_pure(),
                    };
                    let outside =
                        |&arg: &Value| home[arg].is_none_or(|block| !loops.contains(header, block));
                    let moves = movable && inst.args.iter().all(outside);
                    if moves {
                        home[inst.results[0]] = Some(preheader);
                        vector_loads += usize::from(
                            !inst.op.is_pure() && function.ty(inst.results[0]).is_vector(),
                        );
                    }
                    moves
                })
                .collect();
            function.blocks[block].insts = insts;
            function.blocks[preheader].insts.extend(moved);
            certain &= function.successors(block).all(|next| loops.contains(header, next));
        }
    }
}

/// The pointers that a loop stores through; none if it may write elsewhere too.
fn written_pointers(function: &Function, loops: &Loops, header: Block) -> Option<Vec<Value>> {
    const MOST: usize = 64;
    let insts = loops.blocks(header).iter().flat_map(|&block| &function.blocks[block].insts);
    let effects = insts
        .map(|&inst| &function.insts[inst])
        .filter(|inst| inst.op.has_effect() && inst.op != Op::Prefetch);
    let pointer =
        |inst: &InstData| matches!(inst.op, Op::Store(_) | Op::Scatter(_)).then(|| inst.args[0]);
    effects.map(pointer).collect::<Option<Vec<_>>>().filter(|pointers| pointers.len() <= MOST)
}

fn is_unchanged(function: &Function, pointer: Value, written: Option<&[Value]>) -> bool {
    function.ty(pointer).space() == Some(Space::Constant)
        || written
            .is_some_and(|all| !all.iter().any(|&other| may_share_object(function, pointer, other)))
}
