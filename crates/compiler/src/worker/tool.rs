//! The foreign code generator that a worker holds.

use adamant_llvm::Llvm;
use adamant_ptx::Assembler;

/// Its name is the word after `worker` on the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    #[default]
    Llvm,
    Nvidia,
}

pub(crate) enum Loaded {
    Llvm(Box<Llvm>),
    Nvidia(Assembler),
}

impl Loaded {
    /// Gives the name of its library or program too.
    pub fn new(tool: Tool) -> Result<(Self, String), String> {
        match tool {
            Tool::Llvm => {
                let llvm = Llvm::load().map_err(|error| error.to_string())?;
                let name = llvm.name().to_owned();
                Ok((Self::Llvm(llvm.into()), name))
            }
            Tool::Nvidia => Assembler::find().map(|(found, name)| (Self::Nvidia(found), name)),
        }
    }

    pub fn llvm(&self) -> Result<&Llvm, &'static str> {
        if let Self::Llvm(llvm) = self { Ok(llvm) } else { Err("this worker has no LLVM") }
    }

    pub fn assembler(&self) -> Result<&Assembler, &'static str> {
        if let Self::Nvidia(it) = self { Ok(it) } else { Err("this worker has no assembler") }
    }
}
