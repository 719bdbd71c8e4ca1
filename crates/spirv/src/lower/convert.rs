//! Conversions of numbers and of pointers.

use adamant_ir::{self as ir, BinaryOp, CastOp, Space, Value};
use adamant_sema::Number;
use adamant_sema::emit::{Lanes, Machine, reinterpret};
use rspirv::spirv::{FPRoundingMode, MemorySemantics, Op};
use smallvec::smallvec;

use super::function::{ANY, Class, INTEGER, Lowerer, POINTER, REAL};
use super::library::Argument;
use crate::annotations::Note;
use crate::error::{Result, ensure, error};
use crate::module::Instruction;
use crate::types::Scalar;

/// The class of an operand or a result, and whether it counts as signed.
type Side = (Class, bool);
const SIGNED: Side = (INTEGER, true);
const UNSIGNED: Side = (INTEGER, false);
const FLOAT: Side = (REAL, false);

/// The ending of OpenCL C's functions that round in this way.
pub fn rounding_suffix(instruction: Instruction, index: usize) -> Result<&'static str> {
    Ok(match instruction.choice(index, FPRoundingMode::from_u32)? {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    })
}

impl Lowerer<'_, '_> {
    pub fn conversion(&mut self, instruction: Instruction) -> Result<Option<Lanes<Value>>> {
        Ok(Some(match instruction.op {
            Op::UConvert => self.convert_numbers(instruction, UNSIGNED, UNSIGNED)?,
            Op::SConvert => self.convert_numbers(instruction, SIGNED, SIGNED)?,
            Op::SatConvertSToU => self.convert_numbers(instruction, SIGNED, UNSIGNED)?,
            Op::SatConvertUToS => self.convert_numbers(instruction, UNSIGNED, SIGNED)?,
            Op::FConvert => self.convert_numbers(instruction, FLOAT, FLOAT)?,
            Op::ConvertFToU => self.convert_numbers(instruction, FLOAT, UNSIGNED)?,
            Op::ConvertFToS => self.convert_numbers(instruction, FLOAT, SIGNED)?,
            Op::ConvertUToF => self.convert_numbers(instruction, UNSIGNED, FLOAT)?,
            Op::ConvertSToF => self.convert_numbers(instruction, SIGNED, FLOAT)?,
            Op::ConvertPtrToU => self.map(instruction, POINTER, INTEGER, |this, x, to| {
                let bits = this.bits(x);
                this.resize(bits, to, false)
            })?,
            Op::ConvertUToPtr => self.map(instruction, INTEGER, POINTER, |this, x, to| {
                let bits = this.resize(x, ir::Type::I64, false);
                this.cast(CastOp::Bitcast, bits, to)
            })?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                self.map(instruction, POINTER, POINTER, |this, x, to| {
                    this.cast(CastOp::Bitcast, x, to)
                })?
            }
            Op::GenericCastToPtrExplicit => {
                let to = self.result(instruction, POINTER)?.0.ir();
                let (pointer, is_inside) = self.is_in(instruction, to.space())?;
                let (narrowed, null) =
                    (self.cast(CastOp::Bitcast, pointer, to), self.constant(to, 0));
                smallvec![self.select(is_inside, narrowed, null)]
            }
            Op::GenericPtrMemSemantics => {
                let (_, is_local) = self.is_in(instruction, Some(Space::Local))?;
                let [local, global] =
                    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|semantics| self.constant(ir::Type::I32, semantics.bits().into()));
                smallvec![self.select(is_local, local, global)]
            }
            Op::Bitcast => self.bitcast(instruction)?,
            _ => return Ok(None),
        }))
    }

    /// Converts each component of the operand to the result's.
    fn map(
        &mut self,
        instruction: Instruction,
        from: Class,
        to: Class,
        convert: fn(&mut Self, Value, ir::Type) -> Value,
    ) -> Result<Lanes<Value>> {
        let (_, lanes) = self.components(instruction.word(0)?, from)?;
        let to = self.result(instruction, to)?.0.ir();
        Ok(lanes.into_iter().map(|lane| convert(self, lane, to)).collect())
    }

    fn convert_numbers(
        &mut self,
        instruction: Instruction,
        from: Side,
        to: Side,
    ) -> Result<Lanes<Value>> {
        let (scalar, lanes) = self.components(instruction.word(0)?, from.0)?;
        let (result, _) = self.result(instruction, to.0)?;
        let (source, target) = (scalar.number(from.1), result.number(to.1));
        let saturates = matches!(instruction.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || self.unit.source.has(instruction.id, Note::Saturated) && result.is_integer();
        ensure!(!saturates || result.has_whole_bytes(), "it saturates to an unusual width");
        let rounding = self.unit.source.note(instruction.id, Note::Rounding);
        let rounding = rounding.map_or(Ok(""), |note| rounding_suffix(note, 2))?;
        let saturation = if saturates { "_sat" } else { "" };
        let convert = |lane| {
            let lane = self.extend(lane, scalar, from.1);
            if !saturates && rounding.is_empty() {
                return Ok(self.convert(lane, source, target));
            }
            let name = format!("convert_{}{saturation}{rounding}", target.name());
            Ok(self.call_library(&name, &[Argument::scalar(source, lane)])?[0])
        };
        lanes.into_iter().map(convert).collect()
    }

    /// The operand as a generic pointer, and whether it points into a space.
    fn is_in(&mut self, instruction: Instruction, space: Option<Space>) -> Result<(Value, Value)> {
        let (_, pointer) = self.scalar(instruction.word(0)?, POINTER)?;
        let pointer = self.cast(CastOp::Bitcast, pointer, ir::Type::ptr(Space::Generic));
        let Some(space @ (Space::Private | Space::Local | Space::Global)) = space else {
            return Err(error!("its result must be private, local or global"));
        };
        Ok((pointer, self.builder.value(ir::Op::InSpace(space), &[pointer], ir::Type::BOOL)))
    }

    fn bitcast(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let (from, lanes) = self.components(instruction.word(0)?, ANY)?;
        let (to, width) = self.result(instruction, ANY)?;
        let total = from.width() * lanes.len() as u32;
        ensure!(total == to.width() * width as u32, "its operand and its result differ in size");
        if !from.has_whole_bytes() || !to.has_whole_bytes() {
            ensure!(total <= u64::BITS, "it regroups more than 64 bits into unusual widths");
            return Ok(self.regroup_bits(&lanes, from, to, width));
        }
        let (from, to) = (from.ir(), to.ir());
        // A pointer that passed through an integer would lose its object.
        Ok(if from == to || from.is_ptr() && to.is_ptr() {
            lanes.into_iter().map(|lane| self.cast(CastOp::Bitcast, lane, to)).collect()
        } else {
            reinterpret(self, &lanes, to, width)
        })
    }

    /// LLVM tests a vector of booleans as an integer with a bit for each.
    fn regroup_bits(
        &mut self,
        lanes: &[Value],
        from: Scalar,
        to: Scalar,
        width: usize,
    ) -> Lanes<Value> {
        let mut whole = self.constant(ir::Type::I64, 0);
        for (position, &lane) in (0..).step_by(from.width() as usize).zip(lanes) {
            let bits = if from.is_bool() { lane } else { self.bits(lane) };
            let wide = self.resize(bits, ir::Type::I64, false);
            let placed = self.binary_const(BinaryOp::Shl, wide, position);
            whole = self.binary(BinaryOp::Or, whole, placed);
        }
        let pick = |position| {
            let shifted = self.binary_const(BinaryOp::LShr, whole, position);
            let own = self.binary_const(BinaryOp::And, shifted, u64::MAX >> (64 - to.width()));
            let own = self.resize(own, Number::integer(to.stored().bytes(), false).ir(), false);
            let stored = self.cast(CastOp::Bitcast, own, to.stored());
            self.unstored(stored, to)
        };
        (0..).step_by(to.width() as usize).take(width).map(pick).collect()
    }
}
