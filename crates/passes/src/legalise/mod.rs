//! Rewrites what a processor cannot do, or does badly, in terms of what it can.

mod arithmetic;

use adamant_ir::{
    BinaryOp, Builder, CastOp, Compare, Function, InstData, Isa, Memory, Op, Space, Type, Value,
    Values,
};

use self::arithmetic::{divide, long_high_product, long_to_float};
use crate::edit::{Structured, becomes, expand_insts, types_of};
use crate::vectorise::lanes::LaneOps;

/// Up to this many lanes, repeating a store for those that are off beats a loop that mispredicts.
const MOST_REPEATED: u8 = 8;

/// No system that we run on has smaller pages.
const PAGE: u64 = 4096;

/// Afterwards only the masked accesses that `isa` has instructions for are left, and no gather if
/// they are to be split.
pub fn legalise(function: &mut Function, isa: Isa, split_gathers: bool) {
    expand_insts(function, |builder, inst| {
        let is_local =
            inst.args.first().is_some_and(|&first| builder.ty(first).space() == Some(Space::Local));
        match (&inst.op, &inst.args[..]) {
            (&Op::Load(memory), &[pointer, mask]) => {
                masked_load(builder, isa, memory, [pointer, mask], builder.ty(inst.results[0]))
            }
            (&Op::Store(memory), &[pointer, value, mask]) => {
                masked_store(builder, isa, memory, [pointer, value, mask])
            }
            (&Op::Gather(memory), &[base, offsets, mask]) => {
                let ty = builder.ty(inst.results[0]);
                // With known offsets, single loads need no index and beat AVX2's gather.
                let is_regular = isa == Isa::Avx2
                    && builder.function.as_const(mask).is_some()
                    && is_known(builder.function, offsets, 4);
                (split_gathers || is_regular || !has_masks(isa, ty) || ty.bytes() < 4)
                    .then(|| gather(builder, memory, [base, offsets, mask], ty))
            }
            (&Op::Scatter(memory), &[base, offsets, value, mask]) => {
                let native = isa == Isa::Avx512 && builder.ty(value).bytes() >= 4;
                (!native).then(|| scatter(builder, memory, [base, offsets, value, mask]))
            }
            (&Op::Binary(op @ (BinaryOp::SMulHi | BinaryOp::UMulHi)), &[a, b]) => {
                becomes(long_high_product(builder, isa, op, [a, b])?)
            }
            (&Op::Binary(op), &[a, b]) => becomes(divide(builder, isa, op, [a, b])?),
            (&Op::Cast(op @ (CastOp::SIntToFloat | CastOp::UIntToFloat)), &[x])
                if isa == Isa::Neon =>
            {
                becomes(long_to_float(builder, op, x, builder.ty(inst.results[0]))?)
            }
            (Op::Atomic(..) | Op::CompareExchange(_), _) if is_local => {
                becomes(unshared_atomic(builder, inst))
            }
            _ => None,
        }
    });
}

/// Whether a vector is made of lane indices and constants alone.
fn is_known(function: &Function, value: Value, depth: u32) -> bool {
    let is_made = |inst: &InstData| {
        inst.op.is_pure() && inst.args.iter().all(|&arg| is_known(function, arg, depth - 1))
    };
    function.as_const(value).is_some()
        || (depth > 0
            && function.ty(value).is_vector()
            && function.producer(value).is_some_and(is_made))
}

fn has_masks(isa: Isa, ty: Type) -> bool {
    ty.is_vector() && (isa == Isa::Avx512 || (isa == Isa::Avx2 && ty.bytes() >= 4))
}

/// Local memory belongs to one thread and has margins, so the lanes beside one that is on may be
/// read and written back.
fn has_margins(builder: &Builder, pointer: Value, memory: Memory, ty: Type) -> bool {
    let reach = ty.bytes() as usize * usize::from(ty.lanes);
    builder.ty(pointer).space() == Some(Space::Local)
        && !memory.volatile
        && reach <= crate::abi::LOCAL_MARGIN
}

/// A load that follows a masked store must wait until that has reached the cache. With a known mask,
/// a blend is as cheap, and LLVM can often keep the lanes in registers instead.
fn is_better_blended(
    builder: &Builder,
    memory: Memory,
    [pointer, mask]: [Value; 2],
    ty: Type,
) -> bool {
    has_margins(builder, pointer, memory, ty) && is_known(builder.function, mask, 6)
}

fn masked_load(
    builder: &mut Builder,
    isa: Isa,
    memory: Memory,
    [pointer, mask]: [Value; 2],
    ty: Type,
) -> Option<Values> {
    let whole = |builder: &mut Builder| builder.inst(Op::Load(memory), &[pointer], &[ty]);
    if has_masks(isa, ty) && !is_better_blended(builder, memory, [pointer, mask], ty) {
        return None;
    }
    if !ty.is_vector() || has_margins(builder, pointer, memory, ty) {
        let (loaded, zero) = (builder.if_any(mask, &[ty], whole)[0], builder.constant(ty, 0));
        return becomes(if ty.is_vector() { builder.select(mask, loaded, zero) } else { loaded });
    }
    let (mut is_safe, zero) = (builder.all(mask), builder.constant(ty, 0));
    // Lanes that are off cannot fault on a page where one is on. LLVM sees the extent of a slot.
    if !memory.volatile
        && matches!(builder.ty(pointer).space(), Some(Space::Global | Space::Constant))
    {
        let (address, reach) =
            (builder.bitcast(pointer, Type::I64), ty.bytes() * u64::from(ty.lanes));
        let place = builder.binary_const(BinaryOp::And, address, PAGE - 1);
        let (fits, any) =
            (builder.compare_const(Compare::SLe, place, PAGE - reach), builder.any(mask));
        is_safe = builder.binary(BinaryOp::And, fits, any);
    }
    let loaded = builder.choose(is_safe, whole, |builder| {
        builder.for_each_lane(mask, &[ty.lane()], |builder, lane| {
            let pointer = element(builder, pointer, lane, ty);
            builder.inst(Op::Load(memory), &[pointer], &[ty.lane()])
        })
    });
    becomes(builder.select(mask, loaded[0], zero))
}

fn masked_store(
    builder: &mut Builder,
    isa: Isa,
    memory: Memory,
    [pointer, value, mask]: [Value; 3],
) -> Option<Values> {
    let ty = builder.ty(value);
    let store = |builder: &mut Builder, args: &[Value]| builder.inst(Op::Store(memory), args, &[]);
    if !ty.is_vector() {
        return Some(builder.if_any(mask, &[], |builder| store(builder, &[pointer, value])));
    }
    if isa == Isa::Avx512 && !is_better_blended(builder, memory, [pointer, mask], ty) {
        return None;
    }
    if has_margins(builder, pointer, memory, ty) {
        return Some(builder.if_any(mask, &[], |builder| {
            let old = builder.value(Op::Load(memory), &[pointer], ty);
            let blend = builder.select(mask, value, old);
            store(builder, &[pointer, blend])
        }));
    }
    // AVX2 has a masked store, but on AMD's processors it is many times slower than a plain one.
    let all = builder.all(mask);
    let partly = |builder: &mut Builder| {
        if has_masks(isa, ty) {
            return builder.if_any(mask, &[], |builder| store(builder, &[pointer, value, mask]));
        }
        builder.for_each_lane(mask, &[], |builder, lane| {
            let args = [element(builder, pointer, lane, ty), builder.extract(value, lane)];
            store(builder, &args)
        })
    };
    Some(builder.choose(all, |builder| store(builder, &[pointer, value]), partly))
}

fn element(builder: &mut Builder, pointer: Value, lane: Value, ty: Type) -> Value {
    let lane = builder.cast(CastOp::ZExt, lane, Type::I64);
    let bytes = builder.binary_const(BinaryOp::Mul, lane, ty.bytes());
    builder.offset(pointer, bytes)
}

fn gather(
    builder: &mut Builder,
    memory: Memory,
    [base, offsets, mask]: [Value; 3],
    ty: Type,
) -> Values {
    builder.if_any(mask, &[ty], |builder| {
        let (offsets, zero) = (builder.fill_inactive(offsets, mask), builder.constant(ty, 0));
        let vector = (0..ty.lanes).fold(zero, |vector, lane| {
            let pointer = builder.lane_address(base, offsets, lane.into());
            let (value, lane) = (
                builder.value(Op::Load(memory), &[pointer], ty.lane()),
                builder.constant(Type::I32, lane.into()),
            );
            builder.value(Op::Insert, &[vector, lane, value], ty)
        });
        Values::from_slice(&[builder.select(mask, vector, zero)])
    })
}

fn scatter(
    builder: &mut Builder,
    memory: Memory,
    [base, offsets, values, mask]: [Value; 4],
) -> Values {
    let lanes = builder.ty(mask).lanes;
    if builder.function.as_const(mask).is_none() && (memory.volatile || lanes > MOST_REPEATED) {
        return builder.for_each_lane(mask, &[], |builder, lane| {
            let offset = builder.extract(offsets, lane);
            let offset = builder.resize(offset, Type::I64, true);
            let args = [builder.offset(base, offset), builder.extract(values, lane)];
            builder.inst(Op::Store(memory), &args, &[])
        });
    }
    builder.if_any(mask, &[], |builder| {
        let [offsets, values] = [offsets, values].map(|vector| builder.fill_inactive(vector, mask));
        for lane in 0..lanes.into() {
            let args =
                [builder.lane_address(base, offsets, lane), builder.extract_at(values, lane)];
            builder.effect(Op::Store(memory), &args);
        }
        Values::new()
    })
}

/// One thread runs a whole work-group, so an atomic on local memory needs no lock.
fn unshared_atomic(builder: &mut Builder, inst: &InstData) -> Value {
    let ty = types_of(builder.function, &inst.results)[0];
    let old = builder.load(ty, inst.args[0]);
    let new = match inst.op {
        Op::Atomic(op, _) => {
            op.binary().map_or(inst.args[1], |op| builder.binary(op, old, inst.args[1]))
        }
        _ => {
            let matches = builder.compare(Compare::Eq, old, inst.args[1]);
            builder.select(matches, inst.args[2], old)
        }
    };
    builder.store(inst.args[0], new);
    old
}
