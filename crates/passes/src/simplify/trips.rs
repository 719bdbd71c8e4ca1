//! Decides which loops to unroll fully, by running their counters.

use adamant_ir::{
    Block, Function, InstData, Op, SecondaryMap, Slot, Space, Terminator, Value, eval,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::addresses::Sum;
use crate::analysis::loops::Loops;
use crate::analysis::pointers::Object;

/// The most instructions that an unrolled nest of loops may have.
const PLAIN_SIZE: usize = 320;
/// The same, when unrolling is eager.
const EAGER_SIZE: usize = 1200;
/// The usual and the eager limit for loops with barriers.
const STEPS_SIZES: [usize; 2] = [160, 3000];
/// The same, where unrolling may let a private array live in registers.
const ARRAY_SIZE: usize = 6000;
/// A header with no more instructions than this is taken to be only a test.
const TEST_SIZE: usize = 8;
/// Arrays larger than this would only be spilled again.
const ARRAY_BYTES: u64 = 512;

pub struct Candidate<'a> {
    pub function: &'a Function,
    pub loops: &'a Loops,
    pub header: Block,
    /// From [`promotable_arrays`].
    pub arrays: &'a FxHashSet<Slot>,
}

pub struct Unrolling {
    /// How often the header runs.
    pub trips: usize,
    pub size: usize,
    /// Whether it is too large to be unrolled as a rule.
    pub is_long: bool,
}

/// The small arrays that no index from outside the function's own constants leads into.
pub fn promotable_arrays(function: &Function, loops: &Loops) -> FxHashSet<Slot> {
    let is_small = |slot: &Slot| function.slots[*slot].size <= ARRAY_BYTES;
    let mut arrays: FxHashSet<Slot> = function.slots.keys().filter(is_small).collect();
    let mut unknown = SecondaryMap::<Value, bool>::new();
    function.params().iter().for_each(|&param| unknown[param] = true);
    // The second round sees what loops carry.
    for &block in loops.order.iter().chain(&loops.order).filter(|_| !function.slots.is_empty()) {
        let data = &function.blocks[block];
        for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
            let from_outside = match inst.op {
                Op::Query(..) | Op::Image(_) => true,
                Op::Load(_) => {
                    !reads_table(function, inst) && slot_of(function, inst.args[0]).is_none()
                }
                ref op => !op.is_pure(),
            };
            let is_unknown = from_outside || inst.args.iter().any(|&arg| unknown[arg]);
            inst.results.iter().for_each(|&result| unknown[result] = is_unknown);
            if inst.op == Op::Offset
                && is_unknown
                && let Some(slot) = slot_of(function, inst.args[0])
            {
                arrays.remove(&slot);
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
                unknown[param] |= unknown[arg];
            }
        }
    }
    arrays
}

fn object_of(function: &Function, pointer: Value) -> Option<Object> {
    Object::named_by(function, Sum::of_offsets(function, pointer).1)
}

fn slot_of(function: &Function, pointer: Value) -> Option<Slot> {
    let Object::Slot(slot) = object_of(function, pointer)? else { return None };
    Some(slot)
}

/// Whether an instruction loads from a `constant` variable, which folds once its index is known.
fn reads_table(function: &Function, inst: &InstData) -> bool {
    matches!(inst.op, Op::Load(_))
        && function.ty(inst.args[0]).space() == Some(Space::Constant)
        && matches!(object_of(function, inst.args[0]), Some(Object::Global(_)))
}

impl Candidate<'_> {
    /// The loop unrolled, if its trips are known and few enough.
    ///
    /// `start` gives the header's constant arguments and `outer` the constants among the values
    /// from outside. The loop will be copied `copies` times, and this copy may take up `room`.
    pub fn worth_unrolling(
        &self,
        start: &[Option<u64>],
        outer: impl Fn(Value) -> Option<u64>,
        copies: usize,
        room: usize,
    ) -> Option<Unrolling> {
        let blocks = self.loops.blocks(self.header);
        let size: usize = blocks.iter().map(|&block| self.function.blocks[block].insts.len()).sum();
        let is_nest = blocks[1..].iter().any(|&block| self.loops.is_header(block));
        let limits = match () {
            () if self.indexes_small_array(start) => [ARRAY_SIZE; 2],
            // The steps of a tree or a sorting network then have constant strides.
            () if self.insts().any(|inst| matches!(inst.op, Op::Barrier(_))) => STEPS_SIZES,
            () if is_nest => [0; 2],
            () => [PLAIN_SIZE, EAGER_SIZE],
        };
        // A last trip that only tests the counter is free, and so is a loop that runs once.
        let is_tested_first = self
            .function
            .successors(self.header)
            .any(|next| !self.loops.contains(self.header, next))
            && self.function.blocks[self.header].insts.len() <= TEST_SIZE;
        let [usual, most] = limits.map(|limit| {
            ((limit / copies).min(room) / size.max(1)).max(1) + usize::from(is_tested_first)
        });
        let trips = self.count_trips(start, outer, most)?;
        Some(Unrolling { trips, size: ((trips - 1) * size).min(room - 1), is_long: trips > usual })
    }

    fn insts(&self) -> impl Iterator<Item = &InstData> {
        let blocks = self.loops.blocks(self.header).iter();
        blocks
            .flat_map(|&block| &self.function.blocks[block].insts)
            .map(|&inst| &self.function.insts[inst])
    }

    /// Whether the loop's counters bear on an index into a small array, or on an inner loop that has one.
    fn indexes_small_array(&self, start: &[Option<u64>]) -> bool {
        let function = self.function;
        let is_index = |inst: &&InstData| {
            inst.op == Op::Offset
                && function.as_const(inst.args[1]).is_none()
                && slot_of(function, inst.args[0]).is_some_and(|slot| self.arrays.contains(&slot))
        };
        if !self.insts().any(|inst| is_index(&inst)) {
            return false;
        }
        let params = function.blocks[self.header].params.iter().zip(start);
        let mut counted: FxHashSet<Value> =
            params.filter(|(_, start)| start.is_some()).map(|(&param, _)| param).collect();
        for &block in self.loops.blocks(self.header) {
            let data = &function.blocks[block];
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                let is_derived = inst.op.is_pure() || reads_table(function, inst);
                if is_derived && inst.args.iter().any(|arg| counted.contains(arg)) {
                    counted.insert(inst.results[0]);
                }
            }
            let is_inner = self.loops.innermost(block) != Some(self.header);
            if is_inner && data.terminator.operands().iter().any(|test| counted.contains(test)) {
                return true;
            }
            for edge in data.terminator.edges() {
                let pairs = function.blocks[edge.block].params.iter().zip(&edge.args);
                let reached: Vec<Value> = pairs
                    .filter(|(_, arg)| counted.contains(arg))
                    .map(|(&param, _)| param)
                    .collect();
                counted.extend(reached);
            }
        }
        self.insts().filter(is_index).any(|inst| counted.contains(&inst.args[1]))
    }

    /// Runs the blocks that every trip passes, until a branch on constants leaves the loop.
    fn count_trips(
        &self,
        start: &[Option<u64>],
        outer: impl Fn(Value) -> Option<u64>,
        most: usize,
    ) -> Option<usize> {
        let (function, loops) = (self.function, self.loops);
        let latch = loops.latch(self.header);
        let on_every_trip = |block: &&Block| {
            loops.innermost(**block) == Some(self.header)
                && loops.dominators.dominates(**block, latch)
        };
        let spine: Vec<Block> =
            loops.blocks(self.header).iter().filter(on_every_trip).copied().collect();

        // Values of the loop start as unknown, whatever an earlier copy of it made of them.
        let mut known = FxHashMap::<Value, Option<u64>>::default();
        let params =
            loops.blocks(self.header).iter().flat_map(|&block| &function.blocks[block].params);
        known.extend(
            params.chain(self.insts().flat_map(|inst| &inst.results)).map(|&value| (value, None)),
        );
        let get = |known: &FxHashMap<_, _>, value| match known.get(&value) {
            Some(&bits) => bits,
            None => function.as_const(value).or_else(|| outer(value)),
        };

        known
            .extend(function.blocks[self.header].params.iter().copied().zip(start.iter().copied()));
        for trip in 1..=most {
            let mut tested = false;
            for (index, &block) in spine.iter().enumerate() {
                for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                    let (Some(&first), &[result]) = (inst.args.first(), &inst.results[..]) else {
                        continue;
                    };
                    let args: Option<SmallVec<[u64; 3]>> =
                        inst.args.iter().map(|&arg| get(&known, arg)).collect();
                    let (operand, ty) = (function.ty(first), function.ty(result));
                    known.insert(
                        result,
                        args.and_then(|args| eval::evaluate(&inst.op, operand, ty, &args)),
                    );
                }
                let terminator = &function.blocks[block].terminator;
                if let Terminator::Branch(condition, edges) = terminator
                    && let Some(bit) = get(&known, *condition)
                {
                    if !loops.contains(self.header, edges[usize::from(bit == 0)].block) {
                        return Some(trip);
                    }
                    tested = true;
                }
                let next = *spine.get(index + 1).unwrap_or(&self.header);
                let sole = next == self.header || loops.cfg.predecessors(next).len() == 1;
                if let Some(edge) =
                    terminator.edges().iter().find(|edge| sole && edge.block == next)
                {
                    let args: Vec<_> = edge.args.iter().map(|&arg| get(&known, arg)).collect();
                    known.extend(function.blocks[next].params.iter().copied().zip(args));
                }
            }
            if !tested {
                break;
            }
        }
        None
    }
}
