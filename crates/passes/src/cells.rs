//! Keeps in a register, for the length of a loop, memory whose address the loop does not change.
//!
//! `c[i] += a[k] * b[k]` then loads `c[i]` once and stores it once. Without a barrier or an atomic
//! in the loop, another work-item that saw the difference would be in a race.

use adamant_ir::{
    Block, Builder, Function, Inst, Memory, Op, Space, Terminator, Type, Value, Values,
};
use rustc_hash::FxHashMap;

use crate::analysis::loops::Loops;
use crate::analysis::pointers::{Object, Origins, access, may_overlap};
use crate::canonical::close_loops;
use crate::dead::remove_dead;
use crate::edit::Structured;

/// Loads that are only hoisted would take up the registers that the loop needs.
const MOST_LOADED: usize = 4;
const MOST_ACCESSES: usize = 256;
/// How many instructions back an address or a condition is followed.
const DEPTH: u32 = 12;

/// A place in memory, and the accesses that a loop makes to it.
struct Cell {
    pointer: Value,
    ty: Type,
    accesses: Vec<Inst>,
    is_written: bool,
    runs_every_trip: bool,
}

/// Moves cells to new slots, for `promote` to finish. `distinct` says that pointer parameters lead
/// to different objects. Returns whether anything changed.
pub fn keep_in_registers(function: &mut Function, distinct: bool) -> bool {
    let loops = close_loops(function);
    let origins = Origins::new(function);
    let innermost =
        |&header: &Block| loops.blocks(header)[1..].iter().all(|&b| !loops.is_header(b));
    let mut plans = Vec::new();
    for header in loops.headers().filter(innermost) {
        let body = Body { function, loops: &loops, header };
        plans.extend(body.plan(&origins, distinct));
    }

    let mut redirected = FxHashMap::default();
    for plan in &plans {
        plan.load_and_store(function, &mut redirected);
    }
    for (&inst, &address) in &redirected {
        function.insts[inst].args[0] = address;
    }
    remove_dead(function);
    !plans.is_empty()
}

struct Body<'a> {
    function: &'a Function,
    loops: &'a Loops,
    header: Block,
}

/// What is to be done around one loop.
struct Plan {
    preheader: Block,
    header: Block,
    exit: Block,
    /// The header's condition, and the truth with which a trip follows.
    test: (Value, bool),
    /// The loop's instructions that the test and the addresses come from, operands first.
    needed: Vec<Value>,
    cells: Vec<Cell>,
}

impl Body<'_> {
    fn plan(&self, origins: &Origins, distinct: bool) -> Option<Plan> {
        let (function, loops, header) = (self.function, self.loops, self.header);
        let Terminator::Branch(condition, edges) = &function.blocks[header].terminator else {
            return None;
        };
        let [exit] = loops.exits(function, header).collect::<Vec<_>>()[..] else { return None };
        let leaving = edges.iter().position(|edge| edge.block == exit)?;
        let mut needed = Vec::new();
        self.trace(*condition, true, DEPTH, &mut needed).then_some(())?;

        let all = self.cells()?;
        let apart = |a: &Cell, b: &Cell| {
            let is_argument = |cell: &Cell| {
                let is_buffer = function.ty(cell.pointer).space() == Some(Space::Global);
                origins.object(cell.pointer).filter(|o| is_buffer && matches!(o, Object::Param(_)))
            };
            !(a.is_written || b.is_written)
                || !may_overlap(function, (a.pointer, a.ty.bytes()), (b.pointer, b.ty.bytes()))
                || is_argument(a).zip(is_argument(b)).is_some_and(|(a, b)| distinct && a != b)
        };
        let is_alone: Vec<bool> = (all.iter())
            .map(|cell| all.iter().all(|other| std::ptr::eq(cell, other) || apart(cell, other)))
            .collect();
        let (mut cells, mut loaded) = (Vec::new(), 0);
        for (cell, is_alone) in all.into_iter().zip(is_alone) {
            if is_alone
                && cell.runs_every_trip
                && (cell.is_written || loaded < MOST_LOADED)
                && self.trace(cell.pointer, false, DEPTH, &mut needed)
            {
                loaded += usize::from(!cell.is_written);
                cells.push(cell);
            }
        }
        let (preheader, test) = (loops.dominators.parent(header)?, (*condition, leaving == 1));
        (!cells.is_empty()).then_some(Plan { preheader, header, exit, test, needed, cells })
    }

    /// Every access of the loop, unless it does anything else to memory.
    fn cells(&self) -> Option<Vec<Cell>> {
        let (function, mut cells) = (self.function, Vec::<Cell>::new());
        for &block in self.loops.blocks(self.header) {
            let is_certain = self.loops.dominators.dominates(block, self.loops.latch(self.header));
            for &inst in &function.blocks[block].insts {
                let data = &function.insts[inst];
                let is_store = match data.op {
                    Op::Load(Memory { volatile: false, .. }) => false,
                    Op::Store(Memory { volatile: false, .. }) => true,
                    ref op if op.is_pure() => continue,
                    _ => return None,
                };
                let (pointer, ty) = access(function, data)?;
                // The header also runs when no trip follows.
                (block != self.header && cells.len() < MOST_ACCESSES).then_some(())?;
                let known = cells.iter().position(|cell| (cell.pointer, cell.ty) == (pointer, ty));
                let index = known.unwrap_or_else(|| {
                    let (accesses, is_written, runs_every_trip) = (Vec::new(), false, true);
                    cells.push(Cell { pointer, ty, accesses, is_written, runs_every_trip });
                    cells.len() - 1
                });
                let cell = &mut cells[index];
                // Writing back what the loop might not have written could undo another's store.
                let is_first_of_kind = cell.accesses.is_empty() || (is_store && !cell.is_written);
                cell.runs_every_trip &= is_certain || !is_first_of_kind;
                cell.is_written |= is_store;
                cell.accesses.push(inst);
            }
        }
        Some(cells)
    }

    /// Whether a value can be computed before the loop: for the first trip, or else for all.
    fn trace(&self, value: Value, first_trip: bool, depth: u32, needed: &mut Vec<Value>) -> bool {
        if !self.loops.defines(self.function, self.header, value) {
            return true;
        }
        let Some(inst) = self.function.producer(value) else {
            return first_trip && self.function.blocks[self.header].params.contains(&value);
        };
        let traced = depth > 0
            && inst.op.is_pure()
            && inst.args.iter().all(|&arg| self.trace(arg, first_trip, depth - 1, needed));
        if traced && !needed.contains(&value) {
            needed.push(value);
        }
        traced
    }
}

impl Plan {
    /// Fills a slot for each cell before the loop, and empties it afterwards. Gives the slot's
    /// address for each access.
    fn load_and_store(&self, function: &mut Function, redirected: &mut FxHashMap<Inst, Value>) {
        let onward = function.blocks[self.preheader].terminator.clone();
        let params = function.blocks[self.header].params.iter().copied();
        let mut before: FxHashMap<Value, Value> = params.zip(onward.uses()).collect();
        let builder = &mut Builder::new(function, self.preheader);
        for &value in &self.needed {
            let inst = builder.function.producer(value).expect("it was traced").clone();
            let args: Values =
                inst.args.iter().map(|arg| *before.get(arg).unwrap_or(arg)).collect();
            builder.loc = inst.loc;
            before.insert(value, builder.value(inst.op, &args, builder.ty(value)));
        }
        let early = |value: Value| *before.get(&value).unwrap_or(&value);
        let (condition, truth) = (early(self.test.0), self.test.1);
        let enters = if truth { condition } else { builder.not(condition) };
        let places: Vec<(&Cell, Value)> = (self.cells.iter())
            .map(|cell| {
                let slot = builder.function.add_slot(cell.ty.bytes(), 8);
                (cell, builder.slot_address(slot))
            })
            .collect();
        builder.when(enters, |builder| {
            for &(cell, place) in &places {
                let value = builder.load(cell.ty, early(cell.pointer));
                builder.store(place, value);
                redirected.extend(cell.accesses.iter().map(|&inst| (inst, place)));
            }
        });
        builder.terminate(onward);

        // An exit block only jumps.
        let onward = builder.function.blocks[self.exit].terminator.clone();
        builder.block = self.exit;
        builder.when(enters, |builder| {
            for &(cell, place) in places.iter().filter(|(cell, _)| cell.is_written) {
                let value = builder.load(cell.ty, place);
                builder.store(early(cell.pointer), value);
            }
        });
        builder.terminate(onward);
    }
}
