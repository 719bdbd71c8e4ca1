//! Loops that count up to a limit, and how to make several of their trips at once.

use adamant_ir::{
    BinaryOp, Block, Builder, Compare, Edge, Function, InstData, Op, Terminator, Value, Values,
};
use rustc_hash::FxHashMap;

use crate::analysis::loops::Loops;
use crate::edit::{add_block_with, types_of};

/// With a step up to this, the span of the trips that are made at once cannot overflow.
const LARGEST_STEP: u64 = 1 << 24;

/// A loop `for (…; counter < limit; counter += step)` whose body has no branch.
pub struct Counted {
    preheader: Block,
    /// In the order in which they run.
    pub blocks: Vec<Block>,
    order: Compare,
    counter: usize,
    limit: Value,
    /// The counter's step.
    pub step: Value,
    /// What each trip adds to each of the header's parameters, where that is always the same.
    pub steps: Vec<Option<Value>>,
}

impl Counted {
    /// The function's loops must be closed.
    pub fn new(function: &Function, loops: &Loops, header: Block) -> Option<Self> {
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

        let is_invariant = |value: &Value| !loops.defines(function, header, *value);
        let step = |(index, &param): (usize, &Value)| {
            let next = function.producer(loops.back_edge(function, header, index)?.1)?;
            matches!(next.op, Op::Binary(BinaryOp::Add) | Op::Offset).then_some(())?;
            let place = next.args.iter().position(|&arg| arg == param)?;
            Some(next.args[1 - place]).filter(is_invariant)
        };
        let steps: Vec<_> = data.params.iter().enumerate().map(step).collect();
        let counter = data.params.iter().position(|&param| param == test.args[0])?;
        let (ty, preheader) = (function.ty(test.args[0]), loops.dominators.parent(header)?);
        let (limit, step) = (Some(test.args[1]).filter(is_invariant)?, steps[counter]?);
        let may_be_small = function.as_const(step).is_none_or(|step| step <= LARGEST_STEP);
        (ty.is_int() && ty.bits() >= 32 && may_be_small).then_some(())?;
        Some(Self { preheader, blocks: blocks.into(), order, counter, limit, step, steps })
    }

    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a InstData> {
        let insts = self.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        insts.map(|&inst| &function.insts[inst])
    }

    /// Puts before the loop one that makes several trips at once, and leaves it the last few.
    pub fn unroll(&self, function: &mut Function, trips: usize) {
        let header = self.blocks[0];
        let types = types_of(function, &function.blocks[header].params);
        let (start, state) = add_block_with(function, &types);
        function.blocks[self.preheader].terminator.edges_mut()[0].block = start;

        let builder = &mut Builder::new(function, start);
        builder.loc = builder.function.blocks[header].loc;
        let counter = state[self.counter];
        let goes_on = builder.compare(self.order, counter, self.limit);
        let left = builder.binary(BinaryOp::Sub, self.limit, counter);
        let span = builder.binary_const(BinaryOp::Mul, self.step, trips as u64 - 1);
        let is_short = builder.compare(Compare::ULe, left, span);
        let has_room = builder.not(is_short);
        let is_small = builder.compare_const(Compare::ULe, self.step, LARGEST_STEP);
        let all_run = builder.binary(BinaryOp::And, goes_on, has_room);
        let (all_run, body) =
            (builder.binary(BinaryOp::And, all_run, is_small), builder.add_block());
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
