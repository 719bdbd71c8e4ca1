//! The lowering of one function: its values, its parameters and its calls.

use std::rc::Rc;

use adamant_ir::budget::spend;
use adamant_ir::mark::Mark;
use adamant_ir::{self as ir, BinaryOp, Block, Builder, CastOp, Compare, Value};
use adamant_sema::emit::{Lanes, Machine};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::Unit;
use super::control::Flow;
use super::declare::Signature;
use super::memory::Place;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Type};
use crate::undo::undo;

#[derive(Clone)]
pub struct Operand {
    pub ty: Rc<Type>,
    pub lanes: Lanes<Value>,
}

/// The use of a value in another block than its own.
pub struct Use {
    pub id: Id,
    pub home: Block,
    pub block: Block,
    pub instruction: u32,
}

/// The IR's entry block is kept for constants and the addresses of variables.
pub struct Lowerer<'l, 'm> {
    pub unit: &'l mut Unit<'m>,
    pub builder: Builder<'l>,
    values: FxHashMap<Id, (Operand, Block)>,
    pub uses: Vec<Use>,
    pub private_bytes: u64,
}

/// What an operand must be, and the words for that.
pub type Class = (fn(Scalar) -> bool, &'static str);
pub const BOOLEAN: Class = (Scalar::is_bool, "boolean");
pub const INTEGER: Class = (Scalar::is_integer, "an integer");
pub const REAL: Class = (Scalar::is_real, "floating-point");
pub const POINTER: Class = (Scalar::is_pointer, "a pointer");
pub const ANY: Class = (|_| true, "a scalar or a vector");

impl<'m> Unit<'m> {
    pub fn define(&mut self, definition: Instruction<'m>) -> Result {
        let signature = self.function(definition.id)?;
        let lowered = &mut self.module.functions[signature.function];
        let mut function = std::mem::replace(lowered, lowered.blank());
        let mut lowerer = Lowerer::new(self, &mut function);
        let result = lowerer.receive_parameters(&signature)?;
        Flow::new(lowerer, signature.result.clone(), result).lower(definition)?;
        undo(&mut function);
        self.module.functions[signature.function] = function;
        Ok(())
    }
}

impl<'l, 'm> Lowerer<'l, 'm> {
    pub fn new(unit: &'l mut Unit<'m>, function: &'l mut ir::Function) -> Self {
        let builder = Builder { loc: function.loc, function, block: ir::Function::ENTRY };
        Self { unit, builder, values: FxHashMap::default(), uses: Vec::new(), private_bytes: 0 }
    }

    /// Works on an instruction, which takes the blame for what goes wrong.
    pub fn within<R>(
        &mut self,
        instruction: Instruction<'m>,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let outer = self.unit.enter(instruction)?;
        let result = work(self);
        self.unit.leave(outer, result)
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        if !self.values.contains_key(&id) {
            let definition = self.unit.source.definition(id)?;
            ensure!(
                Self::is_constant(definition),
                "%{id} is not a value that is defined before it"
            );
            let block = std::mem::replace(&mut self.builder.block, ir::Function::ENTRY);
            self.within(definition, |this| {
                let lanes = this.constant_value(definition)?;
                this.define(definition, lanes)
            })?;
            self.builder.block = block;
        }
        let (operand, home) = self.values[&id].clone();
        spend(1 + 4 * operand.lanes.len() as u64);
        if ![ir::Function::ENTRY, self.builder.block].contains(&home) {
            let instruction = self.unit.reached.map_or(1, |reached| reached.number);
            self.uses.push(Use { id, home, block: self.builder.block, instruction });
        }
        Ok(operand)
    }

    /// The first scalar of a value that has been lowered, for a look that is not a use.
    pub fn lowered(&self, id: Id) -> Option<Value> {
        self.values.get(&id)?.0.lanes.first().copied()
    }

    /// A scalar or a vector of some class.
    pub fn components(&mut self, id: Id, (suits, what): Class) -> Result<(Scalar, Lanes<Value>)> {
        let Operand { ty, lanes } = self.operand(id)?;
        let scalar = ty.component().filter(|&scalar| suits(scalar));
        Ok((scalar.ok_or_else(|| error!("%{id} is not {what}"))?, lanes))
    }

    pub fn scalar(&mut self, id: Id, class: Class) -> Result<(Scalar, Value)> {
        let (scalar, lanes) = self.components(id, class)?;
        ensure!(lanes.len() == 1, "%{id} is a vector, not a scalar");
        Ok((scalar, lanes[0]))
    }

    /// An integer of any width as one of this type.
    pub fn integer(&mut self, id: Id, to: ir::Type, signed: bool) -> Result<Value> {
        let (scalar, value) = self.scalar(id, INTEGER)?;
        let value = self.extend(value, scalar, signed);
        Ok(self.resize(value, to, signed))
    }

    /// An integer that must be a constant.
    pub fn known(&mut self, id: Id) -> Result<u64> {
        let (_, value) = self.scalar(id, INTEGER)?;
        self.builder.function.as_const(value).ok_or_else(|| error!("%{id} is not a constant"))
    }

    /// The scalars of a value that must have this type.
    pub fn of_type(&mut self, id: Id, ty: &Type) -> Result<Lanes<Value>> {
        let lanes = self.operand(id)?.lanes;
        ensure!(self.fit(&lanes, ty)?, "%{id} has the wrong type");
        Ok(lanes)
    }

    /// The component of an instruction's result type, and their number.
    pub fn result(&mut self, instruction: Instruction, class: Class) -> Result<(Scalar, usize)> {
        let ty = self.unit.ty(instruction.ty)?;
        let scalar = ty.component().filter(|&scalar| class.0(scalar));
        Ok((scalar.ok_or_else(|| error!("its result is not {}", class.1))?, ty.scalars as usize))
    }

    fn fit(&self, lanes: &[Value], ty: &Type) -> Result<bool> {
        let wanted = ty.leaves()?.iter().map(|leaf| leaf.1.ir());
        Ok(wanted.eq(lanes.iter().map(|&lane| self.ty(lane))))
    }

    /// Makes these scalars an instruction's result, which must be of their type.
    pub fn define(&mut self, instruction: Instruction, mut lanes: Lanes<Value>) -> Result {
        let ty = self.unit.ty(instruction.ty)?;
        ensure!(self.fit(&lanes, &ty)?, "its result type does not suit its operands");
        for (lane, (_, scalar)) in lanes.iter_mut().zip(ty.leaves()?) {
            if let Some(bits) = scalar.unusual_width() {
                *lane = self.binary_const(BinaryOp::And, *lane, (1 << bits) - 1);
            }
        }
        self.bind(instruction.id, Operand { ty, lanes }, self.builder.block);
        Ok(())
    }

    pub fn bind(&mut self, id: Id, operand: Operand, home: Block) {
        spend(4 * operand.lanes.len() as u64);
        self.values.insert(id, (operand, home));
    }

    /// An integer with the spare bits of its IR value filled, if the operation is signed.
    pub fn extend(&mut self, value: Value, scalar: Scalar, signed: bool) -> Value {
        let Some(bits) = scalar.unusual_width().filter(|_| signed) else { return value };
        let spare = (self.ty(value).bits() - bits).into();
        let raised = self.binary_const(BinaryOp::Shl, value, spare);
        self.binary_const(BinaryOp::AShr, raised, spare)
    }

    /// A value as memory and calls hold it.
    pub fn stored(&mut self, value: Value) -> Value {
        if self.ty(value).is_bool() { self.cast(CastOp::ZExt, value, ir::Type::I8) } else { value }
    }

    pub fn unstored(&mut self, value: Value, scalar: Scalar) -> Value {
        if scalar.is_bool() { self.compare_const(Compare::Ne, value, 0) } else { value }
    }

    pub fn zeros(&mut self, ty: &Type) -> Result<Lanes<Value>> {
        Ok(ty.leaves()?.iter().map(|leaf| self.constant(leaf.1.ir(), 0)).collect())
    }

    /// Tells the checker something, in a build for it.
    pub fn mark(&mut self, mark: Mark, args: &[Value]) {
        let Unit { options, marker, module, .. } = &mut *self.unit;
        if options.checked {
            marker.mark(module, &mut self.builder, mark, args);
        }
    }

    /// Gives where a struct or an array is to be returned.
    fn receive_parameters(&mut self, signature: &Signature) -> Result<Option<Value>> {
        let mut params = self.builder.function.params().to_vec().into_iter();
        let result = if signature.result.is_aggregate() { params.next() } else { None };
        for parameter in &signature.parameters {
            let lanes = self.receive(&parameter.ty, &mut params)?;
            self.bind(
                parameter.id,
                Operand { ty: parameter.ty.clone(), lanes },
                self.builder.block,
            );
        }
        Ok(result)
    }

    /// Takes a value from those that carry it into or out of a call.
    fn receive(
        &mut self,
        ty: &Type,
        carriers: &mut impl Iterator<Item = Value>,
    ) -> Result<Lanes<Value>> {
        if ty.is_aggregate() {
            let address = carriers.next().expect("a struct is carried by its address");
            return self.load(Place::new(address, ty.align), ty);
        }
        let pairs = ty.leaves()?.iter().zip(carriers);
        Ok(pairs.map(|(leaf, value)| self.unstored(value, leaf.1)).collect())
    }

    pub fn call(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let (signature, arguments) =
            (self.unit.function(instruction.word(0)?)?, instruction.rest(1));
        let Signature { function, parameters, result } = &*signature;
        let count = parameters.len();
        ensure!(arguments.len() == count, "it has {} arguments for {count}", arguments.len());
        let mut args = Vec::new();
        if result.is_aggregate() {
            args.push(self.temporary(result, result.align)?.address);
        }
        for (&argument, parameter) in arguments.iter().zip(parameters) {
            let lanes = self.of_type(argument, &parameter.ty)?;
            if let Some((ty, align)) = &parameter.copied {
                let copy = self.copy_of(Place::new(lanes[0], ty.align), ty, *align)?;
                args.push(self.cast(CastOp::Bitcast, copy, self.ty(lanes[0])));
            } else if parameter.ty.is_aggregate() {
                let copy = self.temporary(&parameter.ty, parameter.ty.align)?;
                self.store(copy, &parameter.ty, &lanes)?;
                args.push(copy.address);
            } else {
                args.extend(lanes.iter().map(|&lane| self.stored(lane)));
            }
        }
        // A function's results are kept while it is itself being lowered.
        let types = self.unit.module.functions[*function].results.clone();
        let results = self.builder.call(*function, &args, &types);
        let carriers = if result.is_aggregate() { &args[..1] } else { &results };
        self.receive(result, &mut carriers.iter().copied())
    }

    /// Lowers an instruction that neither begins nor ends a block.
    pub fn instruction(&mut self, instruction: Instruction<'m>) -> Result {
        let lanes = match instruction.op {
            // Hints and promises. A variable is given its room, and is zeroed, only once.
            Op::Nop | Op::NoLine | Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL => {
                return Ok(());
            }
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR | Op::Undef => return Ok(()),
            Op::Variable => self.variable(instruction)?,
            Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized => {
                self.access(instruction)?
            }
            Op::FunctionCall => self.call(instruction)?,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match self.extended(instruction)? {
                Some(lanes) => lanes,
                None => return Ok(()),
            },
            _ if let Some(lanes) = self.image(instruction)? => lanes,
            _ if let Some(lanes) = self.atomic(instruction)? => lanes,
            _ if let Some(lanes) = self.collective(instruction)? => lanes,
            _ => self.compute(instruction)?,
        };
        if instruction.id == 0 { Ok(()) } else { self.define(instruction, lanes) }
    }

    /// Lowers an instruction that could be part of a constant.
    pub fn compute(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(instruction, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(instruction, true),
            _ if let Some(lanes) = self.arithmetic(instruction)? => Ok(lanes),
            _ if let Some(lanes) = self.conversion(instruction)? => Ok(lanes),
            _ if let Some(lanes) = self.composite(instruction)? => Ok(lanes),
            _ => Err(error!("this instruction is not supported here")),
        }
    }
}

/// Emits instructions, apart from those whose operands are all constants.
impl Machine for Lowerer<'_, '_> {
    type Value = Value;

    fn ty(&self, value: Value) -> ir::Type {
        self.builder.ty(value)
    }

    fn constant(&mut self, ty: ir::Type, bits: u64) -> Value {
        self.builder.constant(ty, bits)
    }

    fn op(&mut self, op: ir::Op, args: &[Value], ty: ir::Type) -> Value {
        self.builder.op(op, args, ty)
    }
}
