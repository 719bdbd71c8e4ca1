//! A bound on the work that a compile may do, for compiles that run in the host's process.
//!
//! Some programs make the best known algorithms take quadratic time or room: a thousand variables
//! that meet at a thousand joins need a million block parameters. So whatever grows a function, or
//! walks over one repeatedly, counts its steps here. Unlike a clock, that gives the same verdict
//! on every machine.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

/// The steps that it takes to make an instruction, a block or a block's parameter. One step is
/// about a look at one of them.
pub const MAKING: u64 = 16;

thread_local! {
    static STEPS_LEFT: Cell<u64> = const { Cell::new(u64::MAX) };
}

struct Exhausted;

/// Runs `work`, and gives it up if it takes more than so many steps. What it was changing is then
/// left half done.
pub fn within<R>(steps: u64, work: impl FnOnce() -> R) -> Option<R> {
    let outer = STEPS_LEFT.replace(steps);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    STEPS_LEFT.set(outer);
    match result {
        Ok(result) => Some(result),
        Err(payload) if payload.is::<Exhausted>() => None,
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// Counts steps against the innermost [`within`], if there is one.
pub fn spend(steps: u64) {
    let left = STEPS_LEFT.with(|left| left.replace(left.get().saturating_sub(steps)));
    if left < steps {
        panic::resume_unwind(Box::new(Exhausted));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_given_up_at_its_limit_and_other_panics_pass() {
        let ten = || (0..10).for_each(|_| spend(1));
        assert_eq!((within(10, ten), within(9, ten)), (Some(()), None));
        assert_eq!(within(10, || (within(0, ten), ten())), Some((None, ())));
        assert!(panic::catch_unwind(|| within(1, || panic!("a fault"))).is_err());
    }
}
