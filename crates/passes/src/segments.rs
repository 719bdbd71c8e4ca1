//! Prefetches for scalar loops over segments of long arrays, such as the rows of a sparse matrix.
//!
//! The next work-item's segment usually follows this one's. But the end of each is mispredicted,
//! which keeps the processor from running far enough ahead to hide the time of memory.

use adamant_ir::{BinaryOp, Block, Builder, Function, Op, Space, Type, Value};

use crate::addresses::Sum;
use crate::analysis::loops::Loops;

/// The cache lines to fetch, in bytes past a segment's start.
const AHEAD: [i64; 2] = [2048, 2112];

/// Returns whether it found such a loop.
pub fn prefetch_segments(kernel: &mut Function) -> bool {
    let (loops, mut found) = (Loops::new(kernel), false);
    for header in loops.headers() {
        let Some(preheader) = loops.dominators.parent(header) else { continue };
        let edges = kernel.blocks[preheader].terminator.edges();
        let Some(entry) = edges.iter().find(|edge| edge.block == header) else { continue };
        for (index, start) in entry.args.clone().into_iter().enumerate() {
            let is_loaded = Sum::of_integer(kernel, start).terms().any(|(term, _)| {
                kernel.producer(term).is_some_and(|inst| matches!(inst.op, Op::Load(_)))
            });
            let arrays = if is_loaded { walked(kernel, &loops, header, index) } else { Vec::new() };
            let builder = &mut Builder::new(kernel, preheader);
            for (array, size) in arrays {
                let first = builder.resize(start, Type::I64, true);
                let bytes = builder.binary_const(BinaryOp::Mul, first, size as u64);
                let segment = builder.offset(array, bytes);
                for distance in AHEAD {
                    let line = builder.offset_const(segment, distance);
                    builder.effect(Op::Prefetch, &[line]);
                }
                found = true;
            }
        }
    }
    found
}

/// The buffers that a loop reads by this parameter, if it counts by one, and their elements' sizes.
fn walked(function: &Function, loops: &Loops, header: Block, index: usize) -> Vec<(Value, i32)> {
    let counter = function.blocks[header].params[index];
    let next = loops.back_edge(function, header, index).and_then(|edge| function.producer(edge.1));
    let counts = next.is_some_and(|next| {
        (&next.op, next.args.first()) == (&Op::Binary(BinaryOp::Add), Some(&counter))
            && function.as_const(next.args[1]) == Some(1)
    });
    let insts = loops.blocks(header).iter().flat_map(|&block| &function.blocks[block].insts);
    let loads = insts.map(|&inst| &function.insts[inst]).filter(|it| matches!(it.op, Op::Load(_)));
    let walk = |pointer| {
        let (sum, array) = Sum::of_offsets(function, pointer);
        let [(term, size @ 1..=16)] = sum.terms().collect::<Vec<_>>()[..] else { return None };
        let is_buffer =
            function.params().contains(&array) && function.ty(array).space() == Some(Space::Global);
        (counts && term == counter && is_buffer).then_some((array, size))
    };
    let mut arrays: Vec<_> = loads.filter_map(|load| walk(load.args[0])).collect();
    arrays.sort_unstable();
    arrays.dedup();
    arrays
}
