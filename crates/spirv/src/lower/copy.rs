//! Copies of memory.
//!
//! Compilers copy structs and arrays as bytes. A copy is made in the scalars that the memory is
//! otherwise used as, where those can be told, so that variables still become registers.

use std::rc::Rc;

use adamant_ir::mark::Mark;
use adamant_ir::{self as ir, Builder, Space, Value};
use adamant_sema::emit::{Machine, UNROLLED_SCALARS, align_at, for_each_offset};
use rspirv::spirv::{Op, StorageClass};

use super::constant::is_zero;
use super::function::Lowerer;
use super::memory::Place;
use crate::annotations::Note;
use crate::error::Result;
use crate::module::{Id, Instruction};
use crate::types::{Shape, Type};

/// The most bytes, with padding, that are copied scalar by scalar.
const TYPED_BYTES: u64 = 1024;

/// How many casts a pointer is followed through.
const CASTS: usize = 8;

/// How many instructions back a size is followed, to find what it is a multiple of.
const SIZE_DEPTH: u32 = 3;

/// The bytes that are moved at once where nothing is known of the memory.
const WORD: u64 = 4;

fn integer(bytes: u64) -> ir::Type {
    ir::Type::int(bytes).expect("a piece has the size of an integer")
}

fn innermost(mut ty: &Type) -> &Type {
    while let Shape::Array(element, _) = &ty.shape {
        ty = element;
    }
    ty
}

/// The offset and type of each piece of the first `size` bytes of an array of these; none if there
/// are too many. Padding is included, since another member of a union may lie there.
fn pieces(element: &Type, size: u64) -> Option<Vec<(u64, ir::Type)>> {
    let is_small = (1..=UNROLLED_SCALARS).contains(&element.scalars)
        && size.div_ceil(element.size) * element.scalars <= UNROLLED_SCALARS;
    let leaves = is_small.then(|| element.leaves().ok())??;
    let scalars = (0..size).step_by(element.size as usize).flat_map(|start| {
        leaves.iter().map(move |&(offset, scalar)| (start + offset, Some(scalar.stored())))
    });
    let inside = scalars.filter(|&(offset, ty)| offset + ty.map_or(0, ir::Type::bytes) <= size);
    let (mut pieces, mut end) = (Vec::new(), 0);
    for (offset, ty) in inside.chain([(size, None)]) {
        while end < offset {
            let bytes = align_at(WORD, end).min(1 << (offset - end).ilog2());
            pieces.push((end, integer(bytes)));
            end += bytes;
        }
        pieces.extend(ty.map(|ty| (offset, ty)));
        end += ty.map_or(0, ir::Type::bytes);
    }
    Some(pieces)
}

/// With no source, the piece is zeroed.
fn copy_piece(builder: &mut Builder, target: Place, source: Option<Place>, at: (u64, ir::Type)) {
    let value = match source {
        Some(source) => source.load(builder, at.0, at.1),
        None => builder.constant(at.1, 0),
    };
    target.store(builder, at.0, value);
}

impl<'m> Lowerer<'_, 'm> {
    /// The address of a private copy of an object.
    pub fn copy_of(&mut self, source: Place, ty: &Type, align: u64) -> Result<Value> {
        let copy = self.temporary(ty, align)?;
        self.copy_whole(copy, Some(source), ty)?;
        Ok(copy.address)
    }

    pub fn copy_whole(&mut self, target: Place, source: Option<Place>, ty: &Type) -> Result {
        let size = self.constant(ir::Type::I64, ty.size);
        self.copy(target, source, size, Some(innermost(ty)));
        Ok(())
    }

    /// Each place comes with the id of its pointer.
    pub fn copy_memory(&mut self, target: (Id, Place), source: (Id, Place), size: Value) -> Result {
        let origins = [self.origin(target.0)?, self.origin(source.0)?];
        let mut types = Vec::<Rc<Type>>::new();
        for origin in origins {
            let pointer = self.unit.ty(origin.ty)?;
            types.extend(self.unit.pointee(&pointer));
        }
        let element = types.iter().map(|ty| innermost(ty)).find(|ty| ty.size > 1);
        let source = Some(source.1).filter(|_| !self.holds_zeros(origins[1]));
        // The checker must let unused bytes pass, as it does in a union.
        let is_shared = self.ty(target.1.address).space() != Some(Space::Private);
        let mark = |this: &mut Self, inside| {
            if is_shared {
                let inside = this.constant(ir::Type::I64, inside);
                this.mark(Mark::UnionCopy, &[inside]);
            }
        };
        mark(self, 1);
        self.copy(target.1, source, size, element);
        mark(self, 0);
        Ok(())
    }

    /// The definition of a pointer before it was cast.
    fn origin(&self, pointer: Id) -> Result<Instruction<'m>> {
        let source = self.unit.source;
        let is_cast = |op| matches!(op, Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr);
        let uncast = |definition: &Instruction<'m>| {
            let is_constant = definition.op == Op::SpecConstantOp;
            let op =
                if is_constant { Op::from_u32(definition.word(0).ok()?)? } else { definition.op };
            source
                .definition(definition.word(is_constant.into()).ok()?)
                .ok()
                .filter(|_| is_cast(op))
        };
        let first = source.definition(pointer)?;
        Ok(std::iter::successors(Some(first), uncast).take(CASTS).last().unwrap_or(first))
    }

    /// Whether this is a constant variable of zeros, a copy of which is how `memset` is written.
    fn holds_zeros(&self, definition: Instruction) -> bool {
        let source = self.unit.source;
        definition.op == Op::Variable
            && !source.has(definition.id, Note::BuiltIn)
            && definition.words().is_ok_and(|[class, value]| {
                class == StorageClass::UniformConstant as u32
                    && source.definition(value).is_ok_and(is_zero)
            })
    }

    fn copy(&mut self, target: Place, source: Option<Place>, size: Value, element: Option<&Type>) {
        let known = self.builder.function.as_const(size);
        let typed = known.filter(|&size| size <= TYPED_BYTES).zip(element);
        let typed = typed.and_then(|(size, element)| pieces(element, size));
        let widest = element.and_then(Type::component).map_or(WORD, |it| it.stored().bytes());
        let aligns = [Some(target), source].into_iter().flatten().map(|place| place.align);
        let factor =
            1 << self.builder.function.trailing_zeros(size, SIZE_DEPTH).min(widest.ilog2());
        let step = aligns.fold(factor, u64::min);
        let plain = known.filter(|size| size / step <= UNROLLED_SCALARS).map(|size| {
            (0..size).step_by(step as usize).map(|offset| (offset, integer(step))).collect()
        });
        let builder = &mut self.builder;
        if let Some(pieces) = typed.or(plain) {
            return pieces.into_iter().for_each(|piece| copy_piece(builder, target, source, piece));
        }
        for_each_offset(builder, size, step, |builder, offset| {
            let mut advance = |place: Place| Place {
                address: builder.offset(place.address, offset),
                align: step,
                ..place
            };
            let (target, source) = (advance(target), source.map(advance));
            copy_piece(builder, target, source, (0, integer(step)));
        });
    }
}
