//! How many low bits of each integer and pointer are known to be zero.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, CastOp, Function, ImageField, InstData, Op, SecondaryMap, Value, ValueDef,
};

use super::abi::WIDEST_ACCESS;

/// More would be of no use.
const MOST: u32 = WIDEST_ACCESS.ilog2();

pub struct Alignments(SecondaryMap<Value, u32>);

impl Alignments {
    /// `of_param` gives the count for each of the function's parameters, and `image_zeros` that for
    /// the rows of images. Loops are assumed to keep a count until they are seen not to.
    pub fn new(function: &Function, of_param: impl Fn(usize) -> u32, image_zeros: u32) -> Self {
        let (cfg, mut this) = (Cfg::new(function), Self(SecondaryMap::with_default(MOST)));
        for (index, &param) in function.params().iter().enumerate() {
            this.0[param] = of_param(index).min(MOST);
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
                for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                    let zeros = this.of_result(function, inst, image_zeros).min(MOST);
                    inst.results.iter().for_each(|&result| this.0[result] = zeros);
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args)
                    {
                        let zeros = this.zeros(function, arg);
                        if zeros < this.0[param] {
                            (this.0[param], changed) = (zeros, true);
                        }
                    }
                }
            }
        }
        this
    }

    pub fn zeros(&self, function: &Function, value: Value) -> u32 {
        match function.def(value) {
            ValueDef::Const(bits) => bits.trailing_zeros().min(MOST),
            _ => self.0[value],
        }
    }

    fn of_result(&self, function: &Function, inst: &InstData, image_zeros: u32) -> u32 {
        use BinaryOp::*;
        let zeros = |index: usize| self.zeros(function, inst.args[index]);
        match inst.op {
            Op::SlotAddress(_) | Op::GlobalAddress(_) => MOST,
            Op::Image(ImageField::Data | ImageField::RowPitch | ImageField::SlicePitch) => {
                image_zeros
            }
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc | CastOp::Bitcast) => zeros(0),
            Op::Offset | Op::Binary(Add | Sub | Or | Xor | SMin | SMax | UMin | UMax) => {
                zeros(0).min(zeros(1))
            }
            Op::Binary(Mul) => zeros(0) + zeros(1),
            Op::Binary(And) => zeros(0).max(zeros(1)),
            Op::Binary(Shl) => {
                let count = function.as_const(inst.args[1]).unwrap_or(0);
                zeros(0) + count as u32 % function.ty(inst.args[0]).bits()
            }
            Op::Select => zeros(1).min(zeros(2)),
            _ => 0,
        }
    }
}
