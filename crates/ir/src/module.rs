//! Modules, their global variables, and source locations.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::{Function, Kernel, Space};

/// Declares a typed index that prints with a prefix.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}
pub(crate) use entity;

entity!(FuncId, "f");
entity!(GlobalId, "g");
entity!(FileId, "file");

/// A place in the source. Lines and columns count from one; line zero means nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loc {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

impl Loc {
    pub const NONE: Self = Self { file: FileId(0), line: 0, column: 0 };

    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

/// How a name joins the same name in other modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Linkage {
    /// Declared here and defined elsewhere.
    Import,
    /// The one definition in the program.
    Export,
    /// A definition that gives way to an exported one, or to any other like itself.
    Weak,
    /// Unseen by other modules. Its name need not be unique.
    Internal,
}

/// A variable in `global`, `constant` or `local` memory. Each work-group has its own copy of a
/// `local` one, whose first contents are unspecified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes of its value; the rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub loc: Loc,
}

/// Eight bytes of a variable that hold the address of another, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// Something that has a name in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Function(FuncId),
    Global(GlobalId),
}

/// A translation unit or a linked program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    /// The names of the files that locations refer to.
    pub files: PrimaryMap<FileId, String>,
}

impl Module {
    /// `file:line:column`, if the location is known.
    pub fn describe(&self, loc: Loc) -> Option<String> {
        let file = self.files.get(loc.file).filter(|_| loc.is_known())?;
        Some(format!("{file}:{}:{}", loc.line, loc.column))
    }
}
