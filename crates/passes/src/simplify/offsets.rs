//! Turns the 32-bit offsets of [`crate::addresses`] back into 64-bit ones, once lanes are settled.
//!
//! A term that is known to be small is added after the extension. Its loop then steps a pointer,
//! where it would otherwise extend a fresh sum on every trip.

use adamant_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::folder::Folder;
use crate::addresses::Sum;

/// The small terms come to no more than this. An offset that is used lies within 2²⁷ of an object
/// of 2³⁰ bytes, so the sum of the other terms still fits in 32 bits.
const SMALL_TERMS: i128 = 1 << 29;

impl Folder<'_> {
    pub(super) fn widen_offset(&mut self, pointer: Value, bytes: Value) -> Value {
        let sum = Sum::of_integer(&self.function, bytes);
        let mut terms: Vec<_> = sum.terms().collect();
        terms.push((self.function.constant(Type::I32, sum.constant() as u64), 1));
        terms.sort_by_key(|&(value, _)| (self.function.as_const(value).is_some(), value));

        let (mut room, mut rest, mut small) =
            (SMALL_TERMS, self.function.constant(Type::I32, 0), Vec::new());
        for (value, factor) in terms.into_iter().rev() {
            let reach = self.reach(value) * i128::from(factor).abs();
            let is_small = reach <= room;
            room -= if is_small { reach } else { 0 };
            small.push((is_small, value, factor));
        }
        small.reverse();
        for &(_, value, factor) in small.iter().filter(|term| !term.0) {
            let term = self.scaled(value, factor, Type::I32);
            rest = self.binary(BinaryOp::Add, rest, term);
        }
        let small =
            small.into_iter().filter(|term| term.0).map(|(_, value, factor)| (value, factor));
        [(rest, 1)].into_iter().chain(small).fold(pointer, |pointer, (value, factor)| {
            let bytes = self.scaled(value, factor, Type::I64);
            self.pure(Op::Offset, &[pointer, bytes], self.ty(pointer))
        })
    }

    fn reach(&self, value: Value) -> i128 {
        let bounds = self.bounds(value);
        bounds.low.abs().max(bounds.high.abs())
    }

    fn scaled(&mut self, value: Value, factor: i32, ty: Type) -> Value {
        let op = if self.ty(value).bits() > ty.bits() { CastOp::Trunc } else { CastOp::SExt };
        let resized = self.cast(op, value, ty);
        self.binary_const(BinaryOp::Mul, resized, i64::from(factor) as u64)
    }
}
