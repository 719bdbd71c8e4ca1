//! Copies a function, evaluating whatever is already known.
//!
//! One walk folds constants and branches, numbers values, forwards loads, inlines calls and
//! unrolls loops. Because they happen together, only the live part of a callee or of an iteration
//! is ever copied.

mod algebra;
mod casts;
mod counters;
mod folder;
mod offsets;
mod range;
mod scope;
mod trips;

use std::ops::Range;
use std::rc::Rc;

use adamant_ir::{
    Block, Edge, FuncId, Function, InstData, Module, Op, SecondaryMap, Slot, Terminator, Value,
    ValueDef, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::folder::{Arrival, Folder};
use self::range::Bounds;
use self::trips::Unrolling;
use crate::analysis::loops::Loops;
use crate::canonical::close_loops;
use crate::dead::remove_dead;
use crate::variant::Variant;

/// How many parameters of a loop are examined for being counters.
const MOST_COUNTERS: usize = 32;

/// What to do besides folding.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// Which callees to inline, at any depth.
    pub inline: Option<&'a SecondaryMap<FuncId, bool>>,
    /// The most instructions that full unrolling may add.
    pub unroll_budget: usize,
    /// What is known of the launch. Its facts about arguments apply if `is_kernel` is set.
    pub variant: Option<&'a Variant>,
    pub is_kernel: bool,
    /// Unroll loops several times as large as usual.
    pub unrolls_eagerly: bool,
    /// Leave no offset of 32 bits.
    pub widens_offsets: bool,
    /// Do no arithmetic in fewer than 32 bits that the source does not.
    pub keeps_words: bool,
}

/// What was met on the way.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// A loop that only eager unrolling takes.
    pub has_long_loop: bool,
}

/// Simplifies one function of a module.
pub fn simplify(module: &mut Module, id: FuncId, settings: Settings) -> Seen {
    let function = &mut module.functions[id];
    let loops =
        if settings.unroll_budget > 0 { close_loops(function) } else { Loops::new(function) };
    let source = &module.functions[id];
    let mut copier = Copier {
        folder: Folder::new(module, source, settings),
        module,
        settings,
        callee_loops: FxHashMap::default(),
        unrolled_around: 1,
        arrays: if settings.unroll_budget > 0 {
            trips::promotable_arrays(source, &loops)
        } else {
            FxHashSet::default()
        },
        seen: Seen::default(),
    };
    let mut frame = Frame::new(source, Rc::new(loops), false);
    frame.bind(source.params(), &copier.folder.params());
    copier.copy_body(&mut frame);

    let (mut function, seen) = (copier.folder.function, copier.seen);
    remove_dead(&mut function);
    module.functions[id] = function;
    seen
}

/// The state of copying one function, or one call of it.
struct Frame<'a> {
    source: &'a Function,
    loops: Rc<Loops>,
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    /// The copied edges that wait for each block.
    arrivals: SecondaryMap<Block, Vec<Arrival>>,
    /// The copy of each loop header whose back edges stay back edges.
    headers: SecondaryMap<Block, Option<Block>>,
    /// The returns of an inlined call; none for the function being simplified.
    returns: Option<Vec<Arrival>>,
}

impl<'a> Frame<'a> {
    fn new(source: &'a Function, loops: Rc<Loops>, inlined: bool) -> Self {
        Self {
            source,
            loops,
            values: SecondaryMap::with_capacity(source.value_count()),
            slots: SecondaryMap::new(),
            arrivals: SecondaryMap::new(),
            headers: SecondaryMap::new(),
            returns: inlined.then(Vec::new),
        }
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.values[old] = Some(new));
    }
}

struct Copier<'a> {
    folder: Folder<'a>,
    module: &'a Module,
    settings: Settings<'a>,
    callee_loops: FxHashMap<FuncId, Rc<Loops>>,
    /// The product of the trip counts of the loops being unrolled.
    unrolled_around: usize,
    /// The arrays that unrolling may move to registers.
    arrays: FxHashSet<Slot>,
    seen: Seen,
}

impl<'a> Copier<'a> {
    fn copy_body(&mut self, frame: &mut Frame<'a>) {
        self.copy_contents(frame, Function::ENTRY);
        self.copy_blocks(frame, 1..frame.loops.order.len());
    }

    fn copy_blocks(&mut self, frame: &mut Frame<'a>, positions: Range<usize>) {
        let mut position = positions.start;
        while position < positions.end {
            let block = frame.loops.order[position];
            if frame.loops.is_header(block) {
                self.copy_loop(frame, block);
                position = frame.loops.span(block).end;
            } else {
                self.copy_block(frame, block, false);
                position += 1;
            }
        }
    }

    fn copy_loop(&mut self, frame: &mut Frame<'a>, header: Block) {
        let span = frame.loops.span(header);
        let trips = self.trips_to_unroll(frame, header);
        let around = self.unrolled_around;
        self.unrolled_around *= trips.max(1);
        // After the last trip no edge is left to arrive, so the loop proper is not copied.
        for trip in 0..=trips {
            if !self.copy_block(frame, header, trip == trips) {
                break;
            }
            self.copy_blocks(frame, span.start + 1..span.end);
        }
        frame.headers[header] = None;
        self.unrolled_around = around;
    }

    fn trips_to_unroll(&mut self, frame: &Frame, header: Block) -> usize {
        let [arrival] = &frame.arrivals[header][..] else { return 0 };
        if self.settings.unroll_budget == 0 || frame.returns.is_some() {
            return 0;
        }
        let copy = &self.folder.function;
        let start: Vec<_> = arrival.args.iter().map(|&arg| copy.as_const(arg)).collect();
        let outer = |value| copy.as_const(frame.values[value]?);
        let candidate = trips::Candidate {
            function: frame.source,
            loops: &frame.loops,
            header,
            arrays: &self.arrays,
        };
        let room = self.settings.unroll_budget;
        let Some(Unrolling { trips, size, is_long }) =
            candidate.worth_unrolling(&start, outer, self.unrolled_around, room)
        else {
            return 0;
        };
        self.seen.has_long_loop |= is_long;
        if is_long && !self.settings.unrolls_eagerly {
            return 0;
        }
        self.settings.unroll_budget -= size;
        trips
    }

    /// Returns whether any edge arrives at the block.
    fn copy_block(&mut self, frame: &mut Frame<'a>, block: Block, as_header: bool) -> bool {
        let arrivals = std::mem::take(&mut frame.arrivals[block]);
        if arrivals.is_empty() {
            return false;
        }
        let params = self.folder.enter(&arrivals, as_header);
        if let [arrival] = &arrivals[..]
            && as_header
        {
            self.bound_counters(frame, block, &arrival.args, &params);
        }
        frame.bind(&frame.source.blocks[block].params, &params);
        frame.headers[block] = as_header.then_some(self.folder.block);
        self.copy_contents(frame, block);
        true
    }

    fn bound_counters(&mut self, frame: &Frame, header: Block, start: &[Value], params: &[Value]) {
        let (source, folder) = (frame.source, &mut self.folder);
        for (index, (&start, &param)) in start.iter().zip(params).enumerate().take(MOST_COUNTERS) {
            // A value of the loop may still be bound to what an earlier copy made of it.
            let outer = |value| match source.def(value) {
                ValueDef::Const(bits) => Some(Bounds::only(source.ty(value).signed(bits))),
                _ if frame.loops.defines(source, header, value) => None,
                _ => Some(folder.bounds(frame.values[value]?)),
            };
            if folder.ty(param).is_int() {
                let place = (header, index);
                let bounds =
                    counters::bounds(source, &frame.loops, place, folder.bounds(start), outer);
                folder.set_bounds(param, bounds);
            }
        }
    }

    fn copy_contents(&mut self, frame: &mut Frame<'a>, block: Block) {
        let data = &frame.source.blocks[block];
        if !data.insts.iter().all(|&inst| self.copy_inst(frame, &frame.source.insts[inst])) {
            return;
        }
        if data.loc.is_known() {
            self.folder.loc = data.loc;
        }
        match &data.terminator {
            Terminator::Jump(edge) => self.copy_jump(frame, edge),
            Terminator::Branch(condition, edges) => {
                let condition = self.values(frame, &[*condition])[0];
                match self.folder.branch(condition) {
                    Err(holds) => self.copy_jump(frame, &edges[usize::from(!holds)]),
                    Ok(sides) => {
                        edges
                            .iter()
                            .zip(sides)
                            .for_each(|(edge, side)| self.copy_edge(frame, edge, side));
                    }
                }
            }
            Terminator::Return(values) => {
                let args = self.values(frame, values);
                match &mut frame.returns {
                    Some(returns) => {
                        self.folder.jump();
                        returns.push(Arrival { from: self.folder.block, side: 0, args });
                    }
                    None => self.folder.builder().ret(&args),
                }
            }
        }
    }

    fn copy_jump(&mut self, frame: &mut Frame, edge: &Edge) {
        self.folder.jump();
        self.copy_edge(frame, edge, 0);
    }

    fn copy_edge(&mut self, frame: &mut Frame, edge: &Edge, side: usize) {
        let (from, args) = (self.folder.block, self.values(frame, &edge.args));
        match frame.headers[edge.block] {
            Some(block) => {
                self.folder.function.blocks[from].terminator.edges_mut()[side] =
                    Edge { block, args }
            }
            None => frame.arrivals[edge.block].push(Arrival { from, side, args }),
        }
    }

    /// Returns whether control goes on after the instruction.
    fn copy_inst(&mut self, frame: &mut Frame<'a>, inst: &InstData) -> bool {
        // Library code has no locations, and takes that of its call.
        if inst.loc.is_known() {
            self.folder.loc = inst.loc;
        }
        let args = self.values(frame, &inst.args);
        let op = match inst.op {
            Op::Call(callee) if self.settings.inline.is_some_and(|inline| inline[callee]) => {
                let results = self.inline(callee, &args);
                return results.map(|results| frame.bind(&inst.results, &results)).is_some();
            }
            Op::SlotAddress(slot) => Op::SlotAddress(self.slot(frame, slot)),
            Op::Reset(slot) => Op::Reset(self.slot(frame, slot)),
            ref op => op.clone(),
        };
        let types: smallvec::SmallVec<[_; 2]> =
            inst.results.iter().map(|&result| frame.source.ty(result)).collect();
        let results = self.folder.inst(op, args, &types);
        frame.bind(&inst.results, &results);
        true
    }

    /// The results of a call; none if it never returns.
    fn inline(&mut self, callee: FuncId, args: &[Value]) -> Option<Values> {
        let source = &self.module.functions[callee];
        let loops = self.callee_loops.entry(callee).or_insert_with(|| Rc::new(Loops::new(source)));
        let mut frame = Frame::new(source, Rc::clone(loops), true);
        frame.bind(source.params(), args);
        self.copy_body(&mut frame);
        let returns = frame.returns.filter(|returns| !returns.is_empty())?;
        Some(self.folder.enter(&returns, false))
    }

    fn slot(&mut self, frame: &mut Frame, slot: Slot) -> Slot {
        let slots = &mut self.folder.function.slots;
        *frame.slots[slot].get_or_insert_with(|| slots.push(frame.source.slots[slot].clone()))
    }

    fn values(&mut self, frame: &mut Frame, values: &[Value]) -> Values {
        let copy = |&value: &Value| {
            *frame.values[value].get_or_insert_with(|| {
                let bits = frame.source.as_const(value).expect("a definition precedes its uses");
                self.folder.function.constant(frame.source.ty(value), bits)
            })
        };
        values.iter().map(copy).collect()
    }
}
