//! Unary, binary, conditional and assignment operators.

use adamant_syntax::Span;
use adamant_syntax::ast::{BinaryOp, PrefixOp};

use super::convert::encloses;
use super::{Checked, Checker};
use crate::Number;
use crate::tree::{ExprId, ExprKind, Pure};
use crate::types::{Qualified, Type};

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | Greater | LessEqual | GreaterEqual)
}

fn has_integers(ty: Type) -> bool {
    ty.element().is_some_and(|element| !element.is_float())
}

impl Checker<'_> {
    pub(super) fn prefix(&mut self, op: PrefixOp, operand: ExprId, span: Span) -> Checked<ExprId> {
        match op {
            PrefixOp::AddressOf => return self.address_of(operand, span),
            PrefixOp::Increment => return self.step(BinaryOp::Add, operand, false, span),
            PrefixOp::Decrement => return self.step(BinaryOp::Subtract, operand, false, span),
            _ => {}
        }
        let value = self.value_of(operand);
        let ty = self.ty(value);
        let pure = match op {
            PrefixOp::Dereference => return self.dereference(value, span),
            PrefixOp::Not if ty.is_scalar() || ty.is_vector() => {
                return Ok(self.pure(Pure::Not, &[value], ty.truth(), span));
            }
            PrefixOp::Plus if ty.element().is_some() => return Ok(self.promote(value)),
            PrefixOp::Minus if ty.element().is_some() => Pure::Negate,
            PrefixOp::Complement if has_integers(ty) => Pure::Complement,
            _ => {
                return self
                    .fail(span, format!("invalid operand to unary operator: '{}'", self.show(ty)));
            }
        };
        let value = self.promote(value);
        Ok(self.pure(pure, &[value], self.ty(value), span))
    }

    pub(super) fn dereference(&mut self, pointer: ExprId, span: Span) -> Checked<ExprId> {
        match self.pointee(pointer) {
            Some(pointee) => Ok(self.add(ExprKind::Dereference(pointer), pointee, span)),
            None => self.fail(
                span,
                format!(
                    "cannot dereference '{}', which is not a pointer",
                    self.show(self.ty(pointer))
                ),
            ),
        }
    }

    fn address_of(&mut self, place: ExprId, span: Span) -> Checked<ExprId> {
        let node = self.node(place);
        match node.kind {
            ExprKind::Components(..) => {
                self.fail(span, "cannot take the address of a vector component")
            }
            _ if !node.is_place() => {
                self.fail(span, "cannot take the address of a value that is not in a variable")
            }
            _ if matches!(node.ty, Type::Image(..) | Type::Sampler) => {
                self.fail(span, format!("cannot take the address of '{}'", self.show(node.ty)))
            }
            _ => Ok(self.address(place, node.ty, span)),
        }
    }

    /// Any binary operator, on values.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> Checked<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let result = match op {
            BinaryOp::Comma if self.as_constant(left).is_some() => Some(right),
            BinaryOp::Comma => Some(self.add(ExprKind::Comma([left, right]), b, span)),
            BinaryOp::And | BinaryOp::Or if a.is_scalar() && b.is_scalar() => {
                Some(self.logical(op, left, right, span))
            }
            _ if a.is_pointer() || b.is_pointer() => self.pointer_binary(op, left, right, span)?,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => self.shift(op, left, right, span),
            BinaryOp::Remainder | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor
                if !has_integers(a) || !has_integers(b) =>
            {
                None
            }
            _ => {
                self.common_type(a, b, span)?.map(|ty| self.arithmetic(op, [left, right], ty, span))
            }
        };
        result.map_or_else(
            || {
                let message = format!(
                    "invalid operands to '{}': '{}' and '{}'",
                    op.text(),
                    self.show(a),
                    self.show(b)
                );
                match op == BinaryOp::Remainder && a.element().is_some() && b.element().is_some() {
                    true => {
                        self.fail_with_help(span, message, "use fmod() for floating-point numbers")
                    }
                    false => self.fail(span, message),
                }
            },
            Ok,
        )
    }

    fn arithmetic(&mut self, op: BinaryOp, operands: [ExprId; 2], ty: Type, span: Span) -> ExprId {
        let [left, right] = operands.map(|operand| self.convert_element_first(operand, ty));
        if is_comparison(op) || matches!(op, BinaryOp::And | BinaryOp::Or) {
            return self.pure(Pure::Binary(op), &[left, right], ty.truth(), span);
        }
        let subtracts = op == BinaryOp::Subtract;
        if self.contract
            && (subtracts || op == BinaryOp::Add)
            && ty.representation() >= Number::Float
        {
            for (product, addend) in [(left, right), (right, left)] {
                if let ExprKind::Pure(Pure::Binary(BinaryOp::Multiply), factors) =
                    &self.node(product).kind
                {
                    let (negate_product, negate_addend) =
                        (subtracts && product == right, subtracts && product == left);
                    let operands = [addend, factors[0], factors[1]];
                    return self.pure(
                        Pure::MultiplyAdd { negate_product, negate_addend },
                        &operands,
                        ty,
                        span,
                    );
                }
            }
        }
        self.pure(Pure::Binary(op), &[left, right], ty, span)
    }

    fn shift(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> Option<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        (has_integers(a) && has_integers(b) && (b.width() == 1 || b.width() == a.width())).then(
            || {
                let left = self.promote(left);
                let count = self.convert_element_first(right, self.ty(left));
                self.pure(Pure::Binary(op), &[left, count], self.ty(left), span)
            },
        )
    }

    fn logical(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        match self.as_truth(left) {
            Some(truth) if truth == (op == BinaryOp::Or) => {
                self.constant(Type::INT, truth.into(), span)
            }
            Some(_) => {
                let truth = self.coerce(right, Type::BOOL);
                self.coerce(truth, Type::INT)
            }
            None if self.is_harmless(right) => {
                self.pure(Pure::Binary(op), &[left, right], Type::INT, span)
            }
            None => self.add(ExprKind::ShortCircuit(op, [left, right]), Type::INT, span),
        }
    }

    fn pointer_binary(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> Checked<Option<ExprId>> {
        let (a, b) = (self.ty(left), self.ty(right));
        let has_index = a.is_integer() || b.is_integer();
        let pointer = if a.is_pointer() { left } else { right };
        let widen = |this: &mut Self, operand| {
            if operand == pointer { operand } else { this.coerce(operand, Type::LONG) }
        };
        Ok(match op {
            BinaryOp::Add | BinaryOp::Subtract
                if has_index && (op == BinaryOp::Add || pointer == left) =>
            {
                let step = self.step_size(pointer, span)? as i64;
                let operands = [widen(self, left), widen(self, right)];
                let step = if op == BinaryOp::Add { step } else { -step };
                Some(self.pure(Pure::Advance(step), &operands, self.ty(pointer), span))
            }
            BinaryOp::Subtract
                if self.pointee(left).map(|pointee| pointee.ty)
                    == self.pointee(right).map(|pointee| pointee.ty) =>
            {
                self.common_pointer(left, right, span)?;
                let step = self.step_size(pointer, span)?;
                let operands = self.relative_to_common_base([left, right]);
                Some(self.pure(Pure::Distance(step), &operands, Type::LONG, span))
            }
            _ if is_comparison(op) => self.common_pointer(left, right, span)?.map(|ty| {
                let operands = [left, right].map(|operand| self.coerce(operand, ty));
                self.pure(Pure::Binary(op), &operands, Type::INT, span)
            }),
            _ => None,
        })
    }

    fn step_size(&self, pointer: ExprId, span: Span) -> Checked<u64> {
        let ty = self.pointee(pointer).map_or(Type::Void, |pointee| pointee.ty);
        if ty != Type::Void && !self.program.types.is_complete(ty) {
            return self.fail(
                span,
                format!("arithmetic on a pointer to the incomplete type '{}'", self.show(ty)),
            );
        }
        Ok(self.program.types.size(ty))
    }

    /// The type in which two operands meet, if at least one is a pointer.
    fn common_pointer(&mut self, left: ExprId, right: ExprId, span: Span) -> Checked<Option<Type>> {
        let (a, b) = (self.ty(left), self.ty(right));
        let types = || format!("'{}' and '{}'", self.show(a), self.show(b));
        let (x, y) = match (self.pointee(left), self.pointee(right)) {
            (Some(_), _) if self.is_null(right) => return Ok(Some(a)),
            (_, Some(_)) if self.is_null(left) => return Ok(Some(b)),
            (Some(x), Some(y)) => (x, y),
            _ if a.is_integer() || b.is_integer() => {
                self.diagnostics.warning(
                    span,
                    format!("the operands are a pointer and an integer: {}", types()),
                );
                return Ok(Some(if a.is_pointer() { a } else { b }));
            }
            _ => return Ok(None),
        };
        let space = if encloses(x.space(), y.space()) { x.space() } else { y.space() };
        if !encloses(space, x.space()) {
            return self.fail(
                span,
                format!("the operands point into different address spaces: {}", types()),
            );
        }
        if x.ty != y.ty && x.ty != Type::Void && y.ty != Type::Void {
            self.diagnostics
                .warning(span, format!("the operands are distinct pointer types: {}", types()));
        }
        let mut pointee =
            Qualified::from(if x.ty == y.ty { x.ty } else { Type::Void }).in_space(space);
        pointee.qualifiers.is_const = x.qualifiers.is_const || y.qualifiers.is_const;
        pointee.qualifiers.is_volatile = x.qualifiers.is_volatile || y.qualifiers.is_volatile;
        Ok(Some(self.program.types.pointer_to(pointee)))
    }

    pub(super) fn conditional(
        &mut self,
        [condition, yes, no]: [ExprId; 3],
        span: Span,
    ) -> Checked<ExprId> {
        if self.ty(condition).is_vector() {
            return self.vector_conditional([condition, yes, no], span);
        }
        self.require_scalar(condition)?;
        let (a, b) = (self.ty(yes), self.ty(no));
        let ty = match self.common_type(a, b, span)? {
            None if a == b => Some(a),
            None if a == Type::Void || b == Type::Void => Some(Type::Void),
            None if a.is_pointer() || b.is_pointer() => self.common_pointer(yes, no, span)?,
            common => common,
        };
        let Some(ty) = ty else {
            return self.fail(
                span,
                format!("incompatible operands to '?:': '{}' and '{}'", self.show(a), self.show(b)),
            );
        };
        let [yes, no] = [yes, no].map(|arm| self.convert_element_first(arm, ty));
        Ok(match self.as_truth(condition) {
            Some(truth) => {
                if truth {
                    yes
                } else {
                    no
                }
            }
            None if ty.width() > 0 && self.is_harmless(yes) && self.is_harmless(no) => {
                self.pure(Pure::Select, &[condition, yes, no], ty, span)
            }
            None => self.add(ExprKind::Conditional([condition, yes, no]), ty, span),
        })
    }

    fn vector_conditional(
        &mut self,
        [condition, yes, no]: [ExprId; 3],
        span: Span,
    ) -> Checked<ExprId> {
        let mask = self.ty(condition);
        let ty = match (self.ty(yes), self.ty(no)) {
            (Type::Number(a), Type::Number(b)) => Some(Type::Vector(a.max(b), mask.width())),
            (a, b) => self.common_type(a, b, span)?,
        };
        let Some(ty) = ty.filter(|ty| has_integers(mask) && ty.truth() == mask.truth()) else {
            let [mask, a, b] = [condition, yes, no].map(|operand| self.show(self.ty(operand)));
            let message =
                format!("a condition of type '{mask}' cannot choose between '{a}' and '{b}'");
            return self.fail_with_help(
                span,
                message,
                "it needs one integer, of the same size, for each component",
            );
        };
        let [yes, no] = [yes, no].map(|arm| self.convert_element_first(arm, ty));
        Ok(self.pure(Pure::Select, &[condition, yes, no], ty, span))
    }

    fn require_assignable(&self, place: ExprId, span: Span) -> Checked<()> {
        let node = self.node(place);
        let fault = match (&node.kind, node.ty) {
            _ if !node.is_place() => "this expression is not assignable".into(),
            (_, Type::Array(_) | Type::Void | Type::Image(..) | Type::Sampler) => {
                format!("cannot assign to a variable of type '{}'", self.show(node.ty))
            }
            (_, ty) if self.program.types.has_const_member(ty) => {
                format!("cannot assign to '{}', which has a const member", self.show(ty))
            }
            (_, Type::Atomic(_)) => "an atomic variable is assigned through atomic_store".into(),
            _ if node.qualifiers.is_read_only() => {
                format!(
                    "cannot assign to the read-only type '{}'",
                    self.program.types.show(node.qualified())
                )
            }
            (ExprKind::Components(_, swizzle), ty)
                if (1..usize::from(ty.width()))
                    .any(|lane| (0..lane).any(|other| swizzle.get(other) == swizzle.get(lane))) =>
            {
                "cannot assign to a swizzle that repeats a component".into()
            }
            _ => return self.require_complete(node.ty, span),
        };
        self.fail(span, fault)
    }

    pub(super) fn assign(&mut self, place: ExprId, value: ExprId, span: Span) -> Checked<ExprId> {
        self.require_assignable(place, span)?;
        let value = self.assign_to(value, self.ty(place), "an assignment")?;
        Ok(self.add(ExprKind::Assign { place, value }, self.ty(place), span))
    }

    pub(super) fn update(
        &mut self,
        op: BinaryOp,
        place: ExprId,
        operand: ExprId,
        yields_old: bool,
        span: Span,
    ) -> Checked<ExprId> {
        self.require_assignable(place, span)?;
        let ty = self.ty(place);
        let current = self.add(ExprKind::Current, ty, span);
        let value = self.binary(op, current, operand, span)?;
        let value = self.assign_to(value, ty, "an assignment")?;
        Ok(self.add(ExprKind::Update { place, value, yields_old }, ty, span))
    }

    /// `++` or `--`
    pub(super) fn step(
        &mut self,
        op: BinaryOp,
        place: ExprId,
        yields_old: bool,
        span: Span,
    ) -> Checked<ExprId> {
        let one = self.constant(Type::CHAR, 1, span);
        self.update(op, place, one, yields_old, span)
    }
}
