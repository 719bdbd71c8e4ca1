//! The operands on which back ends go wrong.

use adamant_ir::{CastOp, Compare, Op, Type, UnaryOp, eval};

pub const TYPES: [Type; 7] =
    [Type::BOOL, Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];

pub fn edge_values(ty: Type) -> Vec<u64> {
    let mut values: Vec<u64> = if ty.is_float() {
        let powers = [7, 8, 15, 16, 24, 31, 32, 63, 64].map(|power| 2_f64.powi(power));
        let near_powers =
            powers.into_iter().flat_map(|power| [power, power - 0.5, power * 0.9999999]);
        let small = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 3e-8, 1e-40, 1e-310, 65519.9, 65520.0, 1e300];
        let numbers = near_powers.chain(small).chain([f64::INFINITY, f64::NAN]);
        let bits = |x: f64| if ty == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits() };
        numbers.flat_map(|x| [bits(x), bits(-x)]).collect()
    } else {
        let (top, width) = (1 << (ty.bits() - 1), u64::from(ty.bits()));
        let rounding = [
            0x0100_0001,
            0x8000_0080_0000_0001,
            0x0020_0000_0000_0001,
            0x0020_0000_2000_0001,
            0x7c00,
            0x03ff,
        ];
        let plain = [0, 1, 2, 7, width - 1, width, width + 1, top - 1, top, 0x1234_5678_9abc_def1];
        plain.into_iter().chain(rounding).flat_map(|x| [x, x.wrapping_neg()]).collect()
    };
    values.iter_mut().for_each(|value| *value &= ty.ones());
    values.sort_unstable();
    values.dedup();
    values
}

/// Whether two results are the same, but for the bits of a NaN that arithmetic has made.
pub fn agrees(op: &Op, ty: Type, a: u64, b: u64) -> bool {
    a == b || (is_nan(op, ty, a) && is_nan(op, ty, b))
}

fn is_nan(op: &Op, ty: Type, bits: u64) -> bool {
    match op {
        Op::Cast(CastOp::FloatToHalf) => bits & 0x7fff > 0x7c00,
        Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs) | Op::Cast(CastOp::Bitcast) | Op::Select => false,
        _ => ty.is_float() && eval::compare(Compare::FNe, ty, bits, bits),
    }
}
