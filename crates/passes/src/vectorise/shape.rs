//! How each value differs from one work-item to the next.
//!
//! Divergence spreads through data, and through control: a block parameter varies if work-items
//! that parted at a branch can reach it by different edges, or in different trips of a loop. Joins
//! are found as by Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on
//! Reducible Control Flow Graphs" (2021).

use std::collections::BTreeMap;

use adamant_ir::{
    BinaryOp, Block, CastOp, Function, InstData, Op, SecondaryMap, Terminator, Type, Value,
};

use super::Packing;
use crate::analysis::loops::Loops;

/// A 32-bit offset with a larger stride than this might wrap within a chunk.
const LARGEST_NARROW_STRIDE: u64 = 1 << 20;

/// How a value differs between the active lanes of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Each lane holds this much more than the one before, wrapping. Zero means all the same.
    Stride(i64),
    /// Nothing is certain, but there may be a stride that is likely enough to test for.
    Varying(Option<i64>),
}

impl Lanes {
    pub const SAME: Self = Self::Stride(0);

    pub fn likely(self) -> Option<i64> {
        match self {
            Self::Stride(stride) => Some(stride),
            Self::Varying(likely) => likely,
        }
    }

    /// For a value that is one of two others, chosen lane by lane. An index that runs backwards in
    /// one of them is taken to be reflected at a border.
    fn either(self, other: Self) -> Self {
        Self::Varying(match (self.likely(), other.likely()) {
            (Some(0), likely) | (likely, Some(0)) => likely.filter(|&stride| stride != 0),
            (Some(a), Some(b)) if a == b.wrapping_neg() => Some(a.max(b)),
            (a, b) => a.filter(|_| a == b),
        })
    }

    fn map(self, change: impl Fn(i64) -> i64) -> Self {
        match self {
            Self::Stride(stride) => Self::Stride(change(stride)),
            Self::Varying(likely) => Self::Varying(likely.map(change)),
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Stride(a), b) | (b, Self::Stride(a)) => b.map(|b| a.wrapping_add(b)),
            (a, b) => Self::Varying(a.likely().zip(b.likely()).map(|(a, b)| a.wrapping_add(b))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lanes: Lanes,
    /// One bit for each axis whose local id the value depends on, and [`Self::PACKET`].
    pub axes: u8,
}

impl Shape {
    /// The value depends on the packet in a way that ids and strides do not tell.
    pub const PACKET: u8 = 8;

    pub const UNIFORM: Self = Self { lanes: Lanes::SAME, axes: 0 };
    pub const PER_PACKET: Self = Self { lanes: Lanes::SAME, axes: 15 };
    pub const UNKNOWN: Self = Self { lanes: Lanes::Varying(None), axes: 15 };

    pub fn join(self, other: Self) -> Self {
        let lanes = match (self.lanes, other.lanes) {
            (a, b) if a == b => a,
            (Lanes::Varying(None), _) | (_, Lanes::Varying(None)) => Lanes::Varying(None),
            (a, b) => a.either(b),
        };
        Self { lanes, axes: self.axes | other.axes }
    }

    /// The shape of a value that has been carried across a barrier.
    pub fn once_stored(self) -> Self {
        match self.lanes {
            _ if self == Self::UNIFORM => self,
            Lanes::Stride(_) => Self { axes: Self::PER_PACKET.axes, ..self },
            Lanes::Varying(_) => Self::UNKNOWN,
        }
    }

    pub fn is_varying(self) -> bool {
        matches!(self.lanes, Lanes::Varying(_))
    }
}

/// What the branches that lead to a block do to its parameters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Parting {
    axes: u8,
    within_chunk: bool,
}

impl Parting {
    fn absorb(&mut self, other: Self) -> bool {
        let joined = Self {
            axes: self.axes | other.axes,
            within_chunk: self.within_chunk || other.within_chunk,
        };
        std::mem::replace(self, joined) != joined
    }
}

pub struct Shapes {
    packing: Packing,
    shapes: SecondaryMap<Value, Option<Shape>>,
    branches: SecondaryMap<Block, Parting>,
    joins: SecondaryMap<Block, Parting>,
    divergent_loops: SecondaryMap<Block, bool>,
}

impl Shapes {
    /// Analyses a function with closed loops. All of a chunk is taken to go one way at `guards`.
    pub fn new(
        function: &Function,
        loops: &Loops,
        params: &[Shape],
        packing: Packing,
        guards: &[Block],
        restored: &dyn Fn(u32) -> Shape,
    ) -> Self {
        let mut this = Self {
            packing,
            shapes: SecondaryMap::with_capacity(function.value_count()),
            branches: SecondaryMap::new(),
            joins: SecondaryMap::new(),
            divergent_loops: SecondaryMap::new(),
        };
        function
            .params()
            .iter()
            .zip(params)
            .for_each(|(&param, &shape)| this.shapes[param] = Some(shape));
        let mut again = true;
        while std::mem::take(&mut again) {
            for &block in &loops.order {
                this.visit(function, block, restored);
                let terminator = &function.blocks[block].terminator;
                if let Terminator::Branch(condition, _) = *terminator {
                    let shape = this.of(condition);
                    let within_chunk = packing.splits_chunk(shape) && !guards.contains(&block);
                    if this.branches[block].absorb(Parting { axes: shape.axes, within_chunk }) {
                        this.find_joins(function, loops, block);
                    }
                }
                for edge in terminator.edges() {
                    let changed = this.pass_args(&function.blocks[edge.block].params, &edge.args);
                    again |= changed && loops.position(edge.block) <= loops.position(block);
                }
            }
        }
        this
    }

    /// The same for a kernel that is still whole.
    pub fn of_kernel(kernel: &Function, loops: &Loops, packing: Packing) -> Self {
        let params = vec![Shape::UNIFORM; kernel.params().len()];
        Self::new(kernel, loops, &params, packing, &[], &|_| Shape::UNKNOWN)
    }

    pub fn of(&self, value: Value) -> Shape {
        self.shapes[value].unwrap_or(Shape::UNIFORM)
    }

    /// Whether the work-items of a chunk may go both ways at the end of a block.
    pub fn diverges(&self, block: Block) -> bool {
        self.branches[block].within_chunk
    }

    /// Whether they may arrive at a block by different edges, or in different trips.
    pub fn is_join(&self, block: Block) -> bool {
        self.joins[block].within_chunk
    }

    /// Whether some may leave a loop while others go round again.
    pub fn is_divergent_loop(&self, header: Block) -> bool {
        self.divergent_loops[header]
    }

    fn pass_args(&mut self, params: &[Value], args: &[Value]) -> bool {
        let mut changed = false;
        for (&param, &arg) in params.iter().zip(args) {
            let joined = self.shapes[param].map_or(self.of(arg), |known| known.join(self.of(arg)));
            changed |= self.shapes[param].replace(joined) != Some(joined);
        }
        changed
    }

    fn visit(&mut self, function: &Function, block: Block, restored: &dyn Fn(u32) -> Shape) {
        let (data, parting) = (&function.blocks[block], self.joins[block]);
        for &param in &data.params {
            let mut shape = self.of(param);
            shape.axes |= parting.axes;
            if parting.within_chunk {
                shape = Shape {
                    lanes: shape.lanes.either(shape.lanes),
                    axes: shape.axes | self.packing.chunk_axes(),
                };
            }
            self.shapes[param] = Some(shape);
        }
        for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
            for &result in &inst.results {
                let axes = inst.args.iter().fold(0, |axes, &arg| axes | self.of(arg).axes);
                let same = inst.args.iter().all(|&arg| self.of(arg).lanes == Lanes::SAME);
                let ty = function.ty(result);
                self.shapes[result] = Some(match inst.op {
                    Op::Restore(number) => restored(number),
                    Op::Query(..) => self.packing.shape_of(&inst.op),
                    Op::SlotAddress(_) => Shape::PER_PACKET,
                    Op::LaneIndex => Shape { lanes: Lanes::Stride(1), ..Shape::PER_PACKET },
                    Op::Load(_) if same => Shape { lanes: Lanes::SAME, axes },
                    Op::Load(_) => Shape { lanes: Lanes::Varying(None), axes },
                    _ if !inst.op.is_pure() => Shape::UNKNOWN,
                    _ if same => Shape { lanes: Lanes::SAME, axes },
                    _ if ty.is_bool() || ty.is_float() => {
                        Shape { lanes: Lanes::Varying(None), axes }
                    }
                    _ => Shape {
                        lanes: self
                            .arithmetic(function, inst)
                            .map(|stride| ty.signed(stride as u64)),
                        axes,
                    },
                });
            }
        }
    }

    /// The lanes of an integer or pointer, some of whose operands differ between lanes.
    fn arithmetic(&self, function: &Function, inst: &InstData) -> Lanes {
        let lanes = |index: usize| self.of(inst.args[index]).lanes;
        let unknown = Lanes::Varying(None);
        match inst.op {
            Op::Binary(op) => {
                let (ty, constant) = (function.ty(inst.args[0]), function.as_const(inst.args[1]));
                self.binary(op, ty, lanes(0), lanes(1), constant)
            }
            Op::Offset => match lanes(1) {
                Lanes::Stride(stride)
                    if function.ty(inst.args[1]) == Type::I32
                        && stride.unsigned_abs() > LARGEST_NARROW_STRIDE =>
                {
                    unknown
                }
                bytes => lanes(0).plus(bytes),
            },
            Op::Cast(CastOp::Trunc) => lanes(0),
            Op::Cast(CastOp::Bitcast) if !function.ty(inst.args[0]).is_float() => lanes(0),
            Op::Cast(CastOp::SExt | CastOp::ZExt) => Lanes::Varying(lanes(0).likely()),
            // Parts that choose differently would break a stride that is implied across them.
            Op::Select
                if lanes(1) == lanes(2) && !self.packing.splits_chunk(self.of(inst.args[0])) =>
            {
                lanes(1)
            }
            Op::Select => lanes(1).either(lanes(2)),
            _ => unknown,
        }
    }

    fn binary(&self, op: BinaryOp, ty: Type, a: Lanes, b: Lanes, constant: Option<u64>) -> Lanes {
        use BinaryOp::*;
        let packet = u64::from(self.packing.lanes);
        // Most packets lie within one aligned run of ids, on which these operations are linear.
        let (stepping, other) =
            if op.is_commutative() && a.likely() == Some(0) { (b, a) } else { (a, b) };
        let counts = stepping.likely() == Some(1) && other.likely() == Some(0);
        let likely = match (op, constant) {
            (Add, _) => return a.plus(b),
            (Sub, _) => return a.plus(b.map(i64::wrapping_neg)),
            (Mul, Some(factor)) => return a.map(|stride| stride.wrapping_mul(factor as i64)),
            (Shl, Some(count)) => return a.map(|stride| stride << (count % u64::from(ty.bits()))),
            (Xor, Some(bits)) if bits == ty.ones() => return a.map(i64::wrapping_neg),
            _ if a.likely() == Some(0) && b.likely() == Some(0) => Some(0),
            (SMin | SMax | UMin | UMax, _) => return a.either(b),
            _ if !counts => None,
            (And, Some(bits)) if bits % packet == 0 => Some(0),
            (And, bits) => bits.is_none_or(|bits| !bits % packet == 0).then_some(1),
            (Or | Xor, bits) => bits.is_none_or(|bits| bits % packet == 0).then_some(1),
            (SRem | URem, divisor) => divisor.is_none_or(|divisor| divisor >= packet).then_some(1),
            (SDiv | UDiv, divisor) => divisor.is_none_or(|divisor| divisor >= packet).then_some(0),
            (LShr | AShr, count) => {
                count.is_none_or(|count| count >= packet.ilog2().into()).then_some(0)
            }
            _ => None,
        };
        Lanes::Varying(likely)
    }

    /// Follows the two sides of a branch, each under a label, until only one label is left.
    fn find_joins(&mut self, function: &Function, loops: &Loops, branch: Block) {
        let parting = self.branches[branch];
        let mut pending = BTreeMap::<usize, usize>::new();
        let mut labels = 0..;
        let mut arrivals: Vec<_> =
            function.successors(branch).map(|next| (next, labels.next())).collect();
        loop {
            for (block, label) in arrivals.drain(..) {
                let known = pending.get(&loops.position(block)).copied();
                let kept = label.filter(|&label| known.is_none_or(|known| known == label));
                if kept.is_none() {
                    self.joins[block].absorb(parting);
                }
                pending.extend(kept.or(labels.next()).map(|label| (loops.position(block), label)));
            }
            let Some((position, label)) = pending.pop_first() else { return };
            if pending.values().all(|&other| other == label) {
                return;
            }
            for next in function.successors(loops.order[position]) {
                if loops.position(next) > position {
                    arrivals.push((next, Some(label)));
                } else if loops.contains(next, branch) {
                    // Some go round again while others have left.
                    self.divergent_loops[next] |= parting.within_chunk;
                    arrivals.extend(loops.exits(function, next).map(|exit| (exit, None)));
                }
            }
        }
    }
}
