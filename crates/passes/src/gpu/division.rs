//! Integer division, for which a GPU has no instruction.
//!
//! A constant divisor becomes a multiplication (Granlund and Montgomery, "Division by invariant
//! integers using multiplication", 1994).

use adamant_ir::BinaryOp::{self, *};
use adamant_ir::{Builder, Compare, Function, Op, Type, Value, Values};

use crate::edit::{Structured, becomes, expand_insts};

pub fn expand(function: &mut Function) {
    expand_insts(function, |builder, inst| {
        let Op::Binary(op @ (SDiv | UDiv | SRem | URem)) = inst.op else { return None };
        let (ty, is_signed) = (builder.ty(inst.args[0]), matches!(op, SDiv | SRem));
        let Some(bits) = builder.function.as_const(inst.args[1]) else {
            return (ty == Type::I64)
                .then(|| long_division(builder, op, inst.args[0], inst.args[1]));
        };
        let divisor = if is_signed { i128::from(ty.signed(bits)) } else { bits.into() };
        (divisor.abs() > 1).then_some(())?;
        let word = if ty == Type::I64 { ty } else { Type::I32 };
        let x = builder.resize(inst.args[0], word, is_signed);
        let mut result = match is_signed {
            true => signed_quotient(builder, x, divisor),
            false => unsigned_quotient(builder, x, divisor as u128),
        };
        if matches!(op, SRem | URem) {
            let product = builder.binary_const(Mul, result, divisor as u64);
            result = builder.binary(Sub, x, product);
        }
        becomes(builder.resize(result, ty, is_signed))
    });
}

/// Most 64-bit operands are sizes and ids, for which a fifth of the work will do.
fn long_division(builder: &mut Builder, op: BinaryOp, a: Value, b: Value) -> Values {
    let both = builder.binary(Or, a, b);
    let are_short = builder.compare_const(Compare::ULe, both, u32::MAX.into());
    let short = |builder: &mut Builder| {
        let [a, b] = [a, b].map(|operand| builder.resize(operand, Type::I32, false));
        let result = builder.binary(if matches!(op, SDiv | UDiv) { UDiv } else { URem }, a, b);
        Values::from_slice(&[builder.resize(result, Type::I64, false)])
    };
    builder.choose(are_short, short, |builder| Values::from_slice(&[builder.binary(op, a, b)]))
}

fn unsigned_quotient(builder: &mut Builder, x: Value, divisor: u128) -> Value {
    let (width, shift) = (builder.ty(x).bits(), (divisor - 1).ilog2());
    let scale = 1_u128 << (width + shift);
    let factor = scale.div_ceil(divisor);
    let high = if factor * divisor - scale <= 1 << shift {
        builder.binary_const(UMulHi, x, factor as u64)
    } else {
        // The factor needs one more bit, so that bit's share is added apart.
        let factor = (((2 << shift) - divisor) << width) / divisor + 1;
        let high = builder.binary_const(UMulHi, x, factor as u64);
        let rest = builder.binary(Sub, x, high);
        let half = builder.binary_const(LShr, rest, 1);
        builder.binary(Add, high, half)
    };
    builder.binary_const(LShr, high, shift.into())
}

fn signed_quotient(builder: &mut Builder, x: Value, divisor: i128) -> Value {
    let (width, shift) = (builder.ty(x).bits(), (divisor.unsigned_abs() - 1).ilog2());
    let factor = (1_u128 << (width + shift)) / divisor.unsigned_abs() + 1;
    let high = builder.binary_const(SMulHi, x, factor as u64);
    let sum = builder.binary(Add, high, x);
    let floor = builder.binary_const(AShr, sum, shift.into());
    let sign = builder.binary_const(AShr, x, (width - 1).into());
    if divisor < 0 { builder.binary(Sub, sign, floor) } else { builder.binary(Sub, floor, sign) }
}
