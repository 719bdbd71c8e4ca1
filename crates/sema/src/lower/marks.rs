//! What a build for the checker adds: see [`adamant_ir::mark`]. Other builds emit nothing from here.

use std::collections::BTreeMap;

use adamant_ir::mark::{MISSING_RESULT, Mark};
use adamant_ir::{self as ir, Builder, FileId, GlobalId, Loc, Op, Slot, Space, Value};
use adamant_syntax::ast::BinaryOp;
use rustc_hash::FxHashMap;

use super::Unit;
use super::function::Lowerer;
use super::memory::{self, Place};
use crate::compute::{Lanes, compute};
use crate::emit::Marker;
use crate::tree::{Expr, ExprId, ExprKind, Pure};
use crate::types::{Type, Types};

/// The padding of a larger element is not described.
const LARGEST_PADDED: u64 = 16 << 20;

/// The most characters that are kept of a source line.
const LONGEST_LINE: usize = 400;

#[derive(Default)]
pub(super) struct Marks<'a> {
    marker: Marker,
    paddings: FxHashMap<Type, GlobalId>,
    unions: FxHashMap<Type, bool>,
    /// The text from the start of each line that the current function's locations name.
    pub lines: BTreeMap<(FileId, u32), &'a str>,
}

/// The mark for an operation on this type that must not overflow. Narrower integers are promoted.
pub fn overflow_mark(op: Pure, ty: Type) -> Option<Mark> {
    ty.element().filter(|number| number.is_signed() && number.bytes() >= 4)?;
    match op {
        Pure::Binary(BinaryOp::Add) => Some(Mark::Add),
        Pure::Binary(BinaryOp::Subtract) | Pure::Negate => Some(Mark::Subtract),
        Pure::Binary(BinaryOp::Multiply) => Some(Mark::Multiply),
        _ => None,
    }
}

impl Unit<'_> {
    pub(super) fn mark(&mut self, builder: &mut Builder, mark: Mark, args: &[Value]) {
        if let Some(marks) = &mut self.marks {
            marks.marker.mark(&mut self.module, builder, mark, args);
        }
    }

    /// Describes the padding of what a pointer leads to, if there is any.
    pub(super) fn mark_padding(&mut self, builder: &mut Builder, pointer: Value, ty: Type) {
        if let Some(padding) = self.padding(builder, ty) {
            self.mark(builder, Mark::Padding, &[pointer, padding]);
        }
    }

    fn padding(&mut self, builder: &mut Builder, ty: Type) -> Option<Value> {
        let (marks, types) = (self.marks.as_mut()?, &self.program.types);
        let element = types.innermost(ty);
        let layout = types.layout(element);
        if layout.payload >= layout.size || layout.size > LARGEST_PADDED {
            return None;
        }
        let global = *marks.paddings.entry(element).or_insert_with(|| {
            let mut bytes = vec![1; layout.size as usize];
            clear_payload(types, element, &mut bytes);
            self.module.globals.push(table(bytes))
        });
        Some(address_of(builder, global))
    }

    fn holds_union(&mut self, ty: Type) -> bool {
        let types = &self.program.types;
        let (Some(marks), ty @ Type::Record(id)) = (&self.marks, types.innermost(ty)) else {
            return false;
        };
        if let Some(&known) = marks.unions.get(&ty) {
            return known;
        }
        let record = &types.records[id];
        let holds =
            record.is_union || record.fields.iter().any(|field| self.holds_union(field.ty.ty));
        if let Some(marks) = &mut self.marks {
            marks.unions.insert(ty, holds);
        }
        holds
    }
}

fn table(bytes: Vec<u8>) -> ir::Global {
    ir::Global {
        name: "mark".into(),
        linkage: ir::Linkage::Internal,
        space: Space::Constant,
        size: bytes.len() as u64,
        align: 1,
        bytes,
        relocations: Vec::new(),
        loc: Loc::NONE,
    }
}

fn address_of(builder: &mut Builder, table: GlobalId) -> Value {
    builder.value(Op::GlobalAddress(table), &[], ir::Type::ptr(Space::Constant))
}

/// Zeroes the bytes that an object at the start of `bytes` uses.
fn clear_payload(types: &Types, ty: Type, bytes: &mut [u8]) {
    let layout = types.layout(ty);
    match (ty, types.array(ty)) {
        (Type::Record(id), _) if layout.payload < layout.size => {
            for field in &types.records[id].fields {
                clear_payload(types, field.ty.ty, &mut bytes[field.offset as usize..]);
            }
        }
        (_, Some(array)) if layout.payload < layout.size => {
            let elements = bytes[..layout.size as usize].chunks_mut(types.size(array.element) as _);
            elements.for_each(|bytes| clear_payload(types, array.element, bytes));
        }
        _ => bytes[..layout.payload as usize].fill(0),
    }
}

impl Lowerer<'_, '_> {
    pub fn is_checked(&self) -> bool {
        self.unit.marks.is_some()
    }

    pub fn mark(&mut self, mark: Mark, args: &[Value]) {
        self.unit.mark(&mut self.builder, mark, args);
    }

    /// Emits a pure operation.
    pub fn apply(
        &mut self,
        op: Pure,
        node: &Expr,
        operands: &[(Type, Lanes<Value>)],
    ) -> Lanes<Value> {
        self.at(node.span);
        if self.is_checked()
            && let Some(mark) = overflow_mark(op, node.ty)
        {
            let zero = self.builder.constant(self.types.ir(node.ty), 0);
            for (lane, &first) in operands[0].1.iter().enumerate() {
                let pair = operands.get(1).map_or([zero, first], |second| [first, second.1[lane]]);
                self.mark(mark, &pair);
            }
        }
        compute(&mut self.builder, self.types, op, node.ty, operands)
    }

    /// Begins the life of a variable that is given no value.
    pub fn leave_unset(&mut self, slot: Slot, ty: Type) {
        if !self.is_checked() {
            return self.builder.effect(Op::Reset(slot), &[]);
        }
        let address = self.builder.slot_address(slot);
        let null = self.builder.constant(ir::Type::ptr(Space::Constant), 0);
        let padding = self.unit.padding(&mut self.builder, ty).unwrap_or(null);
        self.builder.effect(Op::Reset(slot), &[]);
        self.mark(Mark::Unset, &[address, padding]);
    }

    /// Returns a variable that has no value, which reads as zeros.
    pub fn return_unset(&mut self, ty: Type) {
        let layout = self.types.layout(ty);
        let slot = self.builder.function.add_slot(layout.size, layout.align as u32);
        self.builder.function.slots[slot].name = MISSING_RESULT.into();
        self.leave_unset(slot, ty);
        let unset = Place::new(self.types, self.builder.slot_address(slot), ty.into());
        if let Some(result) = self.result {
            self.copy(result, unset);
        }
        let lanes = memory::load(&mut self.builder, self.types, unset);
        self.builder.ret(&lanes);
    }

    /// Copies a record.
    pub fn copy(&mut self, target: Place, source: Place) {
        let is_private = self.builder.ty(target.address).space() == Some(Space::Private);
        let is_marked = !is_private && self.unit.holds_union(target.ty);
        let mark = |this: &mut Self, inside| {
            if is_marked {
                let inside = this.builder.constant(ir::Type::I64, inside);
                this.mark(Mark::UnionCopy, &[inside]);
            }
        };
        mark(self, 1);
        memory::copy(&mut self.builder, self.types, target, source);
        mark(self, 0);
    }

    /// The place `array[index]`, if that is what is dereferenced. It is only as aligned as the array,
    /// which may lie in a packed struct.
    pub fn element(&mut self, node: &Expr, pointer: ExprId, is_accessed: bool) -> Option<Place> {
        let exprs = self.is_checked().then_some(&self.program.exprs)?;
        let ExprKind::Pure(op @ Pure::Advance(1..), ref operands) = exprs[pointer].kind else {
            return None;
        };
        let ExprKind::Address(array) = exprs[operands[0]].kind else { return None };
        let length = self.types.array(exprs[array].ty)?.length;
        let whole = self.place_for(array, is_accessed);
        let index = self.value(operands[1]);
        self.at(node.span);
        // A variable has bounds of its own, and an array of one may stand for any number.
        if let Some(length @ 2..) = length
            && is_accessed
            && !matches!(exprs[array].kind, ExprKind::Variable(_))
            && self.builder.function.as_const(index[0]).is_none_or(|index| index >= length)
        {
            let length = self.builder.constant(ir::Type::I64, length);
            self.mark(Mark::Index, &[whole.address, index[0], length]);
        }
        let ty = exprs[pointer].ty;
        let operands = [(ty, Lanes::from_slice(&[whole.address])), (Type::LONG, index)];
        let address = compute(&mut self.builder, self.types, op, ty, &operands)[0];
        let place = Place::new(self.types, address, node.qualified());
        Some(Place { align: place.align.min(whole.align), ..place })
    }

    /// Records the lines of the function, once it is complete.
    pub fn mark_source(&mut self) {
        let Some(marks) = &mut self.unit.marks else { return };
        let module = &mut self.unit.module;
        let line = |((file, number), text): (_, &str)| {
            let text: String =
                text.chars().take(LONGEST_LINE).take_while(|c| !['\n', '\0'].contains(c)).collect();
            format!("{}\0{number}\0{text}\0", module.files[file])
        };
        let text: String = std::mem::take(&mut marks.lines).into_iter().map(line).collect();
        let global = module.globals.push(table(text.into_bytes()));
        self.builder.block = ir::Function::ENTRY;
        let text = address_of(&mut self.builder, global);
        self.mark(Mark::Source, &[text]);
    }
}
