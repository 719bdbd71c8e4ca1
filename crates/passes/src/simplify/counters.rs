//! Bounds on the counters of loops.

use adamant_ir::{BinaryOp, Block, Compare, Function, Op, Terminator, Value};

use super::range::Bounds;
use crate::analysis::loops::Loops;

/// The bounds of a header's parameter that starts within `start` and counts up to a limit.
/// `outer` gives the bounds of values from before the loop.
pub fn bounds(
    function: &Function,
    loops: &Loops,
    (header, index): (Block, usize),
    start: Bounds,
    outer: impl Fn(Value) -> Option<Bounds>,
) -> Option<Bounds> {
    let (counter, ty) =
        (function.blocks[header].params[index], function.ty(function.blocks[header].params[index]));
    let (source, next) = loops.back_edge(function, header, index)?;
    let added = function.producer(next).filter(|inst| inst.op == Op::Binary(BinaryOp::Add))?;
    let step = i128::from(ty.signed(function.as_const(added.args[1])?));
    (added.args[0] == counter && step > 0).then_some(())?;

    // Every way round passes the header's test, and that of the back edge's own block.
    [header, source].into_iter().find_map(|block| {
        let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else {
            return None;
        };
        let test =
            function.producer(*condition).filter(|_| !loops.contains(header, edges[1].block))?;
        let (&Op::Compare(op), &[tested, limit]) = (&test.op, &test.args[..]) else { return None };
        let limit = outer(limit).unwrap_or(Bounds::of_type(ty));
        let passing = match op {
            Compare::SLt => limit.high - 1,
            Compare::SLe => limit.high,
            Compare::ULt if limit.is_natural() => limit.high - 1,
            _ => return None,
        };
        let [highest, highest_sum] = match tested {
            _ if tested == counter => [passing + step; 2],
            _ if tested == next => [passing, start.high.max(passing) + step],
            _ => return None,
        };
        let wraps = highest_sum > Bounds::of_type(ty).high;
        (!wraps).then(|| Bounds::new(start.low, start.high.max(highest)))
    })
}
