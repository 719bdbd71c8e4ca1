//! Writes a lowered module as textual LLVM IR, for LLVM 15 and later.
//!
//! Nothing is emitted that could be poison: no `nsw`, `inbounds`, `undef` or fast-math flag, and
//! each operation that LLVM leaves partly undefined is guarded as [`adamant_ir::eval`] demands.

pub mod amdgpu;
mod arithmetic;
mod memory;
mod writer;

use std::collections::BTreeSet;
use std::fmt::Write;

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    Block, FuncId, Function, Inlining, InstData, Isa, Linkage, Module, Op, Scalar, Terminator,
    Type, Value,
};

use self::writer::{Operand, Writer, line};

pub fn emit(module: &Module, isa: Isa) -> String {
    let mut writer = Writer::new(isa);
    for (id, function) in &module.functions {
        FunctionWriter { out: &mut writer, module, function }.write(id);
    }
    let Writer { mut text, declarations, .. } = writer;
    text.extend(BTreeSet::into_iter(declarations));
    let bits = u32::from(isa.lanes()) * 32;
    let _ = write!(
        text,
        "attributes #0 = {{ nounwind null_pointer_is_valid \"no-builtins\" \"probe-stack\"=\"inline-asm\" \
         \"prefer-vector-width\"=\"{bits}\" \"min-legal-vector-width\"=\"{bits}\" }}\n!0 = !{{}}\n\
         !1 = !{{i32 1}}\n"
    );
    text
}

struct FunctionWriter<'a> {
    out: &'a mut Writer,
    module: &'a Module,
    function: &'a Function,
}

/// Only names of our own choosing are written: the entry's and the imports'.
fn symbol(module: &Module, id: FuncId) -> String {
    match module.functions[id].linkage {
        Linkage::Import => format!("@{}", module.functions[id].name),
        _ if module.kernels[0].function == id => format!("@{}", module.functions[id].name),
        _ => format!("@{id}"),
    }
}

impl FunctionWriter<'_> {
    fn write(&mut self, id: FuncId) {
        let function = self.function;
        let (name, results) = (symbol(self.module, id), self.result_type(&function.results));
        let is_entry = self.module.kernels[0].function == id;
        let param = |&param: &Value| self.operand(param).to_string();
        let params = function.params().iter().map(param).collect::<Vec<_>>().join(", ");
        if function.linkage == Linkage::Import {
            self.out.declarations.insert(format!("declare {results} {name}({params})\n"));
            return;
        }
        // The library, which has no locations, keeps only its rare paths out of line.
        let is_rare = function.inlining == Inlining::Never && !function.loc.is_known() && !is_entry;
        let cold = if is_rare { "cold noinline " } else { "" };
        let linkage = if is_entry { "" } else { "internal " };
        let _ = writeln!(self.out.text, "define {linkage}{results} {name}({params}) {cold}#0 {{");

        let cfg = Cfg::new(function);
        for &block in cfg.order() {
            let _ = writeln!(self.out.text, "{block}:");
            if block == Function::ENTRY {
                self.slots();
            } else {
                self.phis(&cfg, block);
            }
            function.blocks[block].insts.iter().for_each(|&inst| self.inst(&function.insts[inst]));
            self.terminator(block);
        }
        self.out.text.push_str("}\n");
    }

    fn result_type(&self, results: &[Type]) -> String {
        let names: Vec<String> = results.iter().map(|&ty| self.out.held(ty).to_string()).collect();
        if names.is_empty() { "void".into() } else { format!("{{ {} }}", names.join(", ")) }
    }

    fn slots(&mut self) {
        let used = self.function.placed_insts().filter_map(|inst| match inst.op {
            Op::SlotAddress(slot) => Some(slot),
            _ => None,
        });
        for slot in used.collect::<BTreeSet<_>>() {
            let data = &self.function.slots[slot];
            line!(self.out, "%{slot} = alloca [{} x i8], align {}", data.size, data.align);
        }
    }

    /// A branch with both edges to one block gives the second a block of its own.
    fn is_doubled(&self, block: Block) -> bool {
        matches!(self.function.blocks[block].terminator.edges(), [a, b] if a.block == b.block)
    }

    fn phis(&mut self, cfg: &Cfg, block: Block) {
        let mut sources = cfg.predecessors(block).to_vec();
        sources.dedup();
        for (index, &param) in self.function.blocks[block].params.iter().enumerate() {
            let mut arms = Vec::new();
            for &from in &sources {
                let edges = self.function.blocks[from].terminator.edges().iter();
                for (edge, suffix) in edges.filter(|edge| edge.block == block).zip(["", ".second"])
                {
                    arms.push(format!(
                        "[ {}, %{from}{suffix} ]",
                        self.operand(edge.args[index]).name
                    ));
                }
            }
            let ty = self.out.held(self.function.ty(param));
            line!(self.out, "%{param} = phi {ty} {}", arms.join(", "));
        }
    }

    fn terminator(&mut self, block: Block) {
        match &self.function.blocks[block].terminator {
            Terminator::Jump(edge) => line!(self.out, "br label %{}", edge.block),
            Terminator::Branch(condition, [taken, other]) => {
                let (condition, taken, other) =
                    (self.operand(*condition), taken.block, other.block);
                if self.is_doubled(block) {
                    line!(self.out, "br {condition}, label %{taken}, label %{block}.second");
                    line!(self.out, "{block}.second: br label %{other}");
                } else {
                    line!(self.out, "br {condition}, label %{taken}, label %{other}");
                }
            }
            Terminator::Return(values) if values.is_empty() => line!(self.out, "ret void"),
            Terminator::Return(values) => {
                let ty = self.result_type(&self.function.results);
                let mut all = String::from("zeroinitializer");
                for (index, &value) in values.iter().enumerate() {
                    let (value, name) = (self.operand(value), self.out.fresh());
                    line!(self.out, "{name} = insertvalue {ty} {all}, {value}, {index}");
                    all = name;
                }
                line!(self.out, "ret {ty} {all}");
            }
        }
    }

    /// A value as it is held; see [`Writer::held`].
    fn operand(&self, value: Value) -> Operand {
        let ty = self.function.ty(value);
        let held = self.out.held(ty).0;
        match self.function.as_const(value) {
            Some(bits) if held != ty => Operand::constant(held, bits.wrapping_neg()),
            Some(bits) => Operand::constant(ty, bits),
            None => Operand::named(held, format!("%{value}")),
        }
    }

    fn inst(&mut self, inst: &InstData) {
        let args: Vec<Operand> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let types: Vec<Type> = inst.args.iter().map(|&arg| self.function.ty(arg)).collect();
        let ty = inst.results.first().map(|&result| self.function.ty(result));
        let result = match (&inst.op, ty) {
            (&Op::Call(callee), _) => return self.call(callee, &args, &inst.results),
            (Op::SlotAddress(slot), Some(ty)) => Some(Operand::named(ty, format!("%{slot}"))),
            (op, Some(ty)) if op.is_pure() => Some(self.out.pure(op, &args, &types, ty)),
            (op, _) => self.out.access(op, &args, ty),
        };
        if let Some(result) = result {
            self.out.name_as(result, inst.results[0]);
        }
    }

    fn call(&mut self, callee: FuncId, args: &[Operand], results: &[Value]) {
        let types = &self.module.functions[callee].results;
        let (name, args) = (symbol(self.module, callee), writer::list(args));
        let (ty, all) = (self.result_type(types), self.out.fresh());
        if results.is_empty() {
            return line!(self.out, "call void {name}({args})");
        }
        // A struct of one scalar is returned as that scalar is, which suits the imports too.
        debug_assert!(
            self.module.functions[callee].linkage != Linkage::Import
                || types[0].scalar == Scalar::I32
        );
        line!(self.out, "{all} = call {ty} {name}({args})");
        for (index, result) in results.iter().enumerate() {
            line!(self.out, "%{result} = extractvalue {ty} {all}, {index}");
        }
    }
}
