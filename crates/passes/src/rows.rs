//! Speeds up loops in which each work-item walks along a row of its own.
//!
//! Such a loop gathers one element from each row on every trip. With several trips side by side,
//! the vectoriser can instead load 16 bytes of each row and transpose them.

use adamant_ir::{Function, InstData, Op, Space, Value};

use crate::addresses::Sum;
use crate::analysis::pointers::access;
use crate::canonical::close_loops;
use crate::counted::Counted;
use crate::dead::remove_dead;
use crate::vectorise::{Packing, ROW_BYTES, Shapes};

/// The most instructions that the copies of one loop's body may have together.
const MOST_INSTRUCTIONS: usize = 400;

/// Puts before each such loop one that makes several trips at once. Returns whether it found any.
pub fn unroll_row_walks(function: &mut Function, packing: Packing) -> bool {
    let loops = close_loops(function);
    let shapes = Shapes::of_kernel(function, &loops, packing);
    let worthwhile = |header| {
        let counted = Counted::new(function, &loops, header)?;
        trips_in_row(&counted, function, &shapes).map(|trips| (counted, trips))
    };
    let found: Vec<_> = loops.headers().filter_map(worthwhile).collect();
    found.iter().for_each(|(counted, trips)| counted.unroll(function, *trips));
    remove_dead(function);
    !found.is_empty()
}

/// The trips that it takes to walk along 16 bytes of a row, if that is what some access does.
fn trips_in_row(counted: &Counted, function: &Function, shapes: &Shapes) -> Option<usize> {
    (1..=16).contains(&function.as_const(counted.step)?).then_some(())?;
    let params = &function.blocks[counted.blocks[0]].params;
    let step_of = |(value, factor): (Value, i32)| {
        let step = counted.steps[params.iter().position(|&param| param == value)?]?;
        let step = function.ty(step).signed(function.as_const(step)?);
        Some(step.wrapping_mul(factor.into()))
    };
    let trips = |(pointer, _): (Value, _)| {
        let is_far = shapes.of(pointer).lanes.likely().is_none_or(|s| s.unsigned_abs() > ROW_BYTES);
        let is_shared = function.ty(pointer).space() != Some(Space::Private);
        let (offsets, base) = Sum::of_offsets(function, pointer);
        let bytes = offsets
            .terms()
            .chain([(base, 1)])
            .filter_map(step_of)
            .fold(0, i64::wrapping_add)
            .unsigned_abs();
        (is_far && is_shared && bytes.is_power_of_two() && bytes < ROW_BYTES)
            .then(|| (ROW_BYTES / bytes) as usize)
    };
    let is_plain =
        |inst: &InstData| inst.op.is_pure() || matches!(inst.op, Op::Load(_) | Op::Store(_));
    counted.insts(function).all(is_plain).then_some(())?;
    let wanted =
        counted.insts(function).filter_map(|inst| access(function, inst)).filter_map(trips);
    let (wanted, size) = (wanted.max()?, counted.insts(function).count());
    // Four bytes still make one word.
    [wanted, 4].into_iter().find(|&trips| trips <= wanted && trips * size <= MOST_INSTRUCTIONS)
}
