//! Writes portable IR as a kernel for LLVM's AMDGPU back end, to be measured and never run.
//!
//! Arithmetic is written as for the CPU. Pointers here have address spaces, and claim the alignment
//! and the bounds that the language promises, as a vendor's front end would.

mod machine;
mod memory;

use std::fmt::Write;

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    ArgKind, BinaryOp, Block, Edge, FuncId, Function, InstData, Isa, Linkage, Module, Op, Space,
    Terminator, Type, UnaryOp, Value,
};

pub use self::machine::is_texture_function;
use super::writer::{Named, Operand, Writer, line};
use crate::Chip;

/// The group size that a kernel is compiled for unless it requires one, as in AMD's drivers.
const DEFAULT_GROUP_SIZE: u32 = 256;

/// The module has one kernel. Its only imports are those of [`is_texture_function`].
pub fn emit_for_gpu(module: &Module, chip: &Chip) -> String {
    // No vector reaches the writer, so the instruction set changes nothing.
    let mut writer = Writer::new(Isa::Neon);
    for (id, global) in &module.globals {
        let (space, size, align) = (number(global.space), global.size, global.align);
        let definition = match global.space {
            Space::Local => format!("internal addrspace({space}) global [{size} x i8] undef"),
            Space::Constant => {
                format!("external protected addrspace({space}) constant [{size} x i8]")
            }
            _ => format!("external protected addrspace({space}) global [{size} x i8]"),
        };
        _ = writeln!(writer.text, "@.{id} = {definition}, align {align}");
    }
    for (id, function) in module.functions.iter().filter(|it| it.1.linkage != Linkage::Import) {
        KernelWriter { out: &mut writer, module, function, chip }.write(id);
    }
    let sizes = match module.kernels[0].required_local_size {
        Some(size) => [size.iter().product(); 2],
        None => [1, DEFAULT_GROUP_SIZE],
    };
    let Writer { mut text, declarations, .. } = writer;
    text.extend(declarations);
    _ = writeln!(
        text,
        "attributes #0 = {{ convergent nounwind \"no-builtins\" \"target-cpu\"=\"{}\" \
         \"amdgpu-flat-work-group-size\"=\"{},{}\" \
         \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" }}\n!0 = !{{float 3.0}}",
        chip.processor(),
        sizes[0],
        sizes[1]
    );
    text
}

/// LLVM's number for an address space.
fn number(space: Space) -> u32 {
    match space {
        Space::Generic => 0,
        Space::Global => 1,
        Space::Local => 3,
        Space::Constant => 4,
        Space::Private => 5,
    }
}

fn spelled(ty: Type) -> String {
    match ty.space() {
        Some(space) => format!("ptr addrspace({})", number(space)),
        None => Named(ty).to_string(),
    }
}

struct KernelWriter<'a> {
    out: &'a mut Writer,
    module: &'a Module,
    function: &'a Function,
    chip: &'a Chip,
}

impl KernelWriter<'_> {
    fn write(&mut self, id: FuncId) {
        let (function, kernel) = (self.function, &self.module.kernels[0]);
        let params = function.params().iter().enumerate().map(|(index, &param)| {
            let argument = kernel.args.get(index).filter(|_| id == kernel.function);
            let attribute = match argument.map(|argument| (argument.kind, argument.is_restrict)) {
                Some((ArgKind::Bytes { size, align }, _)) => {
                    format!("byref([{size} x i8]) align {align}")
                }
                Some((ArgKind::Pointer(_), true)) => "noalias".into(),
                _ => String::new(),
            };
            format!("{} {attribute} %{param}", spelled(function.ty(param)))
        });
        let params = params.collect::<Vec<_>>().join(", ");
        let heading = match id == kernel.function {
            true => format!("protected amdgpu_kernel void @\"{}\"", kernel.name),
            false => format!("internal {} @.{id}", result_type(function)),
        };
        _ = writeln!(self.out.text, "define {heading}({params}) #0 {{");
        let cfg = Cfg::new(function);
        for &block in cfg.order() {
            _ = writeln!(self.out.text, "{block}:");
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

    /// Each edge has a block of its own, named for its source and its side.
    fn phis(&mut self, cfg: &Cfg, block: Block) {
        let mut sources = cfg.predecessors(block).to_vec();
        sources.dedup();
        let sides = |&from: &Block| {
            let edges = self.function.blocks[from].terminator.edges().iter().enumerate();
            edges
                .filter(|(_, edge)| edge.block == block)
                .map(move |(side, edge)| (from, side, edge))
        };
        let edges: Vec<_> = sources.iter().flat_map(sides).collect();
        for (index, &param) in self.function.blocks[block].params.iter().enumerate() {
            let arm = |&(from, side, edge): &(Block, usize, &Edge)| {
                format!("[ {}, %{from}.{side} ]", self.operand(edge.args[index]).name)
            };
            let arms = edges.iter().map(arm).collect::<Vec<_>>().join(", ");
            line!(self.out, "%{param} = phi {} {arms}", spelled(self.function.ty(param)));
        }
    }

    fn terminator(&mut self, block: Block) {
        let terminator = &self.function.blocks[block].terminator;
        match terminator {
            Terminator::Jump(_) => line!(self.out, "br label %{block}.0"),
            Terminator::Branch(condition, _) => {
                line!(
                    self.out,
                    "br {}, label %{block}.0, label %{block}.1",
                    self.typed(*condition)
                );
            }
            Terminator::Return(values) if values.is_empty() => line!(self.out, "ret void"),
            Terminator::Return(values) => {
                let ty = result_type(self.function);
                let all = values.iter().enumerate().fold(
                    "poison".into(),
                    |all: String, (index, &value)| {
                        self.temporary(format!(
                            "insertvalue {ty} {all}, {}, {index}",
                            self.typed(value)
                        ))
                    },
                );
                line!(self.out, "ret {ty} {all}");
            }
        }
        for (side, edge) in terminator.edges().iter().enumerate() {
            line!(self.out, "{block}.{side}: br label %{}", edge.block);
        }
    }

    fn operand(&self, value: Value) -> Operand {
        let ty = self.function.ty(value);
        match self.function.as_const(value) {
            Some(bits @ 1..) if ty.is_ptr() => {
                Operand::named(ty, format!("inttoptr (i64 {} to {})", bits as i64, spelled(ty)))
            }
            Some(bits) => Operand::constant(ty, bits),
            None => Operand::named(ty, format!("%{value}")),
        }
    }

    /// A value with its type.
    fn typed(&self, value: Value) -> String {
        format!("{} {}", spelled(self.function.ty(value)), self.operand(value).name)
    }

    fn temporary(&mut self, expression: String) -> String {
        let name = self.out.fresh();
        line!(self.out, "{name} = {expression}");
        name
    }

    fn inst(&mut self, inst: &InstData) {
        let mut values = inst.args.iter().chain(&inst.results);
        let has_pointer = values.any(|&value| self.function.ty(value).is_ptr());
        let args: Vec<_> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let ty = inst.results.first().map(|&result| self.function.ty(result));
        let expression = match (&inst.op, ty) {
            (&Op::Call(callee), _) => return self.call(callee, inst),
            // OpenCL lets these two be a few units in the last place out, which saves much code.
            (Op::Binary(BinaryOp::FDiv), Some(Type::F32)) => {
                Some(format!("fdiv {}, {}, !fpmath !0", args[0], args[1].name))
            }
            (Op::Unary(UnaryOp::Sqrt), Some(Type::F32)) => {
                Some(self.out.call_text("sqrt.f32", ty, &args) + ", !fpmath !0")
            }
            (
                Op::Query(..) | Op::Barrier(_) | Op::Fence(_) | Op::SubGroupShuffle | Op::Print,
                _,
            ) => self.machine(inst),
            (op, Some(ty)) if op.is_pure() && !has_pointer => {
                let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
                let result = self.out.pure(op, &args, &types, ty);
                return self.out.name_as(result, inst.results[0]);
            }
            _ => self.memory(inst),
        };
        if let Some(expression) = expression {
            line!(self.out, "%{} = {expression}", inst.results[0]);
        }
    }

    fn call(&mut self, id: FuncId, inst: &InstData) {
        let callee = &self.module.functions[id];
        if callee.linkage == Linkage::Import {
            return self.texture(&callee.name, inst);
        }
        let args: Vec<_> = inst.args.iter().map(|&arg| self.typed(arg)).collect();
        let (ty, args) = (result_type(callee), args.join(", "));
        if inst.results.is_empty() {
            return line!(self.out, "call void @.{id}({args})");
        }
        let all = self.temporary(format!("call {ty} @.{id}({args})"));
        for (index, result) in inst.results.iter().enumerate() {
            line!(self.out, "%{result} = extractvalue {ty} {all}, {index}");
        }
    }

    /// Declares an intrinsic, and gives the text of a call of it. Each argument is a type and a value.
    fn intrinsic(&mut self, name: &str, result: &str, args: &[(&str, &str)]) -> String {
        let types: Vec<_> = args.iter().map(|arg| arg.0).collect();
        self.out
            .declarations
            .insert(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        let args: Vec<_> = args.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        format!("call {result} @llvm.{name}({})", args.join(", "))
    }
}

fn result_type(function: &Function) -> String {
    let types: Vec<_> = function.results.iter().map(|&ty| spelled(ty)).collect();
    if types.is_empty() { "void".into() } else { format!("{{ {} }}", types.join(", ")) }
}
