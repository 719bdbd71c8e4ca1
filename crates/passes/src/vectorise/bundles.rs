//! Groups the accesses of a block that differ only by a constant, such as a `float4`'s components.

use adamant_ir::{Block, Function, Inst, Memory, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::{Lanes, ROW_BYTES, Shape, Shapes};
use crate::analysis::pointers::{access, may_share_object, split_constant};

/// How many unfinished bundles are kept in view.
const OPEN_BUNDLES: usize = 16;
const MOST_MEMBERS: usize = 64;

/// One load or store.
#[derive(Clone, Copy)]
pub struct Member {
    pub offset: i64,
    pub ty: Type,
    /// What is stored, or the result of the load.
    pub value: Value,
    pub memory: Memory,
}

/// Loads, or stores, that may all happen at once. No two members overlap.
pub struct Bundle {
    pub is_store: bool,
    /// The first access's pointer. Offsets are counted from it.
    pub pointer: Value,
    pub members: Vec<Member>,
    base: (Value, i64),
    /// The stores that may come after the first load, as offsets from the base and sizes.
    passed: Vec<(i64, u64)>,
    /// Loads happen at the first member, and stores at the last.
    at: Inst,
}

impl Bundle {
    /// Each member's offset from the base, and its size.
    fn extents(&self) -> impl Iterator<Item = (i64, u64)> {
        self.members
            .iter()
            .map(|member| (self.base.1.wrapping_add(member.offset), member.ty.bytes()))
    }

    /// The accesses of all of a chunk's parts as one bundle, if each part's follow the last's in
    /// memory and the lanes' do not. `crosswise` has the strides between parts.
    pub fn across_parts(
        &self,
        shapes: &Shapes,
        crosswise: Option<&Shapes>,
        parts: u8,
    ) -> Option<Self> {
        let (shape, size) = (shapes.of(self.pointer), self.members[0].ty.bytes());
        let record = (size * self.members.len() as u64) as i64;
        let is_far =
            shape.lanes.likely().is_none_or(|stride| stride.unsigned_abs() > 4 * record as u64);
        let is_dense = |(member, index): (&Member, i64)| {
            member.ty.bytes() == size
                && member.offset == self.members[0].offset + index * size as i64
        };
        let follows = crosswise?.of(self.pointer).lanes == Lanes::Stride(record)
            && shape.axes & Shape::PACKET == 0
            && self.members.iter().zip(0..).all(is_dense);
        let copy = |part: u8| {
            let shift = i64::from(part) * record;
            self.members
                .iter()
                .map(move |member| Member { offset: member.offset + shift, ..*member })
        };
        (is_far && follows && record < ROW_BYTES as i64 && !self.members[0].memory.volatile).then(
            || Self { members: (0..parts).flat_map(copy).collect(), passed: Vec::new(), ..*self },
        )
    }
}

/// The bundles of a block, by the instruction at which each is to be emitted.
pub fn find(function: &Function, block: Block, shapes: &Shapes) -> FxHashMap<Inst, Bundle> {
    let (mut open, mut closed) = (Vec::<Bundle>::new(), Vec::new());
    for &inst in &function.blocks[block].insts {
        let data = &function.insts[inst];
        let (Op::Load(memory) | Op::Store(memory), Some((pointer, ty))) =
            (&data.op, access(function, data))
        else {
            if data.op.has_effect() && data.op != Op::Prefetch {
                closed.append(&mut open);
            }
            continue;
        };
        let is_store = data.results.is_empty();
        let value = if is_store { data.args[1] } else { data.results[0] };
        let (base, offset) = split_constant(function, pointer);
        let lanes = shapes.of(pointer).lanes;
        let alone =
            memory.volatile || lanes == Lanes::SAME || lanes.likely() == Some(ty.bytes() as i64);

        // Members stay within one work-item's record, where its size is known.
        let window = lanes
            .likely()
            .filter(|&stride| stride != 0)
            .map_or(1 << 20, |stride| stride.unsigned_abs().min(1 << 20));

        let member_of = |bundle: &Bundle| Member {
            offset: offset.wrapping_sub(bundle.base.1),
            ty,
            value,
            memory: *memory,
        };
        let is_clear_of = |at: i64, size: u64| {
            offset.wrapping_sub(at) as u64 >= size && at.wrapping_sub(offset) as u64 >= ty.bytes()
        };
        let clears_members =
            |bundle: &Bundle| bundle.extents().all(|(at, size)| is_clear_of(at, size));
        let accepts = |bundle: &Bundle| {
            let new = member_of(bundle);
            !alone
                && (bundle.is_store, bundle.base.0, function.ty(bundle.pointer))
                    == (is_store, base, function.ty(pointer))
                && bundle.members.iter().all(|old| old.offset.abs_diff(new.offset) < window)
                && bundle.members.len() < MOST_MEMBERS
                && clears_members(bundle)
                && bundle.passed.iter().all(|&(at, size)| is_clear_of(at, size))
        };
        // A later load moves up past this access, and an earlier store down past it.
        let conflicts = |bundle: &Bundle| match (bundle.is_store, is_store) {
            _ if memory.volatile => true,
            (false, false) => false,
            _ if bundle.base.0 != base => may_share_object(function, bundle.pointer, pointer),
            (false, true) => bundle.passed.len() >= MOST_MEMBERS,
            (true, false) => !clears_members(bundle),
            (true, true) => !accepts(bundle),
        };
        closed.extend(open.extract_if(.., |bundle| conflicts(bundle)));
        for bundle in
            open.iter_mut().filter(|open| is_store && !open.is_store && open.base.0 == base)
        {
            bundle.passed.push((offset, ty.bytes()));
        }

        if let Some(bundle) = open.iter_mut().find(|bundle| accepts(bundle)) {
            bundle.members.push(member_of(bundle));
            if is_store {
                bundle.at = inst;
            }
            continue;
        }
        let members = vec![Member { offset: 0, ty, value, memory: *memory }];
        // Stores that are still open may yet move down past this access.
        let pending = open.iter().filter(|open| !is_store && open.is_store && open.base.0 == base);
        let (base, passed) = ((base, offset), pending.flat_map(Bundle::extents).collect());
        let bundle = Bundle { is_store, pointer, members, base, passed, at: inst };
        if alone { &mut closed } else { &mut open }.push(bundle);
        if open.len() > OPEN_BUNDLES {
            closed.push(open.remove(0));
        }
    }
    let finish = |mut bundle: Bundle| {
        bundle.members.sort_by_key(|member| member.offset);
        (bundle.at, bundle)
    };
    closed.into_iter().chain(open).map(finish).collect()
}
