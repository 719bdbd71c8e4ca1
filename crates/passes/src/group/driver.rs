//! Writes the entry point: loops over work-groups, regions and work-items.

use std::mem::offset_of;

use adamant_ir::{
    ArgKind, BinaryOp, Block, Builder, CastOp, Compare, Edge, FuncId, Function, Linkage, Module,
    Op, Query, Space, Type, Value, Values,
};
use rustc_hash::FxHashMap;

use super::carried::{Carried, NEXT_REGION};
use super::context::{Context, Input};
use super::regions::NOWHERE;
use crate::abi::{self, ArgumentLayout, Launch};
use crate::canonical::make_reducible;
use crate::edit::{Structured, add_block_with};
use crate::traits::LocalLayout;
use crate::variant::{MAX_GROUP_SIZE, Variant};
use crate::vectorise::Packing;

/// The functions of one region. Their parameters are the kernel's, the region's inputs, the shared
/// values before and after, and then a frame for each packet.
#[derive(Clone, Copy)]
pub struct Code {
    /// Runs a whole chunk, or returns true to say that it declined and did nothing.
    pub whole: Option<FuncId>,
    /// Runs one packet. If that is a vector, a mask follows the frame.
    pub packet: Option<FuncId>,
    /// Whether `packet` is resumable; see [`super::waiting`].
    pub waits: bool,
}

pub struct Runner {
    pub code: Code,
    pub inputs: Vec<Input>,
    pub next: Vec<u32>,
}

pub struct Driver<'a> {
    pub module: &'a Module,
    pub context: &'a Context,
    pub variant: &'a Variant,
    pub packing: Packing,
    pub carried: &'a Carried,
}

/// The values that the loops over work-items are built from.
struct Scene {
    arguments: Values,
    inputs: FxHashMap<Op, Value>,
    /// The extent of the work-item loops along each axis.
    sizes: [Value; 3],
    frames: Value,
    /// The shared values before and after the current region.
    shared: [Value; 2],
    /// Bytes that say whether a sweep is the first, and whether a packet is still waiting.
    sweep: [Value; 2],
}

impl Driver<'_> {
    pub fn build(&self, runners: &[Runner]) -> Function {
        let pointers = [Space::Constant, Space::Local, Space::Private].map(Type::ptr);
        let mut function =
            Function::new(abi::ENTRY, &[&pointers[..], &[Type::I64; 4]].concat(), &[]);
        function.linkage = Linkage::Export;
        let [launch, local, frames, first_x, end_x, y, z] = function.params()[..] else {
            unreachable!()
        };
        let builder = &mut Builder::new(&mut function, Function::ENTRY);

        let shared_bytes = 8 * (self.carried.shared.len() as u64 + 1);
        let [before, after, is_first, unfinished] =
            [shared_bytes, shared_bytes, 1, 1].map(|bytes| {
                let slot = builder.function.add_slot(bytes, 8);
                builder.slot_address(slot)
            });
        let mut sizes = [0, 1, 2].map(|axis| self.query(builder, launch, Query::LocalSize, axis));
        let mut groups_at_once = builder.constant(Type::I64, 1);
        if self.packing.merged {
            groups_at_once = builder.binary(BinaryOp::Sub, end_x, first_x);
            sizes[0] = builder.binary(BinaryOp::Mul, sizes[0], groups_at_once);
        }
        if self.packing.linear {
            let one = builder.constant(Type::I64, 1);
            sizes = [product(builder, sizes), one, one];
        }
        if !self.packing.merged {
            // This changes nothing, but tells later passes that local ids are small.
            sizes = sizes.map(|size| match builder.function.as_const(size) {
                Some(_) => size,
                None => builder.binary_const(BinaryOp::UMin, size, MAX_GROUP_SIZE.into()),
            });
        }
        let mut scene = Scene {
            arguments: self.arguments(builder, launch, local),
            inputs: FxHashMap::default(),
            sizes,
            frames,
            shared: [before, after],
            sweep: [is_first, unfinished],
        };
        let layout = LocalLayout::of(self.module);
        for (op, ty) in runners.iter().flat_map(|runner| &runner.inputs) {
            if !scene.inputs.contains_key(op) {
                let value = self.input(builder, op, *ty, [launch, local], &layout);
                scene.inputs.extend(value.map(|value| (op.clone(), value)));
            }
        }

        let (group, params) = add_block_with(builder.function, &[Type::I64]);
        builder.jump(Edge::new(group, &[first_x]));
        scene.inputs.extend(
            [params[0], y, z]
                .into_iter()
                .zip(0..)
                .map(|(id, axis)| (Op::Query(Query::GroupId, axis), id)),
        );
        builder.block = group;
        self.run_group(builder, &scene, runners);

        let next_x = builder.binary(BinaryOp::Add, params[0], groups_at_once);
        let more = builder.compare(Compare::ULt, next_x, end_x);
        let done = builder.add_block();
        builder.branch(more, Edge::new(group, &[next_x]), done);
        make_reducible(&mut function);
        function
    }

    fn arguments(&self, builder: &mut Builder, launch: Value, local: Value) -> Values {
        let args = &self.module.kernels[0].args;
        let block =
            field(builder, launch, offset_of!(Launch, arguments), Type::ptr(Space::Constant));
        let argument = |(arg, offset): (&adamant_ir::KernelArg, usize)| match arg.kind {
            ArgKind::Bytes { .. } | ArgKind::Image(..) => {
                builder.offset_const(block, offset as i64)
            }
            ArgKind::Pointer(Space::Local) => {
                let bytes = field(builder, block, offset, Type::I64);
                builder.offset(local, bytes)
            }
            kind => field(builder, block, offset, kind.param_type()),
        };
        args.iter().zip(ArgumentLayout::new(args).offsets).map(argument).collect()
    }

    /// The value of an input that is the same for all groups.
    fn input(
        &self,
        builder: &mut Builder,
        op: &Op,
        ty: Type,
        [launch, local]: [Value; 2],
        layout: &LocalLayout,
    ) -> Option<Value> {
        Some(match *op {
            Op::Query(Query::LocalId | Query::GroupId, _) => return None,
            Op::Query(query, axis) => self.query(builder, launch, query, axis.into()),
            Op::GlobalAddress(id) if id == self.context.launch => launch,
            Op::GlobalAddress(id) if id == self.context.local => {
                builder.cast(CastOp::Bitcast, local, ty)
            }
            Op::GlobalAddress(id) if ty.space() == Some(Space::Local) => {
                builder.offset_const(local, layout.offsets[id] as i64)
            }
            Op::GlobalAddress(id) => {
                let table =
                    field(builder, launch, offset_of!(Launch, globals), Type::ptr(Space::Constant));
                field(builder, table, 8 * id.as_u32() as usize, ty)
            }
            _ => unreachable!("not an input"),
        })
    }

    fn query(&self, builder: &mut Builder, launch: Value, query: Query, axis: usize) -> Value {
        let known = match query {
            Query::LocalSize | Query::EnqueuedLocalSize => {
                self.variant.local_size.map(|size| size[axis])
            }
            _ => None,
        };
        let unit = (query == Query::LocalSize && self.variant.unit_axes[axis]).then_some(1);
        if let Some(size) = known.or(unit) {
            return builder.constant(Type::I64, size.into());
        }
        let first = match query {
            Query::WorkDim => {
                return field(builder, launch, offset_of!(Launch, work_dim), Type::I64);
            }
            Query::MaxSubGroupSize => {
                let sizes = [0, 1, 2]
                    .map(|axis| self.query(builder, launch, Query::EnqueuedLocalSize, axis));
                let items = product(builder, sizes);
                return builder.binary_const(BinaryOp::UMin, items, abi::SUB_GROUP_SIZE.into());
            }
            Query::GlobalSize => offset_of!(Launch, global_size),
            Query::GlobalOffset => offset_of!(Launch, global_offset),
            Query::NumGroups => offset_of!(Launch, num_groups),
            Query::LocalSize => offset_of!(Launch, local_size),
            Query::EnqueuedLocalSize => offset_of!(Launch, enqueued_local_size),
            Query::GlobalId | Query::LocalId | Query::GroupId => {
                unreachable!("ids are not in the launch")
            }
        };
        field(builder, launch, first + 8 * axis, Type::I64)
    }

    fn run_group(&self, builder: &mut Builder, scene: &Scene, runners: &[Runner]) {
        let starts: Vec<Block> = runners.iter().map(|_| builder.add_block()).collect();
        let end = builder.add_block();
        let target = |region: u32| if region == NOWHERE { end } else { starts[region as usize] };
        let [before, after] = scene.shared;
        // Nothing is carried from one group to the next.
        for &(offset, ty) in &self.carried.shared {
            let (pointer, zero) = (builder.offset_const(after, offset), builder.constant(ty, 0));
            builder.store(pointer, zero);
        }
        builder.jump(starts[0]);

        for (runner, &start) in runners.iter().zip(&starts) {
            builder.block = start;
            for &(offset, ty) in &self.carried.shared {
                let value = field(builder, after, offset as usize, ty);
                let pointer = builder.offset_const(before, offset);
                builder.store(pointer, value);
            }
            let (pointer, nowhere) = (
                builder.offset_const(after, NEXT_REGION),
                builder.constant(Type::I32, NOWHERE.into()),
            );
            builder.store(pointer, nowhere);
            if runner.code.waits {
                self.sweep_items(builder, scene, runner);
            } else {
                self.run_items(builder, scene, runner);
            }

            let next = builder.load(Type::I32, pointer);
            for &region in runner.next.iter().skip(1) {
                let (chosen, other) =
                    (builder.compare_const(Compare::Eq, next, region.into()), builder.add_block());
                builder.branch(chosen, target(region), other);
                builder.block = other;
            }
            builder.jump(target(runner.next.first().copied().unwrap_or(NOWHERE)));
        }
        builder.block = end;
    }

    /// Runs the work-items again and again until none is waiting.
    fn sweep_items(&self, builder: &mut Builder, scene: &Scene, runner: &Runner) {
        let [is_first, unfinished] = scene.sweep;
        let [no, yes] = [0, 1].map(|bit| builder.constant(Type::I8, bit));
        let (sweep, done) = (builder.add_block(), builder.add_block());
        builder.store(is_first, yes);
        builder.jump(sweep);
        builder.block = sweep;
        builder.store(unfinished, no);
        self.run_items(builder, scene, runner);
        builder.store(is_first, no);
        let again = flag(builder, unfinished);
        builder.branch(again, sweep, done);
        builder.block = done;
    }

    fn run_items(&self, builder: &mut Builder, scene: &Scene, runner: &Runner) {
        let (chunk, [inner, middle, outer]) = (self.packing.chunk(), self.packing.axes());
        builder.count_up(scene.sizes[outer], chunk[outer], |builder, slow| {
            builder.count_up(scene.sizes[middle], chunk[middle], |builder, between| {
                builder.count_up(scene.sizes[inner], chunk[inner], |builder, fast| {
                    let mut first = [fast; 3];
                    (first[middle], first[outer]) = (between, slow);
                    self.run_chunk(builder, scene, runner, first)
                });
            });
        });
    }

    fn run_chunk(&self, builder: &mut Builder, scene: &Scene, runner: &Runner, first: [Value; 3]) {
        let packing = self.packing;
        let run_whole = |builder: &mut Builder, whole| {
            let mut args = self.region_args(scene, runner, first);
            for part in 0..packing.parts {
                let distance = builder.constant(Type::I64, u64::from(part) * packing.part_step());
                args.push(self.frame(builder, scene, first, distance));
            }
            builder.call(whole, &args, &self.module.functions[whole].results)
        };
        let Some(packet) = runner.code.packet else {
            runner.code.whole.map(|whole| run_whole(builder, whole));
            return;
        };
        let yes = builder.constant(Type::BOOL, 1);
        let declined = runner.code.whole.map_or(yes, |whole| {
            let mut fits = yes;
            for axis in (0..3)
                .filter(|&axis| packing.chunk()[axis] > 1 && !packing.fit(self.variant).always)
            {
                let end = builder.binary_const(BinaryOp::Add, first[axis], packing.chunk()[axis]);
                let inside = builder.compare(Compare::SLe, end, scene.sizes[axis]);
                fits = builder.binary(BinaryOp::And, fits, inside);
            }
            builder.choose(
                fits,
                |builder| run_whole(builder, whole),
                |_| Values::from_slice(&[yes]),
            )[0]
        });
        builder.when(declined, |builder| self.run_packets(builder, scene, runner, packet, first));
    }

    /// Runs what there is of a chunk, one packet at a time.
    fn run_packets(
        &self,
        builder: &mut Builder,
        scene: &Scene,
        runner: &Runner,
        packet: FuncId,
        first: [Value; 3],
    ) {
        let packing = self.packing;
        let (lane_axis, part_axis) =
            (usize::from(packing.lane_axis), usize::from(packing.part_axis));
        let mut extent =
            builder.constant(Type::I64, u64::from(packing.parts) * packing.part_step());
        if packing.parts > 1 {
            let left = builder.binary(BinaryOp::Sub, scene.sizes[part_axis], first[part_axis]);
            extent = builder.binary(BinaryOp::SMin, left, extent);
        }
        builder.count_up(extent, packing.part_step(), |builder, distance| {
            let mut ids = first;
            ids[part_axis] = builder.binary(BinaryOp::Add, first[part_axis], distance);
            let mut args = self.region_args(scene, runner, ids);
            args.push(self.frame(builder, scene, first, distance));

            let mut mask = builder.constant(Type::BOOL.with_lanes(packing.lanes), 1);
            if packing.lanes > 1 && !packing.fit(self.variant).always {
                let left = builder.binary(BinaryOp::Sub, scene.sizes[lane_axis], ids[lane_axis]);
                let left = builder.cast(CastOp::Trunc, left, Type::I32);
                let ty = Type::I32.with_lanes(packing.lanes);
                let (lanes, left) =
                    (builder.value(Op::LaneIndex, &[], ty), builder.value(Op::Splat, &[left], ty));
                mask = builder.compare(Compare::SLt, lanes, left);
            }
            args.extend((packing.lanes > 1).then_some(mask));
            if !runner.code.waits {
                builder.call(packet, &args, &[]);
                return;
            }
            args.push(flag(builder, scene.sweep[0]));
            let waiting = builder.call(packet, &args, &[Type::BOOL])[0];
            let yes = builder.constant(Type::I8, 1);
            builder.when(waiting, |builder| builder.store(scene.sweep[1], yes));
        });
    }

    fn region_args(&self, scene: &Scene, runner: &Runner, ids: [Value; 3]) -> Values {
        let inputs = runner.inputs.iter().map(|(op, _)| match op {
            Op::Query(Query::LocalId, axis) => ids[usize::from(*axis)],
            _ => scene.inputs[op],
        });
        scene.arguments.iter().copied().chain(inputs).chain(scene.shared).collect()
    }

    /// The frame of the packet that lies `distance` work-items from `first` along the parts' axis.
    fn frame(
        &self,
        builder: &mut Builder,
        scene: &Scene,
        first: [Value; 3],
        distance: Value,
    ) -> Value {
        let mut frame = scene.frames;
        let mut pitch = builder.constant(Type::I64, self.carried.frame_bytes);
        for axis in (0..3).filter(|_| self.carried.frame_bytes > 0) {
            let packet = if axis == self.packing.lane_axis { self.packing.lanes.into() } else { 1 };
            let beyond = (axis == self.packing.part_axis).then_some(distance);
            for items in [first[usize::from(axis)]].into_iter().chain(beyond) {
                let packets = builder.binary_const(BinaryOp::UDiv, items, packet);
                let bytes = builder.binary(BinaryOp::Mul, packets, pitch);
                frame = builder.offset(frame, bytes);
            }
            let rounded =
                builder.binary_const(BinaryOp::Add, scene.sizes[usize::from(axis)], packet - 1);
            let packets = builder.binary_const(BinaryOp::UDiv, rounded, packet);
            pitch = builder.binary(BinaryOp::Mul, pitch, packets);
        }
        frame
    }
}

fn field(builder: &mut Builder, base: Value, offset: usize, ty: Type) -> Value {
    let pointer = builder.offset_const(base, offset as i64);
    builder.load(ty, pointer)
}

fn flag(builder: &mut Builder, pointer: Value) -> Value {
    let byte = builder.load(Type::I8, pointer);
    builder.compare_const(Compare::Ne, byte, 0)
}

fn product(builder: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let plane = builder.binary(BinaryOp::Mul, x, y);
    builder.binary(BinaryOp::Mul, plane, z)
}
