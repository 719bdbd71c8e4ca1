//! Speeds up loops in which each work-item walks along a row of its own.
//!
//! Such a loop gathers one element from each row on every trip. With several trips side by side,
//! the vectoriser can instead load 16 bytes of each row and transpose them.

use adamant_ir::{
    BinaryOp, Block, Builder, Compare, Edge, Function, InstData, Op, Space, Terminator, Value,
    Values,
};
use rustc_hash::FxHashMap;

use crate::addresses::Sum;
use crate::analysis::loops::Loops;
use crate::analysis::pointers::access;
use crate::canonical::close_loops;
use crate::dead::remove_dead;
use crate::edit::{add_block_with, types_of};
use crate::vectorise::{Packing, ROW_BYTES, Shapes};

/// The most instructions that the copies of one loop's body may have together.
const MOST_INSTRUCTIONS: usize = 400;

/// Puts before each such loop one that makes several trips at once. Returns whether it found any.
pub fn unroll_row_walks(function: &mut Function, packing: Packing) -> bool {
    let loops = close_loops(function);
    let shapes = Shapes::of_kernel(function, &loops, packing);
    let worthwhile = |header| {
        let counted = Counted::new(function, &loops, header)?;
        let trips = counted.trips_in_row(function, &shapes)?;
        (!loops.defines(function, header, counted.limit)).then_some((counted, trips))
    };
    let found: Vec<_> = loops.headers().filter_map(worthwhile).collect();
    found.iter().for_each(|(counted, trips)| counted.unroll(function, *trips));
    remove_dead(function);
    !found.is_empty()
}

/// A loop `for (…; counter < limit; counter += step)` whose body has no branch.
struct Counted {
    preheader: Block,
    /// In the order in which they run.
    blocks: Vec<Block>,
    order: Compare,
    counter: usize,
    limit: Value,
    /// What each trip adds to each of the header's parameters, where that is a constant.
    steps: Vec<Option<i64>>,
}

impl Counted {
    fn new(function: &Function, loops: &Loops, header: Block) -> Option<Self> {
        let (blocks, data) = (loops.blocks(header), &function.blocks[header]);
        let Terminator::Branch(condition, [stay, _]) = &data.terminator else { return None };
        let only_jumps = |block: &Block| function.successors(*block).count() == 1;
        (loops.contains(header, stay.block) && blocks[1..].iter().all(only_jumps)).then_some(())?;
        let test = function.producer(*condition)?;
        let Op::Compare(order @ (Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe)) =
            test.op
        else {
            return None;
        };

        let step = |(index, &param): (usize, &Value)| {
            let next = function.producer(loops.back_edge(function, header, index)?.1);
            let inst = next.filter(|inst| inst.args.first() == Some(&param))?;
            matches!(inst.op, Op::Binary(BinaryOp::Add) | Op::Offset).then_some(())?;
            Some(function.ty(inst.args[1]).signed(function.as_const(inst.args[1])?))
        };
        let steps: Vec<_> = data.params.iter().enumerate().map(step).collect();
        let counter = data.params.iter().position(|&param| param == test.args[0])?;
        let (ty, preheader) = (function.ty(test.args[0]), loops.dominators.parent(header)?);
        (ty.is_int() && ty.bits() >= 32 && (1..=16).contains(&steps[counter]?)).then_some(())?;
        Some(Self { preheader, blocks: blocks.into(), order, counter, limit: test.args[1], steps })
    }

    fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a InstData> {
        let insts = self.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        insts.map(|&inst| &function.insts[inst])
    }

    /// The trips that it takes to walk along 16 bytes of a row, if that is what some access does.
    fn trips_in_row(&self, function: &Function, shapes: &Shapes) -> Option<usize> {
        let params = &function.blocks[self.blocks[0]].params;
        let step_of = |(value, factor): (Value, i32)| {
            let step = self.steps[params.iter().position(|&param| param == value)?]?;
            Some(step.wrapping_mul(factor.into()))
        };
        let trips = |(pointer, _): (Value, _)| {
            let is_far =
                shapes.of(pointer).lanes.likely().is_none_or(|s| s.unsigned_abs() > ROW_BYTES);
            let is_shared = function.ty(pointer).space() != Some(Space::Private);
            let (offsets, base) = Sum::of_offsets(function, pointer);
            let bytes = offsets
                .terms()
                .chain([(base, 1)])
                .filter_map(step_of)
                .fold(0, i64::wrapping_add)
                .unsigned_abs();
            (is_far && is_shared && bytes.is_power_of_two() && bytes < ROW_BYTES)
                .then(|| (ROW_BYTES / bytes) as usize)
        };
        let is_plain =
            |inst: &InstData| inst.op.is_pure() || matches!(inst.op, Op::Load(_) | Op::Store(_));
        self.insts(function).all(is_plain).then_some(())?;
        let wanted =
            self.insts(function).filter_map(|inst| access(function, inst)).filter_map(trips);
        let (wanted, size) = (wanted.max()?, self.insts(function).count());
        // Four bytes still make one word.
        [wanted, 4].into_iter().find(|&trips| trips <= wanted && trips * size <= MOST_INSTRUCTIONS)
    }

    /// The loop itself is left to make the last few trips.
    fn unroll(&self, function: &mut Function, trips: usize) {
        let header = self.blocks[0];
        let types = types_of(function, &function.blocks[header].params);
        let (start, state) = add_block_with(function, &types);
        function.blocks[self.preheader].terminator.edges_mut()[0].block = start;

        let builder = &mut Builder::new(function, start);
        builder.loc = builder.function.blocks[header].loc;
        let (counter, step) = (state[self.counter], self.steps[self.counter].unwrap_or(1) as u64);
        let goes_on = builder.compare(self.order, counter, self.limit);
        let left = builder.binary(BinaryOp::Sub, self.limit, counter);
        let is_short = builder.compare_const(Compare::ULe, left, (trips as u64 - 1) * step);
        let has_room = builder.not(is_short);
        let (all_run, body) =
            (builder.binary(BinaryOp::And, goes_on, has_room), builder.add_block());
        builder.branch(all_run, body, Edge::new(header, &state));
        builder.block = body;
        let state = (0..trips).fold(state, |state, _| self.copy_trip(builder, state));
        builder.jump(Edge::new(start, &state));
    }

    fn copy_trip(&self, builder: &mut Builder, mut args: Values) -> Values {
        let mut copies = FxHashMap::<Value, Value>::default();
        for &block in &self.blocks {
            let data = builder.function.blocks[block].clone();
            copies.extend(data.params.iter().copied().zip(args));
            let copied = |copies: &FxHashMap<_, _>, values: &[Value]| -> Values {
                values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect()
            };
            for inst in data.insts {
                let inst = builder.function.insts[inst].clone();
                builder.loc = inst.loc;
                let types = types_of(builder.function, &inst.results);
                let results = builder.inst(inst.op, &copied(&copies, &inst.args), &types);
                copies.extend(inst.results.into_iter().zip(results));
            }
            args = copied(&copies, &data.terminator.edges()[0].args);
        }
        args
    }
}
