//! Removes what has no effect on a function's behaviour.

use adamant_ir::budget::spend;
use adamant_ir::cfg::Cfg;
use adamant_ir::{Block, Function, SecondaryMap, Value, ValueDef};

use crate::edit::{Substitution, clear_unreachable};

/// Removes unreachable blocks, block parameters that only ever take one value, and unused values.
pub fn remove_dead(function: &mut Function) {
    let cfg = Cfg::new(function);
    clear_unreachable(function, &cfg);
    let mut incoming = incoming_values(function, &cfg);
    let mut substitution = Substitution::default();
    if replace_trivial_params(function, &cfg, &mut incoming, &mut substitution) {
        substitution.apply(function);
    }

    let mut live = SecondaryMap::<Value, bool>::with_capacity(function.value_count());
    let mut work: Vec<Value> = Vec::new();
    for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
        let insts = data.insts.iter().map(|&inst| &function.insts[inst]);
        work.extend(insts.filter(|inst| inst.op.has_effect()).flat_map(|inst| &inst.args));
        work.extend(data.terminator.operands());
    }
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        match function.def(value) {
            ValueDef::Const(_) => {}
            ValueDef::Param(_) => {
                work.extend(incoming[value].iter().map(|&arg| substitution.resolve(arg)));
            }
            ValueDef::Result(inst) => work.extend(&function.insts[inst].args),
        }
    }

    for &block in cfg.order() {
        let insts = &function.insts;
        function.blocks[block].insts.retain(|&inst| {
            insts[inst].op.has_effect() || insts[inst].results.iter().any(|&result| live[result])
        });
        for index in 0..function.blocks[block].terminator.edges().len() {
            let edge = &function.blocks[block].terminator.edges()[index];
            let pairs = edge.args.iter().zip(&function.blocks[edge.block].params);
            let args = pairs.filter(|(_, param)| live[**param]).map(|(arg, _)| *arg).collect();
            function.blocks[block].terminator.edges_mut()[index].args = args;
        }
    }
    for &block in &cfg.order()[1..] {
        function.blocks[block].params.retain(|param| live[*param]);
    }
}

/// The argument that each edge gives to each block parameter.
pub(crate) fn incoming_values(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Vec<Value>> {
    let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in cfg.order().iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
        spend(edge.args.len() as u64);
        for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
            incoming[param].push(arg);
        }
    }
    incoming
}

fn replace_trivial_params(
    function: &Function,
    cfg: &Cfg,
    incoming: &mut SecondaryMap<Value, Vec<Value>>,
    substitution: &mut Substitution,
) -> bool {
    let params_of = |block: &Block| function.blocks[*block].params.iter().copied();
    let mut params: Vec<Value> = cfg.order()[1..].iter().flat_map(params_of).collect();
    let total = params.len();
    loop {
        let before = params.len();
        spend(before as u64);
        params.retain(|&param| {
            let args = incoming[param].iter().map(|&arg| substitution.resolve(arg));
            let mut others = args.filter(|&arg| arg != param);
            let only = others.next().filter(|&first| others.all(|arg| arg == first));
            only.inspect(|&value| substitution.insert(param, value)).is_none()
        });
        if params.len() == before {
            return params.len() < total;
        }
    }
}
