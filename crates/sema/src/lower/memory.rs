//! Loads, stores and copies.

use adamant_ir::{self as ir, Builder, Memory, Op, Value};

use crate::Number;
use crate::compute::Lanes;
use crate::emit::{self, UNROLLED_SCALARS};
use crate::tree::Swizzle;
use crate::types::{Qualified, Type, Types};

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: Value,
    pub ty: Type,
    pub align: u64,
    pub volatile: bool,
    /// Where each component lies, counted in elements from the address.
    pub lanes: Swizzle,
    /// The components of the vector in memory. A lane past them reads as zero and is not written.
    pub stored_width: u8,
}

impl Place {
    pub fn new(types: &Types, address: Value, ty: Qualified) -> Self {
        let (align, volatile) = (types.align(ty), ty.qualifiers.is_volatile);
        Self {
            address,
            ty: ty.ty,
            align,
            volatile,
            lanes: Swizzle::IDENTITY,
            stored_width: ty.ty.width(),
        }
    }

    /// An object that lies inside this one.
    pub fn part(self, builder: &mut Builder, offset: u64, ty: Type) -> Self {
        let address = builder.offset_const(self.address, offset as i64);
        Self {
            address,
            ty,
            align: self.align_at(offset),
            lanes: Swizzle::IDENTITY,
            stored_width: ty.width(),
            ..self
        }
    }

    fn align_at(self, offset: u64) -> u64 {
        emit::align_at(self.align, offset)
    }

    /// The address of a component, and how to access it.
    fn component(self, builder: &mut Builder, position: usize) -> Option<(Value, Memory)> {
        let lane =
            Some(self.lanes.get(position)).filter(|&lane| lane < self.stored_width.into())?;
        let offset = lane as u64 * self.ty.representation().bytes();
        let memory = Memory { volatile: self.volatile, ..Memory::aligned(self.align_at(offset)) };
        Some((builder.offset_const(self.address, offset as i64), memory))
    }
}

/// A new slot, which is reset unless a value of the type fills it.
pub(super) fn temporary(builder: &mut Builder, types: &Types, ty: Type) -> Place {
    let layout = types.layout(ty);
    let slot = builder.function.add_slot(layout.size, layout.align as u32);
    if layout.payload < layout.size {
        builder.effect(Op::Reset(slot), &[]);
    }
    Place::new(types, builder.slot_address(slot), ty.into())
}

pub(super) fn load(builder: &mut Builder, types: &Types, place: Place) -> Lanes<Value> {
    let ty = types.ir(place.ty);
    let lane = |position| match place.component(builder, position) {
        Some((address, memory)) => builder.value(Op::Load(memory), &[address], ty),
        None => builder.constant(ty, 0),
    };
    (0..place.ty.width().into()).map(lane).collect()
}

pub(super) fn store(builder: &mut Builder, place: Place, lanes: &[Value]) {
    for (position, &value) in lanes.iter().enumerate() {
        if let Some((address, memory)) = place.component(builder, position) {
            builder.effect(Op::Store(memory), &[address, value]);
        }
    }
    // Filling the padding of a whole 3-vector lets neighbouring vectors be stored as one block.
    let is_whole = (0..3).all(|position| place.lanes.get(position) == position);
    if let (&[x, _, _], 3) = (lanes, place.stored_width)
        && is_whole
        && !place.volatile
    {
        let offset = 3 * builder.ty(x).bytes();
        let args = [
            builder.offset_const(place.address, offset as i64),
            builder.constant(builder.ty(x), 0),
        ];
        builder.effect(Op::Store(Memory::aligned(place.align_at(offset))), &args);
    }
}

pub(super) fn copy(builder: &mut Builder, types: &Types, target: Place, source: Place) {
    let layout = types.layout(target.ty);
    let chunk = Type::Number(Number::integer(layout.widest.min(layout.align), false));
    let copy_part = |builder: &mut Builder, offset, ty| {
        let [target, source] = [target, source].map(|place| place.part(builder, offset, ty));
        copy(builder, types, target, source);
    };
    match target.ty {
        _ if layout.size == 0 => {}
        _ if layout.scalars > UNROLLED_SCALARS => {
            let size = builder.constant(ir::Type::I64, layout.size);
            copy_chunks(builder, types, target, source, chunk, size);
        }
        Type::Record(id) if !types.records[id].is_union => {
            types.records[id]
                .fields
                .iter()
                .for_each(|field| copy_part(builder, field.offset, field.ty.ty));
        }
        Type::Record(_) | Type::Array(_) => {
            let each = types.array(target.ty).map_or(chunk, |array| array.element);
            (0..layout.size)
                .step_by(types.size(each) as usize)
                .for_each(|offset| copy_part(builder, offset, each));
        }
        _ => {
            let lanes = load(builder, types, source);
            store(builder, target, &lanes);
        }
    }
}

pub(super) fn copy_chunks(
    builder: &mut Builder,
    types: &Types,
    target: Place,
    source: Place,
    chunk: Type,
    size: Value,
) {
    for_each_chunk(builder, [target, source], chunk, size, |builder, [target, source]| {
        copy(builder, types, target, source);
    });
}

pub(super) fn fill_bytes(builder: &mut Builder, target: Place, byte: Value, size: Value) {
    for_each_chunk(builder, [target], Type::CHAR, size, |builder, [target]| {
        store(builder, target, &[byte])
    });
}

/// Emits a loop over the first `size` bytes of some places.
fn for_each_chunk<const N: usize>(
    builder: &mut Builder,
    places: [Place; N],
    chunk: Type,
    size: Value,
    body: impl FnOnce(&mut Builder, [Place; N]),
) {
    let step = chunk.representation().bytes();
    emit::for_each_offset(builder, size, step, |builder, offset| {
        let chunks = places.map(|place| {
            let address = builder.offset(place.address, offset);
            Place { address, align: place.align_at(step), ..place }.part(builder, 0, chunk)
        });
        body(builder, chunks);
    });
}
