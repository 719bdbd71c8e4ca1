//! The code that a kernel has, and the choice of code for each launch.

mod optimizer;
mod policy;
mod race;
mod tuning;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use adamant_compiler::cache::KernelHash;
use adamant_ir::Module;
use adamant_passes::plan::Plan;
use adamant_passes::traits::Traits;
use adamant_passes::variant::Variant;
use adamant_runtime::log::explain;
use adamant_runtime::sync::Mutex;

use adamant_device::Settings;
use adamant_device::arguments::Integers;
use optimizer::Version;
pub(crate) use optimizer::{Optimizer, Sign};
use policy::Budget;
pub(crate) use race::Race;
use tuning::{Family, Pick};

use crate::Tier;
use crate::code::Code;
use crate::grid::Grid;
use adamant_device::{Planning, Specialize};

pub(crate) struct Tiers {
    optimizer: &'static Optimizer,
    /// The extracted kernel.
    pub module: Arc<Module>,
    pub traits: Traits,
    hash: OnceLock<KernelHash>,
    baselines: Mutex<Vec<Arc<Baseline>>>,
    families: Mutex<Vec<Arc<Family>>>,
    budget: Budget,
    launches: AtomicU64,
    baseline_nanos: AtomicU64,
    /// Picoseconds for each work-item of the last launch; zero before the first.
    pace: AtomicU64,
}

struct Baseline {
    variant: Variant,
    code: OnceLock<Result<Code, String>>,
}

/// The code of one launch, which may improve while it runs.
pub(crate) struct Choice<'a> {
    tiers: &'a Tiers,
    family: Option<Arc<Family>>,
    /// The tuned code, if the launch began with optimised code.
    pick: Option<Pick>,
    /// With the time at which the launch began on it.
    baseline: Option<(Arc<Baseline>, Instant)>,
    is_giving_way: AtomicBool,
}

impl Tiers {
    pub fn new(optimizer: &'static Optimizer, module: Module, traits: Traits) -> Self {
        Self {
            optimizer,
            module: Arc::new(module),
            traits,
            hash: OnceLock::new(),
            baselines: Mutex::default(),
            families: Mutex::default(),
            budget: Budget::default(),
            launches: AtomicU64::new(0),
            baseline_nanos: AtomicU64::new(0),
            pace: AtomicU64::new(0),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.optimizer.settings
    }

    pub fn forced(&self) -> Option<Tier> {
        self.optimizer.settings.tier
    }

    /// Generates the forced tier's code, in the variant that runs any launch.
    pub fn prepare<'a>(kernels: impl Iterator<Item = &'a Self>) -> Result<(), String> {
        let mut requested = Vec::new();
        for kernel in
            kernels.filter(|kernel| kernel.optimizer.settings.specialize != Specialize::Only)
        {
            match kernel.forced() {
                Some(Tier::Baseline) => _ = kernel.baseline(&Variant::default())?,
                Some(Tier::Optimized) => {
                    let version = kernel.family(&Variant::default()).first.clone();
                    kernel.optimizer.request(&version);
                    requested.push((kernel, version));
                }
                Some(Tier::Reference) | None => {}
            }
        }
        requested.iter().try_for_each(|(kernel, version)| kernel.insist_on(version))
    }

    /// Gets code ready for a launch with these facts, in which each thread has this many work-items.
    /// If there is none, the launch is left to the interpreter.
    pub fn choose(
        &self,
        variant: &Variant,
        integers: &Integers,
        items_each: u64,
    ) -> Result<Option<Choice<'_>>, String> {
        let planning = self.optimizer.settings.planning;
        let is_off = self.optimizer.settings.specialize == Specialize::Off;
        let (variant, integers) =
            if is_off { (&Variant::default(), &Integers::new()) } else { (variant, integers) };
        let family = (self.forced() != Some(Tier::Baseline)).then(|| match planning {
            Planning::Sampled(seed) => self.family(&self.sampled(variant, integers, seed)),
            _ => self.family(variant),
        });
        let version = family.as_ref().map(|family| &family.first);
        match &version {
            Some(version) if self.forced().is_some() => self.insist_on(version)?,
            Some(version) if version.outcome().is_none() => self.consider(version, items_each),
            _ => {}
        }
        let is_ready = version.as_ref().is_some_and(|version| version.code().is_some());
        let baseline = match (is_ready, &version) {
            (true, _) => None,
            (false, None) => Some((self.baseline(variant)?, Instant::now())),
            (false, Some(version)) => match self.baseline(variant) {
                Ok(baseline) => Some((baseline, Instant::now())),
                Err(_) if self.outwaits_interpreter(version, items_each) => None,
                Err(reason) => {
                    explain(self.name(), &format_args!("interpreted for now: {reason}"));
                    return Ok(None);
                }
            },
        };
        let tuned = family.as_ref().filter(|_| is_ready && planning == Planning::Timed);
        let pick = tuned.map(|family| family.pick(integers, |variant| self.new_version(variant)));
        Ok(Some(Choice { tiers: self, family, pick, baseline, is_giving_way: false.into() }))
    }

    /// One seed gives different kernels different plans.
    fn sampled(&self, variant: &Variant, integers: &Integers, seed: u64) -> Variant {
        let bits = fastrand::Rng::with_seed(seed ^ self.traits.size << 32).u64(..);
        // This hint opens further tactics, which small tests would never reach.
        let beyond_cache = variant.beyond_cache || bits >> 63 == 1;
        Variant { plan: Plan::Sampled(bits), beyond_cache, ..tuning::assuming(variant, integers) }
    }

    /// A guess at the nanoseconds that one group of a launch will take.
    pub fn group_pace(&self, grid: &Grid) -> u64 {
        match self.pace.load(Relaxed) {
            0 => policy::first_group_pace(&self.traits, grid.group_items()),
            pace => pace.saturating_mul(grid.group_items()) / 1000,
        }
    }

    pub fn record_group_pace(&self, grid: &Grid, nanos: u64) {
        self.pace.store(nanos.saturating_mul(1000).div_ceil(grid.group_items()), Relaxed);
    }

    /// Before a launch that has no optimised code yet: asks for it, and waits, if that will pay.
    fn consider(&self, version: &Arc<Version>, items_each: u64) {
        let launches = self.launches.fetch_add(1, Relaxed) + 1;
        let each = match self.pace.load(Relaxed) {
            0 => policy::guess_item_nanos(&self.traits).saturating_mul(1000),
            pace => pace,
        };
        let expected = each.saturating_mul(items_each) / 1000;
        let nanos = self.baseline_nanos.load(Relaxed).saturating_add(expected);
        if policy::deserves_optimising(launches, nanos) {
            self.optimizer.request(version);
            if let Some(patience) = policy::patience(&self.traits, expected) {
                self.optimizer.wait_for(version, Some(patience));
            }
        }
    }

    /// Waits for optimised code as long as interpreting the launch would take, and says if it came.
    fn outwaits_interpreter(&self, version: &Arc<Version>, items_each: u64) -> bool {
        let each = match self.pace.load(Relaxed) {
            0 => policy::guess_item_nanos(&self.traits) * policy::INTERPRETER_SLOWDOWN,
            pace => pace / 1000,
        };
        let patience = Duration::from_nanos(each.saturating_mul(items_each));
        matches!(self.optimizer.wait_for(version, Some(patience)), Some(Ok(_)))
    }

    fn insist_on(&self, version: &Arc<Version>) -> Result<(), String> {
        match self.optimizer.wait_for(version, None) {
            Some(Ok(_)) => Ok(()),
            Some(Err(reason)) => {
                Err(format!("kernel `{}` cannot be optimised: {reason}", self.name()))
            }
            None => unreachable!("a wait with no limit ends with an outcome"),
        }
    }

    fn family(&self, wanted: &Variant) -> Arc<Family> {
        policy::find_or_add(
            &mut self.families.lock(),
            wanted,
            |family| &family.first.variant,
            |variant| Family::new(self.new_version(variant)),
        )
    }

    /// It has its code already if the disk cache does.
    fn new_version(&self, variant: Variant) -> Version {
        let hash = || *self.hash.get_or_init(|| KernelHash::of(&self.module));
        self.optimizer.new_version(self.module.clone(), hash, variant)
    }

    /// A baseline whose code is there.
    fn baseline(&self, wanted: &Variant) -> Result<Arc<Baseline>, String> {
        let baseline = policy::find_or_add(
            &mut self.baselines.lock(),
            &policy::general(wanted),
            |baseline| &baseline.variant,
            |variant| Baseline { variant, code: OnceLock::new() },
        );
        let compile = || {
            let start = Instant::now();
            let code =
                Code::baseline(&self.module, &baseline.variant, self.optimizer.settings.isa)?;
            explain(self.name(), &format_args!("baseline code made in {:.1?}", start.elapsed()));
            Ok(code)
        };
        match baseline.code.get_or_init(compile) {
            Ok(_) => Ok(baseline),
            Err(reason) => Err(format!("kernel `{}` cannot be compiled: {reason}", self.name())),
        }
    }

    fn name(&self) -> &str {
        &self.module.kernels[0].name
    }
}

impl Choice<'_> {
    /// The best code there is now. A launch that turns out long asks for better from here.
    pub fn code(&self) -> &Code {
        let first = || self.family.as_ref()?.first.code();
        if let Some(code) = self.pick.as_ref().map(Pick::code).or_else(first) {
            return code;
        }
        let (baseline, start) = self.baseline.as_ref().expect("a launch has some code");
        self.review(self.tiers.baseline_nanos.load(Relaxed) + start.elapsed().as_nanos() as u64);
        baseline.code.get().and_then(|code| code.as_ref().ok()).expect("a chosen baseline has code")
    }

    /// Lets one thread of a long launch on the baseline leave its core to the worker for a moment.
    /// A worker that must share a core takes twice as long.
    pub fn give_way(&self) {
        if let (Some(family), Some((_, start))) = (&self.family, &self.baseline)
            && family.first.outcome().is_none()
            && let Some(pause) = policy::pause(start.elapsed())
            && !self.is_giving_way.swap(true, Relaxed)
        {
            self.tiers.optimizer.wait_for(&family.first, Some(pause));
            self.is_giving_way.store(false, Relaxed);
        }
    }

    /// Code that is to be timed against [`Self::code`].
    pub fn race(&self) -> Option<(&Code, &Race)> {
        self.pick.as_ref()?.race()
    }

    /// Tells of the time that the launch took, and whether it had groups enough for a race.
    pub fn record(&self, nanos: u64, can_race: bool) {
        if let (Some(family), Some(pick)) = (&self.family, &self.pick) {
            family.record(self.tiers.optimizer, &self.tiers.budget, pick, nanos, can_race);
        }
    }

    fn review(&self, baseline_nanos: u64) {
        if let Some(family) = &self.family
            && policy::deserves_optimising(0, baseline_nanos)
        {
            self.tiers.optimizer.request(&family.first);
        }
    }
}

impl Drop for Choice<'_> {
    fn drop(&mut self) {
        if let Some((_, start)) = self.baseline {
            let nanos = start.elapsed().as_nanos() as u64;
            self.review(self.tiers.baseline_nanos.fetch_add(nanos, Relaxed) + nanos);
            self.tiers.optimizer.foresee(Sign::BaselineLaunch);
        }
    }
}
