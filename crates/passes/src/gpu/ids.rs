//! Expresses a global id by what a thread knows: its place in its block, and its block's.

use adamant_ir::{
    BinaryOp, Builder, Compare, Function, Op, Query, Terminator, Type, Value, Values,
};

use super::GpuVariant;
use crate::edit::{becomes, expand_insts};

/// Ends at once the work-items that a regrouped launch has beyond its global size.
pub fn guard(function: &mut Function, variant: &GpuVariant) {
    let axes = (0..3).filter(|&axis| !variant.whole_groups[axis] && !variant.facts.unit_axes[axis]);
    let [body, exit] = [function.add_block(), function.add_block()];
    let entry = &mut function.blocks[Function::ENTRY];
    let insts = std::mem::take(&mut entry.insts);
    let terminator = std::mem::replace(&mut entry.terminator, Terminator::Return(Values::new()));
    (function.blocks[body].insts, function.blocks[body].terminator) = (insts, terminator);

    let builder = &mut Builder::new(function, Function::ENTRY);
    let mut is_inside = builder.constant(Type::BOOL, 1);
    for axis in axes.map(|axis| axis as u8) {
        let index = index(builder, axis, variant);
        let size = query(builder, Query::GlobalSize, axis, variant);
        let is_below = builder.compare(Compare::ULt, index, size);
        is_inside = builder.binary(BinaryOp::And, is_inside, is_below);
    }
    builder.branch(is_inside, body, exit);
}

pub fn lower(function: &mut Function, variant: &GpuVariant) {
    expand_insts(function, |builder, inst| match inst.op {
        Op::Query(Query::GlobalOffset, _) if variant.no_offset => {
            becomes(builder.constant(Type::I64, 0))
        }
        Op::Query(Query::GlobalId, axis) => {
            let mut id = index(builder, axis, variant);
            if !variant.no_offset {
                let offset = query(builder, Query::GlobalOffset, axis, variant);
                id = builder.binary(BinaryOp::Add, id, offset);
            }
            becomes(builder.resize(id, Type::I64, true))
        }
        _ => None,
    });
}

/// The global id without the launch's offset.
fn index(builder: &mut Builder, axis: u8, variant: &GpuVariant) -> Value {
    let [group, size, within] = [Query::GroupId, Query::EnqueuedLocalSize, Query::LocalId]
        .map(|asked| query(builder, asked, axis, variant));
    let first = builder.binary(BinaryOp::Mul, group, size);
    builder.binary(BinaryOp::Add, first, within)
}

/// In 32 bits where those suffice, since a GPU has no wider arithmetic.
fn query(builder: &mut Builder, query: Query, axis: u8, variant: &GpuVariant) -> Value {
    let answer = builder.value(Op::Query(query, axis), &[], Type::I64);
    builder.resize(answer, if variant.facts.small_ids { Type::I32 } else { Type::I64 }, false)
}
