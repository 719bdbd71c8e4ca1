//! Computes addresses in 32 bits, with the constant part left for the instruction to add.
//!
//! The argument is that of [`crate::addresses`], but offsets are counted in elements. So an array of
//! `float` may have 4 GiB, and one widening multiplication gives the address.

use adamant_ir::{BinaryOp, FuncId, Function, Module, Op, Space, Type, Value};

use super::abi::WIDEST_ACCESS;
use crate::addresses::{SPLIT_CONSTANT, Sum, readdress};
use crate::analysis::pointers::Object;
use crate::variant::SMALL_OBJECT_BYTES;

/// `base + constant + Σ factor × value`, exactly.
struct Address {
    base: Value,
    constant: i64,
    terms: Vec<(Value, i64)>,
}

impl Address {
    fn of(function: &Function, pointer: Value) -> Option<Self> {
        const MOST_OFFSETS: usize = 16;
        let mut address = Self { base: pointer, constant: 0, terms: Vec::new() };
        for _ in 0..MOST_OFFSETS {
            if Object::named_by(function, address.base).is_some() {
                return Some(address);
            }
            let inst = function.producer(address.base)?;
            match inst.op {
                Op::Offset => address.add(function, inst.args[1])?,
                Op::Cast(_) if function.ty(inst.args[0]).is_ptr() => {}
                _ => return None,
            }
            address.base = inst.args[0];
        }
        None
    }

    fn add(&mut self, function: &Function, bytes: Value) -> Option<()> {
        (function.ty(bytes) == Type::I64).then_some(())?;
        if let Some(bits) = function.as_const(bytes) {
            self.constant = self.constant.wrapping_add(bits as i64);
            return Some(());
        }
        let scaled = function.producer(bytes).and_then(|inst| {
            let bits = function.as_const(*inst.args.get(1)?)?;
            match inst.op {
                Op::Binary(BinaryOp::Mul) => Some((inst.args[0], bits as i64)),
                Op::Binary(BinaryOp::Shl) => Some((inst.args[0], 1 << (bits % 64))),
                _ => None,
            }
        });
        self.terms.push(scaled.unwrap_or((bytes, 1)));
        Some(())
    }
}

/// `object_bits` bounds the objects that the function's parameters point into, if that is known.
pub fn narrow(module: &mut Module, id: FuncId, object_bits: Option<u8>) {
    let globals = &module.globals;
    readdress(&mut module.functions[id], |builder, _, pointer, _| {
        let Address { base, constant, terms } = Address::of(builder.function, pointer)?;
        let zeros = terms.iter().map(|(_, factor)| factor.trailing_zeros()).min()?;
        // These two spaces have addresses of 32 bits.
        let is_windowed = matches!(builder.ty(base).space(), Some(Space::Local | Space::Private));
        let unit_bits = if is_windowed { 0 } else { zeros.min(WIDEST_ACCESS.ilog2()) };
        let size = match Object::named_by(builder.function, base)? {
            _ if is_windowed => 0,
            Object::Global(id) => globals[id].size,
            _ => 1 << object_bits?,
        };
        let is_small = constant.unsigned_abs() < SPLIT_CONSTANT as u64;
        (is_small && size <= SMALL_OBJECT_BYTES << unit_bits).then_some(())?;

        let mut sum = Sum::default();
        for (value, factor) in terms {
            sum.add_scaled(builder.function, value, (factor >> unit_bits) as i32);
        }
        let last = constant + (i64::from(sum.take_small_constant()) << unit_bits);
        let mut bytes = sum.emit(builder);
        if !is_windowed {
            let elements = builder.resize(bytes, Type::I64, true);
            bytes = builder.binary_const(BinaryOp::Shl, elements, unit_bits.into());
        }
        // The access keeps its mark as a load from memory that nothing changes.
        let is_marked = builder.ty(pointer).space() == Some(Space::Constant);
        let start = if is_marked { builder.bitcast(base, builder.ty(pointer)) } else { base };
        let moved = builder.offset(start, bytes);
        Some(builder.offset_const(moved, last))
    });
}
