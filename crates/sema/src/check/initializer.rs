//! Initialisers: braces, elided braces and designators, flattened to values at offsets.

use adamant_syntax::Span;
use adamant_syntax::ast::{self, Designator, ExprKind as Syntax, Initializer, ListItem};
use rustc_hash::FxHashMap;

use super::{Checked, Checker, all};
use crate::tree::{ExprId, Fill, Operands, Part};
use crate::types::Type;
use crate::{Number, limits};

/// A position among the elements or members of an aggregate.
#[derive(Clone, Copy)]
struct Cursor {
    ty: Type,
    offset: u64,
    index: u64,
}

#[derive(Default)]
struct Parts {
    list: Vec<Part>,
    /// No byte from here on has been given a value.
    end: u64,
    /// The member that was last designated in each union.
    union_members: FxHashMap<(Type, u64), u64>,
}

impl Parts {
    fn push(&mut self, offset: u64, size: u64, fill: Fill) {
        self.list.push(Part { offset, fill });
        self.end = self.end.max(offset + size);
    }

    /// Undoes what earlier items gave to some bytes.
    fn clear(&mut self, offset: u64, size: u64) {
        if offset < self.end {
            self.list.push(Part { offset, fill: Fill::Zeros(size) });
        }
    }
}

impl Checker<'_> {
    /// The parts, and the type with any missing array length filled in.
    pub(super) fn initializer(
        &mut self,
        ty: Type,
        initializer: &Initializer,
    ) -> Checked<(Type, Vec<Part>)> {
        let span = initializer.span();
        let open_array = self.program.types.array(ty).filter(|array| array.length.is_none());
        if open_array.is_none() {
            self.require_complete(ty, span)?;
        }
        let mut parts = Parts { list: Vec::with_capacity(1), ..Parts::default() };
        let length = self.initialize(ty, 0, initializer, &mut parts)?;
        let ty =
            open_array.map_or(ty, |array| self.program.types.array_of(array.element, Some(length)));
        self.require_within_limits(ty, span)?;
        Ok((ty, parts.list))
    }

    /// Initialises one whole object. For an array, it gives the number of elements reached.
    fn initialize(
        &mut self,
        ty: Type,
        offset: u64,
        initializer: &Initializer,
        parts: &mut Parts,
    ) -> Checked<u64> {
        if let Some(string) = self.string_for(ty, initializer) {
            return self.initialize_text(ty, offset, string, parts);
        }
        let value = match initializer {
            Initializer::Expr(expr)
                if self.program.types.array(ty).is_some()
                    && !matches!(expr.kind, Syntax::Invalid) =>
            {
                return self.fail(expr.span, "an array is initialised by a list in braces");
            }
            Initializer::Expr(expr) => self.value(expr)?,
            Initializer::List(items, _) if ty.is_aggregate() => {
                return self.initialize_aggregate(ty, offset, items, parts);
            }
            Initializer::List(items, span) => self.braced_value(ty, items, *span)?,
        };
        self.initialize_value(ty, offset, value, parts).map(|()| 0)
    }

    fn initialize_value(
        &mut self,
        ty: Type,
        offset: u64,
        value: ExprId,
        parts: &mut Parts,
    ) -> Checked<()> {
        let plain = if let Type::Atomic(number) = ty { Type::Number(number) } else { ty };
        let value = self.assign_to(value, plain, "an initialiser")?;
        parts.push(offset, self.program.types.size(ty), Fill::Value(value));
        Ok(())
    }

    /// A number, a pointer or a vector in braces.
    fn braced_value(&mut self, ty: Type, items: &[ListItem], span: Span) -> Checked<ExprId> {
        let element = ty.element().map_or(ty, Type::Number);
        let values: Operands = all(items.iter().map(|item| match &item.value {
            _ if !item.designators.is_empty() => {
                self.fail(span, format!("'{}' has no members to designate", self.show(ty)))
            }
            Initializer::Expr(expr) => self.value(expr),
            Initializer::List(inner, span) => self.braced_value(element, inner, *span),
        }))?;
        match values[..] {
            [] => Ok(self.constant(ty, 0, span)),
            [only]
                if !ty.is_vector()
                    || self.ty(only) == ty
                    || self.as_constant(only) == Some(&[0]) =>
            {
                Ok(only)
            }
            _ if ty.is_vector() => self.compose(ty, &values, span),
            [first, ..] => {
                self.diagnostics.warning(self.span(values[1]), "excess elements in initialiser");
                Ok(first)
            }
        }
    }

    /// The string literal, perhaps in braces, that initialises an array of characters.
    fn string_for<'i>(&self, ty: Type, initializer: &'i Initializer) -> Option<&'i ast::Expr> {
        let element = self.program.types.array(ty)?.element;
        let mut expr = match initializer {
            _ if !matches!(element, Type::Number(Number::Char | Number::UChar)) => return None,
            Initializer::Expr(expr) => expr,
            Initializer::List(items, _) => match &items[..] {
                [ListItem { designators, value: Initializer::Expr(expr) }]
                    if designators.is_empty() =>
                {
                    expr
                }
                _ => return None,
            },
        };
        while let Syntax::Parenthesized(inner) = &expr.kind {
            expr = inner;
        }
        matches!(expr.kind, Syntax::String(_)).then_some(expr)
    }

    fn initialize_text(
        &mut self,
        ty: Type,
        offset: u64,
        string: &ast::Expr,
        parts: &mut Parts,
    ) -> Checked<u64> {
        let Syntax::String(pieces) = &string.kind else { return Ok(0) };
        let bytes = self.string_bytes(pieces, string.span)?;
        let room = self
            .program
            .types
            .array(ty)
            .and_then(|array| array.length)
            .unwrap_or(bytes.len() as u64);
        if bytes.len() as u64 > room + 1 {
            self.diagnostics.warning(string.span, "this string is too long for the array");
        }
        parts.clear(offset, room);
        let mut constants = [None; 256];
        for (index, byte) in (0..room).zip(bytes) {
            let value = constants[usize::from(byte)]
                .get_or_insert_with(|| self.constant(Type::CHAR, byte.into(), string.span));
            parts.push(offset + index, 1, Fill::Value(*value));
        }
        Ok(room)
    }

    /// The type and offset of what a cursor is on, unless it is past the end.
    fn under(&self, cursor: Cursor) -> Option<(Type, u64)> {
        let types = &self.program.types;
        if let Type::Record(id) = cursor.ty {
            let field = types.records[id].fields.get(usize::try_from(cursor.index).ok()?)?;
            return Some((field.ty.ty, cursor.offset + field.offset));
        }
        let array = types.array(cursor.ty)?;
        let bytes = cursor
            .index
            .checked_mul(types.size(array.element))
            .filter(|&bytes| bytes <= limits::TYPE_BYTES)?;
        array
            .length
            .is_none_or(|length| cursor.index < length)
            .then_some((array.element, cursor.offset + bytes))
    }

    fn advance(&self, cursor: &mut Cursor) {
        let is_union =
            matches!(cursor.ty, Type::Record(id) if self.program.types.records[id].is_union);
        cursor.index = if is_union { u64::MAX } else { cursor.index.saturating_add(1) };
    }

    /// Leaves each aggregate that is used up, and gives the next object to initialise.
    fn settle(&self, path: &mut Vec<Cursor>) -> Option<(Type, u64)> {
        loop {
            if let Some(next) = self.under(*path.last()?) {
                return Some(next);
            }
            path.pop();
            self.advance(path.last_mut()?);
        }
    }

    fn initialize_aggregate(
        &mut self,
        ty: Type,
        offset: u64,
        items: &[ListItem],
        parts: &mut Parts,
    ) -> Checked<u64> {
        parts.clear(offset, self.program.types.size(ty));
        let root = Cursor { ty, offset, index: 0 };
        let (mut path, mut length) = (vec![root], 0);
        for item in items {
            let mut repeats = Vec::new();
            if !item.designators.is_empty() {
                path = vec![root];
                self.designate(
                    &item.designators,
                    &mut path,
                    &mut repeats,
                    parts,
                    item.value.span(),
                )?;
            }
            let first_part = parts.list.len();
            if !self.initialize_next(&mut path, &item.value, parts)? {
                self.diagnostics.warning(item.value.span(), "excess elements in initialiser");
                continue;
            }
            length = length.max(path[0].index + 1);
            if let Some(innermost) = path.last_mut() {
                self.advance(innermost);
            }
            for (count, stride) in repeats {
                self.repeat(parts, first_part, count, stride, item.value.span())?;
            }
        }
        Ok(length)
    }

    /// Gives an item to the next object, entering aggregates whose braces are left out.
    fn initialize_next(
        &mut self,
        path: &mut Vec<Cursor>,
        item: &Initializer,
        parts: &mut Parts,
    ) -> Checked<bool> {
        let mut checked = None;
        while let Some((ty, offset)) = self.settle(path) {
            if !self.program.types.is_complete(ty) {
                return match item {
                    Initializer::List(items, _) if items.is_empty() => Ok(true),
                    _ => self.fail(item.span(), "a flexible array member cannot be initialised"),
                };
            }
            let value = match item {
                Initializer::Expr(expr) if self.string_for(ty, item).is_none() => match checked {
                    Some(value) => value,
                    None => *checked.insert(self.value(expr)?),
                },
                _ => return self.initialize(ty, offset, item, parts).map(|_| true),
            };
            if !ty.is_aggregate() || self.ty(value) == ty {
                return self.initialize_value(ty, offset, value, parts).map(|()| true);
            }
            if self.program.types.size(ty) == 0 {
                return self.fail(item.span(), "an empty aggregate needs its own braces");
            }
            path.push(Cursor { ty, offset, index: 0 });
        }
        Ok(false)
    }

    /// Moves to the designated object. For each range it moves to the last element, and records how
    /// many come before that one and how far apart they are.
    fn designate(
        &mut self,
        designators: &[Designator],
        path: &mut Vec<Cursor>,
        repeats: &mut Vec<(u64, u64)>,
        parts: &mut Parts,
        span: Span,
    ) -> Checked<()> {
        let mut rest = designators;
        while let ([designator, later @ ..], Some(cursor)) = (rest, path.last_mut()) {
            match designator {
                &Designator::Member(name) => {
                    let (id, index) = self.field_index(cursor.ty, name)?;
                    let record = &self.program.types.records[id];
                    cursor.index = index as u64;
                    if record.is_union
                        && parts
                            .union_members
                            .insert((cursor.ty, cursor.offset), cursor.index)
                            .unwrap_or(0)
                            != cursor.index
                    {
                        parts.clear(cursor.offset, self.program.types.size(cursor.ty));
                    }
                    if record.fields[index].name.is_some() {
                        rest = later;
                    }
                }
                Designator::Index(range) => {
                    let Some(array) = self.program.types.array(cursor.ty) else {
                        return self.fail(
                            range.first.span,
                            format!("'{}' is not an array", self.show(cursor.ty)),
                        );
                    };
                    let first = self.integer_constant(&range.first, "an array designator")?;
                    let last = range.last.as_ref().map_or(Ok(first), |last| {
                        self.integer_constant(last, "an array designator")
                    })?;
                    if first < 0 || last < first || last > limits::TYPE_BYTES.into() {
                        return self.fail(range.first.span, "this designator is outside the array");
                    }
                    cursor.index = last as u64;
                    repeats.extend(
                        (last > first).then(|| {
                            ((last - first) as u64, self.program.types.size(array.element))
                        }),
                    );
                    rest = later;
                }
            }
            let Some((ty, offset)) =
                self.under(*cursor).filter(|(ty, _)| self.program.types.is_complete(*ty))
            else {
                return self.fail(span, "this designator is outside the array");
            };
            if !rest.is_empty() {
                path.push(Cursor { ty, offset, index: 0 });
            }
        }
        Ok(())
    }

    /// Copies the parts from `first` on to each of `count` earlier elements.
    fn repeat(
        &mut self,
        parts: &mut Parts,
        first: usize,
        count: u64,
        stride: u64,
        span: Span,
    ) -> Checked<()> {
        let pattern = first..parts.list.len();
        self.repeated_elements =
            self.repeated_elements.saturating_add(count.saturating_mul(pattern.len() as u64));
        if self.repeated_elements > limits::REPEATED_ELEMENTS {
            return self.fail(
                span,
                format!("range designators cover more than {} elements", limits::REPEATED_ELEMENTS),
            );
        }
        for back in (1..=count).take_while(|_| !pattern.is_empty()) {
            let start = parts.list.len();
            parts.list.extend_from_within(pattern.clone());
            parts.list[start..].iter_mut().for_each(|part| part.offset -= back * stride);
        }
        Ok(())
    }
}
