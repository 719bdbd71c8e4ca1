//! The meaning of each arithmetic operation, on the bits of one lane.
//!
//! Operands and results are zero-extended to 64 bits. The calling thread must be in the default
//! floating-point mode.

use half::f16;

use crate::{BinaryOp, CastOp, Compare, Op, Scalar, Type, UnaryOp};

/// Evaluates `$body` with each named operand rebound as an `f32` or an `f64`.
macro_rules! on_floats {
    ($ty:expr, |$($name:ident),*| $body:expr) => {
        if $ty.scalar == Scalar::F32 {
            $(let $name = f32::from_bits($name as u32);)*
            Bits::bits($body)
        } else {
            $(let $name = f64::from_bits($name);)*
            Bits::bits($body)
        }
    };
}

trait Bits {
    fn bits(self) -> u64;
}

impl Bits for f32 {
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Bits for f64 {
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

impl Bits for bool {
    fn bits(self) -> u64 {
        self.into()
    }
}

/// The result of an operation that depends on its operands' bits alone, and `None` for any other.
/// `operand` is the type of the first operand.
pub fn evaluate(op: &Op, operand: Type, result: Type, args: &[u64]) -> Option<u64> {
    Some(match (op, args) {
        (Op::Unary(op), &[x]) => unary(*op, operand, x),
        (Op::Binary(op), &[a, b]) => binary(*op, operand, a, b),
        (Op::Compare(op), &[a, b]) => compare(*op, operand, a, b).into(),
        (Op::Cast(op), &[x]) => cast(*op, operand, result, x),
        (Op::Fma, &[a, b, c]) => fma(operand, a, b, c),
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::Offset, &[pointer, bytes]) => pointer.wrapping_add(bytes),
        _ => return None,
    })
}

pub fn unary(op: UnaryOp, ty: Type, x: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnaryOp::Clz => (x.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::Ctz => x.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::Popcount => x.count_ones().into(),
        UnaryOp::FNeg => x ^ sign,
        UnaryOp::FAbs => x & !sign,
        UnaryOp::Sqrt => on_floats!(ty, |x| x.sqrt()),
        UnaryOp::Floor => on_floats!(ty, |x| x.floor()),
        UnaryOp::Ceil => on_floats!(ty, |x| x.ceil()),
        UnaryOp::FTrunc => on_floats!(ty, |x| x.trunc()),
        UnaryOp::Rint => on_floats!(ty, |x| x.round_ties_even()),
    }
}

pub fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let width = ty.bits();
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let count = b as u32 % width;
    let divisor = b.max(1);
    let result = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        BinaryOp::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        BinaryOp::SDiv => signed_a.wrapping_div(ty.signed(divisor)) as u64,
        BinaryOp::UDiv => a / divisor,
        BinaryOp::SRem => signed_a.wrapping_rem(ty.signed(divisor)) as u64,
        BinaryOp::URem => a % divisor,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u64,
        BinaryOp::RotL => (a << count) | (a >> ((width - count) % width)),
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FAdd => on_floats!(ty, |a, b| a + b),
        BinaryOp::FSub => on_floats!(ty, |a, b| a - b),
        BinaryOp::FMul => on_floats!(ty, |a, b| a * b),
        BinaryOp::FDiv => on_floats!(ty, |a, b| a / b),
    };
    result & ty.ones()
}

pub fn fma(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    on_floats!(ty, |a, b, c| a.mul_add(b, c))
}

pub fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::SLt => ty.signed(a) < ty.signed(b),
        Compare::SLe => ty.signed(a) <= ty.signed(b),
        Compare::ULt => a < b,
        Compare::ULe => a <= b,
        Compare::FEq => on_floats!(ty, |a, b| a == b) != 0,
        Compare::FNe => on_floats!(ty, |a, b| a != b) != 0,
        Compare::FLt => on_floats!(ty, |a, b| a < b) != 0,
        Compare::FLe => on_floats!(ty, |a, b| a <= b) != 0,
    }
}

pub fn cast(op: CastOp, from: Type, to: Type, x: u64) -> u64 {
    let wide = || match from.scalar {
        Scalar::F32 => f32::from_bits(x as u32).into(),
        _ => f64::from_bits(x),
    };
    let to_single = to.scalar == Scalar::F32;
    let largest = (to.ones() >> 1) as i64;
    let result = match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast => x,
        CastOp::SExt => from.signed(x) as u64,
        CastOp::FloatToFloat if to_single => (wide() as f32).bits(),
        CastOp::FloatToFloat => wide().bits(),
        CastOp::FloatToSInt => (wide() as i64).clamp(!largest, largest) as u64,
        CastOp::FloatToUInt => (wide() as u64).min(to.ones()),
        CastOp::SIntToFloat if to_single => (from.signed(x) as f32).bits(),
        CastOp::SIntToFloat => (from.signed(x) as f64).bits(),
        CastOp::UIntToFloat if to_single => (x as f32).bits(),
        CastOp::UIntToFloat => (x as f64).bits(),
        CastOp::HalfToFloat => f16::from_bits(x as u16).to_f32().bits(),
        CastOp::FloatToHalf => f16::from_f32(f32::from_bits(x as u32)).to_bits().into(),
    };
    result & to.ones()
}
