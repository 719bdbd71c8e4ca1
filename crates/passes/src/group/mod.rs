//! Turns a kernel into a function that runs work-groups on one CPU thread.
//!
//! Barriers cut the kernel into regions. A driver runs each region for every work-item, a chunk at
//! a time, and then goes on to the region that follows the barrier they all reached.

mod carried;
mod context;
mod driver;
mod regions;
mod waiting;

use adamant_ir::{Block, FuncId, Function, Isa, Module, SecondaryMap};

use self::carried::Carried;
pub use self::context::is_launch_data;
use self::context::{Context, Input};
use self::driver::{Code, Driver, Runner};
use self::regions::Split;
use crate::abi::Frames;
use crate::canonical::{close_loops, make_reducible};
use crate::remarks::Remarks;
use crate::variant::Variant;
use crate::vectorise::{Packing, Shape, Vectoriser, guards};

/// What [`lower`] made. The module's one kernel now names the entry of [`crate::abi`].
pub struct Lowering {
    pub frames: Frames,
    /// The functions that hold the regions' code, which are to be inlined into the entry.
    pub regions: SecondaryMap<FuncId, bool>,
    pub remarks: Remarks,
}

/// Lowers the one kernel of a module, in which no callee reaches a barrier and private memory has
/// been laid out for `packing`.
pub fn lower(module: &mut Module, variant: &Variant, packing: Packing, isa: Isa) -> Lowering {
    let context = Context::prepare(module, packing.linear);
    let mut split = regions::split(&module.functions[module.kernels[0].function]);
    let (mut inputs, mut waits) = (Vec::new(), Vec::new());
    for region in &mut split.regions {
        make_reducible(&mut region.function);
        inputs.push(context::take_as_params(&mut region.function));
        waits.push(waiting::mark(module, &mut region.function));
    }
    split.slots_in_frames |= waits.contains(&true);
    let (mut carried, guards) = analyse(&mut split, &inputs, packing);

    let mut vectoriser = Vectoriser::new(isa);
    let (mut runners, mut inlined, mut frame_bytes) =
        (Vec::new(), SecondaryMap::new(), carried.frame_bytes);
    for (index, (region, inputs)) in split.regions.into_iter().zip(inputs).enumerate() {
        let mut function = region.function;
        let mut shapes = param_shapes(&function, &inputs, packing);
        carried.lower(&mut function);
        shapes.extend(Carried::PARAMS);
        let (fit, guards) = (packing.fit(variant), &guards[index]);

        let (whole, packet) = if packing.lanes == 1 {
            (None, Some(module.functions.push(function)))
        } else {
            let whole = (fit.sometimes && !waits[index])
                .then(|| vectoriser.whole_chunk(module, &function, &shapes, packing, guards));
            let remarked = vectoriser.remarks.len();
            let packet = (whole.is_none() || !fit.always || !guards.is_empty())
                .then(|| vectoriser.masked_packet(module, &function, &shapes, packing));
            // Beside code for whole chunks, that for packets runs only at the edges.
            if whole.is_some() {
                vectoriser.remarks.truncate(remarked);
            }
            (whole, packet)
        };
        whole.iter().chain(&packet).for_each(|&id| inlined[id] = true);
        if let Some(packet) = packet.filter(|_| waits[index]) {
            let (pieces, bytes) =
                waiting::make_resumable(module, packet, shapes.len() - 1, carried.frame_bytes);
            pieces.into_iter().for_each(|id| inlined[id] = true);
            frame_bytes = frame_bytes.max(bytes);
        }
        runners.push(Runner {
            code: Code { whole, packet, waits: waits[index] },
            inputs,
            next: region.next,
        });
    }

    carried.frame_bytes = frame_bytes;
    let entry =
        Driver { module, context: &context, variant, packing, carried: &carried }.build(&runners);
    module.kernels[0].function = module.functions.push(entry);
    module.globals.clear();
    let axis = (!packing.linear).then_some(packing.lane_axis);
    Lowering {
        frames: Frames { lanes: packing.lanes, axis, bytes_each: frame_bytes },
        regions: inlined,
        remarks: vectoriser.remarks,
    }
}

/// Lays out what is carried across barriers, and finds each region's guards.
fn analyse(
    split: &mut Split,
    inputs: &[Vec<Input>],
    packing: Packing,
) -> (Carried, Vec<Vec<Block>>) {
    if packing.lanes == 1 {
        return (Carried::each_apart(split), vec![Vec::new(); inputs.len()]);
    }
    let loops: Vec<_> =
        split.regions.iter_mut().map(|region| close_loops(&mut region.function)).collect();
    let functions = || split.regions.iter().map(|region| &region.function);
    let params: Vec<_> = functions()
        .zip(inputs)
        .map(|(function, inputs)| param_shapes(function, inputs, packing))
        .collect();
    let (carried, analyses) = Carried::classify(split, &loops, &params, packing);
    let regions = functions().zip(&loops).zip(&analyses);
    (
        carried,
        regions.map(|((function, loops), shapes)| guards::find(function, loops, shapes)).collect(),
    )
}

/// A region's parameters are the kernel's and then its inputs.
fn param_shapes(function: &Function, inputs: &[Input], packing: Packing) -> Vec<Shape> {
    let arguments = std::iter::repeat_n(Shape::UNIFORM, function.params().len() - inputs.len());
    arguments.chain(inputs.iter().map(|(op, _)| packing.shape_of(op))).collect()
}
