//! A rough estimate of a kernel's time under a packing, in quarters of a cycle.

use adamant_ir::{
    BinaryOp, Block, Function, InstData, Isa, Op, SecondaryMap, Space, UnaryOp, Value,
};

use super::bundles::{self, Bundle};
use super::{Lanes, Packing, Shape, Shapes};
use crate::analysis::loops::Loops;

/// The work-items that times are given for.
const ITEMS: u64 = 128;
/// Each loop is taken to make 2 to the power of this many trips.
const TRIPS_LOG: usize = 3;
/// What a scalar branch on data loses to misprediction, on average.
const MISPREDICTION: u64 = 10;
const GATHER_LATENCY: u64 = 120;

pub(super) struct Estimate<'a> {
    function: &'a Function,
    loops: &'a Loops,
    shapes: Shapes,
    crosswise: Option<Shapes>,
    packing: Packing,
    isa: Isa,
}

impl<'a> Estimate<'a> {
    /// The kernel has closed loops, and its private memory is laid out for the packing's lanes.
    pub fn new(function: &'a Function, loops: &'a Loops, packing: Packing, isa: Isa) -> Self {
        let shapes = |packing| Shapes::of_kernel(function, loops, packing);
        Self {
            function,
            loops,
            shapes: shapes(packing),
            crosswise: packing.crosswise().map(shapes),
            packing,
            isa,
        }
    }

    /// The time for [`ITEMS`] work-items.
    pub fn vector(&self) -> u64 {
        let items: u64 = self.packing.chunk().iter().product();
        let weighted = |&block: &Block| {
            // A loop that lanes leave one by one runs for as long as the last of them.
            let is_ragged =
                self.loops.nest(block).any(|header| self.shapes.is_divergent_loop(header));
            let waste = if is_ragged { 10 + items.div_ceil(8) } else { 8 };
            self.vector_block(block) * self.trips(block) * waste / 8
        };
        self.loops.order.iter().map(weighted).sum::<u64>() * ITEMS / items
    }

    /// The time to issue each block once, which is also a measure of the time to compile them.
    pub fn size(&self) -> u64 {
        self.loops.order.iter().map(|&block| self.issue_and_chain(block).0).sum()
    }

    /// The time for as many work-items, one after another.
    pub fn scalar(&self) -> u64 {
        let weighted = |&block: &Block| {
            let issue: u64 = self.insts(block).map(|inst| timing(&inst.op).0).sum();
            (issue + if self.shapes.diverges(block) { MISPREDICTION } else { 1 })
                * self.trips(block)
        };
        self.loops.order.iter().map(weighted).sum::<u64>() * ITEMS
    }

    /// How far lanes diverge depends on the data, and LLVM can keep a kernel's own vectors whole.
    pub fn may_flatter_vectors(&self) -> bool {
        let moves_vectors = |&block: &Block| {
            bundles::find(self.function, block, &self.shapes)
                .values()
                .any(|bundle| bundle.members.len() >= 4)
        };
        self.loops.headers().any(|header| self.shapes.is_divergent_loop(header))
            || self.loops.order.iter().any(moves_vectors)
    }

    /// Whether an access to global memory runs along the parts' axis.
    pub fn transposes(&self) -> bool {
        let transposes = |bundle: Bundle| {
            self.function.ty(bundle.pointer).space() != Some(Space::Local)
                && self.joint(&bundle).is_some()
        };
        let bundles = |&block| bundles::find(self.function, block, &self.shapes).into_values();
        self.crosswise.is_some() && self.loops.order.iter().flat_map(bundles).any(transposes)
    }

    fn joint(&self, bundle: &Bundle) -> Option<Bundle> {
        bundle.across_parts(&self.shapes, self.crosswise.as_ref(), self.packing.parts)
    }

    fn trips(&self, block: Block) -> u64 {
        1 << (TRIPS_LOG * self.loops.nest(block).count().min(5))
    }

    fn insts(&self, block: Block) -> impl DoubleEndedIterator<Item = &InstData> {
        self.function.blocks[block].insts.iter().map(|&inst| &self.function.insts[inst])
    }

    /// The registers that a mask for the whole chunk fills.
    fn packets(&self) -> u64 {
        u64::from(self.packing.parts * self.packing.lanes.div_ceil(self.isa.lanes()))
    }

    fn copies(&self, shape: Shape) -> u64 {
        if self.packing.differs_between_parts(shape) { self.packing.parts.into() } else { 1 }
    }

    /// The vector registers that a value fills.
    fn registers(&self, value: Value) -> u64 {
        let shape = self.shapes.of(value);
        let ty = self.function.ty(value);
        let bytes = if ty.is_bool() { 4 } else { ty.bytes() } * u64::from(self.packing.lanes);
        u64::from(shape.is_varying())
            * bytes.div_ceil(4 * u64::from(self.isa.lanes()))
            * self.copies(shape)
    }

    /// The time to issue a block and its longest chain overlap, but not wholly.
    fn vector_block(&self, block: Block) -> u64 {
        let (issue, chain) = self.issue_and_chain(block);
        let issue = issue + self.spills(block);
        issue.max(chain) + issue.min(chain) / 3
    }

    fn issue_and_chain(&self, block: Block) -> (u64, u64) {
        let mut ready = rustc_hash::FxHashMap::<Value, u64>::default();
        let (mut issue, mut chain) =
            (if self.shapes.diverges(block) { 4 * self.packets() } else { 2 }, 0);
        for inst in self.insts(block) {
            let (each, mut latency) = timing(&inst.op);
            if matches!(inst.op, Op::Load(_))
                && self.shapes.of(inst.args[0]).lanes == Lanes::Varying(None)
            {
                latency = GATHER_LATENCY;
            }
            issue += match inst.op {
                Op::Load(_) | Op::Store(_) => 0,
                Op::Atomic(..) if self.shapes.of(inst.args[0]).lanes == Lanes::SAME => {
                    each * u64::from(self.packing.parts + 1)
                }
                Op::Atomic(..) | Op::CompareExchange(_) => {
                    each * u64::from(self.packing.lanes * self.packing.parts)
                }
                _ => {
                    each * inst
                        .results
                        .iter()
                        .map(|&value| self.registers(value).max(1))
                        .sum::<u64>()
                }
            };
            let done =
                inst.args.iter().filter_map(|arg| ready.get(arg)).max().unwrap_or(&0) + latency;
            ready.extend(inst.results.iter().map(|&result| (result, done)));
            chain = chain.max(done);
        }
        issue += bundles::find(self.function, block, &self.shapes)
            .values()
            .map(|bundle| self.bundle(bundle))
            .sum::<u64>();
        (issue, chain)
    }

    fn bundle(&self, bundle: &Bundle) -> u64 {
        let shape = self.shapes.of(bundle.pointer);
        let joint = self.joint(bundle);
        let (bundle, copies) =
            joint.as_ref().map_or((bundle, self.copies(shape)), |joint| (joint, 1));
        let (members, size) = (bundle.members.len() as u64, bundle.members[0].ty.bytes());
        let lanes = u64::from(self.packing.lanes);
        let registers = |size: u64| (size * lanes).div_ceil(4 * u64::from(self.isa.lanes()));
        let each = match shape.lanes.likely().map(i64::unsigned_abs) {
            Some(stride) if stride <= size => 2 * registers(size),
            Some(stride) if stride <= 4 * size => 8 * registers(size.max(2)),
            _ if members >= 3 => 2 * lanes,
            _ if members == 2 => 3 * lanes,
            _ => 6 * lanes,
        };
        let test = if matches!(shape.lanes, Lanes::Varying(Some(_))) { 4 } else { 0 };
        (members * each + test) * copies
    }

    /// A store and a load for each value that is made while the registers are full.
    fn spills(&self, block: Block) -> u64 {
        let data = &self.function.blocks[block];
        let header = self.loops.innermost(block).map(|header| &self.function.blocks[header]);
        let mut live = SecondaryMap::<Value, bool>::new();
        let mut pressure = 0;
        let mut revive = |pressure: &mut u64, value: Value, now: bool| match (
            std::mem::replace(&mut live[value], now),
            now,
        ) {
            (false, true) => *pressure += self.registers(value),
            (true, false) => *pressure -= self.registers(value),
            _ => {}
        };
        let onward = header.iter().flat_map(|header| header.params.iter().copied());
        let is_latch = header.is_some() && data.terminator.edges().len() == 1;
        onward
            .filter(|_| !is_latch)
            .chain(data.terminator.uses())
            .for_each(|value| revive(&mut pressure, value, true));

        let room = u64::from(self.isa.vector_registers());
        // Outside loops, spills mostly hide behind the latency that the extra parts are for.
        let (mut cost, each) = (0, if header.is_some() { 3 } else { 1 });
        for inst in self.insts(block).rev() {
            let made: u64 = inst.results.iter().map(|&result| self.registers(result)).sum();
            cost += each * made * pressure.saturating_sub(room) / pressure.max(1);
            inst.results.iter().for_each(|&result| revive(&mut pressure, result, false));
            inst.args.iter().for_each(|&arg| revive(&mut pressure, arg, true));
        }
        cost
    }
}

/// The time to issue an operation, and until its result is ready.
fn timing(op: &Op) -> (u64, u64) {
    match op {
        Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) => (8, 48),
        Op::Fma => (2, 16),
        Op::Binary(op) if op.is_float() => (2, 12),
        Op::Binary(BinaryOp::Mul | BinaryOp::SMulHi | BinaryOp::UMulHi) => (2, 14),
        Op::Load(_) | Op::Store(_) => (2, 0),
        Op::Atomic(..) | Op::CompareExchange(_) => (8, 0),
        Op::Call(_) => (40, 0),
        Op::Offset | Op::Query(..) | Op::SlotAddress(_) | Op::GlobalAddress(_) => (0, 0),
        _ => (1, 4),
    }
}
