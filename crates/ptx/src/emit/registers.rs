//! The registers that hold values, and the operands that name them.

use std::fmt::Write;

use adamant_ir::{Scalar, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::{Writer, put};

/// The prefix and the type of each kind of register.
const KINDS: [(&str, &str); 3] = [("%p", "pred"), ("%r", "b32"), ("%d", "b64")];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    /// A pointer's address within its space.
    Window,
    Lane(u8),
}

#[derive(Default)]
pub struct Registers {
    names: FxHashMap<(Value, Part), String>,
    counts: [u32; 3],
}

impl Registers {
    pub fn fresh(&mut self, ty: Type) -> String {
        let kind = kind(ty);
        self.counts[kind] += 1;
        format!("{}{}", KINDS[kind].0, self.counts[kind] - 1)
    }

    pub fn declarations(&self) -> String {
        let mut text = String::new();
        for ((prefix, ty), count) in KINDS.into_iter().zip(self.counts).filter(|it| it.1 > 0) {
            _ = writeln!(text, "  .reg .{ty} {prefix}<{count}>;");
        }
        text
    }
}

fn kind(ty: Type) -> usize {
    usize::from(!ty.is_bool()) + usize::from(ty.bits() == 64)
}

/// The width of the register that holds a number.
pub fn width(ty: Type) -> u32 {
    ty.bits().max(32)
}

/// The type that moves a value unchanged.
pub fn moved(ty: Type) -> &'static str {
    match ty.scalar {
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        _ => KINDS[kind(ty)].1,
    }
}

/// PTX's name for the space of a pointer that has a window.
pub fn window_of(ty: Type) -> Option<&'static str> {
    match ty.space()? {
        Space::Local => Some("shared"),
        Space::Private => Some("local"),
        Space::Global | Space::Constant | Space::Generic => None,
    }
}

impl Writer<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub(super) fn part_type(&self, value: Value, part: Part) -> Type {
        if part == Part::Window { Type::I32 } else { self.ty(value).lane() }
    }

    /// A register or a literal. Asking for a register is what makes its value be computed.
    pub(super) fn part(&mut self, value: Value, part: Part) -> String {
        let ty = self.part_type(value, part);
        match (self.function.as_const(value).map(|bits| bits & ty.ones()), ty.scalar) {
            (Some(bits), Scalar::Bool) => self.compute(ty, &format!("setp.eq.u32 #, {bits}, 1")),
            (Some(bits), Scalar::F32) => format!("0f{bits:08X}"),
            (Some(bits), Scalar::F64) => format!("0d{bits:016X}"),
            (Some(bits), _) if ty.bits() >= 32 => ty.signed(bits).to_string(),
            (Some(bits), _) => bits.to_string(),
            (None, _) => self.wanted(value, part).unwrap_or_else(|| {
                let name = self.registers.fresh(ty);
                self.registers.names.insert((value, part), name.clone());
                name
            }),
        }
    }

    pub(super) fn get(&mut self, value: Value) -> String {
        self.part(value, Part::Whole)
    }

    /// The same, for an instruction that takes no literal.
    pub(super) fn held(&mut self, value: Value, part: Part) -> String {
        let (operand, ty) = (self.part(value, part), self.part_type(value, part));
        if operand.starts_with('%') {
            return operand;
        }
        self.compute(ty, &format!("mov.{} #, {operand}", moved(ty)))
    }

    /// The register for a value, if a later instruction has asked for it.
    pub(super) fn wanted(&self, value: Value, part: Part) -> Option<String> {
        self.registers.names.get(&(value, part)).cloned()
    }

    /// Writes an instruction whose result, which stands as `#`, goes to a new register.
    pub(super) fn compute(&mut self, ty: Type, instruction: &str) -> String {
        let name = self.registers.fresh(ty);
        self.assign(&name, instruction);
        name
    }

    pub(super) fn assign(&mut self, register: &str, instruction: &str) {
        put!(self, "{}", instruction.replacen('#', register, 1));
    }

    /// An integer extended by its sign to the width of its register.
    pub(super) fn signed(&mut self, value: Value) -> String {
        let ty = self.ty(value);
        match self.function.as_const(value) {
            Some(bits) => ty.signed(bits).to_string(),
            None if ty.bits() >= 32 => self.get(value),
            None => {
                let narrow = self.get(value);
                self.compute(Type::I32, &format!("cvt.s32.s{} #, {narrow}", ty.bits()))
            }
        }
    }

    /// The low 32 bits of an integer.
    pub(super) fn low_word(&mut self, value: Value) -> String {
        if let Some(bits) = self.function.as_const(value) {
            return (bits as i32).to_string();
        }
        let whole = self.get(value);
        match self.ty(value).bits() {
            64 => self.compute(Type::I32, &format!("cvt.u32.u64 #, {whole}")),
            _ => whole,
        }
    }
}
