//! Which object each pointer is derived from.

use adamant_ir::cfg::Cfg;
use adamant_ir::{
    CastOp, Function, GlobalId, ImageField, InstData, Op, SecondaryMap, Slot, Space, Terminator,
    Type, Value, ValueDef,
};
use rustc_hash::FxHashSet;

/// An object that pointers lead into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Slot(Slot),
    Global(GlobalId),
    /// What this parameter of the function points to.
    Param(Value),
    /// The texels of the image that this parameter describes.
    Texels(Value),
}

impl Object {
    /// The object whose first byte a value names directly.
    pub fn named_by(function: &Function, pointer: Value) -> Option<Self> {
        let is_param = |value| function.def(value) == ValueDef::Param(Function::ENTRY);
        let Some(inst) = function.producer(pointer) else {
            return is_param(pointer).then_some(Self::Param(pointer));
        };
        match inst.op {
            Op::SlotAddress(slot) => Some(Self::Slot(slot)),
            Op::GlobalAddress(global) => Some(Self::Global(global)),
            Op::Image(ImageField::Data) if is_param(inst.args[0]) => {
                Some(Self::Texels(inst.args[0]))
            }
            _ => None,
        }
    }
}

/// The pointer that an instruction reads or writes through, and the type that it moves.
pub fn access(function: &Function, inst: &InstData) -> Option<(Value, Type)> {
    let moved = match inst.op {
        Op::Load(_) | Op::AtomicLoad(_) | Op::Gather(_) => inst.results[0],
        Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(_) => inst.args[1],
        Op::Scatter(_) => inst.args[2],
        _ => return None,
    };
    Some((inst.args[0], function.ty(moved)))
}

/// The pointer that an instruction's result is derived from by an offset or a change of space.
fn derived_from(function: &Function, inst: &InstData) -> Option<Value> {
    let keeps_object = match inst.op {
        Op::Offset => true,
        Op::Cast(CastOp::Bitcast) => {
            function.ty(inst.args[0]).is_ptr() && function.ty(inst.results[0]).is_ptr()
        }
        _ => false,
    };
    keeps_object.then(|| inst.args[0])
}

/// Splits a pointer into a base and a constant number of bytes.
pub fn split_constant(function: &Function, mut pointer: Value) -> (Value, i64) {
    let mut bytes = 0_i64;
    while let Some(inst) = function.producer(pointer) {
        let Some(base) = derived_from(function, inst) else { break };
        if let Some(&count) = inst.args.get(1) {
            let Some(bits) = function.as_const(count) else { break };
            bytes = bytes.wrapping_add(function.ty(count).signed(bits));
        }
        pointer = base;
    }
    (pointer, bytes)
}

/// Whether accesses through two pointers, each with a size in bytes, could share a byte.
pub fn may_overlap(function: &Function, a: (Value, u64), b: (Value, u64)) -> bool {
    let ((base_a, at_a), (base_b, at_b)) =
        (split_constant(function, a.0), split_constant(function, b.0));
    if base_a == base_b {
        return (at_b.wrapping_sub(at_a) as u64) < a.1 || (at_a.wrapping_sub(at_b) as u64) < b.1;
    }
    may_share_object(function, a.0, b.0)
}

/// Whether a store through one pointer could change what the other reads, whatever the offsets.
pub fn may_share_object(function: &Function, a: Value, b: Value) -> bool {
    let spaces = [a, b].map(|pointer| function.ty(pointer).space());
    if spaces.contains(&Some(Space::Constant))
        || (spaces[0] != spaces[1] && !spaces.contains(&Some(Space::Generic)))
    {
        return false;
    }
    let variable = |pointer| {
        let bases = std::iter::successors(Some(pointer), |&pointer| {
            derived_from(function, function.producer(pointer)?)
        });
        let object = Object::named_by(function, bases.take(8).last()?)?;
        matches!(object, Object::Slot(_) | Object::Global(_)).then_some(object)
    };
    variable(a).zip(variable(b)).is_none_or(|(a, b)| a == b)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unseen,
    /// The offset from the object's start has at least this many trailing zero bits.
    Within(Object, u32),
    Unknown,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, known) | (known, Self::Unseen) => known,
            (Self::Within(a, x), Self::Within(b, y)) if a == b => Self::Within(a, x.min(y)),
            _ => Self::Unknown,
        }
    }
}

/// Follows pointers through offsets, selects and block parameters.
pub struct Origins {
    origins: SecondaryMap<Value, Origin>,
    escaped: FxHashSet<Object>,
}

impl Origins {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut this = Self { origins: SecondaryMap::new(), escaped: FxHashSet::default() };
        for &param in function.params().iter().filter(|&&param| function.ty(param).is_ptr()) {
            this.origins[param] = Origin::Within(Object::Param(param), 64);
        }
        while this.propagate(function, &cfg) {}
        this.find_escapes(function, &cfg);
        this
    }

    fn origin(&self, function: &Function, pointer: Value) -> Origin {
        if function.as_const(pointer).is_some() { Origin::Unknown } else { self.origins[pointer] }
    }

    /// One sweep; true if a block that it had already passed has changed.
    fn propagate(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut again = false;
        for &block in cfg.order() {
            let data = &function.blocks[block];
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                for &result in inst.results.iter().filter(|&&result| function.ty(result).is_ptr()) {
                    self.origins[result] = self.transfer(function, inst, result);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
                    if function.ty(param).is_ptr() {
                        let joined = self.origins[param].join(self.origin(function, arg));
                        again |= std::mem::replace(&mut self.origins[param], joined) != joined
                            && cfg.position(edge.block) <= cfg.position(block);
                    }
                }
            }
        }
        again
    }

    fn transfer(&self, function: &Function, inst: &InstData, result: Value) -> Origin {
        if let Some(object) = Object::named_by(function, result) {
            return Origin::Within(object, 64);
        }
        if inst.op == Op::Select {
            return self.origin(function, inst.args[1]).join(self.origin(function, inst.args[2]));
        }
        match (derived_from(function, inst).map(|base| self.origin(function, base)), &inst.op) {
            (Some(Origin::Within(object, zeros)), Op::Offset) => {
                Origin::Within(object, zeros.min(function.trailing_zeros(inst.args[1], 4)))
            }
            (origin, _) => origin.unwrap_or(Origin::Unknown),
        }
    }

    fn find_escapes(&mut self, function: &Function, cfg: &Cfg) {
        let mut lost = Vec::new();
        for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                let followed = inst.results.iter().any(|&result| self.object(result).is_some());
                if !followed && !matches!(inst.op, Op::Compare(_) | Op::Image(_) | Op::InSpace(_)) {
                    lost.extend(&inst.args[usize::from(access(function, inst).is_some())..]);
                }
            }
            for edge in data.terminator.edges() {
                let pairs = function.blocks[edge.block].params.iter().zip(&edge.args);
                lost.extend(pairs.filter(|(param, _)| self.object(**param).is_none()).map(|p| p.1));
            }
            if let Terminator::Return(values) = &data.terminator {
                lost.extend(values);
            }
        }
        self.escaped = lost.into_iter().filter_map(|value| self.object(value)).collect();
    }

    pub fn object(&self, pointer: Value) -> Option<Object> {
        match self.origins[pointer] {
            Origin::Within(object, _) => Some(object),
            _ => None,
        }
    }

    /// Whether a pointer's distance from the start of its object is a multiple of a power of two.
    pub fn is_aligned(&self, pointer: Value, bytes: u64) -> bool {
        matches!(self.origins[pointer], Origin::Within(_, zeros) if zeros >= bytes.ilog2())
    }

    /// Whether some pointer into an object goes where this analysis cannot follow it.
    pub fn escapes(&self, object: Object) -> bool {
        self.escaped.contains(&object)
    }
}
