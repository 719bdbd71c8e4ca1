//! The device's threads, and how they share out numbered pieces of work.
//!
//! The calling thread starts alone, and calls for help only when enough is left to repay that. The
//! rest is then cut into one share for each thread. A thread takes ranges from its own share, and
//! from the others' when that is empty, so no counter is contended until the end. Each helper wakes
//! two more, and the caller never waits for one that has not arrived.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use adamant_runtime::device::DeviceError;

use crate::linux;
use crate::scratch::Scratch;

/// Work that will take less than this many nanoseconds is not worth a hand-off.
const HAND_OFF_NANOS: u64 = 30_000;

/// The time that one range should take: long beside the cost of taking it, short beside a compile.
pub(crate) const RANGE_NANOS: u64 = 100_000;

/// How long a thread looks for news before it sleeps.
const SPIN: Duration = Duration::from_micros(30);

/// Does some consecutive pieces.
pub(crate) type Work<'a> = dyn Fn(Range<u64>, &mut Scratch) -> Result<(), DeviceError> + Sync + 'a;

/// A thread for each compute unit but the first. None starts until it is needed.
pub(crate) struct Pool {
    helpers: Box<[Helper]>,
}

impl Pool {
    pub fn new(compute_units: u32) -> Self {
        Self { helpers: (1..compute_units).map(|_| Helper::default()).collect() }
    }

    /// The caller stands for the first of these compute units.
    pub fn crew(&'static self, units: Range<u32>) -> Crew {
        let helpers = &self.helpers[units.start as usize..units.end as usize - 1];
        Crew { helpers, scratch: Scratch::default() }
    }
}

/// A calling thread, and the helpers that it may use while they are idle.
pub(crate) struct Crew {
    helpers: &'static [Helper],
    pub scratch: Scratch,
}

impl Crew {
    pub fn threads(&self) -> u64 {
        self.helpers.len() as u64 + 1
    }

    /// Does pieces `0..count`, each once, unless one fails. `pace` is a guess at the nanoseconds
    /// that one takes; the result is what they did take.
    pub fn run(&mut self, count: u64, pace: u64, work: &Work) -> Result<u64, DeviceError> {
        let mut meter = Meter::new(pace);
        // The guess may be far too low, and the first range must not hold up the others for long.
        let mut most = count.div_ceil(4 * self.threads());
        let mut done = 0;
        while done < count {
            let left = count - done;
            if self.threads().min(left) > 1 && meter.pace.saturating_mul(left) >= HAND_OFF_NANOS {
                self.share(done..count, &mut meter, work)?;
                break;
            }
            let end = done + meter.range_length().min(most).min(left);
            meter.measure(done..end, &mut self.scratch, work)?;
            (done, most) = (end, most.saturating_mul(8));
        }
        Ok(meter.average())
    }

    fn share(
        &mut self,
        pieces: Range<u64>,
        meter: &mut Meter,
        work: &Work,
    ) -> Result<(), DeviceError> {
        let count = pieces.end - pieces.start;
        let seats = self.threads().min(count);
        let bound = |seat: u64| pieces.start + count / seats * seat + (count % seats).min(seat);
        let share = |seat| Share { next: bound(seat).into(), end: bound(seat + 1) };
        let job = Job {
            work,
            shares: (0..seats).map(share).collect(),
            pace: meter.pace,
            helpers: self.helpers,
            owner: thread::current(),
            invited: AtomicUsize::new(0),
            arrived: AtomicUsize::new(0),
            holders: AtomicUsize::new(0),
            failure: OnceLock::new(),
        };
        job.take_part(0, meter, &mut self.scratch);
        self.helpers.iter().for_each(|helper| helper.withdraw(&job));
        wait_until(|| (job.holders.load(Acquire) == 0).then_some(()));
        job.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Spins briefly, then sleeps between unparkings, until `poll` gives something.
fn wait_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        if start.elapsed() < SPIN { std::hint::spin_loop() } else { thread::park() }
    }
}

/// Times one thread's ranges, to size the next.
struct Meter {
    /// Nanoseconds for each piece of the last range.
    pace: u64,
    nanos: u64,
    pieces: u64,
}

impl Meter {
    fn new(pace: u64) -> Self {
        Self { pace, nanos: 0, pieces: 0 }
    }

    fn range_length(&self) -> u64 {
        RANGE_NANOS.div_ceil(self.pace.max(1))
    }

    fn measure(
        &mut self,
        range: Range<u64>,
        scratch: &mut Scratch,
        work: &Work,
    ) -> Result<(), DeviceError> {
        let (start, count) = (Instant::now(), range.end - range.start);
        work(range, scratch)?;
        let nanos = start.elapsed().as_nanos() as u64;
        self.pace = nanos.div_ceil(count);
        self.nanos += nanos;
        self.pieces += count;
        Ok(())
    }

    fn average(&self) -> u64 {
        if self.pieces == 0 { self.pace } else { self.nanos.div_ceil(self.pieces) }
    }
}

/// The pieces of one thread's share that nobody has taken, on a cache line of their own.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

impl Share {
    /// Ranges shrink towards the end, so that threads finish together.
    fn take(&self, most: u64) -> Option<Range<u64>> {
        let after = |next: u64| next + (self.end - next).div_ceil(4).min(most);
        let advance = |next| (next < self.end).then(|| after(next));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..after(start))
    }
}

/// It lives on its owner's stack, which waits until no helper holds it.
struct Job<'a> {
    work: &'a Work<'a>,
    shares: Vec<Share>,
    pace: u64,
    helpers: &'static [Helper],
    owner: Thread,
    invited: AtomicUsize,
    arrived: AtomicUsize,
    /// The helpers that are working on it or have it in their mailbox.
    holders: AtomicUsize,
    failure: OnceLock<DeviceError>,
}

impl Job<'_> {
    fn take_part(&self, seat: usize, meter: &mut Meter, scratch: &mut Scratch) {
        let (before, from_own) = self.shares.split_at(seat);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for share in from_own.iter().chain(before) {
                while self.failure.get().is_none()
                    && let Some(range) = share.take(meter.range_length())
                {
                    self.invite();
                    self.invite();
                    meter.measure(range, scratch, self.work)?;
                }
            }
            Ok(())
        }));
        let panicked = |_| Err(DeviceError::Failed("internal error in the CPU device".into()));
        if let Err(error) = outcome.unwrap_or_else(panicked) {
            _ = self.failure.set(error);
        }
    }

    /// Gives the job to one more helper, if it has a free seat and one is idle.
    fn invite(&self) {
        let claim = |invited| (invited + 1 < self.shares.len()).then_some(invited + 1);
        let Ok(index) = self.invited.fetch_update(Relaxed, Relaxed, claim) else { return };
        self.holders.fetch_add(1, Relaxed);
        let (before, from_likeliest) = self.helpers.split_at(index);
        if !from_likeliest.iter().chain(before).any(|helper| helper.offer(self)) {
            self.holders.fetch_sub(1, Relaxed);
            self.invited.fetch_sub(1, Relaxed);
        }
    }

    fn address(&self) -> *mut Job<'static> {
        ptr::from_ref(self).cast_mut().cast()
    }
}

const IDLE: *mut Job<'static> = ptr::null_mut();
const BUSY: *mut Job<'static> = ptr::dangling_mut();

#[derive(Default)]
#[repr(align(128))]
struct Helper {
    /// [`IDLE`], [`BUSY`], or a job that the thread has yet to take.
    mailbox: AtomicPtr<Job<'static>>,
    /// None if the system refused to start it.
    thread: OnceLock<Option<Thread>>,
}

impl Helper {
    fn offer(&'static self, job: &Job) -> bool {
        let start = || linux::spawn("adamant-cpu", || self.serve()).ok();
        if self.mailbox.load(Relaxed) == IDLE
            && let Some(thread) = self.thread.get_or_init(start)
            && self.mailbox.compare_exchange(IDLE, job.address(), AcqRel, Relaxed).is_ok()
        {
            thread.unpark();
            return true;
        }
        false
    }

    fn withdraw(&self, job: &Job) {
        if self.mailbox.compare_exchange(job.address(), IDLE, Relaxed, Relaxed).is_ok() {
            job.holders.fetch_sub(1, Relaxed);
        }
    }

    fn serve(&self) {
        let mut scratch = Scratch::default();
        let accept = |job| (job != IDLE).then_some(BUSY);
        loop {
            let job = wait_until(|| self.mailbox.fetch_update(Acquire, Relaxed, accept).ok());
            // SAFETY: this thread is one of the job's holders, so its owner keeps it alive.
            let (owner, holders) = unsafe {
                let job = &*job;
                let seat = job.arrived.fetch_add(1, Relaxed) + 1;
                job.take_part(seat, &mut Meter::new(job.pace), &mut scratch);
                (job.owner.clone(), &job.holders)
            };
            self.mailbox.store(IDLE, Release);
            if holders.fetch_sub(1, Release) == 1 {
                owner.unpark();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicU8;

    use super::*;

    fn pool(threads: u32) -> &'static Pool {
        Box::leak(Box::new(Pool::new(threads)))
    }

    #[test]
    fn each_piece_is_done_once_while_crews_compete() {
        let pool = pool(5);
        let crew_checks = |units: Range<u32>| {
            let mut crew = pool.crew(units);
            for (count, pace) in (1..200).map(|n| (n * n % 1013 + 1, [1, 500, RANGE_NANOS][n % 3]))
            {
                let visits: Vec<_> = (0..count).map(|_| AtomicU8::new(0)).collect();
                let visit = |piece: u64| _ = visits[piece as usize].fetch_add(1, Relaxed);
                let work = |range: Range<u64>, _: &mut Scratch| {
                    range.for_each(visit);
                    Ok(())
                };
                crew.run(count as u64, pace, &work).unwrap();
                assert!(visits.iter().all(|visits| visits.load(Relaxed) == 1));
            }
        };
        thread::scope(|scope| {
            for units in [0..5, 0..5, 1..4, 4..5] {
                scope.spawn(|| crew_checks(units));
            }
        });
    }

    #[test]
    fn long_pieces_get_every_thread() {
        let (meeting, met) = (Barrier::new(7), AtomicU8::new(0));
        let work = |_: Range<u64>, _: &mut Scratch| {
            meeting.wait();
            met.fetch_add(1, Relaxed);
            Ok(())
        };
        pool(7).crew(0..7).run(7, RANGE_NANOS, &work).unwrap();
        assert_eq!(met.into_inner(), 7);
    }

    #[test]
    fn one_piece_starts_no_thread() {
        let pool = pool(4);
        pool.crew(0..4).run(1, RANGE_NANOS, &|_, _| Ok(())).unwrap();
        assert!(pool.helpers.iter().all(|helper| helper.thread.get().is_none()));
    }

    #[test]
    fn a_failure_ends_the_work_and_not_the_pool() {
        let mut crew = pool(3).crew(0..3);
        let failing = crew.run(u64::MAX, RANGE_NANOS, &|_, _| Err(DeviceError::OutOfMemory));
        assert_eq!(failing, Err(DeviceError::OutOfMemory));
        assert!(crew.run(100, RANGE_NANOS, &|_, _| Ok(())).is_ok());
    }
}
