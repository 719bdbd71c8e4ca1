//! What is known of each argument and variable before a launch.

use adamant_ir::mark::MISSING_RESULT;
use adamant_ir::{ArgKind, EntityRef, Function, GlobalId, Module, Slot, Space};

use crate::abi::{self, LAST_TAG, Tag};

bitflags::bitflags! {
    /// How a kernel may access an object.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u8 {
        /// Each of these four bits is a size in bytes that some access is a multiple of.
        const UNITS = 0xf;
        const READ = 0x10;
        const WRITE = 0x20;
        const ATOMIC_READ = 0x40;
        const UPDATE = 0x80;
    }
}

impl Usage {
    /// The logarithm of the largest unit that no access divides.
    pub fn unit_bits(self) -> u32 {
        self.bits().trailing_zeros().min(3)
    }

    pub fn may_race(self) -> bool {
        self.contains(Self::WRITE) || self.contains(Self::READ | Self::UPDATE)
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// How a message refers to it.
    pub title: String,
    pub space: Space,
    /// Zero for an argument, and for a variable that lives in registers.
    pub size: u64,
    /// A program variable's address, or where a private one lies in a work-item's memory.
    pub position: u64,
    pub usage: Usage,
    /// For each byte of one element, whether it is padding. Empty if none is.
    pub padding: Vec<u8>,
    /// The built-in library's own variables are not watched for races.
    pub is_library: bool,
}

impl Variable {
    pub fn new(name: &str, title: String, space: Space) -> Self {
        Self {
            name: name.into(),
            title,
            space,
            size: 0,
            position: 0,
            usage: Usage::empty(),
            padding: Vec::new(),
            is_library: false,
        }
    }

    /// Where the kernel finds it, unless it is an argument.
    pub fn address(&self, tag: Tag) -> u64 {
        match self.space {
            Space::Private => abi::virtual_address(abi::PRIVATE_BASE, tag),
            Space::Local => abi::virtual_address(abi::LOCAL_BASE, tag),
            _ => self.position,
        }
    }
}

/// By tag: a stand-in for no object, the arguments, the globals, and then private variables.
pub struct Variables {
    pub all: Vec<Variable>,
    arguments: usize,
    pub private_bytes: u64,
    /// What is done through pointers that the kernel loads or makes, into local and global memory.
    pub stray_usage: [Usage; 2],
}

/// A function's name without what tells its overloads apart.
pub fn plain_name(function: &Function) -> &str {
    function.name.split('.').next().unwrap_or_default()
}

impl Variables {
    pub fn new(module: &Module, addresses: &[u64]) -> Self {
        let mut all = vec![Variable::new("", "shared memory".into(), Space::Global)];
        let arguments = &module.kernels[0].args;
        all.extend(arguments.iter().map(|argument| {
            let (noun, space) = match argument.kind {
                ArgKind::Image(..) => ("image".into(), Space::Global),
                ArgKind::Pointer(Space::Local) => ("local memory".into(), Space::Local),
                ArgKind::Pointer(space) => (format!("{space} buffer"), space),
                _ => ("argument".into(), Space::Constant),
            };
            Variable::new(&argument.name, format!("{noun} `{}`", argument.name), space)
        }));
        all.extend(module.globals.values().zip(addresses).map(|(global, &position)| {
            let noun = if global.space == Space::Local { "memory" } else { "variable" };
            let title = format!("{} {noun} `{}`", global.space, global.name);
            Variable {
                size: global.size,
                position,
                is_library: !global.loc.is_known(),
                ..Variable::new(&global.name, title, global.space)
            }
        }));
        Self { all, arguments: arguments.len(), private_bytes: 0, stray_usage: Default::default() }
    }

    pub fn argument(index: usize) -> Tag {
        1 + index as Tag
    }

    pub fn global(&self, id: GlobalId) -> Tag {
        (1 + self.arguments + id.index()).min(LAST_TAG.into()) as Tag
    }

    /// Adds a private variable, which has no memory yet.
    pub fn add_slot(&mut self, function: &Function, slot: Slot) -> Tag {
        let (name, owner) = (&*function.slots[slot].name, plain_name(function));
        let (name, title) = match name {
            "" => ("", format!("a temporary in `{owner}`")),
            MISSING_RESULT => ("", format!("`{owner}`, which ended without `return`,")),
            _ => (name, format!("private variable `{name}`")),
        };
        self.all.push(Variable::new(name, title, Space::Private));
        (self.all.len() - 1).min(LAST_TAG.into()) as Tag
    }

    /// No function is recursive, so each private variable has one home in a work-item's memory.
    pub fn give_memory(&mut self, tag: Tag, size: u64) {
        (self[tag].size, self[tag].position) = (size, self.private_bytes);
        self.private_bytes += size.next_multiple_of(8);
    }

    pub fn are_too_many(&self) -> bool {
        self.all.len() > LAST_TAG.into()
    }
}

impl std::ops::Index<Tag> for Variables {
    type Output = Variable;

    fn index(&self, tag: Tag) -> &Variable {
        &self.all[usize::from(tag)]
    }
}

impl std::ops::IndexMut<Tag> for Variables {
    fn index_mut(&mut self, tag: Tag) -> &mut Variable {
        &mut self.all[usize::from(tag)]
    }
}
