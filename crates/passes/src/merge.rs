//! Lets lanes span work-groups that are too small to fill a vector.
//!
//! Programs tuned for CPUs often launch groups of one. If the groups share nothing, a run of them
//! is as good as one long group, once the kernel finds its place from its global id.

use adamant_ir::{BinaryOp, Isa, Module, Op, Query, Space, Type, Values};

use crate::edit::{becomes, expand_insts};
use crate::variant::Variant;

/// Rewrites the kernel, keeping its meaning, and gives the facts about a run of its groups.
pub fn merge_groups(module: &mut Module, variant: &Variant, isa: Isa) -> Option<Variant> {
    let [size, 1, 1] = variant.local_size? else { return None };
    let shares = module.functions.values().any(|function| {
        function.placed_insts().any(|inst| {
            let mut values = inst.args.iter().chain(&inst.results);
            values.any(|&value| function.ty(value).space() == Some(Space::Local))
                || matches!(inst.op, Op::SubGroupShuffle)
                || matches!(inst.op, Op::Barrier(_) if size > 1)
        }) || function
            .blocks
            .values()
            .flat_map(|block| block.terminator.uses())
            .any(|value| function.ty(value).space() == Some(Space::Local))
    });
    if shares || variant.unit_axes[0] || size >= isa.lanes().into() {
        return None;
    }
    for function in module.functions.values_mut() {
        expand_insts(function, |builder, inst| {
            let op = match inst.op {
                Op::Barrier(_) => return Some(Values::new()),
                Op::Query(Query::LocalSize, 0) | Op::Query(Query::MaxSubGroupSize, _) => {
                    return becomes(builder.constant(Type::I64, size.into()));
                }
                Op::Query(Query::LocalId, 0) => BinaryOp::URem,
                Op::Query(Query::GroupId, 0) => BinaryOp::UDiv,
                _ => return None,
            };
            let [id, offset] = [Query::GlobalId, Query::GlobalOffset]
                .map(|query| builder.value(Op::Query(query, 0), &[], Type::I64));
            let index = builder.binary(BinaryOp::Sub, id, offset);
            becomes(builder.binary_const(op, index, size.into()))
        });
    }
    Some(Variant { local_size: None, short_axes: [false, true, true], ..variant.clone() })
}
