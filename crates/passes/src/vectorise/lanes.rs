//! Building blocks for code on masks and lanes.

use adamant_ir::{BinaryOp, Builder, CastOp, Compare, Edge, Op, Type, UnaryOp, Value, Values};

use crate::edit::{Structured, add_block_with};

pub trait LaneOps {
    fn splat(&mut self, x: Value, lanes: u8) -> Value;
    /// `0, stride, 2 × stride, …` in a vector type.
    fn steps(&mut self, ty: Type, stride: i64) -> Value;
    fn extract(&mut self, vector: Value, lane: Value) -> Value;
    fn extract_at(&mut self, vector: Value, lane: usize) -> Value;
    fn shuffle(&mut self, a: Value, b: Value, picks: impl IntoIterator<Item = usize>) -> Value;
    /// A vector whose lanes are each given as a source and a lane of that source.
    fn permute(&mut self, sources: &[Value], picks: impl Iterator<Item = (usize, usize)>) -> Value;
    /// Folds one or more values with an operation.
    fn combine(&mut self, op: BinaryOp, values: &[Value]) -> Value;
    fn any(&mut self, mask: Value) -> Value;
    fn all(&mut self, mask: Value) -> Value;
    /// The index of the first lane that is on.
    fn first_lane(&mut self, mask: Value) -> Value;
    /// Gives each lane that is off the value of the first one that is on, so that an access needs
    /// no mask: it repeats what that lane does.
    fn fill_inactive(&mut self, vector: Value, mask: Value) -> Value;
    /// The address of one lane of a gather or scatter.
    fn lane_address(&mut self, base: Value, offsets: Value, lane: usize) -> Value;
    /// The values of `body` if any lane is on, and zeros if not.
    fn if_any(
        &mut self,
        mask: Value,
        types: &[Type],
        body: impl FnOnce(&mut Builder) -> Values,
    ) -> Values;
    /// Runs `body` for each lane that is on, in order, and collects its results as vectors.
    fn for_each_lane(
        &mut self,
        mask: Value,
        results: &[Type],
        body: impl FnOnce(&mut Builder, Value) -> Values,
    ) -> Values;
}

impl LaneOps for Builder<'_> {
    fn splat(&mut self, x: Value, lanes: u8) -> Value {
        self.value(Op::Splat, &[x], self.ty(x).with_lanes(lanes))
    }

    fn steps(&mut self, ty: Type, stride: i64) -> Value {
        let lanes = self.value(Op::LaneIndex, &[], ty);
        self.binary_const(BinaryOp::Mul, lanes, stride as u64)
    }

    fn extract(&mut self, vector: Value, lane: Value) -> Value {
        self.value(Op::Extract, &[vector, lane], self.ty(vector).lane())
    }

    fn extract_at(&mut self, vector: Value, lane: usize) -> Value {
        let lane = self.constant(Type::I32, lane as u64);
        self.extract(vector, lane)
    }

    fn shuffle(&mut self, a: Value, b: Value, picks: impl IntoIterator<Item = usize>) -> Value {
        let picks: Box<[u8]> = picks.into_iter().map(|pick| pick as u8).collect();
        let ty = self.ty(a).with_lanes(picks.len() as u8);
        self.value(Op::Shuffle(picks), &[a, b], ty)
    }

    fn permute(&mut self, sources: &[Value], picks: impl Iterator<Item = (usize, usize)>) -> Value {
        let picks: Vec<_> = picks.collect();
        if let [only] = *sources {
            return self.shuffle(only, only, picks.iter().map(|pick| pick.1));
        }
        let merge = |result, (index, &source)| {
            let choose = |(lane, &(from, at)): (usize, &(usize, usize))| match from {
                _ if from == index => picks.len() + at,
                0 if index == 1 => at,
                _ => lane,
            };
            self.shuffle(result, source, picks.iter().enumerate().map(choose))
        };
        sources.iter().enumerate().skip(1).fold(sources[0], merge)
    }

    fn combine(&mut self, op: BinaryOp, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |total, &value| self.binary(op, total, value))
    }

    fn any(&mut self, mask: Value) -> Value {
        let bits = self.value(Op::MaskBits, &[mask], Type::I64);
        self.compare_const(Compare::Ne, bits, 0)
    }

    fn all(&mut self, mask: Value) -> Value {
        let bits = self.value(Op::MaskBits, &[mask], Type::I64);
        self.compare_const(Compare::Eq, bits, u64::MAX >> (64 - self.ty(mask).lanes))
    }

    fn first_lane(&mut self, mask: Value) -> Value {
        let bits = self.value(Op::MaskBits, &[mask], Type::I64);
        lowest_bit(self, bits)
    }

    fn fill_inactive(&mut self, vector: Value, mask: Value) -> Value {
        let first = self.first_lane(mask);
        let value = self.extract(vector, first);
        let everywhere = self.splat(value, self.ty(vector).lanes);
        self.select(mask, vector, everywhere)
    }

    fn lane_address(&mut self, base: Value, offsets: Value, lane: usize) -> Value {
        let offset = self.extract_at(offsets, lane);
        let offset = self.resize(offset, Type::I64, true);
        self.offset(base, offset)
    }

    fn if_any(
        &mut self,
        mask: Value,
        types: &[Type],
        body: impl FnOnce(&mut Builder) -> Values,
    ) -> Values {
        let any = if self.ty(mask).is_vector() { self.any(mask) } else { mask };
        self.choose(any, body, |builder| types.iter().map(|&ty| builder.constant(ty, 0)).collect())
    }

    fn for_each_lane(
        &mut self,
        mask: Value,
        results: &[Type],
        body: impl FnOnce(&mut Builder, Value) -> Values,
    ) -> Values {
        let lanes = self.ty(mask).lanes;
        let types: Vec<Type> =
            [Type::I64].into_iter().chain(results.iter().map(|ty| ty.with_lanes(lanes))).collect();
        let mut first: Values = types.iter().map(|&ty| self.constant(ty, 0)).collect();
        first[0] = self.value(Op::MaskBits, &[mask], Type::I64);
        let (header, state) = add_block_with(self.function, &types);
        self.jump(Edge::new(header, &first));

        self.block = header;
        let (more, trip, done) =
            (self.compare_const(Compare::Ne, state[0], 0), self.add_block(), self.add_block());
        self.branch(more, trip, done);
        self.block = trip;
        let lane = lowest_bit(self, state[0]);
        let values = body(self, lane);
        let below = self.binary_const(BinaryOp::Sub, state[0], 1);
        let mut next = Values::from_slice(&[self.binary(BinaryOp::And, state[0], below)]);
        for (&vector, value) in state[1..].iter().zip(values) {
            next.push(self.value(Op::Insert, &[vector, lane, value], self.ty(vector)));
        }
        self.jump(Edge::new(header, &next));
        self.block = done;
        state[1..].into()
    }
}

fn lowest_bit(builder: &mut Builder, bits: Value) -> Value {
    let index = builder.unary(UnaryOp::Ctz, bits);
    builder.cast(CastOp::Trunc, index, Type::I32)
}
