//! Where values and private memory are kept across barriers.
//!
//! A value that all work-items share is kept once, by the driver. The rest lie in *frames*, one for
//! each packet of work-items that share a vector.

use adamant_ir::{
    BinaryOp, Builder, CastOp, Compare, Function, Op, SecondaryMap, Slot, Space, Type, Value,
    Values,
};

use super::regions::{ALIVE, NOWHERE, Split};
use crate::analysis::loops::Loops;
use crate::edit::{becomes, expand_insts};
use crate::private::lane_offset;
use crate::vectorise::{Lanes, Packing, Shape, Shapes};

/// Where the number of the next region lies among the shared values.
pub const NEXT_REGION: i64 = 0;

#[derive(Clone, Copy)]
enum Home {
    /// At this offset among the shared values.
    Shared(i64),
    /// The first lane's value is at this offset in the frame; the others follow from a stride.
    Packet(i64, i64),
    /// Every lane's value is in the frame, from this offset.
    Lanes(i64),
}

#[derive(Default)]
pub struct Carried {
    homes: Vec<Home>,
    slots: SecondaryMap<Slot, i64>,
    lanes: u8,
    is_used: bool,
    /// The offset and type of each shared value.
    pub shared: Vec<(i64, Type)>,
    pub frame_bytes: u64,
}

impl Carried {
    /// The shapes of the parameters that [`Self::lower`] adds.
    pub const PARAMS: [Shape; 3] = [Shape::UNIFORM, Shape::UNIFORM, Shape::PER_PACKET];

    /// With no analysis, for code that is scalar or has been vectorised already.
    pub fn each_apart(split: &Split) -> Self {
        Self::lay_out(split, &vec![Some(Shape::UNKNOWN); split.carried.len()], 1)
    }

    /// Finds how each carried value varies, and returns the analysis of each region too.
    pub fn classify(
        split: &Split,
        loops: &[Loops],
        params: &[Vec<Shape>],
        packing: Packing,
    ) -> (Self, Vec<Shapes>) {
        let mut saved: Vec<Option<Shape>> = vec![None; split.carried.len()];
        loop {
            let before = saved.clone();
            let mut analyses = Vec::new();
            for ((region, loops), params) in split.regions.iter().zip(loops).zip(params) {
                let restored =
                    |number: u32| saved[number as usize].map_or(Shape::UNIFORM, Shape::once_stored);
                let shapes = Shapes::new(&region.function, loops, params, packing, &[], &restored);
                for inst in region.function.placed_insts() {
                    let Op::Suspend { saved: numbers, .. } = &inst.op else { continue };
                    for (&number, &value) in numbers.iter().zip(&inst.args) {
                        let (known, shape) = (&mut saved[number as usize], shapes.of(value));
                        *known = Some(known.map_or(shape, |known| known.join(shape)));
                    }
                }
                analyses.push(shapes);
            }
            if saved == before {
                return (Self::lay_out(split, &saved, packing.lanes), analyses);
            }
        }
    }

    fn lay_out(split: &Split, shapes: &[Option<Shape>], lanes: u8) -> Self {
        let mut this = Self { lanes, is_used: split.slots_in_frames, ..Self::default() };
        if !this.is_used {
            return this;
        }
        let (mut size, mut strictest) = (0_u64, 1);
        let mut reserve = |bytes: u64, align: u64| {
            let offset = size.next_multiple_of(align);
            (size, strictest) = (offset + bytes, align.max(strictest));
            offset as i64
        };
        for (&ty, shape) in split.carried.iter().zip(shapes) {
            let (ty, shape) = (stored_type(ty), shape.unwrap_or(Shape::UNIFORM));
            let row = ty.bytes() * u64::from(lanes * ty.lanes);
            this.homes.push(match shape.lanes {
                _ if shape == Shape::UNIFORM => {
                    let offset = 8 * (this.shared.len() as i64 + 1);
                    this.shared.push((offset, ty));
                    Home::Shared(offset)
                }
                Lanes::Stride(stride) => Home::Packet(reserve(ty.bytes(), ty.bytes()), stride),
                Lanes::Varying(_) => Home::Lanes(reserve(row, row.min(64))),
            });
        }
        for (slot, data) in &split.regions[0].function.slots {
            this.slots[slot] = reserve(data.size, data.align.into());
        }
        this.frame_bytes = size.next_multiple_of(strictest);
        this
    }

    /// Makes a region's `Restore`s and `Suspend`s loads and stores, through three new parameters:
    /// the shared values as they were, the shared values as they will be, and the frame.
    pub fn lower(&self, function: &mut Function) {
        let [before, after, frame] =
            [(); 3].map(|()| function.add_param(Function::ENTRY, Type::ptr(Space::Private)));
        if !self.is_used {
            return;
        }
        expand_insts(function, |builder, inst| match &inst.op {
            &Op::SlotAddress(slot) => becomes(builder.offset_const(frame, self.slots[slot])),
            &Op::Restore(number) => {
                let ty = builder.ty(inst.results[0]);
                becomes(self.restore(builder, number, ty, before, frame))
            }
            Op::Suspend { region, saved } => {
                for (&number, &value) in saved.iter().zip(&inst.args) {
                    self.save(builder, number, value, after, frame);
                }
                if *region != NOWHERE {
                    let pointer = builder.offset_const(after, NEXT_REGION);
                    let region = builder.constant(Type::I32, (*region).into());
                    builder.store(pointer, region);
                }
                Some(Values::new())
            }
            _ => None,
        });
    }

    fn address(
        &self,
        builder: &mut Builder,
        home: Home,
        ty: Type,
        shared: Value,
        frame: Value,
    ) -> Value {
        match home {
            Home::Shared(offset) => builder.offset_const(shared, offset),
            Home::Lanes(offset) if self.lanes > 1 => {
                let own = lane_offset(builder, frame, ty.bytes());
                builder.offset_const(own, offset)
            }
            Home::Packet(offset, _) | Home::Lanes(offset) => builder.offset_const(frame, offset),
        }
    }

    fn restore(
        &self,
        builder: &mut Builder,
        number: u32,
        ty: Type,
        shared: Value,
        frame: Value,
    ) -> Value {
        let home = self.homes[number as usize];
        if number == ALIVE && matches!(home, Home::Shared(_)) {
            // Had they all returned, the region would not be running.
            return builder.constant(ty, 1);
        }
        let pointer = self.address(builder, home, stored_type(ty), shared, frame);
        let stored = builder.load(stored_type(ty), pointer);
        match home {
            _ if ty.is_bool() => builder.compare_const(Compare::SLt, stored, 0),
            Home::Packet(_, stride) => add_lanes(builder, stored, stride),
            _ => stored,
        }
    }

    fn save(&self, builder: &mut Builder, number: u32, value: Value, shared: Value, frame: Value) {
        let (home, ty) = (self.homes[number as usize], builder.ty(value));
        let stored = match home {
            _ if ty.is_bool() => builder.cast(CastOp::SExt, value, stored_type(ty)),
            Home::Packet(_, stride) => add_lanes(builder, value, stride.wrapping_neg()),
            _ => value,
        };
        let pointer = self.address(builder, home, stored_type(ty), shared, frame);
        builder.store(pointer, stored);
    }
}

fn stored_type(ty: Type) -> Type {
    if ty.is_bool() { Type::I32.with_lanes(ty.lanes) } else { ty }
}

/// `value + lane × stride`
fn add_lanes(builder: &mut Builder, value: Value, stride: i64) -> Value {
    let ty = builder.ty(value);
    if stride == 0 {
        value
    } else if ty.is_ptr() {
        lane_offset(builder, value, stride as u64)
    } else {
        let lane = builder.value(Op::LaneIndex, &[], ty);
        let distance = builder.binary_const(BinaryOp::Mul, lane, stride as u64);
        builder.binary(BinaryOp::Add, value, distance)
    }
}
