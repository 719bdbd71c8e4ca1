//! Makes several trips of a short loop at once, so that their loads are in flight together.

use adamant_ir::{Function, Op};

use crate::canonical::close_loops;
use crate::counted::Counted;
use crate::dead::remove_dead;

/// The copies of a body may have this many instructions for each trip that is asked for.
const INSTRUCTIONS_EACH: usize = 60;

pub fn unroll(function: &mut Function, trips: usize) {
    let loops = close_loops(function);
    let plan = |header| {
        let counted = Counted::new(function, &loops, header)?;
        // Work-items that wait for each other must stay in one copy of the loop.
        let waits =
            |op: &Op| matches!(op, Op::Barrier(_) | Op::SubGroupShuffle | Op::ActiveShuffle);
        counted.insts(function).all(|inst| !waits(&inst.op)).then_some(())?;
        let fitting = trips * INSTRUCTIONS_EACH / counted.insts(function).count().max(1);
        (fitting.min(trips) >= 2).then(|| (counted, trips.min(1 << fitting.ilog2())))
    };
    let found: Vec<_> = loops.headers().filter_map(plan).collect();
    found.iter().for_each(|(counted, trips)| counted.unroll(function, *trips));
    remove_dead(function);
}
