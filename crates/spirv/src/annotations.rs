//! What a module says about its ids: names, decorations, entry points and execution modes.

use std::collections::BTreeMap;

use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionModel, FunctionParameterAttribute, MemoryModel, Op,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction, Module};

/// The decorations that matter here. The others are promises, which Adamant does not rely on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Alignment,
    BuiltIn,
    ByValue,
    Linkage,
    NoAlias,
    NoSignedWrap,
    NoWrite,
    Packed,
    Rounding,
    Saturated,
    SpecId,
    Volatile,
}

impl Note {
    fn of(decoration: Instruction) -> Option<Self> {
        Some(match Decoration::from_u32(decoration.word(1).ok()?)? {
            Decoration::Alignment | Decoration::AlignmentId => Self::Alignment,
            Decoration::BuiltIn => Self::BuiltIn,
            Decoration::CPacked => Self::Packed,
            Decoration::FPRoundingMode => Self::Rounding,
            Decoration::LinkageAttributes => Self::Linkage,
            Decoration::NoSignedWrap => Self::NoSignedWrap,
            Decoration::Restrict => Self::NoAlias,
            Decoration::SaturatedConversion => Self::Saturated,
            Decoration::SpecId => Self::SpecId,
            Decoration::Volatile => Self::Volatile,
            Decoration::FuncParamAttr => {
                match FunctionParameterAttribute::from_u32(decoration.word(2).ok()?)? {
                    FunctionParameterAttribute::ByVal => Self::ByValue,
                    FunctionParameterAttribute::NoAlias => Self::NoAlias,
                    FunctionParameterAttribute::NoWrite => Self::NoWrite,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}

/// Instructions are named by their numbers.
#[derive(Default)]
pub struct Annotations {
    /// With the index of the operand that is the name.
    names: FxHashMap<Id, (u32, usize)>,
    /// At most one of each kind for an id.
    notes: FxHashMap<Id, SmallVec<[(Note, u32); 2]>>,
    pub entry_points: Vec<u32>,
    /// By the id of an entry point's function.
    pub modes: FxHashMap<Id, Vec<u32>>,
    /// The functions and variables that have a linkage, in order.
    pub linked: Vec<Id>,
    pub constant_sizes: BTreeMap<u32, usize>,
}

impl Annotations {
    pub fn of(module: &Module) -> Result<Self> {
        let mut annotations = Self::default();
        for instruction in module.instructions_from(1) {
            annotations.add(module, instruction).map_err(|error| error.at(instruction))?;
        }
        let has_model = module.instructions_from(1).any(|it| it.op == Op::MemoryModel);
        ensure!(has_model, "the module has no OpMemoryModel");
        Ok(annotations)
    }

    fn add(&mut self, module: &Module, instruction: Instruction) -> Result {
        let number = instruction.number;
        match instruction.op {
            Op::MemoryModel => {
                let memory = instruction.choice(1, MemoryModel::from_u32)?;
                ensure!(memory == MemoryModel::OpenCL, "the module is for {memory:?}, not OpenCL");
                let addressing = instruction.choice(0, AddressingModel::from_u32)?;
                ensure!(
                    addressing == AddressingModel::Physical64,
                    "its addressing is {addressing:?}, but pointers have 64 bits; compile for spir64"
                );
            }
            Op::EntryPoint => {
                let model = instruction.choice(0, ExecutionModel::from_u32)?;
                ensure!(model == ExecutionModel::Kernel, "it is a {model:?} shader, not a kernel");
                self.entry_points.push(number);
                self.names.insert(instruction.word(1)?, (number, 2));
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(instruction.word(0)?).or_default().push(number);
            }
            Op::Name => _ = self.names.insert(defined(module, instruction.word(0)?)?, (number, 1)),
            Op::Decorate | Op::DecorateId => {
                let target = defined(module, instruction.word(0)?)?;
                Note::of(instruction).into_iter().for_each(|note| self.note(target, note, number));
            }
            Op::GroupDecorate => {
                let group = self.notes.get(&instruction.word(0)?).cloned().unwrap_or_default();
                for &target in instruction.rest(1) {
                    let target = defined(module, target)?;
                    group.iter().for_each(|&(note, number)| self.note(target, note, number));
                }
            }
            Op::Function | Op::Variable if self.find(instruction.id, Note::Linkage).is_some() => {
                self.linked.push(instruction.id);
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                if let Some(decoration) = self.find(instruction.id, Note::SpecId) {
                    let spec_id = module.instruction(decoration).word(2)?;
                    self.constant_sizes.insert(spec_id, constant_size(module, instruction.ty)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, id: Id, note: Note, number: u32) {
        if self.find(id, note).is_none() {
            self.notes.entry(id).or_default().push((note, number));
        }
    }

    fn find(&self, id: Id, note: Note) -> Option<u32> {
        self.notes.get(&id)?.iter().find(|entry| entry.0 == note).map(|entry| entry.1)
    }
}

fn defined(module: &Module, id: Id) -> Result<Id> {
    module.definition(id).map(|_| id)
}

fn constant_size(module: &Module, ty: Id) -> Result<usize> {
    let ty = module.definition(ty)?;
    match ty.op {
        Op::TypeBool => Ok(1),
        Op::TypeInt | Op::TypeFloat => Ok(ty.word(0)?.min(64).div_ceil(8).next_power_of_two() as _),
        _ => Err(error!("its type is not a number or a boolean")),
    }
}

impl Module {
    /// The instruction that decorates an id in this way. Its own operands start at the third.
    pub(crate) fn note(&self, id: Id, note: Note) -> Option<Instruction<'_>> {
        self.annotations.find(id, note).map(|number| self.instruction(number))
    }

    pub(crate) fn has(&self, id: Id, note: Note) -> bool {
        self.note(id, note).is_some()
    }

    /// Empty if the id has none.
    pub(crate) fn name(&self, id: Id) -> String {
        let name = self.annotations.names.get(&id);
        let name = name.and_then(|&(number, index)| self.instruction(number).string(index).ok());
        name.unwrap_or_default().0
    }
}
