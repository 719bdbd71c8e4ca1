//! Blocks, branches and calls.

use std::fmt::Write;
use std::mem::take;

use adamant_ir::cfg::Cfg;
use adamant_ir::{Block, Edge, FuncId, InstData, Op, Terminator, Type, Value, ValueDef};
use adamant_passes::gpu::exit::side_exits;

use super::registers::{Part, moved, width, window_of};
use super::{Writer, put};

/// A called function's first parameter: the generic address of the kernel's.
pub const LAUNCH: &str = "%launch";

/// Each result of a call has this many bytes.
const RESULT_BYTES: usize = 8;

impl Writer<'_> {
    /// The function's text in pieces, the last first.
    pub(super) fn body(&mut self) -> Vec<String> {
        let (function, cfg) = (self.function, Cfg::new(self.function));
        let (mut pieces, mut next, side_exits) = (Vec::new(), None, side_exits(function));
        for &block in cfg.order().iter().rev() {
            self.terminator(block, next.replace(block), side_exits.contains(&block));
            pieces.push(take(&mut self.code));
            for &inst in function.blocks[block].insts.iter().rev() {
                self.inst(&function.insts[inst]);
                pieces.push(take(&mut self.code));
            }
            pieces.push(format!("${block}:\n"));
        }
        self.prologue();
        pieces.push(take(&mut self.code));
        pieces
    }

    fn inst(&mut self, inst: &InstData) {
        // What comes from memory or from a call is a generic address.
        let window = inst.results.iter().filter(|&&it| self.wanted(it, Part::Window).is_some());
        let window: Vec<Value> = window.copied().collect();
        let is_direct = !window.is_empty() && self.window_directly(inst);
        let derived = if is_direct { &[][..] } else { &window[..] };
        derived.iter().for_each(|&result| drop(self.get(result)));

        match inst.op {
            ref op if op.is_pure() => {
                if let Some(result) = self.wanted(inst.results[0], Part::Whole) {
                    self.pure(inst, &result);
                }
            }
            Op::Call(callee) => self.call(callee, inst),
            Op::Barrier(_) | Op::Fence(_) | Op::SubGroupShuffle | Op::ActiveShuffle | Op::Print => {
                self.machine(inst)
            }
            _ => self.access(inst),
        }
        derived.iter().for_each(|&result| self.derive_window(result));
    }

    fn prologue(&mut self) {
        let function = self.function;
        for (slot, data) in &function.slots {
            put!(self, ".local .align {} .b8 ${slot}[{}]", data.align, data.size.max(1));
        }
        if !self.is_kernel {
            put!(self, ".reg .b64 {LAUNCH}");
            put!(self, "ld.param.b64 {LAUNCH}, [$launch]");
        }
        for (index, &param) in function.params().iter().enumerate() {
            if self.is_kernel {
                self.kernel_argument(index, param);
                continue;
            }
            self.receive(param, &format!("$in{index}"));
            if self.wanted(param, Part::Window).is_some() {
                self.derive_window(param);
            }
        }
    }

    pub(super) fn function_head(&self, id: FuncId) -> String {
        let mut head = String::from(".func ");
        if let count @ 1.. = self.function.results.len() {
            _ = write!(head, "(.param .align 8 .b8 $results[{}]) ", RESULT_BYTES * count);
        }
        _ = write!(head, "{}(.param .b64 $launch", self.name_of(id));
        for (index, ty) in self.function.param_types().into_iter().enumerate() {
            _ = write!(head, ", .param .b{} $in{index}", width(ty));
        }
        head + ")"
    }

    /// Passes a value in a parameter or a result, where a truth value is a word. The assembler carries
    /// constants across calls after it has fused `max(a - b, c)`, and a constant `a` then gives `b - a`.
    fn send(&mut self, value: Value, place: &str) {
        let (ty, mut held) = (self.ty(value), self.held(value, Part::Whole));
        if ty.is_bool() {
            held = self.compute(Type::I32, &format!("selp.b32 #, 1, 0, {held}"));
        } else {
            held = self.disguise(ty, &held);
        }
        put!(self, "st.param.b{} [{place}], {held}", width(ty));
    }

    /// The same bits, in a register whose value the assembler cannot know.
    pub(super) fn disguise(&mut self, ty: Type, held: &str) -> String {
        let bits = width(ty);
        let word = if bits == 64 { Type::I64 } else { Type::I32 };
        let size = self.compute(Type::I32, "mov.u32 #, %dynamic_smem_size");
        let zero = self.compute(Type::I32, &format!("shr.u32 #, {size}, 31"));
        let zero = self.compute(word, &format!("cvt.u{bits}.u32 #, {zero}"));
        self.compute(word, &format!("xor.b{bits} #, {held}, {zero}"))
    }

    fn receive(&mut self, value: Value, place: &str) {
        let (ty, register) = (self.ty(value), self.get(value));
        let load = format!("ld.param.b{} #, [{place}]", width(ty));
        if !ty.is_bool() {
            return self.assign(&register, &load);
        }
        let word = self.compute(Type::I32, &load);
        put!(self, "setp.ne.u32 {register}, {word}, 0");
    }

    fn call(&mut self, callee: FuncId, inst: &InstData) {
        let launch = self.launch_address();
        self.code += "  {\n";
        put!(self, ".param .b64 $out");
        put!(self, "st.param.b64 [$out], {launch}");
        let mut list = String::from("$out");
        for (index, &arg) in inst.args.iter().enumerate() {
            put!(self, ".param .b{} $out{index}", width(self.ty(arg)));
            self.send(arg, &format!("$out{index}"));
            _ = write!(list, ", $out{index}");
        }
        let name = self.name_of(callee);
        if inst.results.is_empty() {
            put!(self, "call {name}, ({list})");
        } else {
            put!(self, ".param .align 8 .b8 $back[{}]", RESULT_BYTES * inst.results.len());
            put!(self, "call ($back), {name}, ({list})");
        }
        for (index, &result) in inst.results.iter().enumerate() {
            self.receive(result, &format!("$back+{}", RESULT_BYTES * index));
        }
        self.code += "  }\n";
    }

    /// `next` is the block that follows in the text.
    fn terminator(&mut self, block: Block, next: Option<Block>, hides_condition: bool) {
        match &self.function.blocks[block].terminator {
            Terminator::Jump(edge) => self.follow(edge, next),
            Terminator::Branch(condition, [taken, other]) => {
                let mut condition = self.get(*condition);
                if hides_condition {
                    let word = self.compute(Type::I32, &format!("selp.b32 #, 1, 0, {condition}"));
                    let word = self.disguise(Type::I32, &word);
                    condition = self.compute(Type::BOOL, &format!("setp.eq.u32 #, {word}, 1"));
                }
                let falls_through = Some(taken.block) == next && other.args.is_empty();
                if taken.args.is_empty() && !falls_through {
                    put!(self, "@{condition} bra ${}", taken.block);
                    self.follow(other, next);
                } else if other.args.is_empty() {
                    put!(self, "@!{condition} bra ${}", other.block);
                    self.follow(taken, next);
                } else {
                    put!(self, "@!{condition} bra ${block}_else");
                    self.follow(taken, None);
                    _ = writeln!(self.code, "${block}_else:");
                    self.follow(other, next);
                }
            }
            Terminator::Return(values) => {
                for (index, &value) in values.iter().enumerate() {
                    self.send(value, &format!("$results+{}", RESULT_BYTES * index));
                }
                put!(self, "ret");
            }
        }
    }

    /// An argument that is itself one of the parameters is read before any is written.
    fn follow(&mut self, edge: &Edge, next: Option<Block>) {
        let (function, mut moves) = (self.function, Vec::new());
        let pairs = function.blocks[edge.block].params.iter().zip(&edge.args);
        for (&param, &arg) in pairs.filter(|(param, arg)| param != arg) {
            let window = window_of(self.ty(param)).map(|_| Part::Window);
            for part in [Part::Whole].into_iter().chain(window) {
                let ty = self.part_type(param, part);
                let mut copy = format!("mov.{} #, {}", moved(ty), self.part(arg, part));
                if function.def(arg) == ValueDef::Param(edge.block) {
                    copy = format!("mov.{} #, {}", moved(ty), self.compute(ty, &copy));
                }
                moves.push((self.part(param, part), copy));
            }
        }
        moves.iter().for_each(|(register, copy)| self.assign(register, copy));
        if Some(edge.block) != next {
            put!(self, "bra ${}", edge.block);
        }
    }
}
