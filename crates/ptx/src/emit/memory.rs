//! Addresses, loads, stores and atomics.

use adamant_ir::{
    ArgKind, AtomicOp, CastOp, Function, InstData, Memory, MemoryScope, Op, Space, Type, Value,
    ValueDef,
};
use adamant_passes::gpu::abi::Launch;

use super::registers::{Part, moved, window_of};
use super::{ARGUMENTS, LOCAL_MEMORY, Writer, put};

/// The operands of an access.
struct Place {
    /// With its dot, or empty for a generic address.
    space: &'static str,
    address: String,
}

impl Writer<'_> {
    pub(super) fn address_or_field(&mut self, inst: &InstData) -> String {
        match (&inst.op, &inst.args[..]) {
            (Op::Offset, &[pointer, bytes]) => {
                let mut wide = self.get(bytes);
                if self.ty(bytes) == Type::I32 {
                    wide = self.compute(Type::I64, &format!("cvt.s64.s32 #, {wide}"));
                }
                format!("add.s64 #, {}, {wide}", self.get(pointer))
            }
            (Op::SlotAddress(slot), _) => format!("cvta.local.u64 #, ${slot}"),
            (&Op::GlobalAddress(id), _) => {
                let start = match self.entry.module.globals[id].space {
                    Space::Local => format!("cvta.shared.u64 #, {LOCAL_MEMORY}"),
                    _ => self.launch_field(Launch::VARIABLES, "u64"),
                };
                format!(
                    "add.s64 #, {}, {}",
                    self.compute(Type::I64, &start),
                    self.entry.offsets[id]
                )
            }
            (&Op::InSpace(space), &[pointer]) => {
                let name = window_of(Type::ptr(space)).unwrap_or("global");
                format!("isspacep.{name} #, {}", self.held(pointer, Part::Whole))
            }
            (Op::Image(field), &[image]) => {
                let Place { space, address } = self.place(image, field.offset() as i64);
                format!("ld{space}.{} #, {address}", moved(field.ty()))
            }
            (op, _) => unreachable!("{op:?} is not for a GPU"),
        }
    }

    /// Computes a pointer's window address from those of the operands, if it follows from them.
    pub(super) fn window_directly(&mut self, inst: &InstData) -> bool {
        let instruction = match (&inst.op, &inst.args[..]) {
            (Op::Offset, &[pointer, bytes]) => {
                format!("add.s32 #, {}, {}", self.part(pointer, Part::Window), self.low_word(bytes))
            }
            (Op::Select, &[condition, a, b]) => self.select(condition, [a, b], Part::Window),
            (Op::SlotAddress(slot), _) => {
                let start = self.compute(Type::I64, &format!("mov.u64 #, ${slot}"));
                format!("cvt.u32.u64 #, {start}")
            }
            (&Op::GlobalAddress(id), _) => {
                format!("mov.u32 #, {LOCAL_MEMORY}+{}", self.entry.offsets[id])
            }
            _ => return false,
        };
        let window = self.part(inst.results[0], Part::Window);
        self.assign(&window, &instruction);
        true
    }

    pub(super) fn derive_window(&mut self, pointer: Value) {
        let (space, generic) =
            (window_of(self.ty(pointer)).expect("it has one"), self.get(pointer));
        let wide = self.compute(Type::I64, &format!("cvta.to.{space}.u64 #, {generic}"));
        put!(self, "cvt.u32.u64 {}, {wide}", self.part(pointer, Part::Window));
    }

    pub(super) fn kernel_argument(&mut self, index: usize, param: Value) {
        let offset = Launch::BYTES + self.layout.offsets[index];
        let kind = self.entry.module.kernels[0].args[index].kind;
        if let Some(window) = self.wanted(param, Part::Window) {
            let [within, start] =
                [self.launch_field(offset, "u32"), format!("mov.u32 #, {LOCAL_MEMORY}")]
                    .map(|instruction| self.compute(Type::I32, &instruction));
            put!(self, "add.s32 {window}, {start}, {within}");
        }
        let Some(register) = self.wanted(param, Part::Whole) else { return };
        let instruction = match kind {
            ArgKind::Bytes { .. } | ArgKind::Image(..) => {
                format!("add.s64 #, {}, {offset}", self.launch_address())
            }
            ArgKind::Pointer(Space::Local) => {
                let parts = [
                    self.launch_field(offset, "u64"),
                    format!("cvta.shared.u64 #, {LOCAL_MEMORY}"),
                ];
                let [within, start] = parts.map(|part| self.compute(Type::I64, &part));
                format!("add.s64 #, {start}, {within}")
            }
            _ => self.launch_field(offset, &accessed(self.ty(param))),
        };
        self.assign(&register, &instruction);
    }

    /// The index of the kernel's argument that a value is, if that lies in the parameter itself.
    fn inline_argument(&self, value: Value) -> Option<usize> {
        let index = self.function.params().iter().position(|&param| param == value)?;
        let kind = self.entry.module.kernels[0].args.get(index).filter(|_| self.is_kernel)?.kind;
        is_inline(kind).then_some(index)
    }

    /// Whether a `constant` pointer is known not to lead into the kernel's parameter.
    fn is_in_global_memory(&self, pointer: Value) -> bool {
        let function = self.function;
        let chain = std::iter::successors(Some(pointer), |&it| derived_from(function, it));
        let root = chain.take(32).last().unwrap_or(pointer);
        let is_argument = self.is_kernel && function.def(root) == ValueDef::Param(Function::ENTRY);
        let is_variable =
            function.producer(root).is_some_and(|it| matches!(it.op, Op::GlobalAddress(_)));
        function.ty(root).space() == Some(Space::Global)
            || is_variable
            || (is_argument && self.inline_argument(root).is_none())
            || !self.entry.module.kernels[0].args.iter().any(|arg| is_inline(arg.kind))
    }

    fn place(&mut self, pointer: Value, mut offset: i64) -> Place {
        let (function, ty, mut base) = (self.function, self.ty(pointer), pointer);
        while let Some(inst) = function.producer(base).filter(|inst| inst.op == Op::Offset)
            && let Some(bits) = function.as_const(inst.args[1])
            && let bytes = function.ty(inst.args[1]).signed(bits)
            && offset.wrapping_add(bytes).unsigned_abs() < 1 << 30
        {
            (base, offset) = (inst.args[0], offset.wrapping_add(bytes));
        }
        if let Some(index) = self.inline_argument(base) {
            let offset = (Launch::BYTES + self.layout.offsets[index]) as i64 + offset;
            return Place { space: ".param", address: format!("[{ARGUMENTS}+{offset}]") };
        }
        let (space, part) = match ty.space() {
            Some(Space::Local) => (".shared", Part::Window),
            Some(Space::Private) => (".local", Part::Window),
            Some(Space::Global) => (".global", Part::Whole),
            Some(Space::Constant) if self.is_in_global_memory(base) => (".global.nc", Part::Whole),
            _ => ("", Part::Whole),
        };
        Place { space, address: format!("[{}+{offset}]", self.held(base, part)) }
    }

    /// One word of a wide load's result, or of what a wide store is given.
    pub(super) fn lane(&mut self, mut vector: Value, lane: u8) -> String {
        let function = self.function;
        while let Some(inst) = function.producer(vector).filter(|inst| inst.op == Op::Insert) {
            if function.as_const(inst.args[1]) == Some(lane.into()) {
                return self.get(inst.args[2]);
            }
            vector = inst.args[0];
        }
        self.part(vector, Part::Lane(lane))
    }

    fn words(&mut self, value: Value) -> Vec<String> {
        match self.ty(value).lanes {
            1 => vec![self.get(value)],
            lanes => (0..lanes).map(|lane| self.lane(value, lane)).collect(),
        }
    }

    pub(super) fn access(&mut self, inst: &InstData) {
        let Place { space, address } = self.place(inst.args[0], 0);
        let (memory, value, mask) = match (&inst.op, &inst.args[1..]) {
            (Op::Load(memory), mask) => (memory, inst.results[0], mask.first()),
            (Op::Store(memory), [value, mask @ ..]) => (memory, *value, mask.first()),
            _ => return self.atomic(inst, space.trim_end_matches(".nc"), &address),
        };
        let guard = mask.map_or(String::new(), |&mask| {
            let splat = self.function.producer(mask).filter(|inst| inst.op == Op::Splat);
            format!("@{} ", self.get(splat.map_or(mask, |inst| inst.args[0])))
        });
        let (ty, words, is_load) = (self.ty(value), self.words(value), !inst.results.is_empty());
        let (shape, operand) = match &words[..] {
            [only] => (accessed(ty), only.clone()),
            _ => (format!("v{}.{}", ty.lanes, accessed(ty)), format!("{{{}}}", words.join(", "))),
        };
        let space = qualified(space, memory, is_load);
        if !is_load {
            return put!(self, "{guard}st{space}.{shape} {address}, {operand}");
        }
        for word in words.iter().filter(|_| mask.is_some()) {
            put!(self, "mov.b{} {word}, 0", ty.bits().max(32));
        }
        put!(self, "{guard}ld{space}.{shape} {operand}, {address}");
    }

    /// These are relaxed: lowering has put fences where an order is needed.
    fn atomic(&mut self, inst: &InstData, space: &str, address: &str) {
        let (old, ty) = (self.get(inst.results[0]), self.ty(inst.results[0]));
        let mut operands: Vec<_> =
            inst.args[1..].iter().map(|&arg| self.held(arg, Part::Whole)).collect();
        let bits = ty.bits();
        let (scope, name) = match inst.op {
            Op::AtomicLoad(scope) => {
                return put!(self, "ld.relaxed.{}{space}.b{bits} {old}, {address}", reach(scope));
            }
            Op::CompareExchange(scope) => (scope, "cas.b"),
            Op::Atomic(AtomicOp::Sub, scope) => {
                operands[0] = self.compute(ty, &format!("sub.u{bits} #, 0, {}", operands[0]));
                (scope, "add.u")
            }
            Op::Atomic(op, scope) => (scope, update(op)),
            ref op => unreachable!("{op:?} is not for a GPU"),
        };
        let operands = operands.join(", ");
        put!(
            self,
            "atom.relaxed.{}{space}.{name}{bits} {old}, {address}, {operands}",
            reach(scope)
        );
    }
}

/// Whether an argument's bytes lie in the kernel's parameter, and the kernel gets their address.
fn is_inline(kind: ArgKind) -> bool {
    matches!(kind, ArgKind::Bytes { .. } | ArgKind::Image(..))
}

fn derived_from(function: &Function, pointer: Value) -> Option<Value> {
    let inst = function.producer(pointer)?;
    let keeps_object = matches!(inst.op, Op::Offset | Op::Cast(CastOp::Bitcast));
    inst.args.first().copied().filter(|&base| keeps_object && function.ty(base).is_ptr())
}

/// The type of a lane in memory.
fn accessed(ty: Type) -> String {
    if ty.bits() < 32 { format!("u{}", ty.bits()) } else { moved(ty).into() }
}

fn qualified(space: &'static str, memory: &Memory, is_load: bool) -> String {
    let writable = space.trim_end_matches(".nc");
    match space {
        ".param" | ".local" => space.into(),
        _ if memory.volatile => format!(".volatile{writable}"),
        _ => if is_load { space } else { writable }.into(),
    }
}

/// Memory is not shared with the host or another device while a kernel runs.
pub(super) fn reach(scope: MemoryScope) -> &'static str {
    match scope {
        MemoryScope::WorkGroup => "cta",
        MemoryScope::System => "gpu",
    }
}

fn update(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Exchange => "exch.b",
        AtomicOp::Add | AtomicOp::Sub => "add.u",
        AtomicOp::And => "and.b",
        AtomicOp::Or => "or.b",
        AtomicOp::Xor => "xor.b",
        AtomicOp::SMin => "min.s",
        AtomicOp::SMax => "max.s",
        AtomicOp::UMin => "min.u",
        AtomicOp::UMax => "max.u",
        AtomicOp::FAdd => "add.f",
    }
}
