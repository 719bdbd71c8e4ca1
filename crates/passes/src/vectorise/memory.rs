//! Chooses how a bundle of loads or stores is done, from what is known of its addresses.

use adamant_ir::{BinaryOp, CastOp, Edge, Op, Space, Type, Value, Values};

use super::Lanes;
use super::bundles::{Bundle, Member};
use super::lanes::LaneOps;
use super::runs::Finder;
use super::transfer::Transfer;
use super::values::Widener;
use crate::analysis::pointers::split_constant;
use crate::edit::{add_block_with, types_of};
use crate::remarks::{Access, Remark};

impl Widener<'_> {
    pub(super) fn access(&mut self, bundle: &Bundle) {
        let is_whole =
            self.masks.iter().all(|&mask| self.builder.function.as_const(mask) == Some(1));
        if let Some(joint) = bundle
            .across_parts(self.shapes, self.crosswise, self.packing.parts)
            .filter(|_| is_whole)
        {
            return self.all_parts(bundle, &joint);
        }
        let stored = bundle.members.iter().filter(|_| bundle.is_store).map(|member| member.value);
        let mut operands = stored.chain([bundle.pointer]);
        let per_part =
            operands.any(|value| self.packing.differs_between_parts(self.shapes.of(value)));
        let masks = if per_part {
            self.masks.clone()
        } else {
            Values::from_slice(&[self.builder.combine(BinaryOp::Or, &self.masks)])
        };

        let mut loaded = vec![Values::new(); bundle.members.len()];
        for (part, &mask) in masks.iter().enumerate() {
            let values = if self.shapes.of(bundle.pointer).lanes == Lanes::SAME {
                self.remark_on(bundle, Access::Shared);
                // The block runs only if some lane is on, but that may be in another part.
                let needed = (masks.len() > 1).then(|| self.builder.any(mask));
                self.one_address(bundle, part, mask, needed)
            } else {
                let stored = self.stored(bundle, part);
                self.many_addresses(bundle, &stored, part, mask)
            };
            loaded.iter_mut().zip(values).for_each(|(copies, value)| copies.push(value));
        }
        for (member, copies) in bundle.members.iter().zip(loaded).filter(|_| !bundle.is_store) {
            self.define(member.value, copies);
        }
    }

    /// Prefetches each cache line that a chunk's accesses through a pointer would touch.
    pub(super) fn prefetch(&mut self, pointer: Value) {
        const LINE: usize = 64;
        let shape = self.shapes.of(pointer);
        let Lanes::Stride(stride) = shape.lanes else { return };
        let (parts, lanes) = (self.parts(), usize::from(self.packing.lanes));
        let (rows, items) = match self.packing.differs_between_parts(shape) {
            true if self.packing.parts_follow_lanes() => (1, parts * lanes),
            true => (parts, lanes),
            false => (1, lanes),
        };
        for row in 0..rows {
            let first = self.scalar(pointer, row);
            for bytes in (0..items as i64 * stride).step_by(LINE) {
                let address = self.builder.offset_const(first, bytes);
                self.builder.effect(Op::Prefetch, &[address]);
            }
        }
    }

    fn one_address(
        &mut self,
        bundle: &Bundle,
        part: usize,
        mask: Value,
        needed: Option<Value>,
    ) -> Values {
        let Member { ty, value, memory, .. } = bundle.members[0];
        let mut args = Values::from_slice(&[self.scalar(bundle.pointer, part)]);
        if !bundle.is_store {
            args.extend(needed);
            return self.builder.inst(Op::Load(memory), &args, &[ty]);
        }
        args.push(if self.shapes.of(value).lanes == Lanes::SAME {
            self.scalar(value, part)
        } else {
            let (vector, lane) = (self.vector(value, part), self.builder.first_lane(mask));
            self.builder.extract(vector, lane)
        });
        args.extend(needed);
        self.builder.inst(Op::Store(memory), &args, &[])
    }

    /// `joint` has the bundle's members for one part after another, all at the first part's address.
    fn all_parts(&mut self, bundle: &Bundle, joint: &Bundle) {
        let stored: Values = (0..self.parts()).flat_map(|part| self.stored(bundle, part)).collect();
        let loaded = self.many_addresses(joint, &stored, 0, self.masks[0]);
        for (index, member) in bundle.members.iter().enumerate().filter(|_| !bundle.is_store) {
            let copies = loaded[index..].iter().step_by(bundle.members.len());
            self.define(member.value, copies.copied().collect());
        }
    }

    fn stored(&mut self, bundle: &Bundle, part: usize) -> Values {
        let stored = bundle.members.iter().filter(|_| bundle.is_store);
        stored.map(|member| self.vector(member.value, part)).collect()
    }

    fn many_addresses(
        &mut self,
        bundle: &Bundle,
        stored: &[Value],
        part: usize,
        mask: Value,
    ) -> Values {
        let transfer = Transfer::new(
            &mut self.builder,
            self.vectoriser.isa,
            bundle,
            stored,
            mask,
            self.shapes.of(bundle.pointer).lanes.likely(),
        );
        let (words, access) = match self.shapes.of(bundle.pointer).lanes {
            Lanes::Stride(stride) => {
                let first = self.scalar(bundle.pointer, part);
                (transfer.strided(&mut self.builder, first, stride), transfer.access(Some(stride)))
            }
            Lanes::Varying(_) => self.varying(&transfer, bundle.pointer, part, mask),
        };
        self.remark_on(bundle, access);
        transfer.unpack(&mut self.builder, &words)
    }

    /// What is carried across barriers has no place in the source.
    fn remark_on(&mut self, bundle: &Bundle, access: Access) {
        if self.source.ty(bundle.pointer).space() != Some(Space::Private)
            || access > Access::Contiguous
        {
            self.remark(if bundle.is_store { Remark::Store(access) } else { Remark::Load(access) });
        }
    }

    /// Tests whether the addresses are a run, and gathers or scatters if they are not.
    fn varying(
        &mut self,
        transfer: &Transfer,
        pointer: Value,
        part: usize,
        mask: Value,
    ) -> (Values, Access) {
        let scattered = |this: &mut Self| {
            let (base, offsets) = this.base_and_offsets(pointer, part);
            transfer.scattered(&mut this.builder, base, offsets)
        };
        let lanes = self.packing.lanes;
        let mut finder = Finder::new(self, part, lanes, Some(mask));
        let Some(run) = finder.find(pointer) else {
            return (scattered(self), transfer.access(None));
        };
        let replaced = finder.replaced;
        let (stride, window) = match run.stride() {
            Some(stride) => (Some(stride).filter(|&stride| transfer.gains_from(stride)), None),
            None => (None, transfer.window(&self.builder, run.first, &run.steps)),
        };
        if stride.is_none() && window.is_none() {
            return (scattered(self), transfer.access(None));
        }

        let [usual, rare] = [(); 2].map(|()| self.builder.add_block());
        self.builder.branch(run.holds, usual, rare);
        self.builder.block = usual;
        let words = match (stride, &window) {
            (_, Some(window)) => transfer.through(&mut self.builder, window, run.first),
            (stride, None) => transfer.strided(&mut self.builder, run.first, stride.unwrap_or(0)),
        };
        let types = types_of(self.builder.function, &words);
        let (join, results) = add_block_with(self.builder.function, &types);
        self.builder.jump(Edge::new(join, &words));
        self.builder.block = rare;
        let words = self.remaking(&replaced, part, scattered);
        self.builder.jump(Edge::new(join, &words));
        self.builder.block = join;
        (results, Access::Tested)
    }

    /// A pointer as one address and a vector of signed byte offsets, of 32 bits where possible.
    pub(super) fn base_and_offsets(&mut self, pointer: Value, part: usize) -> (Value, Value) {
        let (source, lanes) = (self.source, self.packing.lanes);
        if let Lanes::Stride(stride) = self.shapes.of(pointer).lanes {
            return (
                self.scalar(pointer, part),
                self.builder.steps(super::transfer::offset_type(stride, lanes), stride),
            );
        }
        let (indexed, bytes) = split_constant(source, pointer);
        if let Some(inst) = source.producer(indexed).filter(|inst| inst.op == Op::Offset)
            && let Lanes::Stride(stride) = self.shapes.of(inst.args[0]).lanes
        {
            let base = self.scalar(inst.args[0], part);
            let base = self.builder.bitcast(base, source.ty(pointer));
            let mut offsets = self.vector(inst.args[1], part);
            if stride.unsigned_abs() > 1 << 20 {
                offsets = self.builder.resize(offsets, Type::I64, true);
            }
            let steps = self.builder.steps(self.builder.ty(offsets), stride);
            return (
                self.builder.offset_const(base, bytes),
                self.builder.binary(BinaryOp::Add, offsets, steps),
            );
        }
        let pointers = self.vector(pointer, part);
        (
            self.builder.constant(source.ty(pointer), 0),
            self.builder.cast(CastOp::Bitcast, pointers, Type::I64),
        )
    }
}
