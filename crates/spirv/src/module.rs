//! A module's words, cut into instructions by `rspirv`'s grammar.
//!
//! Its parser is not used: that takes only one index in a constant access chain, refuses constants
//! of unusual widths, and panics on some malformed modules.

use std::sync::LazyLock;

use adamant_ir::budget::spend;
use adamant_sema::SOURCE_BYTES;
use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::annotations::Annotations;
use crate::error::{Result, ensure, error};

pub(crate) type Id = u32;

const HEADER_WORDS: usize = 5;
/// The specification's universal limit.
const LARGEST_BOUND: u32 = 4_194_303;
/// Past the versions that are promised, a module works unless it has an instruction that is not known.
const LAST_MINOR_VERSION: u8 = 6;

/// What the grammar says of an opcode.
#[derive(Clone, Copy)]
struct Form {
    op: Op,
    has_type: bool,
    has_result: bool,
    least_words: u8,
}

static FORMS: LazyLock<FxHashMap<u32, Form>> = LazyLock::new(|| {
    let forms = INSTRUCTION_TABLE.iter().map(|grammar| {
        let has = |kind| grammar.operands.iter().any(|operand| operand.kind == kind);
        let is_required = |operand: &&LogicalOperand| operand.quantifier == OperandQuantifier::One;
        Form {
            op: grammar.opcode,
            has_type: has(OperandKind::IdResultType),
            has_result: has(OperandKind::IdResult),
            least_words: 1 + grammar.operands.iter().filter(is_required).count() as u8,
        }
    });
    forms.map(|form| (form.op as u32, form)).collect()
});

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'m> {
    pub op: Op,
    /// Its place in the module, counted from one.
    pub number: u32,
    /// The result's type and id; zero where it has none.
    pub ty: Id,
    pub id: Id,
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| error!("it has too few operands"))
    }

    /// The first operands.
    pub fn words<const N: usize>(self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| error!("it has too few operands"))
    }

    pub fn rest(self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// An operand that is one of an enumeration.
    pub fn choice<T>(self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        decode(word).ok_or_else(|| error!("{word} is not a known {kind}"))
    }

    /// A string, and the index of the operand after it.
    pub fn string(self, index: usize) -> Result<(String, usize)> {
        let all = self.rest(index).iter().flat_map(|word| word.to_le_bytes());
        let bytes = Vec::from_iter(all.take_while(|&byte| byte != 0));
        spend(bytes.len() as u64);
        let next = index + bytes.len() / 4 + 1;
        ensure!(next <= self.operands.len(), "its string does not end");
        Ok((String::from_utf8_lossy(&bytes).into_owned(), next))
    }
}

/// A module whose instructions are whole, whose ids are each defined once, and whose functions end.
pub struct Module {
    words: Vec<u32>,
    /// Where each instruction starts.
    starts: Vec<(u32, Form)>,
    /// The number of the instruction that defines each id, or zero.
    definitions: Vec<u32>,
    pub(crate) annotations: Annotations,
}

/// Whether these bytes begin as a module does, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

impl Module {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let words = words(bytes)?;
        let definitions = vec![0; words[3] as usize];
        let mut module =
            Self { words, starts: Vec::new(), definitions, annotations: Annotations::default() };
        let mut start = HEADER_WORDS;
        while start < module.words.len() {
            start += module.add_instruction(start)?;
        }
        module.check_functions()?;
        module.annotations = Annotations::of(&module)?;
        Ok(module)
    }

    /// Gives the number of its words.
    fn add_instruction(&mut self, start: usize) -> Result<usize> {
        let number = self.starts.len() as u32 + 1;
        let (length, opcode) = (self.words[start] as usize >> 16, self.words[start] & 0xffff);
        let unknown = || error!("instruction {number} has the unknown opcode {opcode}");
        let form = *FORMS.get(&opcode).ok_or_else(unknown)?;
        let bare = Instruction { op: form.op, number, ty: 0, id: 0, operands: &[] };
        if length < form.least_words.into() {
            return Err(error!("it has too few operands").at(bare));
        }
        if start + length > self.words.len() {
            return Err(error!("the module ends inside it").at(bare));
        }
        self.starts.push((start as u32, form));
        if form.has_result {
            let id = self.instruction(number).id;
            let fault = match self.definitions.get_mut(id as usize).filter(|_| id != 0) {
                None => error!("its result is zero, or beyond the module's bound"),
                Some(&mut earlier @ 1..) => error!("instruction {earlier} has the same result"),
                Some(definition) => {
                    *definition = number;
                    return Ok(length);
                }
            };
            return Err(fault.at(self.instruction(number)));
        }
        Ok(length)
    }

    fn check_functions(&self) -> Result {
        let mut open = None;
        for instruction in self.instructions_from(1) {
            match (instruction.op, open) {
                (Op::Function, None) => open = Some(instruction),
                (Op::Function, Some(_)) => break,
                (Op::FunctionEnd, Some(_)) => open = None,
                (Op::FunctionEnd | Op::FunctionParameter | Op::Label, None) => {
                    return Err(error!("it is not in a function").at(instruction));
                }
                _ => {}
            }
        }
        open.map_or(Ok(()), |function| Err(error!("it has no OpFunctionEnd").at(function)))
    }

    pub(crate) fn instruction(&self, number: u32) -> Instruction<'_> {
        let (start, form) = self.starts[number as usize - 1];
        let words = &self.words[start as usize..];
        let mut operands = &words[1..words[0] as usize >> 16];
        let mut take = |is_present: bool| match operands.split_first().filter(|_| is_present) {
            Some((&first, rest)) => {
                operands = rest;
                first
            }
            None => 0,
        };
        let (ty, id) = (take(form.has_type), take(form.has_result));
        Instruction { op: form.op, number, ty, id, operands }
    }

    pub(crate) fn instructions_from(&self, first: u32) -> impl Iterator<Item = Instruction<'_>> {
        (first..=self.starts.len() as u32).map(|number| self.instruction(number))
    }

    pub(crate) fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        let number = self.definitions.get(id as usize).filter(|&&number| number != 0);
        number.map(|&number| self.instruction(number)).ok_or_else(|| error!("%{id} is not defined"))
    }

    /// The definition of an id that must be the result of a certain operation.
    pub(crate) fn defined_by(&self, id: Id, op: Op) -> Result<Instruction<'_>> {
        let definition = self.definition(id)?;
        ensure!(definition.op == op, "%{id} is not the result of an Op{op:?}");
        Ok(definition)
    }

    /// The bytes of the specialisation constant with this `SpecId`, if there is one.
    pub fn constant_size(&self, spec_id: u32) -> Option<usize> {
        self.annotations.constant_sizes.get(&spec_id).copied()
    }
}

/// The words of a module with a sound header.
fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    ensure!(is_spirv(bytes), "it does not begin with SPIR-V's magic number");
    ensure!(bytes.len() <= SOURCE_BYTES, "the module is larger than {} MiB", SOURCE_BYTES >> 20);
    let (whole, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "the module's length is not a multiple of four bytes");
    ensure!(whole.len() >= HEADER_WORDS, "the module ends inside its header");
    let is_swapped = u32::from_le_bytes(whole[0]) != MAGIC_NUMBER;
    let decode = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
    let words = Vec::from_iter(whole.iter().copied().map(decode));
    let [_, major, minor, _] = words[1].to_be_bytes();
    ensure!(major == 1 && minor <= LAST_MINOR_VERSION, "SPIR-V {major}.{minor} is not supported");
    ensure!(words[3] <= LARGEST_BOUND, "the bound on the module's ids exceeds {LARGEST_BOUND}");
    Ok(words)
}
