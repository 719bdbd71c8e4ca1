//! What the printer and the parser must agree on: operations' names, and what goes without saying.

use std::fmt::Write;

use crate::{ArgKind, Fence, Function, KernelArg, Memory, Op, Scalar, Type};

/// The name of an operation with its attributes. `accessed` is the type loaded or stored.
pub(super) fn mnemonic(op: &Op, accessed: Option<Type>) -> String {
    let access = |name: &str, memory: &Memory| {
        let mut word = format!("{name}{}", if memory.volatile { ".volatile" } else { "" });
        word += if memory.streaming { ".streaming" } else { "" };
        if accessed.map(Type::bytes) != Some(memory.align.into()) {
            _ = write!(word, ".align{}", memory.align);
        }
        word
    };
    let dotted = |numbers: Vec<u32>| numbers.iter().map(|n| format!(".{n}")).collect::<String>();
    match op {
        Op::Unary(op) => op.to_string(),
        Op::Binary(op) => op.to_string(),
        Op::Compare(op) => op.to_string(),
        Op::Cast(op) => op.to_string(),
        Op::Native(op) => format!("native.{op}"),
        Op::Load(memory) => access("load", memory),
        Op::Store(memory) => access("store", memory),
        Op::Gather(memory) => access("gather", memory),
        Op::Scatter(memory) => access("scatter", memory),
        Op::Atomic(op, scope) => format!("atomic.{op}.{scope}"),
        Op::CompareExchange(scope) => format!("compareexchange.{scope}"),
        Op::AtomicLoad(scope) => format!("atomicload.{scope}"),
        Op::Fence(scope) => format!("fence.{scope}"),
        Op::InSpace(space) => format!("inspace.{space}"),
        Op::Query(query, axis) => format!("query.{query}.{axis}"),
        Op::Barrier(Fence { local, global }) => {
            let flag = |is_set: bool, word| if is_set { word } else { "" };
            format!("barrier{}{}", flag(*local, ".local"), flag(*global, ".global"))
        }
        Op::Image(field) => format!("image.{field}"),
        Op::Shuffle(picks) => {
            format!("shuffle{}", dotted(picks.iter().map(|&pick| pick.into()).collect()))
        }
        Op::Restore(number) => format!("restore.{number}"),
        Op::Suspend { region, saved } => format!("suspend.{region}{}", dotted(saved.to_vec())),
        Op::SlotAddress(_) => "slotaddress".into(),
        Op::GlobalAddress(_) => "globaladdress".into(),
        Op::Reset(_) => "reset".into(),
        Op::Call(_) => "call".into(),
        plain => {
            let (word, _) = PLAIN.iter().find(|(_, op)| op == plain).expect("the rest are plain");
            word.to_string()
        }
    }
}

const PLAIN: &[(&str, Op)] = &[
    ("fma", Op::Fma),
    ("select", Op::Select),
    ("offset", Op::Offset),
    ("subgroupshuffle", Op::SubGroupShuffle),
    ("activeshuffle", Op::ActiveShuffle),
    ("print", Op::Print),
    ("prefetch", Op::Prefetch),
    ("splat", Op::Splat),
    ("laneindex", Op::LaneIndex),
    ("extract", Op::Extract),
    ("insert", Op::Insert),
    ("maskbits", Op::MaskBits),
];

/// The inverse of [`mnemonic`], for operations that name no function, global or slot.
pub(super) fn operation(word: &str, accessed: Option<Type>) -> Option<Op> {
    fn numbers<T: std::str::FromStr>(words: &[&str]) -> Option<Box<[T]>> {
        words.iter().map(|word| word.parse().ok()).collect()
    }
    let memory = |attributes: &[&str]| {
        let mut memory = Memory::aligned(accessed.map_or(1, Type::bytes));
        for &attribute in attributes {
            match attribute {
                "volatile" => memory.volatile = true,
                "streaming" => memory.streaming = true,
                _ => memory.align = attribute.strip_prefix("align")?.parse().ok()?,
            }
        }
        Some(memory)
    };
    Some(match word.split('.').collect::<Vec<_>>().as_slice() {
        ["load", attributes @ ..] => Op::Load(memory(attributes)?),
        ["store", attributes @ ..] => Op::Store(memory(attributes)?),
        ["gather", attributes @ ..] => Op::Gather(memory(attributes)?),
        ["scatter", attributes @ ..] => Op::Scatter(memory(attributes)?),
        ["atomic", op, scope] => Op::Atomic(op.parse().ok()?, scope.parse().ok()?),
        ["compareexchange", scope] => Op::CompareExchange(scope.parse().ok()?),
        ["atomicload", scope] => Op::AtomicLoad(scope.parse().ok()?),
        ["native", op] => Op::Native(op.parse().ok()?),
        ["fence", scope] => Op::Fence(scope.parse().ok()?),
        ["inspace", space] => Op::InSpace(space.parse().ok()?),
        ["query", query, axis] => Op::Query(query.parse().ok()?, axis.parse().ok()?),
        ["barrier", flags @ ..]
            if matches!(flags, [] | ["local" | "global"] | ["local", "global"]) =>
        {
            Op::Barrier(Fence {
                local: flags.contains(&"local"),
                global: flags.contains(&"global"),
            })
        }
        ["image", field] => Op::Image(field.parse().ok()?),
        ["shuffle", picks @ ..] => Op::Shuffle(numbers(picks)?),
        ["restore", number] => Op::Restore(number.parse().ok()?),
        ["suspend", region, saved @ ..] => {
            Op::Suspend { region: region.parse().ok()?, saved: numbers(saved)? }
        }
        _ => (word.parse().map(Op::Unary))
            .or_else(|_| word.parse().map(Op::Binary))
            .or_else(|_| word.parse().map(Op::Compare))
            .or_else(|_| word.parse().map(Op::Cast))
            .ok()
            .or_else(|| Some(PLAIN.iter().find(|(name, _)| *name == word)?.1.clone()))?,
    })
}

/// The index of the operand that a store or a scatter writes.
pub(super) fn stored_operand(op: &Op) -> Option<usize> {
    match op {
        Op::Store(_) => Some(1),
        Op::Scatter(_) => Some(2),
        _ => None,
    }
}

/// The type of a constant that is operand `index` and states none. `sibling` is the type of the
/// first operand that is not a constant.
pub(super) fn implied_type(
    op: &Op,
    index: usize,
    result: Option<Type>,
    sibling: Option<Type>,
) -> Option<Type> {
    match (op, index) {
        (Op::Native(_), _) => result,
        (Op::Select, 0) => Some(Type::BOOL),
        (Op::Extract | Op::Insert | Op::SubGroupShuffle | Op::ActiveShuffle, 1) => Some(Type::I32),
        (Op::Offset, 1) => Some(Type::I64.with_lanes(result?.lanes)),
        (Op::Splat, 0) | (Op::Insert, 2) => Some(result?.lane()),
        (Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Select | Op::Offset | Op::Insert, _)
        | (Op::Atomic(..) | Op::CompareExchange(_), 1..) => result,
        (Op::Compare(_) | Op::Shuffle(_), _) => sibling,
        _ => None,
    }
}

/// The inverse of [`Type`]'s `Display`.
pub(super) fn parse_type(word: &str) -> Option<Type> {
    let (name, lanes) = word.split_once('x').unwrap_or((word, "1"));
    let scalar = match name {
        "bool" => Scalar::Bool,
        "i8" => Scalar::I8,
        "i16" => Scalar::I16,
        "i32" => Scalar::I32,
        "i64" => Scalar::I64,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => Scalar::Ptr(name.parse().ok()?),
    };
    Some(Type { scalar, lanes: lanes.parse().ok()? })
}

pub(super) fn literal(ty: Type, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty.scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F32 if !single.is_nan() => format!("{single:?}"),
        Scalar::F64 if !double.is_nan() => format!("{double:?}"),
        _ if !ty.is_float() && ty.signed(bits).unsigned_abs() < 1 << 24 => {
            ty.signed(bits).to_string()
        }
        _ => format!("{bits:#x}"),
    }
}

pub(super) fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        || matches!(word, "true" | "false" | "inf")
}

/// The inverse of [`literal`].
pub(super) fn parse_literal(ty: Type, word: &str) -> Option<u64> {
    let bits = match (word.strip_prefix("0x"), ty.scalar) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Scalar::Bool) => word.parse::<bool>().ok()?.into(),
        (None, Scalar::F32) => word.parse::<f32>().ok()?.to_bits().into(),
        (None, Scalar::F64) => word.parse::<f64>().ok()?.to_bits(),
        _ if word.starts_with('-') => {
            let number: i64 = word.parse().ok()?;
            (ty.signed(number as u64) == number).then_some(number as u64 & ty.ones())?
        }
        _ => word.parse().ok()?,
    };
    (bits <= ty.ones()).then_some(bits)
}

/// The arguments of a kernel that lists none.
pub(super) fn implied_args(function: &Function) -> Vec<KernelArg> {
    let arg = |ty: Type| KernelArg {
        name: String::new(),
        type_name: String::new(),
        kind: ty.space().map_or(ArgKind::Scalar(ty), ArgKind::Pointer),
        is_const: false,
        is_restrict: false,
        is_volatile: false,
    };
    function.param_types().into_iter().map(arg).collect()
}
