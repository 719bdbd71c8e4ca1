//! The types of OpenCL C, and their layout.

use adamant_ir::{self as ir, Access, ImageKind, PrimaryMap, Space};
use adamant_syntax::Symbol;
use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;

use crate::Number;

/// Declares typed indices.
macro_rules! entities {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}
pub(crate) use entities;

entities!(PointerId, ArrayId, RecordId);

/// Two types are compatible if they are equal. An enum is its integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Number(Number),
    Vector(Number, u8),
    Pointer(PointerId),
    Array(ArrayId),
    Record(RecordId),
    Image(ImageKind, Access),
    Sampler,
    Event,
    Atomic(Number),
}

/// The qualifiers of an array are those of its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// Always known for an object or a pointee.
    pub space: Option<Space>,
    /// The alignment's logarithm, where an attribute or packing has changed it.
    pub align: Option<u8>,
}

impl Qualifiers {
    pub fn aligned(self, bytes: u64) -> Self {
        Self { align: Some(bytes.trailing_zeros() as u8), ..self }
    }

    pub fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(Space::Constant)
    }

    /// Whether it has every `const` and `volatile` that the other has.
    pub fn covers(self, other: Self) -> bool {
        (self.is_read_only() || !other.is_const) && (self.is_volatile || !other.is_volatile)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub ty: Type,
    pub qualifiers: Qualifiers,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, qualifiers: Qualifiers::default() }
    }
}

impl Qualified {
    pub fn space(self) -> Space {
        self.qualifiers.space.unwrap_or(Space::Private)
    }

    pub fn in_space(self, space: Space) -> Self {
        Self { qualifiers: Qualifiers { space: Some(space), ..self.qualifiers }, ..self }
    }

    /// Another type with the same qualifiers.
    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

/// The widths of vectors.
pub const WIDTHS: [u8; 5] = [2, 3, 4, 8, 16];

impl Number {
    pub(crate) const ALL: [Self; 12] = {
        use Number::*;
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half",
            "float", "double",
        ][self as usize]
    }

    pub fn integer(bytes: u64, signed: bool) -> Self {
        Self::ALL[1 + 2 * bytes.ilog2() as usize + usize::from(!signed)]
    }

    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    pub fn bytes(self) -> u64 {
        self.ir().bytes()
    }

    pub(crate) fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The value of an integer with these bits.
    pub(crate) fn value(self, bits: u64) -> i128 {
        if self.is_signed() { self.ir().signed(bits).into() } else { bits.into() }
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        self.value(value as u64 & self.ir().ones()) == value
    }

    pub fn ir(self) -> ir::Type {
        match self {
            Self::Bool | Self::Char | Self::UChar => ir::Type::I8,
            Self::Short | Self::UShort | Self::Half => ir::Type::I16,
            Self::Int | Self::UInt => ir::Type::I32,
            Self::Long | Self::ULong => ir::Type::I64,
            Self::Float => ir::Type::F32,
            Self::Double => ir::Type::F64,
        }
    }
}

impl Type {
    pub const BOOL: Self = Self::Number(Number::Bool);
    pub const CHAR: Self = Self::Number(Number::Char);
    pub const INT: Self = Self::Number(Number::Int);
    pub const UINT: Self = Self::Number(Number::UInt);
    pub const LONG: Self = Self::Number(Number::Long);
    pub const ULONG: Self = Self::Number(Number::ULong);

    /// A vector, or a scalar if the width is one.
    pub fn of(element: Number, width: u8) -> Self {
        if width == 1 { Self::Number(element) } else { Self::Vector(element, width) }
    }

    /// The element of a number or a vector.
    pub fn element(self) -> Option<Number> {
        match self {
            Self::Number(number) | Self::Vector(number, _) => Some(number),
            _ => None,
        }
    }

    /// The number that holds one component of a value.
    pub fn representation(self) -> Number {
        match self {
            Self::Number(number) | Self::Vector(number, _) | Self::Atomic(number) => number,
            Self::Sampler => Number::UInt,
            _ => Number::ULong,
        }
    }

    /// How many IR values hold a value of this type; none for what lives only in memory.
    pub fn width(self) -> u8 {
        match self {
            Self::Vector(_, width) => width,
            Self::Void | Self::Array(_) | Self::Record(_) => 0,
            _ => 1,
        }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }

    pub fn is_record(self) -> bool {
        matches!(self, Self::Record(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Record(_) | Self::Array(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Number(number) if !number.is_float())
    }

    /// A number or a pointer.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Number(_) | Self::Pointer(_))
    }

    /// What comparing two of these gives.
    pub fn truth(self) -> Self {
        match self {
            Self::Vector(element, width) => {
                Self::Vector(Number::integer(element.bytes(), true), width)
            }
            _ => Self::INT,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// The bytes that are not padding. All of a union counts.
    pub payload: u64,
    /// The size of the largest scalar in it.
    pub widest: u64,
    /// How many loads a member-by-member copy takes.
    pub scalars: u64,
    /// How many types lie inside one another here.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub element: Type,
    pub length: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Absent from an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Qualified,
    pub offset: u64,
}

#[derive(Debug, Default)]
pub struct Record {
    /// As messages show it.
    pub name: String,
    pub is_union: bool,
    /// Present once it is defined.
    pub layout: Option<Layout>,
    /// Some member, at any depth, is `const`.
    pub has_const: bool,
    pub fields: Vec<Field>,
    /// The index of the field with each name, or of the anonymous one that holds it.
    pub by_name: FxHashMap<Symbol, usize>,
}

/// The derived types of a translation unit.
#[derive(Default)]
pub struct Types {
    pointers: PrimaryMap<PointerId, (Qualified, u32)>,
    pointer_ids: FxHashMap<Qualified, PointerId>,
    arrays: PrimaryMap<ArrayId, (Array, Layout)>,
    array_ids: FxHashMap<Array, ArrayId>,
    pub records: PrimaryMap<RecordId, Record>,
}

impl Types {
    pub fn pointer_to(&mut self, mut pointee: Qualified) -> Type {
        pointee.qualifiers = Qualifiers { align: None, is_restrict: false, ..pointee.qualifiers };
        let depth = self.layout(pointee.ty).depth + 1;
        Type::Pointer(
            *self
                .pointer_ids
                .entry(pointee)
                .or_insert_with(|| self.pointers.push((pointee, depth))),
        )
    }

    /// A size too large to count is `u64::MAX`.
    pub fn array_of(&mut self, element: Type, length: Option<u64>) -> Type {
        let (array, each) = (Array { element, length }, self.layout(element));
        let times = |amount: u64| amount.saturating_mul(length.unwrap_or(0));
        let layout = Layout {
            size: times(each.size),
            payload: times(each.payload),
            scalars: times(each.scalars),
            depth: each.depth + 1,
            ..each
        };
        Type::Array(
            *self.array_ids.entry(array).or_insert_with(|| self.arrays.push((array, layout))),
        )
    }

    pub fn pointee(&self, ty: Type) -> Option<Qualified> {
        match ty {
            Type::Pointer(id) => Some(self.pointers[id].0),
            _ => None,
        }
    }

    pub fn array(&self, ty: Type) -> Option<Array> {
        match ty {
            Type::Array(id) => Some(self.arrays[id].0),
            _ => None,
        }
    }

    /// The type under any arrays.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Some(array) = self.array(ty) {
            ty = array.element;
        }
        ty
    }

    pub fn has_const_member(&self, ty: Type) -> bool {
        matches!(self.innermost(ty), Type::Record(id) if self.records[id].has_const)
    }

    pub fn is_complete(&self, ty: Type) -> bool {
        match ty {
            Type::Void => false,
            Type::Array(id) => self.arrays[id].0.length.is_some(),
            Type::Record(id) => self.records[id].layout.is_some(),
            _ => true,
        }
    }

    /// As in GNU C, `void` takes one byte.
    pub fn layout(&self, ty: Type) -> Layout {
        let byte = Layout { size: 1, align: 1, widest: 1, ..Layout::default() };
        match ty {
            Type::Void => byte,
            Type::Array(id) => self.arrays[id].1,
            Type::Record(id) => self.records[id].layout.unwrap_or(Layout { size: 0, ..byte }),
            _ => {
                let (widest, scalars) = (ty.representation().bytes(), u64::from(ty.width()));
                let size = widest * scalars.next_power_of_two();
                let depth = if let Type::Pointer(id) = ty { self.pointers[id].1 } else { 0 };
                Layout { size, align: size, payload: widest * scalars, widest, scalars, depth }
            }
        }
    }

    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).size
    }

    pub fn align(&self, ty: Qualified) -> u64 {
        ty.qualifiers.align.map_or_else(|| self.layout(ty.ty).align, |log| 1 << log)
    }

    /// The IR type of one component.
    pub fn ir(&self, ty: Type) -> ir::Type {
        match ty {
            Type::Pointer(id) => ir::Type::ptr(self.pointers[id].0.space()),
            Type::Image(..) => ir::Type::ptr(Space::Constant),
            _ => ty.representation().ir(),
        }
    }

    /// The type as C writes it.
    pub fn show(&self, ty: impl Into<Qualified>) -> String {
        let mut ty = ty.into();
        let mut declarator = String::new();
        loop {
            let Qualifiers { is_const, is_volatile, space, .. } = ty.qualifiers;
            let words = [
                space.map(|space| space.to_string()),
                is_const.then(|| "const".into()),
                is_volatile.then(|| "volatile".into()),
            ];
            let words: String = words.into_iter().flatten().map(|word| word + " ").collect();
            let base = match ty.ty {
                Type::Pointer(id) => {
                    declarator = format!("*{words}{declarator}");
                    ty = self.pointers[id].0;
                    continue;
                }
                Type::Array(id) => {
                    let Array { element, length } = self.arrays[id].0;
                    if declarator.starts_with('*') {
                        declarator = format!("({declarator})");
                    }
                    declarator += &length.map_or("[]".into(), |length| format!("[{length}]"));
                    ty.ty = element;
                    continue;
                }
                Type::Void => "void".into(),
                Type::Number(number) => number.name().into(),
                Type::Vector(number, width) => format!("{}{width}", number.name()),
                Type::Record(id) => self.records[id].name.clone(),
                Type::Image(kind, access) => format!("{access} {}", image_name(kind)),
                Type::Sampler => "sampler_t".into(),
                Type::Event => "event_t".into(),
                Type::Atomic(number) => format!("atomic_{}", number.name()),
            };
            let gap = if declarator.starts_with(['*', '(']) { " " } else { "" };
            return format!("{words}{base}{gap}{}", declarator.trim_end());
        }
    }
}

pub const IMAGES: [(&str, ImageKind); 8] = [
    ("image1d_t", ImageKind::Image1d),
    ("image1d_buffer_t", ImageKind::Image1dBuffer),
    ("image1d_array_t", ImageKind::Image1dArray),
    ("image2d_t", ImageKind::Image2d),
    ("image2d_array_t", ImageKind::Image2dArray),
    ("image2d_depth_t", ImageKind::Image2dDepth),
    ("image2d_array_depth_t", ImageKind::Image2dArrayDepth),
    ("image3d_t", ImageKind::Image3d),
];

/// As OpenCL C writes it.
pub fn image_name(kind: ImageKind) -> &'static str {
    IMAGES.iter().find(|image| image.1 == kind).map_or("", |image| image.0)
}
