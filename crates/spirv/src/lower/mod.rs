//! Lowering: from a module to portable IR.
//!
//! A value is its scalars, whether it is a vector, a struct or an array. Calls follow the convention
//! of OpenCL C's lowering, so that the two kinds of object link. Types, constants, variables and
//! functions are each lowered when they are first named.

mod arithmetic;
mod atomic;
mod collective;
mod composite;
mod constant;
mod control;
mod convert;
mod copy;
mod debug;
mod declare;
mod function;
mod image;
mod kernel;
mod library;
mod memory;

use std::rc::Rc;

use adamant_ir::{self as ir, FileId, FuncId, GlobalId, Linkage, Space, budget};
use adamant_sema::emit::Marker;
use adamant_sema::{Library, Prototype, SemaOptions, limits};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use self::declare::Signature;
use crate::annotations::Note;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::Type;
use crate::{Constants, Module};

/// How many types and constants may be waiting for the definitions of others.
const NESTING: u32 = 1024;

/// The IR module being made.
struct Unit<'m> {
    source: &'m Module,
    constants: &'m Constants,
    options: &'m SemaOptions,
    library: &'m dyn Library,
    module: ir::Module,
    types: FxHashMap<Id, Rc<Type>>,
    functions: FxHashMap<Id, Rc<Signature>>,
    globals: FxHashMap<Id, GlobalId>,
    /// The functions and variables whose bodies or values are still to come.
    unfinished: Vec<Id>,
    overloads: FxHashMap<String, Rc<[Prototype]>>,
    imports: FxHashMap<String, FuncId>,
    /// By the id of the name; zero stands for the module itself.
    files: FxHashMap<Id, FileId>,
    marker: Marker,
    static_bytes: u64,
    nesting: u32,
    /// The instruction that is being lowered.
    reached: Option<Instruction<'m>>,
}

/// Lowers a module. Of the options, only those that do not concern source text apply. It needs a
/// stack of [`adamant_sema::STACK_BYTES`].
pub fn lower(
    source: &Module,
    constants: &Constants,
    options: &SemaOptions,
    library: &dyn Library,
) -> Result<ir::Module> {
    let mut unit = Unit {
        source,
        constants,
        options,
        library,
        module: ir::Module::default(),
        types: FxHashMap::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        unfinished: Vec::new(),
        overloads: FxHashMap::default(),
        imports: FxHashMap::default(),
        files: FxHashMap::default(),
        marker: Marker::default(),
        static_bytes: 0,
        nesting: 0,
        reached: None,
    };
    budget::within(limits::STEPS, || unit.lower_all()).unwrap_or_else(|| {
        let fault =
            error!("the program has more than {} scalar instructions", limits::INSTRUCTIONS);
        Err(unit.reached.into_iter().fold(fault, crate::Error::at))
    })?;
    Ok(unit.module)
}

impl<'m> Unit<'m> {
    fn lower_all(&mut self) -> Result {
        let source = self.source;
        let mut names = FxHashSet::default();
        for &number in &source.annotations.entry_points {
            self.within(source.instruction(number), |unit, entry_point| {
                let kernel = unit.kernel(entry_point)?;
                ensure!(names.insert(kernel.name.clone()), "another kernel has the same name");
                unit.module.kernels.push(kernel);
                Ok(())
            })?;
        }
        for &id in &source.annotations.linked {
            self.within(source.definition(id)?, Self::export)?;
        }
        while let Some(id) = self.unfinished.pop() {
            self.within(source.definition(id)?, |unit, definition| match definition.op {
                Op::Function => unit.define(definition),
                _ => unit.initialise(definition),
            })?;
        }
        Ok(())
    }

    /// Takes in a function or a variable, if something outside the module may want it.
    fn export(&mut self, definition: Instruction<'m>) -> Result {
        let id = definition.id;
        if self.source.has(id, Note::BuiltIn) || self.linkage(id)?.1 == Linkage::Import {
            return Ok(());
        }
        let is_alone = self.options.whole_program;
        match definition.op {
            Op::Function if !is_alone => self.function(id).map(drop),
            // The host can ask for the total size of the `global` variables, used or not.
            Op::Variable if !is_alone || declare::space(definition, 0)? == Space::Global => {
                self.global(definition).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Works on an instruction, which takes the blame for what goes wrong.
    fn within<R>(
        &mut self,
        instruction: Instruction<'m>,
        work: impl FnOnce(&mut Self, Instruction<'m>) -> Result<R>,
    ) -> Result<R> {
        let outer = self.enter(instruction)?;
        let result = work(self, instruction);
        self.leave(outer, result)
    }

    fn enter(&mut self, instruction: Instruction<'m>) -> Result<Option<Instruction<'m>>> {
        if self.nesting == NESTING {
            let fault = error!("it depends on itself, or on a chain of over {NESTING} definitions");
            return Err(fault.at(instruction));
        }
        self.nesting += 1;
        let outer = self.reached.replace(instruction);
        budget::spend(1 + instruction.operands.len() as u64 / 4);
        Ok(outer)
    }

    fn leave<R>(&mut self, outer: Option<Instruction<'m>>, result: Result<R>) -> Result<R> {
        self.nesting -= 1;
        let inner = std::mem::replace(&mut self.reached, outer);
        result.map_err(|fault| inner.into_iter().fold(fault, crate::Error::at))
    }
}
