//! The operations that [`adamant_ir::eval`] defines.

use adamant_ir::{BinaryOp, CastOp, Compare, Type, UnaryOp};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Value, types};

use crate::helpers::{FLOAT_TO_HALF, HALF_TO_FLOAT, helper};
use crate::translate::{Translator, machine_type};

impl Translator<'_> {
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let ins = self.cursor.ins();
        match op {
            UnaryOp::Clz => ins.clz(x),
            UnaryOp::Ctz => ins.ctz(x),
            UnaryOp::Popcount => ins.popcnt(x),
            UnaryOp::FNeg => ins.fneg(x),
            UnaryOp::FAbs => ins.fabs(x),
            UnaryOp::Sqrt => ins.sqrt(x),
            UnaryOp::Floor => ins.floor(x),
            UnaryOp::Ceil => ins.ceil(x),
            UnaryOp::FTrunc => ins.trunc(x),
            UnaryOp::Rint => ins.nearest(x),
        }
    }

    /// `known` is `b`, if that is a constant.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        ty: Type,
        a: Value,
        b: Value,
        known: Option<u64>,
    ) -> Value {
        let b = match op {
            BinaryOp::SDiv | BinaryOp::SRem => self.signed_divisor(ty, a, b, known),
            BinaryOp::UDiv | BinaryOp::URem if known.is_none_or(|bits| bits == 0) => {
                let one = self.constant(ty, 1);
                self.cursor.ins().umax(b, one)
            }
            BinaryOp::SMulHi | BinaryOp::UMulHi if ty.bits() < 64 => {
                let [a, b] = [a, b].map(|x| self.resize(x, types::I64, op == BinaryOp::SMulHi));
                let product = self.cursor.ins().imul(a, b);
                let high = self.cursor.ins().ushr_imm_u(product, i64::from(ty.bits()));
                return self.resize(high, machine_type(ty), false);
            }
            _ => b,
        };
        let ins = self.cursor.ins();
        match op {
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Sub => ins.isub(a, b),
            BinaryOp::Mul => ins.imul(a, b),
            BinaryOp::SMulHi => ins.smulhi(a, b),
            BinaryOp::UMulHi => ins.umulhi(a, b),
            BinaryOp::SDiv => ins.sdiv(a, b),
            BinaryOp::UDiv => ins.udiv(a, b),
            BinaryOp::SRem => ins.srem(a, b),
            BinaryOp::URem => ins.urem(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::LShr => ins.ushr(a, b),
            BinaryOp::AShr => ins.sshr(a, b),
            BinaryOp::RotL => ins.rotl(a, b),
            BinaryOp::SMin => ins.smin(a, b),
            BinaryOp::SMax => ins.smax(a, b),
            BinaryOp::UMin => ins.umin(a, b),
            BinaryOp::UMax => ins.umax(a, b),
            BinaryOp::FAdd => ins.fadd(a, b),
            BinaryOp::FSub => ins.fsub(a, b),
            BinaryOp::FMul => ins.fmul(a, b),
            BinaryOp::FDiv => ins.fdiv(a, b),
        }
    }

    /// One in place of a divisor that would trap, which gives the defined result in both cases.
    fn signed_divisor(&mut self, ty: Type, a: Value, b: Value, known: Option<u64>) -> Value {
        if known.is_some_and(|bits| bits != 0 && bits != ty.ones()) {
            return b;
        }
        let [is_zero, is_minus_one, is_lowest] =
            [(b, 0), (b, ty.ones()), (a, 1 << (ty.bits() - 1))].map(|(value, bits)| {
                let constant = self.constant(ty, bits);
                self.cursor.ins().icmp(IntCC::Equal, value, constant)
            });
        let overflows = self.cursor.ins().band(is_minus_one, is_lowest);
        let traps = self.cursor.ins().bor(is_zero, overflows);
        let one = self.constant(ty, 1);
        self.cursor.ins().select(traps, one, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        let ins = self.cursor.ins();
        match op {
            Compare::Eq => ins.icmp(IntCC::Equal, a, b),
            Compare::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Compare::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Compare::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Compare::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Compare::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Compare::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Compare::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Compare::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }

    pub fn cast(&mut self, op: CastOp, from: Type, to: Type, x: Value) -> Value {
        let target = machine_type(to);
        match op {
            CastOp::SExt if from.is_bool() => self.cursor.ins().bmask(target, x),
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt => {
                self.resize(x, target, op == CastOp::SExt)
            }
            CastOp::FloatToFloat if to == Type::F64 => self.cursor.ins().fpromote(target, x),
            CastOp::FloatToFloat => self.cursor.ins().fdemote(target, x),
            CastOp::FloatToSInt | CastOp::FloatToUInt if to.bits() < 32 => {
                self.float_to_narrow(x, to, op == CastOp::FloatToSInt)
            }
            CastOp::FloatToSInt => self.cursor.ins().fcvt_to_sint_sat(target, x),
            CastOp::FloatToUInt => self.cursor.ins().fcvt_to_uint_sat(target, x),
            CastOp::SIntToFloat => self.cursor.ins().fcvt_from_sint(target, x),
            CastOp::UIntToFloat => self.cursor.ins().fcvt_from_uint(target, x),
            CastOp::HalfToFloat => {
                let bits = self.resize(x, types::I32, false);
                let half = self.bitcast(bits, types::F32);
                self.call_helper(HALF_TO_FLOAT, half)
            }
            CastOp::FloatToHalf => {
                let half = self.call_helper(FLOAT_TO_HALF, x);
                let bits = self.bitcast(half, types::I32);
                self.resize(bits, target, false)
            }
            CastOp::Bitcast if machine_type(from) == target => x,
            CastOp::Bitcast => self.bitcast(x, target),
        }
    }

    /// Cranelift saturates only to 32 and 64 bits.
    fn float_to_narrow(&mut self, x: Value, to: Type, signed: bool) -> Value {
        let highest = to.ones() >> u32::from(signed);
        let lowest = self.constant(Type::I32, if signed { !highest } else { 0 });
        let highest = self.constant(Type::I32, highest);
        let wide = self.cursor.ins().fcvt_to_sint_sat(types::I32, x);
        let wide = self.cursor.ins().smax(wide, lowest);
        let wide = self.cursor.ins().smin(wide, highest);
        self.resize(wide, machine_type(to), false)
    }

    fn resize(&mut self, x: Value, to: clif::Type, signed: bool) -> Value {
        match self.cursor.func.dfg.value_type(x).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.cursor.ins().ireduce(to, x),
            std::cmp::Ordering::Less if signed => self.cursor.ins().sextend(to, x),
            std::cmp::Ordering::Less => self.cursor.ins().uextend(to, x),
        }
    }

    fn bitcast(&mut self, x: Value, to: clif::Type) -> Value {
        self.cursor.ins().bitcast(to, MemFlagsData::new(), x)
    }

    fn call_helper(&mut self, name: &str, x: Value) -> Value {
        let address = helper(name).expect("the helper exists");
        self.call_address(address, &[Type::F32], &[Type::F32], &[x])[0]
    }
}
