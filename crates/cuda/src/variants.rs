//! Which code a launch runs, and when a kernel gets code for the facts of its launches.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::{array, thread};

use adamant_device::arguments::{self, Integers};
use adamant_device::{Specialize, Tier};
use adamant_passes::gpu::GpuVariant;
use adamant_passes::gpu::abi::WIDEST_ACCESS;
use adamant_passes::plan::{Plan, Tactic};
use adamant_passes::variant::{Known, Variant};
use adamant_passes::vectorise::Packing;
use adamant_runtime::device::{Argument, NdRange};
use adamant_runtime::log;

use crate::Result;
use crate::program::{Code, Source};
use crate::tuning::{self, Choice, Tuner};

/// A kernel is specialised once it has run so many work-items on general code. A launch counts as
/// at least the second figure, and a work-item that loops as the third.
const HOT_ITEMS: u64 = 1 << 24;
const LEAST_ITEMS: u64 = 1 << 17;
const LOOP_WEIGHT: u64 = 8;

const MOST_SPECIALISATIONS: usize = 16;

/// An integer argument that has changed this often is not specialised on again.
const MOST_CHANGES: u8 = 3;

/// Every tile that a regrouped launch may get divides this.
const LARGEST_TILE: u64 = 1024;

/// What a launch is.
pub struct Request<'a> {
    pub range: &'a NdRange,
    pub local: [u64; 3],
    pub arguments: &'a [Argument],
}

#[derive(Default)]
pub struct Variants {
    /// Code that assumes no more than it must.
    general: Vec<Arc<Code>>,
    special: Vec<Special>,
    heat: u64,
    /// The last launch's integers, and how often each has changed.
    integers: Integers,
    changes: Vec<u8>,
}

/// The code for launches with the same facts.
struct Special {
    /// It has neither the integers nor a plan.
    facts: GpuVariant,
    integers: Integers,
    /// What a regrouped launch's global size is a multiple of.
    multiples: [u64; 3],
    state: State,
}

enum State {
    Assembling(Arrivals),
    Ready(Tuner),
    Failed,
}

/// Cubins, as a thread in the background gets them.
pub type Arrivals = Receiver<(GpuVariant, Vec<u8>)>;

/// Assembles each variant in turn, for as long as the kernel lives.
pub fn assemble_in_background(source: &Arc<Source>, variants: Vec<GpuVariant>) -> Arrivals {
    let (source, (sender, receiver)) = (Arc::downgrade(source), mpsc::channel());
    let work = move || {
        // The thread keeps none of the driver's objects alive, as it may outlive the driver.
        let Some((gpu, kernel)) = source.upgrade().map(|it| (it.gpu, it.kernel.clone())) else {
            return;
        };
        for variant in variants {
            match gpu
                .assembly
                .cubin_in_background((&kernel, &variant), &|| source.strong_count() > 0)
            {
                Ok(cubin) => {
                    cubin.into_iter().for_each(|cubin| _ = sender.send((variant.clone(), cubin)))
                }
                Err(error) => log::explain(&kernel.signature().name, &error),
            }
        }
    };
    // With no thread, nothing arrives.
    _ = thread::Builder::new().name("adamant-assemble".into()).spawn(work);
    receiver
}

impl Variants {
    pub fn new(general: Option<Arc<Code>>) -> Self {
        Self { general: Vec::from_iter(general), ..Self::default() }
    }

    pub fn choose(&mut self, source: &Arc<Source>, request: &Request) -> Result<Choice> {
        let (settings, facts) = (&source.gpu.settings, facts(source, request));
        if settings.tier == Some(Tier::Baseline) || settings.specialize == Specialize::Off {
            return self.general(source, &facts, request).map(Choice::One);
        }
        self.note_integers(arguments::integers(source.kernel.signature(), request.arguments));
        let (integers, global) = (&self.integers, request.range.global);
        let fits = |special: &Special| {
            special.facts == facts
                && special.integers.iter().all(|integer| integers.contains(integer))
                && (0..3).all(|axis| global[axis].is_multiple_of(special.multiples[axis]))
        };
        let found = match self.special.iter().rposition(fits) {
            Some(index) => Some(index),
            None => self.specialise(source, &facts, request)?,
        };
        if let Some(Special { state, multiples, .. }) = found.map(|index| &mut self.special[index])
        {
            if let State::Assembling(arrivals) = state {
                match arrivals.try_recv() {
                    Ok((variant, cubin)) => {
                        *state = State::Ready(Tuner::new(
                            source.load(&cubin, variant)?,
                            cubin,
                            *multiples,
                        ));
                    }
                    Err(mpsc::TryRecvError::Disconnected) => *state = State::Failed,
                    Err(mpsc::TryRecvError::Empty) => {}
                }
            }
            if let State::Ready(tuner) = state {
                return tuner.choose(source, global);
            }
        }
        self.general(source, &facts, request).map(Choice::One)
    }

    fn note_integers(&mut self, integers: Integers) {
        self.changes.resize(integers.len(), 0);
        for ((old, new), changes) in self.integers.iter().zip(&integers).zip(&mut self.changes) {
            *changes = changes.saturating_add((old != new).into());
        }
        self.integers = integers;
    }

    /// Begins code for a launch that has none of its own, if the kernel has earned it.
    fn specialise(
        &mut self,
        source: &Arc<Source>,
        facts: &GpuVariant,
        request: &Request,
    ) -> Result<Option<usize>> {
        let (settings, global) = (&source.gpu.settings, request.range.global);
        let is_forced = settings.tier == Some(Tier::Optimized);
        let weight = if source.traits.has_loop { LOOP_WEIGHT } else { 1 };
        let items = global.iter().product::<u64>().clamp(LEAST_ITEMS, HOT_ITEMS);
        self.heat = self.heat.saturating_add(items * weight);
        if !is_forced && (self.heat < HOT_ITEMS || self.special.len() == MOST_SPECIALISATIONS) {
            return Ok(None);
        }
        self.heat = 0;

        let steady =
            self.integers.iter().zip(&self.changes).filter(|(_, count)| **count < MOST_CHANGES);
        let integers: Integers = steady.map(|(&integer, _)| integer).collect();
        let multiple = |size: u64| {
            if source.is_regrouped { 1 << (size | LARGEST_TILE).trailing_zeros() } else { 1 }
        };
        let (multiples, mut variant) = (global.map(multiple), facts.clone());
        variant
            .facts
            .arguments
            .extend(integers.iter().map(|&(index, bits)| (index, Known::Bits(bits))));
        variant.facts.arguments.sort_by_key(|known| known.0);
        variant.facts.plan = Plan::Given(Packing::SCALAR, vec![Tactic::UnrollMore]);
        let variant = tuning::estimate(variant, multiples);

        let state = match is_forced {
            true => State::Ready(Tuner::at_once(source, variant, multiples)?),
            false => State::Assembling(assemble_in_background(source, vec![variant])),
        };
        self.special.push(Special { facts: facts.clone(), integers, multiples, state });
        Ok(Some(self.special.len() - 1))
    }

    /// Code that only knows the launch's images, and has few enough registers for its groups.
    fn general(
        &mut self,
        source: &Source,
        facts: &GpuVariant,
        request: &Request,
    ) -> Result<Arc<Code>> {
        let size = request.local.iter().product::<u64>();
        let mut variant = source.kernel.general();
        if source.takes_images() {
            (variant.facts.arguments, variant.image_zeros) =
                (facts.facts.arguments.clone(), facts.image_zeros);
        }
        let fits = |code: &&Arc<Code>| {
            code.variant.facts == variant.facts
                && code.variant.image_zeros == variant.image_zeros
                && code.function.most_threads >= size
        };
        if let Some(code) = self.general.iter().find(fits) {
            return Ok(code.clone());
        }
        variant.largest_group =
            variant.largest_group.max(Some(size.next_power_of_two().max(256) as u32));
        let cubin = source.gpu.assembly.cubin(&[(&source.kernel, &variant)], &|| true)?;
        let code = source.load(&cubin.expect("it is not coarsened"), variant)?;
        self.general.push(code.clone());
        Ok(code)
    }
}

/// All that is worth specialising on, but for integers.
fn facts(source: &Source, &Request { range, local, arguments }: &Request) -> GpuVariant {
    let (mut buffers, mut images, mut largest) =
        (WIDEST_ACCESS.into(), WIDEST_ACCESS.into(), 1_u64);
    for argument in arguments {
        let object = match argument {
            Argument::Pointer { address, object } => {
                buffers |= *address;
                object
            }
            Argument::Image { descriptor: image, object } => {
                let pitch = |pitch, count| if count > 1 { pitch } else { 0 };
                images |= image.data
                    | pitch(image.row_pitch, image.height)
                    | pitch(image.slice_pitch, image.depth.max(image.array_size));
                object
            }
            _ => continue,
        };
        largest = largest.max(object.end - object.start);
    }
    let is_uniform =
        source.is_regrouped || (0..3).all(|it| range.global[it].is_multiple_of(local[it]));
    let bits = largest.checked_next_power_of_two().map(|size| size.ilog2().max(30) as u8);
    let [buffer_zeros, image_zeros] =
        [buffers, images].map(|bits: u64| bits.trailing_zeros() as u8);
    GpuVariant {
        facts: Variant {
            local_size: is_uniform.then(|| array::from_fn(|axis| local[axis] as u32)),
            ..arguments::facts(range, local, arguments)
        },
        no_offset: range.offset == [0; 3],
        buffer_zeros,
        image_zeros,
        object_bits: bits,
        largest_group: Some(local.iter().product::<u64>() as u32),
        ..GpuVariant::default()
    }
}
