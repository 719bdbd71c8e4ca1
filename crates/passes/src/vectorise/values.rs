//! Widens instructions.
//!
//! A varying value is held as a vector, and a value with a stride as its first lane alone. Either
//! is held once for each part, or just once if the other parts follow from the first.

use adamant_ir::{
    BinaryOp, Block, Builder, FuncId, Function, InstData, Linkage, Module, Op, SecondaryMap, Slot,
    Space, Type, Value, Values,
};

use super::lanes::LaneOps;
use super::{Lanes, Packing, Shapes, Vectoriser, bundles};
use crate::edit::{Structured, types_of};
use crate::outline::runs_lane_by_lane;
use crate::remarks::Remark;

/// One mask for each part.
pub type Masks = Values;

pub struct Widener<'a> {
    pub builder: Builder<'a>,
    pub source: &'a Function,
    pub shapes: &'a Shapes,
    /// The shapes from one part to the next, if parts lie along an axis of their own.
    pub crosswise: Option<&'a Shapes>,
    pub packing: Packing,
    /// The lanes that are on in the current block.
    pub masks: Masks,
    pub vectoriser: &'a mut Vectoriser,
    module: &'a mut Module,
    held: SecondaryMap<Value, Values>,
    slots: SecondaryMap<Slot, Vec<Slot>>,
}

impl<'a> Widener<'a> {
    /// Gives `function` its parameters. One that is simply the local id along the parts' axis is
    /// passed once.
    pub fn new(
        vectoriser: &'a mut Vectoriser,
        module: &'a mut Module,
        source: &'a Function,
        shapes: &'a Shapes,
        packing: Packing,
        function: &'a mut Function,
    ) -> Self {
        let builder = Builder::new(function, Function::ENTRY);
        let mut this = Self {
            builder,
            source,
            shapes,
            crosswise: None,
            packing,
            masks: Masks::new(),
            vectoriser,
            module,
            held: SecondaryMap::new(),
            slots: SecondaryMap::new(),
        };
        for &param in source.params() {
            let (ty, is_id) =
                (this.held_type(param), shapes.of(param).axes == 1 << packing.part_axis);
            let mut copies = Values::new();
            for part in 0..this.copies(param) {
                copies.push(match copies.first() {
                    Some(&first) if is_id => {
                        this.builder.binary_const(BinaryOp::Add, first, part as u64)
                    }
                    _ => this.builder.function.add_param(Function::ENTRY, ty),
                });
            }
            this.define(param, copies);
        }
        this
    }

    pub fn parts(&self) -> usize {
        self.packing.parts.into()
    }

    /// About the instruction or branch in hand.
    pub fn remark(&mut self, remark: Remark) {
        self.vectoriser.remarks.push((self.builder.loc, remark));
    }

    pub fn mask_type(&self) -> Type {
        Type::BOOL.with_lanes(self.packing.lanes)
    }

    pub fn copies(&self, value: Value) -> usize {
        if self.packing.held_per_part(self.shapes.of(value)) { self.parts() } else { 1 }
    }

    pub fn held_type(&self, value: Value) -> Type {
        let lanes = if self.shapes.of(value).is_varying() { self.packing.lanes } else { 1 };
        self.source.ty(value).with_lanes(lanes)
    }

    pub fn define(&mut self, value: Value, copies: Values) {
        self.held[value] = copies;
    }

    /// A part's copy of a value, and how many lanes further on that part begins.
    fn copy(&mut self, value: Value, part: usize) -> (Value, i64) {
        if let Some(bits) = self.source.as_const(value) {
            return (self.builder.constant(self.source.ty(value), bits), 0);
        }
        match self.held[value][..] {
            [only] if self.packing.parts_follow_lanes() => {
                (only, part as i64 * i64::from(self.packing.lanes))
            }
            [only] => (only, 0),
            ref copies => (copies[part], 0),
        }
    }

    /// The first lane of a value that has a stride.
    pub fn scalar(&mut self, value: Value, part: usize) -> Value {
        let (first, further) = self.copy(value, part);
        match self.shapes.of(value).lanes.likely().unwrap_or(0).wrapping_mul(further) {
            0 => first,
            distance if self.builder.ty(first).is_ptr() => {
                self.builder.offset_const(first, distance)
            }
            distance => self.builder.binary_const(BinaryOp::Add, first, distance as u64),
        }
    }

    pub fn vector(&mut self, value: Value, part: usize) -> Value {
        let (held, further) = self.copy(value, part);
        let Lanes::Stride(stride) = self.shapes.of(value).lanes else { return held };
        let first = self.builder.splat(held, self.packing.lanes);
        if stride == 0 {
            return first;
        }
        let ty = self.builder.ty(first);
        let steps = self
            .builder
            .steps(if ty.is_ptr() { Type::I64.with_lanes(ty.lanes) } else { ty }, stride);
        let steps =
            self.builder.binary_const(BinaryOp::Add, steps, stride.wrapping_mul(further) as u64);
        if ty.is_ptr() {
            self.builder.offset(first, steps)
        } else {
            self.builder.binary(BinaryOp::Add, first, steps)
        }
    }

    /// `value` in the form in which `model` is held.
    pub fn held_like(&mut self, model: Value, value: Value, part: usize) -> Value {
        if self.shapes.of(model).is_varying() {
            self.vector(value, part)
        } else {
            self.scalar(value, part)
        }
    }

    /// A scalar if all lanes are the same, or else a vector.
    fn narrowest(&mut self, value: Value, part: usize) -> Value {
        if self.shapes.of(value).lanes == Lanes::SAME {
            self.scalar(value, part)
        } else {
            self.vector(value, part)
        }
    }

    pub fn any_lane(&mut self) -> Value {
        let some = self.builder.combine(BinaryOp::Or, &self.masks);
        self.builder.any(some)
    }

    /// The current lanes in which a condition has this truth.
    pub fn masks_where(&mut self, condition: Value, truth: bool) -> Masks {
        let parts = 0..self.parts();
        let narrow = |part| {
            let holds = self.vector(condition, part);
            let holds = if truth { holds } else { self.builder.not(holds) };
            self.builder.binary(BinaryOp::And, self.masks[part], holds)
        };
        parts.map(narrow).collect()
    }

    pub fn insts(&mut self, block: Block) {
        let source = self.source;
        let mut bundles = bundles::find(source, block, self.shapes);
        for &inst in &source.blocks[block].insts {
            let data = &source.insts[inst];
            self.builder.loc = data.loc;
            match data.op {
                Op::Load(_) | Op::Store(_) => {
                    bundles.remove(&inst).into_iter().for_each(|bundle| self.access(&bundle))
                }
                Op::Fence(_) | Op::Barrier(_) => self.builder.effect(data.op.clone(), &[]),
                Op::Atomic(..) if self.can_combine(data) => self.combine_atomics(data),
                Op::Prefetch => self.prefetch(data.args[0]),
                Op::SlotAddress(slot) => self.slot_address(slot, data.results[0]),
                Op::Call(callee) if self.has_vector_copy(callee) => self.call(callee, data),
                Op::SubGroupShuffle => {
                    self.each_part(data, |this, part| this.sub_group_shuffle(data, part))
                }
                ref op if op.is_pure() => {
                    let result = data.results[0];
                    self.held[result] =
                        (0..self.copies(result)).map(|part| self.pure(data, part)).collect();
                }
                _ => {
                    self.remark(Remark::OneByOne);
                    self.each_part(data, |this, part| this.lane_after_lane(data, part));
                }
            }
        }
    }

    fn each_part(&mut self, inst: &InstData, mut emit: impl FnMut(&mut Self, usize) -> Values) {
        for part in 0..self.parts() {
            let results = emit(self, part);
            inst.results
                .iter()
                .zip(results)
                .for_each(|(&result, value)| self.held[result].push(value));
        }
    }

    fn slot_address(&mut self, slot: Slot, result: Value) {
        if self.slots[slot].is_empty() {
            let slots = &mut self.builder.function.slots;
            self.slots[slot] = (0..self.packing.parts)
                .map(|_| slots.push(self.source.slots[slot].clone()))
                .collect();
        }
        self.held[result] =
            self.slots[slot].iter().map(|&copy| self.builder.slot_address(copy)).collect();
    }

    fn pure(&mut self, inst: &InstData, part: usize) -> Value {
        let (result, ty) = (inst.results[0], self.held_type(inst.results[0]));
        let mut args: Values =
            inst.args.iter().map(|&arg| self.held_like(result, arg, part)).collect();
        match inst.op {
            Op::LaneIndex => return self.builder.constant(ty, 0),
            Op::Offset if ty.is_vector() => args[1] = self.builder.resize(args[1], Type::I64, true),
            _ => {}
        }
        self.builder.value(inst.op.clone(), &args, ty)
    }

    /// Runs `body` with one part's copies of these pure results computed afresh, in this order.
    pub fn remaking<T>(
        &mut self,
        values: &[Value],
        part: usize,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let earlier: Vec<Values> = values.iter().map(|&value| self.held[value].clone()).collect();
        for &value in values {
            let inst = self.source.producer(value).expect("it is a result");
            let index = part.min(self.held[value].len() - 1);
            self.held[value][index] = self.pure(inst, index);
        }
        let result = body(self);
        values.iter().zip(earlier).for_each(|(&value, copies)| self.held[value] = copies);
        result
    }

    fn has_vector_copy(&self, callee: FuncId) -> bool {
        let callee = &self.module.functions[callee];
        callee.linkage != Linkage::Import && !runs_lane_by_lane(callee)
    }

    fn call(&mut self, callee: FuncId, inst: &InstData) {
        let mut same: Vec<bool> =
            inst.args.iter().map(|&arg| self.shapes.of(arg).lanes == Lanes::SAME).collect();
        // The library's own calls are for rare arguments.
        if self.module.functions[callee].loc.is_known() {
            self.remark(Remark::Call);
        }
        let callee = self.vectoriser.callee(self.module, callee, &mut same);
        let types: Vec<Type> = inst.results.iter().map(|&result| self.held_type(result)).collect();
        self.each_part(inst, |this, part| {
            let pass =
                |(&arg, &same)| if same { this.scalar(arg, part) } else { this.vector(arg, part) };
            let mut args: Values = inst.args.iter().zip(&same).map(pass).collect();
            args.push(this.masks[part]);
            this.builder
                .if_any(this.masks[part], &types, |builder| builder.call(callee, &args, &types))
        });
    }

    /// Repeats an instruction for each lane that is on.
    fn lane_after_lane(&mut self, inst: &InstData, part: usize) -> Values {
        let mut args: Values = inst.args.iter().map(|&arg| self.narrowest(arg, part)).collect();
        let types = types_of(self.source, &inst.results);
        // Extracting a 32-bit offset is cheaper than making a vector of pointers.
        let indexed = inst
            .args
            .first()
            .filter(|_| self.builder.ty(args[0]).is_vector() && self.builder.ty(args[0]).is_ptr());
        let base = indexed.map(|&pointer| {
            let (base, offsets) = self.base_and_offsets(pointer, part);
            args[0] = offsets;
            base
        });
        let one_lane = |builder: &mut Builder, lane| {
            let own = |&arg: &Value| {
                if builder.ty(arg).is_vector() { builder.extract(arg, lane) } else { arg }
            };
            let mut args: Values = args.iter().map(own).collect();
            if let Some(base) = base {
                let bytes = builder.resize(args[0], Type::I64, true);
                args[0] = builder.offset(base, bytes);
            }
            builder.inst(inst.op.clone(), &args, &types)
        };
        let mask = self.masks[part];
        if inst
            .args
            .first()
            .is_none_or(|&first| self.source.ty(first).space() != Some(Space::Local))
        {
            return self.builder.for_each_lane(mask, &types, one_lane);
        }
        // A local atomic costs less than finding its lane, so a full mask gets a loop that unrolls.
        let (all, full) = (self.builder.all(mask), self.builder.constant(self.mask_type(), 1));
        self.builder.choose(
            all,
            |builder| builder.for_each_lane(full, &types, one_lane),
            |builder| builder.for_each_lane(mask, &types, one_lane),
        )
    }

    fn sub_group_shuffle(&mut self, inst: &InstData, part: usize) -> Values {
        let (values, lanes) = (self.vector(inst.args[0], part), self.narrowest(inst.args[1], part));
        let builder = &mut self.builder;
        let ty = builder.ty(values);
        let zero = builder.constant(ty, 0);
        let given = builder.select(self.masks[part], values, zero);
        let result = if builder.ty(lanes).is_vector() {
            // Wrapped all at once, the lanes need no scalar work and LLVM finds its permutation.
            let lanes = builder.binary_const(BinaryOp::And, lanes, u64::from(ty.lanes) - 1);
            (0..ty.lanes).fold(zero, |result, lane| {
                let from = builder.extract_at(lanes, lane.into());
                let (value, lane) =
                    (builder.extract(given, from), builder.constant(Type::I32, lane.into()));
                builder.value(Op::Insert, &[result, lane, value], ty)
            })
        } else {
            let value = builder.extract(given, lanes);
            builder.splat(value, ty.lanes)
        };
        Values::from_slice(&[result])
    }
}
