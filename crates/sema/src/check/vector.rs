//! Vector literals, components and reinterpretation.

use adamant_ir::Space;
use adamant_syntax::Span;
use adamant_syntax::ast::Name;
use smallvec::SmallVec;

use super::{Checked, Checker, all};
use crate::tree::{ExprId, ExprKind, Operands, Pure, Swizzle};
use crate::types::{Qualified, Type, WIDTHS};

/// The components that a selector such as `xy`, `s3f` or `hi` names.
fn selected(selector: &str, width: usize) -> Option<SmallVec<[usize; 16]>> {
    let half = width.div_ceil(2);
    let indices: SmallVec<_> = match selector {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|index| 2 * index).collect()),
        "odd" => return Some((0..half).map(|index| 2 * index + 1).collect()),
        _ => match selector.strip_prefix(['s', 'S']) {
            Some(digits) => digits
                .chars()
                .map(|digit| Some(digit.to_digit(16)? as usize))
                .collect::<Option<_>>(),
            None => ["xyzw", "rgba"]
                .iter()
                .find_map(|names| selector.chars().map(|name| names.find(name)).collect()),
        }?,
    };
    let is_width =
        indices.len() == 1 || WIDTHS.iter().any(|&width| usize::from(width) == indices.len());
    (is_width && indices.iter().all(|&index| index < width)).then_some(indices)
}

impl Checker<'_> {
    pub(super) fn components(
        &mut self,
        vector: ExprId,
        selector: Name,
        span: Span,
    ) -> Checked<ExprId> {
        let (ty, selector_text) = (self.ty(vector), self.text(selector.symbol));
        match selected(selector_text, ty.width().into()) {
            Some(indices) => Ok(self.swizzle(vector, &indices, span)),
            None => self.fail(
                selector.span,
                format!("'{}' has no component '{selector_text}'", self.show(ty)),
            ),
        }
    }

    pub(super) fn swizzle(&mut self, vector: ExprId, indices: &[usize], span: Span) -> ExprId {
        let node = self.node(vector);
        let ty =
            node.qualified().with_type(Type::of(node.ty.representation(), indices.len() as u8));
        let (base, outer) = match node.kind {
            ExprKind::Components(base, outer)
                if indices.iter().all(|&index| index < node.ty.width().into()) =>
            {
                (base, outer)
            }
            _ => (vector, Swizzle::IDENTITY),
        };
        let swizzle = indices.iter().map(|&index| outer.get(index)).collect();
        match node.is_place() {
            true => self.add(ExprKind::Components(base, swizzle), ty, span),
            false => self.pure(Pure::Swizzle(swizzle), &[vector], ty.ty, span),
        }
    }

    /// `vector[index]`
    pub(super) fn indexed_component(
        &mut self,
        mut vector: ExprId,
        index: ExprId,
        span: Span,
    ) -> Checked<ExprId> {
        let ty = self.ty(vector);
        if let Some(known) =
            self.as_integer(index).filter(|index| (0..ty.width().into()).contains(index))
        {
            return Ok(self.swizzle(vector, &[known as usize], span));
        }
        if !self.node(vector).is_place()
            || matches!(self.node(vector).kind, ExprKind::Components(..))
        {
            let mut temporary = Qualified::from(ty).in_space(Space::Private);
            temporary.qualifiers.is_const = true;
            let value = self.value_of(vector);
            vector = self.add(ExprKind::Temporary(value), temporary, span);
        }
        let first = self.address(vector, Type::Number(ty.representation()), span);
        self.subscript(first, index, span)
    }

    /// Joins numbers and shorter vectors.
    pub(super) fn compose(&mut self, ty: Type, pieces: &[ExprId], span: Span) -> Checked<ExprId> {
        let element = ty.representation();
        let pieces: Operands = all(pieces.iter().map(|&piece| {
            let to = Type::of(element, self.ty(piece).width().max(1));
            self.assign_to(piece, to, "a vector literal")
        }))?;
        let count: usize = pieces.iter().map(|&piece| usize::from(self.ty(piece).width())).sum();
        if count != ty.width().into() {
            return self.fail(
                span,
                format!("'{}' needs {} elements, but {count} are given", self.show(ty), ty.width()),
            );
        }
        Ok(self.pure(Pure::Compose, &pieces, ty, span))
    }

    pub(super) fn reinterpret(&mut self, value: ExprId, to: Type, span: Span) -> Checked<ExprId> {
        let from = self.ty(value);
        let size =
            |ty: Type| (ty.is_scalar() || ty.is_vector()).then(|| self.program.types.size(ty));
        if size(from).is_none() || size(from) != size(to) {
            let message = format!(
                "cannot reinterpret '{}' as '{}': the sizes must be equal",
                self.show(from),
                self.show(to)
            );
            return self.fail(span, message);
        }
        Ok(if from == to { value } else { self.pure(Pure::Reinterpret, &[value], to, span) })
    }
}
