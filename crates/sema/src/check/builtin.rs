//! The functions that no library could declare, and Clang's `__builtin_*`.

use adamant_ir::{self as ir, Op, Space, UnaryOp};
use adamant_syntax::Span;
use adamant_syntax::ast::{self, BinaryOp};

use super::call::wrong_count;
use super::overload::{Callee, Candidate};
use super::sync::Legacy;
use super::{Checked, Checker, all};
use crate::predefined::arithmetic_type;
use crate::tree::{ExprId, ExprKind, Operands, Pure};
use crate::types::{Qualified, Type, WIDTHS};
use crate::{BaseType, Number, Version};

/// A function whose name begins with `__builtin_`.
#[derive(Clone, Copy)]
enum Gnu<'n> {
    Expect,
    /// A promise to the optimiser, which Adamant does not rely on.
    Hint,
    Unreachable,
    IsConstant,
    Choose,
    Special(Number, f64),
    Count(UnaryOp, Number),
    SwapBytes(Number),
    Rotate(Number, bool),
    Shuffle,
    FirstSet(Number),
    Abs(Number),
    Overflow(BinaryOp),
    /// Compares a magnitude with infinity.
    Classify(BinaryOp),
    IsNan,
    AssumeAligned,
    Copy,
    Fill,
    /// A built-in of OpenCL C, with arguments of this type.
    Math(&'n str, Number),
}

const MATH: [&str; 30] = [
    "acos", "asin", "atan", "atan2", "cbrt", "ceil", "copysign", "cos", "cosh", "exp", "exp2",
    "expm1", "fabs", "floor", "fma", "fmax", "fmin", "fmod", "hypot", "log", "log10", "log1p",
    "log2", "pow", "rint", "round", "sin", "sqrt", "tan", "trunc",
];

fn gnu(name: &str) -> Option<Gnu<'_>> {
    let name = name.strip_prefix("__builtin_")?;
    let sized = |stem| {
        let bits: u64 =
            name.strip_prefix(stem)?.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?;
        Some(Number::integer(bits / 8, false))
    };
    let count = |(stem, op)| match name.strip_prefix::<&str>(stem)? {
        "" => Some(Gnu::Count(op, Number::UInt)),
        "l" | "ll" => Some(Gnu::Count(op, Number::ULong)),
        _ => None,
    };
    Some(match name {
        "expect" => Gnu::Expect,
        "assume" | "prefetch" => Gnu::Hint,
        "unreachable" => Gnu::Unreachable,
        "constant_p" => Gnu::IsConstant,
        "choose_expr" => Gnu::Choose,
        "inf" | "huge_val" => Gnu::Special(Number::Double, f64::INFINITY),
        "inff" | "huge_valf" => Gnu::Special(Number::Float, f64::INFINITY),
        "nan" => Gnu::Special(Number::Double, f64::NAN),
        "nanf" => Gnu::Special(Number::Float, f64::NAN),
        "shufflevector" => Gnu::Shuffle,
        "ffs" => Gnu::FirstSet(Number::UInt),
        "ffsl" | "ffsll" => Gnu::FirstSet(Number::ULong),
        "abs" => Gnu::Abs(Number::Int),
        "labs" | "llabs" => Gnu::Abs(Number::Long),
        "add_overflow" => Gnu::Overflow(BinaryOp::Add),
        "sub_overflow" => Gnu::Overflow(BinaryOp::Subtract),
        "mul_overflow" => Gnu::Overflow(BinaryOp::Multiply),
        "isinf" => Gnu::Classify(BinaryOp::Equal),
        "isfinite" => Gnu::Classify(BinaryOp::Less),
        "isnan" => Gnu::IsNan,
        "assume_aligned" => Gnu::AssumeAligned,
        "memcpy" => Gnu::Copy,
        "memset" => Gnu::Fill,
        _ if MATH.contains(&name) => Gnu::Math(name, Number::Double),
        _ if let Some(stem) = name.strip_suffix('f').filter(|stem| MATH.contains(stem)) => {
            Gnu::Math(stem, Number::Float)
        }
        _ if let Some(number) = sized("bswap").filter(|number| number.bytes() > 1) => {
            Gnu::SwapBytes(number)
        }
        _ if let Some(number) = sized("rotateleft") => Gnu::Rotate(number, false),
        _ if let Some(number) = sized("rotateright") => Gnu::Rotate(number, true),
        _ => [("clz", UnaryOp::Clz), ("ctz", UnaryOp::Ctz), ("popcount", UnaryOp::Popcount)]
            .into_iter()
            .find_map(count)?,
    })
}

pub fn has_builtin(name: &str) -> bool {
    let is_syntax =
        |name| matches!(name, "offsetof" | "types_compatible_p" | "astype" | "convertvector");
    gnu(name).is_some()
        || Legacy::named(name).is_some()
        || name.strip_prefix("__builtin_").is_some_and(is_syntax)
}

impl Checker<'_> {
    /// Checks a call, if the name is one that the front end itself defines.
    pub(super) fn special_call(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<Checked<ExprId>> {
        let is_modern = self.options.version >= Version::V2_0;
        Some(match name {
            "printf" => self.printf(arguments, span),
            "to_global" if is_modern => self.narrow_to_space(name, Space::Global, arguments, span),
            "to_local" if is_modern => self.narrow_to_space(name, Space::Local, arguments, span),
            "to_private" if is_modern => {
                self.narrow_to_space(name, Space::Private, arguments, span)
            }
            "get_fence" if is_modern => self.get_fence(arguments, span),
            _ if let Some(target) = name.strip_prefix("as_") => {
                let to = arithmetic_type(target)
                    .or(self.options.predeclared_type(target).filter(|ty| ty.is_integer()))?;
                self.exactly(name, arguments, span)
                    .and_then(|[value]| self.reinterpret(value, to, span))
            }
            _ if self.is_library() && name.starts_with("__adamant_") => {
                self.intrinsic(name, arguments, span)
            }
            _ if let Some(legacy) = Legacy::named(name) => {
                self.sync_call(legacy, name, arguments, span)
            }
            _ => self.gnu_call(gnu(name)?, name, arguments, span),
        })
    }

    fn printf(&mut self, arguments: &[ast::Expr], span: Span) -> Checked<ExprId> {
        let mut operands = self.values(arguments)?;
        let Some(&format) = operands.first() else {
            return self.report(wrong_count("printf", 1, 0, span));
        };
        let mut text = Qualified::from(Type::CHAR).in_space(Space::Constant);
        text.qualifiers.is_const = true;
        let text = self.program.types.pointer_to(text);
        operands[0] = self.assign_to(format, text, "the format of printf")?;
        for operand in &mut operands[1..] {
            let ty = self.ty(*operand);
            let cell = match ty.element() {
                Some(element) if element.is_float() => Number::Double,
                Some(_) => Number::Long,
                None if ty.is_pointer() => continue,
                None => {
                    return self.fail(
                        self.span(*operand),
                        format!("printf cannot print '{}'", self.show(ty)),
                    );
                }
            };
            *operand = self.coerce(*operand, Type::of(cell, ty.width()));
        }
        Ok(self.add(ExprKind::Print(operands), Type::INT, span))
    }

    /// The only argument, as a generic pointer, and what it points to.
    fn generic_argument(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<(ExprId, Qualified)> {
        let [pointer] = self.exactly(name, arguments, span)?;
        let Some(pointee) =
            self.pointee(pointer).filter(|pointee| pointee.space() != Space::Constant)
        else {
            return self.fail(
                span,
                format!("'{name}' needs a generic pointer, not '{}'", self.show(self.ty(pointer))),
            );
        };
        let generic = self.program.types.pointer_to(pointee.in_space(Space::Generic));
        Ok((self.coerce(pointer, generic), pointee))
    }

    fn in_space(&mut self, pointer: ExprId, space: Space, span: Span) -> ExprId {
        self.add(ExprKind::Primitive(Op::InSpace(space), [pointer][..].into()), Type::BOOL, span)
    }

    fn narrow_to_space(
        &mut self,
        name: &str,
        space: Space,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let (pointer, pointee) = self.generic_argument(name, arguments, span)?;
        let ty = self.program.types.pointer_to(pointee.in_space(space));
        self.sharing(pointer, |this, pointer| {
            let operands = [
                this.in_space(pointer, space, span),
                this.coerce(pointer, ty),
                this.constant(ty, 0, span),
            ];
            Ok(this.pure(Pure::Select, &operands, ty, span))
        })
    }

    fn get_fence(&mut self, arguments: &[ast::Expr], span: Span) -> Checked<ExprId> {
        let (pointer, _) = self.generic_argument("get_fence", arguments, span)?;
        let [local, global] = [1, 2].map(|flag| self.constant(Type::UINT, flag, span));
        let is_local = self.in_space(pointer, Space::Local, span);
        Ok(self.pure(Pure::Select, &[is_local, local, global], Type::UINT, span))
    }

    fn converted<const N: usize>(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        to: Number,
        span: Span,
    ) -> Checked<[ExprId; N]> {
        let mut values = self.exactly(name, arguments, span)?;
        for value in &mut values {
            *value = self.assign_to(*value, Type::Number(to), "an argument")?;
        }
        Ok(values)
    }

    fn gnu_call(
        &mut self,
        builtin: Gnu,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        Ok(match builtin {
            Gnu::Expect => self.converted::<2>(name, arguments, Number::Long, span)?[0],
            Gnu::Hint => self.values(arguments).map(|_| self.constant(Type::Void, 0, span))?,
            Gnu::Unreachable => {
                self.body.iter_mut().for_each(|body| body.may_be_exhaustive = true);
                self.gnu_call(Gnu::Hint, name, arguments, span)?
            }
            Gnu::IsConstant => {
                let [value] = self.exactly(name, arguments, span)?;
                self.constant(Type::INT, self.as_constant(value).is_some().into(), span)
            }
            Gnu::Choose => {
                let [condition, yes, no] = arguments else {
                    return self.report(wrong_count(name, 3, arguments.len(), span));
                };
                let chosen = if self.integer_constant(condition, "the first argument")? != 0 {
                    yes
                } else {
                    no
                };
                self.expression(chosen)?
            }
            Gnu::Special(number, value) => {
                let double = self.constant(Type::Number(Number::Double), value.to_bits(), span);
                self.coerce(double, Type::Number(number))
            }
            Gnu::Count(op, number) => {
                let operands = self.converted::<1>(name, arguments, number, span)?;
                let count = self.pure(Pure::Intrinsic1(op), &operands, Type::Number(number), span);
                self.coerce(count, Type::INT)
            }
            Gnu::SwapBytes(number) => {
                let [value] = self.converted(name, arguments, number, span)?;
                let bytes = self.reinterpret(
                    value,
                    Type::Vector(Number::UChar, number.bytes() as u8),
                    span,
                )?;
                let reversed =
                    self.swizzle(bytes, &Vec::from_iter((0..number.bytes() as usize).rev()), span);
                self.reinterpret(reversed, Type::Number(number), span)?
            }
            Gnu::Rotate(number, rightwards) => {
                let ([value, mut count], ty) =
                    (self.converted(name, arguments, number, span)?, Type::Number(number));
                if rightwards {
                    count = self.pure(Pure::Negate, &[count], ty, span);
                }
                self.pure(Pure::Intrinsic2(ir::BinaryOp::RotL), &[value, count], ty, span)
            }
            Gnu::Shuffle => self.shuffle_vector(arguments, span)?,
            Gnu::FirstSet(number) => {
                let [value] = self.converted(name, arguments, number, span)?;
                let position = self.sharing(value, |this, value| {
                    let zeros = this.pure(
                        Pure::Intrinsic1(UnaryOp::Ctz),
                        &[value],
                        Type::Number(number),
                        span,
                    );
                    let one = this.constant(Type::INT, 1, span);
                    let position = this.binary(BinaryOp::Add, zeros, one, span)?;
                    this.conditional([value, position, value], span)
                })?;
                self.coerce(position, Type::INT)
            }
            Gnu::Abs(number) => {
                let ([value], ty) =
                    (self.converted(name, arguments, number, span)?, Type::Number(number));
                self.sharing(value, |this, value| {
                    let negated = this.pure(Pure::Negate, &[value], ty, span);
                    Ok(this.pure(Pure::Intrinsic2(ir::BinaryOp::SMax), &[value, negated], ty, span))
                })?
            }
            Gnu::Overflow(op) => self.overflow(op, name, arguments, span)?,
            Gnu::Classify(op) => {
                let ([value], ty) = (
                    self.converted(name, arguments, Number::Double, span)?,
                    Type::Number(Number::Double),
                );
                let magnitude = self.pure(Pure::Intrinsic1(UnaryOp::FAbs), &[value], ty, span);
                let infinity = self.constant(ty, f64::INFINITY.to_bits(), span);
                self.binary(op, magnitude, infinity, span)?
            }
            Gnu::IsNan => {
                let [value] = self.exactly(name, arguments, span)?;
                self.sharing(value, |this, value| {
                    this.binary(BinaryOp::NotEqual, value, value, span)
                })?
            }
            Gnu::AssumeAligned => {
                let [pointer, _] = self.exactly(name, arguments, span)?;
                let space = self.pointee(pointer).map_or(self.default_space, Qualified::space);
                let untyped =
                    self.program.types.pointer_to(Qualified::from(Type::Void).in_space(space));
                self.cast(pointer, untyped, span)?
            }
            Gnu::Copy | Gnu::Fill => {
                self.write_bytes(matches!(builtin, Gnu::Copy), name, arguments, span)?
            }
            Gnu::Math(stem, number) => self.math(stem, number, arguments, span)?,
        })
    }

    /// Stores the wrapped result, and tells whether it differs from the exact one.
    fn overflow(
        &mut self,
        op: BinaryOp,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let [a, b, pointer] = self.exactly(name, arguments, span)?;
        let place = self.dereference(pointer, span)?;
        let ty = self.ty(place);
        let number = ty.representation();
        let fits = |operand| match self.as_integer(operand) {
            Some(value) => number.holds(value),
            None => {
                let own = self.ty(operand).representation();
                let extremes = [u64::MAX, 1 << (own.ir().bits() - 1)]
                    .map(|bits| own.value(bits & own.ir().ones()));
                self.ty(operand).is_integer()
                    && extremes.into_iter().all(|value| number.holds(value))
            }
        };
        if !ty.is_integer() || ty == Type::BOOL || !fits(a) || !fits(b) {
            return self
                .fail(span, format!("'{name}' needs integers that the result's type can hold"));
        }
        let [a, b] = [a, b].map(|operand| self.coerce(operand, ty));
        self.sharing(a, |this, a| {
            this.sharing(b, |this, b| {
                let result = this.pure(Pure::Binary(op), &[a, b], ty, span);
                let store = this.assign(place, result, span)?;
                let overflowed = this.wrapped(op, [a, b, result], span);
                let overflowed = this.coerce(overflowed, Type::BOOL);
                this.binary(BinaryOp::Comma, store, overflowed, span)
            })
        })
    }

    /// Whether `a op b`, which gave `result`, wrapped around.
    fn wrapped(&mut self, op: BinaryOp, [a, b, result]: [ExprId; 3], span: Span) -> ExprId {
        let ty = self.ty(result);
        let signed = ty.representation().is_signed();
        let [zero, top_bit] = [0, u64::MAX].map(|bits| self.constant(ty, bits, span));
        let test = |this: &mut Self, op, operands: [ExprId; 2]| {
            this.pure(Pure::Binary(op), &operands, Type::INT, span)
        };
        if op == BinaryOp::Multiply {
            let high = if signed { ir::BinaryOp::SMulHi } else { ir::BinaryOp::UMulHi };
            let high = self.pure(Pure::Intrinsic2(high), &[a, b], ty, span);
            let sign = if signed {
                self.pure(Pure::Binary(BinaryOp::ShiftRight), &[result, top_bit], ty, span)
            } else {
                zero
            };
            return test(self, BinaryOp::NotEqual, [high, sign]);
        }
        // The result must move away from `a` in the direction that the sign of `b` says.
        let moved_back = test(
            self,
            if op == BinaryOp::Add { BinaryOp::Less } else { BinaryOp::Greater },
            [result, a],
        );
        let is_negative = test(self, BinaryOp::Less, [b, zero]);
        test(self, BinaryOp::NotEqual, [moved_back, is_negative])
    }

    fn shuffle_vector(&mut self, arguments: &[ast::Expr], span: Span) -> Checked<ExprId> {
        let values = self.values(arguments)?;
        let (a, b, indices) = match values[..] {
            [a, b, ref indices @ ..]
                if self.ty(a).is_vector()
                    && self.ty(a) == self.ty(b)
                    && WIDTHS.iter().any(|&width| indices.len() == width.into()) =>
            {
                (a, b, indices)
            }
            _ => {
                return self
                    .fail(span, "expected two vectors of one type, and 2, 3, 4, 8 or 16 indices");
            }
        };
        let (element, width) = (self.ty(a).representation(), i128::from(self.ty(a).width()));
        self.sharing(a, |this, a| {
            this.sharing(b, |this, b| {
                let picked: Operands = all(indices.iter().map(|&index| {
                    match this.require_integer(index, "an index")?.max(0) {
                        lane if lane < 2 * width => Ok(this.swizzle(
                            if lane < width { a } else { b },
                            &[(lane % width) as usize],
                            span,
                        )),
                        _ => this
                            .fail(this.span(index), "this index is past the end of both vectors"),
                    }
                }))?;
                this.compose(Type::Vector(element, picked.len() as u8), &picked, span)
            })
        })
    }

    fn write_bytes(
        &mut self,
        copies: bool,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let [target, source, size] = self.exactly(name, arguments, span)?;
        if self.pointee(target).is_none_or(|pointee| pointee.space() == Space::Constant)
            || copies && !self.ty(source).is_pointer()
        {
            return self.fail(
                span,
                format!("'{name}' needs pointers, and cannot write to constant memory"),
            );
        }
        let source =
            if copies { source } else { self.assign_to(source, Type::CHAR, "an argument")? };
        let size = self.assign_to(size, Type::ULONG, "an argument")?;
        Ok(self.add(ExprKind::WriteBytes([target, source, size]), self.ty(target), span))
    }

    fn math(
        &mut self,
        name: &str,
        number: Number,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let mut overloads =
            self.library.map(|library| library.overloads(name)).unwrap_or_default().into_iter();
        let Some(prototype) =
            overloads.find(|overload| overload.result.base == BaseType::Vector(number, 1))
        else {
            return self.fail(span, format!("the library has no '{name}' for '{}'", number.name()));
        };
        let ty = Type::Number(number);
        let parameters = smallvec::smallvec![ty; prototype.params.len()];
        let candidate =
            Candidate { parameters, result: ty, callee: Callee::Builtin(prototype.into()) };
        let arguments = self.values(arguments)?;
        self.call_candidate(name, &candidate, &arguments, span)
    }
}
