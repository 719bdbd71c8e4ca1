//! What instrumented code and its hooks agree on.

use strum::{Display, EnumIter, EnumString, FromRepr};

/// Numbers an argument or a variable, from one.
///
/// A pointer carries the tag of the object that it was derived from in its top bits. It loses it
/// when it becomes an integer or is stored in global memory, and is then known by its address.
pub type Tag = u16;
pub const TAG_SHIFT: u32 = 48;
pub const LAST_TAG: Tag = 0x7fff;

/// Where a value's unset bits came from: zero if it has none, and otherwise a variable's tag. Of two
/// origins the greater is kept.
pub type Origin = u16;
/// The bit of an origin that says that the bits are not mere padding.
pub const PAYLOAD: Origin = 0x8000;

/// Private and local objects have addresses that no real memory has, each with room to spare.
pub const LOCAL_BASE: u64 = 0x8000_0000_0000;
pub const PRIVATE_BASE: u64 = 0x9000_0000_0000;
pub const STRIDE_BITS: u32 = 29;
/// The bits that tell those two spaces from each other and from the rest.
pub const SPACE_MASK: u64 = 0xf000_0000_0000;

pub fn virtual_address(base: u64, tag: Tag) -> u64 {
    base + (u64::from(tag) << STRIDE_BITS)
}

pub fn tagged(address: u64, tag: Tag) -> u64 {
    address | u64::from(tag) << TAG_SHIFT
}

/// A pointer without its tag. A small negative number, which programs use as a sentinel, has none.
pub fn untagged(pointer: u64) -> u64 {
    pointer & ((pointer as i64 >> 63) as u64 | ((1 << TAG_SHIFT) - 1))
}

/// Numbers a source location together with the calls that led to it; see [`crate::places`].
pub type Place = u32;

/// A hook's second argument: a place, and a number whose meaning depends on the hook.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Site(pub u64);

impl Site {
    pub fn new(place: Place, detail: u32) -> Self {
        Self(u64::from(place) | u64::from(detail) << 32)
    }

    pub fn place(self) -> Place {
        self.0 as Place
    }

    pub fn detail(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The detail of a load or store is its alignment less one, perhaps with this.
pub const VOLATILE: u32 = 0x100;

/// The detail of an atomic is the index of its `AtomicOp` or one of these two, perhaps with `WIDE`.
pub const ATOMIC_LOAD: u32 = 0x40;
pub const COMPARE_EXCHANGE: u32 = 0x41;
pub const WIDE: u32 = 0x100;

/// The language's `CLK_…_MEM_FENCE` flags.
pub const LOCAL_FENCE: u64 = 1;
pub const GLOBAL_FENCE: u64 = 2;
pub const IMAGE_FENCE: u64 = 4;

/// The language's `memory_order`, and that of OpenCL C 1's atomics, which has no name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr)]
#[repr(u32)]
pub enum Order {
    #[default]
    Relaxed = 0,
    Acquire = 2,
    Release = 3,
    AcquireRelease = 4,
    Sequential = 5,
    Legacy = 6,
}

/// The language's `memory_scope_device` and `memory_scope_all_devices`.
pub const WIDE_SCOPES: [u64; 2] = [2, 3];

/// The detail of [`Hook::Fault`], with the meanings of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u32)]
pub enum Fault {
    /// `(origin)`
    Branch,
    /// `(a, b, bits)`
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `()`
    ConstantOverflow,
    DivisionByZero,
    /// `(array, index, length)`
    Index,
    /// `(pointer, alignment)`
    Alignment,
}

/// The detail of [`Hook::Image`].
pub const WRITES_TEXEL: u32 = 1;
pub const REAL_COORDINATES: u32 = 2;
/// The sampler of a function that takes none.
pub const NO_SAMPLER: u64 = u64::MAX;

/// Each takes the group, a [`Site`] and the operands shown, all as 64 bits, and gives 64 bits. Those
/// that give a value leave its shadow in the [`Registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, EnumIter)]
pub enum Hook {
    /// `(pointer, pointer's origin) -> value`
    Load1,
    Load2,
    Load4,
    Load8,
    /// `(pointer, pointer's origin | value's origin << 16, value, unset bits)`
    Store1,
    Store2,
    Store4,
    Store8,
    StorePointer,
    /// `(pointer, origins as for a store, operand, expected) -> old`
    Atomic,
    /// `()`: begins the life of the private variable whose tag is the detail, as zeros.
    Reset,
    /// `()`: likewise, but with no value.
    Unset,
    /// `(a, b, c)`
    Fault,
    /// `()`: the fuel has run out.
    Pause,
    /// `()`: the detail is the fence flags, unless [`Self::Flags`] has just given them.
    Barrier,
    /// `(value, origin, lane) -> value`
    Shuffle,
    /// `(flags)`, for the next barrier or shuffle.
    Flags,
    /// `(order, scope)`, for the atomics that follow.
    Order,
    /// `(flags, order)`
    Fence,
    /// `(inside)`; see [`adamant_ir::mark::Mark::UnionCopy`].
    UnionCopy,
    /// `(digest of the arguments)`: an asynchronous copy begins.
    Copy,
    /// `()`: waits for those.
    Wait,
    /// `(image, sampler, x | y << 32, z)`
    Image,
    /// `(format, cells) -> status`
    Print,
}

impl Hook {
    pub fn operands(self) -> usize {
        use Hook::*;
        match self {
            Reset | Unset | Pause | Barrier | Wait => 0,
            Flags | UnionCopy | Copy => 1,
            Load1 | Load2 | Load4 | Load8 | Order | Fence | Print => 2,
            Fault | Shuffle => 3,
            Store1 | Store2 | Store4 | Store8 | StorePointer | Atomic | Image => 4,
        }
    }
}

/// The start of a group's state, which instrumented code reads and writes for the running work-item.
#[derive(Default)]
#[repr(C)]
pub struct Registers {
    /// The unset bits and the origin of the value that a hook has just given.
    pub unset: u64,
    pub origin: u64,
    /// The steps left until [`Hook::Pause`].
    pub fuel: i64,
    /// The address of a 64-bit cell for each of the kernel's arguments.
    pub arguments: u64,
    /// The answer to each `Query` along each axis.
    pub queries: [[u64; 3]; 10],
}

/// The name of the function that runs one work-item. It takes the group.
pub const ENTRY: &str = "adamant.checked";
