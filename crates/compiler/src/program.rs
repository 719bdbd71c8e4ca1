//! Programs and their binaries.

use adamant_ir::{Kernel, Module, Space, link, verify};
use serde::{Deserialize, Serialize};

use crate::gpu::Precision;
use crate::seal::{BinaryError, seal, unseal};

/// A `cl_program_binary_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    Object,
    Library,
    /// It holds every function that its kernels reach, and none of them is recursive.
    Executable,
}

/// The result of compiling or linking: portable, unoptimised IR.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub(crate) kind: ProgramKind,
    pub(crate) module: Module,
    pub(crate) precision: Precision,
}

impl Program {
    pub fn kind(&self) -> ProgramKind {
        self.kind
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.module.kernels
    }

    /// The size of all program-scope variables in `global` memory.
    pub fn global_variable_bytes(&self) -> u64 {
        let variables = self.module.globals.values().filter(|global| global.space == Space::Global);
        variables.fold(0, |sum, global| sum.saturating_add(global.size))
    }

    /// The bytes of `CL_PROGRAM_BINARIES`, which only this build of Adamant loads.
    pub fn to_binary(&self) -> Vec<u8> {
        seal(self)
    }

    pub fn from_binary(bytes: &[u8]) -> Result<Self, BinaryError> {
        // A checksum shows only that the bytes are as someone wrote them.
        let program: Self = unseal(bytes)?;
        let is_sound = verify(&program.module).is_ok()
            && (program.kind != ProgramKind::Executable
                || link::check_complete(&program.module).is_ok());
        is_sound.then_some(program).ok_or(BinaryError::Damaged)
    }
}
