//! Making expression nodes. Whatever is constant is folded here, as it is made.

use adamant_ir::Space;
use adamant_ir::mark::Mark;
use adamant_syntax::ast::BinaryOp;
use adamant_syntax::{Span, Symbol};
use smallvec::{SmallVec, smallvec};

use super::Checker;
use crate::compute::{Folder, Lanes, Machine, compute};
use crate::lower::overflow_mark;
use crate::tree::{Expr, ExprId, ExprKind, Private, Pure, Storage, Variable, VariableId};
use crate::types::{Qualified, Type};

/// The greatest cost of an operand that is computed whether or not it is needed, to save a branch.
const HARMLESS_COST: u8 = 12;

impl Checker<'_> {
    pub(super) fn node(&self, id: ExprId) -> &Expr {
        &self.program.exprs[id]
    }

    pub(super) fn ty(&self, id: ExprId) -> Type {
        self.node(id).ty
    }

    pub(super) fn span(&self, id: ExprId) -> Span {
        self.node(id).span
    }

    pub(super) fn is_harmless(&self, id: ExprId) -> bool {
        // The library's main paths are written to have no branch, whatever the cost.
        let most = if self.is_library() { u8::MAX - 1 } else { HARMLESS_COST };
        self.node(id).cost <= most && !self.options.checked
    }

    /// Makes a place if the type has an address space, and a value otherwise.
    pub(super) fn add(&mut self, kind: ExprKind, ty: impl Into<Qualified>, span: Span) -> ExprId {
        let Qualified { ty, qualifiers } = ty.into();
        let cost = match &kind {
            _ if qualifiers.is_volatile => u8::MAX,
            ExprKind::Constant(_) => 0,
            ExprKind::Variable(_) if qualifiers.space == Some(Space::Private) => 0,
            ExprKind::Member(base, _) | ExprKind::Components(base, _) => self.node(*base).cost,
            ExprKind::Load(place) | ExprKind::Address(place) => {
                self.node(*place).cost.saturating_add(1)
            }
            ExprKind::Pure(Pure::Binary(BinaryOp::Divide | BinaryOp::Remainder), _)
                if !self.is_library() =>
            {
                u8::MAX
            }
            ExprKind::Pure(_, operands) => operands
                .iter()
                .fold(1, |cost: u8, &operand| cost.saturating_add(self.node(operand).cost)),
            _ => u8::MAX,
        };
        self.program.exprs.push(Expr { kind, ty, qualifiers, cost, fault: None, span })
    }

    /// A constant with these bits in every component.
    pub(super) fn constant(&mut self, ty: Type, bits: u64, span: Span) -> ExprId {
        let bits = bits & ty.representation().ir().ones();
        self.add(ExprKind::Constant(smallvec![bits; ty.width().into()]), ty, span)
    }

    pub(super) fn as_constant(&self, id: ExprId) -> Option<&[u64]> {
        match &self.node(id).kind {
            ExprKind::Constant(lanes) => Some(lanes),
            _ => None,
        }
    }

    pub(super) fn as_integer(&self, id: ExprId) -> Option<i128> {
        let lanes = self.as_constant(id).filter(|_| self.ty(id).is_integer())?;
        Some(self.ty(id).representation().value(lanes[0]))
    }

    /// Whether a constant scalar counts as true.
    pub(super) fn as_truth(&self, id: ExprId) -> Option<bool> {
        let number = self.ty(id).representation();
        let &[bits] = self.as_constant(id)? else { return None };
        Some(Folder.truth((number.ir(), bits), number).1 != 0)
    }

    pub(super) fn pure(&mut self, op: Pure, operands: &[ExprId], ty: Type, span: Span) -> ExprId {
        if !operands.iter().all(|&operand| self.as_constant(operand).is_some()) {
            return self.add(ExprKind::Pure(op, operands.into()), ty, span);
        }
        let types = &self.program.types;
        let value = |&operand: &ExprId| {
            let ty = self.ty(operand);
            let lanes = self.as_constant(operand).unwrap_or_default();
            (ty, lanes.iter().map(|&bits| (types.ir(ty), bits)).collect::<Lanes<_>>())
        };
        let values: SmallVec<[_; 3]> = operands.iter().map(value).collect();
        let lanes =
            compute(&mut Folder, types, op, ty, &values).iter().map(|lane| lane.1).collect();
        let folded = self.add(ExprKind::Constant(lanes), ty, span);
        if self.options.checked {
            let inherited = operands.iter().find_map(|&operand| self.node(operand).fault);
            self.program.exprs[folded].fault = inherited.or_else(|| self.fault_of(op, operands));
        }
        folded
    }

    /// What is wrong with an operation on constants, if they are integers.
    fn fault_of(&self, op: Pure, operands: &[ExprId]) -> Option<Mark> {
        let ty = self.ty(operands[0]);
        let (first, last) = (self.as_integer(operands[0])?, self.as_integer(*operands.last()?)?);
        let exact = match (op, overflow_mark(op, ty)) {
            (Pure::Binary(BinaryOp::Divide | BinaryOp::Remainder), _) if last == 0 => {
                return Some(Mark::DividedByZero);
            }
            (Pure::Binary(BinaryOp::Divide | BinaryOp::Remainder), _) => first / last,
            (Pure::Negate, Some(_)) => -first,
            (_, Some(Mark::Add)) => first + last,
            (_, Some(Mark::Subtract)) => first - last,
            (_, Some(Mark::Multiply)) => first * last,
            _ => return None,
        };
        (!ty.representation().holds(exact)).then_some(Mark::Overflowed)
    }

    /// Converts a value, with no check that the language allows it.
    pub(super) fn coerce(&mut self, value: ExprId, to: Type) -> ExprId {
        if self.ty(value) == to {
            value
        } else {
            self.pure(Pure::Convert, &[value], to, self.span(value))
        }
    }

    pub(super) fn add_variable(
        &mut self,
        name: Symbol,
        ty: Qualified,
        span: Span,
        storage: Storage,
    ) -> VariableId {
        self.program.variables.push(Variable { name, ty, span, storage, constant: None, uses: 0 })
    }

    pub(super) fn variable_place(&mut self, id: VariableId, span: Span) -> ExprId {
        let variable = &mut self.program.variables[id];
        variable.uses += 1;
        let ty = variable.ty;
        self.add(ExprKind::Variable(id), ty, span)
    }

    /// Lets `body` use a scalar or vector value more than once, though it is computed once.
    pub(super) fn sharing<E>(
        &mut self,
        value: ExprId,
        body: impl FnOnce(&mut Self, ExprId) -> Result<ExprId, E>,
    ) -> Result<ExprId, E> {
        if self.as_constant(value).is_some() {
            return body(self, value);
        }
        let (ty, span) = (self.ty(value), self.span(value));
        let storage = Storage::Private(Private::default());
        let variable = self.add_variable(
            Symbol::default(),
            Qualified::from(ty).in_space(Space::Private),
            span,
            storage,
        );
        let place = self.variable_place(variable, span);
        let store = self.add(ExprKind::Assign { place, value }, ty, span);
        let load = self.add(ExprKind::Load(place), ty, span);
        let result = body(self, load)?;
        Ok(self.add(ExprKind::Comma([store, result]), self.ty(result), span))
    }

    /// A pointer to a place, or to its first element if `element` is that element's type.
    pub(super) fn address(&mut self, place: ExprId, pointee: Type, span: Span) -> ExprId {
        let ty = self.node(place).qualified().with_type(pointee);
        let ty = self.program.types.pointer_to(ty.in_space(ty.space()));
        match self.static_place(place) {
            Some((None, bits)) => self.constant(ty, bits as u64, span),
            _ => self.add(ExprKind::Address(place), ty, span),
        }
    }

    /// The value of an expression: what a place holds, or a pointer to an array's first element.
    pub(super) fn value_of(&mut self, id: ExprId) -> ExprId {
        let &Expr { ty, span, .. } = self.node(id);
        if let Some(array) = self.program.types.array(ty) {
            return self.address(id, array.element, span);
        }
        if !self.node(id).is_place() {
            return id;
        }
        self.read_from_table(id);
        let kind = self.known_contents(id).map_or(ExprKind::Load(id), ExprKind::Constant);
        self.add(kind, ty, span)
    }
}
