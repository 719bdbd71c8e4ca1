//! Variables, addresses, loads and stores.

use adamant_ir::mark::Mark;
use adamant_ir::{self as ir, BinaryOp, Builder, Memory, Slot, SlotData, Space, Value};
use adamant_sema::emit::{Lanes, Machine, UNROLLED_SCALARS, align_at};
use adamant_sema::limits;
use rspirv::spirv::{MemoryAccess, Op};
use smallvec::smallvec;

use super::function::{Lowerer, Operand, POINTER};
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Leaf, Shape, Type};

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub align: u64,
    pub volatile: bool,
}

impl Place {
    pub fn new(address: Value, align: u64) -> Self {
        Self { address, align, volatile: false }
    }

    fn part(self, builder: &mut Builder, offset: u64) -> (Value, Memory) {
        let memory = Memory::aligned(align_at(self.align, offset));
        (
            builder.offset_const(self.address, offset as i64),
            Memory { volatile: self.volatile, ..memory },
        )
    }

    pub fn load(self, builder: &mut Builder, offset: u64, ty: ir::Type) -> Value {
        let (address, memory) = self.part(builder, offset);
        builder.value(ir::Op::Load(memory), &[address], ty)
    }

    pub fn store(self, builder: &mut Builder, offset: u64, value: Value) {
        let (address, memory) = self.part(builder, offset);
        builder.effect(ir::Op::Store(memory), &[address, value]);
    }

    /// Applies a set of memory operands, and gives the words after it.
    fn qualify(mut self, words: &[u32]) -> Result<(Self, &[u32])> {
        let Some((&mask, rest)) = words.split_first() else { return Ok((self, words)) };
        let mask = MemoryAccess::from_bits_truncate(mask);
        let bare =
            MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let count = mask.difference(bare).bits().count_ones() as usize;
        let (own, rest) =
            rest.split_at_checked(count).ok_or_else(|| error!("it has too few operands"))?;
        if mask.contains(MemoryAccess::ALIGNED) && own[0] != 0 {
            ensure!(own[0].is_power_of_two(), "its alignment is not a power of two");
            self.align = own[0].into();
        }
        self.volatile = mask.contains(MemoryAccess::VOLATILE);
        Ok((self, rest))
    }
}

impl Lowerer<'_, '_> {
    pub fn spend_private(&mut self, bytes: u64) -> Result {
        self.private_bytes += bytes;
        ensure!(
            self.private_bytes <= limits::PRIVATE_BYTES,
            "its function's private variables exceed {} MiB",
            limits::PRIVATE_BYTES >> 20
        );
        Ok(())
    }

    fn slot(&mut self, name: String, size: u64, align: u64) -> Result<(Slot, Place)> {
        self.spend_private(size)?;
        let data = SlotData { name: name.into(), size, align: align as u32, loc: self.builder.loc };
        let slot = self.builder.function.slots.push(data);
        Ok((slot, Place::new(self.builder.slot_address(slot), align)))
    }

    /// Room for a value that is about to be written.
    pub fn temporary(&mut self, ty: &Type, align: u64) -> Result<Place> {
        Ok(self.slot(String::new(), ty.size, align)?.1)
    }

    pub fn variable(&mut self, variable: Instruction) -> Result<Lanes<Value>> {
        ensure!(!Self::is_constant(variable), "a variable in a function must be private");
        let pointer = self.unit.ty(variable.ty)?;
        let ty = self.unit.pointee(&pointer)?;
        let align = self.unit.alignment(variable.id, &ty)?;
        let name = Some(self.unit.source.name(variable.id)).filter(|name| !name.is_empty());
        let (slot, place) =
            self.slot(name.unwrap_or(format!("%{}", variable.id)), ty.size, align)?;
        self.builder.effect(ir::Op::Reset(slot), &[]);
        match variable.word(1) {
            Ok(value) => self.assign(place, value)?,
            Err(_) => {
                let no_padding = self.constant(ir::Type::ptr(Space::Constant), 0);
                self.mark(Mark::Unset, &[place.address, no_padding]);
            }
        }
        Ok(smallvec![place.address])
    }

    pub fn load(&mut self, place: Place, ty: &Type) -> Result<Lanes<Value>> {
        let load = |&(offset, scalar): &Leaf| {
            let stored = place.load(&mut self.builder, offset, scalar.stored());
            self.unstored(stored, scalar)
        };
        Ok(ty.leaves()?.iter().map(load).collect())
    }

    pub fn store(&mut self, place: Place, ty: &Type, lanes: &[Value]) -> Result {
        for (&(offset, _), &lane) in ty.leaves()?.iter().zip(lanes) {
            let stored = self.stored(lane);
            place.store(&mut self.builder, offset, stored);
        }
        Ok(())
    }

    /// Stores a value. A large constant is copied from memory.
    fn assign(&mut self, place: Place, value: Id) -> Result {
        let definition = self.unit.source.definition(value)?;
        if Self::is_constant(definition) {
            let ty = self.unit.ty(definition.ty)?;
            if ty.scalars > UNROLLED_SCALARS {
                let source = self.in_memory(value, &ty)?.map(|it| Place::new(it, ty.align));
                return self.copy_whole(place, source, &ty);
            }
        }
        let Operand { ty, lanes } = self.operand(value)?;
        self.store(place, &ty, &lanes)
    }

    /// Where a pointer leads, with the alignment of its pointee.
    fn place(&mut self, pointer: Id) -> Result<Place> {
        let (_, address) = self.scalar(pointer, POINTER)?;
        let ty = self.operand(pointer)?.ty;
        Ok(Place::new(address, self.unit.pointee(&ty)?.align))
    }

    /// A pointer that is to be written through.
    pub fn writable(&mut self, pointer: Id) -> Result<Place> {
        let place = self.place(pointer)?;
        let is_constant = self.ty(place.address).space() == Some(Space::Constant);
        ensure!(!is_constant, "it writes to constant memory");
        Ok(place)
    }

    pub fn access(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let pointer = instruction.word(0)?;
        if instruction.op == Op::Load {
            let (place, _) = self.place(pointer)?.qualify(instruction.rest(1))?;
            let ty = self.unit.ty(instruction.ty)?;
            return self.load(place, &ty);
        }
        let (target, source) = (self.writable(pointer)?, instruction.word(1)?);
        let is_sized = instruction.op == Op::CopyMemorySized;
        let operands = instruction.rest(2 + usize::from(is_sized));
        let (target, rest) = target.qualify(operands)?;
        if instruction.op == Op::Store {
            return self.assign(target, source).map(|()| Lanes::new());
        }
        // One set of memory operands serves both pointers.
        let (from, _) =
            self.place(source)?.qualify(if rest.is_empty() { operands } else { rest })?;
        let size = if is_sized {
            self.integer(instruction.word(2)?, ir::Type::I64, false)?
        } else {
            let ty = self.operand(pointer)?.ty;
            let size = self.unit.pointee(&ty)?.size;
            self.constant(ir::Type::I64, size)
        };
        self.copy_memory((pointer, target), (source, from), size).map(|()| Lanes::new())
    }

    /// With `steps_over`, the first index counts whole objects.
    pub fn access_chain(&mut self, chain: Instruction, steps_over: bool) -> Result<Lanes<Value>> {
        let base = self.operand(chain.word(0)?)?;
        let (mut ty, mut address) = (self.unit.pointee(&base.ty)?, base.lanes[0]);
        if steps_over {
            address = self.advance(address, chain.word(1)?, ty.size)?;
        }
        for &index in chain.rest(1 + usize::from(steps_over)) {
            ty = match &ty.shape {
                Shape::Array(element, _) | Shape::Vector(element, _) => {
                    address = self.advance(address, index, element.size)?;
                    element.clone()
                }
                _ => {
                    let member = ty.member(self.known(index)?)?;
                    address = self.builder.offset_const(address, member.offset as i64);
                    member.ty
                }
            };
        }
        Ok(smallvec![address])
    }

    fn advance(&mut self, address: Value, index: Id, step: u64) -> Result<Value> {
        let index = self.integer(index, ir::Type::I64, true)?;
        let bytes = if step == 1 { index } else { self.binary_const(BinaryOp::Mul, index, step) };
        Ok(self.op(ir::Op::Offset, &[address, bytes], self.ty(address)))
    }
}
