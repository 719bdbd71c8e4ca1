//! Pointers, and accesses through them.

use adamant_ir::{BinaryOp, InstData, Memory, MemoryScope, Op, Space, Type, Value};

use super::super::arithmetic::predicate;
use super::super::memory::atomic_name;
use super::super::writer::line;
use super::{KernelWriter, spelled};

pub(super) fn scope(scope: MemoryScope) -> &'static str {
    match scope {
        MemoryScope::WorkGroup => "syncscope(\"workgroup\")",
        MemoryScope::System => "syncscope(\"agent\")",
    }
}

impl KernelWriter<'_> {
    /// LLVM keeps a small array in registers only if it has elements of the size that is accessed.
    pub(super) fn slots(&mut self) {
        for (slot, data) in &self.function.slots {
            let element = 1 << (data.size | u64::from(data.align) | 4).trailing_zeros();
            let (count, bits, align) = (data.size / element, 8 * element, data.align);
            line!(self.out, "%{slot} = alloca [{count} x i{bits}], align {align}, addrspace(5)");
        }
    }

    /// The expression that gives the result, if there is one.
    pub(super) fn memory(&mut self, inst: &InstData) -> Option<String> {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.typed(arg)).collect();
        let result = inst.results.first().map(|&result| self.function.ty(result));
        let ty = result.map(spelled).unwrap_or_default();
        let volatile = |memory: Memory| if memory.volatile { "volatile " } else { "" };
        Some(match (&inst.op, &args[..]) {
            (Op::SlotAddress(slot), _) => format!("bitcast {ty} %{slot} to {ty}"),
            (Op::GlobalAddress(global), _) => format!("bitcast {ty} @.{global} to {ty}"),
            (Op::Offset, [pointer, _]) => {
                let (size, index) = self.scaled(inst.args[1]);
                format!("getelementptr inbounds [{size} x i8], {pointer}, {}", self.typed(index))
            }
            (Op::Select, [condition, a, b]) => format!("select {condition}, {a}, {b}"),
            (Op::Compare(op), [a, _]) => {
                format!("{} {a}, {}", predicate(*op), self.operand(inst.args[1]).name)
            }
            (Op::Cast(_), [x]) => match (self.function.ty(inst.args[0]).space(), result?.space()) {
                (None, _) => format!("inttoptr {x} to {ty}"),
                (_, None) => format!("ptrtoint {x} to {ty}"),
                (from, to) if from == to => format!("bitcast {x} to {ty}"),
                (Some(Space::Generic), _) | (_, Some(Space::Generic)) => {
                    format!("addrspacecast {x} to {ty}")
                }
                _ => format!(
                    "inttoptr i64 {} to {ty}",
                    self.temporary(format!("ptrtoint {x} to i64"))
                ),
            },
            (&Op::InSpace(space), _) => self.is_in_space(inst.args[0], space),
            (Op::Image(field), [image]) => {
                let place =
                    self.temporary(format!("getelementptr i8, {image}, i64 {}", field.offset()));
                format!("load {ty}, ptr addrspace(4) {place}")
            }
            (&Op::Load(memory), [pointer]) => {
                format!("load {}{ty}, {pointer}, align {}", volatile(memory), memory.align)
            }
            (Op::Atomic(op, within), [pointer, operand]) => {
                format!(
                    "atomicrmw {} {pointer}, {operand} {} monotonic",
                    atomic_name(*op),
                    scope(*within)
                )
            }
            (Op::CompareExchange(within), [pointer, expected, desired]) => {
                let within = scope(*within);
                let pair = format!(
                    "cmpxchg {pointer}, {expected}, {desired} {within} monotonic monotonic"
                );
                format!("extractvalue {{ {ty}, i1 }} {}, 0", self.temporary(pair))
            }
            (Op::AtomicLoad(within), [pointer]) => {
                let (within, align) = (scope(*within), result.map_or(4, Type::bytes));
                format!("load atomic {ty}, {pointer} {within} monotonic, align {align}")
            }
            (&Op::Store(memory), [pointer, value]) => {
                line!(
                    self.out,
                    "store {}{value}, {pointer}, align {}",
                    volatile(memory),
                    memory.align
                );
                return None;
            }
            (&Op::Reset(slot), _) => {
                let (start, size) =
                    (format!("%{slot}"), self.function.slots[slot].size.to_string());
                let args =
                    [("ptr addrspace(5)", &*start), ("i8", "0"), ("i64", &size), ("i1", "0")];
                let call = self.intrinsic("memset.p5.i64", "void", &args);
                line!(self.out, "{call}");
                return None;
            }
            (op, _) => unreachable!("{op:?} is not in portable IR"),
        })
    }

    /// A number of bytes as an element's size and an index.
    fn scaled(&self, bytes: Value) -> (u64, Value) {
        let split = self.function.producer(bytes).and_then(|inst| {
            let constant = self.function.as_const(*inst.args.get(1)?)?;
            match inst.op {
                Op::Binary(BinaryOp::Mul) if constant < 1 << 16 => Some((constant, inst.args[0])),
                Op::Binary(BinaryOp::Shl) if constant < 16 => Some((1 << constant, inst.args[0])),
                _ => None,
            }
        });
        split.unwrap_or((1, bytes))
    }

    fn is_in_space(&mut self, pointer: Value, space: Space) -> String {
        let pointer = self.operand(pointer).name;
        let [local, private] = ["amdgcn.is.shared", "amdgcn.is.private"]
            .map(|name| self.intrinsic(name, "i1", &[("ptr", &pointer)]));
        match space {
            Space::Local => local,
            Space::Private => private,
            _ => {
                let (local, private) = (self.temporary(local), self.temporary(private));
                format!("icmp eq i1 {local}, {private}")
            }
        }
    }
}
