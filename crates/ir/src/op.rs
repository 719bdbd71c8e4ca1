//! The operations, with their operands and results. [`crate::eval`] gives the arithmetic.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{FuncId, GlobalId, Slot, Space};

/// Declares an enum whose variants are words of the text form.
macro_rules! words {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[derive(Display, EnumString, EnumIter)]
        #[strum(serialize_all = "lowercase")]
        $item
    )*};
}

words! {
    /// `(x: T) -> T`
    pub enum UnaryOp {
        /// Leading zeros; the width for zero.
        Clz,
        /// Trailing zeros; the width for zero.
        Ctz,
        Popcount,
        /// Flips the sign bit.
        FNeg,
        /// Clears the sign bit.
        FAbs,
        Sqrt,
        Floor,
        Ceil,
        /// Rounds towards zero.
        FTrunc,
        /// Rounds to the nearest integer, ties to even.
        Rint,
    }

    /// `(a: T, b: T) -> T`. Integers wrap. `And`, `Or` and `Xor` also take `bool`.
    pub enum BinaryOp {
        Add,
        Sub,
        Mul,
        /// The high half of the signed product.
        SMulHi,
        UMulHi,
        /// A divisor of zero acts as one, in all four divisions. `MIN / -1` is `MIN`.
        SDiv,
        UDiv,
        SRem,
        URem,
        And,
        Or,
        Xor,
        /// Shift and rotation counts are taken modulo the width.
        Shl,
        LShr,
        AShr,
        RotL,
        SMin,
        SMax,
        UMin,
        UMax,
        FAdd,
        FSub,
        FMul,
        FDiv,
    }

    /// `(a: T, b: T) -> bool`. The integer forms also take pointers. Of the floating-point forms,
    /// only `FNe` is true of a NaN.
    pub enum Compare {
        Eq,
        Ne,
        SLt,
        SLe,
        ULt,
        ULe,
        FEq,
        FNe,
        FLt,
        FLe,
    }

    /// `(x: T) -> U`
    pub enum CastOp {
        /// Integer to narrower integer.
        Trunc,
        /// Integer or `bool` to wider integer.
        ZExt,
        SExt,
        /// Between `f32` and `f64`, to nearest even.
        FloatToFloat,
        /// Towards zero, saturating; a NaN gives zero.
        FloatToSInt,
        FloatToUInt,
        /// To nearest even.
        SIntToFloat,
        UIntToFloat,
        /// The bits of a `half`, as `i16`, to `f32`.
        HalfToFloat,
        /// `f32` to the bits of a `half`, to nearest even.
        FloatToHalf,
        /// The same bits as another type of the same width: between integers and floats, between
        /// `i64` and pointers, and between address spaces.
        Bitcast,
    }

    /// An NVIDIA instruction on `f32`. It is the one kind of operation whose result is not stated,
    /// so it is never folded, and only code on its way to that GPU has any.
    pub enum Native {
        /// This and the next five are estimates, good to about two units in the last place.
        Sqrt,
        Rsqrt,
        /// It gives zero for a subnormal result.
        Exp2,
        Log2,
        Sin,
        Cos,
        /// `(a, b)`, and an estimate too.
        Divide,
        /// `(a, b)`: a NaN gives way to a number.
        Min,
        Max,
    }

    /// What a read-modify-write stores, given the old value and the operand.
    pub enum AtomicOp {
        Exchange,
        Add,
        Sub,
        And,
        Or,
        Xor,
        SMin,
        SMax,
        UMin,
        UMax,
        /// Of the floating-point numbers with these bits, flushing subnormals. Only a GPU has it.
        FAdd,
    }

    /// The work-items that must observe an atomic operation or a fence.
    pub enum MemoryScope {
        WorkGroup,
        /// Every work-item on every device, and the host.
        System,
    }

    /// A fact about the launch or about the work-item's place in it.
    pub enum Query {
        GlobalId,
        LocalId,
        GroupId,
        GlobalSize,
        /// The size of this work-group, which at the edge of a launch may be under the enqueued one.
        LocalSize,
        EnqueuedLocalSize,
        NumGroups,
        GlobalOffset,
        /// The number of dimensions of the launch, whichever axis is asked.
        WorkDim,
        /// The size of every sub-group but a work-group's last, whichever axis is asked. Sub-groups
        /// divide a work-group in the order of linear local ids.
        MaxSubGroupSize,
    }

    /// A field of an [`crate::image::ImageDescriptor`].
    pub enum ImageField {
        /// A `global` pointer. The other fields are `i32`, but for the pitches, which are `i64`.
        Data,
        RowPitch,
        SlicePitch,
        Width,
        Height,
        Depth,
        ArraySize,
        ChannelOrder,
        ChannelType,
    }
}

/// How a load or store accesses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Memory {
    /// The alignment in bytes that the source language promises. No CPU back end relies on it.
    pub align: u8,
    /// A volatile access is never merged, moved or removed.
    pub volatile: bool,
    /// A hint that what is stored will not be read soon.
    pub streaming: bool,
}

impl Memory {
    pub fn aligned(align: u64) -> Self {
        Self { align: align.min(128) as u8, volatile: false, streaming: false }
    }
}

/// The memory that a barrier orders, as the source gave it. The CPU always orders both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence {
    pub local: bool,
    pub global: bool,
}

/// What an instruction does. Arithmetic works lane by lane on operands with several lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(Compare),
    Cast(CastOp),
    /// `(a, b, c) -> a * b + c`, rounded once.
    Fma,
    Native(Native),
    /// `(condition: bool, a: T, b: T) -> T`. A scalar condition may choose between vectors.
    Select,
    /// `(pointer, bytes: i64) -> pointer`. On the way to the vectoriser `bytes` may be a signed
    /// `i32`, which promises that it does not wrap between neighbouring work-items.
    Offset,

    /// `() -> private`
    SlotAddress(Slot),
    /// `() -> pointer` into the variable's space.
    GlobalAddress(GlobalId),
    /// `()`: begins a variable's life. It counts as unset, and reads as zero. Front ends reset a
    /// slot on every path to a read of bytes that may not have been stored.
    Reset(Slot),
    /// `(pointer [, mask]) -> T`. Lanes are consecutive in memory. Only the vectoriser gives a mask,
    /// which has as many lanes as `T`: a lane that is off touches no memory and reads zero.
    Load(Memory),
    /// `(pointer, value [, mask])`
    Store(Memory),
    /// `(pointer)`: a hint that this address, which need not be valid, will soon be used.
    Prefetch,
    /// `(pointer, operand: T) -> old: T`, on `i32` or `i64`. Atomics are sequentially consistent.
    Atomic(AtomicOp, MemoryScope),
    /// `(pointer, expected: T, desired: T) -> old: T`
    CompareExchange(MemoryScope),
    /// `(pointer) -> T`
    AtomicLoad(MemoryScope),
    /// `()`: orders this work-item's accesses.
    Fence(MemoryScope),
    /// `(generic) -> bool`: whether a pointer points into `private`, `local` or `global` memory.
    /// Of a pointer that points into no object, either answer may be given.
    InSpace(Space),

    /// `(arguments…) -> results…`. The call graph has no cycle.
    Call(FuncId),
    /// `() -> i64`: a query along axis 0, 1 or 2. An unused axis has size one.
    Query(Query, u8),
    /// `()`: waits for every work-item of the group that has not returned.
    Barrier(Fence),
    /// `(value: T, lane: i32) -> T`: the value given by the work-item of this sub-group whose index
    /// is `lane` modulo the maximum sub-group size, or zero if it takes no part. It also acts as a
    /// barrier of the sub-group.
    SubGroupShuffle,
    /// The same among the work-items that happen to be there. Only code for a GPU has it.
    ActiveShuffle,
    /// `(image: constant) -> field`
    Image(ImageField),
    /// `(format: constant, arguments: private) -> i32`: `printf`. Each argument takes one 8-byte
    /// cell per component: integers extended by their sign, floating-point numbers as `f64`.
    Print,

    /// `(x) -> x` in every lane.
    Splat,
    /// `() -> 0, 1, 2, …` in an integer type. As a scalar, on the way to the vectoriser, it is the
    /// lane that the work-item will have.
    LaneIndex,
    /// `(vector, lane: i32) -> scalar`. The lane is taken modulo their number, a power of two.
    Extract,
    /// `(vector, lane: i32, scalar) -> vector`
    Insert,
    /// `(a, b) -> vector`: picks from the lanes of `a` followed by those of `b`.
    Shuffle(Box<[u8]>),
    /// `(mask) -> i64` with one bit for each lane.
    MaskBits,
    /// `(base, bytes: i32 or i64 lanes, mask) -> T`: a load from a signed offset for each lane.
    Gather(Memory),
    /// `(base, bytes, value, mask)`: of lanes with one address, any may come last.
    Scatter(Memory),

    /// `() -> T`: the value with this number that the work-item saved before the last barrier.
    Restore(u32),
    /// `(values…)`: saves each value under its number, to resume at `region` after a barrier.
    Suspend {
        region: u32,
        saved: Box<[u32]>,
    },
}

impl Op {
    /// Whether the results depend on the operands and the work-item alone. Such an instruction
    /// cannot fault, and may be moved, repeated or dropped.
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Self::Unary(_)
                | Self::Binary(_)
                | Self::Compare(_)
                | Self::Cast(_)
                | Self::Fma
                | Self::Native(_)
                | Self::Select
                | Self::Offset
                | Self::SlotAddress(_)
                | Self::GlobalAddress(_)
                | Self::InSpace(_)
                | Self::Query(..)
                | Self::Image(_)
                | Self::Splat
                | Self::LaneIndex
                | Self::Extract
                | Self::Insert
                | Self::Shuffle(_)
                | Self::MaskBits
        )
    }

    /// Whether the instruction must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(memory) | Self::Gather(memory) => memory.volatile,
            Self::Restore(_) => false,
            _ => !self.is_pure(),
        }
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv)
    }

    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | FAdd | FMul)
            || matches!(self, SMin | SMax | UMin | UMax)
    }
}

impl UnaryOp {
    pub fn is_float(self) -> bool {
        !matches!(self, Self::Clz | Self::Ctz | Self::Popcount)
    }
}

impl Native {
    pub fn operands(self) -> usize {
        if matches!(self, Self::Divide | Self::Min | Self::Max) { 2 } else { 1 }
    }
}

impl Compare {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FEq | Self::FNe | Self::FLt | Self::FLe)
    }
}

impl AtomicOp {
    /// The operation that gives the stored value; none for an exchange.
    pub fn binary(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Exchange => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::SMin => BinaryOp::SMin,
            Self::SMax => BinaryOp::SMax,
            Self::UMin => BinaryOp::UMin,
            Self::UMax => BinaryOp::UMax,
            Self::FAdd => BinaryOp::FAdd,
        })
    }
}

impl ImageField {
    pub fn ty(self) -> crate::Type {
        match self {
            Self::Data => crate::Type::ptr(Space::Global),
            Self::RowPitch | Self::SlicePitch => crate::Type::I64,
            _ => crate::Type::I32,
        }
    }
}
