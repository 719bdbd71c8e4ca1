//! Gives each thread several work-items, in lock-step (Magni, Dubach and O'Boyle, "A large-scale
//! cross-architecture evaluation of thread-coarsening", 2013).
//!
//! What the work-items share is then computed or loaded once, their other loads are in flight
//! together, and neighbouring accesses can be combined.
//!
//! Short branches become masks. A *guard*, which leaves the kernel before it has had any effect, stays
//! a branch: if a thread's work-items disagree there, they start again one after another. Any other
//! branch must be the same for all of them.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Block, Builder, Compare, Edge, Function, InstData, Op, Query, SecondaryMap,
    Terminator, Type, Value, Values,
};

use super::Coarsening;
use crate::edit::{add_block_with, types_of};
use crate::flatten::predicate;

/// Larger kernels have too few registers to spare.
const MOST_INSTRUCTIONS: usize = 8_000;

/// The kernel for a group of `threads` threads along the axis, if it can be coarsened. Its global ids
/// have been lowered, and its local size folded.
pub fn coarsen(kernel: &Function, coarsening: Coarsening, threads: u32) -> Option<Function> {
    let is_plain = |inst: &InstData| match inst.op {
        Op::Load(memory) | Op::Store(memory) => !memory.volatile,
        Op::SlotAddress(_) => false,
        Op::Barrier(_) => true,
        ref op => op.is_pure(),
    };
    let size = kernel.placed_insts().count() * usize::from(coarsening.items);
    (size <= MOST_INSTRUCTIONS && kernel.placed_insts().all(is_plain)).then_some(())?;

    let mut source = kernel.clone();
    let guards = find_guards(&source);
    predicate(&mut source, &guards);
    let cfg = Cfg::new(&source);
    let id = Op::Query(Query::LocalId, coarsening.axis);
    let varying = find_varying(&source, &cfg, &id);
    let conditions = source.blocks.values().flat_map(|block| block.terminator.operands());
    let diverging: Vec<Value> = conditions.copied().filter(|&it| varying[it]).collect();
    let uses = |guard: &Value| diverging.iter().filter(|&other| other == guard).count();
    diverging.iter().all(|it| guards.contains(it) && uses(it) == 1).then_some(())?;

    let mut function = source.blank();
    source.param_types().into_iter().for_each(|ty| _ = function.add_param(Function::ENTRY, ty));
    let [exit, restart] = [function.add_block(), function.add_block()];
    let copier = Copier { source: &source, cfg: &cfg, id, varying };
    let local_id = |builder: &mut Builder, item: Value| {
        let thread = builder.value(copier.id.clone(), &[], Type::I64);
        let thread = builder.resize(thread, Type::I32, false);
        let (major, minor, step) = match coarsening.adjacent {
            true => (thread, item, coarsening.items.into()),
            false => (item, thread, threads),
        };
        let first = builder.binary_const(BinaryOp::Mul, major, step.into());
        let id = builder.binary(BinaryOp::Add, first, minor);
        builder.resize(id, Type::I64, false)
    };

    let builder = &mut Builder::new(&mut function, Function::ENTRY);
    let items: Values =
        (0..coarsening.items).map(|it| builder.constant(Type::I32, it.into())).collect();
    let ids: Values = items.iter().map(|&item| local_id(builder, item)).collect();
    copier.copy(builder, &ids, exit, restart);

    let (header, item) = add_block_with(builder.function, &[Type::I32]);
    let latch = builder.add_block();
    builder.block = restart;
    builder.jump(Edge::new(header, &items[..1]));
    builder.block = header;
    let id = local_id(builder, item[0]);
    copier.copy(builder, &[id], latch, latch);
    builder.block = latch;
    let next = builder.binary_const(BinaryOp::Add, item[0], 1);
    let has_more = builder.compare_const(Compare::ULt, next, coarsening.items.into());
    builder.branch(has_more, Edge::new(header, &[next]), exit);
    Some(function)
}

/// Whether a block does nothing but return.
pub(super) fn is_exit(function: &Function, block: Block) -> bool {
    let onward = |block: &Block| match &function.blocks[*block].terminator {
        Terminator::Jump(edge) => Some(edge.block),
        _ => None,
    };
    let way = std::iter::successors(Some(block), onward).take(4).map(|it| &function.blocks[it]);
    way.take_while(|it| it.insts.is_empty())
        .any(|it| matches!(it.terminator, Terminator::Return(_)))
}

/// The condition of each guard. Work-items that wait for each other cannot run one after another.
fn find_guards(function: &Function) -> Vec<Value> {
    let mut guards = Vec::new();
    if function.placed_insts().any(|inst| matches!(inst.op, Op::Barrier(_))) {
        return guards;
    }
    let (cfg, mut block) = (Cfg::new(function), Function::ENTRY);
    loop {
        let data = &function.blocks[block];
        let mut onward = function.successors(block).filter(|&next| !is_exit(function, next));
        let (Some(next), None) = (onward.next(), onward.next()) else { return guards };
        if data.insts.iter().any(|&inst| function.insts[inst].op.has_effect()) {
            return guards;
        }
        guards.extend(data.terminator.operands());
        if cfg.predecessors(next).len() > 1 {
            return guards;
        }
        block = next;
    }
}

/// The values that differ among a thread's work-items, given that these all take the same path.
fn find_varying(function: &Function, cfg: &Cfg, id: &Op) -> SecondaryMap<Value, bool> {
    let mut varying = SecondaryMap::<Value, bool>::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                let varies = inst.op == *id || inst.args.iter().any(|&arg| varying[arg]);
                inst.results.iter().for_each(|&result| varying[result] = varies);
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
                    changed |= varying[arg] && !std::mem::replace(&mut varying[param], true);
                }
            }
        }
    }
    varying
}

struct Copier<'a> {
    source: &'a Function,
    cfg: &'a Cfg,
    /// The query that tells a thread's work-items apart.
    id: Op,
    varying: SecondaryMap<Value, bool>,
}

/// The copies of each value: one for each work-item, or one for all.
type Copies = SecondaryMap<Value, Values>;

impl Copier<'_> {
    /// Appends the kernel for the work-items with these ids. They go on at `done` when it returns,
    /// and at `restart` if only some pass a guard.
    fn copy(&self, builder: &mut Builder, ids: &[Value], done: Block, restart: Block) {
        let source = self.source;
        let count = |value: Value| if self.varying[value] { ids.len() } else { 1 };
        let (mut copies, mut blocks) = (Copies::new(), SecondaryMap::with_default(builder.block));
        for (&old, &new) in source.params().iter().zip(builder.function.params()) {
            copies[old].push(new);
        }
        for &block in &self.cfg.order()[1..] {
            blocks[block] = builder.add_block();
            for &param in &source.blocks[block].params {
                let add = |_| builder.function.add_param(blocks[block], source.ty(param));
                copies[param] = (0..count(param)).map(add).collect();
            }
        }

        for &block in self.cfg.order() {
            let data = &source.blocks[block];
            builder.block = blocks[block];
            for inst in data.insts.iter().map(|&inst| &source.insts[inst]) {
                self.copy_inst(builder, &mut copies, inst, ids);
            }
            let edges = data.terminator.edges().iter().map(|edge| {
                let pairs = source.blocks[edge.block].params.iter().zip(&edge.args);
                let each =
                    pairs.flat_map(|(&param, &arg)| (0..count(param)).map(move |it| (arg, it)));
                let args = each.map(|(arg, item)| self.get(builder, &copies, arg, item)).collect();
                Edge { block: blocks[edge.block], args }
            });
            let edges: Vec<Edge> = edges.collect();
            match (&data.terminator, &edges[..]) {
                (&Terminator::Branch(condition, ref old), [taken, other]) => {
                    let conditions: Values = (0..count(condition))
                        .map(|item| self.get(builder, &copies, condition, item))
                        .collect();
                    match conditions[..] {
                        [only] => builder.branch(only, taken.clone(), other.clone()),
                        _ if is_exit(source, old[0].block) => {
                            let passing: Values =
                                conditions.iter().map(|&it| builder.not(it)).collect();
                            guard(builder, &passing, other, done, restart);
                        }
                        _ => guard(builder, &conditions, taken, done, restart),
                    }
                }
                (_, [only]) => builder.jump(only.clone()),
                _ => builder.jump(done),
            }
        }
    }

    fn copy_inst(
        &self,
        builder: &mut Builder,
        copies: &mut Copies,
        inst: &InstData,
        ids: &[Value],
    ) {
        if inst.op == self.id {
            copies[inst.results[0]] = ids.into();
            return;
        }
        builder.loc = inst.loc;
        let types = types_of(self.source, &inst.results);
        let count = if inst.args.iter().any(|&arg| self.varying[arg]) { ids.len() } else { 1 };
        for item in 0..count {
            let args: Values =
                inst.args.iter().map(|&arg| self.get(builder, copies, arg, item)).collect();
            let results = builder.inst(inst.op.clone(), &args, &types);
            inst.results.iter().zip(results).for_each(|(&old, new)| copies[old].push(new));
        }
    }

    fn get(&self, builder: &mut Builder, copies: &Copies, value: Value, item: usize) -> Value {
        match self.source.as_const(value) {
            Some(bits) => builder.constant(self.source.ty(value), bits),
            None => copies[value][item % copies[value].len()],
        }
    }
}

fn guard(builder: &mut Builder, passing: &[Value], onward: &Edge, done: Block, restart: Block) {
    let join = |builder: &mut Builder, op| {
        passing[1..].iter().fold(passing[0], |joined, &next| builder.binary(op, joined, next))
    };
    let (all, otherwise) = (join(builder, BinaryOp::And), builder.add_block());
    builder.branch(all, onward.clone(), otherwise);
    builder.block = otherwise;
    let any = join(builder, BinaryOp::Or);
    builder.branch(any, restart, done);
}
