//! The state of the work-group that a thread is running: ids, barriers and the step budget.

use std::ops::Range;

use adamant_ir::{Query, Space};
use adamant_passes::abi::SUB_GROUP_SIZE;
use adamant_runtime::device::DeviceError;
use rustc_hash::FxHashSet;

use super::causality::Knowledge;
use super::ordering::Ordering;
use super::races::{Conflicts, Time, View, Watch};
use super::report::Repeat;
use super::storage::{Datum, Storage};
use super::{Launch, unflatten};
use crate::abi::{Place, Registers, Tag};

const SUB_GROUP: usize = SUB_GROUP_SIZE as usize;

/// The steps of one turn. A work-item that spins must let the one that it waits for run.
const TURN: u64 = 1 << 20;

/// Each work-item that is interrupted keeps its memory, so a turn is at least this long for each byte.
const STEPS_FOR_BYTE: u64 = 64;

/// What a switch between work-items, an atomic or a fault counts as.
const SLOW_STEPS: u64 = 32;

/// How many of its latest writes a work-item remembers.
const REMEMBERED_WRITES: usize = 32;

/// A barrier or a sub-group function, at which work-items must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meeting {
    pub place: Place,
    /// None for a sub-group function that orders no memory.
    pub flags: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    AtBarrier(Meeting),
    AtShuffle(Meeting),
    Done,
}

/// The memory of a work-item that has started, which passes to another when it ends.
pub struct Private {
    pub storage: Storage,
    writes: [u64; REMEMBERED_WRITES],
    write_count: usize,
}

#[derive(Default)]
pub struct Item {
    pub state: State,
    local_id: [u64; 3],
    pub private: Option<Box<Private>>,
    /// The address of its fibre's yielder.
    pub yielder: usize,
    /// What the source gave for the next barrier or shuffle.
    pub flags: Option<u64>,
    /// What it offers at a shuffle and the lane that it asks, and afterwards what it has received.
    pub shuffled: (Datum, u64),
    pub is_copying_union: bool,
    /// A digest of its asynchronous copies, and the place of the last.
    copies: (u64, Place),
    /// The place of a copy that it has not waited for.
    pub unfinished_copy: Option<Place>,
    pub ordering: Ordering,
}

impl Item {
    #[inline(always)]
    pub fn private(&mut self) -> &mut Private {
        self.private.as_mut().expect("a running work-item has memory")
    }

    #[inline(always)]
    pub fn remember_write(&mut self, address: u64) {
        let private = self.private();
        private.writes[private.write_count % REMEMBERED_WRITES] = address;
        private.write_count += 1;
    }

    pub fn has_written(&mut self, address: u64) -> bool {
        let Private { writes, write_count, .. } = self.private();
        writes[..REMEMBERED_WRITES.min(*write_count)].contains(&address)
    }

    pub fn forget_writes(&mut self) {
        self.private.iter_mut().for_each(|private| private.write_count = 0);
    }
}

/// What a thread keeps from one group to the next.
#[derive(Default)]
pub struct Kept {
    pub local: Storage,
    pub local_watches: Vec<Watch>,
    pub reported: FxHashSet<Repeat>,
    #[allow(clippy::vec_box, reason = "each moves to a work-item and back")]
    spare: Vec<Box<Private>>,
}

impl Kept {
    pub fn new(launch: &Launch) -> Result<Self, DeviceError> {
        let watches = launch.objects.local_watches.iter();
        let watches = watches.map(|&(size, usage)| Watch::new(size, usage, usage.unit_bits()));
        Ok(Self {
            local: Storage::new(launch.objects.local_bytes)?,
            local_watches: watches.collect::<Result<_, _>>()?,
            ..Self::default()
        })
    }
}

/// Instrumented code is given its address.
#[repr(C)]
pub struct Group<'a> {
    pub registers: Registers,
    pub launch: &'a Launch<'a>,
    pub kept: Kept,
    pub number: u64,
    pub items: Vec<Item>,
    /// The index of the running work-item.
    pub current: usize,
    pub view: View,
    pub now: Time,
    /// For each sub-group and space, the time of its last barrier.
    sub_group_barriers: Vec<[Time; 2]>,
    /// For each space, whether a watched object has been accessed.
    pub has_accessed: [bool; 2],
    /// What all its work-items have acquired.
    pub known: Knowledge,
    pub conflicts: Conflicts,
    /// The steps so far, were the running work-item to use up its fuel.
    steps: u64,
}

impl<'a> Group<'a> {
    pub fn new(launch: &'a Launch<'a>, kept: Kept) -> Self {
        let range = launch.request.range;
        let arguments = launch.objects.cells.as_ptr().expose_provenance() as u64;
        let mut registers = Registers { arguments, ..Registers::default() };
        for (query, answer) in [
            (Query::GlobalSize, range.global),
            (Query::EnqueuedLocalSize, launch.request.local),
            (Query::NumGroups, launch.groups),
            (Query::GlobalOffset, range.offset),
            (Query::WorkDim, [range.dimensions.into(); 3]),
            (Query::MaxSubGroupSize, [SUB_GROUP_SIZE.into(); 3]),
        ] {
            registers.queries[query as usize] = answer;
        }
        Self {
            registers,
            launch,
            kept,
            number: 0,
            items: Vec::new(),
            current: 0,
            view: View {
                stamps: launch.stamps,
                own: 0,
                group_barrier: [0; 2],
                sub_group_barrier: [0; 2],
            },
            now: 0,
            sub_group_barriers: Vec::new(),
            has_accessed: [false; 2],
            known: Knowledge::default(),
            conflicts: Conflicts::new(),
            steps: 0,
        }
    }

    #[inline(always)]
    pub fn item(&mut self) -> &mut Item {
        &mut self.items[self.current]
    }

    pub fn begin(&mut self, number: u64) {
        let (id, size) = self.launch.group(number);
        self.registers.queries[Query::GroupId as usize] = id;
        self.registers.queries[Query::LocalSize as usize] = size;
        self.items.clear();
        for [_, y, z] in (0..size[1] * size[2]).map(|row| unflatten(row, [1, size[1], 0])) {
            self.items
                .extend((0..size[0]).map(|x| Item { local_id: [x, y, z], ..Item::default() }));
        }
        self.sub_group_barriers.clear();
        self.sub_group_barriers.resize(self.items.len().div_ceil(SUB_GROUP), [0; 2]);
        // No access has a time before the first, so an empty record always counts as ordered.
        self.now = self.view.stamps.tick;
        self.view.group_barrier = [self.now; 2];
        (self.number, self.has_accessed, self.known) = (number, [false; 2], Knowledge::default());
        (self.steps, self.registers.fuel) = (0, 0);

        let variables = &self.launch.request.kernel.variables.all;
        for ((object, variable), tag) in self.launch.objects.all.iter().zip(variables).zip(0..) {
            if object.space == Space::Local {
                self.kept.local.unset(object, tag, &variable.padding);
            }
        }
    }

    /// Makes ready for a work-item's turn.
    pub fn switch_to(&mut self, index: usize) -> Result<(), DeviceError> {
        self.current = index;
        if self.items[index].private.is_none() {
            self.items[index].private = Some(match self.kept.spare.pop() {
                Some(private) => private,
                None => {
                    let storage = Storage::new(self.launch.request.kernel.variables.private_bytes)?;
                    Box::new(Private { storage, writes: [0; _], write_count: 0 })
                }
            });
        }
        let (queries, local_id) = (&mut self.registers.queries, self.items[index].local_id);
        queries[Query::LocalId as usize] = local_id;
        queries[Query::GlobalId as usize] =
            self.launch.global_id(queries[Query::GroupId as usize], local_id);
        self.view.own = self.now | self.view.stamps.identity(self.number, index);
        self.view.sub_group_barrier = self.sub_group_barriers[index / SUB_GROUP];
        self.steps += SLOW_STEPS;
        let left = self.launch.checker.steps.saturating_sub(self.steps_taken());
        let turn = TURN.max(STEPS_FOR_BYTE * self.launch.request.kernel.variables.private_bytes);
        self.refuel(left.min(turn) as i64);
        Ok(())
    }

    fn steps_taken(&self) -> u64 {
        self.steps.wrapping_add_signed(-self.registers.fuel)
    }

    fn refuel(&mut self, fuel: i64) {
        self.steps = self.steps_taken().wrapping_add_signed(fuel);
        self.registers.fuel = fuel;
    }

    /// Counts something slow, so that the budget bounds the time too.
    pub fn charge(&mut self) {
        self.registers.fuel -= SLOW_STEPS as i64;
    }

    /// The running work-item may be waiting for another, so its turn is cut short.
    pub fn poll(&mut self) {
        self.refuel(self.registers.fuel.min(self.registers.fuel / 4 - 1));
    }

    /// The running work-item has used up its turn.
    pub fn pause(&mut self, place: Place) {
        if self.steps_taken() > self.launch.checker.steps && self.launch.failure.get().is_none() {
            self.report_budget(place);
            self.launch.abandon(|| "was stopped at the checker's step budget".into());
        }
    }

    /// The running work-item has returned.
    pub fn finish(&mut self) {
        let item = &mut self.items[self.current];
        item.state = State::Done;
        item.forget_writes();
        self.kept.spare.extend(item.private.take());
        if let Some(place) = item.unfinished_copy {
            self.report_unfinished_copy(place);
        }
    }

    pub fn begin_life(&mut self, tag: Tag, is_unset: bool) {
        let object = &self.launch.objects.all[usize::from(tag)];
        let padding = &self.launch.request.kernel.variables[tag].padding;
        self.registers.fuel -= (object.size / 16) as i64;
        let storage = &mut self.item().private().storage;
        if is_unset { storage.unset(object, tag, padding) } else { storage.reset(object) }
    }

    pub fn begin_copy(&mut self, place: Place, digest: u64) {
        let item = self.item();
        item.copies = ((item.copies.0.rotate_left(5) ^ digest).wrapping_add(place.into()), place);
        item.unfinished_copy = Some(place);
    }

    /// Lets waiting work-items go on, once each has had a turn. Returns whether any is left to run.
    pub fn end_round(&mut self) -> bool {
        let count = self.items.len();
        let mut is_any_ready = false;
        for first in (0..count).step_by(SUB_GROUP) {
            let items = first..count.min(first + SUB_GROUP);
            is_any_ready |= self.items[items.clone()].iter().any(|item| item.state == State::Ready)
                || self.shuffle(items);
        }
        if is_any_ready {
            return true;
        }
        self.compare_copies();
        let Some(meeting) = self.gather(0..count, |state| matches!(state, State::AtBarrier(_)))
        else {
            return false;
        };
        let times = self.meet(0..count, meeting.flags.unwrap_or(0));
        self.view.group_barrier = latest(self.view.group_barrier, times);
        let waiting = self.items.iter_mut().filter(|item| item.state != State::Done);
        waiting.for_each(|item| item.state = State::Ready);
        true
    }

    /// Where the first of the work-items that `waits` does, having reported any that is elsewhere.
    fn gather(&mut self, mut items: Range<usize>, waits: fn(State) -> bool) -> Option<Meeting> {
        let first = items.clone().find(|&index| waits(self.items[index].state))?;
        let state = self.items[first].state;
        if let Some(other) = items.find(|&index| self.items[index].state != state) {
            self.report_divergence(first, other);
        }
        match state {
            State::AtBarrier(meeting) | State::AtShuffle(meeting) => Some(meeting),
            State::Ready | State::Done => None,
        }
    }

    /// Completes a sub-group function, if any work-item waits at one.
    fn shuffle(&mut self, items: Range<usize>) -> bool {
        let Some(meeting) =
            self.gather(items.clone(), |state| matches!(state, State::AtShuffle(_)))
        else {
            return false;
        };
        if let Some(flags) = meeting.flags {
            let times = self.meet(items.clone(), flags);
            let barriers = &mut self.sub_group_barriers[items.start / SUB_GROUP];
            *barriers = latest(*barriers, times);
        }
        let takes_part = |item: &Item| item.state == State::AtShuffle(meeting);
        let mut offers = [Datum::default(); SUB_GROUP];
        for (offer, item) in offers.iter_mut().zip(&self.items[items.clone()]) {
            *offer = if takes_part(item) { item.shuffled.0 } else { *offer };
        }
        for item in self.items[items].iter_mut().filter(|item| takes_part(item)) {
            item.shuffled.0 = offers[item.shuffled.1 as usize % SUB_GROUP];
            item.state = State::Ready;
        }
        true
    }

    /// All work-items must make the same asynchronous copies.
    fn compare_copies(&mut self) {
        let copies = self.items[0].copies;
        if let Some(other) = self.items.iter().position(|item| item.copies != copies) {
            let place = |index: usize| Some(self.items[index].copies).filter(|&it| it != (0, 0));
            let sides = [0, other].map(|index| (index, place(index).map(|copies| copies.1)));
            self.report_differing_copies(sides);
            self.items.iter_mut().for_each(|item| item.copies = (0, 0));
        }
    }
}

fn latest(a: [Time; 2], b: [Time; 2]) -> [Time; 2] {
    [a[0].max(b[0]), a[1].max(b[1])]
}
