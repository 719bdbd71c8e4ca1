//! The limits of the preprocessor and the parser. `docs/language.md` lists them for users.

/// Constructs inside one another. Chains of binary operators, of `else if` and of labels are flat.
pub const NESTING: u32 = 8192;
/// Macro calls inside the arguments of other macro calls.
pub const ARGUMENT_NESTING: u32 = 1024;
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives carried out in one translation unit.
pub const INCLUSIONS: u32 = 1 << 16;
/// Bytes of source, with a header counted each time it is included, and of text that macros make.
pub const SOURCE_BYTES: usize = 1 << 28;
/// Tokens copied while expanding one macro call in the source, with all that it calls.
pub const EXPANSION_TOKENS: usize = 1 << 22;
/// The same, summed over a translation unit.
pub const TOTAL_EXPANSION_TOKENS: usize = 1 << 27;
/// Tokens after preprocessing.
pub const TOKENS: usize = 1 << 24;
/// Errors reported before the build stops.
pub const ERRORS: usize = 20;
/// Warnings reported before the rest are dropped.
pub const WARNINGS: usize = 100;
