//! Combines the atomic updates that a chunk makes to one address into a single update.

use adamant_ir::{AtomicOp, BinaryOp, Builder, InstData, Op, Type, Value, Values};

use super::Lanes;
use super::lanes::LaneOps;
use super::values::Widener;

impl Widener<'_> {
    /// Whether all lanes of all parts update one address, by an operation that can be regrouped.
    pub(super) fn can_combine(&self, inst: &InstData) -> bool {
        matches!(inst.op, Op::Atomic(op, _) if op != AtomicOp::Exchange) && {
            let shape = self.shapes.of(inst.args[0]);
            shape.lanes == Lanes::SAME && !self.packing.differs_between_parts(shape)
        }
    }

    /// Each lane gets the old value that it would have seen had the lanes gone one after another.
    pub(super) fn combine_atomics(&mut self, inst: &InstData) {
        let Op::Atomic(update, _) = inst.op else { unreachable!("only an atomic can be combined") };
        let apply = update.binary().expect("an exchange is not combined");
        let gather = if apply == BinaryOp::Sub { BinaryOp::Add } else { apply };
        let (ty, lanes) = (self.source.ty(inst.args[1]), self.packing.lanes);
        let neutral = self.builder.constant(ty.with_lanes(lanes), identity(gather, ty));

        let mut total = self.builder.constant(ty, identity(gather, ty));
        let mut earlier = Values::new();
        for part in 0..self.parts() {
            let operands = self.vector(inst.args[1], part);
            let builder = &mut self.builder;
            let operands = builder.select(self.masks[part], operands, neutral);
            let steps = (0..lanes.ilog2()).map(|step| 1 << step);
            let through = steps.fold(operands, |sums, distance| {
                let lower = shifted_up(builder, sums, neutral, distance);
                builder.binary(gather, sums, lower)
            });
            let (in_part, before_part) =
                (shifted_up(builder, through, neutral, 1), builder.splat(total, lanes));
            earlier.push(builder.binary(gather, before_part, in_part));
            let own = builder.extract_at(through, usize::from(lanes) - 1);
            total = builder.binary(gather, total, own);
        }
        let pointer = self.scalar(inst.args[0], 0);
        let old = self.builder.value(inst.op.clone(), &[pointer, total], ty);
        let old = self.builder.splat(old, lanes);
        let seen =
            earlier.into_iter().map(|earlier| self.builder.binary(apply, old, earlier)).collect();
        self.define(inst.results[0], seen);
    }
}

/// Moves each lane up by `distance`, and fills the lowest from `filler`.
fn shifted_up(builder: &mut Builder, vector: Value, filler: Value, distance: usize) -> Value {
    let lanes = usize::from(builder.ty(vector).lanes);
    builder.shuffle(filler, vector, (0..lanes).map(|lane| lanes + lane - distance))
}

fn identity(op: BinaryOp, ty: Type) -> u64 {
    match op {
        BinaryOp::And | BinaryOp::UMin => ty.ones(),
        BinaryOp::SMin => ty.ones() >> 1,
        BinaryOp::SMax => !(ty.ones() >> 1),
        _ => 0,
    }
}
