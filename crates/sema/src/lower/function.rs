//! The lowering of one function: its state, its parameters and its variables.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use adamant_ir::{self as ir, Block, Builder, CastOp, Op, SecondaryMap, Slot, SlotData, Value};
use adamant_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Unit;
use super::memory::{self, Place};
use crate::compute::{Lanes, Machine};
use crate::limits;
use crate::tree::{Body, Fill, FunctionId, Label, Part, Program, Storage, VariableId};
use crate::types::{Type, Types};

pub(super) struct Lowerer<'l, 'a> {
    pub unit: &'l mut Unit<'a>,
    pub program: &'a Program,
    pub types: &'a Types,
    pub body: &'a Body,
    pub builder: Builder<'l>,
    /// The address of each variable met so far, and its slot if it has one.
    addresses: FxHashMap<VariableId, (Value, Option<Slot>)>,
    /// Where a struct result goes.
    pub result: Option<Place>,
    pub blocks: SecondaryMap<Label, Option<Block>>,
    /// For each open list of steps, the labels that are jumped to but not yet lowered, by position.
    pub reached: Vec<BinaryHeap<Reverse<(u32, Label)>>>,
    /// The place of each enclosing update, and its old value once that is loaded.
    pub updates: Vec<(Place, Lanes<Value>)>,
    private_bytes: u64,
}

pub(super) fn define(unit: &mut Unit, id: FunctionId) {
    let program = unit.program;
    let source = &program.functions[id];
    let Some(body) = &source.body else { return };
    let lowered = unit.functions[&id];
    let blank = unit.module.functions[lowered].blank();
    let mut function = std::mem::replace(&mut unit.module.functions[lowered], blank);
    let builder =
        Builder { loc: function.loc, function: &mut function, block: ir::Function::ENTRY };
    let mut lowerer = Lowerer {
        unit,
        program,
        types: &program.types,
        body,
        builder,
        addresses: FxHashMap::default(),
        result: None,
        blocks: SecondaryMap::new(),
        reached: Vec::new(),
        updates: Vec::new(),
        private_bytes: 0,
    };
    lowerer.receive_parameters(source.result);
    if lowerer.steps(&body.steps) {
        lowerer.fall_off_end(source.result);
    }
    lowerer.mark_source();
    unit.module.functions[lowered] = function;
}

impl Lowerer<'_, '_> {
    pub fn at(&mut self, span: Span) {
        self.builder.loc = self.unit.locate(span);
    }

    fn receive_parameters(&mut self, result: Type) {
        let mut params = self.builder.function.params().to_vec().into_iter();
        if result.is_record() {
            self.result =
                params.next().map(|address| Place::new(self.types, address, result.into()));
        }
        for &id in &self.body.parameters {
            let variable = &self.program.variables[id];
            if variable.ty.ty.is_record() {
                self.addresses.extend(params.next().map(|address| (id, (address, None))));
                self.spend_private(self.types.size(variable.ty.ty), variable.span);
                continue;
            }
            let lanes: Lanes<_> = params.by_ref().take(variable.ty.ty.width().into()).collect();
            if variable.uses > 0 {
                let place = self.begin_life(id, self.types.layout(variable.ty.ty).payload);
                memory::store(&mut self.builder, place, &lanes);
            }
        }
    }

    /// A function that ends without `return` gives zeros.
    fn fall_off_end(&mut self, result: Type) {
        self.at(self.body.end);
        if result != Type::Void && !self.body.may_be_exhaustive {
            self.unit
                .diagnostics
                .warning(self.body.end, "this function can end without returning a value");
        }
        if result != Type::Void && self.is_checked() {
            return self.return_unset(result);
        }
        if let Some(place) = self.result {
            self.clear(place, self.types.size(result));
        }
        let zeros: Lanes<_> =
            self.unit.components(result).map(|ty| self.builder.constant(ty, 0)).collect();
        self.builder.ret(&zeros);
    }

    pub fn spend_private(&mut self, bytes: u64, span: Span) {
        let was_within = self.private_bytes <= limits::PRIVATE_BYTES;
        self.private_bytes = self.private_bytes.saturating_add(bytes);
        if was_within && self.private_bytes > limits::PRIVATE_BYTES {
            let message = format!(
                "this function's private variables exceed {} MiB",
                limits::PRIVATE_BYTES >> 20
            );
            let error = Diagnostic::error(span, message);
            self.unit.diagnostics.report(error.help("keep large arrays in a global buffer"));
        }
    }

    pub fn temporary(&mut self, ty: Type, span: Span) -> Place {
        self.spend_private(self.types.size(ty), span);
        memory::temporary(&mut self.builder, self.types, ty)
    }

    pub fn variable(&mut self, id: VariableId) -> Place {
        Place::new(self.types, self.storage(id).0, self.program.variables[id].ty)
    }

    /// A variable's address is computed once, in the entry block.
    fn storage(&mut self, id: VariableId) -> (Value, Option<Slot>) {
        if let Some(&known) = self.addresses.get(&id) {
            return known;
        }
        let variable = &self.program.variables[id];
        let current = std::mem::replace(&mut self.builder.block, ir::Function::ENTRY);
        let storage = match &variable.storage {
            Storage::Private(private) => {
                let (size, align) =
                    (self.types.size(variable.ty.ty), self.types.align(variable.ty) as u32);
                self.spend_private(size, variable.span);
                let (name, loc) =
                    (self.unit.symbols[variable.name].into(), self.unit.locate(variable.span));
                let slot = self.builder.function.slots.push(SlotData { name, size, align, loc });
                if private.skippable {
                    self.leave_unset(slot, variable.ty.ty);
                }
                (self.builder.slot_address(slot), Some(slot))
            }
            Storage::Static { .. } => {
                let op = Op::GlobalAddress(self.unit.global(id));
                let address = self.builder.value(op, &[], ir::Type::ptr(variable.ty.space()));
                if variable.ty.space() == ir::Space::Local {
                    self.unit.mark_padding(&mut self.builder, address, variable.ty.ty);
                }
                (address, None)
            }
        };
        self.builder.block = current;
        self.addresses.insert(id, storage);
        storage
    }

    /// Resets a private variable, unless as many bytes as it has are about to be stored.
    fn begin_life(&mut self, id: VariableId, stored_bytes: u64) -> Place {
        let place = self.variable(id);
        if let Some(slot) = self.storage(id).1.filter(|_| stored_bytes < self.types.size(place.ty))
        {
            self.builder.effect(Op::Reset(slot), &[]);
        }
        place
    }

    pub fn declare(&mut self, id: VariableId) {
        let variable = &self.program.variables[id];
        let Storage::Private(private) = &variable.storage else { return };
        if variable.uses == 0 && (private.table.is_some() || variable.constant.is_some()) {
            return;
        }
        self.at(variable.span);
        let stored_bytes =
            if private.reads_itself { 0 } else { self.stored_bytes(&private.initializer) };
        let is_unset = private.is_unset || private.reads_itself && !variable.ty.ty.is_aggregate();
        let whole = match self.storage(id).1 {
            Some(slot) if is_unset => {
                self.leave_unset(slot, variable.ty.ty);
                self.variable(id)
            }
            _ => self.begin_life(id, stored_bytes),
        };
        for part in &private.initializer {
            match part.fill {
                Fill::Value(value) => {
                    let target =
                        whole.part(&mut self.builder, part.offset, self.program.exprs[value].ty);
                    self.write(target, value);
                }
                Fill::Zeros(size) => {
                    let target = whole.part(&mut self.builder, part.offset, Type::CHAR);
                    self.clear(target, size);
                }
            }
        }
    }

    /// A lower bound on the distinct bytes that an initialiser stores.
    fn stored_bytes(&self, parts: &[Part]) -> u64 {
        let (mut total, mut end) = (0, 0);
        for part in parts {
            if let Fill::Value(value) = part.fill
                && part.offset >= end
            {
                let layout = self.types.layout(self.program.exprs[value].ty);
                (total, end) = (total + layout.payload, part.offset + layout.size);
            }
        }
        total
    }

    fn clear(&mut self, place: Place, size: u64) {
        let [zero, size] = [(ir::Type::I8, 0), (ir::Type::I64, size)]
            .map(|(ty, bits)| self.builder.constant(ty, bits));
        memory::fill_bytes(&mut self.builder, place, zero, size);
    }
}

/// Emits instructions, apart from those whose operands are all constants.
impl Machine for Builder<'_> {
    type Value = Value;

    fn ty(&self, value: Value) -> ir::Type {
        self.function.ty(value)
    }

    fn constant(&mut self, ty: ir::Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    fn op(&mut self, op: Op, args: &[Value], ty: ir::Type) -> Value {
        if op == Op::Offset && self.function.as_const(args[1]) == Some(0) {
            return args[0];
        }
        let constants: Option<Lanes<u64>> =
            args.iter().map(|&arg| self.function.as_const(arg)).collect();
        match constants
            .and_then(|bits| ir::eval::evaluate(&op, self.function.ty(args[0]), ty, &bits))
        {
            Some(bits) => self.function.constant(ty, bits),
            None => self.value(op, args, ty),
        }
    }

    fn extended_bool(&self, value: Value) -> Option<Value> {
        let inst =
            self.function.producer(value).filter(|inst| inst.op == Op::Cast(CastOp::ZExt))?;
        Some(inst.args[0]).filter(|&source| self.function.ty(source).is_bool())
    }
}
