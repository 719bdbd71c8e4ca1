//! Loads, stores and atomics. Plain accesses claim no alignment.

use adamant_ir::{AtomicOp, Memory, MemoryScope, Op, Space, Type};

use super::writer::{Named, Operand, Writer, line, mangled};

impl Writer {
    pub(super) fn access(
        &mut self,
        op: &Op,
        args: &[Operand],
        result: Option<Type>,
    ) -> Option<Operand> {
        let volatile = |memory: &Memory| if memory.volatile { "volatile " } else { "" };
        match (op, args, result) {
            (Op::Load(memory), [pointer], Some(ty)) => {
                let constant = pointer.ty.space() == Some(Space::Constant) && !memory.volatile;
                let note = if constant { ", !invariant.load !0" } else { "" };
                Some(self.assign(
                    ty,
                    format_args!(
                        "load {}{}, {pointer}, align 1{note}",
                        volatile(memory),
                        Named(ty)
                    ),
                ))
            }
            // `legalise` has tested the alignment.
            (Op::Store(Memory { streaming: true, align, .. }), [pointer, value], _) => {
                line!(self, "store {value}, {pointer}, align {align}, !nontemporal !1");
                None
            }
            (Op::Store(memory), [pointer, value], _) => {
                line!(self, "store {}{value}, {pointer}, align 1", volatile(memory));
                None
            }
            (Op::Load(_), [pointer, mask], Some(ty)) => {
                Some(self.masked_read("load", pointer.clone(), mask, ty))
            }
            (Op::Store(_), [pointer, value, mask], _) => {
                self.masked_write("store", pointer.clone(), value, mask)
            }
            (Op::Gather(_), [base, offsets, mask], Some(ty)) => {
                let pointers = self.offset(base, offsets, base.ty.with_lanes(ty.lanes));
                Some(self.masked_read("gather", pointers, mask, ty))
            }
            (Op::Scatter(_), [base, offsets, value, mask], _) => {
                let pointers = self.offset(base, offsets, base.ty.with_lanes(value.ty.lanes));
                self.masked_write("scatter", pointers, value, mask)
            }
            (Op::Atomic(op, _), [pointer, operand], Some(ty)) => Some(self.assign(
                ty,
                format_args!("atomicrmw {} {pointer}, {operand} seq_cst", atomic_name(*op)),
            )),
            (Op::CompareExchange(_), [pointer, expected, desired], Some(ty)) => {
                let pair = self.fresh();
                line!(self, "{pair} = cmpxchg {pointer}, {expected}, {desired} seq_cst seq_cst");
                Some(
                    self.assign(ty, format_args!("extractvalue {{ {}, i1 }} {pair}, 0", Named(ty))),
                )
            }
            (Op::AtomicLoad(_), [pointer], Some(ty)) => Some(self.assign(
                ty,
                format_args!("load atomic {}, {pointer} seq_cst, align {}", Named(ty), ty.bytes()),
            )),
            (Op::Prefetch, [pointer], _) => {
                let [read, keep, data] = [0, 3, 1].map(|bits| Operand::constant(Type::I32, bits));
                let call =
                    self.call_text("prefetch.p0", None, &[pointer.clone(), read, keep, data]);
                line!(self, "{call}");
                None
            }
            (Op::Fence(scope), [], _) => {
                let within = if *scope == MemoryScope::WorkGroup {
                    "syncscope(\"singlethread\") "
                } else {
                    ""
                };
                line!(self, "fence {within}seq_cst");
                None
            }
            _ => unreachable!("{op:?} is lowered before code generation"),
        }
    }

    fn masked_read(&mut self, kind: &str, place: Operand, mask: &Operand, ty: Type) -> Operand {
        let name = format!("masked.{kind}.{}.{}", mangled(ty), mangled(place.ty));
        let args =
            [place, Operand::constant(Type::I32, 1), self.truth(mask), Operand::constant(ty, 0)];
        self.intrinsic(&name, ty, &args)
    }

    fn masked_write(
        &mut self,
        kind: &str,
        place: Operand,
        value: &Operand,
        mask: &Operand,
    ) -> Option<Operand> {
        let name = format!("masked.{kind}.{}.{}", mangled(value.ty), mangled(place.ty));
        let args = [value.clone(), place, Operand::constant(Type::I32, 1), self.truth(mask)];
        let call = self.call_text(&name, None, &args);
        line!(self, "{call}");
        None
    }
}

pub(super) fn atomic_name(op: AtomicOp) -> String {
    match op {
        AtomicOp::Exchange => "xchg".into(),
        AtomicOp::SMin => "min".into(),
        AtomicOp::SMax => "max".into(),
        _ => op.to_string(),
    }
}
