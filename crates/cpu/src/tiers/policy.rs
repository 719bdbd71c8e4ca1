//! When optimised code is worth asking for and waiting for, and how many variants a kernel gets.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use adamant_passes::traits::Traits;
use adamant_passes::variant::Variant;

use crate::pool::RANGE_NANOS;

/// A kernel is optimised once it has been launched this often, or has run for this long.
const HOT_LAUNCHES: u64 = 8;
const HOT_NANOS: u64 = 2_000_000;

/// About how many times longer a work-item takes on the interpreter than on the baseline.
pub(super) const INTERPRETER_SLOWDOWN: u64 = 200;

/// The trips assumed of a kernel's loops before it has run.
const ASSUMED_TRIPS: u64 = 16;

/// About what the worker takes: to start, and for each unoptimised instruction.
const WORKER_START_NANOS: u64 = 40_000_000;
const WORKER_INSTRUCTION_NANOS: u64 = 30_000;

/// About what it takes to make an object again, and for each of its bytes.
const RECOMPILE_NANOS: u64 = 5_000_000;
const RECOMPILE_BYTE_NANOS: u64 = 5_000;

/// Optimised code runs for this long before it is tuned.
const TUNING_START_NANOS: u64 = 80_000_000;
/// Compiles for tuning may take two thirds of a kernel's running time up to this much, and an
/// eighth of it besides.
const TUNING_GRANT_NANOS: u64 = 400_000_000;

/// Up to this many variants are specialised on everything, and up to the next on images and samplers.
const SPECIFIC_VARIANTS: usize = 8;
const GENERAL_VARIANTS: usize = 16;

/// A guess at a work-item's time on the baseline. Most unoptimised instructions cost nothing.
pub(super) fn guess_item_nanos(traits: &Traits) -> u64 {
    let trips = if traits.has_loop { ASSUMED_TRIPS } else { 1 };
    (traits.size * trips).div_ceil(16)
}

/// A loop that has never run may take any time, so its groups are shared out from the start.
pub(super) fn first_group_pace(traits: &Traits, group_items: u64) -> u64 {
    let least = if traits.has_loop { RANGE_NANOS } else { 0 };
    (guess_item_nanos(traits) * group_items).max(least)
}

pub(super) fn deserves_optimising(launches: u64, baseline_nanos: u64) -> bool {
    launches >= HOT_LAUNCHES || baseline_nanos >= HOT_NANOS
}

/// How long a launch that should take `baseline_nanos` waits for optimised code. A launch that
/// starts without it takes cores from the worker, and a long group never switches.
pub(super) fn patience(traits: &Traits, baseline_nanos: u64) -> Option<Duration> {
    let compile_nanos = WORKER_START_NANOS + traits.size * WORKER_INSTRUCTION_NANOS;
    (baseline_nanos > compile_nanos)
        .then(|| Duration::from_nanos(baseline_nanos.min(4 * compile_nanos)))
}

/// How long a thread may stand aside in a launch of this age, whose end it can hold up as long.
pub(super) fn pause(age: Duration) -> Option<Duration> {
    let hot = Duration::from_nanos(HOT_NANOS);
    (age >= hot).then(|| hot.min(age / 4))
}

pub(super) fn recompile_nanos(object_bytes: usize) -> u64 {
    RECOMPILE_NANOS + object_bytes as u64 * RECOMPILE_BYTE_NANOS
}

/// Whether launches that have taken `nanos` justify one more compile.
pub(super) fn is_hot(nanos: u64, compile_nanos: u64, compiles_so_far: usize) -> bool {
    2 * nanos >= compile_nanos * (compiles_so_far as u64 + 1)
}

/// The time that a kernel has run optimised, and that has been spent on tuning it.
#[derive(Default)]
pub(super) struct Budget {
    earned: AtomicU64,
    spent: AtomicU64,
}

impl Budget {
    pub fn earn(&self, nanos: u64) {
        self.earned.fetch_add(nanos, Relaxed);
    }

    /// Takes out the time of a compile, if there is that much.
    pub fn spend(&self, nanos: u64) -> bool {
        let earned = self.earned.load(Relaxed);
        let allowed = earned / 8 + (earned / 3 * 2).min(TUNING_GRANT_NANOS);
        let charge = |spent: u64| Some(spent + nanos).filter(|&total| total <= allowed);
        earned >= TUNING_START_NANOS && self.spent.fetch_update(Relaxed, Relaxed, charge).is_ok()
    }
}

/// Only what makes code much smaller: image formats and samplers.
pub(super) fn general(variant: &Variant) -> Variant {
    Variant { arguments: variant.arguments.clone(), ..Variant::default() }
}

/// The entry for a launch with these facts. As the list fills, new entries claim less, so that a
/// kernel whose launches keep changing is not compiled for ever.
pub(super) fn find_or_add<T>(
    list: &mut Vec<Arc<T>>,
    wanted: &Variant,
    variant_of: fn(&T) -> &Variant,
    make: impl FnOnce(Variant) -> T,
) -> Arc<T> {
    let find = |variant: &Variant| list.iter().find(|entry| variant_of(entry) == variant).cloned();
    if let Some(entry) = find(wanted) {
        return entry;
    }
    let variant = match general(wanted) {
        _ if list.len() < SPECIFIC_VARIANTS => wanted.clone(),
        general if list.len() < GENERAL_VARIANTS || find(&general).is_some() => general,
        _ => Variant::default(),
    };
    find(&variant).unwrap_or_else(|| {
        let entry = Arc::new(make(variant));
        list.push(entry.clone());
        entry
    })
}

#[cfg(test)]
mod tests {
    use adamant_passes::variant::Known;

    use super::*;

    #[test]
    fn tuning_takes_a_small_share_of_a_long_run() {
        const MILLISECOND: u64 = 1_000_000;
        let budget = Budget::default();
        let mut compiles = (0..80_000).map(|_| {
            budget.earn(MILLISECOND);
            budget.spend(10 * MILLISECOND)
        });
        assert_eq!(compiles.position(|granted| granted), Some(79));
        assert_eq!(compiles.filter(|&granted| granted).count() + 1, 1040);
    }

    #[test]
    fn variants_are_bounded_and_never_claim_too_much() {
        let mut list = Vec::new();
        for number in (1..200).chain(1..200) {
            let arguments = vec![(0, Known::Bits(u64::from(number % 40)))];
            let wanted =
                Variant { local_size: Some([number, 1, 1]), arguments, ..Variant::default() };
            let found = find_or_add(&mut list, &wanted, |variant| variant, |variant| variant);
            assert_eq!(*found == wanted, number as usize <= SPECIFIC_VARIANTS);
            assert!([general(&wanted), wanted, Variant::default()].contains(&found));
        }
        assert_eq!(list.len(), GENERAL_VARIANTS + 1);
    }
}
