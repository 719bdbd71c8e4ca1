//! The functions that instrumented code calls, as [`Hook`] describes them.
#![allow(unsafe_code)]

use super::fibres::suspend;
use super::group::{Group, Meeting, State};
use super::storage::Datum;
use crate::abi::{Hook, Origin, Site, Tag};

/// A hook that returns within the work-item's turn.
macro_rules! hook {
    (|$group:ident, $site:pat_param $(, $operand:ident)*| $body:expr) => {{
        extern "C" fn hook($group: &mut Group, $site: Site $(, $operand: u64)*) -> u64 {
            Cell::cell($body)
        }
        hook as *const ()
    }};
}

trait Cell {
    fn cell(self) -> u64;
}

impl Cell for () {
    fn cell(self) -> u64 {
        0
    }
}

impl Cell for u64 {
    fn cell(self) -> u64 {
        self
    }
}

pub fn hook_address(hook: Hook) -> u64 {
    let function = match hook {
        Hook::Load1 => load::<1> as *const (),
        Hook::Load2 => load::<2> as *const (),
        Hook::Load4 => load::<4> as *const (),
        Hook::Load8 => load::<8> as *const (),
        Hook::Store1 => store::<1, false> as *const (),
        Hook::Store2 => store::<2, false> as *const (),
        Hook::Store4 => store::<4, false> as *const (),
        Hook::Store8 => store::<8, false> as *const (),
        Hook::StorePointer => store::<8, true> as *const (),
        Hook::Pause => pause as *const (),
        Hook::Barrier => barrier as *const (),
        Hook::Shuffle => shuffle as *const (),
        Hook::Atomic => hook!(|group, site, pointer, origins, bits, expected| {
            let operand = stored(origins, bits, 0);
            let old = group.atomic(site, pointer, origins as Origin, operand, expected);
            group.give(old)
        }),
        Hook::Reset => hook!(|group, site| group.begin_life(site.detail() as Tag, false)),
        Hook::Unset => hook!(|group, site| group.begin_life(site.detail() as Tag, true)),
        Hook::Fault => hook!(|group, site, a, b, c| group.report_fault(site, [a, b, c])),
        Hook::Flags => hook!(|group, _, flags| group.item().flags = Some(flags)),
        Hook::Order => hook!(|group, _, order, scope| group.set_order(order, scope)),
        Hook::Fence => hook!(|group, _, flags, order| group.fence(flags, order)),
        Hook::UnionCopy => hook!(|group, _, inside| group.item().is_copying_union = inside != 0),
        Hook::Copy => hook!(|group, site, digest| group.begin_copy(site.place(), digest)),
        Hook::Wait => hook!(|group, _| group.item().unfinished_copy = None),
        Hook::Image => hook!(|group, site, image, sampler, xy, z| {
            group.check_texel(site, image, sampler, [xy as u32, (xy >> 32) as u32, z as u32])
        }),
        Hook::Print => hook!(|group, site, format, cells| {
            group.print(site.place(), format, cells).unwrap_or(-1) as u64
        }),
    };
    function as u64
}

impl Group<'_> {
    #[inline(always)]
    fn give(&mut self, datum: Datum) -> u64 {
        (self.registers.unset, self.registers.origin) = (datum.unset, datum.origin.into());
        datum.bits
    }
}

/// Most accesses need few registers, so the rest have a function of their own.
extern "C" fn load<const N: usize>(
    group: &mut Group,
    site: Site,
    pointer: u64,
    origin: u64,
) -> u64 {
    #[inline(never)]
    extern "C" fn rest<const N: usize>(
        group: &mut Group,
        site: Site,
        pointer: u64,
        origin: u64,
    ) -> u64 {
        let datum = group.load::<N>(site, pointer, origin as Origin);
        group.give(datum)
    }
    match group.load_quietly::<N>(site, pointer, origin as Origin) {
        Some(datum) => group.give(datum),
        None => rest::<N>(group, site, pointer, origin),
    }
}

extern "C" fn store<const N: usize, const IS_POINTER: bool>(
    group: &mut Group,
    site: Site,
    pointer: u64,
    origins: u64,
    bits: u64,
    unset: u64,
) -> u64 {
    #[inline(never)]
    extern "C" fn rest<const N: usize, const IS_POINTER: bool>(
        group: &mut Group,
        site: Site,
        pointer: u64,
        origins: u64,
        bits: u64,
        unset: u64,
    ) -> u64 {
        group.store::<N, IS_POINTER>(
            site,
            pointer,
            origins as Origin,
            stored(origins, bits, unset),
        );
        0
    }
    match group.store_quietly::<N>(site, pointer, origins as Origin, stored(origins, bits, unset)) {
        true => 0,
        false => rest::<N, IS_POINTER>(group, site, pointer, origins, bits, unset),
    }
}

#[inline(always)]
fn stored(origins: u64, bits: u64, unset: u64) -> Datum {
    Datum { bits, unset, origin: (origins >> 16) as Origin }
}

unsafe extern "C" fn pause(group: *mut Group, site: Site) -> u64 {
    // SAFETY: instrumented code passes its group, on its own fibre.
    unsafe {
        (*group).pause(site.place());
        suspend(group, State::Ready);
    }
    0
}

unsafe extern "C" fn barrier(group: *mut Group, site: Site) -> u64 {
    // SAFETY: as above.
    unsafe {
        let flags = (*group).item().flags.take().or(Some(site.detail().into()));
        suspend(group, State::AtBarrier(Meeting { place: site.place(), flags }));
    }
    0
}

unsafe extern "C" fn shuffle(
    group: *mut Group,
    site: Site,
    bits: u64,
    origin: u64,
    lane: u64,
) -> u64 {
    // SAFETY: as above.
    unsafe {
        let item = (*group).item();
        item.shuffled = (Datum { bits, unset: 0, origin: origin as Origin }, lane);
        let flags = item.flags.take();
        suspend(group, State::AtShuffle(Meeting { place: site.place(), flags }));
        let received = (*group).item().shuffled.0;
        (*group).give(received)
    }
}
