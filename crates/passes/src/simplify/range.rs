//! Bounds on the values of integers.

use adamant_ir::{BinaryOp, CastOp, Op, Query, Type, UnaryOp};

use crate::variant::{MAX_GROUP_SIZE, SMALL_IDS, Variant};

/// The least and greatest value of an integer, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub low: i128,
    pub high: i128,
}

impl Bounds {
    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn only(value: i64) -> Self {
        Self::new(value, value)
    }

    pub fn of_type(ty: Type) -> Self {
        let high = i128::from(ty.ones() >> 1);
        Self::new(!high, high)
    }

    pub fn fits(self, ty: Type) -> bool {
        let all = Self::of_type(ty);
        all.low <= self.low && self.high <= all.high
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The bounds of a result of type `ty`, if they are tighter than the type's.
    pub fn of_result(op: &Op, operand: Type, ty: Type, args: &[Self]) -> Option<Self> {
        let bounds = match (op, args) {
            (Op::Binary(op), &[a, b]) => Self::of_binary(*op, ty, a, b)?,
            (Op::Cast(CastOp::ZExt), &[x]) if !x.is_natural() => Self::new(0, operand.ones()),
            (Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), &[x]) => x,
            (Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount), _) => {
                Self::new(0, ty.bits())
            }
            (Op::Splat, &[x]) => x,
            (Op::Select, &[_, a, b]) => a.union(b),
            _ => return None,
        };
        bounds.fits(ty).then_some(bounds)
    }

    fn of_binary(op: BinaryOp, ty: Type, a: Self, b: Self) -> Option<Self> {
        let natural = a.is_natural() && b.is_natural();
        let count = b.single().filter(|count| (0..ty.bits().into()).contains(count));
        let natural_high = [a, b].iter().filter(|x| x.is_natural()).map(|x| x.high).min();
        Some(match op {
            BinaryOp::Add => Self::new(a.low + b.low, a.high + b.high),
            BinaryOp::Sub => Self::new(a.low - b.high, a.high - b.low),
            BinaryOp::Mul => [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
                .map(|product| Self::new(product, product))
                .into_iter()
                .reduce(Self::union)?,
            BinaryOp::Shl => Self::new(a.low << count?, a.high << count?),
            BinaryOp::AShr => Self::new(a.low >> count?, a.high >> count?),
            BinaryOp::LShr if a.is_natural() => Self::new(0, a.high >> count.unwrap_or(0)),
            BinaryOp::LShr => Self::new(0, ty.ones() >> count?),
            BinaryOp::And | BinaryOp::UMin => Self::new(0, natural_high?),
            BinaryOp::Or | BinaryOp::Xor if natural => {
                Self::new(0, (a.high.max(b.high) as u64 + 1).next_power_of_two() - 1)
            }
            BinaryOp::UDiv if natural => Self::new(0, a.high / b.low.max(1)),
            BinaryOp::URem if b.is_natural() => Self::new(0, (b.high - 1).max(0)),
            BinaryOp::URem | BinaryOp::SRem if a.is_natural() => Self::new(0, a.high),
            BinaryOp::SMin => Self::new(a.low.min(b.low), a.high.min(b.high)),
            BinaryOp::SMax => Self::new(a.low.max(b.low), a.high.max(b.high)),
            _ => return None,
        })
    }

    pub fn of_query(query: Query, axis: usize, variant: &Variant) -> Option<Self> {
        let local = match variant.local_size {
            _ if variant.unit_axes[axis] => Self::new(1, 1),
            Some(size) => Self::new(size[axis], size[axis]),
            None => Self::new(1, MAX_GROUP_SIZE),
        };
        let global = match (variant.unit_axes[axis], variant.small_ids) {
            (true, _) => Some(1),
            (false, small) => small.then_some(SMALL_IDS as i32),
        };
        Some(match query {
            Query::LocalSize => local,
            Query::EnqueuedLocalSize => {
                local.single().filter(|_| variant.local_size.is_some()).map(|_| local)?
            }
            Query::LocalId => Self::new(0, local.high - 1),
            Query::GlobalId | Query::GlobalOffset => Self::new(0, global? - 1),
            Query::GroupId => Self::new(0, i128::from(global? - 1) / local.low),
            Query::GlobalSize | Query::NumGroups => Self::new(1, global?),
            Query::WorkDim => Self::new(1, 3),
            Query::MaxSubGroupSize => return None,
        })
    }
}
