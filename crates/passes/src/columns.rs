//! Speeds up loops in which each work-item walks down a column of memory that is not in cache.
//!
//! Neighbouring work-items read a row together, but a chunk takes only a short piece of each row
//! before it jumps to the next, which no hardware prefetcher follows. Where little state lives
//! across trips, a barrier on the back edge makes the whole group finish one row first. Otherwise
//! each access prefetches for a later chunk.

use adamant_ir::{BinaryOp, Block, Builder, Function, Op, Space, Value, ValueDef};
use rustc_hash::FxHashMap;

use crate::addresses::Sum;
use crate::analysis::loops::{Loops, defining_blocks};
use crate::analysis::pointers::{access, split_constant};
use crate::canonical::close_loops;
use crate::edit::{BARRIER, expand_insts};
use crate::variant::Variant;
use crate::vectorise::{Packing, Shapes};

/// A step of under this many bytes slides along a row.
const ROW_BYTES: u64 = 1024;
/// The least distance of a prefetch, in bytes along the row.
const AHEAD: u64 = 256;
/// The most values of each work-item that are saved and restored on every trip.
const MOST_CARRIED: usize = 6;

/// `is_regrouped` says that the kernel has no barrier and cannot tell how it is grouped.
/// Returns whether it found such a loop.
pub fn walk_rows(
    kernel: &mut Function,
    variant: &Variant,
    packing: Packing,
    is_regrouped: bool,
) -> bool {
    let loops = close_loops(kernel);
    let shapes = Shapes::of_kernel(kernel, &loops, packing);
    let all_axes =
        (0..3).filter(|&axis| !variant.unit_axes[axis]).fold(0, |axes, axis| axes | 1 << axis);

    let (mut distances, mut found) = (FxHashMap::default(), false);
    let mut may_interchange = is_regrouped && kernel.slots.is_empty();
    for header in loops.headers().filter(|&header| loops.parent(header).is_none()) {
        let walk = Walk { function: kernel, loops: &loops, shapes: &shapes, header };
        let columns = walk.columns();
        // What work-items along another axis read too is in cache after the first of them.
        if columns.is_empty()
            || columns.iter().any(|&(pointer, _)| shapes.of(pointer).axes & all_axes != all_axes)
        {
            continue;
        }
        found = true;
        if may_interchange && walk.carries_little() {
            // Work-items that have left one such loop would meet the others at another barrier.
            may_interchange = false;
            Builder::new(kernel, loops.latch(header)).effect(BARRIER, &[]);
            continue;
        }
        let row = packing.chunk()[usize::from(packing.lane_axis)];
        for (pointer, stride) in columns {
            distances.insert(split_constant(kernel, pointer).0, AHEAD.max(row * stride));
        }
    }
    expand_insts(kernel, |builder, inst| {
        let (base, _) = split_constant(builder.function, access(builder.function, inst)?.0);
        let ahead = builder.offset_const(base, distances.remove(&base)? as i64);
        builder.effect(Op::Prefetch, &[ahead]);
        None
    });
    found
}

struct Walk<'a> {
    function: &'a Function,
    loops: &'a Loops,
    shapes: &'a Shapes,
    header: Block,
}

impl Walk<'_> {
    fn insts(&self) -> impl Iterator<Item = &adamant_ir::InstData> {
        let insts = self
            .loops
            .blocks(self.header)
            .iter()
            .flat_map(|&block| &self.function.blocks[block].insts);
        insts.map(|&inst| &self.function.insts[inst])
    }

    /// The pointers that take long steps from trip to trip, each with its stride between lanes.
    fn columns(&self) -> Vec<(Value, u64)> {
        let function = self.function;
        if self.loops.blocks(self.header)[1..].iter().any(|&block| self.loops.is_header(block)) {
            return Vec::new();
        }
        let column = |(pointer, _)| {
            let stride = self
                .shapes
                .of(pointer)
                .lanes
                .likely()
                .filter(|stride| (1..=64).contains(stride))?;
            let is_far =
                matches!(function.ty(pointer).space(), Some(Space::Global | Space::Constant))
                    && Sum::of_pointer(function, pointer, pointer)
                        .terms()
                        .any(|(value, factor)| value != pointer && self.leaps(value, factor, 4));
            is_far.then_some((pointer, stride as u64))
        };
        self.insts().filter_map(|inst| access(function, inst)).filter_map(column).collect()
    }

    /// Whether `factor × value` may change by a row or more in one trip.
    fn leaps(&self, value: Value, factor: i32, depth: u32) -> bool {
        let function = self.function;
        let Some(index) =
            function.blocks[self.header].params.iter().position(|&param| param == value)
        else {
            let Some(inst) = function.producer(value).filter(|inst| depth > 0 && inst.op.is_pure())
            else {
                return false;
            };
            let factor = if inst.op == Op::Binary(BinaryOp::Mul) { i32::MAX } else { factor };
            return inst.args.iter().any(|&arg| self.leaps(arg, factor, depth - 1));
        };
        let Some((_, next)) = self.loops.back_edge(function, self.header, index) else {
            return false;
        };
        let step = function
            .producer(next)
            .filter(|inst| inst.args.first() == Some(&value))
            .and_then(|inst| {
                let step = *inst.args.get(1)?;
                Some(function.ty(step).signed(function.as_const(step)?).unsigned_abs())
            });
        step.is_none_or(|step| step.saturating_mul(factor.unsigned_abs().into()) >= ROW_BYTES)
    }

    fn carries_little(&self) -> bool {
        let (function, home_of) = (self.function, defining_blocks(self.function));
        let from_before = |&value: &Value| {
            function.def(value) != ValueDef::Param(Function::ENTRY)
                && home_of(function, value)
                    .is_some_and(|home| !self.loops.contains(self.header, home))
        };
        let used = self.insts().flat_map(|inst| &inst.args).copied().filter(from_before);
        let mut carried: Vec<Value> =
            used.chain(function.blocks[self.header].params.iter().copied()).collect();
        carried.retain(|&value| self.shapes.of(value).is_varying());
        carried.sort_unstable();
        carried.dedup();
        carried.len() <= MOST_CARRIED
    }
}
