//! Atomic instructions. Each is the library's function of the same meaning, so that the library alone
//! says how memory is ordered on each device.

use adamant_ir::{self as ir, BinaryOp, Compare, Space, Value};
use adamant_sema::emit::{Lanes, Machine};
use adamant_sema::{BaseType, Number};
use rspirv::spirv::{MemorySemantics, Op};
use smallvec::smallvec;

use super::function::{Class, Lowerer};
use super::library::Argument;
use crate::error::Result;
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Type};

const ATOMIC: Class = (
    |it| matches!(it, Scalar::Integer(32 | 64) | Scalar::Real(Number::Float | Number::Double)),
    "a number of 32 or 64 bits",
);

/// The values of OpenCL C's `memory_order`, the weakest first.
const RELAXED: u64 = 0;
const ORDERS: [(MemorySemantics, u64); 4] = [
    (MemorySemantics::ACQUIRE, 2),
    (MemorySemantics::RELEASE, 3),
    (MemorySemantics::ACQUIRE_RELEASE, 4),
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, 5),
];

/// How OpenCL C 2.0 and OpenCL C 1 name an instruction, after `atomic_`.
fn names(op: Op) -> Option<(&'static str, Option<&'static str>)> {
    Some(match op {
        Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => ("fetch_add", Some("add")),
        Op::AtomicISub | Op::AtomicIDecrement => ("fetch_sub", Some("sub")),
        Op::AtomicAnd => ("fetch_and", Some("and")),
        Op::AtomicOr => ("fetch_or", Some("or")),
        Op::AtomicXor => ("fetch_xor", Some("xor")),
        Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => ("fetch_min", Some("min")),
        Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => ("fetch_max", Some("max")),
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => ("exchange", Some("xchg")),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            ("compare_exchange_strong", Some("cmpxchg"))
        }
        Op::AtomicLoad => ("load", None),
        Op::AtomicStore | Op::AtomicFlagClear => ("store", None),
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    pub fn atomic(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let Some((modern, legacy)) = names(it.op) else { return Ok(None) };
        let (scalar, values) = self.atomic_operands(it)?;
        let number = scalar.number(matches!(it.op, Op::AtomicSMin | Op::AtomicSMax));
        let (pointer, order) = (self.writable(it.word(0)?)?.address, self.order(it.word(2)?)?);
        let space = self.ty(pointer).space();
        let legacy = legacy.filter(|_| {
            matches!(space, Some(Space::Global | Space::Local))
                && scalar.is_integer()
                && self.builder.function.as_const(order) == Some(RELAXED)
        });
        let base =
            if legacy.is_some() { BaseType::Vector(number, 1) } else { BaseType::Atomic(number) };
        let mut arguments = vec![Argument { base, space, lanes: smallvec![pointer] }];
        arguments.extend(values.iter().map(|&value| Argument::scalar(number, value)));
        let order = Argument::scalar(Number::UInt, order);
        let old = match legacy {
            Some(name) => self.call_library(&format!("atomic_{name}"), &arguments)?,
            None if values.len() == 2 => {
                let ty = Type::scalar(scalar)?;
                let expected = self.temporary(&ty, ty.align)?;
                self.store(expected, &ty, &values[..1])?;
                (arguments[1].space, arguments[1].lanes[0]) =
                    (Some(Space::Private), expected.address);
                arguments.extend([order, Argument::scalar(Number::UInt, self.order(it.word(3)?)?)]);
                self.call_library(&format!("atomic_{modern}_explicit"), &arguments)?;
                self.load(expected, &ty)?
            }
            None => {
                arguments.push(order);
                self.call_library(&format!("atomic_{modern}_explicit"), &arguments)?
            }
        };
        Ok(Some(match it.op {
            Op::AtomicFlagTestAndSet => smallvec![self.compare_const(Compare::Ne, old[0], 0)],
            _ => old,
        }))
    }

    /// The type of the object, and the values that the library takes after its address.
    fn atomic_operands(&mut self, it: Instruction) -> Result<(Scalar, Lanes<Value>)> {
        let (scalar, constant) = match it.op {
            Op::AtomicLoad => (self.result(it, ATOMIC)?.0, None),
            Op::AtomicIIncrement | Op::AtomicIDecrement => (self.result(it, ATOMIC)?.0, Some(1)),
            Op::AtomicFlagClear => (Scalar::Integer(32), Some(0)),
            Op::AtomicFlagTestAndSet => (Scalar::Integer(32), Some(1)),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let (scalar, desired) = self.scalar(it.word(4)?, ATOMIC)?;
                let expected = self.of_type(it.word(5)?, &Type::scalar(scalar)?)?[0];
                return Ok((scalar, smallvec![expected, desired]));
            }
            _ => return self.scalar(it.word(3)?, ATOMIC).map(|(ty, value)| (ty, smallvec![value])),
        };
        Ok((scalar, constant.map(|bits| self.constant(scalar.ir(), bits)).into_iter().collect()))
    }

    /// The `memory_order` for some memory semantics.
    fn order(&mut self, semantics: Id) -> Result<Value> {
        let semantics = self.integer(semantics, ir::Type::I32, false)?;
        let mut order = self.constant(ir::Type::I32, RELAXED);
        for (bit, stronger) in ORDERS {
            let bit = self.binary_const(BinaryOp::And, semantics, bit.bits().into());
            let is_set = self.compare_const(Compare::Ne, bit, 0);
            let stronger = self.constant(ir::Type::I32, stronger);
            order = self.select(is_set, stronger, order);
        }
        Ok(order)
    }
}
