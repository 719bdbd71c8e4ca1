//! Functions that generated code calls where the processor has no instruction.

use adamant_ir::{CastOp, Type, eval};

pub(crate) const HALF_TO_FLOAT: &str = "__extendhfsf2";
pub(crate) const FLOAT_TO_HALF: &str = "__truncsfhf2";

/// The address of a helper, by the name that C compilers give it.
pub fn helper(name: &str) -> Option<u64> {
    macro_rules! address {
        (|$($arg:ident),*| -> $ty:ty $body:block) => {{
            extern "C" fn helper($($arg: $ty),*) -> $ty $body
            helper as *const () as u64
        }};
    }
    Some(match name {
        "ceil" => address!(|x| -> f64 { x.ceil() }),
        "ceilf" => address!(|x| -> f32 { x.ceil() }),
        "floor" => address!(|x| -> f64 { x.floor() }),
        "floorf" => address!(|x| -> f32 { x.floor() }),
        "trunc" => address!(|x| -> f64 { x.trunc() }),
        "truncf" => address!(|x| -> f32 { x.trunc() }),
        "rint" | "nearbyint" | "roundeven" => address!(|x| -> f64 { x.round_ties_even() }),
        "rintf" | "nearbyintf" | "roundevenf" => address!(|x| -> f32 { x.round_ties_even() }),
        "fma" => address!(|a, b, c| -> f64 { a.mul_add(b, c) }),
        "fmaf" => address!(|a, b, c| -> f32 { a.mul_add(b, c) }),
        // LLVM makes these of comparisons and selects.
        "fmax" => address!(|a, b| -> f64 { a.max(b) }),
        "fmaxf" => address!(|a, b| -> f32 { a.max(b) }),
        "fmin" => address!(|a, b| -> f64 { a.min(b) }),
        "fminf" => address!(|a, b| -> f32 { a.min(b) }),
        HALF_TO_FLOAT => {
            address!(|x| -> f32 { cast(CastOp::HalfToFloat, Type::I16, Type::F32, x) })
        }
        FLOAT_TO_HALF => {
            address!(|x| -> f32 { cast(CastOp::FloatToHalf, Type::F32, Type::I16, x) })
        }
        _ => return None,
    })
}

/// A `half` is passed in the low bits of a floating-point register.
fn cast(op: CastOp, from: Type, to: Type, x: f32) -> f32 {
    f32::from_bits(eval::cast(op, from, to, u64::from(x.to_bits()) & from.ones()) as u32)
}
