//! The ways of making IR that every front end shares.

use adamant_ir::mark::Mark;
use adamant_ir::{
    BinaryOp, Block, Builder, Compare, Edge, FuncId, Function, Module, Op, Type, Value,
};
use rustc_hash::FxHashMap;

pub use crate::compute::{Lanes, Machine, reinterpret};

/// The most scalars that a copy moves one by one; more take a loop.
pub const UNROLLED_SCALARS: u64 = 64;

/// The most cases that are tested one after another.
const LINEAR_CASES: usize = 3;

/// The alignment of what lies at an offset from an address with this alignment.
pub fn align_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

/// The values from `first` to `last`, and where they lead.
#[derive(Clone, Copy)]
pub struct Case {
    pub first: u64,
    pub last: u64,
    pub target: Block,
}

/// Ends the block with a balanced tree of branches. The cases are in the order of `less`.
pub fn switch(builder: &mut Builder, value: Value, less: Compare, cases: &[Case], default: Block) {
    if cases.len() > LINEAR_CASES {
        let (low, high) = cases.split_at(cases.len() / 2);
        let [below, above] = std::array::from_fn(|_| builder.add_block());
        let is_below = builder.compare_const(less, value, high[0].first);
        builder.branch(is_below, below, above);
        for (block, half) in [(below, low), (above, high)] {
            builder.block = block;
            switch(builder, value, less, half, default);
        }
        return;
    }
    for case in cases {
        let matches = if case.first == case.last {
            builder.compare_const(Compare::Eq, value, case.first)
        } else {
            let distance = builder.binary_const(BinaryOp::Sub, value, case.first);
            builder.compare_const(Compare::ULe, distance, case.last.wrapping_sub(case.first))
        };
        let next = builder.add_block();
        builder.branch(matches, case.target, next);
        builder.block = next;
    }
    builder.jump(default);
}

/// Emits a loop over the offsets below `size`, in steps of so many bytes.
pub fn for_each_offset(
    builder: &mut Builder,
    size: Value,
    step: u64,
    body: impl FnOnce(&mut Builder, Value),
) {
    let [head, inside, exit] = std::array::from_fn(|_| builder.add_block());
    let offset = builder.function.add_param(head, Type::I64);
    let zero = builder.constant(Type::I64, 0);
    builder.jump(Edge::new(head, &[zero]));
    builder.block = head;
    let more = builder.compare(Compare::ULt, offset, size);
    builder.branch(more, inside, exit);
    builder.block = inside;
    body(builder, offset);
    let next = builder.binary_const(BinaryOp::Add, offset, step);
    builder.jump(Edge::new(head, &[next]));
    builder.block = exit;
}

/// The private memory that [`print`] takes for so many operands.
pub fn print_bytes(operands: usize) -> u64 {
    8 * operands.max(1) as u64
}

/// Emits a `printf` whose operands each have 64 bits.
pub fn print(builder: &mut Builder, format: Value, operands: &[Value]) -> Value {
    let slot = builder.function.add_slot(print_bytes(operands.len()), 8);
    let cells = builder.slot_address(slot);
    for (offset, &value) in (0..).step_by(8).zip(operands) {
        let cell = builder.offset_const(cells, offset);
        builder.store(cell, value);
    }
    builder.value(Op::Print, &[format, cells], Type::I32)
}

/// The functions that stand for a module's [marks](adamant_ir::mark).
#[derive(Default)]
pub struct Marker(FxHashMap<(Mark, Vec<Type>), FuncId>);

impl Marker {
    pub fn mark(&mut self, module: &mut Module, builder: &mut Builder, mark: Mark, args: &[Value]) {
        let params = args.iter().map(|&arg| builder.ty(arg)).collect();
        let function = *self.0.entry((mark, params)).or_insert_with_key(|(_, params)| {
            module.functions.push(Function::new(mark.function_name(), params, &[]))
        });
        builder.call(function, args, &[]);
    }
}
