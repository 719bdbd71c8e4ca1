//! Lets stores to buffers that a kernel never reads bypass the cache.
//!
//! A plain store first reads its cache line from memory, so it costs twice the traffic.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Builder, Compare, Function, Memory, MemoryScope, Op, Space, Terminator, Type, Value,
    Values,
};
use rustc_hash::FxHashSet;

use crate::analysis::pointers::{Origins, access};
use crate::edit::{Structured, expand_insts};

/// The narrowest vector that x86 can stream.
const LEAST_BYTES: u64 = 16;

/// Whether a kernel has such stores. They get the hint if `mark` is set.
pub fn find_outputs(kernel: &mut Function, mark: bool) -> bool {
    let origins = Origins::new(kernel);
    let reads = kernel.placed_insts().filter(|inst| !inst.results.is_empty());
    let read: FxHashSet<_> =
        reads.filter_map(|inst| origins.object(access(kernel, inst)?.0)).collect();
    let mut found = false;
    for inst in kernel.blocks.values().flat_map(|block| &block.insts) {
        let pointer = kernel.insts[*inst].args.first().copied();
        let is_output = pointer.is_some_and(|pointer| {
            kernel.ty(pointer).space() == Some(Space::Global)
                && origins.object(pointer).is_some_and(|object| !read.contains(&object))
        });
        if let Op::Store(Memory { volatile: false, streaming, .. }) = &mut kernel.insts[*inst].op
            && is_output
        {
            (found, *streaming) = (true, mark);
        }
    }
    found
}

/// Keeps the hint only on whole vectors, behind a test that they are aligned.
pub fn settle(function: &mut Function, register_bytes: u64) {
    let mut streams = false;
    expand_insts(function, |builder, inst| {
        let Op::Store(memory @ Memory { streaming: true, .. }) = inst.op else { return None };
        let ty = builder.ty(inst.args[1]);
        let bytes = (ty.bytes() * u64::from(ty.lanes)).min(register_bytes);
        let plain = |builder: &mut Builder| {
            builder.inst(Op::Store(Memory { streaming: false, ..memory }), &inst.args, &[])
        };
        if inst.args.len() > 2 || bytes < LEAST_BYTES {
            return Some(plain(builder));
        }
        streams = true;
        let (aligned, hinted) =
            (is_aligned(builder, inst.args[0], bytes), Memory { align: bytes as u8, ..memory });
        Some(builder.choose(
            aligned,
            |builder| -> Values { builder.inst(Op::Store(hinted), &inst.args, &[]) },
            plain,
        ))
    });
    // Other threads see such stores in no particular order until a fence.
    for &block in Cfg::new(function).order().iter().filter(|_| streams) {
        if let Terminator::Return(_) = function.blocks[block].terminator {
            Builder::new(function, block).effect(Op::Fence(MemoryScope::System), &[]);
        }
    }
}

fn is_aligned(builder: &mut Builder, pointer: Value, bytes: u64) -> Value {
    let address = builder.bitcast(pointer, Type::I64);
    let excess = builder.binary_const(BinaryOp::And, address, bytes - 1);
    builder.compare_const(Compare::Eq, excess, 0)
}
