//! One work-item: its stack of calls, and what each instruction does to it.

use std::array;
use std::sync::atomic::{self, Ordering};

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    Block, EntityRef, FuncId, Function, InstData, Linkage, Op, Query, Space, Terminator, Value,
    ValueDef, eval,
};
use smallvec::SmallVec;

use crate::memory::{Allocation, Memory, Place};
use crate::{Fault, FaultKind, FrameLayout, Group, Interpreter};

type Operands = SmallVec<[u64; 8]>;

/// What the work-items of a group share.
pub(crate) struct Shared<'m, 'a> {
    pub interpreter: &'m Interpreter<'m>,
    pub group: Group<'a>,
    pub memory: Memory<'m>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    AtBarrier,
    AtShuffle { value: u64, lane: u64 },
    Returned(Vec<u64>),
}

/// One call of a function.
struct Frame<'m> {
    function: &'m Function,
    layout: &'m FrameLayout,
    block: Block,
    /// The position in the block of the instruction being run, or waited for.
    index: usize,
    values: Vec<u64>,
    slots: Allocation,
}

impl<'m> Frame<'m> {
    fn new(interpreter: &'m Interpreter<'m>, id: FuncId, args: &[u64]) -> Result<Self, FaultKind> {
        let (function, layout) = (&interpreter.module.functions[id], &interpreter.frames[id]);
        if function.linkage == Linkage::Import {
            return Err(FaultKind::Undefined(function.name.clone()));
        }
        let expected = function.params().len();
        if args.len() != expected {
            return Err(FaultKind::ArgumentCount { given: args.len(), expected });
        }
        let values = vec![0; function.value_count()];
        let slots = Allocation::new(layout.size, layout.align)?;
        let mut frame = Self { function, layout, block: Function::ENTRY, index: 0, values, slots };
        frame.write(function.params(), args);
        Ok(frame)
    }

    /// The current instruction; none at the terminator.
    fn inst(&self) -> Option<&'m InstData> {
        let function = self.function;
        function.blocks[self.block].insts.get(self.index).map(|&inst| &function.insts[inst])
    }

    fn read(&self, values: &[Value]) -> Operands {
        let read = |&value: &Value| match self.function.def(value) {
            ValueDef::Const(bits) => bits,
            _ => self.values[value.index()],
        };
        values.iter().map(read).collect()
    }

    fn write(&mut self, values: &[Value], bits: &[u64]) {
        for (&value, &bits) in values.iter().zip(bits) {
            self.values[value.index()] = bits & self.function.ty(value).ones();
        }
    }
}

pub(crate) struct Item<'m> {
    pub state: State,
    local_id: [u64; 3],
    /// Empty before the first turn and after the last, so that only running work-items take room.
    frames: Vec<Frame<'m>>,
}

impl<'m> Item<'m> {
    pub fn new(local_id: [u64; 3]) -> Self {
        Self { state: State::Ready, local_id, frames: Vec::new() }
    }

    /// Runs until the work-item must wait, returns, or has taken `steps` steps.
    pub fn run(&mut self, shared: &mut Shared<'m, '_>, steps: usize) -> Result<(), Fault> {
        for _ in 0..steps {
            if self.state != State::Ready {
                break;
            }
            self.step(shared).map_err(|kind| self.fault(kind, shared))?;
        }
        Ok(())
    }

    /// Ends the current instruction, with these results.
    pub fn complete(&mut self, results: &[u64]) {
        let frame = self.frames.last_mut().expect("an instruction is under way");
        if let Some(inst) = frame.inst() {
            frame.write(&inst.results, results);
        }
        frame.index += 1;
        self.state = State::Ready;
    }

    /// Whether two work-items stand at the same instruction, reached by the same calls.
    pub fn stands_with(&self, other: &Self) -> bool {
        let place = |frame: &Frame| (frame.block, frame.index);
        self.frames.iter().map(place).eq(other.frames.iter().map(place))
    }

    /// A key that is smaller for a work-item that has come less far through the program's text.
    pub fn progress(&self) -> impl Ord + use<> {
        let place = |frame: &Frame| (Cfg::new(frame.function).position(frame.block), frame.index);
        self.frames.iter().map(place).collect::<Vec<_>>()
    }

    fn step(&mut self, shared: &mut Shared<'m, '_>) -> Result<(), FaultKind> {
        if let Some(budget) = &mut shared.group.budget {
            **budget = budget.checked_sub(1).ok_or(FaultKind::OutOfSteps)?;
        }
        let Some(frame) = self.frames.last_mut() else {
            let Group { function, arguments, .. } = shared.group;
            self.frames.push(Frame::new(shared.interpreter, function, arguments)?);
            return Ok(());
        };
        let function = frame.function;
        if let Some(inst) = frame.inst() {
            let args = frame.read(&inst.args);
            return self.execute(inst, &args, shared);
        }
        let terminator = &function.blocks[frame.block].terminator;
        let operands = frame.read(terminator.operands());
        let edge = match terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(_, edges) => &edges[usize::from(operands[0] == 0)],
            Terminator::Return(_) => {
                self.frames.pop();
                if self.frames.is_empty() {
                    self.state = State::Returned(operands.to_vec());
                } else {
                    self.complete(&operands);
                }
                return Ok(());
            }
        };
        frame.write(&function.blocks[edge.block].params, &frame.read(&edge.args));
        (frame.block, frame.index) = (edge.block, 0);
        Ok(())
    }

    fn execute(
        &mut self,
        inst: &InstData,
        args: &[u64],
        shared: &mut Shared<'m, '_>,
    ) -> Result<(), FaultKind> {
        match inst.op {
            Op::Call(callee) => self.frames.push(Frame::new(shared.interpreter, callee, args)?),
            Op::Barrier(_) => self.state = State::AtBarrier,
            Op::SubGroupShuffle => self.state = State::AtShuffle { value: args[0], lane: args[1] },
            Op::Reset(slot) => {
                let frame = self.frames.last_mut().expect("an instruction is under way");
                let start = frame.layout.offsets[slot] as usize;
                let size = frame.function.slots[slot].size as usize;
                frame.slots.bytes_mut()[start..][..size].fill(0);
                self.complete(&[]);
            }
            _ => {
                let result = self.compute(inst, args, shared)?;
                self.complete(&[result]);
            }
        }
        Ok(())
    }

    /// Does an instruction that leaves the stack as it is. The result is zero if it has none.
    fn compute(
        &self,
        inst: &InstData,
        args: &[u64],
        shared: &mut Shared,
    ) -> Result<u64, FaultKind> {
        let frame = self.frames.last().expect("an instruction is under way");
        let operand = |index: usize| frame.function.ty(inst.args[index]);
        let result = || frame.function.ty(inst.results[0]);
        let place = |address: u64, bytes: u64| -> Result<Place, FaultKind> {
            shared.memory.place(address, bytes, self.frames.iter().rev().map(|frame| &frame.slots))
        };
        let not_portable = || FaultKind::NotPortable(format!("{:?}", inst.op));
        if inst.results.iter().any(|&value| frame.function.ty(value).is_vector()) {
            return Err(not_portable());
        }
        Ok(match (&inst.op, args) {
            (Op::SlotAddress(slot), []) => frame.slots.address() + frame.layout.offsets[*slot],
            (Op::GlobalAddress(global), []) => shared.group.globals[global.index()],
            (Op::Load(_), &[address]) => place(address, result().bytes())?.load(),
            (Op::Store(_), &[address, bits]) => {
                place(address, operand(1).bytes())?.store(bits);
                0
            }
            (Op::Atomic(op, _), &[address, bits]) => {
                let ty = result();
                let combine = |old| op.binary().map_or(bits, |op| eval::binary(op, ty, old, bits));
                place(address, ty.bytes())?.update(|old| Some(combine(old)))?
            }
            (Op::CompareExchange(_), &[address, expected, desired]) => {
                place(address, result().bytes())?
                    .update(|old| (old == expected).then_some(desired))?
            }
            (Op::AtomicLoad(_), &[address]) => {
                place(address, result().bytes())?.update(|_| None)?
            }
            (Op::Fence(_), []) => {
                atomic::fence(Ordering::SeqCst);
                0
            }
            (Op::InSpace(space), &[address]) => (self.space_of(address, shared) == *space).into(),
            (Op::Query(query, axis), []) => self.query(*query, usize::from(*axis), &shared.group),
            (Op::Image(field), &[image]) => {
                place(image.wrapping_add(field.offset() as u64), field.ty().bytes())?.load()
            }
            (Op::Print, &[format, arguments]) => (shared.group.print)(format, arguments) as u64,
            (op, [_, ..]) if !inst.results.is_empty() => {
                eval::evaluate(op, operand(0), result(), args).ok_or_else(not_portable)?
            }
            _ => return Err(not_portable()),
        })
    }

    /// A pointer just past the end of an object still belongs to its space.
    fn space_of(&self, address: u64, shared: &Shared) -> Space {
        let mut local = shared.group.local_memory.iter().filter(|range| !range.is_empty());
        if self.frames.iter().any(|frame| frame.slots.holds(address, 0)) {
            Space::Private
        } else if local.any(|range| (range.start..=range.end).contains(&address)) {
            Space::Local
        } else {
            Space::Global
        }
    }

    fn query(&self, query: Query, axis: usize, group: &Group) -> u64 {
        group.geometry.query(query, axis, group.id, self.local_id)
    }

    fn fault(&self, kind: FaultKind, shared: &Shared) -> Fault {
        let entry = &shared.interpreter.module.functions[shared.group.function];
        let (function, loc) = self.frames.last().map_or((entry, entry.loc), |frame| {
            let at_end = frame.function.blocks[frame.block].loc;
            (frame.function, frame.inst().map_or(at_end, |inst| inst.loc))
        });
        let global_id = array::from_fn(|axis| self.query(Query::GlobalId, axis, &shared.group));
        Fault { kind, function: function.name.clone(), loc, global_id }
    }
}
