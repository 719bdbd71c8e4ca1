//! Control flow. Only steps that a jump can reach are lowered.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use adamant_ir::{Block, Compare, Value, ValueDef};

use super::function::Lowerer;
use crate::compute::{Lanes, Machine};
use crate::emit;
use crate::tree::{Case, ExprId, Label, Step, Switch};

impl Lowerer<'_, '_> {
    /// Lowers a list of steps, and tells whether its end is reached. If so, the builder is left there.
    pub fn steps(&mut self, steps: &[Step]) -> bool {
        self.reached.push(BinaryHeap::new());
        let mut end = self.run(steps).then_some(self.builder.block);
        while let Some(Reverse((position, label))) =
            self.reached.last_mut().and_then(BinaryHeap::pop)
        {
            self.builder.block = self.block(label);
            if self.run(&steps[position as usize..]) {
                end = Some(self.builder.block);
            }
        }
        self.reached.pop();
        end.map(|end| self.builder.block = end).is_some()
    }

    fn block(&mut self, label: Label) -> Block {
        *self.blocks[label].get_or_insert_with(|| {
            let place = self.body.labels[label];
            self.reached[place.depth as usize].push(Reverse((place.position, label)));
            self.builder.add_block()
        })
    }

    /// Lowers steps up to the first that leaves; true if none does.
    fn run(&mut self, steps: &[Step]) -> bool {
        for step in steps {
            match *step {
                Step::Evaluate(value) => {
                    self.value(value);
                    continue;
                }
                Step::Declare(variable) => {
                    self.declare(variable);
                    continue;
                }
                Step::Label(label) | Step::Jump(label) => {
                    let target = self.block(label);
                    self.builder.jump(target);
                }
                Step::Branch(condition, labels) => {
                    let truth = self.condition(condition);
                    let [taken, other] = labels.map(|label| self.block(label));
                    self.builder.branch(truth, taken, other);
                }
                Step::Switch(ref switch) => self.switch(switch),
                Step::Return(value) => self.return_value(value),
            }
            return false;
        }
        true
    }

    /// A scalar as an IR `bool`.
    pub fn condition(&mut self, id: ExprId) -> Value {
        let value = self.value(id)[0];
        let truth = self.builder.truth(value, self.program.exprs[id].ty.representation());
        // If the last instruction only extended that `bool`, nothing needs it.
        let function = &mut *self.builder.function;
        let extension = function.def(value);
        if function.producer(value).is_some_and(|inst| inst.args[..] == [truth]) {
            function.blocks[self.builder.block]
                .insts
                .pop_if(|last| extension == ValueDef::Result(*last));
        }
        truth
    }

    fn return_value(&mut self, value: Option<ExprId>) {
        let lanes = match (value, self.result) {
            (Some(value), Some(place)) => self.write(place, value),
            (Some(value), None) => self.value(value),
            (None, _) => Lanes::new(),
        };
        self.builder.ret(&lanes);
    }

    fn switch(&mut self, switch: &Switch) {
        let value = self.value(switch.value)[0];
        let is_signed = self.program.exprs[switch.value].ty.representation().is_signed();
        let default = self.block(switch.default);
        let case = |&Case { first, last, label, .. }| emit::Case {
            first: first as u64,
            last: last as u64,
            target: self.block(label),
        };
        let cases = Vec::from_iter(switch.cases.iter().map(case));
        let less = if is_signed { Compare::SLt } else { Compare::ULt };
        emit::switch(&mut self.builder, value, less, &cases, default);
    }
}
