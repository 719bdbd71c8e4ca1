//! Small tools for changing a function in place.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Block, Builder, Compare, Edge, Fence, Function, InstData, Op, SecondaryMap,
    Terminator, Type, Value, Values,
};

/// A barrier that a pass adds.
pub const BARRIER: Op = Op::Barrier(Fence { local: true, global: true });

/// Values that are to be replaced by others, which may be replaced in their turn.
#[derive(Default)]
pub struct Substitution(SecondaryMap<Value, Option<Value>>);

impl Substitution {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new);
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        let last = std::iter::successors(Some(value), |&value| self.0[value]).last();
        let last = last.unwrap_or(value);
        let mut link = value;
        while let Some(next) = self.0[link] {
            self.0[link] = Some(last);
            link = next;
        }
        last
    }

    pub fn apply(&mut self, function: &mut Function) {
        function.map_uses(|value| self.resolve(value));
    }
}

/// Offers each instruction to `expand`, with a builder placed just before it.
///
/// Returning values, one for each result, removes the instruction; `None` keeps it. `expand` may
/// add blocks, and what follows the instruction goes on wherever it leaves the builder.
pub fn expand_insts(
    function: &mut Function,
    mut expand: impl FnMut(&mut Builder, &InstData) -> Option<Values>,
) {
    let mut substitution = Substitution::default();
    for block in function.blocks.keys() {
        let data = &mut function.blocks[block];
        let insts = std::mem::take(&mut data.insts);
        let terminator = std::mem::replace(&mut data.terminator, Terminator::Return(Values::new()));
        let loc = data.loc;
        let mut builder = Builder::new(function, block);
        for inst in insts {
            let data = builder.function.insts[inst].clone();
            builder.loc = data.loc;
            match expand(&mut builder, &data) {
                Some(values) => {
                    data.results
                        .iter()
                        .zip(values)
                        .for_each(|(&old, new)| substitution.insert(old, new));
                }
                None => builder.function.blocks[builder.block].insts.push(inst),
            }
        }
        builder.loc = loc;
        builder.terminate(terminator);
    }
    substitution.apply(function);
}

/// The answer of [`expand_insts`] for an instruction with one result.
pub fn becomes(value: Value) -> Option<Values> {
    Some(Values::from_slice(&[value]))
}

/// Empties the blocks that the entry does not reach, so that nothing counts their contents.
pub fn clear_unreachable(function: &mut Function, cfg: &Cfg) {
    for (_, data) in function.blocks.iter_mut().filter(|(block, _)| !cfg.is_reachable(*block)) {
        data.params.clear();
        data.insts.clear();
        data.terminator = Terminator::Return(Values::new());
    }
}

pub fn types_of(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| function.ty(value)).collect()
}

/// A new block with parameters of these types.
pub fn add_block_with(function: &mut Function, types: &[Type]) -> (Block, Values) {
    let block = function.add_block();
    (block, types.iter().map(|&ty| function.add_param(block, ty)).collect())
}

/// Control flow built from closures, each of which may itself add blocks.
pub trait Structured {
    /// The values of `then` if the condition holds, and of `otherwise` if not.
    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Builder) -> Values,
        otherwise: impl FnOnce(&mut Builder) -> Values,
    ) -> Values;

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder));

    /// Runs `body` for 0, `step`, 2 × `step`, … below `end`, and at least once.
    fn count_up(&mut self, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value));
}

impl Structured for Builder<'_> {
    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Builder) -> Values,
        otherwise: impl FnOnce(&mut Builder) -> Values,
    ) -> Values {
        let (taken, other) = (self.add_block(), self.add_block());
        self.branch(condition, taken, other);
        self.block = taken;
        let values = then(self);
        let types = types_of(self.function, &values);
        let (join, results) = add_block_with(self.function, &types);
        self.jump(Edge::new(join, &values));
        self.block = other;
        let values = otherwise(self);
        self.jump(Edge::new(join, &values));
        self.block = join;
        results
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder)) {
        let (taken, join) = (self.add_block(), self.add_block());
        self.branch(condition, taken, join);
        self.block = taken;
        then(self);
        self.jump(join);
        self.block = join;
    }

    fn count_up(&mut self, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value)) {
        let ty = self.ty(end);
        let zero = self.constant(ty, 0);
        if self.function.as_const(end).is_some_and(|end| end <= step) {
            return body(self, zero);
        }
        let (header, params) = add_block_with(self.function, &[ty]);
        self.jump(Edge::new(header, &[zero]));
        self.block = header;
        body(self, params[0]);
        let next = self.binary_const(BinaryOp::Add, params[0], step);
        let more = self.compare(Compare::ULt, next, end);
        let done = self.add_block();
        self.branch(more, Edge::new(header, &[next]), done);
        self.block = done;
    }
}
