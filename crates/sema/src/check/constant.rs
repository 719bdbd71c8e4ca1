//! What is known before a program runs: constant addresses, and the bytes of static variables.

use adamant_ir::Space;
use adamant_syntax::ast;
use smallvec::SmallVec;

use super::{Checked, Checker};
use crate::tree::{Data, ExprId, ExprKind, Fill, Part, Private, Pure, Storage, VariableId};
use crate::types::Type;

/// Some bytes past the start of a static variable, or past null.
type StaticAddress = (Option<VariableId>, i64);

impl Checker<'_> {
    pub(super) fn integer_constant(&mut self, expr: &ast::Expr, what: &str) -> Checked<i128> {
        let value = self.value(expr)?;
        self.require_integer(value, what)
    }

    pub(super) fn require_integer(&self, value: ExprId, what: &str) -> Checked<i128> {
        match self.as_integer(value) {
            Some(integer) => Ok(integer),
            None => self
                .fail(self.span(value), format!("{what} must be an integer constant expression")),
        }
    }

    /// The pointer and the index of a [`Pure::Advance`].
    fn pointer_and_index(&self, operands: &[ExprId]) -> (ExprId, ExprId) {
        let swap = usize::from(!self.ty(operands[0]).is_pointer());
        (operands[swap], operands[1 - swap])
    }

    pub(super) fn static_place(&self, place: ExprId) -> Option<StaticAddress> {
        self.static_address(place, true)
    }

    /// Where a place lies, or else where a pointer points.
    fn static_address(&self, mut id: ExprId, mut is_place: bool) -> Option<StaticAddress> {
        let mut offset = 0_i64;
        loop {
            let bytes;
            (id, bytes, is_place) = match (&self.node(id).kind, is_place) {
                (&ExprKind::Variable(variable), true) => {
                    let is_static =
                        matches!(self.program.variables[variable].storage, Storage::Static { .. });
                    return is_static.then_some((Some(variable), offset));
                }
                (&ExprKind::Member(base, bytes), true) => (base, bytes as i64, true),
                (&ExprKind::Dereference(pointer), true) => (pointer, 0, false),
                (ExprKind::Constant(lanes), false) => {
                    return Some((None, offset.wrapping_add(*lanes.first()? as i64)));
                }
                (&ExprKind::Address(place), false) => (place, 0, true),
                (ExprKind::Pure(Pure::Convert, operands), false)
                    if self.holds_address(id) && self.holds_address(operands[0]) =>
                {
                    (operands[0], 0, false)
                }
                (ExprKind::Pure(Pure::Advance(step), operands), false) => {
                    let (pointer, index) = self.pointer_and_index(operands);
                    (pointer, step.wrapping_mul(self.as_integer(index)? as i64), false)
                }
                _ => return None,
            };
            offset = offset.wrapping_add(bytes);
        }
    }

    /// Two pointers into one static variable become constants that lie as far apart.
    pub(super) fn relative_to_common_base(&mut self, pointers: [ExprId; 2]) -> [ExprId; 2] {
        if let Some((base, right)) = self.static_address(pointers[1], false)
            && let Some((_, left)) =
                self.static_address(pointers[0], false).filter(|left| left.0 == base)
        {
            let (ty, span) = (self.ty(pointers[0]), self.span(pointers[0]));
            return [left, right].map(|offset| self.constant(ty, offset as u64, span));
        }
        pointers
    }

    fn holds_address(&self, id: ExprId) -> bool {
        matches!(self.ty(id), Type::Pointer(_) | Type::LONG | Type::ULONG)
    }

    /// Redirects a place that is about to be read to the [`Private::table`] of its variable, if any.
    pub(super) fn read_from_table(&mut self, mut id: ExprId) {
        loop {
            id = match &self.node(id).kind {
                ExprKind::Member(inner, _)
                | ExprKind::Components(inner, _)
                | ExprKind::Dereference(inner)
                | ExprKind::Address(inner) => *inner,
                ExprKind::Pure(Pure::Advance(_), operands) => self.pointer_and_index(operands).0,
                &ExprKind::Variable(variable) => {
                    let variable = &mut self.program.variables[variable];
                    if let Storage::Private(Private { table: Some(table), .. }) = variable.storage {
                        variable.uses -= 1;
                        self.program.exprs[id].kind = ExprKind::Variable(table);
                    }
                    return;
                }
                _ => return,
            };
        }
    }

    /// The data of the unchanging variable that holds a place, and the place's offset in it.
    fn fixed_data(&self, place: ExprId) -> Option<(&Data, u64)> {
        let (variable, offset) = self.static_place(place)?;
        let (variable, offset) = (&self.program.variables[variable?], u64::try_from(offset).ok()?);
        let Storage::Static { data: Some(data), .. } = &variable.storage else { return None };
        let types = &self.program.types;
        let inside = offset + types.size(self.ty(place)) <= types.size(variable.ty.ty);
        (inside && variable.ty.qualifiers.is_read_only() && !variable.ty.qualifiers.is_volatile)
            .then_some((data, offset))
    }

    /// The components that a place always holds.
    pub(super) fn known_contents(&self, place: ExprId) -> Option<SmallVec<[u64; 2]>> {
        let node = self.node(place);
        let lanes = 0..usize::from(node.ty.width());
        match node.kind {
            _ if node.qualifiers.is_volatile || lanes.is_empty() => None,
            ExprKind::Variable(id) if let Some(value) = self.program.variables[id].constant => {
                self.as_constant(value).map(SmallVec::from)
            }
            ExprKind::Components(vector, swizzle) => {
                let whole = self.known_contents(vector)?;
                Some(lanes.map(|lane| whole.get(swizzle.get(lane)).copied().unwrap_or(0)).collect())
            }
            _ if !node.qualifiers.is_read_only() => None,
            _ => {
                let (data, offset) = self.fixed_data(place)?;
                let size = node.ty.representation().bytes() as usize;
                let end = offset + (size * lanes.len()) as u64;
                let byte = |index: usize| {
                    u64::from(data.bytes.get(offset as usize + index).copied().unwrap_or(0))
                };
                let lane = |lane: usize| {
                    (0..size).map(|index| byte(lane * size + index) << (8 * index)).sum()
                };
                data.addresses
                    .range(offset.saturating_sub(7)..end)
                    .next()
                    .is_none()
                    .then(|| lanes.map(lane).collect())
            }
        }
    }

    /// The bytes that an initialiser gives, or the first expression in it that is not constant.
    pub(super) fn evaluate(&self, parts: &[Part]) -> Result<Data, ExprId> {
        let mut data = Data::default();
        self.write_parts(&mut data, 0, parts)?;
        Ok(data)
    }

    fn write_parts(&self, data: &mut Data, base: u64, parts: &[Part]) -> Result<(), ExprId> {
        for part in parts {
            let offset = base + part.offset;
            match part.fill {
                Fill::Zeros(size) => clear(data, offset, size),
                Fill::Value(value) => {
                    clear(data, offset, self.program.types.size(self.ty(value)));
                    self.write_value(data, offset, value)?;
                }
            }
        }
        Ok(())
    }

    fn write_value(&self, data: &mut Data, offset: u64, value: ExprId) -> Result<(), ExprId> {
        let ty = self.ty(value);
        match self.node(value).kind {
            ExprKind::Constant(ref lanes) => {
                let size = ty.representation().bytes();
                for (index, bits) in (0..).zip(lanes).filter(|lane| *lane.1 != 0) {
                    write(data, offset + index * size, &bits.to_le_bytes()[..size as usize]);
                }
            }
            ExprKind::Load(place) => {
                if let ExprKind::Literal(literal) = self.node(place).kind
                    && let Storage::Private(private) = &self.program.variables[literal].storage
                {
                    return self.write_parts(data, offset, &private.initializer);
                }
                let (source, start) = self.fixed_data(place).ok_or(value)?;
                let end = start + self.program.types.size(ty);
                let stored = |position: u64| source.bytes.len().min(position as usize);
                write(data, offset, &source.bytes[stored(start)..stored(end)]);
                let addresses = source.addresses.range(start..end).filter(|(at, _)| *at + 8 <= end);
                data.addresses
                    .extend(addresses.map(|(at, &address)| (at - start + offset, address)));
            }
            _ => match self.static_address(value, false) {
                Some((Some(target), bytes))
                    if self.program.variables[target].ty.space() != Space::Local =>
                {
                    data.addresses.insert(offset, (target, bytes));
                }
                _ => return Err(value),
            },
        }
        Ok(())
    }
}

fn write(data: &mut Data, offset: u64, bytes: &[u8]) {
    let range = offset as usize..offset as usize + bytes.len();
    if data.bytes.len() < range.end {
        data.bytes.resize(range.end, 0);
    }
    data.bytes[range].copy_from_slice(bytes);
}

fn clear(data: &mut Data, offset: u64, size: u64) {
    let [start, end] =
        [offset, offset + size].map(|position| data.bytes.len().min(position as usize));
    data.bytes[start..end].fill(0);
    while let Some((&at, _)) = data.addresses.range(offset..offset + size).next() {
        data.addresses.remove(&at);
    }
}
