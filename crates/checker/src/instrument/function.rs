//! Rewrites one function.
//!
//! The new function takes the group and the base of its places, and then the old parameters. Pointers
//! become integers. A value that may be unset is followed by its unset bits and its origin.

use std::mem::offset_of;

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Block, Builder, CastOp, Compare, Edge, FuncId, Function, InstData, Loc, Memory, Op,
    SecondaryMap, Space, Terminator, Type, Value, Values,
};

use super::library::is_builtin;
use super::shadow::{self, Shadow, Shadowed, bits_type};
use super::{GROUP, Unit};
use crate::abi::{self, Fault, Hook, Registers, Site, Tag};
use crate::variables::plain_name;

/// A shorter block is not worth counting, unless it closes a loop.
const LEAST_STEPS: usize = 8;

pub struct Rewriter<'r, 'u> {
    pub unit: &'r mut Unit<'u>,
    pub id: FuncId,
    pub source: &'u Function,
    pub builder: Builder<'r>,
    pub group: Value,
    pub base: Value,
    /// Where the instruction being rewritten is.
    pub loc: Loc,
    /// The variables whose addresses might outlive them.
    dying: Vec<Tag>,
    values: SecondaryMap<Value, Option<Shadowed>>,
    blocks: SecondaryMap<Block, Option<Block>>,
}

fn held(ty: Type) -> Type {
    if ty.is_ptr() { Type::I64 } else { ty }
}

/// The types of the parameters or results that carry one value.
pub fn carriers(ty: Type, may_be_unset: bool) -> Vec<Type> {
    if may_be_unset { vec![held(ty), bits_type(ty), Type::I64] } else { vec![held(ty)] }
}

pub fn rewrite(unit: &mut Unit, id: FuncId) -> Function {
    let source = &unit.module.functions[id];
    let mut function = Function::new(&source.name, &[GROUP, Type::I64], &unit.result_types(id));
    function.inlining = source.inlining;
    let (group, base) = (function.params()[0], function.params()[1]);
    unit.places.begin(id, plain_name(source), source.loc);
    let mut rewriter = Rewriter {
        dying: unit.escaping(id),
        unit,
        id,
        source,
        builder: Builder::new(&mut function, Function::ENTRY),
        group,
        base,
        loc: source.loc,
        values: SecondaryMap::with_capacity(source.value_count()),
        blocks: SecondaryMap::new(),
    };
    let cfg = Cfg::new(source);
    cfg.order().iter().for_each(|&block| rewriter.declare(block));
    cfg.order().iter().for_each(|&block| rewriter.block(&cfg, block));
    function
}

impl Unit<'_> {
    fn escaping(&self, id: FuncId) -> Vec<Tag> {
        let function = &self.module.functions[id];
        let stored = function.placed_insts().filter(|inst| matches!(inst.op, Op::Store(_)));
        let mut given =
            stored.map(|inst| function.ty(inst.args[1])).chain(function.results.clone());
        let leaks = given.any(|ty| matches!(ty.space(), Some(Space::Private | Space::Generic)));
        let tags = self.tags[id].values().copied();
        tags.filter(|&tag| leaks && !is_builtin(function) && self.variables[tag].size > 0).collect()
    }

    pub(super) fn result_types(&self, id: FuncId) -> Vec<Type> {
        let results = self.module.functions[id].results.iter().enumerate();
        let carriers = |(index, &ty)| carriers(ty, self.flow.result_may_be_unset(id, index));
        results.flat_map(carriers).collect()
    }
}

impl Rewriter<'_, '_> {
    fn declare(&mut self, block: Block) {
        let new = if block == Function::ENTRY { block } else { self.builder.add_block() };
        self.blocks[block] = Some(new);
        for &param in &self.source.blocks[block].params {
            let types =
                carriers(self.source.ty(param), self.unit.flow.may_be_unset(self.id, param));
            let params: Values =
                types.into_iter().map(|ty| self.builder.function.add_param(new, ty)).collect();
            self.receive(param, &params);
        }
    }

    /// Defines an old value by its carriers.
    pub fn receive(&mut self, old: Value, carriers: &[Value]) {
        let shadow = carriers.get(2).map(|&origin| Shadow { origin, unset: Some(carriers[1]) });
        self.define(old, carriers[0], shadow);
    }

    pub fn define(&mut self, old: Value, value: Value, shadow: Option<Shadow>) {
        self.values[old] = Some(Shadowed { value, shadow });
    }

    /// Appends the carriers of an old value.
    pub fn send(&mut self, old: Value, may_be_unset: bool, list: &mut Values) {
        let operand = self.operand(old);
        list.push(operand.value);
        if may_be_unset {
            list.extend([operand.unset(&mut self.builder), operand.origin(&mut self.builder)]);
        }
    }

    pub fn operand(&mut self, old: Value) -> Shadowed {
        match self.source.as_const(old) {
            Some(bits) => Shadowed::set(self.builder.constant(held(self.source.ty(old)), bits)),
            None => self.values[old].expect("a definition comes before its uses"),
        }
    }

    pub fn number(&mut self, bits: u64) -> Value {
        self.builder.constant(Type::I64, bits)
    }

    /// A value's bits, extended with zeros.
    pub fn cell(&mut self, value: Value) -> Value {
        let bits = self.builder.bitcast(value, bits_type(self.builder.ty(value)));
        self.builder.resize(bits, Type::I64, false)
    }

    fn register(&mut self, offset: usize) -> Value {
        self.builder.offset_const(self.group, offset as i64)
    }

    fn read_register(&mut self, offset: usize, ty: Type) -> Value {
        let register = self.register(offset);
        self.builder.load(ty, register)
    }

    /// Calls a hook from the place of the current instruction.
    pub fn hook(&mut self, hook: Hook, detail: u32, operands: &[Value]) -> Value {
        let place =
            if is_builtin(self.source) { 0 } else { self.unit.places.here(self.id, self.loc) };
        self.hook_at(place, hook, detail, operands)
    }

    pub fn hook_at(&mut self, place: u64, hook: Hook, detail: u32, operands: &[Value]) -> Value {
        let site = Site::new(0, detail).0 + place;
        let mut args = vec![self.group, self.builder.binary_const(BinaryOp::Add, self.base, site)];
        args.extend(operands);
        args.resize(2 + hook.operands(), self.number(0));
        self.builder.call(self.unit.hook(hook), &args, &[Type::I64])[0]
    }

    fn hook_if(&mut self, condition: Value, hook: Hook, detail: u32, operands: &[Value]) {
        let (taken, join) = (self.builder.add_block(), self.builder.add_block());
        self.builder.branch(condition, taken, join);
        self.builder.block = taken;
        let extend = |&operand: &Value| self.builder.resize(operand, Type::I64, true);
        let operands: Values = operands.iter().map(extend).collect();
        self.hook(hook, detail, &operands);
        self.builder.jump(join);
        self.builder.block = join;
    }

    /// Reports a fault if the condition holds. Of unset operands it would say nothing true.
    pub fn fault_if(&mut self, mut condition: Value, fault: Fault, operands: &[Shadowed]) {
        if let Some(Shadow { origin, .. }) = shadow::spoiled(&mut self.builder, operands) {
            let are_set = self.builder.compare_const(Compare::Eq, origin, 0);
            condition = self.builder.binary(BinaryOp::And, condition, are_set);
        }
        let operands: Values = operands.iter().map(|operand| operand.value).collect();
        self.hook_if(condition, Hook::Fault, fault as u32, &operands);
    }

    fn block(&mut self, cfg: &Cfg, block: Block) {
        let data = &self.source.blocks[block];
        self.builder.block = self.blocks[block].expect("every block is declared");
        let is_back = |next| cfg.position(next) <= cfg.position(block);
        let is_program = |id| !is_builtin(&self.unit.module.functions[id]);
        // Calls can multiply as loops do.
        let may_repeat = self.source.successors(block).any(is_back)
            || block == Function::ENTRY && self.source.callees().any(is_program);
        for &inst in &data.insts {
            let inst = &self.source.insts[inst];
            self.locate(inst.loc);
            self.inst(inst);
        }
        self.locate(data.loc);
        if may_repeat || data.insts.len() >= LEAST_STEPS && !is_builtin(self.source) {
            self.spend(data.insts.len().max(LEAST_STEPS), may_repeat);
        }
        match &data.terminator {
            Terminator::Jump(edge) => {
                let edge = self.edge(edge);
                self.builder.jump(edge);
            }
            Terminator::Branch(condition, [taken, other]) => {
                let condition = self.operand(*condition);
                if let Some(Shadow { origin, .. }) = condition.shadow {
                    let is_unset = self.builder.compare_const(Compare::Ne, origin, 0);
                    self.hook_if(is_unset, Hook::Fault, Fault::Branch as u32, &[origin]);
                }
                let (taken, other) = (self.edge(taken), self.edge(other));
                self.builder.branch(condition.value, taken, other);
            }
            Terminator::Return(values) => {
                for tag in self.dying.clone() {
                    self.hook(Hook::Unset, tag.into(), &[]);
                }
                let mut results = Values::new();
                for (index, &value) in values.iter().enumerate() {
                    self.send(
                        value,
                        self.unit.flow.result_may_be_unset(self.id, index),
                        &mut results,
                    );
                }
                self.builder.ret(&results);
            }
        }
    }

    fn locate(&mut self, loc: Loc) {
        if loc.is_known() {
            self.loc = loc;
        }
    }

    fn spend(&mut self, steps: usize, may_pause: bool) {
        let register = self.register(offset_of!(Registers, fuel));
        let fuel = self.builder.load(Type::I64, register);
        let left = self.builder.binary_const(BinaryOp::Sub, fuel, steps as u64);
        self.builder.store(register, left);
        if may_pause {
            let is_spent = self.builder.compare_const(Compare::SLt, left, 0);
            self.hook_if(is_spent, Hook::Pause, 0, &[]);
        }
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let mut args = Values::new();
        for (&arg, &param) in edge.args.iter().zip(&self.source.blocks[edge.block].params) {
            self.send(arg, self.unit.flow.may_be_unset(self.id, param), &mut args);
        }
        Edge { block: self.blocks[edge.block].expect("every block is declared"), args }
    }

    fn inst(&mut self, inst: &InstData) {
        let operands: Vec<_> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        match inst.op {
            Op::Call(callee) => self.call(inst, callee, &operands),
            Op::Load(memory) => self.load(inst.results[0], memory, operands[0]),
            Op::Store(memory) => self.store(inst.args[1], memory, operands[0], operands[1]),
            Op::AtomicLoad(_) => self.atomic(inst, abi::ATOMIC_LOAD, &operands),
            Op::CompareExchange(_) => self.atomic(inst, abi::COMPARE_EXCHANGE, &operands),
            Op::Atomic(op, _) => self.atomic(inst, op as u32, &operands),
            Op::Reset(slot) => {
                _ = self.hook(Hook::Reset, self.unit.tags[self.id][slot].into(), &[])
            }
            Op::Fence(_) => self.builder.effect(inst.op.clone(), &[]),
            Op::Barrier(fence) => {
                let flags = u32::from(fence.local) | u32::from(fence.global) << 1;
                self.hook(Hook::Barrier, flags, &[]);
            }
            Op::SubGroupShuffle => {
                let [value, lane] = [0, 1].map(|index| self.cell(operands[index].value));
                let origin = operands[0].origin(&mut self.builder);
                let cell = self.hook(Hook::Shuffle, 0, &[value, origin, lane]);
                let received = self.given(cell, self.source.ty(inst.results[0]));
                let shadow = shadow::spoiled(&mut self.builder, &[received, operands[1]]);
                let may_be_unset = self.unit.flow.may_be_unset(self.id, inst.results[0]);
                self.define(inst.results[0], received.value, shadow.filter(|_| may_be_unset));
            }
            Op::Print => {
                let status = self.hook(Hook::Print, 0, &[operands[0].value, operands[1].value]);
                let status = self.builder.cast(CastOp::Trunc, status, Type::I32);
                self.define(inst.results[0], status, None);
            }
            Op::Restore(tag) => {
                let zero = self.builder.constant(held(self.source.ty(inst.results[0])), 0);
                let origin = self.number((tag as Tag | abi::PAYLOAD).into());
                self.define(inst.results[0], zero, Some(Shadow { origin, unset: None }));
            }
            _ => self.pure(inst, operands),
        }
    }

    /// What a hook has just given.
    fn given(&mut self, cell: Value, ty: Type) -> Shadowed {
        let bits = self.builder.resize(cell, bits_type(ty), false);
        let unset = self.read_register(offset_of!(Registers, unset), bits_type(ty));
        let origin = self.read_register(offset_of!(Registers, origin), Type::I64);
        let shadow = Some(Shadow { origin, unset: Some(unset) });
        Shadowed { value: self.builder.bitcast(bits, held(ty)), shadow }
    }

    fn load(&mut self, result: Value, memory: Memory, pointer: Shadowed) {
        let ty = self.source.ty(result);
        let hook =
            [Hook::Load1, Hook::Load2, Hook::Load4, Hook::Load8][ty.bytes().ilog2() as usize];
        let origin = pointer.origin(&mut self.builder);
        let cell = self.hook(hook, access_detail(memory), &[pointer.value, origin]);
        self.values[result] = Some(self.given(cell, ty));
    }

    fn store(&mut self, old: Value, memory: Memory, pointer: Shadowed, value: Shadowed) {
        let hook = match self.source.ty(old) {
            ty if ty.is_ptr() => Hook::StorePointer,
            ty => [Hook::Store1, Hook::Store2, Hook::Store4, Hook::Store8]
                [ty.bytes().ilog2() as usize],
        };
        let (origins, unset) = (self.origins(pointer, &[value]), value.unset(&mut self.builder));
        let [value, unset] = [value.value, unset].map(|bits| self.cell(bits));
        self.hook(hook, access_detail(memory), &[pointer.value, origins, value, unset]);
    }

    fn origins(&mut self, pointer: Shadowed, values: &[Shadowed]) -> Value {
        let low = pointer.origin(&mut self.builder);
        let Some(shadow) = shadow::spoiled(&mut self.builder, values) else { return low };
        let high = self.builder.binary_const(BinaryOp::Shl, shadow.origin, 16);
        self.builder.binary(BinaryOp::Or, low, high)
    }

    fn atomic(&mut self, inst: &InstData, op: u32, operands: &[Shadowed]) {
        let ty = self.source.ty(inst.results[0]);
        let mut args = vec![operands[0].value, self.origins(operands[0], &operands[1..])];
        args.extend(operands[1..].iter().rev().map(|operand| self.cell(operand.value)));
        let cell = self.hook(Hook::Atomic, op | if ty.bytes() == 8 { abi::WIDE } else { 0 }, &args);
        self.values[inst.results[0]] = Some(self.given(cell, ty));
    }

    /// [`abi::untagged`]
    fn untag(&mut self, pointer: Value) -> Value {
        let sign = self.builder.binary_const(BinaryOp::AShr, pointer, 63);
        let mask = self.builder.binary_const(BinaryOp::Or, sign, (1 << abi::TAG_SHIFT) - 1);
        self.builder.binary(BinaryOp::And, pointer, mask)
    }

    fn pure(&mut self, inst: &InstData, mut operands: Vec<Shadowed>) {
        let old_type = self.source.ty(inst.results[0]);
        let (ty, takes_pointer) =
            (held(old_type), inst.args.first().is_some_and(|&arg| self.source.ty(arg).is_ptr()));
        if takes_pointer && matches!(inst.op, Op::Compare(_) | Op::Cast(_)) && !old_type.is_ptr() {
            operands.iter_mut().for_each(|operand| operand.value = self.untag(operand.value));
        }
        let args: Values = operands.iter().map(|operand| operand.value).collect();
        let value = match inst.op {
            Op::SlotAddress(slot) => self.address(self.unit.tags[self.id][slot]),
            Op::GlobalAddress(global) => self.address(self.unit.variables.global(global)),
            Op::Offset => self.builder.binary(BinaryOp::Add, args[0], args[1]),
            Op::Cast(CastOp::Bitcast) => self.builder.bitcast(args[0], ty),
            Op::InSpace(space) => self.is_in_space(args[0], space),
            Op::Query(query, axis) => {
                let index = 3 * query as usize + usize::from(axis);
                self.read_register(offset_of!(Registers, queries) + 8 * index, ty)
            }
            Op::Image(field) => {
                let descriptor = self.builder.bitcast(args[0], Type::ptr(Space::Constant));
                let pointer = self.builder.offset_const(descriptor, field.offset() as i64);
                self.builder.load(ty, pointer)
            }
            Op::Binary(
                op @ (BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::UDiv | BinaryOp::URem),
            ) => {
                if !is_builtin(self.source) {
                    self.check_division(op, operands[0], operands[1]);
                }
                self.builder.binary(op, args[0], args[1])
            }
            ref op => self.builder.value(op.clone(), &args, ty),
        };
        let shadow = shadow::of(&mut self.builder, &inst.op, &operands, ty);
        self.define(inst.results[0], value, shadow);
    }

    fn address(&mut self, tag: Tag) -> Value {
        self.number(abi::tagged(self.unit.variables[tag].address(tag), tag))
    }

    fn is_in_space(&mut self, pointer: Value, space: Space) -> Value {
        let bits = self.builder.binary_const(BinaryOp::And, pointer, abi::SPACE_MASK);
        let [is_private, is_local] = [abi::PRIVATE_BASE, abi::LOCAL_BASE]
            .map(|base| self.builder.compare_const(Compare::Eq, bits, base));
        match space {
            Space::Private => is_private,
            Space::Local => is_local,
            _ => {
                let is_either = self.builder.binary(BinaryOp::Or, is_private, is_local);
                self.builder.not(is_either)
            }
        }
    }

    fn check_division(&mut self, op: BinaryOp, a: Shadowed, b: Shadowed) {
        let ty = self.builder.ty(a.value);
        if self.builder.function.as_const(b.value).is_some_and(|b| b != 0 && b != ty.ones()) {
            return;
        }
        let is_zero = self.builder.compare_const(Compare::Eq, b.value, 0);
        self.fault_if(is_zero, Fault::DivisionByZero, &[b]);
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) && ty.bits() >= 32 {
            let is_least = self.builder.compare_const(Compare::Eq, a.value, 1 << (ty.bits() - 1));
            let negates = self.builder.compare_const(Compare::Eq, b.value, ty.ones());
            let overflows = self.builder.binary(BinaryOp::And, is_least, negates);
            let bits = Shadowed::set(self.number(ty.bits().into()));
            self.fault_if(overflows, Fault::Divide, &[a, b, bits]);
        }
    }
}

fn access_detail(memory: Memory) -> u32 {
    (u32::from(memory.align.max(1)) - 1) | if memory.volatile { abi::VOLATILE } else { 0 }
}
