//! Functions: flat tables of values, instructions and blocks.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use strum::{Display, EnumString};

use crate::budget::{MAKING, spend};
use crate::module::entity;
use crate::{BinaryOp, CastOp, FuncId, Linkage, Loc, Op, Type};

entity!(Value, "v");
entity!(Inst, "i");
entity!(Block, "b");
entity!(
    /// A piece of private memory that lives as long as one call of its function.
    Slot,
    "s"
);

pub type Values = SmallVec<[Value; 4]>;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueDef {
    /// These bits in every lane. A constant has no position, and may be used anywhere.
    Const(u64),
    Param(Block),
    Result(Inst),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    /// Only a call has more than one.
    pub results: SmallVec<[Value; 2]>,
    pub loc: Loc,
}

/// A way to a block, with the values of its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Self {
        Self { block, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the scalar `bool` is true.
    Branch(Value, [Edge; 2]),
    Return(Values),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// The condition or the returned values: the operands that are not on an edge.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
        }
    }

    /// Every value used, on edges too.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_) => {}
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(|value| *value = map(*value));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// The location of the terminator.
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotData {
    /// The variable's name; empty for a temporary.
    pub name: Box<str>,
    pub size: u64,
    pub align: u32,
    pub loc: Loc,
}

/// What the source asked of the inliner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Inlining {
    Auto,
    Always,
    Never,
}

/// A function. Its parameters are those of its entry block, to which no edge leads. An imported
/// function has that block alone, and its contents mean nothing.
///
/// Blocks that the entry does not reach, and instructions in no block, are not part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub results: Vec<Type>,
    pub loc: Loc,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    values: PrimaryMap<Value, (Type, ValueDef)>,
    /// Finds constants again. It is rebuilt on first use after loading.
    #[serde(skip)]
    constants: FxHashMap<(Type, u64), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage: Linkage::Internal,
            inlining: Inlining::Auto,
            results: results.to_vec(),
            loc: Loc::NONE,
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            values: PrimaryMap::new(),
            constants: FxHashMap::default(),
        };
        function.add_block();
        for &ty in params {
            function.add_param(Self::ENTRY, ty);
        }
        function
    }

    /// A declaration of a function that is defined elsewhere.
    pub fn import(name: impl Into<String>, params: &[Type], results: &[Type]) -> Self {
        Self { linkage: Linkage::Import, ..Self::new(name, params, results) }
    }

    /// A function with this one's name and attributes, but no parameters, slots or code.
    pub fn blank(&self) -> Self {
        Self {
            linkage: self.linkage,
            inlining: self.inlining,
            loc: self.loc,
            ..Self::new(self.name.clone(), &[], &self.results)
        }
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[Self::ENTRY].params
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.params().iter().map(|&param| self.ty(param)).collect()
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].1
    }

    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            ValueDef::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instruction whose result a value is.
    pub fn producer(&self, value: Value) -> Option<&InstData> {
        match self.def(value) {
            ValueDef::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// A lower bound on an integer's trailing zero bits, looking `depth` instructions back.
    pub fn trailing_zeros(&self, value: Value, depth: u32) -> u32 {
        if let Some(bits) = self.as_const(value) {
            return bits.trailing_zeros();
        }
        let Some(inst) = self.producer(value).filter(|_| depth > 0) else { return 0 };
        let zeros = |index: usize| self.trailing_zeros(inst.args[index], depth - 1);
        match inst.op {
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) => zeros(0),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub) => zeros(0).min(zeros(1)),
            Op::Binary(BinaryOp::Mul) => zeros(0) + zeros(1),
            Op::Binary(BinaryOp::And) => zeros(0).max(zeros(1)),
            Op::Binary(BinaryOp::Shl) => {
                let count = self.as_const(inst.args[1]).unwrap_or(0);
                zeros(0) + count as u32 % self.ty(value).bits()
            }
            Op::Select => zeros(1).min(zeros(2)),
            _ => 0,
        }
    }

    /// The one value with this type and these bits, cut to the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        if self.constants.is_empty() {
            for (value, &(ty, def)) in &self.values {
                if let ValueDef::Const(bits) = def {
                    self.constants.insert((ty, bits), value);
                }
            }
        }
        let bits = bits & ty.ones();
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| self.values.push((ty, ValueDef::Const(bits))))
    }

    /// A new block, which returns nothing until it is given a terminator.
    pub fn add_block(&mut self) -> Block {
        spend(MAKING);
        self.blocks.push(BlockData {
            params: Values::new(),
            insts: Vec::new(),
            terminator: Terminator::Return(Values::new()),
            loc: Loc::NONE,
        })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        spend(MAKING);
        let value = self.values.push((ty, ValueDef::Param(block)));
        self.blocks[block].params.push(value);
        value
    }

    /// A slot for a temporary.
    pub fn add_slot(&mut self, size: u64, align: u32) -> Slot {
        self.slots.push(SlotData { name: Box::default(), size, align, loc: Loc::NONE })
    }

    /// A new instruction, in no block yet.
    pub fn add_inst(&mut self, op: Op, args: &[Value], results: &[Type], loc: Loc) -> Inst {
        spend(MAKING + args.len() as u64);
        let inst = self.insts.next_key();
        let results =
            results.iter().map(|&ty| self.values.push((ty, ValueDef::Result(inst)))).collect();
        self.insts.push(InstData { op, args: args.into(), results, loc })
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.block)
    }

    /// The instructions of every block, reachable or not.
    pub fn placed_insts(&self) -> impl Iterator<Item = &InstData> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&inst| &self.insts[inst])
    }

    /// The function called by each call, with repeats.
    pub fn callees(&self) -> impl Iterator<Item = FuncId> + '_ {
        self.placed_insts().filter_map(|inst| match inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }

    /// Replaces every use of a value by what `map` gives for it.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.insts[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.terminator.map_uses(&mut map);
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.linkage, self.inlining, &self.results, self.loc)
            == (&other.name, other.linkage, other.inlining, &other.results, other.loc)
            && (&self.blocks, &self.insts, &self.slots, &self.values)
                == (&other.blocks, &other.insts, &other.slots, &other.values)
    }
}
