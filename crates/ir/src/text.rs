//! The text form of the IR.
//!
//! ```text
//! file "scale.cl"
//! constant @table size 8 align 4 bytes "0000803f00000040"
//!
//! export func @scale(data: global, count: i32) {
//!     spare = slot size 16 align 4
//!     jump head(0)
//! head(index: i32):
//!     more: bool = slt index, count at 3:5   // line 3, column 5 of the first file
//!     branch more, body, done
//! body:
//!     wide: i64 = sext index
//!     bytes: i64 = shl wide, 2
//!     item: global = offset data, bytes
//!     store item, 1.5:f32
//!     next: i32 = add index, 1
//!     jump head(next)
//! done:
//!     return
//! }
//!
//! kernel @scale
//! ```
//!
//! - Values, blocks and slots may have any name but `at`; the printer uses `v0`, `b0` and `s0`.
//! - A constant is written where it is used, with `:type` unless its place implies the type. Hex
//!   gives raw bits, of a floating-point number too.
//! - An operation's attributes follow its name after dots: `load.volatile.align1`,
//!   `atomic.add.system`, `query.globalid.0`, `barrier.local`, `shuffle.0.2.4.6`.
//! - A function or global whose name is already taken is `@name#index`.
//! - A kernel with no list of arguments has a nameless one for each parameter.

mod lex;
mod parse;
mod print;
mod words;

pub use parse::{ParseError, parse};
pub use print::{Style, print, print_function, print_with};

#[cfg(test)]
mod tests;
