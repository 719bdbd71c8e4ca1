//! Turns a kernel into a function that runs work-groups on one CPU thread.
//!
//! Barriers cut the kernel into regions. A driver runs each region for every work-item, a chunk at
//! a time, and then goes on to the region that follows the barrier they all reached.

mod carried;
mod context;
mod driver;
mod regions;

use adamant_ir::{FuncId, Function, Isa, Module, Op, SecondaryMap, Type};

use self::carried::Carried;
use self::context::Context;
pub use self::context::is_launch_data;
use self::driver::{Driver, Runner};
use crate::abi::Frames;
use crate::canonical::{close_loops, make_reducible};
use crate::variant::Variant;
use crate::vectorise::{Packing, Vectoriser, guards};

/// What [`lower`] made. The module's one kernel now names the entry of [`crate::abi`].
pub struct Lowering {
    pub frames: Frames,
    /// The functions that the entry calls, which are to be inlined into it.
    pub regions: SecondaryMap<FuncId, bool>,
}

/// Lowers the one kernel of a module, in which no callee reaches a barrier and private memory has
/// been laid out for `packing`.
pub fn lower(module: &mut Module, variant: &Variant, packing: Packing, isa: Isa) -> Lowering {
    let kernel = module.kernels[0].function;
    let context = Context::prepare(module, packing.linear);
    let mut split = regions::split(&module.functions[kernel]);
    let mut inputs = Vec::new();
    for region in &mut split.regions {
        make_reducible(&mut region.function);
        inputs.push(context::take_as_params(&mut region.function));
    }

    let seeds = |function: &Function, inputs: &[(Op, Type)]| {
        let arguments = function.params().len() - inputs.len();
        let inputs = inputs.iter().map(|(op, _)| packing.shape_of(op));
        std::iter::repeat_n(crate::vectorise::Shape::UNIFORM, arguments)
            .chain(inputs)
            .collect::<Vec<_>>()
    };
    let mut shapes: Vec<_> = split
        .regions
        .iter()
        .zip(&inputs)
        .map(|(region, inputs)| seeds(&region.function, inputs))
        .collect();
    let mut guarded = Vec::new();
    let carried = if packing.lanes == 1 {
        Carried::each_apart(&split)
    } else {
        let loops: Vec<_> =
            split.regions.iter_mut().map(|region| close_loops(&mut region.function)).collect();
        let (carried, analyses) = Carried::classify(&split, &loops, &shapes, packing);
        let regions = split.regions.iter().zip(&loops).zip(&analyses);
        guarded = regions
            .map(|((region, loops), shapes)| guards::find(&region.function, loops, shapes))
            .collect();
        carried
    };

    let mut vectoriser = Vectoriser::new(isa);
    let mut runners = Vec::new();
    let mut inlined = SecondaryMap::new();
    for (index, (mut region, inputs)) in split.regions.into_iter().zip(inputs).enumerate() {
        carried.lower(&mut region.function, &mut shapes[index]);
        let mut runner = Runner { whole: None, partial: None, inputs, next: region.next };
        if packing.lanes == 1 {
            runner.whole = Some(module.functions.push(region.function));
        } else {
            let (function, shapes, guards) = (&region.function, &shapes[index], &guarded[index]);
            let fit = packing.fit(variant);
            if fit.sometimes {
                runner.whole =
                    Some(vectoriser.whole_chunk(module, function, shapes, packing, guards));
            }
            if !fit.always || !guards.is_empty() {
                runner.partial = Some(vectoriser.masked_packet(module, function, shapes, packing));
            }
        }
        runner.whole.iter().chain(&runner.partial).for_each(|&id| inlined[id] = true);
        runners.push(runner);
    }

    let entry = Driver::new(module, &context, variant, packing, &carried).build(&runners);
    module.kernels[0].function = module.functions.push(entry);
    module.globals.clear();
    let axis = (!packing.linear).then_some(packing.lane_axis);
    Lowering {
        frames: Frames { lanes: packing.lanes, axis, bytes_each: carried.frame_bytes },
        regions: inlined,
    }
}
