//! Lays out the private memory of several work-items side by side.
//!
//! A slot grows to hold one copy for each lane. Where every access to it can be seen, the copies
//! are interleaved element by element, so that a common index makes a contiguous access.

use adamant_ir::{BinaryOp, Builder, Function, Op, SecondaryMap, Slot, Type, Value, Values};

use crate::addresses::{Sum, readdress};
use crate::analysis::pointers::{Object, Origins, access};
use crate::edit::{Structured, becomes, expand_insts};

/// A slot with up to this many elements is cleared without a loop.
const UNROLLED_RESET: u64 = 16;

/// Replaces each `Reset` by stores, and makes room for `lanes` work-items.
pub fn lay_out(function: &mut Function, lanes: u8) {
    if function.slots.is_empty() {
        return;
    }
    let elements = if lanes > 1 { element_sizes(function) } else { SecondaryMap::new() };
    for (slot, data) in function.slots.iter_mut() {
        data.size = data.size.next_multiple_of(elements[slot].unwrap_or(data.align.max(8).into()));
    }
    expand_insts(function, |builder, inst| {
        let Op::Reset(slot) = inst.op else { return None };
        clear(builder, slot, elements[slot].unwrap_or(8));
        Some(Values::new())
    });
    if lanes == 1 {
        return;
    }

    widen_accesses(function, &elements);
    let origins = Origins::new(function);
    readdress(function, |builder, _, pointer, _| {
        let Object::Slot(slot) = origins.object(pointer)? else { return None };
        let start = builder.slot_address(slot);
        let mut sum = Sum::of_pointer(builder.function, pointer, start);
        sum.scale(elements[slot].map_or(1, |_| lanes.into()));
        Some(sum.emit_address(builder, start))
    });
    expand_insts(function, |builder, inst| {
        let Op::SlotAddress(slot) = inst.op else { return None };
        let stride = elements[slot].unwrap_or(builder.function.slots[slot].size);
        let start = builder.slot_address(slot);
        becomes(lane_offset(builder, start, stride))
    });
    for data in function.slots.values_mut() {
        data.size *= u64::from(lanes);
        data.align = data.align.max(64);
    }
}

/// `pointer + lane × stride`
pub(crate) fn lane_offset(builder: &mut Builder, pointer: Value, stride: u64) -> Value {
    let lane = builder.value(Op::LaneIndex, &[], Type::I64);
    let bytes = builder.binary_const(BinaryOp::Mul, lane, stride);
    builder.offset(pointer, bytes)
}

/// Makes each access to part of an interleaved element an access to all of it.
fn widen_accesses(function: &mut Function, elements: &SecondaryMap<Slot, Option<u64>>) {
    let origins = Origins::new(function);
    expand_insts(function, |builder, inst| {
        let (pointer, ty) = access(builder.function, inst)?;
        let Object::Slot(slot) = origins.object(pointer)? else { return None };
        let element = Type::int(elements[slot].filter(|&element| element > ty.bytes())?)?;
        let (start, part) = (builder.slot_address(slot), Type::int(ty.bytes())?);
        let bytes = Sum::of_pointer(builder.function, pointer, start).emit(builder);
        let first = builder.binary_const(BinaryOp::And, bytes, element.bytes().wrapping_neg());
        let first = builder.resize(first, Type::I64, true);
        let (pointer, bytes) =
            (builder.offset(start, first), builder.resize(bytes, element, false));
        // Shift counts are taken modulo the element's width.
        let (shift, old) =
            (builder.binary_const(BinaryOp::Shl, bytes, 3), builder.load(element, pointer));
        let Op::Store(_) = inst.op else {
            let shifted = builder.binary(BinaryOp::LShr, old, shift);
            let bits = builder.resize(shifted, part, false);
            return becomes(builder.bitcast(bits, ty));
        };
        let bits = builder.bitcast(inst.args[1], part);
        let [new, covered] =
            [builder.resize(bits, element, false), builder.constant(element, part.ones())]
                .map(|value| builder.binary(BinaryOp::Shl, value, shift));
        let others = builder.not(covered);
        let kept = builder.binary(BinaryOp::And, old, others);
        let whole = builder.binary(BinaryOp::Or, kept, new);
        builder.store(pointer, whole);
        Some(Values::new())
    });
}

/// The widest access to each slot that can be interleaved.
fn element_sizes(function: &Function) -> SecondaryMap<Slot, Option<u64>> {
    let origins = Origins::new(function);
    let mut sizes = SecondaryMap::new();
    for slot in function.slots.keys().filter(|&slot| !origins.escapes(Object::Slot(slot))) {
        sizes[slot] = Some(1);
    }
    for inst in function.placed_insts() {
        if let Some((pointer, ty)) = access(function, inst)
            && let Some(Object::Slot(slot)) = origins.object(pointer)
        {
            let aligned = origins.is_aligned(pointer, ty.bytes())
                && matches!(inst.op, Op::Load(_) | Op::Store(_));
            sizes[slot] = sizes[slot].filter(|_| aligned).map(|size: u64| size.max(ty.bytes()));
        }
    }
    sizes
}

fn clear(builder: &mut Builder, slot: Slot, element: u64) {
    let size = builder.function.slots[slot].size;
    let start = builder.slot_address(slot);
    let zero = builder.constant(Type::int(element).expect("an element is an integer"), 0);
    if size <= UNROLLED_RESET * element {
        for offset in (0..size).step_by(element as usize) {
            let pointer = builder.offset_const(start, offset as i64);
            builder.store(pointer, zero);
        }
        return;
    }
    let count = builder.constant(Type::I64, size / element);
    builder.count_up(count, 1, |builder, index| {
        let bytes = builder.binary_const(BinaryOp::Mul, index, element);
        let pointer = builder.offset(start, bytes);
        builder.store(pointer, zero);
    });
}
