//! Atomics, barriers, and the collective instructions of work-groups and sub-groups.

use adamant_ir::{self as ir, AtomicOp, BinaryOp, CastOp, Compare, MemoryScope, Space, Value};
use adamant_sema::emit::{Lanes, Machine};
use adamant_sema::{BaseType, Number};
use rspirv::spirv::{GroupOperation, MemorySemantics, Op, Scope};
use smallvec::smallvec;

use super::function::{BOOLEAN, Class, INTEGER, Lowerer, POINTER, REAL};
use super::library::Argument;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Type};

const ATOMIC: Class = (
    |it| matches!(it, Scalar::Integer(32 | 64) | Scalar::Real(Number::Float | Number::Double)),
    "a number of 32 or 64 bits",
);
const EXCHANGED: Class = (|it| it.is_bool() || it.is_real() || it.is_integer(), "a number");

/// Two of OpenCL C's `memory_scope`.
const SCOPE_WORK_GROUP: u64 = 1;
const SCOPE_DEVICE: u64 = 2;

fn atomic_operation(op: Op) -> Option<AtomicOp> {
    Some(match op {
        Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOp::Add,
        Op::AtomicISub | Op::AtomicIDecrement => AtomicOp::Sub,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicExchange | Op::AtomicStore | Op::AtomicFlagClear | Op::AtomicFlagTestAndSet => {
            AtomicOp::Exchange
        }
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    pub fn synchronise(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let lanes = match it.op {
            _ if let Some(op) = atomic_operation(it.op) => self.update(it, op),
            Op::AtomicLoad => {
                let (scalar, _) = self.result(it, ATOMIC)?;
                self.atomic(it.word(0)?, scalar, ir::Op::AtomicLoad, &[])
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let [pointer, _, _, _, desired, expected] = it.words()?;
                let (scalar, desired) = self.scalar(desired, ATOMIC)?;
                let expected = self.of_type(expected, &Type::scalar(scalar)?)?[0];
                self.atomic(pointer, scalar, ir::Op::CompareExchange, &[expected, desired])
            }
            Op::AtomicFAddEXT => self.update_real(it, "atomic_fetch_add"),
            Op::AtomicFMinEXT => self.update_real(it, "atomic_fetch_min"),
            Op::AtomicFMaxEXT => self.update_real(it, "atomic_fetch_max"),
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

    /// As in the library, every atomic is sequentially consistent, and its space decides its scope.
    fn atomic(
        &mut self,
        pointer: Id,
        scalar: Scalar,
        op: impl Fn(MemoryScope) -> ir::Op,
        operands: &[Value],
    ) -> Result<Lanes<Value>> {
        let pointer = self.writable(pointer)?.address;
        let is_local = self.ty(pointer).space() == Some(Space::Local);
        let op = op(if is_local { MemoryScope::WorkGroup } else { MemoryScope::System });
        let mut args = vec![pointer];
        args.extend(operands.iter().map(|&operand| self.bits(operand)));
        let bits = Number::integer(scalar.ir().bytes(), false).ir();
        let old = self.builder.value(op, &args, bits);
        Ok(smallvec![self.cast(CastOp::Bitcast, old, scalar.ir())])
    }

    fn update(&mut self, it: Instruction, op: AtomicOp) -> Result<Lanes<Value>> {
        let mut constant =
            |scalar: Scalar, bits| (scalar, self.builder.constant(scalar.ir(), bits));
        let (scalar, operand) = match it.op {
            Op::AtomicFlagClear => constant(Scalar::Integer(32), 0),
            Op::AtomicFlagTestAndSet => constant(Scalar::Integer(32), 1),
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                let (scalar, _) = self.result(it, ATOMIC)?;
                (scalar, self.constant(scalar.ir(), 1))
            }
            _ => self.scalar(it.word(3)?, ATOMIC)?,
        };
        ensure!(op == AtomicOp::Exchange || scalar.is_integer(), "it needs an integer");
        let old =
            self.atomic(it.word(0)?, scalar, |scope| ir::Op::Atomic(op, scope), &[operand])?;
        Ok(match it.op {
            Op::AtomicFlagTestAndSet => smallvec![self.compare_const(Compare::Ne, old[0], 0)],
            _ => old,
        })
    }

    fn update_real(&mut self, instruction: Instruction, name: &str) -> Result<Lanes<Value>> {
        let pointer = self.writable(instruction.word(0)?)?.address;
        let (scalar, operand) = self.scalar(instruction.word(3)?, REAL)?;
        let (number, space) = (scalar.number(false), self.ty(pointer).space());
        let object = Argument { base: BaseType::Atomic(number), space, lanes: smallvec![pointer] };
        self.call_library(name, &[object, Argument::scalar(number, operand)])
    }

    /// How OpenCL C's names begin for the instruction's execution scope.
    fn group(&mut self, instruction: Instruction) -> Result<&'static str> {
        match Scope::from_u32(self.known(instruction.word(0)?)? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(error!("its scope must be Workgroup or Subgroup")),
        }
    }

    /// The `cl_mem_fence_flags` for some memory semantics. Images count as global memory.
    fn fence_flags(&mut self, semantics: Id) -> Result<Argument> {
        let semantics = self.integer(semantics, ir::Type::I32, false)?;
        let global = MemorySemantics::CROSS_WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
        let global = self.binary_const(BinaryOp::And, semantics, global.bits().into());
        let is_global = self.compare_const(Compare::Ne, global, 0);
        let [both, local] = [3, 1].map(|flags| self.constant(ir::Type::I32, flags));
        Ok(Argument::scalar(Number::UInt, self.select(is_global, both, local)))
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
