//! The last accesses to each unit of an object.
//!
//! As in FastTrack (Flanagan and Freund, 2009), a unit remembers one write. In place of a vector of
//! reads it has two, from different work-groups if there are such: whoever then writes without being
//! ordered after all the reads is, but for atomics, not ordered after one of those two.
//!
//! A thread records its own access before it looks for others', each with sequential consistency. So
//! of two groups that race at the same instant, at least one sees the other.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use adamant_passes::abi::SUB_GROUP_SIZE;
use adamant_runtime::device::DeviceError;

use crate::abi::Place;
use crate::allocations::zeroed;
use crate::variables::Usage;

/// An access: from the top, its group's clock, the group, the work-item in it and the place. The
/// clock starts at one, so zero is no access.
pub type Record = u64;

/// A record without its lower fields. Accesses before that time have smaller records.
pub type Time = u64;

/// In place of the last write, while a thread replaces both that and the value.
const LOCKED: Record = u64::MAX;

/// The fewest bits that are left for the clock.
const LEAST_CLOCK_BITS: u32 = 4;

/// Local and global memory, as an index.
pub const LOCAL: usize = 0;
pub const GLOBAL: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Read,
    AtomicRead,
    /// An atomic that may write.
    Update,
    Write,
}

/// Where the fields of one launch's records lie.
#[derive(Clone, Copy)]
pub struct Stamps {
    item_shift: u32,
    group_shift: u32,
    /// One step of the clock.
    pub tick: Time,
    /// The fields that tell work-items, sub-groups and groups apart.
    pub masks: [u64; 3],
}

impl Stamps {
    pub fn new(places: u64, group_size: u64, groups: u64) -> Option<Self> {
        let bits = |count: u64| u64::BITS - count.saturating_sub(1).leading_zeros();
        let item_shift = bits(places);
        let group_shift = item_shift + bits(group_size.max(SUB_GROUP_SIZE.into()));
        let clock_shift =
            Some(group_shift + bits(groups)).filter(|shift| shift + LEAST_CLOCK_BITS < 64)?;
        let (tick, sub_group_shift) = (1 << clock_shift, item_shift + SUB_GROUP_SIZE.ilog2());
        let masks = [item_shift, sub_group_shift, group_shift].map(|shift| tick - (1 << shift));
        Some(Self { item_shift, group_shift, tick, masks })
    }

    pub fn identity(&self, group: u64, item: usize) -> Record {
        group << self.group_shift | (item as u64) << self.item_shift
    }

    /// A record's group, work-item and place.
    pub fn fields(&self, record: Record) -> (u64, u64, Place) {
        let item = (record & (self.masks[0] ^ self.masks[2])) >> self.item_shift;
        let place = record & ((1 << self.item_shift) - 1);
        ((record & self.masks[2]) >> self.group_shift, item, place as Place)
    }
}

/// What a work-item is ordered after, leaving atomics aside.
#[derive(Clone, Copy)]
pub struct View {
    pub stamps: Stamps,
    /// Its record, but for the place.
    pub own: Record,
    /// For each space, the time of its group's last barrier, and of its sub-group's.
    pub group_barrier: [Time; 2],
    pub sub_group_barrier: [Time; 2],
}

impl View {
    /// A thread's local memory is reused, so there other groups' records are stale.
    #[inline(always)]
    fn follows<const SPACE: usize>(&self, record: Record) -> bool {
        let [item, sub_group, group] =
            self.stamps.masks.map(|mask| (record ^ self.own) & mask == 0);
        if !group {
            return SPACE == LOCAL || record == 0;
        }
        item || record < self.group_barrier[SPACE]
            || sub_group && record < self.sub_group_barrier[SPACE]
    }

    /// Whether this work-item made the access, with no barrier or release since.
    #[inline(always)]
    fn has_just_made(&self, record: Record) -> bool {
        (record ^ self.own) >> self.stamps.item_shift == 0
    }
}

/// Two accesses of one class to each unit.
struct Pair {
    first: Box<[AtomicU64]>,
    second: Box<[AtomicU64]>,
    /// Until then, the pages of `second` are left untouched.
    has_second: AtomicBool,
}

pub struct Watch {
    unit_bits: u32,
    /// Empty if the kernel has no plain write to the object.
    writes: Box<[AtomicU64]>,
    /// By class, for those that the kernel has.
    pairs: [Option<Pair>; 3],
}

/// Earlier accesses that nothing in a [`View`] orders before the present one.
pub type Conflicts = Vec<(Class, Record)>;

#[inline(always)]
fn exchange<const SPACE: usize>(cell: &AtomicU64, record: Record) -> Record {
    if SPACE == GLOBAL {
        return cell.swap(record, SeqCst);
    }
    let old = cell.load(Relaxed);
    cell.store(record, Relaxed);
    old
}

/// Repeats an access to a last write until no other thread holds that.
#[inline(always)]
fn unlocked(access: impl Fn() -> Record) -> Record {
    loop {
        match access() {
            LOCKED => std::thread::yield_now(),
            record => return record,
        }
    }
}

impl Pair {
    #[inline(always)]
    fn add<const SPACE: usize>(&self, unit: usize, view: &View, record: Record) {
        let first = self.first[unit].load(Relaxed);
        if view.has_just_made(first) {
            return;
        }
        let mut spare = record;
        if view.follows::<SPACE>(first) {
            spare = exchange::<SPACE>(&self.first[unit], record);
            if spare == first {
                return;
            }
        } else {
            let (second, group) = (self.second[unit].load(Relaxed), view.stamps.masks[2]);
            let adds_a_group = (first ^ second) & group == 0 && (first ^ record) & group != 0;
            if view.has_just_made(second) || !view.follows::<SPACE>(second) && !adds_a_group {
                return;
            }
        }
        if !self.has_second.load(Relaxed) {
            self.has_second.store(true, SeqCst);
        }
        exchange::<SPACE>(&self.second[unit], spare);
    }
}

impl Watch {
    pub fn new(size: u64, usage: Usage, unit_bits: u32) -> Result<Self, DeviceError> {
        let units = size.div_ceil(1 << unit_bits);
        let pair = |class| {
            let new = || {
                Ok(Pair { first: zeroed(units)?, second: zeroed(units)?, has_second: false.into() })
            };
            usage.contains(class).then(new).transpose()
        };
        Ok(Self {
            unit_bits,
            writes: zeroed(if usage.contains(Usage::WRITE) { units } else { 0 })?,
            pairs: [pair(Usage::READ)?, pair(Usage::ATOMIC_READ)?, pair(Usage::UPDATE)?],
        })
    }

    /// The units of an aligned access.
    #[inline(always)]
    fn units(&self, offset: u64, size: usize) -> std::ops::Range<usize> {
        let offset = offset as usize;
        offset >> self.unit_bits..((offset + size - 1) >> self.unit_bits) + 1
    }

    #[inline(always)]
    fn look<const SPACE: usize>(
        &self,
        class: Class,
        unit: usize,
        view: &View,
        found: &mut Conflicts,
    ) {
        let Some(pair) = &self.pairs[class as usize] else { return };
        let first = pair.first[unit].load(SeqCst);
        let second = if pair.has_second.load(SeqCst) { pair.second[unit].load(SeqCst) } else { 0 };
        for record in [first, second] {
            if !view.follows::<SPACE>(record) {
                found.push((class, record));
            }
        }
    }

    /// Records any access but a plain write.
    #[inline(always)]
    pub fn share<const SPACE: usize>(
        &self,
        class: Class,
        (offset, size): (u64, usize),
        view: &View,
        place: Place,
        found: &mut Conflicts,
    ) {
        for unit in self.units(offset, size) {
            let write = self.writes.get(unit);
            // Whatever would race with this access races with that write.
            if write.is_some_and(|write| view.has_just_made(write.load(Relaxed))) {
                continue;
            }
            if let Some(pair) = &self.pairs[class as usize] {
                pair.add::<SPACE>(unit, view, view.own | u64::from(place));
            }
            let write = write.map_or(0, |write| unlocked(|| write.load(SeqCst)));
            if !view.follows::<SPACE>(write) {
                found.push((Class::Write, write));
            }
            match class {
                Class::Read => self.look::<SPACE>(Class::Update, unit, view, found),
                Class::Update => self.look::<SPACE>(Class::Read, unit, view, found),
                Class::AtomicRead | Class::Write => {}
            }
        }
    }

    /// Records a plain write, which `store` makes at a moment when the memory holds the value of the
    /// last recorded one.
    #[inline(always)]
    pub fn write<const SPACE: usize, R>(
        &self,
        (offset, size): (u64, usize),
        view: &View,
        place: Place,
        found: &mut Conflicts,
        store: impl FnOnce() -> R,
    ) -> R {
        let units = self.units(offset, size);
        let writes = self.writes.get(units.clone()).unwrap_or_default();
        for (write, unit) in writes.iter().zip(units) {
            let last = unlocked(|| exchange::<SPACE>(write, LOCKED));
            if !view.follows::<SPACE>(last) {
                found.push((Class::Write, last));
            }
            self.look::<SPACE>(Class::Read, unit, view, found);
            self.look::<SPACE>(Class::AtomicRead, unit, view, found);
            self.look::<SPACE>(Class::Update, unit, view, found);
        }
        let result = store();
        writes.iter().for_each(|write| write.store(view.own | u64::from(place), Release));
        result
    }
}
