//! Turns divergent control flow into masks, and keeps uniform branches as they are.
//!
//! This follows Moll and Hack, "Partial Control-Flow Linearization" (PLDI 2018). Blocks run in an
//! order that keeps loops and dominance regions together. A divergent branch *defers* its targets,
//! and control always goes to the earliest block that may have lanes waiting. We depart from the
//! paper in three ways: masks and block parameters are variables, blended on each edge; a divergent
//! loop defers all its exits and goes round while any lane is left, with no prior transformation;
//! and a region that no lane wants is skipped.

use std::collections::BTreeSet;

use adamant_ir::{
    BinaryOp, Block, Edge, Function, Op, SecondaryMap, Terminator, Type, Value, Values,
};
use smallvec::SmallVec;

use super::Convention;
use super::lanes::LaneOps;
use super::runs::Finder;
use super::values::{Masks, Widener};
use crate::analysis::loops::Loops;
use crate::remarks::Remark;
use crate::ssa::{Variable, Variables};

/// A region of more instructions than this is worth a test that may skip it.
const WORTH_SKIPPING: usize = 12;

/// The positions of the blocks where lanes may be waiting.
type Deferred = BTreeSet<usize>;

#[derive(Clone, Default)]
struct Target {
    /// The block of the new function where it begins.
    start: Option<Block>,
    /// Where its instructions begin, after any test that skips it.
    body: Option<Block>,
    deferred: Deferred,
    /// Whether control may come here with no lane on.
    may_be_idle: bool,
    masks: Masks,
    /// What the edges so far have given it: masks, and a variable for each copy of each parameter.
    incoming: Option<Incoming>,
}

#[derive(Clone)]
struct Incoming {
    masks: SmallVec<[Variable; 4]>,
    params: Vec<SmallVec<[Variable; 4]>>,
}

struct Lineariser<'a, 'w> {
    out: Widener<'w>,
    loops: &'a Loops,
    convention: Convention<'a>,
    variables: Variables,
    targets: SecondaryMap<Block, Target>,
    /// The size of what is skipped along with each block.
    weights: SecondaryMap<Block, usize>,
}

pub(super) fn linearise(mut out: Widener, loops: &Loops, convention: Convention) {
    let mask_type = out.mask_type();
    let mask = match convention {
        Convention::Whole(_) => out.builder.constant(mask_type, 1),
        Convention::Masked => out.builder.function.add_param(Function::ENTRY, mask_type),
    };
    let mut this = Lineariser {
        out,
        loops,
        convention,
        variables: Variables::default(),
        targets: SecondaryMap::new(),
        weights: SecondaryMap::new(),
    };
    this.weigh();
    this.targets[Function::ENTRY].start = Some(Function::ENTRY);
    this.targets[Function::ENTRY].masks = Masks::from_elem(mask, this.out.parts());
    loops.order.iter().for_each(|&block| this.block(block));
    this.variables.finish(this.out.builder.function);
}

impl Lineariser<'_, '_> {
    /// The nearest strict dominator that is in no loop that `block` is outside of. It runs once for
    /// each time that lanes gather at `block`.
    fn anchor(&self, block: Block) -> Option<Block> {
        let loops = self.loops;
        let mut dominators = std::iter::successors(loops.dominators.parent(block), |&up| {
            loops.dominators.parent(up)
        });
        dominators
            .find(|&up| loops.innermost(up).is_none_or(|header| loops.contains(header, block)))
    }

    fn weigh(&mut self) {
        let source = self.out.source;
        for &block in self.loops.order.iter().rev() {
            // Memory is only touched, and loops only entered, with some lane on.
            let weight = |op: &Op| if op.is_pure() { 1 } else { WORTH_SKIPPING + 1 };
            let own: usize =
                source.blocks[block].insts.iter().map(|&inst| weight(&source.insts[inst].op)).sum();
            self.weights[block] +=
                own + if self.loops.is_header(block) { WORTH_SKIPPING + 1 } else { 0 };
            if let Some(anchor) = self.anchor(block) {
                self.weights[anchor] += self.weights[block];
            }
        }
    }

    /// An earlier block that has exactly the same lanes.
    fn equivalent(&self, block: Block) -> Option<Block> {
        let loops = self.loops;
        if loops.is_header(block) {
            return self.anchor(block).filter(|_| !self.out.shapes.is_divergent_loop(block));
        }
        if self.targets[block].deferred.is_empty() {
            return Some(Function::ENTRY);
        }
        let anchor = self.anchor(block)?;
        let between = &loops.order[loops.position(anchor)..loops.position(block)];
        let mut edges = between.iter().flat_map(|&from| self.out.source.successors(from));
        edges.all(|to| loops.position(to) <= loops.position(block)).then_some(anchor)
    }

    fn block(&mut self, block: Block) {
        let Some(start) = self.targets[block].start else { return };
        self.out.builder.block = start;
        let mut deferred = self.targets[block].deferred.clone();
        if block != Function::ENTRY {
            self.receive(block);
        }
        if self.targets[block].may_be_idle && self.weights[block] > WORTH_SKIPPING {
            let (any, body) = (self.out.any_lane(), self.out.builder.add_block());
            let onward = self.go_on(deferred.clone(), None);
            self.out.builder.branch(any, body, onward);
            self.out.builder.block = body;
            self.targets[block].may_be_idle = false;
        }
        self.targets[block].body = Some(self.out.builder.block);
        if self.loops.is_header(block) && self.out.shapes.is_divergent_loop(block) {
            deferred.extend(
                self.loops.exits(self.out.source, block).map(|exit| self.loops.position(exit)),
            );
            let exits: Vec<Block> = self.loops.exits(self.out.source, block).collect();
            exits.into_iter().for_each(|exit| drop(self.incoming(exit)));
        }
        self.out.masks = self.targets[block].masks.clone();
        self.out.insts(block);
        self.terminator(block, deferred);
    }

    /// Reads a block's masks and parameters.
    fn receive(&mut self, block: Block) {
        let incoming = self.incoming(block);
        let mut masks = incoming.masks.iter().map(|&variable| self.read(variable)).collect();
        if let Some(same) = self.equivalent(block) {
            masks = self.targets[same].masks.clone();
            self.targets[block].may_be_idle &= self.targets[same].may_be_idle;
        }
        self.out.masks.clone_from(&masks);
        self.targets[block].masks = masks;
        for (&param, variables) in self.out.source.blocks[block].params.iter().zip(incoming.params)
        {
            let copies = variables.into_iter().map(|variable| self.read(variable)).collect();
            self.out.define(param, copies);
        }
    }

    fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(self.out.builder.function, variable, self.out.builder.block)
    }

    /// A block's variables, which start as zero at its anchor.
    fn incoming(&mut self, block: Block) -> Incoming {
        if let Some(incoming) = &self.targets[block].incoming {
            return incoming.clone();
        }
        let anchor = self
            .anchor(block)
            .and_then(|anchor| self.targets[anchor].body)
            .expect("a dominator comes first");
        let (out, variables) = (&mut self.out, &mut self.variables);
        let mut types = vec![(out.mask_type(), out.parts())];
        types.extend(
            out.source.blocks[block]
                .params
                .iter()
                .map(|&param| (out.held_type(param), out.copies(param))),
        );
        let mut all = types.into_iter().map(|(ty, copies)| {
            let declare = |_| {
                let variable = variables.declare(ty);
                variables.assign(variable, anchor, out.builder.constant(ty, 0));
                variable
            };
            (0..copies).map(declare).collect()
        });
        let incoming = Incoming { masks: all.next().unwrap_or_default(), params: all.collect() };
        self.targets[block].incoming.insert(incoming).clone()
    }

    fn terminator(&mut self, block: Block, mut deferred: Deferred) {
        let data = &self.out.source.blocks[block];
        self.out.builder.loc = data.loc;
        let masks = self.out.masks.clone();
        match &data.terminator {
            Terminator::Return(values) => {
                let results: Values = match self.convention {
                    Convention::Whole(_) => {
                        Values::from_slice(&[self.out.builder.constant(Type::BOOL, 0)])
                    }
                    Convention::Masked => {
                        values.iter().map(|&value| self.out.vector(value, 0)).collect()
                    }
                };
                self.out.builder.ret(&results);
            }
            Terminator::Jump(edge)
                if self.loops.position(edge.block) <= self.loops.position(block) =>
            {
                self.send(block, edge, &masks);
                let header = self.targets[edge.block].start.expect("a header precedes its latch");
                if self.targets[block].may_be_idle {
                    let (any, onward) = (self.out.any_lane(), self.go_on(deferred, None));
                    self.out.builder.branch(any, header, onward);
                } else {
                    self.out.builder.jump(header);
                }
            }
            Terminator::Jump(edge) => self.take_edge(block, edge, deferred),
            Terminator::Branch(condition, edges) if self.out.shapes.diverges(block) => {
                let leaves =
                    |header| edges.iter().any(|edge| !self.loops.contains(header, edge.block));
                let is_exit = self.loops.innermost(block).is_some_and(leaves);
                self.out.remark(if is_exit {
                    Remark::DivergentLoop
                } else {
                    Remark::DivergentBranch
                });
                for (side, edge) in edges.iter().enumerate() {
                    let masks = self.out.masks_where(*condition, side == 0);
                    self.send(block, edge, &masks);
                    deferred.insert(self.loops.position(edge.block));
                }
                let onward = self.go_on(deferred, None);
                self.out.builder.jump(onward);
            }
            Terminator::Branch(condition, edges) => {
                let sides = [(); 2].map(|()| self.out.builder.add_block());
                self.branch_together(*condition, sides);
                for (edge, side) in edges.iter().zip(sides) {
                    self.out.builder.block = side;
                    self.take_edge(block, edge, deferred.clone());
                }
            }
        }
    }

    /// A branch on which a chunk agrees. At a guard it may not, and then the function declines.
    fn branch_together(&mut self, condition: Value, sides: [Block; 2]) {
        if !self.out.packing.splits_chunk(self.out.shapes.of(condition)) {
            let condition = self.out.scalar(condition, 0);
            return self.out.builder.branch(condition, sides[0], sides[1]);
        }
        let [not_all, mixed] = [(); 2].map(|()| self.out.builder.add_block());
        let all = self.agreement(condition, true);
        self.out.builder.branch(all, sides[0], not_all);
        self.out.builder.block = not_all;
        let (none, builder) = (self.agreement(condition, false), &mut self.out.builder);
        builder.branch(none, sides[1], mixed);
        builder.block = mixed;
        let declined = builder.constant(Type::BOOL, 1);
        builder.ret(&[declined]);
    }

    /// Tests that a condition has this truth in all of a chunk.
    fn agreement(&mut self, condition: Value, truth: bool) -> Value {
        let packing = self.out.packing;
        let (rows, lanes) = match packing.parts_follow_lanes() {
            true => (1, packing.lanes * packing.parts),
            false => (self.out.parts(), packing.lanes),
        };
        let test =
            |row| Finder::new(&mut self.out, row, lanes, None).is_certainly(condition, truth);
        if let Some(tests) = (0..rows).map(test).collect::<Option<Values>>() {
            return self.out.builder.combine(BinaryOp::And, &tests);
        }
        let masks = self.out.masks_where(condition, !truth);
        let dissent = self.out.builder.combine(BinaryOp::Or, &masks);
        let any = self.out.builder.any(dissent);
        self.out.builder.not(any)
    }

    /// Sends all of a block's lanes along one edge.
    fn take_edge(&mut self, from: Block, edge: &Edge, mut deferred: Deferred) {
        self.send(from, edge, &self.out.masks.clone());
        deferred.insert(self.loops.position(edge.block));
        let busy = (!self.targets[from].may_be_idle).then_some(edge.block);
        let onward = self.go_on(deferred, busy);
        self.out.builder.jump(onward);
    }

    /// Gives the start of the earliest deferred block. `busy` is known to have a lane waiting.
    fn go_on(&mut self, mut deferred: Deferred, busy: Option<Block>) -> Block {
        let position = deferred.pop_first().expect("lanes that are not here wait elsewhere");
        let next = self.loops.order[position];
        let target = &mut self.targets[next];
        target.may_be_idle |= busy != Some(next);
        target.deferred.append(&mut deferred);
        *target.start.get_or_insert_with(|| self.out.builder.add_block())
    }

    /// Adds some lanes, and their arguments, to those waiting at an edge's target.
    fn send(&mut self, from: Block, edge: &Edge, masks: &Masks) {
        let to = edge.block;
        // An exit is sent lanes on many trips; its variables were made at the loop's header.
        let is_first = self.targets[to].incoming.is_none();
        let incoming = self.incoming(to);
        let replaces = is_first || self.loops.is_header(to);
        for (&variable, &mask) in incoming.masks.iter().zip(masks) {
            let earlier = (!replaces).then(|| self.read(variable));
            let mask = earlier
                .map_or(mask, |earlier| self.out.builder.binary(BinaryOp::Or, earlier, mask));
            self.variables.assign(variable, self.out.builder.block, mask);
        }

        let lane_by_lane = self.out.shapes.is_join(to);
        let certain = !self.targets[from].may_be_idle && !self.out.shapes.diverges(from);
        let params = &self.out.source.blocks[to].params;
        for ((&param, &arg), variables) in params.iter().zip(&edge.args).zip(incoming.params) {
            for (part, variable) in variables.into_iter().enumerate() {
                let mut value = self.out.held_like(param, arg, part);
                if !replaces && (lane_by_lane || !certain) {
                    let builder = &mut self.out.builder;
                    let taken = if lane_by_lane {
                        masks[part]
                    } else {
                        let some = builder.combine(BinaryOp::Or, masks);
                        builder.any(some)
                    };
                    let earlier = self.read(variable);
                    value = self.out.builder.select(taken, value, earlier);
                }
                self.variables.assign(variable, self.out.builder.block, value);
            }
        }
    }
}
