//! What the front end knows of the built-in library, and what it gives back when it compiles it.

use adamant_ir::{Access, FuncId, ImageKind, Module, Space};
use serde::{Deserialize, Serialize};

/// The built-in functions.
pub trait Library {
    /// Every overload with this user-visible name; none if it names no built-in. The front end asks
    /// at most once for each name in a program.
    fn overloads(&self, name: &str) -> Vec<Prototype>;
}

/// A library with no functions.
pub struct NoLibrary;

impl Library for NoLibrary {
    fn overloads(&self, _name: &str) -> Vec<Prototype> {
        Vec::new()
    }
}

/// One overload of a built-in function.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Prototype {
    /// The name of its IR function, which no other overload has.
    pub symbol: String,
    pub result: LibraryType,
    pub params: Vec<LibraryType>,
    /// The widths that a function written on scalars serves; none if it is exactly as written.
    pub widths: Widths,
    /// The first `__OPENCL_C_VERSION__` that has it, or zero.
    pub since: u16,
    /// It is hidden from a program that declares a function of its name.
    pub gives_way: bool,
}

/// A set of vector widths: bit `n` stands for width `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Widths(pub u32);

impl Widths {
    pub const NONE: Self = Self(0);

    pub fn only(width: u8) -> Self {
        Self(1 << width)
    }

    /// The widths at which a function can be called.
    pub fn served(self) -> impl Iterator<Item = u8> {
        if self == Self::NONE { Self::only(1) } else { self }.iter()
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        [1, 2, 3, 4, 8, 16].into_iter().filter(move |width| self.0 & (1 << width) != 0)
    }
}

/// The type of a built-in's parameter or result. Enums appear as their integer types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LibraryType {
    pub base: BaseType,
    /// Present if the type is a pointer to `base`.
    pub pointer: Option<Pointee>,
    /// `__attribute__((scalar))`: it stays as it is at every width.
    pub scalar: bool,
}

impl LibraryType {
    /// Its base in a call at one of the function's widths.
    pub fn at_width(self, width: u8) -> BaseType {
        match self.base {
            BaseType::Vector(number, 1) if !self.scalar && number != Number::Bool => {
                BaseType::Vector(number, width)
            }
            base => base,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BaseType {
    Void,
    /// A scalar if the width is one.
    Vector(Number, u8),
    Atomic(Number),
    Image(ImageKind, Access),
    Sampler,
    /// `event_t`, which is an `i64` and converts from a constant zero.
    Event,
}

/// The qualifiers of what a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pointee {
    pub space: Space,
    pub is_const: bool,
    pub is_volatile: bool,
}

/// The arithmetic types, in order of rank. `size_t` is `ulong`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Number {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

/// A compiled source file of the library.
#[derive(Clone, Debug)]
pub struct LibraryUnit {
    /// Built-ins are exported under their symbols. Those that the file only declares are imported
    /// under theirs, and `static` helpers are internal.
    pub module: Module,
    pub builtins: Vec<Builtin>,
}

/// A non-static function that a library file defines.
#[derive(Clone, Debug)]
pub struct Builtin {
    /// The user-visible name, in which `#` stands for the width.
    pub spelling: String,
    pub prototype: Prototype,
    pub function: FuncId,
}

impl Builtin {
    /// Each name by which users call it, with the prototype that holds for that name.
    pub fn overloads(&self) -> Vec<(String, Prototype)> {
        let overload = |(name, widths)| (name, Prototype { widths, ..self.prototype.clone() });
        expand_spelling(&self.spelling, self.prototype.widths).into_iter().map(overload).collect()
    }
}

/// The names that a spelling stands for, each with the widths that it serves.
pub(crate) fn expand_spelling(spelling: &str, widths: Widths) -> Vec<(String, Widths)> {
    if !spelling.contains('#') {
        return vec![(spelling.to_string(), widths)];
    }
    let name = |width| {
        let digits = if width == 1 { String::new() } else { format!("{width}") };
        (spelling.replace('#', &digits), Widths::only(width))
    };
    widths.iter().map(name).collect()
}
