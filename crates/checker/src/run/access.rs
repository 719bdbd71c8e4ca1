//! Loads, stores and atomics. One that is out of bounds or to read-only memory is reported and not
//! made, and such a load gives zero.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use adamant_ir::{AtomicOp, Op, Space, Type, eval};
use adamant_runtime::device::Rule;
use strum::IntoEnumIterator;

use super::group::Group;
use super::objects::Object;
use super::ordering::Conflicting;
use super::races::{Class, GLOBAL, LOCAL};
use super::report::Use;
use super::storage::Datum;
use crate::abi::{self, Origin, PAYLOAD, Place, Site};
use crate::variables::Variables;

/// An access that the kernel asks for.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub class: Class,
    pub place: Place,
    pub pointer: u64,
    pub size: u64,
    pub align: u64,
    /// The pointer's.
    pub origin: Origin,
}

/// Bytes that lie inside an object.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub index: usize,
    pub object: &'a Object,
    pub offset: u64,
    /// A misaligned access does not cover whole units of a watch.
    is_watched: bool,
}

impl Target<'_> {
    fn address(self) -> u64 {
        self.object.start + self.offset
    }

    fn position(self) -> u64 {
        self.object.position + self.offset
    }

    /// Its watch, and where it lies in that.
    #[inline(always)]
    fn watch(self) -> Option<(usize, u64)> {
        let (watch, start) = self.object.watch.filter(|_| self.is_watched)?;
        Some((watch, start + self.offset))
    }
}

/// # Safety
/// The bytes must be readable. Other threads may be writing them, if the kernel has a race.
#[inline(always)]
unsafe fn read<const N: usize>(address: u64) -> u64 {
    let mut word = [0; 8];
    // SAFETY: the caller vouches for the source.
    unsafe { word.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, N) };
    u64::from_le_bytes(word)
}

/// # Safety
/// The bytes must be writable.
#[inline(always)]
unsafe fn write<const N: usize>(address: u64, bits: u64) {
    // SAFETY: the caller vouches for the destination.
    unsafe { (address as *mut u8).copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), N) };
}

const fn ones(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

impl<'a> Group<'a> {
    /// The target of an access that is plainly allowed.
    #[inline(always)]
    fn resolve_plain(&self, attempt: Attempt) -> Option<Target<'a>> {
        let index = (attempt.pointer >> abi::TAG_SHIFT) as usize;
        let object = self.launch.objects.all.get(index)?;
        let offset = (attempt.pointer & ((1 << abi::TAG_SHIFT) - 1)).wrapping_sub(object.start);
        let is_reading = matches!(attempt.class, Class::Read | Class::AtomicRead);
        let is_plain = offset < object.size
            && offset + attempt.size <= object.size
            && offset & (attempt.align - 1) | u64::from(attempt.origin) == 0
            && if is_reading { object.is_readable } else { object.is_writable };
        is_plain.then_some(Target { index, object, offset, is_watched: true })
    }

    #[inline(always)]
    pub fn resolve(&mut self, attempt: Attempt) -> Option<Target<'a>> {
        if let Some(target) = self.resolve_plain(attempt) {
            return Some(target);
        }
        // Only small values cross the call, so that the usual path keeps all of this in registers.
        let Attempt { class, place, pointer, size, align, origin } = attempt;
        let (index, is_watched) =
            self.resolve_doubtful(class, place, pointer, (size, align), origin)?;
        let (index, object) = (index as usize, &self.launch.objects.all[index as usize]);
        Some(Target { index, object, offset: abi::untagged(pointer) - object.start, is_watched })
    }

    /// Gives the object's index and whether the access is aligned, if it is to be made.
    #[cold]
    #[inline(never)]
    fn resolve_doubtful(
        &mut self,
        class: Class,
        place: Place,
        pointer: u64,
        (size, align): (u64, u64),
        origin: Origin,
    ) -> Option<(u32, bool)> {
        let attempt = Attempt { class, place, pointer, size, align, origin };
        self.charge();
        let index = self.launch.objects.find(attempt.pointer);
        let object = &self.launch.objects.all[index];
        let offset = abi::untagged(attempt.pointer).wrapping_sub(object.start);
        if attempt.origin != 0 {
            self.report_unset(attempt.place, attempt.origin, Use::Address);
        }
        if offset >= object.size || attempt.size > object.size - offset {
            if attempt.origin == 0 {
                self.report_bounds(attempt, index, offset as i64);
            }
            return None;
        }
        let is_aligned = offset.is_multiple_of(attempt.align);
        if !is_aligned {
            self.report_alignment(attempt.place, index, offset, attempt.align);
        }
        let target = Target { index, object, offset, is_watched: is_aligned };
        self.check_rules(attempt, target).then_some((index as u32, is_aligned))
    }

    /// Returns whether the access is to be made.
    fn check_rules(&mut self, attempt: Attempt, target: Target) -> bool {
        let writes = matches!(attempt.class, Class::Write | Class::Update);
        let restrictions = self.launch.request.restrictions.iter().filter(|restriction| {
            usize::from(Variables::argument(restriction.argument)) == target.index
                && restriction.addresses.start < target.address() + attempt.size
                && target.address() < restriction.addresses.end
        });
        let is_constant = target.object.space == Space::Constant;
        let mut is_made = true;
        for rule in restrictions.map(|it| it.rule).chain(is_constant.then_some(Rule::ReadOnly)) {
            let is_broken = match rule {
                Rule::ReadOnly | Rule::MappedForReading => writes,
                Rule::WriteOnly => !writes,
                Rule::MappedForWriting => true,
            };
            if is_broken {
                self.report_rule(attempt, target.index, rule);
                is_made &= rule != Rule::ReadOnly;
            }
        }
        is_made
    }

    /// What lies at a target, with no check.
    #[inline(always)]
    pub fn peek<const N: usize>(&mut self, target: Target) -> Datum {
        match target.object.space {
            Space::Private => self.item().private().storage.load::<N>(target.position()),
            Space::Local => self.kept.local.load::<N>(target.position()),
            // SAFETY: the target lies in a live object, and its position in that object's flags.
            _ => unsafe {
                let has_flags = target.object.position != 0;
                let unset = if has_flags { read::<N>(target.position()) ^ ones(N) } else { 0 };
                let origin = if unset == 0 { 0 } else { target.index as Origin | PAYLOAD };
                Datum { bits: read::<N>(target.address()), unset, origin }
            },
        }
    }

    /// A load, if there can be nothing to report or record.
    #[inline(always)]
    pub fn load_quietly<const N: usize>(
        &mut self,
        site: Site,
        pointer: u64,
        origin: Origin,
    ) -> Option<Datum> {
        let target = self.resolve_plain(attempt::<N>(Class::Read, site, pointer, origin))?;
        target.object.watch.is_none().then(|| self.peek::<N>(target))
    }

    /// Makes a store if there can be nothing to report or record, and returns whether it did.
    #[inline(always)]
    pub fn store_quietly<const N: usize>(
        &mut self,
        site: Site,
        pointer: u64,
        origin: Origin,
        datum: Datum,
    ) -> bool {
        let target = self.resolve_plain(attempt::<N>(Class::Write, site, pointer, origin));
        let private = target.filter(|target| target.object.space == Space::Private);
        private
            .map(|target| self.item().private().storage.store::<N>(target.position(), datum))
            .is_some()
    }

    #[inline(always)]
    pub fn load<const N: usize>(&mut self, site: Site, pointer: u64, origin: Origin) -> Datum {
        let attempt = attempt::<N>(Class::Read, site, pointer, origin);
        let Some(target) = self.resolve(attempt) else { return Datum::default() };
        if target.object.watch.is_some() {
            self.watch(attempt.class, attempt.place, target, N);
            if site.detail() & abi::VOLATILE != 0 {
                self.poll();
            }
        }
        self.peek::<N>(target)
    }

    /// Looks for races with any access but a plain write.
    #[inline(always)]
    fn watch(&mut self, class: Class, place: Place, target: Target, size: usize) {
        let Some((watch, offset)) = target.watch() else { return };
        let (view, found) = (&self.view, &mut self.conflicts);
        let space = if target.object.space == Space::Local {
            self.kept.local_watches[watch].share::<LOCAL>(
                class,
                (offset, size),
                view,
                place,
                found,
            );
            LOCAL
        } else {
            let watch = &self.launch.objects.global_watches[watch];
            watch.share::<GLOBAL>(class, (offset, size), view, place, found);
            GLOBAL
        };
        self.note_access(class, place, target, space, false);
    }

    #[inline(always)]
    fn note_access(
        &mut self,
        class: Class,
        place: Place,
        target: Target,
        space: usize,
        changes_nothing: bool,
    ) {
        self.has_accessed[space] = true;
        self.item().ordering.is_unfenced[space] = true;
        if !self.conflicts.is_empty() {
            let (object, address) = (target.index, target.address());
            self.settle_conflicts(Conflicting {
                class,
                place,
                object,
                space,
                address,
                changes_nothing,
            });
        }
    }

    #[inline(always)]
    pub fn store<const N: usize, const IS_POINTER: bool>(
        &mut self,
        site: Site,
        pointer: u64,
        origin: Origin,
        mut datum: Datum,
    ) {
        let place = site.place();
        let Some(target) = self.resolve(attempt::<N>(Class::Write, site, pointer, origin)) else {
            return;
        };
        let (old, space) = match (target.object.space, target.watch()) {
            (Space::Private, _) => {
                self.item().private().storage.store::<N>(target.position(), datum);
                return;
            }
            (Space::Local, None) => {
                self.kept.local.store::<N>(target.position(), datum);
                return;
            }
            (Space::Local, Some((watch, offset))) => {
                let store = || self.kept.local.store::<N>(target.position(), datum);
                let watch = &self.kept.local_watches[watch];
                (
                    watch.write::<LOCAL, _>(
                        (offset, N),
                        &self.view,
                        place,
                        &mut self.conflicts,
                        store,
                    ),
                    LOCAL,
                )
            }
            (_, watch) => {
                if datum.origin & PAYLOAD != 0 && !self.item().is_copying_union {
                    self.report_unset(place, datum.origin, Use::Store(target.index));
                }
                if IS_POINTER {
                    datum.bits = abi::untagged(datum.bits);
                }
                // SAFETY: the target lies in a live object that kernels may write.
                let store = || unsafe {
                    let old = read::<N>(target.address());
                    write::<N>(target.address(), datum.bits);
                    set_flags::<N>(target);
                    old
                };
                let Some((watch, offset)) = watch else {
                    store();
                    return;
                };
                let watch = &self.launch.objects.global_watches[watch];
                (
                    watch.write::<GLOBAL, _>(
                        (offset, N),
                        &self.view,
                        place,
                        &mut self.conflicts,
                        store,
                    ),
                    GLOBAL,
                )
            }
        };
        self.item().remember_write(target.address());
        self.note_access(Class::Write, place, target, space, old == datum.bits);
    }

    /// Gives the old value.
    pub fn atomic(
        &mut self,
        site: Site,
        pointer: u64,
        origin: Origin,
        operand: Datum,
        expected: u64,
    ) -> Datum {
        match site.detail() & abi::WIDE {
            0 => self.sized_atomic::<4>(site, pointer, origin, operand, expected),
            _ => self.sized_atomic::<8>(site, pointer, origin, operand, expected),
        }
    }

    fn sized_atomic<const N: usize>(
        &mut self,
        site: Site,
        pointer: u64,
        origin: Origin,
        operand: Datum,
        expected: u64,
    ) -> Datum {
        let (code, place) = (site.detail() & !abi::WIDE, site.place());
        self.charge();
        let op = AtomicOp::iter().nth(code as usize);
        let is_exchange = op == Some(AtomicOp::Exchange);
        let class = if code == abi::ATOMIC_LOAD { Class::AtomicRead } else { Class::Update };
        let size = N as u64;
        let target = self.resolve(Attempt { class, place, pointer, size, align: size, origin });
        let Some(target) = target else { return Datum::default() };
        let ty = if N == 4 { Type::I32 } else { Type::I64 };
        let updated = |old| match op.map(AtomicOp::binary) {
            Some(Some(op)) => eval::evaluate(&Op::Binary(op), ty, ty, &[old, operand.bits]),
            Some(None) => Some(operand.bits),
            None => (class == Class::Update && old == expected).then_some(operand.bits),
        };

        // The access is recorded before any other thread can see its effect and act on that.
        let address = target.address();
        self.acquire(address);
        self.watch(class, place, target, N);
        if class == Class::Update {
            self.release(address, if target.object.space == Space::Local { LOCAL } else { GLOBAL });
        }
        let mut old = self.peek::<N>(target);
        let spoiler = if is_exchange { operand.origin } else { operand.origin.max(old.origin) };
        if let Space::Private | Space::Local = target.object.space {
            let storage = match target.object.space {
                Space::Local => &mut self.kept.local,
                _ => &mut self.item().private().storage,
            };
            if let Some(bits) = updated(old.bits) {
                let unset = if spoiler == 0 { 0 } else { ones(N) };
                storage.store::<N>(target.position(), Datum { bits, unset, origin: spoiler });
            }
        } else {
            if class == Class::Update {
                // SAFETY: the target lies in a live object.
                unsafe { set_flags::<N>(target) };
                if spoiler & PAYLOAD != 0 {
                    self.report_unset(place, spoiler, Use::Store(target.index));
                }
            }
            // SAFETY: as above, and kernels may write it unless `updated` gives nothing.
            old.bits = unsafe { update::<N>(address, updated) };
            // Another thread may have set it between the two reads.
            if class == Class::AtomicRead && old.origin != 0 {
                old = Datum { bits: old.bits, ..self.peek::<N>(target) };
            }
        }
        if code == abi::COMPARE_EXCHANGE && spoiler != 0 && target.object.space == Space::Local {
            self.report_unset(place, spoiler, Use::Branch);
        }
        self.acquire(address);
        if updated(old.bits).is_none_or(|new| new == old.bits) {
            self.poll();
        }
        old
    }
}

#[inline(always)]
fn attempt<const N: usize>(class: Class, site: Site, pointer: u64, origin: Origin) -> Attempt {
    let align = u64::from(site.detail() & !abi::VOLATILE) + 1;
    Attempt { class, place: site.place(), pointer, size: N as u64, align, origin }
}

/// # Safety
/// The target must lie in a live object in global memory.
#[inline(always)]
unsafe fn set_flags<const N: usize>(target: Target) {
    if target.object.position != 0 {
        // SAFETY: the object has a flag for each of its bytes.
        unsafe { write::<N>(target.position(), u64::MAX) };
    }
}

/// Replaces a word by what `updated` gives for it, if anything, and gives the old one.
///
/// # Safety
/// The word must be readable, and writable if it is to change.
unsafe fn update<const N: usize>(address: u64, updated: impl Fn(u64) -> Option<u64>) -> u64 {
    // SAFETY: the caller vouches for the word, and it is used as an atomic only if it is aligned.
    unsafe {
        if !address.is_multiple_of(N as u64) {
            let old = read::<N>(address);
            updated(old).into_iter().for_each(|new| write::<N>(address, new));
            old
        } else if N == 4 {
            let updated = |old: u32| updated(old.into()).map(|new| new as u32);
            let (Ok(old) | Err(old)) =
                AtomicU32::from_ptr(address as _).fetch_update(SeqCst, SeqCst, updated);
            old.into()
        } else {
            let (Ok(old) | Err(old)) =
                AtomicU64::from_ptr(address as _).fetch_update(SeqCst, SeqCst, updated);
            old
        }
    }
}
