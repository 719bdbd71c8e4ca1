//! Identities of arithmetic, comparisons, selects and addresses. Each holds for every operand.

use adamant_ir::{BinaryOp, CastOp, Compare, Op, Scalar, Type, UnaryOp, Value, eval};

use super::folder::Folder;

impl Folder<'_> {
    /// A simpler or more canonical way to compute an operation, if there is one.
    pub(super) fn rewrite(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (Op::Binary(op), &[a, b]) => self.rewrite_binary(*op, a, b),
            (Op::Compare(op), &[a, b]) if !op.is_float() => self.rewrite_compare(*op, a, b, ty),
            (Op::Cast(op), &[x]) => self.rewrite_cast(*op, x, ty),
            (Op::Select, &[condition, a, b]) => self.rewrite_select(condition, a, b),
            (Op::Offset, &[pointer, bytes]) => self.rewrite_offset(pointer, bytes),
            (Op::Unary(UnaryOp::FNeg), &[x]) => self.operands(op, x).map(|[inner]| inner),
            (Op::Fma, &[a, b, c]) => {
                let is_one = |x| self.float_constant(x) == Some(1.0);
                let factor = if is_one(a) { Some(b) } else { is_one(b).then_some(a) };
                Some(self.binary(BinaryOp::FAdd, factor?, c))
            }
            (Op::InSpace(space), &[pointer]) => {
                let named = self.ty(self.named_space_pointer(pointer)?).space()?;
                let shares_memory = named == adamant_ir::Space::Constant;
                (!shares_memory).then(|| self.function.constant(ty, (named == *space).into()))
            }
            (Op::Splat, &[x]) => Some(self.function.constant(ty, self.function.as_const(x)?)),
            (Op::Extract, &[vector, _]) => self.rewrite_extract(vector, ty),
            (Op::Shuffle(_), &[a, b]) if a == b => {
                Some(self.function.constant(ty, self.function.as_const(a)?))
            }
            (Op::MaskBits, &[mask]) => {
                let all = u64::MAX >> (64 - self.ty(mask).lanes);
                if let Some(bit) = self.function.as_const(mask) {
                    return Some(self.function.constant(ty, all * bit));
                }
                let [truth] = self.operands(&Op::Splat, mask)?;
                let [all, none] = [all, 0].map(|bits| self.function.constant(ty, bits));
                Some(self.pure(Op::Select, &[truth, all, none], ty))
            }
            _ => None,
        }
    }

    fn float_constant(&self, value: Value) -> Option<f64> {
        let bits = self.function.as_const(value)?;
        Some(f64::from_bits(eval::cast(CastOp::FloatToFloat, self.ty(value), Type::F64, bits)))
    }

    fn rewrite_extract(&mut self, vector: Value, ty: Type) -> Option<Value> {
        if let Some(bits) = self.function.as_const(vector) {
            return Some(self.function.constant(ty, bits));
        }
        self.operands(&Op::Splat, vector).map(|[x]| x)
    }

    fn rewrite_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        use BinaryOp::*;
        let rank = |value| (self.function.as_const(value).is_some(), value);
        if op.is_commutative() && rank(a) > rank(b) {
            return Some(self.binary(op, b, a));
        }
        if op.is_float() {
            return self.rewrite_float(op, a, b);
        }
        let ty = self.ty(a);
        let (x, y) = (self.bounds(a), self.bounds(b));
        let natural = ty.is_int() && x.is_natural() && y.is_natural();
        match op {
            And | Or | SMin | SMax | UMin | UMax if a == b => return Some(a),
            Sub | Xor if a == b => return Some(self.function.constant(ty, 0)),
            SDiv if natural => return Some(self.binary(UDiv, a, b)),
            SRem if natural => return Some(self.binary(URem, a, b)),
            AShr if x.is_natural() => return Some(self.binary(LShr, a, b)),
            URem if natural && x.high < y.low => return Some(a),
            SMin | SMax | UMin | UMax if natural || matches!(op, SMin | SMax) => {
                let ordered = if x.high <= y.low {
                    Some([a, b])
                } else {
                    (y.high <= x.low).then_some([b, a])
                };
                if let Some(ordered) = ordered {
                    return Some(ordered[usize::from(matches!(op, SMax | UMax))]);
                }
            }
            UDiv | URem if natural && ty.scalar == Scalar::I64 && x.union(y).fits(Type::I32) => {
                let [a, b] = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, Type::I32));
                let narrow = self.binary(op, a, b);
                return Some(self.cast(CastOp::ZExt, narrow, ty));
            }
            Shl | LShr | AShr | RotL => {
                let used = u64::from(ty.bits() - 1);
                if let Some((count, mask)) = self.with_constant(And, b)
                    && mask & used == used
                {
                    return Some(self.binary(op, a, count));
                }
            }
            Sub => {
                if let Some([p, q]) = self.operands(&Op::Binary(Add), a)
                    && (p == b || q == b)
                {
                    return Some(if p == b { q } else { p });
                }
            }
            _ => {}
        }
        if matches!(op, And | Or | Xor)
            && let Some((extension, [a, b])) = self.extended_truths([a, b])
        {
            let truth = self.binary(op, a, b);
            return Some(self.cast(extension, truth, ty));
        }
        let constant = self.function.as_const(b);
        let rewritten = constant.and_then(|constant| self.rewrite_with_constant(op, a, constant));
        rewritten.or_else(|| self.in_fewer_bits(op, a, b))
    }

    fn rewrite_float(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let constant = self.float_constant(b)?;
        let is_power_of_two =
            constant.to_bits() << 12 == 0 && (1e-30..1e30).contains(&constant.abs());
        match op {
            BinaryOp::FMul if constant == 1.0 => Some(a),
            BinaryOp::FDiv if is_power_of_two => {
                let inverse = eval::cast(
                    CastOp::FloatToFloat,
                    Type::F64,
                    self.ty(a),
                    constant.recip().to_bits(),
                );
                Some(self.binary_const(BinaryOp::FMul, a, inverse))
            }
            _ => None,
        }
    }

    fn rewrite_with_constant(&mut self, op: BinaryOp, a: Value, c: u64) -> Option<Value> {
        use BinaryOp::*;
        let ty = self.ty(a);
        let (width, bounds) = (u64::from(ty.bits()), self.bounds(a));
        match op {
            Add | Or | Xor | Shl | LShr | AShr | RotL if c == 0 => return Some(a),
            Mul | SDiv | UDiv if c == 1 => return Some(a),
            And if c == ty.ones() => return Some(a),
            And | Mul if c == 0 => return Some(self.function.constant(ty, 0)),
            Or if c == ty.ones() => return Some(self.function.constant(ty, c)),
            And if ty.is_int() && bounds.is_natural() => {
                let possible = (bounds.high as u64 + 1).next_power_of_two() - 1;
                if c & possible == possible {
                    return Some(a);
                }
            }
            Sub => return Some(self.binary_const(Add, a, c.wrapping_neg())),
            Shl | LShr | AShr | RotL if c >= width => {
                return Some(self.binary_const(op, a, c % width));
            }
            Mul if c.is_power_of_two() => return Some(self.binary_const(Shl, a, c.ilog2().into())),
            UDiv if c.is_power_of_two() => {
                return Some(self.binary_const(LShr, a, c.ilog2().into()));
            }
            URem if c.is_power_of_two() => return Some(self.binary_const(And, a, c - 1)),
            _ => {}
        }
        let (x, inner) = self.with_constant(op, a)?;
        match op {
            Add | Mul | And | Or | Xor => {
                Some(self.binary_const(op, x, eval::binary(op, ty, inner, c)))
            }
            Shl | LShr if inner + c < width => Some(self.binary_const(op, x, inner + c)),
            _ => None,
        }
    }

    fn rewrite_compare(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Compare::*;
        let operand = self.ty(a);
        if matches!(op, Eq | Ne) && self.function.as_const(a).is_some() {
            return Some(self.pure(Op::Compare(op), &[b, a], ty));
        }
        if a == b {
            return Some(self.function.constant(ty, matches!(op, Eq | SLe | ULe).into()));
        }
        if operand.is_bool() && matches!(op, Eq | Ne) {
            let differ = self.binary(BinaryOp::Xor, a, b);
            return Some(if op == Ne { differ } else { self.not(differ) });
        }
        if !operand.is_int() {
            return None;
        }
        let (x, y) = (self.bounds(a), self.bounds(b));
        let natural = x.is_natural() && y.is_natural();
        let decided = match op {
            // x86 compares vectors as signed only.
            ULt if natural => return Some(self.pure(Op::Compare(SLt), &[a, b], ty)),
            ULe if natural => return Some(self.pure(Op::Compare(SLe), &[a, b], ty)),
            Eq | Ne if x.high < y.low || y.high < x.low => Some(op == Ne),
            SLt if x.high < y.low || x.low >= y.high => Some(x.high < y.low),
            SLe if x.high <= y.low || x.low > y.high => Some(x.high <= y.low),
            _ => None,
        };
        if let Some(holds) = decided {
            return Some(self.function.constant(ty, holds.into()));
        }

        if let Some((condition, [yes, no])) = self.two_valued(a)
            && let Some(bits) = self.function.as_const(b)
        {
            let [yes, no] = [yes, no]
                .map(|x| self.function.constant(ty, eval::compare(op, operand, x, bits).into()));
            return Some(self.pure(Op::Select, &[condition, yes, no], ty));
        }
        if let Some(narrow) = self.compare_unextended(op, a, b) {
            return Some(narrow);
        }
        if operand.scalar == Scalar::I64 {
            let narrow = |x| {
                self.operand_of(CastOp::ZExt, x).is_some_and(|x| self.ty(x).bits() <= 32)
                    || (self.bounds(x).is_natural() && self.bounds(x).high <= u32::MAX.into())
            };
            let op = match op {
                _ if x.union(y).fits(Type::I32) => op,
                _ if !(narrow(a) && narrow(b)) => return None,
                SLt => ULt,
                SLe => ULe,
                _ => op,
            };
            let args = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, Type::I32));
            return Some(self.pure(Op::Compare(op), &args, ty));
        }
        None
    }

    /// A condition and the two constants that it chooses between, if that is what a value is.
    fn two_valued(&self, value: Value) -> Option<(Value, [u64; 2])> {
        let inst = self.function.producer(value)?;
        let condition = *inst.args.first().filter(|&&first| self.ty(first).is_bool())?;
        let constant = |index: usize| self.function.as_const(inst.args[index]);
        match inst.op {
            Op::Cast(CastOp::ZExt) => Some((condition, [1, 0])),
            Op::Cast(CastOp::SExt) => Some((condition, [self.ty(value).ones(), 0])),
            Op::Select => Some((condition, [constant(1)?, constant(2)?])),
            _ => None,
        }
    }

    /// The truth values that two integers both extend in the same way; one may be a constant.
    fn extended_truths(&mut self, values: [Value; 2]) -> Option<(CastOp, [Value; 2])> {
        let ty = self.ty(values[0]);
        let (extension, one) =
            values.iter().find_map(|&value| match self.two_valued(value)? {
                (_, [1, 0]) if ty.is_int() => Some((CastOp::ZExt, 1)),
                (_, [ones, 0]) if ty.is_int() && ones == ty.ones() => Some((CastOp::SExt, ones)),
                _ => None,
            })?;
        let truth_type = Type::BOOL.with_lanes(ty.lanes);
        let [a, b] = values.map(|value| match self.function.as_const(value) {
            Some(bits) => {
                (bits == 0 || bits == one).then(|| self.function.constant(truth_type, bits))
            }
            None => self.operand_of(extension, value).filter(|&x| self.ty(x) == truth_type),
        });
        Some((extension, [a?, b?]))
    }

    fn rewrite_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(holds) = self.truth(condition).or((a == b).then_some(true)) {
            return Some(if holds { a } else { b });
        }
        if let Some(inner) = self.negation_of(condition) {
            return Some(self.pure(Op::Select, &[inner, b, a], ty));
        }
        let constants = [a, b].map(|value| self.function.as_const(value));
        let lanewise = self.ty(condition).lanes == ty.lanes;
        match constants {
            [Some(1), Some(0)] if lanewise && (ty.is_int() || ty.is_bool()) => {
                return Some(self.cast(CastOp::ZExt, condition, ty));
            }
            [Some(ones), Some(0)] if lanewise && ty.is_int() && ones == ty.ones() => {
                return Some(self.cast(CastOp::SExt, condition, ty));
            }
            [Some(bit), _] | [_, Some(bit)] if lanewise && ty.is_bool() => {
                let other = if constants[0].is_some() { b } else { a };
                let as_is = constants[0].is_some() == (bit == 1);
                let condition = if as_is { condition } else { self.not(condition) };
                return Some(self.binary(
                    if bit == 1 { BinaryOp::Or } else { BinaryOp::And },
                    condition,
                    other,
                ));
            }
            _ => {}
        }
        if let (Some(a), Some(b)) = (self.named_space_pointer(a), self.named_space_pointer(b))
            && self.ty(a) == self.ty(b)
        {
            let named = self.pure(Op::Select, &[condition, a, b], self.ty(a));
            return Some(self.cast(CastOp::Bitcast, named, ty));
        }
        if let Some((extension, [a, b])) = self.extended_truths([a, b]) {
            let truth = self.pure(Op::Select, &[condition, a, b], self.ty(a));
            return Some(self.cast(extension, truth, ty));
        }
        self.select_as_extremum(condition, a, b).or_else(|| self.select_unextended(condition, a, b))
    }

    /// `x < y ? x : y` and its relatives, on integers.
    fn select_as_extremum(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let inst = self.function.producer(condition).filter(|_| self.ty(a).is_int())?;
        let [least, greatest] = match inst.op {
            Op::Compare(Compare::SLt | Compare::SLe) => [BinaryOp::SMin, BinaryOp::SMax],
            Op::Compare(Compare::ULt | Compare::ULe) => [BinaryOp::UMin, BinaryOp::UMax],
            _ => return None,
        };
        let op = if inst.args[..] == [a, b] {
            Some(least)
        } else {
            (inst.args[..] == [b, a]).then_some(greatest)
        };
        Some(self.binary(op?, a, b))
    }

    /// Moves constant offsets and casts to the generic space outwards.
    fn rewrite_offset(&mut self, pointer: Value, bytes: Value) -> Option<Value> {
        let (ty, constant) = (self.ty(pointer), self.function.as_const(bytes));
        if constant == Some(0) {
            return Some(pointer);
        }
        if let Some(named) = self.named_space_pointer(pointer) {
            let moved = self.offset(named, bytes);
            return Some(self.cast(CastOp::Bitcast, moved, ty));
        }
        if self.ty(bytes).scalar != Scalar::I64 {
            if self.settings.widens_offsets {
                return Some(self.widen_offset(pointer, bytes));
            }
            return constant.map(|_| {
                let wide = self.cast(CastOp::SExt, bytes, Type::I64);
                self.offset(pointer, wide)
            });
        }
        if let Some([base, first]) = self.operands(&Op::Offset, pointer)
            && self.function.as_const(first).is_some()
        {
            if constant.is_some() {
                let sum = self.binary(BinaryOp::Add, first, bytes);
                return Some(self.offset(base, sum));
            }
            let moved = self.offset(base, bytes);
            return Some(self.offset(moved, first));
        }
        let [variable, last] = self.operands(&Op::Binary(BinaryOp::Add), bytes)?;
        self.function.as_const(last)?;
        let moved = self.offset(pointer, variable);
        Some(self.offset(moved, last))
    }

    fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        self.pure(Op::Offset, &[pointer, bytes], self.ty(pointer))
    }
}
