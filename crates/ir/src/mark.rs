//! What a front end tells the checker, in a build that is to be checked.
//!
//! A mark is a call of an empty function with a special name. So marked IR is ordinary IR, which
//! every pass and back end takes, and which gives the same results.

use strum::{Display, EnumString};

use crate::Function;

const PREFIX: &str = "adamant.mark.";

/// The name of the slot that a function returns when it ends without `return`.
pub const MISSING_RESULT: &str = "return";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mark {
    /// `(a, b)`: these signed integers are about to be added, and must not overflow.
    Add,
    Subtract,
    Multiply,
    /// `()`: the constant that is about to be used was folded from an operation that overflowed.
    Overflowed,
    /// `()`: likewise, from a division by zero.
    DividedByZero,
    /// `(array, index: i64, length: i64)`: this element of an inner array is about to be accessed.
    Index,
    /// `(slot's address, padding)`: the `Reset` just before gives a variable no value.
    Unset,
    /// `(local variable or kernel parameter, padding)`. In both marks `padding` is null, or is a
    /// global with a byte for each of one element's: one for padding, and otherwise zero.
    Padding,
    /// `(inside: i64)`: the stores between a one and a zero copy unions, with their unused bytes.
    UnionCopy,
    /// `(global)`: this function's source, as a file name, a line number and that line's text, again
    /// and again, each ended by a zero byte.
    Source,
}

impl Mark {
    pub fn function_name(self) -> String {
        format!("{PREFIX}{self}")
    }

    /// The mark that a call of this function is.
    pub fn of(function: &Function) -> Option<Self> {
        function.name.strip_prefix(PREFIX)?.parse().ok()
    }
}
