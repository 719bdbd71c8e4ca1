//! Lets a packet that waits for another give way to it.
//!
//! The code of a region is cut again, at the head of each waiting loop. The driver then sweeps over
//! the packets until all have finished the region.

use adamant_ir::{Builder, Compare, Edge, FuncId, Function, Module, Type, Value};

use super::carried::{Carried, NEXT_REGION};
use super::regions::{self, NOWHERE};
use crate::analysis::loops::Loops;
use crate::analysis::polling::{Polling, polling_loops};
use crate::canonical::make_reducible;
use crate::edit::{BARRIER, Structured, add_block_with, types_of};

/// The part of a packet's frame that is used here begins at a multiple of this.
const ALIGNMENT: u64 = 64;

/// Puts a barrier at the head of each waiting loop of a region, and returns whether there is one.
pub fn mark(module: &Module, region: &mut Function) -> bool {
    let mut loops = polling_loops(module, region);
    loops.retain(|&(_, polling)| polling == Polling::Wait);
    for &(header, _) in &loops {
        let within = Loops::new(region);
        let (latch, args) =
            add_block_with(region, &types_of(region, &region.blocks[header].params));
        for &block in within.blocks(header) {
            let edges = region.blocks[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == header).for_each(|edge| edge.block = latch);
        }
        let mut builder = Builder::new(region, latch);
        builder.effect(BARRIER, &[]);
        builder.jump(Edge::new(header, &args));
    }
    !loops.is_empty()
}

/// Replaces the code of a marked region by a function with one more parameter, true in the first
/// sweep, that returns whether the packet has more to do. `frame` is the index of its frame among
/// the parameters, of which `used` bytes are taken.
///
/// Returns the functions that it calls, and the size that frames must now have.
pub fn make_resumable(
    module: &mut Module,
    id: FuncId,
    frame: usize,
    used: u64,
) -> (Vec<FuncId>, u64) {
    let split = regions::split(&module.functions[id]);
    let carried = Carried::each_apart(&split);
    let mut function = module.functions[id].blank();
    function.results = vec![Type::BOOL];
    let types = module.functions[id].param_types();
    let mut args: Vec<Value> =
        types.into_iter().map(|ty| function.add_param(Function::ENTRY, ty)).collect();
    let is_first = function.add_param(Function::ENTRY, Type::BOOL);

    let builder = &mut Builder::new(&mut function, Function::ENTRY);
    let start = used.next_multiple_of(ALIGNMENT);
    let [state, saved] =
        [start, start + ALIGNMENT].map(|offset| builder.offset_const(args[frame], offset as i64));
    args.extend([state, state, saved]);
    let (next, nowhere) =
        (builder.offset_const(state, NEXT_REGION), builder.constant(Type::I32, NOWHERE.into()));
    let resumed = builder.load(Type::I32, next);
    let resumed = builder.select(is_first, nowhere, resumed);
    builder.store(next, nowhere);

    let mut pieces = Vec::new();
    for (mut piece, number) in split.regions.into_iter().zip(0..) {
        make_reducible(&mut piece.function);
        carried.lower(&mut piece.function);
        let piece = module.functions.push(piece.function);
        let runs = if number == 0 {
            is_first
        } else {
            builder.compare_const(Compare::Eq, resumed, number)
        };
        builder.when(runs, |builder| drop(builder.call(piece, &args, &[])));
        pieces.push(piece);
    }
    let next = builder.load(Type::I32, next);
    let unfinished = builder.compare(Compare::Ne, next, nowhere);
    builder.ret(&[unfinished]);
    module.functions[id] = function;
    (pieces, (start + ALIGNMENT + carried.frame_bytes).next_multiple_of(ALIGNMENT))
}
