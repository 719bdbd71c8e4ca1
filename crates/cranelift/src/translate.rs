//! One function to Cranelift's IR: control flow, memory and calls.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    AtomicOp, Block, Edge, FuncId, Function, InstData, Linkage, MemoryScope, Module, Op, Scalar,
    SecondaryMap, Slot, Terminator, Type, Value,
};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use crate::Error;
use crate::homes::Homes;

/// All that Cranelift can promise of a frame's address.
const STACK_ALIGNMENT: u32 = 16;

type Destination = (clif::Block, SmallVec<[clif::BlockArg; 4]>);
type Operands = SmallVec<[clif::Value; 4]>;

pub(crate) fn translate(
    module: &Module,
    function: &Function,
    imports: &dyn Fn(&str) -> Option<u64>,
    convention: CallConv,
    is_huge: bool,
    output: &mut clif::Function,
) -> Result<(), Error> {
    output.signature = signature(convention, &function.param_types(), &function.results);
    let cfg = Cfg::new(function);
    let homes = if is_huge { Homes::new(function, &cfg) } else { Homes::default() };
    let room = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, homes.bytes, 3);
    let mut translator = Translator {
        home_slot: output.create_sized_stack_slot(room),
        homes,
        current: None,
        module,
        function,
        imports,
        convention,
        cursor: FuncCursor::new(output),
        values: SecondaryMap::with_capacity(function.value_count()),
        blocks: SecondaryMap::new(),
        slots: SecondaryMap::new(),
        callees: SecondaryMap::new(),
    };
    cfg.order().iter().for_each(|&block| translator.declare_block(block));
    cfg.order().iter().try_for_each(|&block| translator.block(block))
}

/// A `bool` is an `i8` that holds zero or one.
pub(crate) fn machine_type(ty: Type) -> clif::Type {
    match ty.scalar {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr(_) => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

fn signature(convention: CallConv, params: &[Type], results: &[Type]) -> clif::Signature {
    let list =
        |types: &[Type]| types.iter().map(|&ty| clif::AbiParam::new(machine_type(ty))).collect();
    clif::Signature { params: list(params), returns: list(results), call_conv: convention }
}

pub(crate) struct Translator<'a> {
    module: &'a Module,
    pub function: &'a Function,
    imports: &'a dyn Fn(&str) -> Option<u64>,
    convention: CallConv,
    pub cursor: FuncCursor<'a>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    slots: SecondaryMap<Slot, Option<clif::StackSlot>>,
    callees: SecondaryMap<FuncId, Option<clif::FuncRef>>,
    homes: Homes,
    home_slot: clif::StackSlot,
    /// The block being translated; none on an edge that has a block of its own.
    current: Option<Block>,
}

impl Translator<'_> {
    fn declare_block(&mut self, block: Block) {
        let new = self.new_block();
        self.blocks[block] = Some(new);
        for &param in &self.function.blocks[block].params {
            if self.homes.passed(param).is_none() {
                let ty = machine_type(self.function.ty(param));
                self.values[param] = Some(self.cursor.func.dfg.append_block_param(new, ty));
            }
        }
    }

    fn new_block(&mut self) -> clif::Block {
        let new = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(new);
        new
    }

    fn load_from(&mut self, home: u32, value: Value) -> clif::Value {
        let ty = machine_type(self.function.ty(value));
        self.cursor.ins().stack_load(types::I64, ty, self.home_slot, home as i32)
    }

    fn store_at(&mut self, home: u32, value: clif::Value) {
        self.cursor.ins().stack_store(types::I64, value, self.home_slot, home as i32);
    }

    fn define(&mut self, value: Value, translated: clif::Value) -> Result<(), Error> {
        let ty = self.function.ty(value);
        self.values[value] = Some(translated);
        if let Some(home) = self.homes.kept(value) {
            self.store_at(home, translated);
        }
        if ty.is_vector() { Err(Error::Unsupported(format!("the type {ty}"))) } else { Ok(()) }
    }

    fn block(&mut self, block: Block) -> Result<(), Error> {
        self.cursor.goto_bottom(self.blocks[block].expect("every block is declared"));
        self.current = Some(block);
        let data = &self.function.blocks[block];
        for &param in &data.params {
            let translated = match self.homes.passed(param) {
                Some(home) => self.load_from(home, param),
                None => self.values[param].expect("the block has this parameter"),
            };
            self.define(param, translated)?;
        }
        for inst in data.insts.iter().map(|&inst| &self.function.insts[inst]) {
            let results = self.inst(inst)?;
            inst.results.iter().zip(results).try_for_each(|(&old, new)| self.define(old, new))?;
        }
        let operands = self.operands(data.terminator.operands());
        match &data.terminator {
            Terminator::Jump(edge) => {
                let (block, args) = self.pass(edge);
                self.cursor.ins().jump(block, &args)
            }
            Terminator::Branch(_, [taken, other]) => {
                let (taken, other) = (self.branch_to(taken), self.branch_to(other));
                self.cursor.ins().brif(operands[0], taken.0, &taken.1, other.0, &other.1)
            }
            Terminator::Return(_) => self.cursor.ins().return_(&operands),
        };
        Ok(())
    }

    /// Stores those of an edge's arguments that are passed in memory, and gives the others.
    fn pass(&mut self, edge: &Edge) -> Destination {
        let mut args = SmallVec::new();
        for (&param, &arg) in self.function.blocks[edge.block].params.iter().zip(&edge.args) {
            let arg = self.operands(&[arg])[0];
            match self.homes.passed(param) {
                Some(home) => self.store_at(home, arg),
                None => args.push(clif::BlockArg::Value(arg)),
            }
        }
        (self.blocks[edge.block].expect("every block is declared"), args)
    }

    /// An edge that stores must do so only when it is taken.
    fn branch_to(&mut self, edge: &Edge) -> Destination {
        let params = &self.function.blocks[edge.block].params;
        if params.iter().all(|&param| self.homes.passed(param).is_none()) {
            return self.pass(edge);
        }
        let (position, stores) = (self.cursor.position(), self.new_block());
        self.cursor.goto_bottom(stores);
        self.current = None;
        let (target, args) = self.pass(edge);
        self.cursor.ins().jump(target, &args);
        self.cursor.set_position(position);
        (stores, SmallVec::new())
    }

    /// Constants are made anew at each use: most become immediates, and none holds a register long.
    fn operands(&mut self, values: &[Value]) -> Operands {
        let operand = |&value: &Value| match self.function.as_const(value) {
            Some(bits) => self.constant(self.function.ty(value), bits),
            None => match self.homes.fetched(value, self.current) {
                Some(home) => self.load_from(home, value),
                None => self.values[value].expect("a definition comes before its uses"),
            },
        };
        values.iter().map(operand).collect()
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> clif::Value {
        match ty.scalar {
            Scalar::F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.cursor.ins().iconst(machine_type(ty), (bits & ty.ones()) as i64),
        }
    }

    fn inst(&mut self, inst: &InstData) -> Result<Operands, Error> {
        let args = self.operands(&inst.args);
        let ty = |values: &[Value]| self.function.ty(values[0]);
        // Cranelift drops an unused access only if it is known not to trap.
        let flags = |volatile: bool| match volatile {
            true => MemFlagsData::new(),
            false => MemFlagsData::new().with_notrap(),
        };
        let result = match (&inst.op, args.as_slice()) {
            (&Op::Unary(op), &[x]) => self.unary(op, x),
            (&Op::Binary(op), &[a, b]) => {
                self.binary(op, ty(&inst.args), a, b, self.function.as_const(inst.args[1]))
            }
            (&Op::Compare(op), &[a, b]) => self.compare(op, a, b),
            (&Op::Cast(op), &[x]) => self.cast(op, ty(&inst.args), ty(&inst.results), x),
            (Op::Fma, &[a, b, c]) => self.cursor.ins().fma(a, b, c),
            (Op::Select, &[condition, a, b]) => self.cursor.ins().select(condition, a, b),
            (Op::Offset, &[pointer, bytes]) => self.cursor.ins().iadd(pointer, bytes),
            (&Op::SlotAddress(slot), []) => self.slot_address(slot)?,
            (Op::Load(memory), &[pointer]) => {
                let ty = machine_type(ty(&inst.results));
                self.cursor.ins().load(ty, flags(memory.volatile), pointer, 0)
            }
            (Op::Store(memory), &[pointer, value]) => {
                self.cursor.ins().store(flags(memory.volatile), value, pointer, 0);
                return Ok(Operands::new());
            }
            (&Op::Atomic(op, _), &[pointer, operand]) => {
                let ty = machine_type(ty(&inst.results));
                self.cursor.ins().atomic_rmw(ty, flags(true), atomic_op(op), pointer, operand)
            }
            (Op::CompareExchange(_), &[pointer, expected, desired]) => {
                self.cursor.ins().atomic_cas(flags(true), pointer, expected, desired)
            }
            (Op::AtomicLoad(_), &[pointer]) => {
                let ty = machine_type(ty(&inst.results));
                self.cursor.ins().atomic_load(ty, flags(true), pointer)
            }
            (&Op::Fence(scope), []) => {
                // One thread runs a whole work-group.
                if scope == MemoryScope::System {
                    self.cursor.ins().fence();
                }
                return Ok(Operands::new());
            }
            (&Op::Call(callee), _) => return self.call(callee, &args),
            (op, _) => return Err(Error::Unsupported(format!("{op:?}"))),
        };
        Ok(Operands::from_slice(&[result]))
    }

    fn slot_address(&mut self, slot: Slot) -> Result<clif::Value, Error> {
        let data = &self.function.slots[slot];
        let padding = data.align.saturating_sub(STACK_ALIGNMENT);
        let size = u32::try_from(data.size.saturating_add(padding.into()))
            .map_err(|_| Error::Unsupported(format!("a variable of {} bytes", data.size)))?;
        let stack_slot = *self.slots[slot].get_or_insert_with(|| {
            let shift = data.align.min(STACK_ALIGNMENT).trailing_zeros() as u8;
            let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size, shift);
            self.cursor.func.create_sized_stack_slot(data)
        });
        let address = self.cursor.ins().stack_addr(types::I64, stack_slot, padding as i32);
        Ok(match padding {
            0 => address,
            _ => self.cursor.ins().band_imm_s(address, -i64::from(data.align)),
        })
    }

    fn call(&mut self, id: FuncId, args: &[clif::Value]) -> Result<Operands, Error> {
        let callee = &self.module.functions[id];
        if callee.linkage == Linkage::Import {
            let undefined = || Error::Undefined(callee.name.clone());
            let address = (self.imports)(&callee.name).ok_or_else(undefined)?;
            return Ok(self.call_address(address, &callee.param_types(), &callee.results, args));
        }
        let reference = *self.callees[id].get_or_insert_with(|| {
            let output = &mut *self.cursor.func;
            let signature = signature(self.convention, &callee.param_types(), &callee.results);
            let signature = output.import_signature(signature);
            let name = clif::UserExternalName::new(0, id.as_u32());
            let name = clif::ExternalName::User(output.declare_imported_user_function(name));
            let data = clif::ExtFuncData { name, signature, colocated: true, patchable: false };
            output.import_function(data)
        });
        let call = self.cursor.ins().call(reference, args);
        Ok(self.cursor.func.dfg.inst_results(call).into())
    }

    pub fn call_address(
        &mut self,
        address: u64,
        params: &[Type],
        results: &[Type],
        args: &[clif::Value],
    ) -> Operands {
        let signature =
            self.cursor.func.import_signature(signature(self.convention, params, results));
        let address = self.constant(Type::I64, address);
        let call = self.cursor.ins().call_indirect(signature, address, args);
        self.cursor.func.dfg.inst_results(call).into()
    }
}

fn atomic_op(op: AtomicOp) -> AtomicRmwOp {
    match op {
        AtomicOp::Exchange => AtomicRmwOp::Xchg,
        AtomicOp::Add => AtomicRmwOp::Add,
        AtomicOp::Sub => AtomicRmwOp::Sub,
        AtomicOp::And => AtomicRmwOp::And,
        AtomicOp::Or => AtomicRmwOp::Or,
        AtomicOp::Xor => AtomicRmwOp::Xor,
        AtomicOp::SMin => AtomicRmwOp::Smin,
        AtomicOp::SMax => AtomicRmwOp::Smax,
        AtomicOp::UMin => AtomicRmwOp::Umin,
        AtomicOp::UMax => AtomicRmwOp::Umax,
        AtomicOp::FAdd => unreachable!("it is for a GPU"),
    }
}
