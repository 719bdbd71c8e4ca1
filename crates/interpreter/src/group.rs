//! Taking turns among the work-items of a group, and letting them past barriers and shuffles.

use crate::geometry::points;
use crate::item::{Item, Shared, State};
use crate::memory::Memory;
use crate::{Fault, Group, Interpreter};

/// The steps of one turn: enough for most work-items to end in their first and free their stacks.
const TURN: usize = 4096;

pub(crate) fn run(
    interpreter: &Interpreter,
    group: Group,
    memory: Memory,
) -> Result<Vec<u64>, Fault> {
    let sub_group_size = group.geometry.sub_group_size;
    let mut items: Vec<Item> = points(group.geometry.group_size(group.id)).map(Item::new).collect();
    let mut shared = Shared { interpreter, group, memory };
    loop {
        for sub_group in items.chunks_mut(sub_group_size as usize) {
            for item in &mut *sub_group {
                item.run(&mut shared, TURN)?;
            }
            if none_ready(sub_group) {
                shuffle(sub_group, sub_group_size);
            }
        }
        if none_ready(&items) {
            for item in items.iter_mut().filter(|item| item.state == State::AtBarrier) {
                item.complete(&[]);
            }
            if let (State::Returned(results), true) = (&items[0].state, none_ready(&items)) {
                return Ok(results.clone());
            }
        }
    }
}

fn none_ready(items: &[Item]) -> bool {
    items.iter().all(|item| item.state != State::Ready)
}

/// Completes one shuffle that work-items of a sub-group wait at. Where they have diverged it is the
/// earliest, so that those behind may catch up with the others.
fn shuffle(items: &mut [Item], sub_group_size: u64) {
    let waiting = || items.iter().filter(|item| matches!(item.state, State::AtShuffle { .. }));
    let Some(mut leader) = waiting().next() else { return };
    if !waiting().all(|item| item.stands_with(leader)) {
        leader = waiting().min_by_key(|item| item.progress()).unwrap_or(leader);
    }
    let offer = |item: &Item| match item.state {
        State::AtShuffle { value, lane } if item.stands_with(leader) => Some((value, lane)),
        _ => None,
    };
    let offers: Vec<_> = items.iter().map(offer).collect();
    for (item, own) in items.iter_mut().zip(&offers) {
        if let Some((_, lane)) = own {
            let source = offers.get((lane % sub_group_size) as usize).copied().flatten();
            item.complete(&[source.map_or(0, |(value, _)| value)]);
        }
    }
}
