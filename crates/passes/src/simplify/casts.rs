//! Identities of conversions, and arithmetic in fewer bits than C asks for.

use adamant_ir::{BinaryOp, CastOp, Compare, Op, Scalar, Type, Value};

use super::folder::Folder;
use super::range::Bounds;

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

    /// The extension and the narrow type, if two values are bytes or shorts that were extended
    /// alike, or one is such and the other a constant that could have been.
    fn common_extension(&self, values: [Value; 2]) -> Option<(CastOp, Type)> {
        let extension = |value| {
            let inst = self.function.producer(value)?;
            let Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) = inst.op else { return None };
            Some((op, self.ty(inst.args[0]))).filter(|(_, ty)| ty.is_int() && ty.bits() < 32)
        };
        let (op, ty) =
            values.into_iter().find_map(extension).filter(|_| !self.settings.keeps_words)?;
        let fits = |value| match self.function.as_const(value) {
            Some(bits) if op == CastOp::ZExt => bits <= ty.ones(),
            Some(_) => self.bounds(value).fits(ty),
            None => extension(value) == Some((op, ty)),
        };
        values.into_iter().all(fits).then_some((op, ty))
    }

    pub(super) fn compare_unextended(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let (extension, ty) = self.common_extension([a, b])?;
        let op = match (op, extension) {
            (Compare::SLt, CastOp::ZExt) => Compare::ULt,
            (Compare::SLe, CastOp::ZExt) => Compare::ULe,
            _ => op,
        };
        let args = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, ty));
        Some(self.pure(Op::Compare(op), &args, Type::BOOL.with_lanes(ty.lanes)))
    }

    pub(super) fn select_unextended(
        &mut self,
        condition: Value,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let (extension, ty) = self.common_extension([a, b])?;
        let (wide, [a, b]) =
            (self.ty(a), [a, b].map(|operand| self.cast(CastOp::Trunc, operand, ty)));
        let narrow = self.pure(Op::Select, &[condition, a, b], self.ty(a));
        Some(self.cast(extension, narrow, wide))
    }

    /// Arithmetic on bytes and shorts in 16 bits or fewer, where its result is known to fit.
    pub(super) fn in_fewer_bits(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        use BinaryOp::*;
        let wide = Some(self.ty(a)).filter(|ty| ty.is_int() && ty.bits() >= 32)?;
        let common = self.common_extension([a, b]);
        let (op, extension, ty) = match (op, common) {
            (SMin, Some((CastOp::ZExt, ty))) => (UMin, CastOp::ZExt, ty),
            (SMax, Some((CastOp::ZExt, ty))) => (UMax, CastOp::ZExt, ty),
            (SMin | SMax | UMin | UMax, Some((extension, ty))) => (op, extension, ty),
            (Add | Sub | Mul | Shl | LShr | AShr, _) if self.fits_short(op, a, b) => {
                (op, CastOp::SExt, Type::I16)
            }
            _ => return None,
        };
        let [a, b] = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, ty));
        let narrow = self.binary(op, a, b);
        Some(self.cast(extension, narrow, wide))
    }

    /// One byte and a constant are left alone: they are more often an index than a pixel.
    fn fits_short(&self, op: BinaryOp, a: Value, b: Value) -> bool {
        let (ty, bounds) = (self.ty(a), [a, b].map(|value| self.bounds(value)));
        let is_narrow = |value| self.was_promoted(value, Type::I16, 2);
        let is_chain = |value| {
            let narrow = self.operand_of(CastOp::SExt, value).filter(|&x| self.ty(x).bits() == 16);
            narrow
                .and_then(|x| self.function.producer(x))
                .is_some_and(|x| matches!(x.op, Op::Binary(_)))
        };
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
        let gains = match [a, b].map(|value| self.function.as_const(value)) {
            [_, Some(count)] if is_shift => count < 16 && is_chain(a),
            _ if is_shift => false,
            [_, Some(_)] => is_chain(a),
            [Some(_), _] => is_chain(b),
            _ => is_narrow(a) && is_narrow(b),
        };
        let result = Bounds::of_result(&Op::Binary(op), ty, ty, &bounds);
        gains
            && !self.settings.keeps_words
            && result.is_some_and(|result| {
                bounds.into_iter().fold(result, Bounds::union).fits(Type::I16)
            })
    }

    /// Undoes C's promotion of operands, where only the low bits of the result are wanted.
    fn narrow_arithmetic(&mut self, wide: Value, to: Type) -> Option<Value> {
        (to.bits() >= 32 || !self.settings.keeps_words).then_some(())?;
        let inst = self.function.producer(wide).filter(|_| self.was_promoted(wide, to, 3))?;
        let (&Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
        let [a, b] = [a, b].map(|operand| self.cast(CastOp::Trunc, operand, to));
        Some(self.binary(op, a, b))
    }

    fn is_short_shift(&self, count: Value, to: Type) -> bool {
        to.bits() == 16 && self.function.as_const(count).is_some_and(|count| count < 16)
    }

    /// Whether a value comes from one no wider than `to`, by operations whose low bits depend on
    /// low bits alone.
    fn was_promoted(&self, value: Value, to: Type, depth: u32) -> bool {
        use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
        self.function.producer(value).is_some_and(|inst| match inst.op {
            Op::Cast(CastOp::ZExt | CastOp::SExt) => self.ty(inst.args[0]).bits() <= to.bits(),
            // No processor multiplies or shifts vectors of bytes.
            Op::Binary(op @ (Add | Sub | Mul | Shl | And | Or | Xor))
                if depth > 0
                    && (to.bits() > 8 || !matches!(op, Mul | Shl))
                    && (op != Shl || self.is_short_shift(inst.args[1], to)) =>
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
