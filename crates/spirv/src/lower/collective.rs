//! Barriers, and the collective instructions of work-groups and sub-groups.

use adamant_ir::{self as ir, BinaryOp, Compare, Value};
use adamant_sema::emit::{Lanes, Machine};
use adamant_sema::{BaseType, Number};
use rspirv::spirv::{GroupOperation, MemorySemantics, Op, Scope};
use smallvec::smallvec;

use super::function::{BOOLEAN, Class, INTEGER, Lowerer, POINTER};
use super::library::Argument;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::Scalar;

const EXCHANGED: Class = (|it| it.is_bool() || it.is_real() || it.is_integer(), "a number");

/// The memory that each bit of `cl_mem_fence_flags` stands for.
const FENCED: [MemorySemantics; 3] = [
    MemorySemantics::WORKGROUP_MEMORY,
    MemorySemantics::CROSS_WORKGROUP_MEMORY,
    MemorySemantics::IMAGE_MEMORY,
];

/// Two of OpenCL C's `memory_scope`.
const SCOPE_WORK_GROUP: u64 = 1;
const SCOPE_DEVICE: u64 = 2;

impl Lowerer<'_, '_> {
    pub fn collective(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let lanes = match it.op {
            Op::ControlBarrier => self.barrier(it),
            Op::MemoryBarrier => {
                let flags = self.fence_flags(it.word(1)?)?;
                self.call_library("mem_fence", &[flags])
            }
            Op::GroupAsyncCopy => {
                self.call_with("async_work_group_strided_copy", it.rest(1), false)
            }
            Op::GroupWaitEvents => {
                let count = self.argument(it.word(1)?, true)?;
                let (_, events) = self.scalar(it.word(2)?, POINTER)?;
                let space = self.ty(events).space();
                let events = Argument { base: BaseType::Event, space, lanes: smallvec![events] };
                self.call_library("wait_group_events", &[count, events])
            }
            Op::GroupAny => self.vote(it, "any"),
            Op::GroupAll => self.vote(it, "all"),
            Op::GroupIAdd | Op::GroupFAdd => self.combine(it, "add"),
            Op::GroupSMin | Op::GroupUMin | Op::GroupFMin => self.combine(it, "min"),
            Op::GroupSMax | Op::GroupUMax | Op::GroupFMax => self.combine(it, "max"),
            Op::GroupBroadcast => self.exchange(it, "broadcast"),
            Op::GroupNonUniformShuffle => self.exchange(it, "shuffle"),
            Op::GroupNonUniformShuffleXor => self.exchange(it, "shuffle_xor"),
            Op::GroupNonUniformShuffleUp => self.exchange(it, "shuffle_up"),
            Op::GroupNonUniformShuffleDown => self.exchange(it, "shuffle_down"),
            Op::GroupNonUniformRotateKHR if it.operands.len() > 3 => {
                self.exchange(it, "clustered_rotate")
            }
            Op::GroupNonUniformRotateKHR => self.exchange(it, "rotate"),
            _ => return Ok(None),
        };
        lanes.map(Some)
    }

    /// How OpenCL C's names begin for the instruction's execution scope.
    fn group(&mut self, instruction: Instruction) -> Result<&'static str> {
        match Scope::from_u32(self.known(instruction.word(0)?)? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(error!("its scope must be Workgroup or Subgroup")),
        }
    }

    /// The `cl_mem_fence_flags` for some memory semantics.
    fn fence_flags(&mut self, semantics: Id) -> Result<Argument> {
        let semantics = self.integer(semantics, ir::Type::I32, false)?;
        let mut flags = self.constant(ir::Type::I32, 0);
        for (position, memory) in (0..).zip(FENCED) {
            let bit = self.binary_const(BinaryOp::And, semantics, memory.bits().into());
            let flag =
                self.binary_const(BinaryOp::LShr, bit, (memory.bits().ilog2() - position).into());
            flags = self.binary(BinaryOp::Or, flags, flag);
        }
        Ok(Argument::scalar(Number::UInt, flags))
    }

    fn barrier(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let [_, scope, semantics] = instruction.words()?;
        let name = format!("{}_barrier", self.group(instruction)?);
        let mut arguments = vec![self.fence_flags(semantics)?];
        let scope = self.integer(scope, ir::Type::I32, false)?;
        let is_wide = self.compare_const(Compare::ULe, scope, Scope::Device as u64);
        if self.builder.function.as_const(is_wide) != Some(0) {
            let [wide, narrow] =
                [SCOPE_DEVICE, SCOPE_WORK_GROUP].map(|scope| self.constant(ir::Type::I32, scope));
            arguments.push(Argument::scalar(Number::UInt, self.select(is_wide, wide, narrow)));
        }
        self.call_library(&name, &arguments)
    }

    fn vote(&mut self, instruction: Instruction, name: &str) -> Result<Lanes<Value>> {
        self.scalar(instruction.word(1)?, BOOLEAN)?;
        self.over_group(instruction, name, instruction.word(1)?, true, &[])
    }

    fn combine(&mut self, instruction: Instruction, name: &str) -> Result<Lanes<Value>> {
        let kind = match instruction.choice(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => "reduce",
            GroupOperation::InclusiveScan => "scan_inclusive",
            GroupOperation::ExclusiveScan => "scan_exclusive",
            other => return Err(error!("the operation {other:?} is not supported")),
        };
        let signed = matches!(instruction.op, Op::GroupSMin | Op::GroupSMax);
        self.over_group(instruction, &format!("{kind}_{name}"), instruction.word(2)?, signed, &[])
    }

    /// The operands after the value say which work-item's is wanted.
    fn exchange(&mut self, instruction: Instruction, name: &str) -> Result<Lanes<Value>> {
        let is_wide = self.group(instruction)? == "work_group";
        let number = if is_wide { Number::ULong } else { Number::UInt };
        let mut indices = Vec::new();
        for &id in instruction.rest(2) {
            for lane in self.components(id, INTEGER)?.1 {
                indices.push(Argument::scalar(number, self.resize(lane, number.ir(), false)));
            }
        }
        self.over_group(instruction, name, instruction.word(1)?, false, &indices)
    }

    /// Calls a function of the instruction's group for each component of a value.
    fn over_group(
        &mut self,
        instruction: Instruction,
        name: &str,
        value: Id,
        signed: bool,
        rest: &[Argument],
    ) -> Result<Lanes<Value>> {
        let name = format!("{}_{name}", self.group(instruction)?);
        let (scalar, lanes) = self.components(value, EXCHANGED)?;
        // The work-group functions take no integer narrower than this.
        let carrier = match scalar {
            Scalar::Bool => Scalar::Integer(32),
            Scalar::Integer(..32) if name.starts_with("work") => Scalar::Integer(32),
            _ => scalar,
        };
        ensure!(
            carrier == scalar || !name.contains("exclusive_m"),
            "a work-group cannot scan integers of under 32 bits in this way"
        );
        let call = |lane| {
            let lane = self.extend(lane, scalar, signed);
            let lane = self.resize(lane, carrier.ir(), signed && !scalar.is_bool());
            let first = [Argument::scalar(carrier.number(signed), lane)];
            let result = self.call_library(&name, &[&first[..], rest].concat())?[0];
            Ok(match scalar {
                Scalar::Bool => self.unstored(result, scalar),
                _ => self.resize(result, scalar.ir(), false),
            })
        };
        lanes.into_iter().map(call).collect()
    }
}
