//! Integer operations that vector units lack.

use adamant_ir::BinaryOp::{self, *};
use adamant_ir::{Builder, CastOp, Compare, Isa, Op, Scalar, Type, UnaryOp, Value};

use crate::vectorise::lanes::LaneOps;

/// LLVM would take the lanes out one by one. Four products of halves do for them all.
pub(super) fn long_high_product(
    builder: &mut Builder,
    isa: Isa,
    op: BinaryOp,
    [a, b]: [Value; 2],
) -> Option<Value> {
    let ty = builder.ty(a);
    (ty.is_vector() && ty.bits() == 64 && matches!(isa, Isa::Avx2 | Isa::Avx512)).then_some(())?;
    let halves = |builder: &mut Builder, x| {
        [builder.binary_const(And, x, u32::MAX.into()), builder.binary_const(LShr, x, 32)]
    };
    let multiply_add = |builder: &mut Builder, x, y, carry| {
        let product = builder.binary(Mul, x, y);
        builder.binary(Add, product, carry)
    };
    let ([a_low, a_high], [b_low, b_high]) = (halves(builder, a), halves(builder, b));
    let lowest = builder.binary(Mul, a_low, b_low);
    let carry = builder.binary_const(LShr, lowest, 32);
    let middle = multiply_add(builder, a_high, b_low, carry);
    let [rest, first_carry] = halves(builder, middle);
    let middle = multiply_add(builder, a_low, b_high, rest);
    let second_carry = builder.binary_const(LShr, middle, 32);
    let carries = builder.binary(Add, first_carry, second_carry);
    let mut high = multiply_add(builder, a_high, b_high, carries);
    // As unsigned, a negative factor is 2⁶⁴ too large.
    for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| op == SMulHi) {
        let sign = builder.binary_const(AShr, factor, 63);
        let excess = builder.binary(And, sign, other);
        high = builder.binary(Sub, high, excess);
    }
    Some(high)
}

/// No vector unit divides integers, but they all divide floating-point numbers.
pub(super) fn divide(
    builder: &mut Builder,
    isa: Isa,
    op: BinaryOp,
    [a, b]: [Value; 2],
) -> Option<Value> {
    let (ty, constant) = (builder.ty(a), builder.function.as_const(b));
    (matches!(op, SDiv | UDiv | SRem | URem) && ty.is_vector()).then_some(())?;
    // LLVM does better with a constant, but for most of 64 bits it takes the lanes out one by one.
    if ty.bits() < 64 {
        return constant.is_none().then(|| divide_words(builder, op, a, b));
    }
    // Only AVX-512 both converts and multiplies such lanes.
    (isa == Isa::Avx512 && !constant.is_some_and(u64::is_power_of_two))
        .then(|| divide_longs(builder, op, a, b))
}

/// The divisor with one in place of zero: as a scalar, if all lanes share it.
fn safe_divisor(builder: &mut Builder, b: Value) -> Value {
    let splat = builder.function.producer(b).filter(|inst| inst.op == Op::Splat);
    let b = splat.map_or(b, |inst| inst.args[0]);
    builder.binary_const(UMax, b, 1)
}

fn widened(builder: &mut Builder, x: Value, lanes: u8) -> Value {
    if builder.ty(x).is_vector() { x } else { builder.splat(x, lanes) }
}

/// A `double` holds the quotient of two 32-bit integers closely enough that truncating it is exact.
fn divide_words(builder: &mut Builder, op: BinaryOp, a: Value, b: Value) -> Value {
    let (ty, signed) = (builder.ty(a), matches!(op, SDiv | SRem));
    let float = if ty.scalar == Scalar::I32 { Type::F64 } else { Type::F32 };
    let to_float = |builder: &mut Builder, value| {
        let wide = builder.resize(value, Type::I32, signed);
        let as_signed = signed || ty.scalar != Scalar::I32;
        builder.cast(if as_signed { CastOp::SIntToFloat } else { CastOp::UIntToFloat }, wide, float)
    };
    let divisor = safe_divisor(builder, b);
    let [x, y] = [a, divisor].map(|value| to_float(builder, value));
    let exact = if !builder.ty(divisor).is_vector() {
        // The excess outweighs two roundings, and is too small to reach the next whole number.
        let over_one = if float == Type::F64 {
            (1.0 + 2_f64.powi(-40)).to_bits()
        } else {
            (1.0 + 2_f32.powi(-20)).to_bits().into()
        };
        let over_one = builder.constant(float, over_one);
        let inverse = builder.binary(FDiv, over_one, y);
        let inverse = builder.splat(inverse, ty.lanes);
        builder.binary(FMul, x, inverse)
    } else {
        builder.binary(FDiv, x, y)
    };
    let whole = builder.unary(UnaryOp::FTrunc, exact);
    // Adding 1.5 × 2^mantissa leaves the integer in the low bits, wrapped as it should be.
    let (magic, bits) = if float == Type::F64 {
        (6755399441055744_f64.to_bits(), Type::I64)
    } else {
        (12582912_f32.to_bits().into(), Type::I32)
    };
    let shifted = builder.binary_const(FAdd, whole, magic);
    let bits = builder.bitcast(shifted, bits);
    let quotient = builder.resize(bits, ty, false);
    if matches!(op, SDiv | UDiv) {
        return quotient;
    }
    let divisor = widened(builder, divisor, ty.lanes);
    let product = builder.binary(Mul, quotient, divisor);
    builder.binary(Sub, a, product)
}

/// An estimate falls short by under 2⁻⁴⁹ of the quotient, and one more. So after a second, of what
/// is left, the divisor goes in at most once more.
fn divide_longs(builder: &mut Builder, op: BinaryOp, a: Value, b: Value) -> Value {
    let (lanes, signed) = (builder.ty(a).lanes, matches!(op, SDiv | SRem));
    let sign = |builder: &mut Builder, x| match signed {
        true => builder.binary_const(AShr, x, 63),
        false => builder.constant(builder.ty(x), 0),
    };
    let with_sign = |builder: &mut Builder, x, sign| {
        let flipped = builder.binary(Xor, x, sign);
        builder.binary(Sub, flipped, sign)
    };
    let b = safe_divisor(builder, b);
    let [a_sign, b_sign] = [a, b].map(|x| sign(builder, x));
    let (mut rest, divisor) = (with_sign(builder, a, a_sign), with_sign(builder, b, b_sign));

    // The shortfall outweighs four roundings, so that no estimate is too large.
    let float = builder.cast(CastOp::UIntToFloat, divisor, Type::F64);
    let under_one = builder.constant(builder.ty(float), (1.0 - 2_f64.powi(-50)).to_bits());
    let inverse = builder.binary(FDiv, under_one, float);
    let [inverse, divisor, b_sign] = [inverse, divisor, b_sign].map(|x| widened(builder, x, lanes));
    let estimates = [(); 2].map(|()| {
        let float = builder.cast(CastOp::UIntToFloat, rest, Type::F64);
        let estimate = builder.binary(FMul, float, inverse);
        let estimate = builder.cast(CastOp::FloatToUInt, estimate, Type::I64);
        let product = builder.binary(Mul, estimate, divisor);
        rest = builder.binary(Sub, rest, product);
        estimate
    });

    if matches!(op, SRem | URem) {
        let less = builder.binary(Sub, rest, divisor);
        let rest = builder.binary(UMin, rest, less);
        return with_sign(builder, rest, a_sign);
    }
    let goes_in = builder.compare(Compare::ULe, divisor, rest);
    let last = builder.cast(CastOp::ZExt, goes_in, Type::I64);
    let quotient = builder.combine(Add, &[estimates[0], estimates[1], last]);
    let sign = builder.binary(Xor, a_sign, b_sign);
    with_sign(builder, quotient, sign)
}

/// For NEON, LLVM converts 64-bit lanes to `float` by way of `double`, which rounds twice. The first
/// step is exact once the bits that a `double` would drop are gathered into the lowest that it keeps.
pub(super) fn long_to_float(
    builder: &mut Builder,
    op: CastOp,
    x: Value,
    to: Type,
) -> Option<Value> {
    const DROPPED: u64 = 0x7ff;
    if !to.is_vector() || (builder.ty(x).scalar, to.scalar) != (Scalar::I64, Scalar::F32) {
        return None;
    }
    let low = builder.binary_const(And, x, DROPPED);
    let carry = builder.binary_const(Add, low, DROPPED);
    let marked = builder.binary(Or, x, carry);
    let odd = builder.binary_const(And, marked, !DROPPED);
    let bias = if op == CastOp::SIntToFloat { 1 << 53 } else { 0 };
    let biased = builder.binary_const(Add, x, bias);
    let is_exact = builder.compare_const(Compare::ULt, biased, bias + (1 << 53));
    let exact = builder.select(is_exact, x, odd);
    Some(builder.cast(op, exact, to))
}
