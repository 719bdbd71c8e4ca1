//! Decides how many packets to interleave, and along which axis.

use adamant_ir::{Block, Function, Isa, Module, Op, SecondaryMap, Value};

use super::{Packing, Shape, Shapes};
use crate::analysis::loops::Loops;
use crate::canonical::close_loops;
use crate::variant::Variant;

/// The most instructions, over all parts, that are worth LLVM's time.
const CODE_BUDGET: usize = 3000;

impl Packing {
    /// Adds as many parts as the group's shape, the registers and the code's size allow.
    pub fn with_parts(self, module: &Module, variant: &Variant, isa: Isa) -> Self {
        let mut kernel = module.functions[module.kernels[0].function].clone();
        let loops = close_loops(&mut kernel);
        let params = vec![Shape::UNIFORM; kernel.params().len()];
        let size = kernel.placed_insts().count();

        let candidates = [self.lane_axis, self.lane_axis + 1]
            .into_iter()
            .flat_map(|part_axis| [2, 4].map(|parts| Self { parts, part_axis, ..self }));
        let usable = |packing: &Self| {
            packing.part_axis < 3
                && !variant.unit_axes[usize::from(packing.part_axis)]
                && packing.fit(variant).sometimes
                && (variant.local_size.is_none()
                    || packing.fit(variant).always
                    || !self.fit(variant).always)
                && usize::from(packing.parts) * size <= CODE_BUDGET
        };
        if let Ok(forced) = std::env::var("X_PARTS") {
            let forced: Vec<u8> = forced.bytes().map(|b| b - b'0').collect();
            let p = Self { parts: forced[0], part_axis: self.lane_axis + forced[1], ..self };
            return if p.fit(variant).sometimes && !variant.unit_axes[usize::from(p.part_axis)] {
                p
            } else {
                self
            };
        }
        let cost = |packing: &Self| {
            let shapes = Shapes::new(&kernel, &loops, &params, *packing, &[], &|_| Shape::UNKNOWN);
            Estimate { function: &kernel, loops: &loops, shapes: &shapes, packing: *packing, isa }
                .cost()
        };
        let all = [self].into_iter().chain(candidates.filter(usable));
        all.min_by_key(cost).unwrap_or(self)
    }
}

struct Estimate<'a> {
    function: &'a Function,
    loops: &'a Loops,
    shapes: &'a Shapes,
    packing: Packing,
    isa: Isa,
}

impl Estimate<'_> {
    /// Roughly the time for four packets, in quarter cycles.
    fn cost(&self) -> u64 {
        let weighted =
            |&block: &Block| self.block_cost(block) << (3 * self.loops.nest(block).count().min(4));
        self.loops.order.iter().map(weighted).sum::<u64>() * 4 / u64::from(self.packing.parts)
    }

    fn copies(&self, value: Value) -> u64 {
        if self.packing.differs_between_parts(self.shapes.of(value)) {
            self.packing.parts.into()
        } else {
            1
        }
    }

    /// The vector registers that a value fills.
    fn registers(&self, value: Value) -> u64 {
        let bytes = self.function.ty(value).bytes().max(4) * u64::from(self.packing.lanes);
        u64::from(self.shapes.of(value).is_varying())
            * bytes.div_ceil(4 * u64::from(self.isa.lanes()))
            * self.copies(value)
    }

    /// The longer of the time to issue a block and its longest chain, plus its spills.
    fn block_cost(&self, block: Block) -> u64 {
        let function = self.function;
        let data = &function.blocks[block];
        let mut ready = SecondaryMap::<Value, u64>::new();
        let (mut issue, mut chain) = (4, 0);
        for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
            let values = || inst.args.iter().chain(&inst.results);
            let work = values().map(|&value| self.registers(value).max(1)).max().unwrap_or(0);
            let (each, latency) = match inst.op {
                Op::Fma => (2, 16),
                Op::Binary(op) if op.is_float() => (2, 14),
                Op::Load(_) | Op::Store(_) => (2, 0),
                _ => (1, 4),
            };
            issue += each * work;
            let start = inst.args.iter().map(|&arg| ready[arg]).max().unwrap_or(0);
            inst.results.iter().for_each(|&result| ready[result] = start + latency);
            chain = chain.max(start + latency);
        }
        let kept = self.loops.innermost(block).map_or(0, |header| {
            function.blocks[header].params.iter().map(|&param| self.registers(param)).sum::<u64>()
        });
        let spare = u64::from(self.isa.vector_registers()) * 3 / 4;
        issue.max(chain) + issue / 8 + 4 * kept.saturating_sub(spare).min(data.insts.len() as u64)
    }
}
