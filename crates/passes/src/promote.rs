//! Turns slots that are only accessed at constant offsets into SSA values.
//!
//! A slot is cut into pieces at the bounds of every access, so that a union or a cast pointer
//! becomes shifts and masks. A piece that is read before it is written is zero.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    BinaryOp, Builder, CastOp, Function, Op, SecondaryMap, Slot, Type, Value, Values,
};

use crate::analysis::pointers::{Object, access, split_constant};
use crate::edit::{becomes, clear_unreachable, expand_insts};
use crate::ssa::{Variable, Variables};

type Place = Option<(Slot, i64)>;

struct Piece {
    offset: u64,
    variable: Variable,
}

/// Returns whether any slot was promoted.
pub fn promote(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    clear_unreachable(function, &cfg);
    let places = places(function, &cfg);
    let mut variables = Variables::default();
    let mut pieces = Vec::new();
    for (_, accesses) in accesses(function, &places).iter_mut() {
        pieces.push(accesses.as_mut().and_then(|accesses| cut(accesses, &mut variables)));
    }
    let pieces_of = |slot: Slot| pieces.get(slot.as_u32() as usize)?.as_deref();

    let mut changed = false;
    expand_insts(function, |builder, inst| {
        if let Op::Reset(slot) = inst.op {
            for piece in pieces_of(slot)? {
                let zero = builder.constant(variables.ty(piece.variable), 0);
                variables.assign(piece.variable, builder.block, zero);
            }
            return Some(Values::new());
        }
        let (pointer, ty) = access(builder.function, inst)?;
        let (slot, offset) = places[pointer]?;
        let (all, offset) = (pieces_of(slot)?, offset as u64);
        let index_of = |offset| all.partition_point(|piece| piece.offset < offset);
        let covered = &all[index_of(offset)..index_of(offset + ty.bytes())];
        changed = true;
        if let Op::Store(_) = inst.op {
            write(builder, &mut variables, covered, inst.args[1]);
            Some(Values::new())
        } else {
            let value = read(builder, &mut variables, covered, ty);
            // A store of the loaded value leaves it among the variables.
            variables.substitution.insert(inst.results[0], value);
            becomes(value)
        }
    });
    variables.finish(function);
    changed
}

/// The slot and offset that each pointer is known to have.
fn places(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Place> {
    let mut places = SecondaryMap::with_capacity(function.value_count());
    for &inst in cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
        let inst = &function.insts[inst];
        if matches!(inst.op, Op::SlotAddress(_) | Op::Offset | Op::Cast(CastOp::Bitcast)) {
            let (base, offset) = split_constant(function, inst.results[0]);
            if let Some(Object::Slot(slot)) = Object::named_by(function, base) {
                places[inst.results[0]] = Some((slot, offset));
            }
        }
    }
    places
}

/// The offset and type of each access to each slot; none if it has any other use.
fn accesses(
    function: &Function,
    places: &SecondaryMap<Value, Place>,
) -> SecondaryMap<Slot, Option<Vec<(u64, Type)>>> {
    let mut accesses = SecondaryMap::with_default(Some(Vec::new()));
    accesses.resize(function.slots.len());
    let mut other_uses: Vec<Value> = Vec::new();
    for inst in function.placed_insts() {
        if inst.results.first().is_some_and(|&result| places[result].is_some()) {
            continue;
        }
        let plain = access(function, inst).and_then(|(pointer, ty)| {
            let (slot, offset) = places[pointer]?;
            let operands = match inst.op {
                Op::Load(memory) if !memory.volatile => 1,
                Op::Store(memory) if !memory.volatile => 2,
                _ => return None,
            };
            let inside = u64::try_from(offset).ok()? + ty.bytes() <= function.slots[slot].size;
            let whole = inside && !ty.is_vector() && inst.args.len() == operands;
            whole.then_some((slot, offset as u64, ty))
        });
        if let Some((slot, offset, ty)) = plain
            && let Some(list) = &mut accesses[slot]
        {
            list.push((offset, ty));
        }
        let rest = &inst.args[usize::from(plain.is_some())..];
        other_uses.extend(rest.iter().filter(|&&arg| places[arg].is_some()));
    }
    other_uses.extend(function.blocks.values().flat_map(|block| block.terminator.uses()));
    for (slot, _) in other_uses.into_iter().filter_map(|value| places[value]) {
        accesses[slot] = None;
    }
    accesses
}

/// Declares a variable for each run of bytes that no access divides.
fn cut(accesses: &mut Vec<(u64, Type)>, variables: &mut Variables) -> Option<Vec<Piece>> {
    accesses.sort_by_key(|&(offset, ty)| (offset, ty.bytes()));
    accesses.dedup_by_key(|&mut (offset, ty)| (offset, ty.bytes()));
    let mut bounds: Vec<u64> =
        accesses.iter().flat_map(|&(at, ty)| [at, at + ty.bytes()]).collect();
    bounds.sort_unstable();
    bounds.dedup();

    let mut pieces = Vec::new();
    let (mut remaining, mut covered_to) = (accesses.iter().peekable(), 0);
    for pair in bounds.windows(2) {
        let (offset, size) = (pair[0], pair[1] - pair[0]);
        let mut exact = None;
        while let Some(&(_, ty)) = remaining.next_if(|(start, _)| *start == offset) {
            covered_to = covered_to.max(offset + ty.bytes());
            exact = exact.or((ty.bytes() == size).then_some(ty));
        }
        if offset < covered_to {
            pieces.push(Piece { offset, variable: variables.declare(exact.or(Type::int(size))?) });
        }
    }
    Some(pieces)
}

fn bits_type(ty: Type) -> Type {
    Type::int(ty.bytes()).expect("every scalar has the size of an integer")
}

fn read(builder: &mut Builder, variables: &mut Variables, pieces: &[Piece], ty: Type) -> Value {
    let mut whole = None;
    for piece in pieces {
        let mut value = variables.read(builder.function, piece.variable, builder.block);
        if pieces.len() > 1 {
            value = builder.bitcast(value, bits_type(builder.ty(value)));
            value = builder.resize(value, bits_type(ty), false);
            value =
                builder.binary_const(BinaryOp::Shl, value, (piece.offset - pieces[0].offset) * 8);
        }
        whole = Some(whole.map_or(value, |low| builder.binary(BinaryOp::Or, low, value)));
    }
    builder.bitcast(whole.expect("an access covers a piece"), ty)
}

fn write(builder: &mut Builder, variables: &mut Variables, pieces: &[Piece], whole: Value) {
    for piece in pieces {
        let ty = variables.ty(piece.variable);
        let mut value = whole;
        if pieces.len() > 1 {
            value = builder.bitcast(value, bits_type(builder.ty(value)));
            value =
                builder.binary_const(BinaryOp::LShr, value, (piece.offset - pieces[0].offset) * 8);
            value = builder.resize(value, bits_type(ty), false);
        }
        let value = builder.bitcast(value, ty);
        variables.assign(piece.variable, builder.block, value);
    }
}
