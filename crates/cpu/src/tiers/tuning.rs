//! Improves the optimised code of a hot kernel.
//!
//! First it is compiled again for the integer arguments that it keeps being given, and then by
//! other plans. Each rival is raced against the best so far. All give the same results.

use std::sync::Arc;

use adamant_device::arguments::Integers;
use adamant_passes::plan::Change;
use adamant_passes::variant::{Known, Variant};
use adamant_runtime::log::explain;
use adamant_runtime::sync::Mutex;

use super::optimizer::{Optimizer, Version};
use super::policy::{self, Budget};
use super::race::Race;
use crate::code::Code;

/// An argument that has had more values than this is no longer specialised on.
const MOST_VALUES: usize = 12;
const MOST_LINES: usize = 32;
/// A rival must take under this share of the time.
const WINNING_RATIO: f64 = 0.96;

/// The optimised versions for launches with the same facts.
pub(super) struct Family {
    /// The version that takes any integers.
    pub first: Arc<Version>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The first line assumes no integer.
    lines: Vec<Line>,
    /// The values that each integer argument has had, up to one too many.
    values: Vec<Vec<u64>>,
}

/// The versions for launches with the same integers.
struct Line {
    integers: Integers,
    /// The estimated version that assumes them, under whose key the best is cached.
    origin: Arc<Version>,
    /// None until the origin has raced against the first line's code.
    holder: Option<Arc<Version>>,
    rival: Option<(Arc<Version>, Arc<Race>)>,
    raced: Vec<Change>,
    /// The time that its launches have taken.
    nanos: u64,
}

/// The code for one launch.
pub(crate) struct Pick {
    holder: Arc<Version>,
    rival: Option<(Arc<Version>, Arc<Race>)>,
    /// The origin of the line with the launch's integers, which may have no code yet.
    wanted: Arc<Version>,
}

impl Pick {
    pub fn code(&self) -> &Code {
        self.holder.code().expect("only code is picked")
    }

    pub fn race(&self) -> Option<(&Code, &Race)> {
        let (rival, race) = self.rival.as_ref()?;
        Some((rival.code()?, race))
    }
}

impl Family {
    pub fn new(first: Version) -> Self {
        let first = Arc::new(first);
        let lines = vec![Line::new(Integers::new(), first.clone())];
        Self { first, state: Mutex::new(State { lines, values: Vec::new() }) }
    }

    /// The first version must have its code. `make` gives the version for a variant.
    pub fn pick(&self, integers: &Integers, make: impl FnOnce(Variant) -> Version) -> Pick {
        let state = &mut *self.state.lock();
        let index =
            state.line_for(integers, |integers| make(assuming(&self.first.variant, integers)));
        let (own, general) = (&state.lines[index], &state.lines[0]);
        let holder = own.holder.as_ref().or(general.holder.as_ref()).unwrap_or(&self.first);
        let racing = if own.holder.is_some() || own.rival.is_some() { own } else { general };
        Pick { holder: holder.clone(), rival: racing.rival.clone(), wanted: own.origin.clone() }
    }

    /// Takes note of a launch, and starts the next compile if it has earned one.
    pub fn record(
        &self,
        optimizer: &'static Optimizer,
        budget: &Budget,
        pick: &Pick,
        nanos: u64,
        can_race: bool,
    ) {
        budget.earn(nanos);
        let lines = &mut self.state.lock().lines;
        let Some(index) = lines.iter().position(|line| Arc::ptr_eq(&line.origin, &pick.wanted))
        else {
            return;
        };
        lines[index].nanos += nanos;
        lines[index].settle(optimizer, &pick.holder);
        lines[index].challenge(optimizer, budget, &pick.holder, can_race);
        // Integers that never repeat leave the general code to be tuned, but those that do come first.
        if lines[index].holder.is_none() && lines[index].rival.is_none() {
            lines[0].nanos += nanos / 16;
            lines[0].settle(optimizer, &pick.holder);
            lines[0].challenge(optimizer, budget, &pick.holder, can_race);
        }
    }
}

impl State {
    fn line_for(&mut self, given: &Integers, make: impl FnOnce(&Integers) -> Version) -> usize {
        self.values.resize_with(given.len(), Vec::new);
        let mut steady = Integers::new();
        for (&(index, bits), values) in given.iter().zip(&mut self.values) {
            if values.len() <= MOST_VALUES && !values.contains(&bits) {
                values.push(bits);
            }
            if values.len() <= MOST_VALUES {
                steady.push((index, bits));
            } else {
                self.lines.retain(|line| line.integers.iter().all(|known| known.0 != index));
            }
        }
        match self.lines.iter().position(|line| line.integers == steady) {
            Some(index) => index,
            None if self.lines.len() == MOST_LINES => 0,
            None => {
                let origin = Arc::new(make(&steady).into_spare());
                self.lines.push(Line::new(steady, origin));
                self.lines.len() - 1
            }
        }
    }
}

impl Line {
    fn new(integers: Integers, origin: Arc<Version>) -> Self {
        // What the cache has for these integers has won its races.
        let holder = (integers.is_empty() || origin.code().is_some()).then(|| origin.clone());
        Self { integers, origin, holder, rival: None, raced: Vec::new(), nanos: 0 }
    }

    fn untried(&self) -> impl Iterator<Item = Change> {
        let changes =
            self.holder.iter().filter_map(|holder| holder.planned()).flat_map(|plan| &plan.changes);
        changes.copied().filter(|change| !self.raced.contains(change))
    }

    /// Ends the race, if it has a result. `running` is the code that the rival is up against.
    fn settle(&mut self, optimizer: &Optimizer, running: &Arc<Version>) {
        let Some((rival, race)) = self.rival.clone() else { return };
        let ratio = match rival.outcome() {
            Some(Ok(_)) => race.result(),
            outcome => outcome.map(|_| f64::INFINITY),
        };
        let Some(ratio) = ratio else { return };
        explain(rival.name(), &format_args!("{} takes {ratio:.2} of the time", rival.describe()));
        // Known integers may pay only under another plan, so they need not win outright.
        let bar = if self.holder.is_some() { WINNING_RATIO } else { WINNING_RATIO.recip() };
        let beaten =
            self.holder.as_ref().and_then(|holder| holder.planned()).filter(|_| ratio < bar);
        self.raced.extend(beaten.map(|plan| Change::Repack(plan.packing)));
        let holder =
            if ratio < bar { rival } else { self.holder.take().unwrap_or(running.clone()) };
        (self.holder, self.rival) = (Some(holder.clone()), None);
        optimizer.store_best(&self.origin, &holder, self.untried().collect());
    }

    /// Asks for the next rival, if there is one and it has been earned.
    fn challenge(
        &mut self,
        optimizer: &'static Optimizer,
        budget: &Budget,
        running: &Version,
        can_race: bool,
    ) {
        let cost = running.compile_nanos();
        if !can_race || self.rival.is_some() || !policy::is_hot(self.nanos, cost, self.raced.len())
        {
            return;
        }
        let (next, planned) =
            (self.untried().next(), self.holder.as_ref().and_then(|holder| holder.planned()));
        let rival = match (&self.holder, next.zip(planned)) {
            (None, _) if budget.spend(cost) => self.origin.clone(),
            (Some(holder), Some((change, planned))) if budget.spend(cost) => {
                self.raced.push(change);
                Arc::new(holder.with_plan(planned.changed(change)))
            }
            _ => return,
        };
        optimizer.request(&rival);
        self.rival = Some((rival, Arc::default()));
    }
}

/// A variant that also assumes some integer arguments.
pub(super) fn assuming(variant: &Variant, integers: &Integers) -> Variant {
    let mut variant = variant.clone();
    variant.arguments.extend(integers.iter().map(|&(index, bits)| (index, Known::Bits(bits))));
    variant.arguments.sort_unstable_by_key(|argument| argument.0);
    variant
}
