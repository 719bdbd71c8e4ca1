//! Splits every vector into its lanes, for a back end that has only scalars.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Builder, CastOp, Compare, Function, InstData, Op, SecondaryMap, Terminator, Type,
    Value, Values,
};

/// The function must have been legalised for a processor without masks.
pub fn scalarise(source: &Function) -> Function {
    let mut function = source.blank();
    function.results = lane_types(source.results.iter().copied());
    function.slots = source.slots.clone();
    let cfg = Cfg::new(source);
    let mut blocks = SecondaryMap::with_default(Function::ENTRY);
    let mut lanes = SecondaryMap::new();
    for &block in cfg.order() {
        if block != Function::ENTRY {
            blocks[block] = function.add_block();
        }
        for &param in &source.blocks[block].params {
            lanes[param] = lane_types([source.ty(param)])
                .into_iter()
                .map(|ty| function.add_param(blocks[block], ty))
                .collect();
        }
    }

    let mut splitter =
        Splitter { builder: Builder::new(&mut function, Function::ENTRY), source, lanes };
    for &block in cfg.order() {
        splitter.builder.block = blocks[block];
        source.blocks[block].insts.iter().for_each(|&inst| splitter.inst(&source.insts[inst]));
        let mut terminator = source.blocks[block].terminator.clone();
        match &mut terminator {
            Terminator::Return(values) => *values = splitter.all_lanes(values),
            Terminator::Branch(condition, _) => *condition = splitter.lane(*condition, 0),
            Terminator::Jump(_) => {}
        }
        for edge in terminator.edges_mut() {
            (edge.block, edge.args) = (blocks[edge.block], splitter.all_lanes(&edge.args));
        }
        splitter.builder.terminate(terminator);
    }
    function
}

fn lane_types(types: impl IntoIterator<Item = Type>) -> Vec<Type> {
    types.into_iter().flat_map(|ty| std::iter::repeat_n(ty.lane(), ty.lanes.into())).collect()
}

struct Splitter<'a> {
    builder: Builder<'a>,
    source: &'a Function,
    lanes: SecondaryMap<Value, Values>,
}

impl Splitter<'_> {
    /// One lane of a vector; a scalar is the same in every lane.
    fn lane(&mut self, value: Value, lane: usize) -> Value {
        match self.source.as_const(value) {
            Some(bits) => self.builder.constant(self.source.ty(value).lane(), bits),
            None => self.lanes[value][lane % self.lanes[value].len()],
        }
    }

    fn all_lanes(&mut self, values: &[Value]) -> Values {
        let source = self.source;
        let places = values
            .iter()
            .flat_map(|&value| (0..source.ty(value).lanes.into()).map(move |lane| (value, lane)));
        places.map(|(value, lane)| self.lane(value, lane)).collect()
    }

    fn inst(&mut self, inst: &InstData) {
        let source = self.source;
        self.builder.loc = inst.loc;
        let types = lane_types(inst.results.iter().map(|&result| source.ty(result)));
        let results = match inst.op {
            Op::Extract => Values::from_slice(&[self.extract(inst.args[0], inst.args[1])]),
            Op::MaskBits => Values::from_slice(&[self.mask_bits(inst.args[0])]),
            Op::Store(_) => (0..source.ty(inst.args[1]).lanes.into())
                .flat_map(|lane| self.access(inst, inst.args[1], lane))
                .collect(),
            Op::Load(_) => {
                (0..types.len()).flat_map(|lane| self.access(inst, inst.results[0], lane)).collect()
            }
            ref op if op.is_pure() => {
                (0..types.len()).map(|lane| self.pure(inst, types[0], lane)).collect()
            }
            _ => {
                let args = self.all_lanes(&inst.args);
                self.builder.inst(inst.op.clone(), &args, &types)
            }
        };
        let mut results = results.into_iter();
        for &result in &inst.results {
            self.lanes[result] = results.by_ref().take(source.ty(result).lanes.into()).collect();
        }
    }

    fn access(&mut self, inst: &InstData, moved: Value, lane: usize) -> Values {
        let ty = self.source.ty(moved).lane();
        let mut args: Values = inst.args.iter().map(|&arg| self.lane(arg, lane)).collect();
        args[0] = self.builder.offset_const(args[0], lane as i64 * ty.bytes() as i64);
        self.builder.inst(inst.op.clone(), &args, &[ty][..inst.results.len()])
    }

    fn pure(&mut self, inst: &InstData, ty: Type, lane: usize) -> Value {
        match &inst.op {
            Op::Splat => self.lane(inst.args[0], 0),
            Op::LaneIndex => self.builder.constant(ty, lane as u64),
            Op::Shuffle(picks) => {
                let (pick, width) =
                    (usize::from(picks[lane]), usize::from(self.source.ty(inst.args[0]).lanes));
                self.lane(inst.args[pick / width], pick % width)
            }
            Op::Insert => {
                let chosen = self.is_lane(inst.args[0], inst.args[1], lane);
                let (new, old) = (self.lane(inst.args[2], 0), self.lane(inst.args[0], lane));
                self.builder.select(chosen, new, old)
            }
            op => {
                let args: Values = inst.args.iter().map(|&arg| self.lane(arg, lane)).collect();
                self.builder.value(op.clone(), &args, ty)
            }
        }
    }

    fn is_lane(&mut self, vector: Value, index: Value, lane: usize) -> Value {
        let index = self.lane(index, 0);
        let index =
            self.builder.binary_const(BinaryOp::URem, index, self.source.ty(vector).lanes.into());
        self.builder.compare_const(Compare::Eq, index, lane as u64)
    }

    fn extract(&mut self, vector: Value, index: Value) -> Value {
        let first = self.lane(vector, 0);
        (1..self.source.ty(vector).lanes.into()).fold(first, |found, lane| {
            let (chosen, value) = (self.is_lane(vector, index, lane), self.lane(vector, lane));
            self.builder.select(chosen, value, found)
        })
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        let none = self.builder.constant(Type::I64, 0);
        self.all_lanes(&[mask]).into_iter().zip(0..).fold(none, |bits, (truth, lane)| {
            let bit = self.builder.cast(CastOp::ZExt, truth, Type::I64);
            let bit = self.builder.binary_const(BinaryOp::Shl, bit, lane);
            self.builder.binary(BinaryOp::Or, bits, bit)
        })
    }
}
