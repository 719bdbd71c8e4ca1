//! Implicit conversions and casts.

use adamant_ir::Space;
use adamant_syntax::{Diagnostic, Span};

use super::{Checked, Checker};
use crate::Number;
use crate::tree::{ExprId, Pure};
use crate::types::{Qualified, Type};

/// How well a value fits a type, best first. Those from `DropsQualifiers` on earn a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    AddsQualifiers,
    WidensSpace,
    Promotion,
    Conversion,
    Splat,
    DropsQualifiers,
    IncompatiblePointer,
    PointerAndInteger,
}

/// Whether one space includes all of another.
pub(super) fn encloses(outer: Space, inner: Space) -> bool {
    outer == inner || outer == Space::Generic && inner != Space::Constant
}

impl Checker<'_> {
    pub(super) fn pointee(&self, value: ExprId) -> Option<Qualified> {
        self.program.types.pointee(self.ty(value))
    }

    /// Whether a value is `0` or `(void *)0`.
    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let is_plain = |pointee: Qualified| {
            pointee == Qualified::from(Type::Void).in_space(self.default_space)
        };
        self.as_constant(value) == Some(&[0])
            && (self.ty(value).is_integer() || self.pointee(value).is_some_and(is_plain))
    }

    /// How a value converts implicitly. A built-in's generic pointer also takes `constant` memory.
    pub(super) fn fit(&self, value: ExprId, to: Type, for_builtin: bool) -> Option<Fit> {
        let from = self.ty(value);
        Some(match (from, to) {
            _ if from == to => Fit::Exact,
            (Type::Number(from), Type::Number(to)) => {
                let promotes = if from.is_float() { to > from } else { to == from.promoted() };
                if promotes { Fit::Promotion } else { Fit::Conversion }
            }
            (Type::Number(_), Type::Vector(..)) => Fit::Splat,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => Fit::Conversion,
            (Type::Pointer(_), Type::BOOL) => Fit::Conversion,
            (_, Type::Sampler) if from.is_integer() => Fit::Conversion,
            (Type::Pointer(_), Type::Pointer(_)) => {
                pointer_fit(self.pointee(value)?, self.program.types.pointee(to)?, for_builtin)?
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.is_integer() => {
                Fit::PointerAndInteger
            }
            _ => return None,
        })
    }

    /// Converts as assignment does. `doing` says where, as in "converting 'A' to 'B' in a return".
    pub(super) fn assign_to(&mut self, value: ExprId, to: Type, doing: &str) -> Checked<ExprId> {
        let fit = self.fit(value, to, self.is_library());
        self.apply_fit(value, to, fit, doing)
    }

    pub(super) fn apply_fit(
        &mut self,
        value: ExprId,
        to: Type,
        fit: Option<Fit>,
        doing: &str,
    ) -> Checked<ExprId> {
        let (from, span) = (self.ty(value), self.span(value));
        let types = || format!("'{}' to '{}' in {doing}", self.show(from), self.show(to));
        match fit {
            None if from.is_pointer() && to.is_pointer() => {
                let error = Diagnostic::error(
                    span,
                    format!("converting {} changes the address space", types()),
                );
                let space = self.pointee(value).map_or(Space::Private, Qualified::space);
                return self.report(
                    error.help(format!("declare the pointer as pointing into '{space}' memory")),
                );
            }
            None => {
                return self.report(self.advise_on_vectors(
                    Diagnostic::error(span, format!("cannot convert {}", types())),
                    from,
                    to,
                ));
            }
            Some(Fit::DropsQualifiers) => self
                .diagnostics
                .warning(span, format!("converting {} discards qualifiers", types())),
            Some(Fit::IncompatiblePointer) => {
                self.diagnostics
                    .warning(span, format!("incompatible pointer types: converting {}", types()));
            }
            Some(Fit::PointerAndInteger) => {
                self.diagnostics.warning(span, format!("converting {} needs a cast", types()))
            }
            Some(_) => {}
        }
        Ok(self.convert_element_first(value, to))
    }

    /// An implicit splat converts to the element type first, so that `true` gives 1 and not -1.
    pub(super) fn convert_element_first(&mut self, mut value: ExprId, to: Type) -> ExprId {
        if let (Type::BOOL, Type::Vector(element, _)) = (self.ty(value), to) {
            value = self.coerce(value, Type::Number(element));
        }
        self.coerce(value, to)
    }

    pub(super) fn advise_on_vectors(&self, error: Diagnostic, from: Type, to: Type) -> Diagnostic {
        match (from, to) {
            (Type::Vector(_, a), Type::Vector(_, b)) if a == b => error.help(format!(
                "vectors convert only through a function such as convert_{}",
                self.show(to)
            )),
            (Type::Vector(..), Type::Number(_)) => error.help("pick one component, as with '.x'"),
            _ => error,
        }
    }

    pub(super) fn cast(&mut self, value: ExprId, to: Type, span: Span) -> Checked<ExprId> {
        let from = self.ty(value);
        if let Type::Record(id) = to
            && let record = &self.program.types.records[id]
            && record.is_union
            && record.fields.iter().any(|field| field.ty.ty == from)
        {
            return self.union_holding(value, to, span);
        }
        let allowed = match (from, to) {
            _ if from == to => true,
            (_, Type::Void) | (Type::Number(_), Type::Number(_) | Type::Vector(..)) => true,
            (Type::Pointer(_), Type::Pointer(_)) => {
                let [a, b] = [from, to]
                    .map(|ty| self.program.types.ir(ty).space().unwrap_or(Space::Private));
                if !(encloses(a, b) || encloses(b, a) || self.is_null(value) || self.is_library()) {
                    let message = format!(
                        "casting '{}' to '{}' changes the address space",
                        self.show(from),
                        self.show(to)
                    );
                    return self.fail_with_help(
                        span,
                        message,
                        format!("add '{a}' to the type in the cast"),
                    );
                }
                true
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) => other.is_integer(),
            (_, Type::Event) => self.is_null(value),
            (_, Type::Sampler) => from.is_integer(),
            _ => false,
        };
        if !allowed {
            let error = Diagnostic::error(
                span,
                format!("cannot cast '{}' to '{}'", self.show(from), self.show(to)),
            );
            return self.report(self.advise_on_vectors(error, from, to));
        }
        Ok(if from == to { value } else { self.pure(Pure::Convert, &[value], to, span) })
    }

    /// The integer promotions.
    pub(super) fn promote(&mut self, value: ExprId) -> ExprId {
        match self.ty(value) {
            Type::Number(number) => self.coerce(value, Type::Number(number.promoted())),
            _ => value,
        }
    }

    /// The type to which the usual arithmetic conversions bring two numbers or vectors.
    pub(super) fn common_type(&self, left: Type, right: Type, span: Span) -> Checked<Option<Type>> {
        Ok(match (left, right) {
            (Type::Number(a), Type::Number(b)) => Some(Type::Number(Number::max(a, b).promoted())),
            (Type::Vector(..), Type::Vector(..)) if left == right => Some(left),
            (Type::Vector(..), Type::Vector(..)) => {
                let message = format!(
                    "the operands are different vectors: '{}' and '{}'",
                    self.show(left),
                    self.show(right)
                );
                return self.report(self.advise_on_vectors(
                    Diagnostic::error(span, message),
                    right,
                    left,
                ));
            }
            (vector @ Type::Vector(element, _), Type::Number(scalar))
            | (Type::Number(scalar), vector @ Type::Vector(element, _)) => {
                if scalar > element {
                    let message = format!(
                        "the scalar operand, '{}', has greater rank than the elements of '{}'",
                        scalar.name(),
                        self.show(vector)
                    );
                    return self.fail_with_help(
                        span,
                        message,
                        format!("cast the scalar to '{}'", element.name()),
                    );
                }
                Some(vector)
            }
            _ => None,
        })
    }

    /// A value that is tested against zero.
    pub(super) fn require_scalar(&self, value: ExprId) -> Checked<ExprId> {
        let ty = self.ty(value);
        if ty.is_scalar() {
            return Ok(value);
        }
        let error = Diagnostic::error(
            self.span(value),
            format!("a condition must be a scalar, not '{}'", self.show(ty)),
        );
        self.report(if ty.is_vector() { error.help("use any() or all()") } else { error })
    }
}

fn pointer_fit(from: Qualified, to: Qualified, for_builtin: bool) -> Option<Fit> {
    let any_space = for_builtin && to.space() == Space::Generic && to.qualifiers.is_const;
    if !encloses(to.space(), from.space()) && !any_space {
        return None;
    }
    let through_void = from.ty == Type::Void || to.ty == Type::Void;
    Some(if from.ty != to.ty && !through_void {
        Fit::IncompatiblePointer
    } else if !to.qualifiers.covers(from.qualifiers) {
        Fit::DropsQualifiers
    } else if from.ty != to.ty {
        Fit::Conversion
    } else if from.space() != to.space() {
        Fit::WidensSpace
    } else {
        Fit::AddsQualifiers
    })
}
