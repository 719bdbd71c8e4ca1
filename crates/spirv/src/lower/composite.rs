//! Making, taking apart and choosing between vectors, structs and arrays.

use std::ops::Range;
use std::rc::Rc;

use adamant_ir::{self as ir, Compare, Value};
use adamant_sema::emit::{Lanes, Machine};
use rspirv::spirv::Op;
use smallvec::smallvec;

use super::function::{ANY, BOOLEAN, Lowerer, Operand};
use crate::error::{Result, ensure, error};
use crate::module::Instruction;
use crate::types::Type;

/// A component of a shuffle whose value does not matter.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

/// The type of the member that some indices lead to, and which of the whole's scalars it has.
fn find_member(mut ty: Rc<Type>, indices: &[u32]) -> Result<(Rc<Type>, Range<usize>)> {
    let mut first = 0;
    for &index in indices {
        let member = ty.member(index.into())?;
        (ty, first) = (member.ty, first + member.first as usize);
    }
    let end = first + ty.scalars as usize;
    Ok((ty, first..end))
}

impl Lowerer<'_, '_> {
    pub fn composite(&mut self, instruction: Instruction) -> Result<Option<Lanes<Value>>> {
        Ok(Some(match instruction.op {
            Op::CompositeConstruct | Op::SampledImage => self.construct(instruction)?,
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => {
                self.operand(instruction.word(0)?)?.lanes
            }
            Op::Image => self.operand(instruction.word(0)?)?.lanes.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                let Operand { ty, lanes } = self.operand(instruction.word(0)?)?;
                lanes[find_member(ty, instruction.rest(1))?.1].into()
            }
            Op::CompositeInsert => {
                let [member, whole] = instruction.words()?;
                let Operand { ty, mut lanes } = self.operand(whole)?;
                let (ty, range) = find_member(ty, instruction.rest(2))?;
                lanes[range].copy_from_slice(&self.of_type(member, &ty)?);
                lanes
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            Op::VectorExtractDynamic => {
                let [vector, index] = instruction.words()?;
                let (_, lanes) = self.components(vector, ANY)?;
                let index = self.integer(index, ir::Type::I32, false)?;
                let pick =
                    |others, (position, &lane)| self.at_position(index, position, lane, others);
                smallvec![(1..).zip(&lanes[1..]).fold(lanes[0], pick)]
            }
            Op::VectorInsertDynamic => {
                let [vector, component, index] = instruction.words()?;
                let (scalar, lanes) = self.components(vector, ANY)?;
                let component = self.of_type(component, &Type::scalar(scalar)?)?[0];
                let index = self.integer(index, ir::Type::I32, false)?;
                let put = |(position, lane)| self.at_position(index, position, component, lane);
                (0..).zip(lanes).map(put).collect()
            }
            Op::Select => {
                let [condition, yes, no] = instruction.words()?;
                let ty = self.unit.ty(instruction.ty)?;
                let (yes, no) = (self.of_type(yes, &ty)?, self.of_type(no, &ty)?);
                let (_, conditions) = self.components(condition, BOOLEAN)?;
                ensure!(
                    [1, yes.len()].contains(&conditions.len()),
                    "%{condition} has the wrong width"
                );
                let triples = conditions.iter().cycle().zip(yes).zip(no);
                triples.map(|((&condition, yes), no)| self.select(condition, yes, no)).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// The scalars of all the operands, in order.
    pub fn construct(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let mut lanes = Lanes::new();
        for &id in instruction.operands {
            lanes.extend(self.operand(id)?.lanes);
        }
        Ok(lanes)
    }

    fn shuffle(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let [first, second] = instruction.words()?;
        let (scalar, mut lanes) = self.components(first, ANY)?;
        lanes.extend(self.components(second, ANY)?.1);
        let pick = |&index: &u32| match lanes.get(index as usize) {
            Some(&lane) => Ok(lane),
            None if index == UNDEFINED_COMPONENT => Ok(self.constant(scalar.ir(), 0)),
            None => Err(error!("its vectors have no component {index}")),
        };
        instruction.rest(2).iter().map(pick).collect()
    }

    fn at_position(&mut self, index: Value, position: u64, yes: Value, no: Value) -> Value {
        let matches = self.compare_const(Compare::Eq, index, position);
        self.select(matches, yes, no)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.builder.function.as_const(condition) {
            Some(truth) => [no, yes][truth as usize],
            None => self.op(ir::Op::Select, &[condition, yes, no], self.ty(yes)),
        }
    }
}
