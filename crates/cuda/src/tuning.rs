//! Finding the fastest way to spread a kernel's work-items over threads.
//!
//! No estimate knows whether memory, arithmetic or registers will be the limit. So rivals are raced
//! on the application's own launches. Each of two launches is halved between the champion and one
//! rival, who swap halves in between.

use std::array;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::TryRecvError;

use adamant_compiler::gpu::USUAL_TRIPS;
use adamant_device::Planning;
use adamant_passes::gpu::abi::WARP_SIZE;
use adamant_passes::gpu::{Coarsening, GpuVariant};
use adamant_runtime::log;

use crate::Result;
use crate::driver::Event;
use crate::program::{Code, Source};
use crate::variants::{Arrivals, assemble_in_background};

/// Half a smaller launch is over too soon to be timed.
const LEAST_ITEMS: u64 = 1 << 18;
/// Groups that wait for each other must be launched together. So many could not all run at once.
const LEAST_SYNCHRONISING_ITEMS: u64 = 1 << 19;

const MANY_TRIPS: u8 = 16;

/// A rival must save this share of the time, and this much besides.
const MARGIN: f64 = 0.02;
const NOISE_NANOS: u64 = 3_000;

pub enum Choice {
    One(Arc<Code>),
    /// The launch is cut in two. The events go before, between and after the halves.
    Race {
        codes: [Arc<Code>; 2],
        halves: [[Range<u64>; 3]; 2],
        events: Arc<[Event; 3]>,
    },
}

pub struct Tuner {
    champion: Arc<Code>,
    /// All that has run, since it may still be running, and its cubin.
    tried: Vec<(Arc<Code>, Vec<u8>)>,
    multiples: [u64; 3],
    stage: Stage,
}

enum Stage {
    /// One launch may be all that there is.
    Unproven,
    Seeking(Option<Arrivals>),
    Racing(Arrivals, Arc<Code>, Vec<Arc<[Event; 3]>>),
    Settled,
}

/// The plan that a specialised kernel starts with.
pub fn estimate(variant: GpuVariant, multiples: [u64; 3]) -> GpuVariant {
    let local_size = variant.facts.local_size.unwrap_or([1; 3]);
    tiled(GpuVariant { trips: USUAL_TRIPS, ..variant }, local_size, multiples)
}

fn tiled(mut variant: GpuVariant, tile: [u32; 3], multiples: [u64; 3]) -> GpuVariant {
    variant.whole_groups = array::from_fn(|axis| multiples[axis].is_multiple_of(tile[axis].into()));
    variant.facts.local_size = variant.facts.local_size.map(|_| tile);
    variant
}

/// The other plans for an estimated variant, the likeliest first.
fn rivals(source: &Source, first: &GpuVariant, multiples: [u64; 3]) -> Vec<GpuVariant> {
    let Some(local) = first.facts.local_size.filter(|_| first.facts.small_ids) else {
        return Vec::new();
    };
    let way = |axis, items, adjacent| Some(Coarsening { axis, items, adjacent });
    let plan = |coarsening| GpuVariant { coarsening, ..first.clone() };
    let mut rivals = Vec::new();
    if source.is_regrouped {
        let tiles: &[_] = match first.facts.unit_axes {
            [true, ..] => &[],
            [_, true, _] => &[
                ([512, 1, 1], way(0, 4, true)),
                ([512, 1, 1], way(0, 4, false)),
                ([256, 1, 1], way(0, 2, false)),
                ([128, 1, 1], None),
            ],
            _ => &[
                ([32, 16, 1], way(1, 4, true)),
                ([128, 4, 1], way(0, 4, true)),
                ([16, 64, 1], way(1, 4, true)),
                ([32, 32, 1], way(1, 8, true)),
                ([256, 2, 1], way(0, 4, false)),
                ([32, 4, 1], None),
            ],
        };
        rivals.extend(tiles.iter().map(|&(tile, way)| tiled(plan(way), tile, multiples)));
    } else {
        let (axis, size) = (u8::from(local[1] > 1), local.iter().product::<u32>());
        let fits = |items: &u8| {
            local[usize::from(axis)].is_multiple_of((*items).into())
                && (size / u32::from(*items)).is_multiple_of(WARP_SIZE)
        };
        rivals.extend(
            [4, 2, 8].into_iter().filter(fits).map(|items| plan(way(axis, items, axis == 1))),
        );
    }
    rivals
        .extend(source.traits.has_loop.then(|| GpuVariant { trips: MANY_TRIPS, ..first.clone() }));
    rivals.retain(|rival| rival != first);
    rivals
}

impl Tuner {
    pub fn new(code: Arc<Code>, cubin: Vec<u8>, multiples: [u64; 3]) -> Self {
        Self {
            champion: code.clone(),
            tried: vec![(code, cubin)],
            multiples,
            stage: Stage::Unproven,
        }
    }

    /// For a forced tier, which waits for its code. With a seed, that is the first possible rival
    /// from a place that the seed and the kernel pick.
    pub fn at_once(source: &Source, first: GpuVariant, multiples: [u64; 3]) -> Result<Self> {
        let mut plans = Vec::new();
        if let Planning::Sampled(seed) = source.gpu.settings.planning {
            plans = rivals(source, &first, multiples);
            fastrand::Rng::with_seed(seed ^ source.traits.size << 16).shuffle(&mut plans);
        }
        for variant in plans.into_iter().chain([first]) {
            if let Some(cubin) =
                source.gpu.assembly.cubin(&[(&source.kernel, &variant)], &|| true)?
            {
                log::explain(source.name(), &describe(&variant));
                return Ok(Self::new(source.load(&cubin, variant)?, cubin, multiples));
            }
        }
        unreachable!("the first plan does not coarsen")
    }

    pub fn choose(&mut self, source: &Arc<Source>, global: [u64; 3]) -> Result<Choice> {
        let is_timed = source.gpu.settings.planning == Planning::Timed;
        let least =
            if source.traits.synchronises { LEAST_SYNCHRONISING_ITEMS } else { LEAST_ITEMS };
        if is_timed && global.iter().product::<u64>() >= least {
            self.advance(source)?;
            if let Stage::Racing(_, rival, rounds) = &mut self.stage
                && rounds.len() < 2
                && let Some(halves) = halve(global, [&self.champion, rival])
            {
                let event = || Event::new(source.gpu.context()?, true);
                let (events, mut codes) = (
                    Arc::new([event()?, event()?, event()?]),
                    [self.champion.clone(), rival.clone()],
                );
                codes.rotate_left(rounds.len());
                rounds.push(events.clone());
                return Ok(Choice::Race { codes, halves, events });
            }
        }
        Ok(Choice::One(self.champion.clone()))
    }

    fn advance(&mut self, source: &Arc<Source>) -> Result {
        let stage = match std::mem::replace(&mut self.stage, Stage::Settled) {
            Stage::Racing(arrivals, rival, rounds) => match times(&rounds)? {
                Some(times) => {
                    self.judge(source, rival, times);
                    Stage::Seeking(Some(arrivals))
                }
                None => Stage::Racing(arrivals, rival, rounds),
            },
            stage => stage,
        };
        self.stage = match stage {
            Stage::Unproven => Stage::Seeking(None),
            Stage::Seeking(None) => {
                let rivals = rivals(source, &self.champion.variant, self.multiples);
                Stage::Seeking(Some(assemble_in_background(source, rivals)))
            }
            Stage::Seeking(Some(arrivals)) => match arrivals.try_recv() {
                Ok((variant, cubin)) if self.tried.iter().all(|tried| tried.1 != cubin) => {
                    let rival = source.load(&cubin, variant)?;
                    self.tried.push((rival.clone(), cubin));
                    Stage::Racing(arrivals, rival, Vec::new())
                }
                Err(TryRecvError::Disconnected) => Stage::Settled,
                _ => Stage::Seeking(Some(arrivals)),
            },
            stage => stage,
        };
        Ok(())
    }

    fn judge(
        &mut self,
        source: &Source,
        rival: Arc<Code>,
        [champion_nanos, rival_nanos]: [u64; 2],
    ) {
        let gain = champion_nanos as f64 / rival_nanos as f64;
        let (plan, micros) = (describe(&rival.variant), rival_nanos / 1000);
        log::explain(source.name(), &format_args!("{plan}: {micros} µs, {gain:.2} times as fast"));
        if (rival_nanos + NOISE_NANOS) as f64 * (1.0 + MARGIN) < champion_nanos as f64 {
            self.champion = rival;
        }
    }
}

/// The champion's and the rival's nanoseconds, once both rounds are over.
fn times(rounds: &[Arc<[Event; 3]>]) -> Result<Option<[u64; 2]>> {
    let [first, second] = rounds else { return Ok(None) };
    // A stream that still holds a round may not have recorded its events.
    for round in rounds {
        if Arc::strong_count(round) > 1 || !round[2].is_reached()? {
            return Ok(None);
        }
    }
    let half = |round: &[Event; 3], half: usize| round[half + 1].nanos_since(&round[half]);
    Ok(Some([half(first, 0)? + half(second, 1)?, half(first, 1)? + half(second, 0)?]))
}

/// Cuts a launch where both codes' groups meet, across its outermost axis that has many of them.
fn halve(global: [u64; 3], codes: [&Arc<Code>; 2]) -> Option<[[Range<u64>; 3]; 2]> {
    let [first, second] = codes.map(|code| code.variant.facts.local_size);
    let (first, second) = (first?, second?);
    // The two sizes are the same, or are both powers of two.
    let step = |axis: usize| u64::from(first[axis].max(second[axis]));
    let axis = (0..3).rev().find(|&axis| global[axis] >= 8 * step(axis))?;
    let middle = global[axis] / step(axis) / 2 * step(axis);
    Some([0..middle, middle..global[axis]].map(|half| {
        array::from_fn(|other| if other == axis { half.clone() } else { 0..global[other] })
    }))
}

fn describe(variant: &GpuVariant) -> String {
    let groups = variant.facts.local_size.map_or("any size".into(), |size| format!("{size:?}"));
    let each = variant.coarsening.map_or(String::new(), |Coarsening { axis, items, adjacent }| {
        let (kind, axis) =
            (if adjacent { "adjacent" } else { "spaced" }, ['x', 'y', 'z'][usize::from(axis)]);
        format!(", {items} {kind} work-items along {axis} in a thread")
    });
    format!("groups of {groups}{each}, {} trips at once", variant.trips)
}
