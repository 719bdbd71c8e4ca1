//! Locations and the names of variables.
//!
//! Where a module has no `OpLine`, a location is in the module itself, and its line is the number of
//! the instruction.

use adamant_ir::{self as ir, FileId, Loc};
use rspirv::spirv::{Op, OpenclDebuginfo100Op as DebugOp};

use super::Unit;
use super::function::Lowerer;
use crate::error::Result;
use crate::module::{Id, Instruction};

impl Unit<'_> {
    pub fn locate_number(&mut self, instruction: Instruction) -> Loc {
        let add = || self.module.files.push(self.options.file_name.clone());
        let file = *self.files.entry(0).or_insert_with(add);
        Loc { file, line: instruction.number, column: 1 }
    }

    pub fn locate_line(&mut self, instruction: Instruction) -> Result<Loc> {
        let [name, line, column] = instruction.words()?;
        let file = self.file(name).map_err(|fault| fault.at(instruction))?;
        Ok(if line == 0 { Loc::NONE } else { Loc { file, line, column: column.max(1) } })
    }

    /// The line just before a function, or else the first one in it.
    pub fn locate_function(&mut self, function: Instruction) -> Result<Loc> {
        let instructions = self.source.instructions_from(function.number.max(2) - 1);
        let own =
            instructions.take_while(|it| it.op != Op::FunctionEnd || it.number < function.number);
        for line in own.filter(|it| it.op == Op::Line) {
            let loc = self.locate_line(line)?;
            if loc.is_known() {
                return Ok(loc);
            }
        }
        Ok(self.locate_number(function))
    }

    fn file(&mut self, name: Id) -> Result<FileId> {
        let definition = self.source.defined_by(name, Op::String)?;
        if let Some(&known) = self.files.get(&name) {
            return Ok(known);
        }
        let file = self.module.files.push(definition.string(0)?.0);
        self.files.insert(name, file);
        Ok(file)
    }
}

impl Lowerer<'_, '_> {
    /// Names a variable, if this instruction of a debugging set declares one.
    pub fn declare_variable(&mut self, instruction: Instruction) -> Option<()> {
        let source = self.unit.source;
        let [_, op, description, variable] = instruction.words().ok()?;
        let [_, kind, name] = source.defined_by(description, Op::ExtInst).ok()?.words().ok()?;
        let is_declaration =
            [op, kind] == [DebugOp::DebugDeclare as u32, DebugOp::DebugLocalVariable as u32];
        let address = self.lowered(variable).filter(|_| is_declaration)?;
        let function = &mut *self.builder.function;
        let ir::Op::SlotAddress(slot) = function.producer(address)?.op else { return None };
        let (name, _) = source.defined_by(name, Op::String).ok()?.string(0).ok()?;
        (function.slots[slot].name, function.slots[slot].loc) = (name.into(), self.builder.loc);
        Some(())
    }
}
