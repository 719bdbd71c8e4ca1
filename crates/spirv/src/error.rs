//! What is wrong with a module.

use std::fmt;

use crate::module::Instruction;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// A fault, and the instruction that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Absent for a fault of the whole module.
    instruction: Option<String>,
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { instruction: None, message: message.into() }
    }

    /// Blames an instruction, unless one that it refers to has been blamed already.
    pub(crate) fn at(mut self, instruction: Instruction) -> Self {
        let Instruction { op, number, id, .. } = instruction;
        let result = if id == 0 { String::new() } else { format!("%{id} = ") };
        self.instruction.get_or_insert(format!("instruction {number} ({result}Op{op:?})"));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instruction {
            Some(instruction) => write!(f, "{instruction}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($($message:tt)*) => { $crate::Error::new(format!($($message)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::error!($($message)*));
        }
    };
}

pub(crate) use {ensure, error};
