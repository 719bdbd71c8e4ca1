//! Moves the test of an innermost loop from its end back to its top.
//!
//! An optimiser turns `for (i = a; i < n; i++) body` into `if (a < n) do body; while (++i < n)`. The
//! test may also be made before the first trip, as long as it is sure to pass there.

use adamant_ir::budget::spend;
use adamant_ir::cfg::{Cfg, Dominators};
use adamant_ir::{
    BinaryOp, Block, BlockData, Builder, Compare, Edge, Function, Op, SecondaryMap, Terminator,
    Value, Values, eval,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many dominators of a loop, and how many operands of their conditions, may hold its guard.
const GUARD_DISTANCE: usize = 8;
const GUARD_DEPTH: u32 = 3;

/// `left op right`, on integers.
type Test = (Compare, Value, Value);

#[derive(Clone, Copy)]
enum Limit {
    Value(Value),
    Constant(u64),
}

/// A loop with one way in, and one way out, which is at its end.
struct Loop {
    header: Block,
    before: Block,
    latch: Block,
    blocks: FxHashSet<Block>,
    defined: FxHashSet<Value>,
    back: Edge,
    exit: Edge,
    /// What makes it go round again.
    test: Test,
}

struct Finder<'f> {
    function: &'f Function,
    cfg: Cfg,
    dominators: Dominators,
}

impl Finder<'_> {
    fn is_header(&self, block: Block) -> bool {
        let sources = self.cfg.predecessors(block);
        sources.last().is_some_and(|&last| self.cfg.position(last) >= self.cfg.position(block))
    }

    /// The comparison that holds if a condition has this value.
    fn test(&self, condition: Value, holds: bool) -> Option<Test> {
        let producer = self.function.producer(condition)?;
        let (&Op::Compare(op), &[a, b]) = (&producer.op, &producer.args[..]) else { return None };
        Some(match op {
            _ if op.is_float() => return None,
            _ if holds => (op, a, b),
            Compare::Eq => (Compare::Ne, a, b),
            Compare::SLt => (Compare::SLe, b, a),
            Compare::SLe => (Compare::SLt, b, a),
            Compare::ULt => (Compare::ULe, b, a),
            Compare::ULe => (Compare::ULt, b, a),
            _ => return None,
        })
    }

    fn find_loop(&self, header: Block) -> Option<Loop> {
        let &[before, latch] = self.cfg.predecessors(header) else { return None };
        let is_loop =
            self.dominators.dominates(header, latch) && !self.dominators.dominates(header, before);
        let end = &self.function.blocks[latch].terminator;
        let (true, Terminator::Branch(condition, edges)) = (is_loop, end) else { return None };
        let stays = edges[0].block == header;
        let [back, exit] = [!stays, stays].map(|side| edges[usize::from(side)].clone());
        let test = self.test(*condition, stays)?;

        let (mut blocks, mut pending) = (FxHashSet::from_iter([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            spend(1);
            if blocks.insert(block) {
                (!self.is_header(block)).then_some(())?;
                pending.extend(self.cfg.predecessors(block));
            }
        }
        let targets = blocks.iter().flat_map(|&block| self.function.successors(block));
        let has_one_exit = targets.filter(|target| !blocks.contains(target)).eq([exit.block]);
        let values = blocks.iter().map(|&block| &self.function.blocks[block]).flat_map(|data| {
            data.params
                .iter()
                .chain(data.insts.iter().flat_map(|&it| &self.function.insts[it].results))
        });
        let defined = values.copied().collect();
        has_one_exit.then_some(Loop { header, before, latch, blocks, defined, back, exit, test })
    }

    /// Whether a branch on the way into a loop has made this test.
    fn is_guarded(&self, found: &Loop, wanted: Test) -> bool {
        let above = std::iter::successors(Some(found.before), |&it| self.dominators.parent(it));
        let sole_edges = above.take(GUARD_DISTANCE).filter_map(|block| {
            let &[source] = self.cfg.predecessors(block) else { return None };
            Some((source, block))
        });
        [(found.before, found.header)].into_iter().chain(sole_edges).any(|(source, target)| {
            match &self.function.blocks[source].terminator {
                Terminator::Branch(condition, edges) => {
                    self.implies(*condition, edges[0].block == target, wanted, GUARD_DEPTH)
                }
                _ => false,
            }
        })
    }

    fn implies(&self, condition: Value, holds: bool, wanted: Test, depth: u32) -> bool {
        let producer = self.function.producer(condition).filter(|_| holds && depth > 0);
        let conjuncts = producer.map_or(&[][..], |it| match it.op {
            Op::Binary(BinaryOp::And) => &it.args,
            Op::Select if self.function.as_const(it.args[2]) == Some(0) => &it.args[..2],
            _ => &[],
        });
        self.test(condition, holds) == Some(wanted)
            || conjuncts.iter().any(|&part| self.implies(part, true, wanted, depth - 1))
    }

    /// The same test on a parameter of the header, if it is sure to pass on entry.
    fn top_test(&self, found: &Loop) -> Option<(Compare, Value, Limit)> {
        let (function, (op, tested, limit)) = (self.function, found.test);
        let params = &function.blocks[found.header].params;
        let edges = function.blocks[found.before].terminator.edges();
        let starts = &edges.iter().find(|edge| edge.block == found.header)?.args;
        let (index, limit) = match found.back.args.iter().position(|&next| next == tested) {
            Some(_) if found.defined.contains(&limit) => return None,
            Some(index) => {
                (index, function.as_const(limit).map_or(Limit::Value(limit), Limit::Constant))
            }
            // With a constant limit, `i + 1 < n` is optimised to `i < n - 1`.
            None => {
                let index = params.iter().position(|&param| param == tested)?;
                let stepped = self.stepped_limit(found.test, found.back.args[index])?;
                function.as_const(starts[index]).filter(|&start| start < stepped)?;
                (index, Limit::Constant(stepped))
            }
        };
        let passes = match (function.as_const(starts[index]), limit) {
            (Some(start), Limit::Constant(bits)) => {
                eval::compare(op, function.ty(tested), start, bits)
            }
            _ => self.is_guarded(found, (op, starts[index], found.test.2)),
        };
        passes.then_some((op, params[index], limit))
    }

    /// The limit for the next value of a counter, given a test of its present one.
    fn stepped_limit(&self, (op, counter, limit): Test, next: Value) -> Option<u64> {
        let function = self.function;
        let sum = function.producer(next).filter(|it| it.op == Op::Binary(BinaryOp::Add))?;
        let (step, limit) = (function.as_const(sum.args[1])?, function.as_const(limit)?);
        // The counter stays under the limit plus a step, so with room for two it never wraps.
        let room = (function.ty(counter).ones() / 2).checked_sub(limit)?;
        let counts_up = matches!(op, Compare::SLt | Compare::ULt) && sum.args[0] == counter;
        (counts_up && step <= room / 2).then(|| limit + step)
    }
}

pub fn unrotate(function: &mut Function) {
    let cfg = Cfg::new(function);
    let finder = Finder { function, dominators: Dominators::new(&cfg), cfg };
    let loops = finder.cfg.order().iter().filter_map(|&block| finder.find_loop(block));
    let loops = Vec::from_iter(loops.filter_map(|found| Some((finder.top_test(&found)?, found))));
    let (mut homes, mut owners) = (SecondaryMap::new(), FxHashMap::default());
    for (index, ((op, counter, limit), found)) in loops.iter().enumerate() {
        let limit = match *limit {
            Limit::Value(value) => value,
            Limit::Constant(bits) => function.constant(function.ty(*counter), bits),
        };
        let body = move_test(function, found, (*op, *counter, limit));
        found.blocks.iter().chain([&body]).for_each(|&block| homes[block] = Some(index));
        owners.extend(found.defined.iter().map(|&value| (value, index)));
    }
    if !loops.is_empty() {
        carry_out(function, &Vec::from_iter(loops.into_iter().map(|it| it.1)), &homes, &owners);
    }
}

/// Leaves only the test in the header, and gives the block that takes its instructions.
fn move_test(function: &mut Function, found: &Loop, (op, counter, limit): Test) -> Block {
    let (body, after) = (function.add_block(), function.add_block());
    let loc = function.blocks[found.latch].loc;
    function.blocks[found.latch].terminator = Terminator::Jump(found.back.clone());
    let header = &mut function.blocks[found.header];
    let (insts, terminator) = (std::mem::take(&mut header.insts), header.terminator.clone());
    function.blocks[body] = BlockData { params: Values::new(), insts, terminator, loc: header.loc };
    let mut builder = Builder { function, block: after, loc };
    builder.jump(found.exit.clone());
    builder.block = found.header;
    let passes = builder.compare(op, counter, limit);
    builder.branch(passes, body, after);
    body
}

/// What follows a loop now finds the last trip's values in parameters of the header.
fn carry_out(
    function: &mut Function,
    loops: &[Loop],
    homes: &SecondaryMap<Block, Option<usize>>,
    owners: &FxHashMap<Value, usize>,
) {
    let mut carriers = FxHashMap::default();
    for Loop { header, back, defined, .. } in loops {
        let pairs = back.args.iter().zip(&function.blocks[*header].params);
        carriers
            .extend(pairs.filter(|pair| defined.contains(pair.0)).map(|(&next, &it)| (next, it)));
    }
    let mut added = SecondaryMap::<Block, Values>::new();
    for block in function.blocks.keys() {
        let mut carried = |function: &mut Function, value| match owners.get(&value) {
            Some(&owner) if homes[block] != Some(owner) => {
                *carriers.entry(value).or_insert_with(|| {
                    added[loops[owner].header].push(value);
                    function.add_param(loops[owner].header, function.ty(value))
                })
            }
            _ => value,
        };
        for inst in function.blocks[block].insts.clone() {
            let args = function.insts[inst].args.clone();
            function.insts[inst].args = args.iter().map(|&arg| carried(function, arg)).collect();
        }
        let mut terminator = function.blocks[block].terminator.clone();
        terminator.map_uses(|value| carried(function, value));
        function.blocks[block].terminator = terminator;
    }
    for block in function.blocks.keys() {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            let is_back = homes[block] == homes[edge.block];
            for &value in &added[edge.block] {
                edge.args.push(if is_back {
                    value
                } else {
                    function.constant(function.ty(value), 0)
                });
            }
        }
        function.blocks[block].terminator = terminator;
    }
}
