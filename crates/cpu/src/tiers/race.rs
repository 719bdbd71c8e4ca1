//! Times two pieces of code against each other within real launches.
//!
//! Each range of work-groups is cut in two, and each code runs one half. Neighbouring groups do
//! like work on a machine in a like state, so the pairs stay fair where whole launches would not.

use std::ops::Range;
use std::time::Instant;

use adamant_runtime::sync::Mutex;

const FEWEST_LAPS: usize = 24;
const MOST_LAPS: usize = 400;
/// A rival that takes twice the time in each of this many first laps is out.
const ROUT_LAPS: usize = 4;

/// The nanoseconds that the holder and the rival took for the same number of groups.
type Lap = [f64; 2];

#[derive(Default)]
pub(crate) struct Race {
    laps: Mutex<Vec<Lap>>,
}

impl Race {
    /// Runs some groups, in pieces of `each`. `run` is told whether to use the rival's code.
    pub fn run<E>(
        &self,
        groups: Range<u64>,
        each: u64,
        mut run: impl FnMut(bool, Range<u64>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (laps, is_over) = {
            let laps = self.laps.lock();
            (laps.len(), laps.len() >= MOST_LAPS || is_rout(&laps))
        };
        let middle = (groups.end - groups.start) / each / 2 * each;
        if middle == 0 || is_over {
            return run(false, groups);
        }
        let middle = groups.start + middle;
        let mut lap = Lap::default();
        // The second half may find data in the cache, so they take turns to go first.
        for (half, side) in [groups.start..middle, middle..groups.end].into_iter().zip(laps..) {
            let (start, share) = (
                Instant::now(),
                (half.end - half.start) as f64 / (groups.end - groups.start) as f64,
            );
            run(side % 2 == 1, half)?;
            lap[side % 2] = start.elapsed().as_nanos().max(1) as f64 / share;
        }
        self.laps.lock().push(lap);
        Ok(())
    }

    /// The rival's time over the holder's, once there have been enough laps.
    pub fn result(&self) -> Option<f64> {
        ratio(&mut self.laps.lock())
    }
}

fn is_rout(laps: &[Lap]) -> bool {
    laps.len() >= ROUT_LAPS && laps.iter().all(|[holder, rival]| *rival > 2.0 * holder)
}

/// The most one-sided laps are left out: a thread may have been interrupted in them.
fn ratio(laps: &mut [Lap]) -> Option<f64> {
    laps.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    let kept = &laps[laps.len() / 8..laps.len() - laps.len() / 8];
    let [holder, rival] = [0, 1].map(|side| kept.iter().map(|lap| lap[side]).sum::<f64>());
    (laps.len() >= FEWEST_LAPS || is_rout(laps)).then(|| rival / holder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_runs_once_and_both_codes_get_whole_pieces() {
        let (race, mut runs) = (Race::default(), Vec::new());
        for groups in [0..12, 12..20, 20..27] {
            let note = |is_rival, half| {
                runs.push((is_rival, half));
                Ok::<_, ()>(())
            };
            race.run(groups, 4, note).unwrap();
        }
        let expected =
            [(false, 0..4), (true, 4..12), (true, 12..16), (false, 16..20), (false, 20..27)];
        assert_eq!(runs, expected);
        assert_eq!(race.result(), None);
    }

    #[test]
    fn a_far_slower_rival_stops_running_early() {
        let race = Race::default();
        race.laps.lock().extend([[100.0, 900.0]; ROUT_LAPS]);
        let refuse_rival = |is_rival, _| if is_rival { Err(()) } else { Ok(()) };
        assert_eq!(race.run(0..16, 4, refuse_rival), Ok(()));
        assert_eq!(race.result(), Some(9.0));

        race.laps.lock()[1] = [100.0, 120.0];
        assert_eq!(race.result(), None);
    }

    #[test]
    fn an_interruption_does_not_decide_a_race() {
        let mut laps = vec![[100.0, 50.0]; FEWEST_LAPS];
        laps[3][1] = 1e6;
        assert_eq!(ratio(&mut laps), Some(0.5));
    }
}
