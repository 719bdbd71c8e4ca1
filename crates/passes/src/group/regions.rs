//! Cuts a kernel at its barriers.
//!
//! A region is all that a work-item can run from the kernel's start, or from one barrier, until it
//! meets a barrier or returns. Values that live across a barrier are recomputed if they follow
//! cheaply from the work-item's ids, and are otherwise *carried*: saved by `Suspend` and read back
//! by `Restore`.

use adamant_ir::budget::{MAKING, spend};
use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Block, Builder, Edge, Function, Op, SecondaryMap, Terminator, Type, Value, ValueDef,
    Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::loops::defining_blocks;
use crate::canonical::merge_returns;
use crate::edit::{add_block_with, expand_insts, types_of};
use crate::ssa::{Variable, Variables};

/// The most instructions spent on recomputing one value.
const RECOMPUTED: u32 = 16;

/// The number of the carried truth value that says that a work-item has not returned.
pub const ALIVE: u32 = 0;
/// The region of a `Suspend` that only saves. The first region is never resumed.
pub const NOWHERE: u32 = 0;

pub struct Region {
    pub function: Function,
    /// The regions that may follow, with [`NOWHERE`] for the end of the kernel.
    pub next: Vec<u32>,
}

pub struct Split {
    pub regions: Vec<Region>,
    /// The type of each carried value.
    pub carried: Vec<Type>,
    /// Whether private memory must outlive a call of a region's code.
    pub slots_in_frames: bool,
}

pub fn split(kernel: &Function) -> Split {
    let mut source = kernel.clone();
    let mut starts = vec![Function::ENTRY];
    if source.placed_insts().any(|inst| matches!(inst.op, Op::Barrier(_))) {
        expand_insts(&mut source, |builder, inst| {
            let Op::Barrier(_) = inst.op else { return None };
            let start = builder.add_block();
            builder.jump(start);
            builder.block = start;
            starts.push(start);
            Some(Values::new())
        });
    }
    if starts.len() == 1 {
        merge_returns(&mut source);
        return Split {
            regions: vec![Region { function: source, next: vec![NOWHERE] }],
            carried: Vec::new(),
            slots_in_frames: false,
        };
    }

    let cfg = Cfg::new(&source);
    starts.retain(|&start| cfg.is_reachable(start));
    let mut cutter = Cutter {
        source: &source,
        numbers: starts.iter().zip(0..).map(|(&start, number)| (start, number)).collect(),
        live: SecondaryMap::new(),
        recomputable: recomputable(&source, &cfg),
        carried: FxHashMap::default(),
        types: vec![Type::BOOL],
    };
    cutter.find_live_values(&cfg);
    let extents: Vec<_> = starts.iter().map(|&start| cutter.extent(start)).collect();
    let tracks_alive = extents.iter().any(Extent::may_lose_items);
    let regions = extents.into_iter().map(|extent| cutter.copy(extent, tracks_alive)).collect();
    Split { regions, carried: cutter.types, slots_in_frames: true }
}

/// Whether each value follows from the kernel's parameters and inputs in a few instructions.
fn recomputable(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    function.params().iter().for_each(|&param| costs[param] = Some(0));
    for &inst in cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
        let inst = &function.insts[inst];
        if inst.op.is_pure() {
            let own = match inst.op {
                Op::Binary(FDiv | SDiv | SRem | UDiv | URem) => 6,
                Op::Cast(_) => 0,
                _ => u32::from(!inst.args.is_empty()),
            };
            let cost = |&arg: &Value| function.as_const(arg).map(|_| 0).or(costs[arg]);
            let total = inst.args.iter().map(cost).sum::<Option<u32>>().map(|args| args + own);
            costs[inst.results[0]] = total.filter(|&total| total <= RECOMPUTED);
        }
    }
    let mut answers = SecondaryMap::new();
    costs.iter().for_each(|(value, cost)| answers[value] = cost.is_some());
    answers
}

struct Extent {
    /// In reverse postorder from the region's start.
    blocks: Vec<Block>,
    next: Vec<u32>,
}

impl Extent {
    fn may_lose_items(&self) -> bool {
        self.next.len() > 1 && self.next.contains(&NOWHERE)
    }
}

struct Cutter<'a> {
    source: &'a Function,
    /// The region that begins at each block.
    numbers: FxHashMap<Block, u32>,
    /// The carried values that are live at the start of each region.
    live: SecondaryMap<Block, Vec<Value>>,
    recomputable: SecondaryMap<Value, bool>,
    carried: FxHashMap<Value, u32>,
    types: Vec<Type>,
}

impl Cutter<'_> {
    /// Walks back from the uses of each value to its definition.
    fn find_live_values(&mut self, cfg: &Cfg) {
        let source = self.source;
        let home_of = defining_blocks(source);
        let mut users = SecondaryMap::<Value, Vec<Block>>::new();
        for &block in cfg.order() {
            let data = &source.blocks[block];
            let args = data.insts.iter().flat_map(|&inst| source.insts[inst].args.iter().copied());
            for value in
                args.chain(data.terminator.uses()).filter(|&value| !self.recomputable[value])
            {
                if home_of(source, value).is_some_and(|home| home != block) {
                    users[value].push(block);
                }
            }
        }
        let mut visited = SecondaryMap::<Block, Option<Value>>::new();
        for (value, work) in users.iter_mut() {
            while let Some(block) = work.pop() {
                if Some(block) == home_of(source, value)
                    || visited[block].replace(value) == Some(value)
                {
                    continue;
                }
                spend(1);
                work.extend(cfg.predecessors(block));
                if self.numbers.contains_key(&block) {
                    self.live[block].push(value);
                    self.carried.entry(value).or_insert_with(|| {
                        self.types.push(source.ty(value));
                        self.types.len() as u32 - 1
                    });
                }
            }
        }
    }

    fn extent(&self, start: Block) -> Extent {
        let mut extent = Extent { blocks: Vec::new(), next: Vec::new() };
        let mut seen = FxHashSet::default();
        let mut stack = vec![(start, self.source.successors(start))];
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if self.numbers.contains_key(&next) => {
                    extent.next.push(self.numbers[&next])
                }
                Some(next) if seen.insert(next) => stack.push((next, self.source.successors(next))),
                Some(_) => {}
                None => {
                    if let Terminator::Return(_) = self.source.blocks[*block].terminator {
                        extent.next.push(NOWHERE);
                    }
                    extent.blocks.push(*block);
                    stack.pop();
                }
            }
        }
        spend(4 * extent.blocks.len() as u64);
        extent.blocks.reverse();
        extent
    }

    fn copy(&self, mut extent: Extent, tracks_alive: bool) -> Region {
        let (source, start) = (self.source, extent.blocks[0]);
        let mut function = source.blank();
        spend(MAKING * source.slots.len() as u64);
        function.slots = source.slots.clone();
        let mut copy = RegionCopy {
            cutter: self,
            values: FxHashMap::default(),
            in_block: FxHashMap::default(),
            changing: FxHashMap::default(),
            variables: Variables::default(),
        };
        for &param in source.params() {
            copy.values.insert(param, function.add_param(Function::ENTRY, source.ty(param)));
        }
        let blocks: FxHashMap<Block, Block> =
            extent.blocks.iter().map(|&block| (block, function.add_block())).collect();
        let (exit, alive) = add_block_with(&mut function, &[Type::BOOL]);
        let [dead, living] =
            [0, 1].map(|bit| Edge::new(exit, &[function.constant(Type::BOOL, bit)]));

        let mut builder = Builder::new(&mut function, exit);
        if tracks_alive && (extent.may_lose_items() || start == Function::ENTRY) {
            builder.effect(Op::Suspend { region: NOWHERE, saved: [ALIVE].into() }, &alive);
        }
        builder.block = Function::ENTRY;
        let defined = defined_in(source, &extent.blocks);
        for &value in self.live[start].iter().filter(|value| defined.contains(value)) {
            let restored = copy.restore(&mut builder, value);
            let variable = copy.variables.declare(source.ty(value));
            copy.variables.assign(variable, Function::ENTRY, restored);
            copy.changing.insert(value, variable);
        }
        if tracks_alive && start != Function::ENTRY {
            let alive = builder.value(Op::Restore(ALIVE), &[], Type::BOOL);
            builder.branch(alive, blocks[&start], dead.clone());
        } else {
            builder.jump(blocks[&start]);
        }

        for &block in &extent.blocks {
            builder.block = blocks[&block];
            copy.contents(&mut builder, block);
            let mut terminator = source.blocks[block].terminator.clone();
            match &terminator {
                Terminator::Return(_) => terminator = Terminator::Jump(dead.clone()),
                Terminator::Jump(edge) if self.numbers.contains_key(&edge.block) => {
                    copy.suspend(&mut builder, edge.block, &defined);
                    terminator = Terminator::Jump(living.clone());
                }
                _ => {
                    terminator.map_uses(|value| copy.value(&mut builder, value));
                    terminator
                        .edges_mut()
                        .iter_mut()
                        .for_each(|edge| edge.block = blocks[&edge.block]);
                }
            }
            builder.loc = source.blocks[block].loc;
            builder.terminate(terminator);
        }
        copy.variables.finish(&mut function);
        extent.next.sort_unstable();
        extent.next.dedup();
        Region { function, next: extent.next }
    }
}

fn defined_in(function: &Function, blocks: &[Block]) -> FxHashSet<Value> {
    let definitions = |&block: &Block| {
        let data = &function.blocks[block];
        data.params.iter().chain(data.insts.iter().flat_map(|&inst| &function.insts[inst].results))
    };
    blocks.iter().flat_map(definitions).copied().collect()
}

struct RegionCopy<'a> {
    cutter: &'a Cutter<'a>,
    /// Copies of the values that are defined in the region before any use.
    values: FxHashMap<Value, Value>,
    /// Values recomputed or restored for the current block. Doing so where they are used keeps them
    /// out of registers, and off the paths that do not need them.
    in_block: FxHashMap<Value, Value>,
    /// Values that arrive from before the barrier, and that a loop defines anew.
    changing: FxHashMap<Value, Variable>,
    variables: Variables,
}

impl RegionCopy<'_> {
    fn contents(&mut self, builder: &mut Builder, block: Block) {
        let source = self.cutter.source;
        self.in_block.clear();
        for &param in source.blocks[block].params.iter().filter(|_| block != Function::ENTRY) {
            let copy = builder.function.add_param(builder.block, source.ty(param));
            self.define(builder.block, param, copy);
        }
        for inst in source.blocks[block].insts.iter().map(|&inst| &source.insts[inst]) {
            if inst.results.first().is_some_and(|&result| self.cutter.recomputable[result]) {
                continue;
            }
            builder.loc = inst.loc;
            let args: Values = inst.args.iter().map(|&arg| self.value(builder, arg)).collect();
            let results = builder.inst(inst.op.clone(), &args, &types_of(source, &inst.results));
            inst.results
                .iter()
                .zip(results)
                .for_each(|(&old, new)| self.define(builder.block, old, new));
        }
    }

    fn define(&mut self, block: Block, old: Value, new: Value) {
        match self.changing.get(&old) {
            Some(&variable) => self.variables.assign(variable, block, new),
            None => drop(self.values.insert(old, new)),
        }
    }

    fn restore(&self, builder: &mut Builder, value: Value) -> Value {
        builder.value(Op::Restore(self.cutter.carried[&value]), &[], self.cutter.source.ty(value))
    }

    fn value(&mut self, builder: &mut Builder, value: Value) -> Value {
        let source = self.cutter.source;
        if let Some(&copy) = self.values.get(&value).or(self.in_block.get(&value)) {
            return copy;
        }
        if let Some(&variable) = self.changing.get(&value) {
            return self.variables.read(builder.function, variable, builder.block);
        }
        let copy = match source.def(value) {
            ValueDef::Const(bits) => builder.constant(source.ty(value), bits),
            ValueDef::Result(inst) if self.cutter.recomputable[value] => {
                let inst = &source.insts[inst];
                let args: Values = inst.args.iter().map(|&arg| self.value(builder, arg)).collect();
                builder.value(inst.op.clone(), &args, source.ty(value))
            }
            _ => self.restore(builder, value),
        };
        self.in_block.insert(value, copy);
        copy
    }

    /// Saves what is live after a barrier, unless it is still saved from before.
    fn suspend(&mut self, builder: &mut Builder, start: Block, defined: &FxHashSet<Value>) {
        let cutter = self.cutter;
        let saved = || cutter.live[start].iter().filter(|value| defined.contains(value));
        let args: Values = saved().map(|&value| self.value(builder, value)).collect();
        let saved = saved().map(|value| cutter.carried[value]).collect();
        builder.effect(Op::Suspend { region: cutter.numbers[&start], saved }, &args);
    }
}
