//! Undoes what an optimiser for one thread has done to hide a kernel's shape.
//!
//! The passes find strides in sums, and counted loops by a test at the top, as source has them.

mod rejoin;
mod unrotate;

use adamant_ir::{BinaryOp, Function, Op};

/// How many instructions back the zeros at the end of a number are looked for.
const DEPTH: u32 = 4;

pub fn undo(function: &mut Function) {
    restore_sums(function);
    rejoin::rejoin(function);
    unrotate::unrotate(function);
}

/// `8 * i + 1` is optimised to `8 * i | 1`.
fn restore_sums(function: &mut Function) {
    for inst in function.insts.keys() {
        let data = &function.insts[inst];
        if let (Op::Binary(BinaryOp::Or), &[a, b]) = (&data.op, &data.args[..])
            && function.ty(a).is_int()
            && let Some(bits) = function.as_const(b)
            && u64::BITS - bits.leading_zeros() <= function.trailing_zeros(a, DEPTH)
        {
            function.insts[inst].op = Op::Binary(BinaryOp::Add);
        }
    }
}
