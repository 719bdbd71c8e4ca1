//! Replaces generic pointers by pointers into the space that they are known to have.
//!
//! The built-in library takes generic pointers under every version of the language, but they are
//! slow on a GPU, and the first GCN chips have none.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    Builder, CastOp, Function, InstData, Op, SecondaryMap, Space, Type, Value, ValueDef, Values,
};

use crate::dead::remove_dead;

const GENERIC: Type = Type::ptr(Space::Generic);

/// For each generic pointer: its space, `Generic` if it may have several, or none if it is null.
type Spaces = SecondaryMap<Value, Option<Space>>;

pub fn resolve(function: &mut Function) {
    let cfg = Cfg::new(function);
    let spaces = infer(function, &cfg);
    let known = |value: Value| spaces[value].filter(|&space| space != Space::Generic);
    // Each such pointer gets a twin in its own space, and then what can use the twin does.
    let mut twins = SecondaryMap::<Value, Option<Value>>::new();
    let mut twinned_params = SecondaryMap::<_, Vec<(usize, Space)>>::new();
    for &block in cfg.order() {
        for (index, param) in function.blocks[block].params.clone().into_iter().enumerate() {
            if let Some(space) = known(param) {
                twins[param] = Some(function.add_param(block, Type::ptr(space)));
                twinned_params[block].push((index, space));
            }
        }
    }
    for &block in cfg.order() {
        for id in std::mem::take(&mut function.blocks[block].insts) {
            let inst = function.insts[id].clone();
            let builder = &mut Builder { function, block, loc: inst.loc };
            let space = inst.results.first().and_then(|&result| known(result));
            let space = space.or(inst.args.iter().find_map(|&arg| known(arg)));
            if let Some(space) = space {
                let is_own =
                    |arg| builder.ty(arg) != GENERIC || spaces[arg].is_none_or(|it| it == space);
                let are_all_own = inst.args.iter().copied().all(is_own);
                let args: Values = inst
                    .args
                    .iter()
                    .map(|&arg| twin(builder.function, &twins, arg, space))
                    .collect();
                match inst.op {
                    _ if inst.results.first().is_some_and(|&result| known(result).is_some()) => {
                        twins[inst.results[0]] = Some(match inst.op {
                            Op::Cast(_) => args[0],
                            op => builder.value(op, &args, Type::ptr(space)),
                        });
                    }
                    Op::InSpace(asked) => {
                        let holds =
                            asked == if space == Space::Constant { Space::Global } else { space };
                        let answer = builder.constant(Type::BOOL, holds.into());
                        let op = Op::Binary(adamant_ir::BinaryOp::And);
                        function.insts[id] = InstData { op, args: [answer; 2][..].into(), ..inst };
                    }
                    Op::Compare(_) | Op::Cast(_) if are_all_own => function.insts[id].args = args,
                    Op::Load(_)
                    | Op::Store(_)
                    | Op::Atomic(..)
                    | Op::AtomicLoad(_)
                    | Op::CompareExchange(_)
                        if known(inst.args[0]).is_some() =>
                    {
                        function.insts[id].args[0] = args[0];
                    }
                    _ => {}
                }
            }
            function.blocks[block].insts.push(id);
        }
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            for &(index, space) in &twinned_params[edge.block] {
                edge.args.push(twin(function, &twins, edge.args[index], space));
            }
        }
        function.blocks[block].terminator = terminator;
    }
    remove_dead(function);
}

fn twin(
    function: &mut Function,
    twins: &SecondaryMap<Value, Option<Value>>,
    value: Value,
    space: Space,
) -> Value {
    match twins[value] {
        Some(twin) => twin,
        None if function.ty(value) == GENERIC => function.constant(Type::ptr(space), 0),
        None => value,
    }
}

fn infer(function: &Function, cfg: &Cfg) -> Spaces {
    let mut spaces = Spaces::new();
    let space_of = |spaces: &Spaces, value| match function.def(value) {
        _ if function.ty(value) != GENERIC => function.ty(value).space().or(Some(Space::Generic)),
        ValueDef::Const(1..) | ValueDef::Param(Function::ENTRY) => Some(Space::Generic),
        _ => spaces[value],
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut join = |to: Value, from: Option<Value>| {
            let incoming = from.map_or(Some(Space::Generic), |from| space_of(&spaces, from));
            if function.ty(to) == GENERIC && incoming.is_some() && spaces[to] != incoming {
                let joined = if spaces[to].is_none() { incoming } else { Some(Space::Generic) };
                changed |= std::mem::replace(&mut spaces[to], joined) != joined;
            }
        };
        function.params().iter().for_each(|&param| join(param, None));
        for block in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in block.insts.iter().map(|&inst| &function.insts[inst]) {
                match inst.op {
                    Op::Offset | Op::Cast(CastOp::Bitcast) => {
                        join(inst.results[0], Some(inst.args[0]))
                    }
                    Op::Select => {
                        inst.args[1..].iter().for_each(|&arg| join(inst.results[0], Some(arg)))
                    }
                    _ => inst.results.iter().for_each(|&result| join(result, None)),
                }
            }
            for edge in block.terminator.edges() {
                let pairs = function.blocks[edge.block].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| join(param, Some(arg)));
            }
        }
    }
    spaces
}
