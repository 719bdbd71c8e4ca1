//! The meaning of each [`Pure`] operation, in IR operations on scalars. The same code folds constants
//! and emits instructions, so the two cannot disagree.

use adamant_ir::{self as ir, BinaryOp as Ir, CastOp, Compare, Op, UnaryOp};
use adamant_syntax::ast::BinaryOp;
use smallvec::{SmallVec, smallvec};

use crate::Number;
use crate::tree::Pure;
use crate::types::{Type, Types};

/// The components of a value.
pub type Lanes<V> = SmallVec<[V; 4]>;

/// Something that carries out IR operations.
pub trait Machine: Sized {
    type Value: Copy;

    fn ty(&self, value: Self::Value) -> ir::Type;
    fn constant(&mut self, ty: ir::Type, bits: u64) -> Self::Value;
    fn op(&mut self, op: Op, args: &[Self::Value], ty: ir::Type) -> Self::Value;

    /// The IR `bool` that a value is known to be the extension of.
    fn extended_bool(&self, _value: Self::Value) -> Option<Self::Value> {
        None
    }

    fn unary(&mut self, op: UnaryOp, x: Self::Value) -> Self::Value {
        self.op(Op::Unary(op), &[x], self.ty(x))
    }

    fn binary(&mut self, op: Ir, a: Self::Value, b: Self::Value) -> Self::Value {
        self.op(Op::Binary(op), &[a, b], self.ty(a))
    }

    fn binary_const(&mut self, op: Ir, a: Self::Value, bits: u64) -> Self::Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, op: Compare, a: Self::Value, b: Self::Value) -> Self::Value {
        self.op(Op::Compare(op), &[a, b], ir::Type::BOOL)
    }

    fn compare_const(&mut self, op: Compare, a: Self::Value, bits: u64) -> Self::Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    /// A cast, unless the value has that type already.
    fn cast(&mut self, op: CastOp, x: Self::Value, to: ir::Type) -> Self::Value {
        if self.ty(x) == to { x } else { self.op(Op::Cast(op), &[x], to) }
    }

    fn resize(&mut self, x: Self::Value, to: ir::Type, signed: bool) -> Self::Value {
        let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if to.bits() < self.ty(x).bits() { CastOp::Trunc } else { extend }, x, to)
    }

    /// The bits of a value, as an integer.
    fn bits(&mut self, x: Self::Value) -> Self::Value {
        self.cast(CastOp::Bitcast, x, Number::integer(self.ty(x).bytes(), false).ir())
    }

    /// Whether a number or a pointer is not zero, as an IR `bool`.
    fn truth(&mut self, x: Self::Value, number: Number) -> Self::Value {
        self.extended_bool(x).unwrap_or_else(|| {
            let x = self.widen(x, number);
            self.compare_const(if number.is_float() { Compare::FNe } else { Compare::Ne }, x, 0)
        })
    }

    /// A value as it is computed with: `half` becomes `float`.
    fn widen(&mut self, x: Self::Value, number: Number) -> Self::Value {
        if number == Number::Half { self.cast(CastOp::HalfToFloat, x, ir::Type::F32) } else { x }
    }

    fn narrow(&mut self, x: Self::Value, number: Number) -> Self::Value {
        if number == Number::Half { self.cast(CastOp::FloatToHalf, x, ir::Type::I16) } else { x }
    }

    fn negate(&mut self, x: Self::Value, number: Number) -> Self::Value {
        match number {
            Number::Half => self.binary_const(Ir::Xor, x, 0x8000),
            Number::Float | Number::Double => self.unary(UnaryOp::FNeg, x),
            _ => {
                let zero = self.constant(number.ir(), 0);
                self.binary(Ir::Sub, zero, x)
            }
        }
    }

    /// The steps of so many bytes from the second pointer to the first.
    fn distance_between(&mut self, a: Self::Value, b: Self::Value, step: u64) -> Self::Value {
        let (a, b) = (self.bits(a), self.bits(b));
        let bytes = self.binary(Ir::Sub, a, b);
        match step.is_power_of_two() {
            true => self.binary_const(Ir::AShr, bytes, step.ilog2().into()),
            false => self.binary_const(Ir::SDiv, bytes, step),
        }
    }

    fn convert(&mut self, x: Self::Value, from: Number, to: Number) -> Self::Value {
        if from == to {
            return x;
        }
        if to == Number::Bool {
            let truth = self.truth(x, from);
            return self.cast(CastOp::ZExt, truth, to.ir());
        }
        if let Some(truth) =
            self.extended_bool(x).filter(|_| from == Number::Bool && !to.is_float())
        {
            return self.cast(CastOp::ZExt, truth, to.ir());
        }
        let x = self.widen(x, from);
        let target = if to == Number::Half { ir::Type::F32 } else { to.ir() };
        let converted = match (from.is_float(), to.is_float()) {
            _ if (from, to) == (Number::Double, Number::Half) => round_to_odd(self, x),
            (true, true) => self.cast(CastOp::FloatToFloat, x, target),
            (true, false) if to.is_signed() => self.cast(CastOp::FloatToSInt, x, target),
            (true, false) => self.cast(CastOp::FloatToUInt, x, target),
            (false, true) if from.is_signed() => self.cast(CastOp::SIntToFloat, x, target),
            (false, true) => self.cast(CastOp::UIntToFloat, x, target),
            (false, false) => self.resize(x, target, from.is_signed()),
        };
        self.narrow(converted, to)
    }
}

/// Works on constants.
pub struct Folder;

impl Machine for Folder {
    type Value = (ir::Type, u64);

    fn ty(&self, value: Self::Value) -> ir::Type {
        value.0
    }

    fn constant(&mut self, ty: ir::Type, bits: u64) -> Self::Value {
        (ty, bits & ty.ones())
    }

    fn op(&mut self, op: Op, args: &[Self::Value], ty: ir::Type) -> Self::Value {
        let bits: Lanes<u64> = args.iter().map(|arg| arg.1).collect();
        (ty, ir::eval::evaluate(&op, args[0].0, ty, &bits).expect("pure operations are arithmetic"))
    }
}

/// A `double` as a `float` whose last bit is set if anything was lost, so that rounding it again to
/// `half` gives what one rounding would (Boldo and Melquiond, IEEE Trans. Computers 57, 2008).
fn round_to_odd<M: Machine>(machine: &mut M, x: M::Value) -> M::Value {
    let nearest = machine.cast(CastOp::FloatToFloat, x, ir::Type::F32);
    let back = machine.cast(CastOp::FloatToFloat, nearest, ir::Type::F64);
    let [exact, rounded] = [x, back].map(|value| machine.unary(UnaryOp::FAbs, value));
    let [grew, lost] = [Compare::FLt, Compare::FNe].map(|test| {
        let truth = machine.compare(test, exact, rounded);
        machine.cast(CastOp::ZExt, truth, ir::Type::I32)
    });
    let bits = machine.bits(nearest);
    let truncated = machine.binary(Ir::Sub, bits, grew);
    let odd = machine.binary(Ir::Or, truncated, lost);
    machine.cast(CastOp::Bitcast, odd, ir::Type::F32)
}

pub fn compute<M: Machine>(
    machine: &mut M,
    types: &Types,
    op: Pure,
    result: Type,
    operands: &[(Type, Lanes<M::Value>)],
) -> Lanes<M::Value> {
    let (first_type, first) = (operands[0].0, &operands[0].1);
    let (number, target) = (first_type.representation(), types.ir(result));
    let width = usize::from(result.width());
    match op {
        Pure::Convert if width == 0 => Lanes::new(),
        Pure::Convert => {
            let mut convert = |&x: &M::Value| convert(machine, x, first_type, result, target);
            match &first[..] {
                [scalar] => smallvec![convert(scalar); width],
                lanes => lanes.iter().map(convert).collect(),
            }
        }
        Pure::Reinterpret => reinterpret(machine, first, target, width),
        Pure::Compose => operands.iter().flat_map(|operand| operand.1.iter().copied()).collect(),
        Pure::Swizzle(swizzle) => {
            let pick = |position| first.get(swizzle.get(position)).copied();
            (0..width)
                .map(pick)
                .map(|lane| lane.unwrap_or_else(|| machine.constant(target, 0)))
                .collect()
        }
        Pure::Select if !first_type.is_vector() => {
            let condition = machine.truth(first[0], number);
            let pairs = operands[1].1.iter().zip(&operands[2].1);
            pairs.map(|(&yes, &no)| machine.op(Op::Select, &[condition, yes, no], target)).collect()
        }
        _ => (0..width)
            .map(|lane| {
                let args: Lanes<_> = operands.iter().map(|operand| operand.1[lane]).collect();
                let numbers = [number, operands[operands.len() - 1].0.representation()];
                let value = component(machine, op, numbers, &args);
                // Truth is 1 in a scalar, and all ones in a vector.
                if machine.ty(value).is_bool() {
                    machine.resize(value, target, result.is_vector())
                } else {
                    value
                }
            })
            .collect(),
    }
}

fn convert<M: Machine>(
    machine: &mut M,
    x: M::Value,
    from: Type,
    to: Type,
    target: ir::Type,
) -> M::Value {
    if from.is_pointer() && to.is_pointer() {
        return machine.cast(CastOp::Bitcast, x, target);
    }
    let x = if from.is_pointer() { machine.bits(x) } else { x };
    if from == Type::BOOL && to.is_vector() {
        let truth = machine.truth(x, Number::Bool);
        let ones = machine.resize(truth, ir::Type::I32, true);
        return machine.convert(ones, Number::Int, to.representation());
    }
    let converted = machine.convert(x, from.representation(), to.representation());
    machine.cast(CastOp::Bitcast, converted, target)
}

/// Regroups little-endian bits. The fourth component of a 3-vector counts as zero.
pub fn reinterpret<M: Machine>(
    machine: &mut M,
    lanes: &[M::Value],
    target: ir::Type,
    width: usize,
) -> Lanes<M::Value> {
    let (from_bits, to_bits) = (machine.ty(lanes[0]).bits() as usize, target.bits() as usize);
    let integer = Number::integer(target.bytes(), false).ir();
    let lanes: Lanes<_> = lanes.iter().map(|&lane| machine.bits(lane)).collect();
    let component = |position: usize| {
        let start = position * to_bits;
        let mut joined = None;
        for (index, &lane) in
            lanes.iter().skip(start / from_bits).take(to_bits.div_ceil(from_bits)).enumerate()
        {
            let mut shift = |op, x, count: usize| {
                if count == 0 { x } else { machine.binary_const(op, x, count as u64) }
            };
            let piece = shift(Ir::LShr, lane, start % from_bits);
            let piece = machine.resize(piece, integer, false);
            joined = Some(joined.map_or(piece, |low| {
                let high = machine.binary_const(Ir::Shl, piece, (index * from_bits) as u64);
                machine.binary(Ir::Or, low, high)
            }));
        }
        let joined = joined.unwrap_or_else(|| machine.constant(integer, 0));
        machine.cast(CastOp::Bitcast, joined, target)
    };
    (0..width).map(component).collect()
}

/// One component of a result, given the element types of the first and last operands.
fn component<M: Machine>(
    machine: &mut M,
    op: Pure,
    [number, last]: [Number; 2],
    args: &[M::Value],
) -> M::Value {
    let x = args[0];
    match op {
        Pure::Negate => machine.negate(x, number),
        Pure::Complement => machine.binary_const(Ir::Xor, x, u64::MAX),
        Pure::Not if number.is_float() || machine.extended_bool(x).is_some() => {
            let truth = machine.truth(x, number);
            machine.binary_const(Ir::Xor, truth, 1)
        }
        Pure::Not => machine.compare_const(Compare::Eq, x, 0),
        Pure::Binary(op @ (BinaryOp::And | BinaryOp::Or)) => {
            let (a, b) = (machine.truth(x, number), machine.truth(args[1], last));
            machine.binary(if op == BinaryOp::And { Ir::And } else { Ir::Or }, a, b)
        }
        Pure::Binary(op) => binary(machine, op, number, x, args[1]),
        Pure::MultiplyAdd { negate_product, negate_addend } => {
            let mut signed =
                |value, negate| if negate { machine.unary(UnaryOp::FNeg, value) } else { value };
            let terms = [signed(args[1], negate_product), args[2], signed(x, negate_addend)];
            machine.op(Op::Fma, &terms, number.ir())
        }
        Pure::Advance(step) => {
            let (pointer, index) = if machine.ty(x).is_ptr() { (x, args[1]) } else { (args[1], x) };
            let bytes =
                if step == 1 { index } else { machine.binary_const(Ir::Mul, index, step as u64) };
            machine.op(Op::Offset, &[pointer, bytes], machine.ty(pointer))
        }
        Pure::Distance(step) => machine.distance_between(x, args[1], step),
        Pure::Select => {
            let condition = machine.compare_const(Compare::SLt, x, 0);
            machine.op(Op::Select, &[condition, args[1], args[2]], last.ir())
        }
        Pure::Intrinsic1(UnaryOp::FAbs) if number == Number::Half => {
            machine.binary_const(Ir::And, x, 0x7fff)
        }
        Pure::Intrinsic1(op) => {
            let x = machine.widen(x, number);
            let result = machine.unary(op, x);
            machine.narrow(result, number)
        }
        Pure::Intrinsic2(op) => machine.binary(op, x, args[1]),
        Pure::Convert | Pure::Reinterpret | Pure::Compose | Pure::Swizzle(_) => {
            unreachable!("{op:?} works on whole values")
        }
    }
}

fn binary<M: Machine>(
    machine: &mut M,
    op: BinaryOp,
    number: Number,
    a: M::Value,
    b: M::Value,
) -> M::Value {
    let (a, b) = (machine.widen(a, number), machine.widen(b, number));
    // Each row below is for unsigned, signed and floating-point operands.
    let column = if number.is_float() { 2 } else { usize::from(number.is_signed()) };
    let less = [Compare::ULt, Compare::SLt, Compare::FLt][column];
    let at_most = [Compare::ULe, Compare::SLe, Compare::FLe][column];
    let op = match op {
        BinaryOp::Equal => {
            return machine.compare([Compare::Eq, Compare::Eq, Compare::FEq][column], a, b);
        }
        BinaryOp::NotEqual => {
            return machine.compare([Compare::Ne, Compare::Ne, Compare::FNe][column], a, b);
        }
        BinaryOp::Less => return machine.compare(less, a, b),
        BinaryOp::Greater => return machine.compare(less, b, a),
        BinaryOp::LessEqual => return machine.compare(at_most, a, b),
        BinaryOp::GreaterEqual => return machine.compare(at_most, b, a),
        BinaryOp::Add => [Ir::Add, Ir::Add, Ir::FAdd][column],
        BinaryOp::Subtract => [Ir::Sub, Ir::Sub, Ir::FSub][column],
        BinaryOp::Multiply => [Ir::Mul, Ir::Mul, Ir::FMul][column],
        BinaryOp::Divide => [Ir::UDiv, Ir::SDiv, Ir::FDiv][column],
        BinaryOp::Remainder => [Ir::URem, Ir::SRem][column],
        BinaryOp::ShiftRight => [Ir::LShr, Ir::AShr][column],
        BinaryOp::ShiftLeft => Ir::Shl,
        BinaryOp::BitAnd => Ir::And,
        BinaryOp::BitOr => Ir::Or,
        BinaryOp::BitXor => Ir::Xor,
        BinaryOp::And | BinaryOp::Or | BinaryOp::Comma => unreachable!("{op:?} is not arithmetic"),
    };
    let result = machine.binary(op, a, b);
    machine.narrow(result, number)
}
