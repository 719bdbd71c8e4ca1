//! The limits of the front ends. `docs/language.md` lists them for users.

/// Pointers, arrays and structs inside one another.
pub const TYPE_DEPTH: u32 = 256;
/// The bytes of any type.
pub const TYPE_BYTES: u64 = 1 << 48;
/// The bytes of one function's private variables and temporaries.
pub const PRIVATE_BYTES: u64 = 16 << 20;
/// The bytes of all the `global`, `constant` and `local` variables of a translation unit.
pub const STATIC_BYTES: u64 = 1 << 30;
/// The scalar instructions of a translation unit.
pub const INSTRUCTIONS: u64 = 1 << 22;
/// The [steps](adamant_ir::budget) that making so many takes.
pub const STEPS: u64 = INSTRUCTIONS * (adamant_ir::budget::MAKING + 2);
/// The functions that share one name. Each call looks at them all.
pub const OVERLOADS: usize = 4096;
pub const ALIGNMENT: u64 = 1 << 16;
/// The elements that `[first ... last]` designators add to a translation unit.
pub const REPEATED_ELEMENTS: u64 = 1 << 22;
