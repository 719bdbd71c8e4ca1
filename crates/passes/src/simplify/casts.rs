//! Identities of conversions.

use adamant_ir::{BinaryOp, CastOp, Op, Scalar, Type, Value};

use super::folder::Folder;

impl Folder<'_> {
    pub(super) fn rewrite_cast(&mut self, op: CastOp, x: Value, to: Type) -> Option<Value> {
        use CastOp::*;
        let (from, bounds) = (self.ty(x), self.bounds(x));
        if from == to && op == Bitcast {
            return Some(x);
        }
        // Processors convert signed 32-bit integers best.
        if op == UIntToFloat && bounds.is_natural() {
            return Some(self.cast(SIntToFloat, x, to));
        }
        if op == SIntToFloat && from.scalar == Scalar::I64 && bounds.fits(Type::I32) {
            let narrow = self.cast(Trunc, x, Type::I32);
            return Some(self.cast(op, narrow, to));
        }

        if op == Trunc
            && let Some(narrow) = self.narrow_arithmetic(x, to)
        {
            return Some(narrow);
        }

        let inst = self.function.producer(x)?;
        let (&Op::Cast(first), &[source]) = (&inst.op, &inst.args[..]) else { return None };
        let original = self.ty(source);
        let direct = match (first, op) {
            (Trunc, Trunc) | (ZExt, ZExt | SExt) | (SExt, SExt) => first,
            (ZExt | SExt, Trunc) if original.bits() > to.bits() => Trunc,
            (ZExt | SExt, Trunc) => first,
            (Trunc, SExt | ZExt) => {
                let kept = self.bounds(source);
                let lossless = kept.fits(from) && (op == SExt || kept.is_natural());
                lossless.then_some(if original.bits() > to.bits() { Trunc } else { SExt })?
            }
            (Bitcast, Bitcast) => {
                // An address that has been an integer may have left its object.
                let through_integer = !from.is_ptr() && (original.is_ptr() || to.is_ptr());
                let unrelated = from.is_ptr() && !original.is_ptr() && to.is_float();
                (!through_integer && !unrelated).then_some(Bitcast)?
            }
            (FloatToFloat, FloatToFloat) if original.scalar == Scalar::F32 => FloatToFloat,
            _ => return None,
        };
        Some(self.cast(direct, source, to))
    }

    /// Undoes C's promotion of operands, where only the low bits of the result are wanted.
    fn narrow_arithmetic(&mut self, wide: Value, to: Type) -> Option<Value> {
        let inst = self.function.producer(wide).filter(|_| self.was_promoted(wide, to, 3))?;
        let (&Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
        let [a, b] = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, to));
        Some(self.binary(op, a, b))
    }

    /// Whether a value comes from one no wider than `to`, by operations whose low bits depend on
    /// low bits alone.
    fn was_promoted(&self, value: Value, to: Type, depth: u32) -> bool {
        use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
        self.function.producer(value).is_some_and(|inst| match inst.op {
            Op::Cast(CastOp::ZExt | CastOp::SExt) => self.ty(inst.args[0]).bits() <= to.bits(),
            // Narrow vector multiplies are slow or missing, but 32-bit ones beat 64-bit ones.
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor))
                if depth > 0 && (op != Mul || to.bits() == 32) =>
            {
                let is_narrow = |&arg: &Value| self.was_promoted(arg, to, depth - 1);
                let is_free =
                    |arg: &Value| is_narrow(arg) || self.function.as_const(*arg).is_some();
                inst.args.iter().any(is_narrow)
                    && (to.bits() == 32 || inst.args.iter().all(is_free))
            }
            _ => false,
        })
    }
}
