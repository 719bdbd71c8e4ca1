//! Constants, and the values of variables.
//!
//! A constant is lowered as any instruction is, by a builder that folds. Where its value is wanted
//! outside a function, it is lowered into one that is then thrown away.

use adamant_ir::budget::spend;
use adamant_ir::image::sampler;
use adamant_ir::{self as ir, BinaryOp, CastOp, GlobalId, Query, Relocation, Space, Value};
use adamant_sema::emit::{Lanes, Machine};
use rspirv::spirv::{BuiltIn, Op, SamplerAddressingMode, SamplerFilterMode, StorageClass};
use smallvec::smallvec;

use super::Unit;
use super::function::{BOOLEAN, Class, Lowerer, POINTER};
use crate::annotations::Note;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Member, Type};

const NUMBER: Class = (|scalar| scalar.is_integer() || scalar.is_real(), "a number");

/// A number of one or two words.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &word| high << 32 | u64::from(word))
}

impl<'m> Unit<'m> {
    fn evaluate<R>(&mut self, work: impl FnOnce(&mut Lowerer<'_, 'm>) -> Result<R>) -> Result<R> {
        work(&mut Lowerer::new(self, &mut ir::Function::new("", &[], &[])))
    }

    pub fn integer_constant(&mut self, id: Id) -> Result<u64> {
        self.evaluate(|lowerer| lowerer.known(id))
    }

    pub fn initialise(&mut self, variable: Instruction) -> Result {
        let (global, pointer) = (self.global(variable)?, self.ty(variable.ty)?);
        let ty = self.pointee(&pointer)?;
        self.fill(global, &ty, variable.word(1)?)
    }

    /// Gives a variable of this type the value of a constant.
    pub fn fill(&mut self, global: GlobalId, ty: &Type, value: Id) -> Result {
        self.evaluate(|lowerer| lowerer.write_constant(global, 0, ty, value))
    }
}

impl<'m> Lowerer<'_, 'm> {
    /// Whether a definition has the same value wherever it is used.
    pub fn is_constant(definition: Instruction) -> bool {
        match definition.op {
            Op::Variable => definition.word(0) != Ok(StorageClass::Function as u32),
            op => op == Op::Undef || op.is_constant(),
        }
    }

    pub fn constant_value(&mut self, definition: Instruction) -> Result<Lanes<Value>> {
        let value = match definition.op {
            Op::Undef | Op::ConstantNull => {
                let ty = self.unit.ty(definition.ty)?;
                return self.zeros(&ty);
            }
            Op::ConstantComposite | Op::SpecConstantComposite => return self.construct(definition),
            Op::SpecConstantOp => {
                let (op, operands) = (definition.choice(0, Op::from_u32)?, definition.rest(1));
                return self.compute(Instruction { op, operands, ..definition });
            }
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let is_true = matches!(definition.op, Op::ConstantTrue | Op::SpecConstantTrue);
                let is_true = self.specialised(definition).map_or(is_true, |bits| bits != 0);
                let ty = self.result(definition, BOOLEAN)?.0.ir();
                self.constant(ty, is_true.into())
            }
            Op::Constant | Op::SpecConstant => {
                let ty = self.result(definition, NUMBER)?.0.ir();
                let words = ty.bits().div_ceil(32) as usize;
                ensure!(definition.operands.len() == words, "its value must have {words} words");
                self.constant(
                    ty,
                    self.specialised(definition).unwrap_or(literal(definition.operands)),
                )
            }
            Op::ConstantSampler => self.constant(ir::Type::I32, sampler_bits(definition)?.into()),
            Op::Variable => self.address(definition)?,
            _ => return Err(error!("this kind of constant is not supported")),
        };
        Ok(smallvec![value])
    }

    fn specialised(&self, definition: Instruction) -> Option<u64> {
        let spec_id = self.unit.source.note(definition.id, Note::SpecId)?.word(2).ok()?;
        self.unit.constants.get(&spec_id).copied()
    }

    fn address(&mut self, variable: Instruction) -> Result<Value> {
        let Some(note) = self.unit.source.note(variable.id, Note::BuiltIn) else {
            let global = self.unit.global(variable)?;
            return Ok(self.global_address(global));
        };
        let (pointer, scalar) = (self.unit.ty(variable.ty)?, self.result(variable, POINTER)?.0);
        let ty = self.unit.pointee(&pointer)?;
        let mut lanes = self.built_in(note.choice(2, BuiltIn::from_u32)?)?;
        let component =
            ty.component().filter(|&it| it.is_integer() && ty.scalars == lanes.len() as u64);
        let component = component.ok_or_else(|| error!("its type does not suit the built-in"))?;
        lanes.iter_mut().for_each(|lane| *lane = self.resize(*lane, component.ir(), false));
        let place = self.temporary(&ty, ty.align)?;
        self.store(place, &ty, &lanes)?;
        Ok(self.cast(CastOp::Bitcast, place.address, scalar.ir()))
    }

    pub fn global_address(&mut self, global: GlobalId) -> Value {
        let ty = ir::Type::ptr(self.unit.module.globals[global].space);
        self.builder.value(ir::Op::GlobalAddress(global), &[], ty)
    }

    fn built_in(&mut self, built_in: BuiltIn) -> Result<Lanes<Value>> {
        let query = match built_in {
            BuiltIn::GlobalInvocationId => Query::GlobalId,
            BuiltIn::LocalInvocationId => Query::LocalId,
            BuiltIn::WorkgroupId => Query::GroupId,
            BuiltIn::GlobalSize => Query::GlobalSize,
            BuiltIn::WorkgroupSize => Query::LocalSize,
            BuiltIn::EnqueuedWorkgroupSize => Query::EnqueuedLocalSize,
            BuiltIn::NumWorkgroups => Query::NumGroups,
            BuiltIn::GlobalOffset => Query::GlobalOffset,
            _ => return self.call_library(scalar_built_in(built_in)?, &[]),
        };
        let along = |axis| self.builder.value(ir::Op::Query(query, axis), &[], ir::Type::I64);
        Ok((0..3).map(along).collect())
    }

    /// A copy of a constant in memory; none if it is all zeros.
    pub fn in_memory(&mut self, id: Id, ty: &Type) -> Result<Option<Value>> {
        let definition = self.unit.source.definition(id)?;
        if is_zero(definition) {
            return Ok(None);
        }
        let global = self.unit.add_global(
            "literal".into(),
            Space::Constant,
            ty.size,
            ty.align,
            definition,
        )?;
        self.unit.fill(global, ty, id)?;
        Ok(Some(self.global_address(global)))
    }

    /// A large array need not be a value, so composites are written member by member.
    fn write_constant(&mut self, global: GlobalId, offset: u64, ty: &Type, id: Id) -> Result {
        let definition = self.unit.source.definition(id)?;
        match definition.op {
            _ if is_zero(definition) => Ok(()),
            Op::ConstantComposite | Op::SpecConstantComposite => self.within(definition, |this| {
                let length = ty.length();
                ensure!(definition.operands.len() as u64 == length, "it needs {length} members");
                (0..).zip(definition.operands).try_for_each(|(index, &id)| {
                    let Member { ty, offset: inner, .. } = ty.member(index)?;
                    spend(1);
                    this.write_constant(global, offset + inner, &ty, id)
                })
            }),
            _ => ty.leaves()?.iter().zip(self.of_type(id, ty)?).try_for_each(|(leaf, value)| {
                let written = self.write_scalar(global, offset + leaf.0, value);
                written.ok_or_else(|| error!("the value of %{id} is not known before the launch"))
            }),
        }
    }

    fn write_scalar(&mut self, global: GlobalId, offset: u64, mut value: Value) -> Option<()> {
        let (function, global) = (&*self.builder.function, &mut self.unit.module.globals[global]);
        if let Some(bits) = function.as_const(value) {
            let (start, length) = (offset as usize, function.ty(value).bytes() as usize);
            if bits != 0 {
                let needed = (start + length).max(global.bytes.len());
                spend((needed - global.bytes.len()) as u64 / 4);
                global.bytes.resize(needed, 0);
                global.bytes[start..][..length].copy_from_slice(&bits.to_le_bytes()[..length]);
            }
            return Some(());
        }
        let mut addend = 0_i64;
        loop {
            spend(1);
            let producer = function.producer(value)?;
            match producer.op {
                ir::Op::GlobalAddress(target) => {
                    global.relocations.push(Relocation { offset, target, addend });
                    return Some(());
                }
                ir::Op::Offset | ir::Op::Binary(BinaryOp::Add) => {
                    addend = addend.wrapping_add(function.as_const(producer.args[1])? as i64);
                }
                ir::Op::Cast(CastOp::Bitcast) => {}
                _ => return None,
            }
            value = producer.args[0];
        }
    }
}

pub fn is_zero(definition: Instruction) -> bool {
    matches!(definition.op, Op::ConstantNull | Op::Undef)
}

fn sampler_bits(definition: Instruction) -> Result<u32> {
    let addressing = match definition.choice(0, SamplerAddressingMode::from_u32)? {
        SamplerAddressingMode::None => sampler::ADDRESS_NONE,
        SamplerAddressingMode::ClampToEdge => sampler::ADDRESS_CLAMP_TO_EDGE,
        SamplerAddressingMode::Clamp => sampler::ADDRESS_CLAMP,
        SamplerAddressingMode::Repeat => sampler::ADDRESS_REPEAT,
        SamplerAddressingMode::RepeatMirrored => sampler::ADDRESS_MIRRORED_REPEAT,
    };
    let filter = match definition.choice(2, SamplerFilterMode::from_u32)? {
        SamplerFilterMode::Nearest => sampler::FILTER_NEAREST,
        SamplerFilterMode::Linear => sampler::FILTER_LINEAR,
    };
    let coordinates = if definition.word(1)? == 0 { 0 } else { sampler::NORMALIZED_COORDS };
    Ok(addressing | filter | coordinates)
}

/// The function of OpenCL C that gives the same.
fn scalar_built_in(built_in: BuiltIn) -> Result<&'static str> {
    Ok(match built_in {
        BuiltIn::WorkDim => "get_work_dim",
        BuiltIn::GlobalLinearId => "get_global_linear_id",
        BuiltIn::LocalInvocationIndex => "get_local_linear_id",
        BuiltIn::SubgroupSize => "get_sub_group_size",
        BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
        BuiltIn::NumSubgroups => "get_num_sub_groups",
        BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
        BuiltIn::SubgroupId => "get_sub_group_id",
        BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
        _ => return Err(error!("the built-in {built_in:?} is not supported")),
    })
}
