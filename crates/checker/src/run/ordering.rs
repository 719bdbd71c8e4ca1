//! How barriers, fences and atomics order the accesses of a group's work-items.
//!
//! OpenCL C 1 says nothing of ordering between groups, so its atomics get the meaning that programs
//! rely on: they hand on what a fence or a global barrier came after, and they always acquire.

use std::ops::Range;

use super::causality::{Knowledge, Location, Release};
use super::group::Group;
use super::races::{Class, GLOBAL, LOCAL, Record, Time};
use crate::abi::{self, Order, Place};

/// The last time that a record can hold.
const LAST_TIME: Time = i64::MAX as u64;

/// One work-item's part in ordering.
#[derive(Default)]
pub struct Ordering {
    /// Those of the atomic built-in that it is in.
    order: Order,
    is_wide: bool,
    /// For each space, whether it has made an access that no fence has yet followed.
    pub is_unfenced: [bool; 2],
    /// What its atomics hand on.
    released: Release,
    acquired: Knowledge,
    /// What its relaxed atomics have seen, for a fence to acquire.
    seen: Knowledge,
}

impl Order {
    fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::Sequential)
    }

    fn from_cell(cell: u64) -> Self {
        Self::from_repr(cell as u32).unwrap_or(Self::Sequential)
    }
}

fn spaces(flags: u64) -> impl Iterator<Item = usize> + Clone {
    let all = [(LOCAL, abi::LOCAL_FENCE), (GLOBAL, abi::GLOBAL_FENCE | abi::IMAGE_FENCE)];
    all.into_iter().filter(move |(_, bits)| flags & bits != 0).map(|(space, _)| space)
}

impl Group<'_> {
    /// Gives a time after every access so far. When the clock is full, that is after all others too.
    fn tick(&mut self) -> Time {
        let tick = self.view.stamps.tick;
        if self.now > LAST_TIME - tick {
            return Time::MAX;
        }
        self.now += tick;
        self.view.own += tick;
        self.now
    }

    pub fn set_order(&mut self, order: u64, scope: u64) {
        let ordering = &mut self.item().ordering;
        (ordering.order, ordering.is_wide) =
            (Order::from_cell(order), abi::WIDE_SCOPES.contains(&scope));
    }

    pub fn fence(&mut self, flags: u64, order: u64) {
        let order = Order::from_cell(order);
        if order.acquires() && flags != 0 {
            let ordering = &mut self.item().ordering;
            ordering.acquired.join(&std::mem::take(&mut ordering.seen));
        }
        if order.releases() {
            self.prepare_release(flags);
        }
    }

    fn prepare_release(&mut self, flags: u64) {
        if spaces(flags).any(|space| self.has_accessed[space]) {
            let (now, view, has_accessed) = (self.tick(), self.view, self.has_accessed);
            let ordering = &mut self.item().ordering;
            for space in spaces(flags).filter(|&space| has_accessed[space]) {
                let times = [now, view.sub_group_barrier[space], view.group_barrier[space]];
                (0..3).for_each(|level| ordering.released[level][space] = times[level]);
                ordering.is_unfenced[space] = false;
            }
        }
    }

    /// Orders what these work-items have done before what they do next, and gives the time of that
    /// for each space, or zero. A fence in each of them stands in for a flag of the barrier's.
    pub fn meet(&mut self, items: Range<usize>, flags: u64) -> [Time; 2] {
        let (now, is_group) = (self.tick(), items.len() == self.items.len());
        let items = &mut self.items[items];
        let (mut known, mut is_ordered) = (Knowledge::default(), [true; 2]);
        for ordering in items.iter().map(|item| &item.ordering) {
            known.join(&ordering.acquired);
            known.join(&ordering.seen);
            is_ordered =
                [LOCAL, GLOBAL].map(|space| is_ordered[space] && !ordering.is_unfenced[space]);
        }
        spaces(flags).for_each(|space| is_ordered[space] = true);
        for item in items {
            let ordering = &mut item.ordering;
            if is_group {
                (ordering.acquired, ordering.seen) = Default::default();
                spaces(flags).for_each(|space| ordering.is_unfenced[space] = false);
            } else {
                ordering.acquired.join(&known);
            }
            item.forget_writes();
        }
        if is_group {
            self.known.join(&known);
        }
        is_ordered.map(|is_ordered| if is_ordered { now } else { 0 })
    }

    /// Takes in what has been handed on at an address.
    pub fn acquire(&mut self, address: u64) {
        let (log, number) = (&self.launch.log, self.number);
        let ordering = &mut self.item().ordering;
        let known =
            if ordering.order.acquires() { &mut ordering.acquired } else { &mut ordering.seen };
        log.acquire(address, number, known);
    }

    /// Hands on what an atomic that writes at an address should.
    pub fn release(&mut self, address: u64, space: usize) {
        let Ordering { order, is_wide, .. } = self.item().ordering;
        if order.releases() {
            self.prepare_release(abi::LOCAL_FENCE | abi::GLOBAL_FENCE);
        }
        let ordering = &self.items[self.current].ordering;
        let mut times = ordering.released;
        let has_met = self.view.group_barrier[GLOBAL] > self.view.stamps.tick;
        if order == Order::Legacy && space == GLOBAL && has_met && self.has_accessed[GLOBAL] {
            times[2][GLOBAL] = self.view.group_barrier[GLOBAL];
        }
        let knows = !ordering.acquired.is_empty() || !self.known.is_empty();
        if times != Release::default() || knows && order != Order::Relaxed {
            let mut known = ordering.acquired.clone();
            known.join(&self.known);
            let group = (space == LOCAL || !is_wide).then_some(self.number);
            let location = Location { address, group };
            self.launch.log.release(location, self.view.own, &self.view.stamps, &times, &known);
        }
    }

    /// Whether atomics order an earlier access before one of the current work-item's.
    fn is_handed_on(&self, (class, record): (Class, Record), access: Conflicting) -> bool {
        let known = [&self.items[self.current].ordering.acquired, &self.known];
        // The last to arrive at a counter may reset it, though others' updates followed their fences.
        let is_reset = class == Class::Update && access.class == Class::Write;
        is_reset && known.iter().any(|known| known.has_acquired(access.address))
            || self.launch.log.orders(record, access.space, &self.view.stamps, known)
    }

    /// Judges the conflicts that a watch has just found with an access of the current work-item's.
    #[cold]
    pub fn settle_conflicts(&mut self, access: Conflicting) {
        let mut conflicts = std::mem::take(&mut self.conflicts);
        conflicts.dedup();
        // If it wrote here too, the two writes have been reported, and may be harmless.
        let has_written = access.class == Class::Read && self.item().has_written(access.address);
        for conflict in conflicts.drain(..) {
            let is_judged = has_written && conflict.0 == Class::Write;
            if !is_judged && !self.is_handed_on(conflict, access) {
                self.report_race(access, conflict);
            }
        }
        self.conflicts = conflicts;
    }
}

/// An access that conflicts with earlier ones.
#[derive(Clone, Copy)]
pub struct Conflicting {
    pub class: Class,
    pub place: Place,
    pub object: usize,
    pub space: usize,
    pub address: u64,
    /// It is a write of the value that was there already.
    pub changes_nothing: bool,
}
