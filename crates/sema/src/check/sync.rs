//! GCC's legacy atomic functions, whose names begin with `__sync_`.

use adamant_ir::{self as ir, AtomicOp, MemoryScope, Op, Space};
use adamant_syntax::Span;
use adamant_syntax::ast::{self, BinaryOp};

use super::{Checked, Checker};
use crate::tree::{ExprId, ExprKind, Pure};
use crate::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Legacy {
    /// Gives the old value.
    Update(AtomicOp),
    /// Gives the new value.
    UpdateFirst(AtomicOp, ir::BinaryOp),
    CompareAndSwap {
        gives_truth: bool,
    },
    Release,
    Fence,
}

impl Legacy {
    pub(super) fn named(name: &str) -> Option<Self> {
        let update = |word: &str| {
            ["add", "sub", "and", "or", "xor"].contains(&word).then(|| word.parse().ok())?
        };
        Some(match name.strip_prefix("__sync_")? {
            "synchronize" => Self::Fence,
            "lock_release" => Self::Release,
            "lock_test_and_set" | "swap" => Self::Update(AtomicOp::Exchange),
            "val_compare_and_swap" => Self::CompareAndSwap { gives_truth: false },
            "bool_compare_and_swap" => Self::CompareAndSwap { gives_truth: true },
            "fetch_and_min" => Self::Update(AtomicOp::SMin),
            "fetch_and_max" => Self::Update(AtomicOp::SMax),
            "fetch_and_umin" => Self::Update(AtomicOp::UMin),
            "fetch_and_umax" => Self::Update(AtomicOp::UMax),
            name if let Some(word) = name.strip_prefix("fetch_and_") => Self::Update(update(word)?),
            name => {
                let op: AtomicOp = update(name.strip_suffix("_and_fetch")?)?;
                Self::UpdateFirst(op, op.binary()?)
            }
        })
    }
}

impl Checker<'_> {
    pub(super) fn sync_call(
        &mut self,
        function: Legacy,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let scope = MemoryScope::System;
        let primitive = |this: &mut Self, op, operands: &[ExprId], ty| {
            this.add(ExprKind::Primitive(op, operands.into()), ty, span)
        };
        match function {
            Legacy::Fence => {
                let [] = self.exactly(name, arguments, span)?;
                Ok(primitive(self, Op::Fence(scope), &[], Type::Void))
            }
            Legacy::Release => {
                let ([pointer], ty) = self.sync_operands(name, arguments, span)?;
                let zero = self.constant(ty, 0, span);
                let old =
                    primitive(self, Op::Atomic(AtomicOp::Exchange, scope), &[pointer, zero], ty);
                self.cast(old, Type::Void, span)
            }
            Legacy::Update(op) => {
                let (operands, ty) = self.sync_operands::<2>(name, arguments, span)?;
                Ok(primitive(self, Op::Atomic(op, scope), &operands, ty))
            }
            Legacy::UpdateFirst(op, again) => {
                let ([pointer, operand], ty) = self.sync_operands(name, arguments, span)?;
                self.sharing(operand, |this, operand| {
                    let old = primitive(this, Op::Atomic(op, scope), &[pointer, operand], ty);
                    Ok(this.pure(Pure::Intrinsic2(again), &[old, operand], ty, span))
                })
            }
            Legacy::CompareAndSwap { gives_truth } => {
                let ([pointer, expected, desired], ty) =
                    self.sync_operands(name, arguments, span)?;
                self.sharing(expected, |this, expected| {
                    let old = primitive(
                        this,
                        Op::CompareExchange(scope),
                        &[pointer, expected, desired],
                        ty,
                    );
                    if !gives_truth {
                        return Ok(old);
                    }
                    let swapped = this.binary(BinaryOp::Equal, old, expected, span)?;
                    Ok(this.coerce(swapped, Type::BOOL))
                })
            }
        }
    }

    /// A pointer, and values of the type that it points to.
    fn sync_operands<const N: usize>(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<([ExprId; N], Type)> {
        let mut operands: [ExprId; N] = self.exactly(name, arguments, span)?;
        let cell = self.pointee(operands[0]).filter(|cell| {
            cell.ty.is_integer()
                && cell.ty.representation().bytes() >= 4
                && cell.space() != Space::Constant
                && !cell.qualifiers.is_const
        });
        let Some(cell) = cell else {
            let message =
                format!("'{name}' needs a pointer to a writable integer of 32 or 64 bits");
            return self.fail(self.span(operands[0]), message);
        };
        for operand in &mut operands[1..] {
            *operand = self.assign_to(*operand, cell.ty, "an argument")?;
        }
        Ok((operands, cell.ty))
    }
}
