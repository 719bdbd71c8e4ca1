//! Types, laid out as OpenCL C lays out its own.

use std::cell::OnceCell;
use std::rc::Rc;

use adamant_ir::budget::{MAKING, spend};
use adamant_ir::{self as ir, Access, ImageKind, Space};
use adamant_sema::{Number, limits};

use crate::error::{Result, ensure, error};
use crate::module::Id;

/// The most scalars in a value, as opposed to an object in memory.
const VALUE_SCALARS: u64 = 1 << 16;

/// What one IR value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    /// Of 1 to 64 bits. An unusual width is kept zero-extended in the next usual one.
    Integer(u32),
    Real(Number),
    /// The pointee is named, not held, since it may contain this type.
    Pointer(Space, Id),
    Image(ImageKind, Access),
    Sampler,
    Event,
}

impl Scalar {
    pub fn is_bool(self) -> bool {
        self == Self::Bool
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Real(_))
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(..))
    }

    /// The number that holds it. The sign is that of the operation.
    pub fn number(self, signed: bool) -> Number {
        match self {
            Self::Real(number) => number,
            _ => Number::integer(self.stored().bytes(), signed),
        }
    }

    /// The width of an integer that does not fill its IR value.
    pub fn unusual_width(self) -> Option<u32> {
        match self {
            Self::Integer(bits) if bits != self.ir().bits() => Some(bits),
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        self.unusual_width().unwrap_or(self.ir().bits())
    }

    /// Whether it fills its bytes in memory.
    pub fn has_whole_bytes(self) -> bool {
        self.width() == self.stored().bits()
    }

    pub fn ir(self) -> ir::Type {
        if self.is_bool() { ir::Type::BOOL } else { self.stored() }
    }

    /// Its type in memory and in calls.
    pub fn stored(self) -> ir::Type {
        match self {
            Self::Bool => ir::Type::I8,
            Self::Integer(bits) => {
                Number::integer(bits.div_ceil(8).next_power_of_two().into(), false).ir()
            }
            Self::Real(number) => number.ir(),
            Self::Pointer(space, _) => ir::Type::ptr(space),
            Self::Image(..) => ir::Type::ptr(Space::Constant),
            Self::Sampler => ir::Type::I32,
            Self::Event => ir::Type::I64,
        }
    }
}

pub enum Shape {
    /// `void`, or a struct with no body.
    Empty,
    Scalar(Scalar),
    Vector(Rc<Type>, u64),
    Array(Rc<Type>, u64),
    /// Each member with its offset.
    Struct(Vec<(u64, Rc<Type>)>),
}

/// A scalar, and its offset in a whole.
pub type Leaf = (u64, Scalar);

pub struct Type {
    pub shape: Shape,
    pub size: u64,
    pub align: u64,
    pub scalars: u64,
    /// For each member of a struct, the scalars before it.
    firsts: Vec<u64>,
    depth: u32,
    leaves: OnceCell<Vec<Leaf>>,
}

/// One member of a composite.
pub struct Member {
    pub ty: Rc<Type>,
    pub offset: u64,
    /// The number of scalars before it.
    pub first: u64,
}

impl Type {
    fn new(shape: Shape, size: u64, align: u64, scalars: u64, depth: u32) -> Result<Self> {
        ensure!(size <= limits::TYPE_BYTES, "the type is larger than 256 TiB");
        ensure!(depth <= limits::TYPE_DEPTH, "it nests more than {} types", limits::TYPE_DEPTH);
        Ok(Self { shape, size, align, scalars, firsts: Vec::new(), depth, leaves: OnceCell::new() })
    }

    pub fn empty() -> Result<Self> {
        Self::new(Shape::Empty, 0, 1, 0, 0)
    }

    pub fn scalar(scalar: Scalar) -> Result<Self> {
        let size = scalar.stored().bytes();
        Self::new(Shape::Scalar(scalar), size, size, 1, 0)
    }

    pub fn vector(element: Rc<Self>, width: u32) -> Result<Self> {
        ensure!(matches!(element.shape, Shape::Scalar(_)), "its component is not a scalar");
        ensure!((1..=64).contains(&width), "a vector cannot have {width} components");
        let size = element.size * u64::from(width.next_power_of_two());
        Self::new(Shape::Vector(element, width.into()), size, size, width.into(), 1)
    }

    pub fn array(element: Rc<Self>, length: u64) -> Result<Self> {
        let [size, scalars] = [element.size, element.scalars].map(|it| it.saturating_mul(length));
        let (align, depth) = (element.align, element.depth + 1);
        Self::new(Shape::Array(element, length), size, align, scalars, depth)
    }

    pub fn structure(types: Vec<Rc<Self>>, is_packed: bool) -> Result<Self> {
        let (mut members, mut firsts) = (Vec::new(), Vec::new());
        let (mut size, mut align, mut scalars, mut depth) = (0_u64, 1, 0, 0);
        for ty in types {
            ensure!(size <= limits::TYPE_BYTES, "the type is larger than 256 TiB");
            let own_align = if is_packed { 1 } else { ty.align };
            let offset = size.next_multiple_of(own_align);
            firsts.push(scalars);
            (size, align) = (offset + ty.size, align.max(own_align));
            (scalars, depth) = (scalars + ty.scalars, depth.max(ty.depth));
            members.push((offset, ty));
        }
        let size = size.next_multiple_of(align);
        Ok(Self { firsts, ..Self::new(Shape::Struct(members), size, align, scalars, depth + 1)? })
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(..) | Shape::Struct(_))
    }

    /// The scalar that this is, or that it is a vector of.
    pub fn component(&self) -> Option<Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) => Some(*scalar),
            Shape::Vector(element, _) => element.component(),
            _ => None,
        }
    }

    /// The members of a composite; none for any other type.
    pub fn length(&self) -> u64 {
        match &self.shape {
            Shape::Vector(_, length) | Shape::Array(_, length) => *length,
            Shape::Struct(members) => members.len() as u64,
            Shape::Empty | Shape::Scalar(_) => 0,
        }
    }

    pub fn member(&self, index: u64) -> Result<Member> {
        match &self.shape {
            Shape::Vector(ty, length) | Shape::Array(ty, length) if index < *length => {
                Ok(Member { ty: ty.clone(), offset: index * ty.size, first: index * ty.scalars })
            }
            Shape::Struct(members) if index < self.length() => {
                let (offset, ty) = members[index as usize].clone();
                Ok(Member { ty, offset, first: self.firsts[index as usize] })
            }
            _ => Err(error!("the index {index} names no member of its type")),
        }
    }

    /// The scalars of a value, in order.
    pub fn leaves(&self) -> Result<&[Leaf]> {
        ensure!(
            self.scalars <= VALUE_SCALARS,
            "a value has more than {VALUE_SCALARS} scalars; keep it in memory"
        );
        spend(self.scalars);
        if let Some(known) = self.leaves.get() {
            return Ok(known);
        }
        spend(MAKING * self.scalars);
        let mut leaves = Vec::new();
        if let Shape::Scalar(scalar) = self.shape {
            leaves.push((0, scalar));
        }
        for index in (0..self.length()).take_while(|_| self.scalars > 0) {
            let Member { ty, offset, .. } = self.member(index)?;
            leaves.extend(ty.leaves()?.iter().map(|&(at, scalar)| (offset + at, scalar)));
        }
        Ok(self.leaves.get_or_init(|| leaves))
    }
}
