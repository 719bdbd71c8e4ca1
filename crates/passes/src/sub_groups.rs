//! Shows the vectoriser that a packet is a sub-group.
//!
//! Such a packet starts at a multiple of its size. So the low bits of a local id are the lane, which
//! makes most shuffles constant, and its high bits are the same in all lanes.

use adamant_ir::{BinaryOp, Function, Op, Query, Type, Value};

use crate::abi::SUB_GROUP_SIZE;
use crate::addresses::Sum;
use crate::edit::{becomes, expand_insts};

/// Makes the size of sub-groups a constant.
pub fn fix_size(function: &mut Function, size: u64) {
    expand_insts(function, |builder, inst| match inst.op {
        Op::Query(Query::MaxSubGroupSize, _) => becomes(builder.constant(Type::I64, size)),
        _ => None,
    });
}

/// The kernel's lanes must be sub-groups that lie along the first axis.
pub fn expose_lanes(kernel: &mut Function) {
    expand_insts(kernel, |builder, inst| {
        let (&Op::Binary(op), &[id, operand]) = (&inst.op, &inst.args[..]) else { return None };
        let (ty, constant) = (builder.ty(id), builder.function.as_const(operand)?);
        let takes_lane = op == BinaryOp::And && constant < SUB_GROUP_SIZE.into();
        let drops_lane = op == BinaryOp::LShr
            && (SUB_GROUP_SIZE.ilog2().into()..ty.bits().into()).contains(&constant);
        if !(takes_lane || drops_lane) || ty.bits() < 32 || !ends_in_lane(builder.function, id) {
            return None;
        }
        let lane = builder.value(Op::LaneIndex, &[], ty);
        let kept = if takes_lane { lane } else { builder.binary(BinaryOp::Sub, id, lane) };
        becomes(builder.binary(op, kept, operand))
    });
}

/// Whether a value is the first local id plus whole sub-groups.
fn ends_in_lane(function: &Function, value: Value) -> bool {
    let (sum, size) = (Sum::of_integer(function, value), i32::from(SUB_GROUP_SIZE));
    let is_id =
        |term| function.producer(term).is_some_and(|it| it.op == Op::Query(Query::LocalId, 0));
    let mut odd_terms = sum.terms().filter(|(_, factor)| factor % size != 0);
    sum.constant() % size == 0
        && odd_terms.next().is_some_and(|(term, factor)| factor == 1 && is_id(term))
        && odd_terms.next().is_none()
}
