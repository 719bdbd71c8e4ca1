//! Appending instructions to a function.

use crate::{
    BinaryOp, Block, CastOp, Compare, Edge, FuncId, Function, Loc, Memory, Op, Slot, Space,
    Terminator, Type, UnaryOp, Value, Values,
};

/// Appends to the end of one block at a time, exactly what it is told: it folds nothing.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    /// The location given to what is appended.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, loc: Loc::NONE }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// Appends an instruction with any number of results.
    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let inst = self.function.add_inst(op, args, results, self.loc);
        self.function.blocks[self.block].insts.push(inst);
        Values::from_slice(&self.function.insts[inst].results)
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.inst(op, args, &[ty])[0]
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.inst(op, args, &[]);
    }

    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.value(Op::Unary(op), &[x], self.ty(x))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.ty(a))
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    /// Flips every bit of an integer or a `bool`.
    pub fn not(&mut self, x: Value) -> Value {
        self.binary_const(BinaryOp::Xor, x, u64::MAX)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.value(Op::Compare(op), &[a, b], Type::BOOL.with_lanes(self.ty(a).lanes))
    }

    /// A comparison whose second operand is a constant.
    pub fn compare_const(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    /// Converts each lane to the scalar type of `to`.
    pub fn cast(&mut self, op: CastOp, x: Value, to: Type) -> Value {
        self.value(Op::Cast(op), &[x], to.with_lanes(self.ty(x).lanes))
    }

    /// Truncates or extends an integer, if its width is not that of `to`.
    pub fn resize(&mut self, x: Value, to: Type, signed: bool) -> Value {
        match self.ty(x).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, x, to),
            std::cmp::Ordering::Less if signed => self.cast(CastOp::SExt, x, to),
            std::cmp::Ordering::Less => self.cast(CastOp::ZExt, x, to),
        }
    }

    /// The same bits as another type, if that is not their type already.
    pub fn bitcast(&mut self, x: Value, to: Type) -> Value {
        let from = self.ty(x);
        if from.scalar == to.scalar {
            x
        } else if (from.is_ptr() && to.is_float()) || (from.is_float() && to.is_ptr()) {
            let bits = self.cast(CastOp::Bitcast, x, Type::I64);
            self.cast(CastOp::Bitcast, bits, to)
        } else {
            self.cast(CastOp::Bitcast, x, to)
        }
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.value(Op::Select, &[condition, a, b], self.ty(a))
    }

    pub fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::Offset, &[pointer, bytes], self.ty(pointer))
    }

    pub fn offset_const(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64.with_lanes(self.ty(pointer).lanes), bytes as u64);
        self.offset(pointer, bytes)
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.value(Op::SlotAddress(slot), &[], Type::ptr(Space::Private))
    }

    /// A plain load, aligned as one lane.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.value(Op::Load(Memory::aligned(ty.bytes())), &[pointer], ty)
    }

    /// A plain store, aligned as one lane.
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(Op::Store(Memory::aligned(self.ty(value).bytes())), &[pointer, value]);
    }

    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Values {
        self.inst(Op::Call(callee), args, results)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.loc = self.loc;
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    pub fn branch(&mut self, condition: Value, taken: impl Into<Edge>, other: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [taken.into(), other.into()]));
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(Terminator::Return(values.into()));
    }
}
