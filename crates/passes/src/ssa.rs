//! Turning assignable variables into SSA values.
//!
//! This is the algorithm of Cytron, Ferrante, Rosen, Wegman and Zadeck (1991), semi-pruned: a
//! variable that is never read before it is assigned in the same block gets no block parameters.

use adamant_ir::budget::spend;
use adamant_ir::cfg::{Cfg, Dominators};
use adamant_ir::{Block, Function, SecondaryMap, Type, Value};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::loops::defining_blocks;
use crate::edit::{Substitution, clear_unreachable};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable);

#[derive(Clone)]
struct VariableData {
    ty: Type,
    assigned_in: SmallVec<[Block; 4]>,
    crosses_blocks: bool,
}

type Bindings = SecondaryMap<Block, Vec<(Variable, Value)>>;

/// Records reads and assignments, in their order within each block but in any order of blocks.
/// A variable that has not been assigned reads as zero.
#[derive(Default)]
pub struct Variables {
    variables: PrimaryMap<Variable, VariableData>,
    /// The latest value in each block, and whether the block has assigned it.
    latest: FxHashMap<(Variable, Block), (Value, bool)>,
    /// Stand-ins for the values that variables have on entry to a block.
    stand_ins: Bindings,
    /// Applied to the whole function at the end. It may name what [`Self::read`] returned.
    pub substitution: Substitution,
}

impl Variables {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableData {
            ty,
            assigned_in: SmallVec::new(),
            crosses_blocks: false,
        })
    }

    pub fn ty(&self, variable: Variable) -> Type {
        self.variables[variable].ty
    }

    pub fn assign(&mut self, variable: Variable, block: Block, value: Value) {
        if !matches!(self.latest.insert((variable, block), (value, true)), Some((_, true))) {
            self.variables[variable].assigned_in.push(block);
        }
    }

    /// Assigns at the very start of a block, ahead of what has been recorded for it.
    pub fn assign_on_entry(&mut self, variable: Variable, block: Block, value: Value) {
        let stand_ins = &mut self.stand_ins[block];
        if let Some(index) = stand_ins.iter().position(|&(read, _)| read == variable) {
            self.substitution.insert(stand_ins.swap_remove(index).1, value);
        }
        if !matches!(self.latest.get(&(variable, block)), Some((_, true))) {
            self.assign(variable, block, value);
        }
    }

    pub fn read(&mut self, function: &mut Function, variable: Variable, block: Block) -> Value {
        let entry = self.latest.entry((variable, block)).or_insert_with(|| {
            self.variables[variable].crosses_blocks = true;
            let stand_in = function.add_param(block, self.variables[variable].ty);
            function.blocks[block].params.pop();
            self.stand_ins[block].push((variable, stand_in));
            (stand_in, false)
        });
        entry.0
    }

    /// Adds the block parameters, once the control flow is complete.
    pub fn finish(mut self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        clear_unreachable(function, &cfg);
        let (params, assignments) = self.place_params(function, &cfg, &dominators);

        let mut current = SecondaryMap::<Variable, Option<Value>>::new();
        let mut undo: Vec<(Block, Variable, Option<Value>)> = Vec::new();
        for block in dominators.preorder(&cfg) {
            while let Some((_, variable, earlier)) =
                undo.pop_if(|(scope, ..)| !dominators.dominates(*scope, block))
            {
                current[variable] = earlier;
            }
            let mut bind = |current: &mut SecondaryMap<_, Option<Value>>, bindings: &Bindings| {
                for &(variable, value) in &bindings[block] {
                    undo.push((block, variable, current[variable].replace(value)));
                }
            };
            bind(&mut current, &params);
            for &(variable, stand_in) in &self.stand_ins[block] {
                let value =
                    current[variable].unwrap_or_else(|| function.constant(self.ty(variable), 0));
                self.substitution.insert(stand_in, value);
            }
            bind(&mut current, &assignments);
            for index in 0..function.blocks[block].terminator.edges().len() {
                let target = function.blocks[block].terminator.edges()[index].block;
                spend(4 * params[target].len() as u64);
                for &(variable, _) in &params[target] {
                    let value = current[variable]
                        .unwrap_or_else(|| function.constant(self.ty(variable), 0));
                    function.blocks[block].terminator.edges_mut()[index].args.push(value);
                }
            }
        }
        self.substitution.apply(function);
    }

    /// The new parameters of each block, and the last value that it assigns to each variable.
    fn place_params(
        &self,
        function: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
    ) -> (Bindings, Bindings) {
        let frontiers = dominance_frontiers(cfg, dominators);
        let (mut params, mut assignments) = (Bindings::new(), Bindings::new());
        for (variable, data) in self.variables.iter().filter(|(_, data)| data.crosses_blocks) {
            let mut work = data.assigned_in.clone();
            for &block in &work {
                assignments[block].push((variable, self.latest[&(variable, block)].0));
            }
            while let Some(block) = work.pop() {
                spend(frontiers[block].len() as u64);
                for &join in &frontiers[block] {
                    if params[join].last().is_none_or(|&(last, _)| last != variable) {
                        params[join].push((variable, function.add_param(join, data.ty)));
                        work.push(join);
                    }
                }
            }
        }
        (params, assignments)
    }
}

fn dominance_frontiers(
    cfg: &Cfg,
    dominators: &Dominators,
) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in cfg.order() {
        for &from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                spend(1);
                frontiers[block].push(join);
                runner = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// Variables that stand for SSA values, so that a value can be given further definitions.
#[derive(Default)]
pub struct Redefinitions {
    pub variables: Variables,
    /// Each value that has a variable, with the block of its original definition.
    pub rerouted: Vec<(Value, Block, Variable)>,
}

impl Redefinitions {
    /// Makes a use read a variable wherever `reroute(value, defining block, using block)` holds.
    /// It is not asked about uses in the defining block.
    pub fn new(
        function: &mut Function,
        blocks: &[Block],
        mut reroute: impl FnMut(Value, Block, Block) -> bool,
    ) -> Self {
        let home_of = defining_blocks(function);
        let mut this = Self::default();
        let mut known = FxHashMap::default();
        for &block in blocks {
            let mut map = |function: &mut Function, value: Value| match home_of(function, value) {
                Some(home) if home != block && reroute(value, home, block) => {
                    let variable = *known.entry(value).or_insert_with(|| {
                        let variable = this.variables.declare(function.ty(value));
                        this.variables.assign(variable, home, value);
                        this.rerouted.push((value, home, variable));
                        variable
                    });
                    this.variables.read(function, variable, block)
                }
                _ => value,
            };
            for inst in function.blocks[block].insts.clone() {
                for index in 0..function.insts[inst].args.len() {
                    let arg = function.insts[inst].args[index];
                    function.insts[inst].args[index] = map(function, arg);
                }
            }
            let mut terminator = function.blocks[block].terminator.clone();
            terminator.map_uses(|value| map(function, value));
            function.blocks[block].terminator = terminator;
        }
        this
    }
}

/// Restores SSA form after edges have moved, so that definitions dominate their uses again.
pub fn repair(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let broken = |_, home, user| !dominators.dominates(home, user);
    Redefinitions::new(function, cfg.order(), broken).variables.finish(function);
}
