//! Orders each block's instructions so that the vectors in use fit in registers.
//!
//! The given order interleaves independent chains, which hides latency, and is kept while there is
//! room. When there is none, instructions that need no further register go first.

use std::collections::BTreeSet;

use adamant_ir::{Block, Function, Inst, Isa, Op, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Registers left for constants and for what an instruction expands to.
const RESERVED: u32 = 2;
/// How many ready instructions are weighed at each step.
const WINDOW: usize = 48;

pub fn schedule(function: &mut Function, isa: Isa) {
    for block in function.blocks.keys() {
        if function.blocks[block].insts.len() > isa.vector_registers() as usize {
            function.blocks[block].insts = Scheduler::new(function, block, isa).run();
        }
    }
}

#[derive(Clone, Default)]
struct Node {
    /// The distinct vectors that it reads.
    reads: SmallVec<[Value; 3]>,
    waiting_for: usize,
    followers: SmallVec<[usize; 4]>,
}

struct Scheduler<'a> {
    function: &'a Function,
    insts: &'a [Inst],
    isa: Isa,
    nodes: Vec<Node>,
    uses_left: FxHashMap<Value, usize>,
    /// The vectors that have been made or read, and will be read again in this block.
    in_use: FxHashSet<Value>,
    pressure: i64,
}

impl<'a> Scheduler<'a> {
    fn new(function: &'a Function, block: Block, isa: Isa) -> Self {
        let insts = &function.blocks[block].insts[..];
        let mut this = Self {
            function,
            insts,
            isa,
            nodes: vec![Node::default(); insts.len()],
            uses_left: FxHashMap::default(),
            in_use: FxHashSet::default(),
            pressure: 0,
        };
        let mut makers = FxHashMap::<Value, usize>::default();
        let (mut last_effect, mut loads_since) = (None, Vec::new());
        for (index, inst) in insts.iter().map(|&inst| &function.insts[inst]).enumerate() {
            let mut after: Vec<usize> =
                inst.args.iter().filter_map(|arg| makers.get(arg).copied()).collect();
            if inst.op.has_effect() {
                after.extend(last_effect.replace(index));
                after.append(&mut loads_since);
            } else if matches!(inst.op, Op::Load(_) | Op::Gather(_))
                && function.ty(inst.args[0]).space() != Some(Space::Constant)
            {
                after.extend(last_effect);
                loads_since.push(index);
            }
            this.nodes[index].waiting_for = after.len();
            after.into_iter().for_each(|earlier| this.nodes[earlier].followers.push(index));
            for &arg in &inst.args {
                if this.registers(arg) > 0 && !this.nodes[index].reads.contains(&arg) {
                    this.nodes[index].reads.push(arg);
                    *this.uses_left.entry(arg).or_default() += 1;
                }
            }
            makers.extend(inst.results.iter().map(|&result| (result, index)));
        }
        this
    }

    fn registers(&self, value: Value) -> i64 {
        let ty = self.function.ty(value);
        let has_own_file = ty.is_bool() && self.isa == Isa::Avx512;
        if !ty.is_vector() || has_own_file || self.function.as_const(value).is_some() {
            return 0;
        }
        (if ty.is_bool() { 4 } else { ty.bytes() } * u64::from(ty.lanes))
            .div_ceil(4 * u64::from(self.isa.lanes())) as i64
    }

    /// The results of an instruction that this block reads.
    fn made(&self, index: usize) -> impl Iterator<Item = Value> + use<'a, '_> {
        let results = self.function.insts[self.insts[index]].results.iter().copied();
        results.filter(|result| self.uses_left.contains_key(result))
    }

    /// How an instruction would change the registers in use.
    fn growth(&self, index: usize) -> i64 {
        let read = |&value: &Value| {
            self.registers(value)
                * (i64::from(self.uses_left[&value] > 1) - i64::from(self.in_use.contains(&value)))
        };
        self.nodes[index]
            .reads
            .iter()
            .map(read)
            .chain(self.made(index).map(|value| self.registers(value)))
            .sum()
    }

    fn run(mut self) -> Vec<Inst> {
        let room = i64::from(self.isa.vector_registers() - RESERVED);
        let mut ready: BTreeSet<usize> =
            (0..self.nodes.len()).filter(|&index| self.nodes[index].waiting_for == 0).collect();
        let mut order = Vec::with_capacity(self.insts.len());
        while let Some(&first) = ready.first() {
            let mut chosen = first;
            if self.growth(first) > 0 && self.pressure + self.growth(first) > room {
                let is_free =
                    |&index: &usize| !self.nodes[index].reads.is_empty() && self.growth(index) <= 0;
                chosen = ready.iter().copied().take(WINDOW).find(is_free).unwrap_or(first);
            }
            ready.remove(&chosen);
            order.push(self.insts[chosen]);
            self.account_for(chosen);
            for follower in std::mem::take(&mut self.nodes[chosen].followers) {
                self.nodes[follower].waiting_for -= 1;
                if self.nodes[follower].waiting_for == 0 {
                    ready.insert(follower);
                }
            }
        }
        order
    }

    fn account_for(&mut self, index: usize) {
        self.pressure += self.growth(index);
        let made: SmallVec<[Value; 2]> = self.made(index).collect();
        self.in_use.extend(made);
        for value in std::mem::take(&mut self.nodes[index].reads) {
            let left = self.uses_left.entry(value).or_default();
            *left -= 1;
            if *left > 0 {
                self.in_use.insert(value)
            } else {
                self.in_use.remove(&value)
            };
        }
    }
}
