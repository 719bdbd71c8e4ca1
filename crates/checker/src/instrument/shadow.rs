//! Which bits of a result are unset, given those of its operands.
//!
//! The rules follow Seward and Nethercote, "Using Valgrind to detect undefined value errors with
//! bit-precision" (2005). Here a value's origin is zero exactly when it has no unset bit, so an
//! operation that spoils its whole result costs one instruction, on the origins alone.

use adamant_ir::{BinaryOp, Builder, CastOp, Compare, Op, Type, UnaryOp, Value};

/// A value of the instrumented function.
#[derive(Clone, Copy)]
pub struct Shadowed {
    pub value: Value,
    /// None if it is known to be set.
    pub shadow: Option<Shadow>,
}

#[derive(Clone, Copy)]
pub struct Shadow {
    /// An `i64` that holds a [`crate::abi::Origin`].
    pub origin: Value,
    /// None if either every bit is unset or none is.
    pub unset: Option<Value>,
}

/// The type that holds the unset bits of a value.
pub fn bits_type(ty: Type) -> Type {
    Type::int(ty.bytes()).filter(|_| !ty.is_bool()).unwrap_or(ty)
}

impl Shadowed {
    pub fn set(value: Value) -> Self {
        Self { value, shadow: None }
    }

    pub fn origin(self, builder: &mut Builder) -> Value {
        self.shadow.map_or_else(|| builder.constant(Type::I64, 0), |shadow| shadow.origin)
    }

    pub fn unset(self, builder: &mut Builder) -> Value {
        let ty = bits_type(builder.ty(self.value));
        match self.shadow {
            None => builder.constant(ty, 0),
            Some(Shadow { unset: Some(unset), .. }) => unset,
            Some(Shadow { origin, .. }) => {
                let is_unset = builder.compare_const(Compare::Ne, origin, 0);
                builder.resize(is_unset, ty, true)
            }
        }
    }
}

/// The shadow of a result that is wholly unset if any bit of any operand is.
pub fn spoiled(builder: &mut Builder, operands: &[Shadowed]) -> Option<Shadow> {
    let origins = operands.iter().filter_map(|operand| Some(operand.shadow?.origin));
    let origin = origins.reduce(|a, b| builder.binary(BinaryOp::UMax, a, b))?;
    Some(Shadow { origin, unset: None })
}

/// The shadow of a pure operation's result, which has this type.
pub fn of(builder: &mut Builder, op: &Op, operands: &[Shadowed], ty: Type) -> Option<Shadow> {
    let whole = spoiled(builder, operands)?;
    let keeping_origin = |unset| Some(Shadow { unset: Some(unset), ..whole });
    let unset = match (op, operands) {
        (Op::Unary(UnaryOp::FNeg) | Op::Cast(CastOp::Bitcast), [x]) => return x.shadow,
        (&Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), [x]) => {
            let unset = x.unset(builder);
            return keeping_origin(builder.cast(op, unset, ty));
        }
        (Op::Cast(CastOp::Trunc), [x]) => {
            let unset = x.unset(builder);
            builder.cast(CastOp::Trunc, unset, ty)
        }
        (Op::Select, &[condition, a, b]) => return Some(select(builder, condition, a, b)),
        (Op::Binary(BinaryOp::Xor | BinaryOp::Sub), [a, b]) if a.value == b.value => return None,
        (&Op::Binary(op @ (BinaryOp::Xor | BinaryOp::Add | BinaryOp::Sub)), [a, b]) => {
            let (a, b) = (a.unset(builder), b.unset(builder));
            let either = builder.binary(BinaryOp::Or, a, b);
            return keeping_origin(if op == BinaryOp::Xor {
                either
            } else {
                carry(builder, either)
            });
        }
        (&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b]) => logic(builder, op, a, b),
        (Op::Binary(BinaryOp::Mul), &[a, b]) => product(builder, a, b),
        (
            &Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr | BinaryOp::RotL)),
            &[x, count],
        ) => {
            let unset = x.unset(builder);
            let moved = builder.binary(op, unset, count.value);
            let count = Shadowed { shadow: spoiled(builder, &[count]), ..count }.unset(builder);
            builder.binary(BinaryOp::Or, moved, count)
        }
        (&Op::Compare(op), &[a, b]) if !op.is_float() => comparison(builder, op, a, b),
        _ => return Some(whole),
    };
    let is_set = builder.compare_const(Compare::Eq, unset, 0);
    let zero = builder.constant(Type::I64, 0);
    Some(Shadow { origin: builder.select(is_set, zero, whole.origin), unset: Some(unset) })
}

fn select(builder: &mut Builder, condition: Shadowed, a: Shadowed, b: Shadowed) -> Shadow {
    let (origin_a, origin_b) = (a.origin(builder), b.origin(builder));
    let (unset_a, unset_b) = (a.unset(builder), b.unset(builder));
    let origin = builder.select(condition.value, origin_a, origin_b);
    let unset = builder.select(condition.value, unset_a, unset_b);
    let doubt = Shadowed { shadow: spoiled(builder, &[condition]), ..a };
    let (doubt_origin, doubt_unset) = (doubt.origin(builder), doubt.unset(builder));
    Shadow {
        origin: builder.binary(BinaryOp::UMax, origin, doubt_origin),
        unset: Some(builder.binary(BinaryOp::Or, unset, doubt_unset)),
    }
}

/// Every bit from the lowest unset one up.
fn carry(builder: &mut Builder, unset: Value) -> Value {
    let negated = negate(builder, unset);
    builder.binary(BinaryOp::Or, unset, negated)
}

fn negate(builder: &mut Builder, x: Value) -> Value {
    let zero = builder.constant(builder.ty(x), 0);
    builder.binary(BinaryOp::Sub, zero, x)
}

/// A zero decides an `and`, and a one decides an `or`.
fn logic(builder: &mut Builder, op: BinaryOp, a: Shadowed, b: Shadowed) -> Value {
    let [(unset_a, open_a), (unset_b, open_b)] = [a, b].map(|x| {
        let unset = x.unset(builder);
        let open = if op == BinaryOp::And { x.value } else { builder.not(x.value) };
        (unset, builder.binary(BinaryOp::Or, open, unset))
    });
    let either = builder.binary(BinaryOp::Or, unset_a, unset_b);
    let open = builder.binary(BinaryOp::And, open_a, open_b);
    builder.binary(BinaryOp::And, either, open)
}

/// Each factor's unset bits move up past the other's trailing zeros.
fn product(builder: &mut Builder, a: Shadowed, b: Shadowed) -> Value {
    let [from_a, from_b] = [(a, b), (b, a)].map(|(x, other)| {
        let (unset, other_unset) = (x.unset(builder), other.unset(builder));
        let possible = builder.binary(BinaryOp::Or, other.value, other_unset);
        let negated = negate(builder, possible);
        let lowest = builder.binary(BinaryOp::And, possible, negated);
        builder.binary(BinaryOp::Mul, unset, lowest)
    });
    let either = builder.binary(BinaryOp::Or, from_a, from_b);
    carry(builder, either)
}

/// Whether the unset bits could change the answer.
fn comparison(builder: &mut Builder, op: Compare, a: Shadowed, b: Shadowed) -> Value {
    let (unset_a, unset_b) = (a.unset(builder), b.unset(builder));
    if let Compare::Eq | Compare::Ne = op {
        let either = builder.binary(BinaryOp::Or, unset_a, unset_b);
        let (differing, set) =
            (builder.binary(BinaryOp::Xor, a.value, b.value), builder.not(either));
        let deciding = builder.binary(BinaryOp::And, differing, set);
        let is_open = builder.compare_const(Compare::Eq, deciding, 0);
        let has_unset = builder.compare_const(Compare::Ne, either, 0);
        return builder.binary(BinaryOp::And, is_open, has_unset);
    }
    let sign = match op {
        Compare::SLt | Compare::SLe => 1 << (builder.ty(a.value).bits() - 1),
        _ => 0,
    };
    let [(least_a, most_a), (least_b, most_b)] = [(a, unset_a), (b, unset_b)].map(|(x, unset)| {
        let flipped = builder.binary_const(BinaryOp::Xor, x.value, sign);
        let filled = builder.binary(BinaryOp::Or, flipped, unset);
        let most = builder.binary_const(BinaryOp::Xor, filled, sign);
        (builder.binary(BinaryOp::Xor, most, unset), most)
    });
    let (may, must) = (builder.compare(op, least_a, most_b), builder.compare(op, most_a, least_b));
    builder.binary(BinaryOp::Xor, may, must)
}

#[cfg(test)]
mod tests {
    use adamant_ir::{Function, SecondaryMap, eval};
    use strum::IntoEnumIterator;

    use super::*;

    /// The unset bits that the rules give for an operation on two bytes, and whether it has an origin.
    fn predicted(op: &Op, ty: Type, operands: [(u64, u64); 2]) -> (u64, bool) {
        let mut function = Function::new("f", &[], &[]);
        let builder = &mut Builder::new(&mut function, Function::ENTRY);
        let operands = operands.map(|(value, unset)| {
            let origin = builder.constant(Type::I64, (unset != 0).into());
            let [value, unset] = [value, unset].map(|bits| builder.constant(Type::I8, bits));
            // Equal constants are one value, which the rules would take for one variable.
            let value = builder.binary_const(BinaryOp::Or, value, 0);
            Shadowed { value, shadow: Some(Shadow { origin, unset: Some(unset) }) }
        });
        let result =
            Shadowed { value: builder.constant(ty, 0), shadow: of(builder, op, &operands, ty) };
        let (unset, origin) = (result.unset(builder), result.origin(builder));
        let mut bits = SecondaryMap::<Value, u64>::new();
        for inst in function.placed_insts() {
            let args: Vec<_> =
                inst.args.iter().map(|&arg| function.as_const(arg).unwrap_or(bits[arg])).collect();
            let [from, to] = [inst.args[0], inst.results[0]].map(|value| function.ty(value));
            bits[inst.results[0]] = eval::evaluate(&inst.op, from, to, &args).unwrap();
        }
        (bits[unset], bits[origin] != 0)
    }

    #[test]
    fn no_bit_that_could_change_counts_as_set() {
        let binary =
            BinaryOp::iter().filter(|op| !op.is_float()).map(|op| (Op::Binary(op), Type::I8));
        let compare =
            Compare::iter().filter(|op| !op.is_float()).map(|op| (Op::Compare(op), Type::BOOL));
        let samples = [(0, 0), (0x34, 0), (0xf0, 0x03), (0x81, 0x80), (0x0c, 0x50), (0, 0x01)];
        let fillings =
            |(value, unset): (u64, u64)| (0..256).filter(move |x| (x ^ value) & !unset == 0);
        for (op, ty) in binary.chain(compare) {
            for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
                let result = |a, b| eval::evaluate(&op, Type::I8, ty, &[a, b]).unwrap();
                let others = fillings(a).flat_map(|a| fillings(b).map(move |b| (a, b)));
                let changing =
                    others.fold(0, |bits, (x, y)| bits | (result(x, y) ^ result(a.0, b.0)));
                let (unset, has_origin) = predicted(&op, ty, [a, b]);
                assert_eq!(
                    (changing & !unset, has_origin),
                    (0, unset != 0),
                    "{op:?} {a:x?} {b:x?}"
                );
                let is_exact = matches!(
                    op,
                    Op::Compare(_) | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
                );
                assert!(!is_exact || unset == changing, "{op:?} {a:x?} {b:x?}");
            }
        }
    }
}
