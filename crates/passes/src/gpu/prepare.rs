//! What must be settled while a program's own functions can still be told from the library's.

use adamant_ir::{BinaryOp, Function, Native, Op, Type, Values};

use crate::edit::{becomes, expand_insts, types_of};

/// A GPU's atomics are relaxed, and the IR's are not.
pub fn fence_atomics(function: &mut Function) {
    expand_insts(function, |builder, inst| -> Option<Values> {
        let (Op::Atomic(_, scope) | Op::CompareExchange(scope) | Op::AtomicLoad(scope)) = inst.op
        else {
            return None;
        };
        builder.effect(Op::Fence(scope), &[]);
        let types = types_of(builder.function, &inst.results);
        let results = builder.inst(inst.op.clone(), &inst.args, &types);
        builder.effect(Op::Fence(scope), &[]);
        Some(results)
    });
}

/// Spends the 2.5 units in the last place that OpenCL allows a division of `float`s.
pub fn estimate_divisions(function: &mut Function) {
    expand_insts(function, |builder, inst| {
        (inst.op == Op::Binary(BinaryOp::FDiv) && builder.ty(inst.args[0]) == Type::F32)
            .then_some(())?;
        let divisor = builder.function.as_const(inst.args[1]);
        let inverse = divisor.map(|bits| f32::from_bits(bits as u32).recip());
        becomes(match inverse.filter(|inverse| inverse.is_normal()) {
            Some(inverse) => {
                builder.binary_const(BinaryOp::FMul, inst.args[0], inverse.to_bits().into())
            }
            None => builder.value(Op::Native(Native::Divide), &inst.args, Type::F32),
        })
    });
}
