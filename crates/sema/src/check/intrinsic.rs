//! The `__adamant_*` functions, by which the built-in library reaches single IR operations.

use adamant_ir::{
    AtomicOp, BinaryOp, Fence, ImageField, MemoryScope, Native, Op, Query, Space, UnaryOp,
};
use adamant_syntax::{Span, ast};
use strum::IntoEnumIterator;

use super::{Checked, Checker};
use crate::Number;
use crate::tree::{ExprId, ExprKind, Pure};
use crate::types::{Qualified, Type};

impl Checker<'_> {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let unary = match name.trim_start_matches("__adamant_") {
            "clz" => UnaryOp::Clz,
            "ctz" => UnaryOp::Ctz,
            "popcount" => UnaryOp::Popcount,
            "fabs" => UnaryOp::FAbs,
            "sqrt" => UnaryOp::Sqrt,
            "floor" => UnaryOp::Floor,
            "ceil" => UnaryOp::Ceil,
            "trunc" => UnaryOp::FTrunc,
            "rint" => UnaryOp::Rint,
            "mul_hi" => {
                return self.integer_pair(
                    [BinaryOp::UMulHi, BinaryOp::SMulHi],
                    name,
                    arguments,
                    span,
                );
            }
            "rotate" => return self.integer_pair([BinaryOp::RotL; 2], name, arguments, span),
            "min" => {
                return self.integer_pair([BinaryOp::UMin, BinaryOp::SMin], name, arguments, span);
            }
            "max" => {
                return self.integer_pair([BinaryOp::UMax, BinaryOp::SMax], name, arguments, span);
            }
            "fma" => {
                let ([a, b, c], ty) =
                    self.alike(name, arguments, |number| number >= Number::Float, span)?;
                return Ok(self.pure(
                    Pure::MultiplyAdd { negate_product: false, negate_addend: false },
                    &[c, a, b],
                    ty,
                    span,
                ));
            }
            "sampler_bits" => {
                return self
                    .exactly(name, arguments, span)
                    .map(|[sampler]| self.coerce(sampler, Type::UINT));
            }
            word => return self.primitive(word, arguments, span),
        };
        let counts = matches!(unary, UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount);
        let (operands, ty) =
            self.alike::<1>(name, arguments, |number| number.is_float() != counts, span)?;
        Ok(self.pure(Pure::Intrinsic1(unary), &operands, ty, span))
    }

    /// Scalar arguments, converted to the type of the first that is not a constant.
    fn alike<const N: usize>(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        suits: impl Fn(Number) -> bool,
        span: Span,
    ) -> Checked<([ExprId; N], Type)> {
        let mut values: [ExprId; N] = self.exactly(name, arguments, span)?;
        let ty = self.ty(values
            .into_iter()
            .find(|&value| self.as_constant(value).is_none())
            .unwrap_or(values[0]));
        if !matches!(ty, Type::Number(number) if suits(number)) {
            return self.fail(span, format!("'{name}' does not take '{}'", self.show(ty)));
        }
        for value in &mut values {
            *value = self.assign_to(*value, ty, "an argument")?;
        }
        Ok((values, ty))
    }

    /// `ops` is for unsigned and for signed operands.
    fn integer_pair(
        &mut self,
        ops: [BinaryOp; 2],
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let (operands, ty) = self.alike::<2>(name, arguments, |number| !number.is_float(), span)?;
        Ok(self.pure(
            Pure::Intrinsic2(ops[usize::from(ty.representation().is_signed())]),
            &operands,
            ty,
            span,
        ))
    }

    /// The choice that a constant argument numbers.
    fn numbered<T>(&self, index: ExprId, mut choices: impl Iterator<Item = T>) -> Checked<T> {
        let choice = choices.nth(self.require_integer(index, "this argument")? as usize);
        choice.map_or_else(|| self.fail(self.span(index), "this argument is out of range"), Ok)
    }

    fn atomic_type(&self, pointer: ExprId) -> Checked<Type> {
        match self.pointee(pointer).map(|pointee| pointee.ty) {
            Some(Type::Number(number) | Type::Atomic(number)) if number.bytes() >= 4 => {
                Ok(Type::Number(number))
            }
            _ => self.fail(self.span(pointer), "expected a pointer to a number of 32 or 64 bits"),
        }
    }

    fn primitive(&mut self, name: &str, arguments: &[ast::Expr], span: Span) -> Checked<ExprId> {
        let values = self.values(arguments)?;
        let scope = |this: &Self, index| this.numbered(index, MemoryScope::iter());
        let (op, operands, ty) = match (name, &values[..]) {
            ("query", &[query, axis]) => (
                Op::Query(self.numbered(query, Query::iter())?, self.numbered(axis, 0..3)?),
                vec![],
                Type::ULONG,
            ),
            ("barrier", &[local, global]) => {
                let is_set = |flag| self.require_integer(flag, "a flag").map(|flag| flag != 0);
                (
                    Op::Barrier(Fence { local: is_set(local)?, global: is_set(global)? }),
                    vec![],
                    Type::Void,
                )
            }
            ("fence", &[index]) => (Op::Fence(scope(self, index)?), vec![], Type::Void),
            ("shuffle" | "active_shuffle", &[value, lane]) if self.ty(value).is_scalar() => (
                if name == "shuffle" { Op::SubGroupShuffle } else { Op::ActiveShuffle },
                vec![value, self.assign_to(lane, Type::UINT, "an argument")?],
                self.ty(value),
            ),
            ("image", &[image, field]) if matches!(self.ty(image), Type::Image(..)) => {
                let field = self.numbered(field, ImageField::iter())?;
                let ty = match field {
                    ImageField::Data => self.program.types.pointer_to(
                        Qualified::from(Type::Number(Number::UChar)).in_space(Space::Global),
                    ),
                    ImageField::RowPitch | ImageField::SlicePitch => Type::ULONG,
                    _ => Type::INT,
                };
                (Op::Image(field), vec![image], ty)
            }
            ("atomic_load", &[pointer, index]) => {
                (Op::AtomicLoad(scope(self, index)?), vec![pointer], self.atomic_type(pointer)?)
            }
            ("compare_exchange", &[pointer, expected, desired, index]) => {
                let ty = self.atomic_type(pointer)?;
                let operands = vec![
                    pointer,
                    self.assign_to(expected, ty, "an argument")?,
                    self.assign_to(desired, ty, "an argument")?,
                ];
                (Op::CompareExchange(scope(self, index)?), operands, ty)
            }
            _ if let Some(op) = name.strip_prefix("native_").and_then(|word| word.parse().ok())
                && values.len() == Native::operands(op) =>
            {
                let float = Type::Number(Number::Float);
                let operands = values.iter().map(|&it| self.assign_to(it, float, "an argument"));
                (Op::Native(op), operands.collect::<Checked<_>>()?, float)
            }
            (_, &[pointer, operand, index]) if let Some(word) = name.strip_prefix("atomic_") => {
                let ty = self.atomic_type(pointer)?;
                let sign = match word {
                    "min" | "max" if ty.representation().is_signed() => "s",
                    "min" | "max" => "u",
                    _ => "",
                };
                let op = format!("{sign}{word}")
                    .parse()
                    .ok()
                    .filter(|&op| op == AtomicOp::Exchange || ty.is_integer());
                let Some(op) = op else {
                    return self
                        .fail(span, format!("there is no '{name}' for '{}'", self.show(ty)));
                };
                (
                    Op::Atomic(op, scope(self, index)?),
                    vec![pointer, self.assign_to(operand, ty, "an argument")?],
                    ty,
                )
            }
            _ => {
                return self
                    .fail(span, format!("no intrinsic named '{name}' takes these arguments"));
            }
        };
        Ok(self.add(ExprKind::Primitive(op, operands.into()), ty, span))
    }
}
