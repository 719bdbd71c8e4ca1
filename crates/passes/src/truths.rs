//! Gives the type `bool` back to block parameters that only hold zero or one.
//!
//! A `bool` variable is a byte in memory, and a vector of bytes makes a poor mask.

use adamant_ir::cfg::Cfg;
use adamant_ir::{BinaryOp, Builder, CastOp, Compare, Function, Op, Type, Value};
use rustc_hash::FxHashSet;

use crate::dead::incoming_values;
use crate::edit::Substitution;

/// The result needs simplifying.
pub fn narrow_truths(function: &mut Function) {
    let cfg = Cfg::new(function);
    let incoming = incoming_values(function, &cfg);
    let params = cfg.order()[1..].iter().flat_map(|&block| &function.blocks[block].params);
    let mut truths: FxHashSet<Value> =
        params.copied().filter(|&param| function.ty(param).is_int()).collect();
    loop {
        let holds =
            |param: &Value| incoming[*param].iter().all(|&arg| is_truth(function, &truths, arg, 4));
        let kept: FxHashSet<Value> = truths.iter().copied().filter(holds).collect();
        if std::mem::replace(&mut truths, kept).len() == truths.len() {
            break;
        }
    }

    for &block in cfg.order() {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            let params = function.blocks[edge.block].params.clone();
            for (arg, _) in
                edge.args.iter_mut().zip(params).filter(|(_, param)| truths.contains(param))
            {
                *arg = Builder::new(function, block).compare_const(Compare::Ne, *arg, 0);
            }
        }
        function.blocks[block].terminator = terminator;
    }
    let mut substitution = Substitution::default();
    for &block in cfg.order() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        for param in std::mem::take(&mut function.blocks[block].params) {
            if truths.contains(&param) {
                let (truth, ty) = (function.add_param(block, Type::BOOL), function.ty(param));
                substitution
                    .insert(param, Builder::new(function, block).cast(CastOp::ZExt, truth, ty));
            } else {
                function.blocks[block].params.push(param);
            }
        }
        function.blocks[block].insts.extend(insts);
    }
    substitution.apply(function);
}

fn is_truth(function: &Function, truths: &FxHashSet<Value>, value: Value, depth: u32) -> bool {
    if function.ty(value).is_bool() || truths.contains(&value) {
        return true;
    }
    let Some(inst) = function.producer(value).filter(|_| depth > 0) else {
        return function.as_const(value).is_some_and(|bits| bits <= 1);
    };
    use BinaryOp::{And, Or, Xor};
    matches!(
        inst.op,
        Op::Cast(CastOp::ZExt | CastOp::Trunc) | Op::Binary(And | Or | Xor) | Op::Select
    ) && inst.args.iter().all(|&arg| is_truth(function, truths, arg, depth - 1))
}
