//! Rewrites calls: of marks, of built-in functions, and of the program's own.

use adamant_ir::mark::Mark;
use adamant_ir::{BinaryOp, Compare, FuncId, Function, InstData, Op, Type, Value, Values};

use super::function::Rewriter;
use super::library::is_builtin;
use super::shadow::{self, Shadowed};
use crate::abi::{self, Fault, Hook, Order};
use crate::places::Base;
use crate::variables::plain_name;

/// What follows `atomic_` in the names of OpenCL C 1's atomics.
const LEGACY_ATOMICS: [&str; 11] =
    ["add", "sub", "xchg", "inc", "dec", "cmpxchg", "min", "max", "and", "or", "xor"];

impl Rewriter<'_, '_> {
    pub fn call(&mut self, inst: &InstData, callee: FuncId, operands: &[Shadowed]) {
        let (module, flow) = (self.unit.module, self.unit.flow);
        let function = &module.functions[callee];
        if let Some(mark) = Mark::of(function) {
            return self.mark(mark, inst, operands);
        }
        let values: Values = operands.iter().map(|operand| operand.value).collect();
        if self.unit.library.is_opaque(module, self.id, callee) {
            let results = self.builder.call(callee, &values, &function.results);
            let shadow = shadow::spoiled(&mut self.builder, operands);
            inst.results.iter().zip(results).for_each(|(&old, new)| self.define(old, new, shadow));
            return;
        }
        let base = match (is_builtin(self.source), is_builtin(function)) {
            (true, _) => Base::AfterCallers(0),
            (false, true) => {
                let place = self.unit.places.builtin(self.id, self.loc, plain_name(function));
                self.announce(place, function, &values);
                Base::AfterCallers(place)
            }
            (false, false) => self.unit.places.call(self.id, self.loc, callee),
        };
        let base = match base {
            Base::AfterCallers(place) => self.builder.binary_const(BinaryOp::Add, self.base, place),
            Base::Fixed(place) => self.number(place),
        };
        let mut args = Values::from_slice(&[self.group, base]);
        for (&arg, &param) in inst.args.iter().zip(function.params()) {
            self.send(arg, flow.may_be_unset(callee, param), &mut args);
        }
        let types = self.unit.result_types(callee);
        let results = self.builder.call(self.unit.rewritten(callee), &args, &types);
        let mut rest = &results[..];
        for (index, &old) in inst.results.iter().enumerate() {
            let carriers;
            (carriers, rest) =
                rest.split_at(if flow.result_may_be_unset(callee, index) { 3 } else { 1 });
            self.receive(old, carriers);
        }
    }

    fn mark(&mut self, mark: Mark, inst: &InstData, operands: &[Shadowed]) {
        match mark {
            Mark::Add => self.check_overflow(Fault::Add, operands[0], operands[1]),
            Mark::Subtract => self.check_overflow(Fault::Subtract, operands[0], operands[1]),
            Mark::Multiply => self.check_overflow(Fault::Multiply, operands[0], operands[1]),
            Mark::Overflowed => _ = self.hook(Hook::Fault, Fault::ConstantOverflow as u32, &[]),
            Mark::DividedByZero => _ = self.hook(Hook::Fault, Fault::DivisionByZero as u32, &[]),
            Mark::Index => {
                let is_past =
                    self.builder.compare(Compare::ULe, operands[2].value, operands[1].value);
                self.fault_if(is_past, Fault::Index, operands);
            }
            Mark::Unset => {
                if let Some(&Op::SlotAddress(slot)) =
                    self.source.producer(inst.args[0]).map(|it| &it.op)
                {
                    self.hook(Hook::Unset, self.unit.tags[self.id][slot].into(), &[]);
                }
            }
            Mark::UnionCopy => _ = self.hook(Hook::UnionCopy, 0, &[operands[0].value]),
            Mark::Padding | Mark::Source => {}
        }
    }

    fn check_overflow(&mut self, fault: Fault, a: Shadowed, b: Shadowed) {
        let (builder, x, y) = (&mut self.builder, a.value, b.value);
        let bits = builder.ty(x).bits().into();
        let overflows = if fault == Fault::Multiply {
            let (high, low) =
                (builder.binary(BinaryOp::SMulHi, x, y), builder.binary(BinaryOp::Mul, x, y));
            let sign = builder.binary_const(BinaryOp::AShr, low, bits - 1);
            builder.compare(Compare::Ne, high, sign)
        } else {
            // The result moves away from `x` in the direction that the sign of `y` gives.
            let op = if fault == Fault::Add { BinaryOp::Add } else { BinaryOp::Sub };
            let result = builder.binary(op, x, y);
            let (low, high) = if fault == Fault::Add { (result, x) } else { (x, result) };
            let moved = builder.compare(Compare::SLt, low, high);
            let is_negative = builder.compare_const(Compare::SLt, y, 0);
            builder.binary(BinaryOp::Xor, moved, is_negative)
        };
        let bits = Shadowed::set(self.number(bits));
        self.fault_if(overflows, fault, &[a, b, bits]);
    }

    /// Tells the hooks what a built-in's arguments ask for, where its body on the CPU ignores that.
    fn announce(&mut self, place: u64, function: &Function, args: &[Value]) {
        let name = plain_name(function);
        let cell = |this: &mut Self, index: usize| args.get(index).map(|&arg| this.cell(arg));
        let sequential = self.number(Order::Sequential as u64);
        let (hook, detail, operands) = match name {
            "barrier" | "work_group_barrier" | "sub_group_barrier" => {
                let flags = self.cell(args[0]);
                if let Some(scope) = cell(self, 1) {
                    let fenced = self.if_wide(scope, flags);
                    self.hook_at(place, Hook::Fence, 0, &[fenced, sequential]);
                }
                (Hook::Flags, 0, vec![flags])
            }
            "mem_fence" | "atomic_work_item_fence" => {
                (Hook::Fence, 0, vec![self.cell(args[0]), cell(self, 1).unwrap_or(sequential)])
            }
            "wait_group_events" => (Hook::Wait, 0, vec![]),
            "async_work_group_copy" | "async_work_group_strided_copy" => {
                let mut digest = self.number(0);
                for &arg in &args[..args.len() - 1] {
                    let sum = self.builder.binary(BinaryOp::Add, digest, arg);
                    digest = self.builder.binary_const(BinaryOp::Mul, sum, 0x9e37_79b9_7f4a_7c15);
                }
                (Hook::Copy, 0, vec![digest])
            }
            _ if let Some(operation) = name.strip_prefix("atomic_") => {
                let (first_order, orders) = match operation {
                    _ if operation.starts_with("compare_exchange") => (3, 2),
                    _ if operation.starts_with("load") || operation.starts_with("flag") => (1, 1),
                    _ => (2, 1),
                };
                let order = match LEGACY_ATOMICS.contains(&operation) {
                    true => self.number(Order::Legacy as u64),
                    false => cell(self, first_order).unwrap_or(sequential),
                };
                let device = self.number(abi::WIDE_SCOPES[0]);
                (Hook::Order, 0, vec![order, cell(self, first_order + orders).unwrap_or(device)])
            }
            _ if name.starts_with("read_image") || name.starts_with("write_image") => {
                let (detail, operands) = self.texel(function, args);
                (Hook::Image, detail, operands)
            }
            _ if let Some(alignment) = alignment_of_halves(name) => {
                let [pointer, alignment] = [args[args.len() - 1], self.number(alignment)];
                (Hook::Fault, Fault::Alignment as u32, vec![pointer, alignment])
            }
            _ => return,
        };
        self.hook_at(place, hook, detail, &operands);
    }

    /// The flags if the scope reaches other work-groups, and otherwise none.
    fn if_wide(&mut self, scope: Value, flags: Value) -> Value {
        let [device, all] =
            abi::WIDE_SCOPES.map(|wide| self.builder.compare_const(Compare::Eq, scope, wide));
        let (is_wide, none) = (self.builder.binary(BinaryOp::Or, device, all), self.number(0));
        self.builder.select(is_wide, flags, none)
    }

    /// The detail and operands of [`Hook::Image`], which knows how many of the coordinates count.
    fn texel(&mut self, function: &Function, args: &[Value]) -> (u32, Vec<Value>) {
        let takes_sampler = function.name.contains(".sampler_t.");
        let sampler = if takes_sampler { self.cell(args[1]) } else { self.number(abi::NO_SAMPLER) };
        let coordinates = &args[1 + usize::from(takes_sampler)..];
        let [x, y, z] =
            [0, 1, 2].map(|axis| self.cell(*coordinates.get(axis).unwrap_or(&coordinates[0])));
        let y = self.builder.binary_const(BinaryOp::Shl, y, 32);
        let is_real = self.builder.ty(coordinates[0]) == Type::F32;
        let detail = if function.results.is_empty() { abi::WRITES_TEXEL } else { 0 }
            | if is_real { abi::REAL_COORDINATES } else { 0 };
        (detail, vec![args[0], sampler, self.builder.binary(BinaryOp::Or, x, y), z])
    }
}

/// The alignment that `vloada_half4` and its kin demand.
fn alignment_of_halves(name: &str) -> Option<u64> {
    let rest = name.strip_prefix("vloada_half").or(name.strip_prefix("vstorea_half"))?;
    let width: u64 = rest.split('_').next()?.parse().ok()?;
    Some(2 * width.next_power_of_two())
}
