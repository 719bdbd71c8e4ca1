//! Blocks, phis and branches. Only blocks that a branch can reach are lowered.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BinaryHeap};
use std::rc::Rc;

use adamant_ir::cfg::{Cfg, Dominators};
use adamant_ir::{Block, Compare, Edge, Loc, Value};
use adamant_sema::emit::{self, Case, Lanes};
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::constant::literal;
use super::function::{BOOLEAN, INTEGER, Lowerer, Operand};
use super::memory::Place;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::Type;

struct Label<'m> {
    definition: Instruction<'m>,
    /// The last `OpLine` before it.
    line: Option<Instruction<'m>>,
    /// Present once a branch has reached it.
    lowered: Option<(Block, Phis)>,
}

type Phis = Rc<[(Id, Rc<Type>)]>;

pub struct Flow<'l, 'm> {
    lowerer: Lowerer<'l, 'm>,
    result_type: Rc<Type>,
    /// Where a struct or an array is to be returned.
    result_address: Option<Value>,
    labels: FxHashMap<Id, Label<'m>>,
    /// The value that each phi takes from each label.
    incoming: FxHashMap<(Id, Id), Id>,
    /// Reached but not yet lowered, by position. So a block comes after all that dominate it.
    pending: BinaryHeap<Reverse<(u32, Id)>>,
    current: Id,
}

impl<'l, 'm> Flow<'l, 'm> {
    pub fn new(lowerer: Lowerer<'l, 'm>, result: Rc<Type>, result_address: Option<Value>) -> Self {
        let (labels, incoming, pending) = Default::default();
        Self { lowerer, result_type: result, result_address, labels, incoming, pending, current: 0 }
    }

    pub fn lower(mut self, function: Instruction<'m>) -> Result {
        let body = self.lowerer.unit.source.instructions_from(function.number + 1);
        let (mut first, mut line) = (None, None);
        for definition in body.take_while(|it| it.op != Op::FunctionEnd) {
            match definition.op {
                Op::Line => line = Some(definition),
                Op::Label => {
                    first.get_or_insert(definition.id);
                    self.labels.insert(definition.id, Label { definition, line, lowered: None });
                }
                _ => {}
            }
        }
        let start = self.edge(first.expect("a function that is defined has a block"))?;
        self.lowerer.builder.jump(start);
        while let Some(Reverse((_, label))) = self.pending.pop() {
            self.block(label, line.is_some())?;
        }
        self.check_dominance()
    }

    /// The instructions after a label, up to the next label or the function's end.
    fn contents(&self, label: Id) -> impl Iterator<Item = Instruction<'m>> + use<'m> {
        let first = self.labels[&label].definition.number + 1;
        let rest = self.lowerer.unit.source.instructions_from(first);
        rest.take_while(|it| !matches!(it.op, Op::Label | Op::FunctionEnd))
    }

    fn block(&mut self, label: Id, has_lines: bool) -> Result {
        let Label { definition, line, .. } = self.labels[&label];
        self.current = label;
        self.lowerer.builder.block = self.reach(label)?.0;
        self.lowerer.builder.loc = self.lowerer.builder.function.loc;
        for instruction in line.into_iter().chain(self.contents(label)) {
            if !has_lines {
                self.lowerer.builder.loc = self.lowerer.unit.locate_number(instruction);
            }
            let outer = self.lowerer.unit.enter(instruction)?;
            let ends = is_block_terminator(instruction.op);
            let result = match instruction.op {
                Op::Phi => Ok(()),
                Op::Line => self.move_to(instruction),
                _ if ends => self.terminate(instruction),
                _ => self.lowerer.instruction(instruction),
            };
            self.lowerer.unit.leave(outer, result)?;
            if ends {
                return Ok(());
            }
        }
        Err(error!("its block has no branch or return at its end").at(definition))
    }

    fn move_to(&mut self, line: Instruction) -> Result {
        let loc = Some(self.lowerer.unit.locate_line(line)?).filter(|&loc| loc != Loc::NONE);
        self.lowerer.builder.loc = loc.unwrap_or(self.lowerer.builder.loc);
        Ok(())
    }

    fn reach(&mut self, label: Id) -> Result<(Block, Phis)> {
        let unknown = || error!("%{label} is not a label of this function");
        let Label { definition, lowered, .. } = self.labels.get(&label).ok_or_else(unknown)?;
        if let Some(known) = lowered {
            return Ok(known.clone());
        }
        self.pending.push(Reverse((definition.number, label)));
        let (block, mut phis) = (self.lowerer.builder.add_block(), Vec::new());
        for phi in self.contents(label).filter(|it| it.op == Op::Phi) {
            let ty = self.lowerer.within(phi, |lowerer| {
                let ty = lowerer.unit.ty(phi.ty)?;
                let function = &mut *lowerer.builder.function;
                let params = ty.leaves()?.iter().map(|leaf| function.add_param(block, leaf.1.ir()));
                let lanes = params.collect();
                lowerer.bind(phi.id, Operand { ty: ty.clone(), lanes }, block);
                Ok(ty)
            })?;
            let pairs = phi.operands.as_chunks().0.iter();
            self.incoming.extend(pairs.map(|&[value, from]| ((phi.id, from), value)));
            phis.push((phi.id, ty));
        }
        let lowered = (block, Phis::from(phis));
        self.labels.entry(label).and_modify(|label| label.lowered = Some(lowered.clone()));
        Ok(lowered)
    }

    fn edge(&mut self, label: Id) -> Result<Edge> {
        let (block, phis) = self.reach(label)?;
        let (mut edge, from) = (Edge::from(block), self.current);
        for (phi, ty) in phis.iter() {
            let value = self.incoming.get(&(*phi, from)).copied();
            let definition = self.lowerer.unit.source.definition(*phi)?;
            // Only its own pair is read, so the rest of a long phi is not counted each time.
            let definition = Instruction { operands: &[], ..definition };
            edge.args.extend(self.lowerer.within(definition, |lowerer| {
                lowerer.of_type(value.ok_or_else(|| error!("it has no value for %{from}"))?, ty)
            })?);
        }
        Ok(edge)
    }

    fn terminate(&mut self, instruction: Instruction) -> Result {
        match instruction.op {
            Op::Branch => {
                let edge = self.edge(instruction.word(0)?)?;
                self.lowerer.builder.jump(edge);
            }
            Op::BranchConditional => {
                let [condition, taken, other] = instruction.words()?;
                let (_, condition) = self.lowerer.scalar(condition, BOOLEAN)?;
                let (taken, other) = (self.edge(taken)?, self.edge(other)?);
                self.lowerer.builder.branch(condition, taken, other);
            }
            Op::Switch => self.switch(instruction)?,
            Op::Return => {
                ensure!(self.result_type.scalars == 0, "its function must return a value");
                self.give(&[])?;
            }
            Op::ReturnValue => {
                let lanes = self.lowerer.of_type(instruction.word(0)?, &self.result_type)?;
                self.give(&lanes)?;
            }
            Op::Unreachable => {
                let zeros = self.lowerer.zeros(&self.result_type)?;
                self.give(&zeros)?;
            }
            _ => return Err(error!("this instruction is not supported here")),
        }
        Ok(())
    }

    fn give(&mut self, lanes: &[Value]) -> Result {
        let (lowerer, ty) = (&mut self.lowerer, &self.result_type);
        let mut carriers = Lanes::new();
        match self.result_address {
            Some(address) => lowerer.store(Place::new(address, ty.align), ty, lanes)?,
            None => carriers.extend(lanes.iter().map(|&lane| lowerer.stored(lane))),
        }
        lowerer.builder.ret(&carriers);
        Ok(())
    }

    fn switch(&mut self, instruction: Instruction) -> Result {
        let [selector, default] = instruction.words()?;
        let (scalar, value) = self.lowerer.scalar(selector, INTEGER)?;
        let bits = scalar.width();
        let literal_words = bits.div_ceil(32) as usize;
        let pairs = instruction.rest(2).chunks_exact(literal_words + 1);
        ensure!(pairs.remainder().is_empty(), "its last case has no label");
        let mut labels = BTreeMap::new();
        for pair in pairs {
            let case = literal(&pair[..literal_words]) & u64::MAX >> (64 - bits);
            let is_new = labels.insert(case, pair[literal_words]).is_none();
            ensure!(is_new, "it has two cases for {case}");
        }
        let mut blocks = FxHashMap::default();
        for &label in labels.values().chain([&default]) {
            if let Entry::Vacant(entry) = blocks.entry(label) {
                entry.insert(self.bare_edge(label)?);
            }
        }
        let case = |(first, label)| Case { first, last: first, target: blocks[&label] };
        let cases = Vec::from_iter(labels.into_iter().map(case));
        emit::switch(&mut self.lowerer.builder, value, Compare::ULt, &cases, blocks[&default]);
        Ok(())
    }

    /// A block with no parameters that leads to a label.
    fn bare_edge(&mut self, label: Id) -> Result<Block> {
        let edge = self.edge(label)?;
        if edge.args.is_empty() {
            return Ok(edge.block);
        }
        let builder = &mut self.lowerer.builder;
        let (current, between) = (builder.block, builder.add_block());
        builder.block = between;
        builder.jump(edge);
        builder.block = current;
        Ok(between)
    }

    fn check_dominance(&self) -> Result {
        let dominators = Dominators::new(&Cfg::new(self.lowerer.builder.function));
        let stray = self.lowerer.uses.iter().find(|it| !dominators.dominates(it.home, it.block));
        stray.map_or(Ok(()), |stray| {
            let instruction = self.lowerer.unit.source.instruction(stray.instruction);
            Err(error!("%{} is not defined on every path to it", stray.id).at(instruction))
        })
    }
}
