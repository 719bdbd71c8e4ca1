//! Undoes the elimination of partial redundancy.
//!
//! An optimiser that finds a sum on one path to a join computes it on the other paths too, and
//! merges the copies with a phi. That hides the sum: after a branch on which work-items differ, an
//! index no longer has a stride, and after a barrier it cannot be recomputed. So a parameter that is
//! given the same expression on every edge becomes that expression again.

use adamant_ir::budget::spend;
use adamant_ir::cfg::Cfg;
use adamant_ir::{Function, Inst, Loc, Op, SecondaryMap, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many instructions back the copies are compared.
const DEPTH: u32 = 6;

/// What each edge into a block gives for one parameter.
type Incoming = SmallVec<[Value; 2]>;

enum Expression {
    /// A value that every edge has, or a parameter of the block.
    Shared(Value),
    Computed(Op, Vec<Expression>, Type, Loc),
}

impl Expression {
    fn emit(
        self,
        function: &mut Function,
        replacements: &FxHashMap<Value, Value>,
        insts: &mut Vec<Inst>,
    ) -> Value {
        match self {
            Self::Shared(value) => *replacements.get(&value).unwrap_or(&value),
            Self::Computed(op, operands, ty, loc) => {
                let args = operands.into_iter().map(|it| it.emit(function, replacements, insts));
                let args = Values::from_iter(args);
                let inst = function.add_inst(op, &args, &[ty], loc);
                insts.push(inst);
                function.insts[inst].results[0]
            }
        }
    }
}

struct Join<'f> {
    function: &'f Function,
    params: FxHashMap<&'f [Value], Value>,
}

impl Join<'_> {
    fn common(&self, copies: &[Value], depth: u32) -> Option<Expression> {
        spend(copies.len() as u64);
        let first = self.function.producer(copies[0]).filter(|it| it.op.is_pure() && depth > 0)?;
        let ty = self.function.ty(copies[0]);
        let producers = copies.iter().map(|&copy| {
            self.function
                .producer(copy)
                .filter(|it| it.op == first.op && self.function.ty(copy) == ty)
        });
        let producers = producers.collect::<Option<Vec<_>>>()?;
        let operand = |index| {
            let copies: Incoming = producers.iter().map(|it| it.args[index]).collect();
            match self.params.get(&copies[..]) {
                _ if copies.iter().all(|&it| it == copies[0]) => {
                    Some(Expression::Shared(copies[0]))
                }
                Some(&param) => Some(Expression::Shared(param)),
                None => self.common(&copies, depth - 1),
            }
        };
        let operands = (0..first.args.len()).map(operand).collect::<Option<_>>()?;
        Some(Expression::Computed(first.op.clone(), operands, ty, first.loc))
    }
}

/// The parameters that it replaces are left, unused.
pub fn rejoin(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut incoming = SecondaryMap::<Value, Incoming>::new();
    for edge in cfg.order().iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
        for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
            incoming[param].push(arg);
        }
    }
    let (mut replacements, mut added) = (FxHashMap::default(), Vec::new());
    for &block in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        let params = &function.blocks[block].params;
        let by_copies = params.iter().map(|&param| (&incoming[param][..], param)).collect();
        let join = Join { function, params: by_copies };
        let found = |&param: &Value| Some((param, join.common(&incoming[param], DEPTH)?));
        let found = Vec::from_iter(params.iter().filter_map(found));
        let mut insts = Vec::new();
        let emit =
            |(param, it): (_, Expression)| (param, it.emit(function, &replacements, &mut insts));
        let own = Vec::from_iter(found.into_iter().map(emit));
        replacements.extend(own);
        added.push((block, insts));
    }
    function.map_uses(|value| *replacements.get(&value).unwrap_or(&value));
    for (block, insts) in added {
        function.blocks[block].insts.splice(..0, insts);
    }
}
