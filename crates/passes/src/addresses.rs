//! Rewrites addresses as the start of an object plus a 32-bit offset.
//!
//! An index such as `int i` wraps, so `p[i]` need not be next to `p[i + 1]`. But an access stays
//! inside its object, so in an object of under 2³⁰ bytes the low 32 bits of the offset decide the
//! address. Those bits are a plain linear sum, whatever extensions and truncations the source has.
//! The vectoriser can then see strides, and gathers take 32-bit indices.

use adamant_ir::{
    BinaryOp, Builder, CastOp, FuncId, Function, ImageField, Module, Op, Space, Type, Value,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::pointers::{Object, Origins, access};
use crate::analysis::polling::waiting_functions;
use crate::edit::{expand_insts, types_of};
use crate::variant::{SMALL_OBJECT_BYTES, Variant};

/// A constant up to this size is added after the extension, where an instruction can absorb it.
pub(crate) const SPLIT_CONSTANT: i32 = 1 << 24;
/// How many instructions back a sum is followed.
const DEPTH: u32 = 10;
const MOST_TERMS: usize = 8;

/// `constant + Σ factor × value`, modulo 2³².
#[derive(Default)]
pub(crate) struct Sum {
    terms: SmallVec<[(Value, i32); 4]>,
    constant: i32,
}

impl Sum {
    /// A pointer's distance from the start of the object that it is derived from.
    pub fn of_pointer(function: &Function, pointer: Value, start: Value) -> Self {
        let (mut sum, base) = Self::of_offsets(function, pointer);
        if Object::named_by(function, base).is_none() {
            sum.add_term(base, 1);
            sum.add_term(start, -1);
        }
        sum
    }

    /// The offsets that lead to a pointer, and the pointer that they start from.
    pub fn of_offsets(function: &Function, mut pointer: Value) -> (Self, Value) {
        let mut sum = Self::default();
        for _ in 0..DEPTH {
            match function.producer(pointer) {
                Some(inst) if matches!(inst.op, Op::Offset | Op::Cast(CastOp::Bitcast)) => {
                    inst.args[1..].iter().for_each(|&bytes| sum.add(function, bytes, 1, DEPTH));
                    pointer = inst.args[0];
                }
                _ => break,
            }
        }
        (sum, pointer)
    }

    pub fn of_integer(function: &Function, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add_scaled(function, value, 1);
        sum
    }

    pub fn constant(&self) -> i32 {
        self.constant
    }

    /// Takes out the constant, if an instruction can add it.
    pub fn take_small_constant(&mut self) -> i32 {
        let is_small = (-SPLIT_CONSTANT..SPLIT_CONSTANT).contains(&self.constant);
        if is_small { std::mem::take(&mut self.constant) } else { 0 }
    }

    pub fn add_scaled(&mut self, function: &Function, value: Value, factor: i32) {
        self.add(function, value, factor, 2 * DEPTH);
    }

    fn add(&mut self, function: &Function, value: Value, factor: i32, depth: u32) {
        if let Some(bits) = function.as_const(value) {
            self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as i32));
            return;
        }
        let followed =
            function.producer(value).filter(|_| depth > 0 && self.terms.len() < MOST_TERMS);
        let Some(inst) = followed else { return self.add_term(value, factor) };
        let constant = inst.args.get(1).and_then(|&arg| function.as_const(arg));
        let factors: &[i32] = match (&inst.op, constant) {
            (Op::Binary(BinaryOp::Add), _) => &[1, 1],
            (Op::Binary(BinaryOp::Sub), _) => &[1, -1],
            (Op::Binary(BinaryOp::Mul), Some(bits)) => &[bits as i32],
            (Op::Binary(BinaryOp::Shl), Some(count @ ..32)) => &[1 << count],
            (Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc), _)
                if function.ty(inst.args[0]).bits() >= 32 =>
            {
                &[1]
            }
            _ => return self.add_term(value, factor),
        };
        for (&arg, &scale) in inst.args.iter().zip(factors) {
            self.add(function, arg, factor.wrapping_mul(scale), depth - 1);
        }
    }

    pub fn add_term(&mut self, value: Value, factor: i32) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (Value, i32)> {
        self.terms.iter().copied()
    }

    pub fn scale(&mut self, factor: i32) {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
    }

    /// Emits the sum as an `i32`, earliest values first, so that loops can hoist partial sums.
    pub fn emit(mut self, builder: &mut Builder) -> Value {
        self.terms.sort_unstable();
        let mut total = builder.constant(Type::I32, 0);
        for (value, factor) in self.terms {
            let low = low_bits(builder, value, 2);
            let term = builder.binary_const(BinaryOp::Mul, low, factor as u64);
            total = builder.binary(BinaryOp::Add, total, term);
        }
        builder.binary_const(BinaryOp::Add, total, self.constant as u64)
    }

    pub fn emit_address(mut self, builder: &mut Builder, start: Value) -> Value {
        let last = self.take_small_constant();
        let bytes = self.emit(builder);
        let pointer = builder.offset(start, bytes);
        builder.offset_const(pointer, last.into())
    }
}

/// The low 32 bits of an integer or pointer, with products taken in 32 bits.
fn low_bits(builder: &mut Builder, value: Value, depth: u32) -> Value {
    match builder.function.producer(value).filter(|_| depth > 0 && builder.ty(value) == Type::I64) {
        Some(inst) if inst.op == Op::Binary(BinaryOp::Mul) => {
            let [a, b] = [inst.args[0], inst.args[1]].map(|arg| low_bits(builder, arg, depth - 1));
            builder.binary(BinaryOp::Mul, a, b)
        }
        _ => {
            let bits =
                if builder.ty(value).is_ptr() { builder.bitcast(value, Type::I64) } else { value };
            builder.resize(bits, Type::I32, true)
        }
    }
}

/// The address of an object's first byte.
pub(crate) fn start_of(builder: &mut Builder, object: Object, ty: Type) -> Value {
    match object {
        Object::Slot(slot) => builder.slot_address(slot),
        Object::Global(id) => builder.value(Op::GlobalAddress(id), &[], ty),
        Object::Param(param) => param,
        Object::Texels(image) => {
            builder.value(Op::Image(ImageField::Data), &[image], ImageField::Data.ty())
        }
    }
}

/// Gives each access for which `address` has an answer that address instead.
pub(crate) fn readdress(
    function: &mut Function,
    mut address: impl FnMut(&mut Builder, &Op, Value, Type) -> Option<Value>,
) {
    expand_insts(function, |builder, inst| {
        let (pointer, ty) = access(builder.function, inst)?;
        let mut args = inst.args.clone();
        args[0] = address(builder, &inst.op, pointer, ty)?;
        let results = types_of(builder.function, &inst.results);
        Some(builder.inst(inst.op.clone(), &args, &results))
    });
}

/// Narrows the addresses of a function, but for those of its slots. Loads from arguments that
/// nothing can write to become loads from `constant` memory.
///
/// `variant` is given for the kernel itself, whose parameters it describes. Scalar code does better
/// with its 64-bit addresses, and keeps them.
pub fn narrow(module: &mut Module, id: FuncId, variant: Option<&Variant>, for_vectors: bool) {
    let knows_writers =
        variant.is_some_and(|facts| facts.distinct_objects) && !has_unseen_writers(module, id);
    let (function, globals) = (&mut module.functions[id], &module.globals);
    let origins = Origins::new(function);
    let written = written_objects(function, &origins).filter(|_| knows_writers);
    readdress(function, |builder, op, pointer, _| {
        let object = origins.object(pointer)?;
        let (small, start_type) = match object {
            Object::Slot(_) => return None,
            Object::Global(id) => {
                (globals[id].size <= SMALL_OBJECT_BYTES, Type::ptr(globals[id].space))
            }
            _ => (variant?.small_objects, builder.ty(pointer)),
        };
        let mut start = start_of(builder, object, start_type);
        let unchanging = matches!(op, Op::Load(memory) if !memory.volatile)
            && !matches!(object, Object::Global(_))
            && builder.ty(start).space() == Some(Space::Global)
            && written.as_ref().is_some_and(|written| !written.contains(&object));
        if !small || !for_vectors {
            return unchanging.then(|| builder.bitcast(pointer, Type::ptr(Space::Constant)));
        }
        let sum = Sum::of_pointer(builder.function, pointer, start);
        if unchanging {
            start = builder.bitcast(start, Type::ptr(Space::Constant));
        }
        Some(sum.emit_address(builder, start))
    });
}

/// Whether an argument's memory may change by other means than the kernel's own pointers to it: in
/// a callee that loads a pointer, or at the hands of whoever the kernel synchronises with.
fn has_unseen_writers(module: &Module, kernel: FuncId) -> bool {
    waiting_functions(module).values().any(|&waits| waits)
        || module.functions.iter().any(|(id, function)| {
            function.placed_insts().any(|inst| matches!(inst.op, Op::AtomicLoad(_)))
                || (id != kernel && written_objects(function, &Origins::new(function)).is_none())
        })
}

/// The objects that a function may write to; none if they cannot be told.
fn written_objects(function: &Function, origins: &Origins) -> Option<FxHashSet<Object>> {
    let mut written = FxHashSet::default();
    let may_be_global =
        |pointer| matches!(function.ty(pointer).space(), Some(Space::Global | Space::Generic));
    for inst in function.placed_insts() {
        let pointers = match inst.op {
            Op::Load(_) | Op::AtomicLoad(_) => &[][..],
            Op::Call(_) => &inst.args[..],
            _ if access(function, inst).is_some() => &inst.args[..1],
            _ => &[],
        };
        for &pointer in pointers {
            match origins.object(pointer) {
                // A callee may write to the texels of an image that it is given.
                Some(Object::Param(param)) => {
                    written.extend([Object::Param(param), Object::Texels(param)])
                }
                Some(object) => drop(written.insert(object)),
                None if may_be_global(pointer) => return None,
                None => {}
            }
        }
    }
    let params =
        function.params().iter().flat_map(|&param| [Object::Param(param), Object::Texels(param)]);
    let escaped: Vec<Object> = params.filter(|&object| origins.escapes(object)).collect();
    for object in escaped {
        written.insert(object);
        if let Object::Param(image) = object {
            written.insert(Object::Texels(image));
        }
    }
    Some(written)
}
