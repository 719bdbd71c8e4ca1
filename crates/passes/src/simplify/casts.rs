//! Identities of conversions.

use adamant_ir::{CastOp, Op, Scalar, Type, Value};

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
}
