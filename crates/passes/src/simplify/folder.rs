//! A builder that folds what it is given, and emits nothing that is already available.

use adamant_ir::{
    BinaryOp, Block, Builder, CastOp, Edge, Function, ImageField, Loc, Module, Op, SecondaryMap,
    Space, Terminator, Type, Value, Values, eval,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Settings;
use super::range::Bounds;
use super::scope::Scopes;
use crate::analysis::pointers::{Object, may_overlap, may_share_object, split_constant};
use crate::variant::Known;

/// How many loaded or stored values are remembered at once.
const REMEMBERED_CELLS: usize = 48;

/// An edge whose target has not been written yet.
#[derive(Clone)]
pub struct Arrival {
    pub from: Block,
    /// Which edge of that block's terminator.
    pub side: usize,
    pub args: Values,
}

pub struct Folder<'a> {
    pub function: Function,
    pub block: Block,
    pub loc: Loc,
    module: &'a Module,
    pub(super) settings: Settings<'a>,
    scopes: Scopes,
    computed: FxHashMap<(Op, Values, Type), (Value, Block)>,
    /// The truth of a condition throughout the blocks that a block dominates.
    decided: FxHashMap<Value, (bool, Block)>,
    bounds: SecondaryMap<Value, Option<(i64, i64)>>,
    /// The lanes of each vector that is made of lane indices and constants alone.
    patterns: FxHashMap<Value, Vec<u64>>,
    /// Pointers and the values that they point to, at the end of each block so far.
    cells: SecondaryMap<Block, Vec<(Value, Value)>>,
}

impl<'a> Folder<'a> {
    pub fn new(module: &'a Module, source: &Function, settings: Settings<'a>) -> Self {
        let mut function = source.blank();
        for ty in source.param_types() {
            function.add_param(Function::ENTRY, ty);
        }
        Self {
            function,
            block: Function::ENTRY,
            loc: source.loc,
            module,
            settings,
            scopes: Scopes::new(),
            computed: FxHashMap::default(),
            decided: FxHashMap::default(),
            bounds: SecondaryMap::new(),
            patterns: FxHashMap::default(),
            cells: SecondaryMap::new(),
        }
    }

    /// The function's parameters, or the constants that they are known to be.
    pub fn params(&mut self) -> Values {
        let params = Values::from_slice(self.function.params());
        let value = |param| match self.known(param) {
            Some(Known::Bits(bits)) => self.function.constant(self.ty(param), bits),
            _ => param,
        };
        params.into_iter().map(value).collect()
    }

    fn known(&self, param: Value) -> Option<Known> {
        let arguments = &self.settings.variant.filter(|_| self.settings.is_kernel)?.arguments;
        let params = self.function.params();
        let found = arguments.iter().find(|(index, _)| params.get(*index as usize) == Some(&param));
        found.map(|&(_, known)| known)
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder { function: &mut self.function, block: self.block, loc: self.loc }
    }

    /// Ends the block with a jump whose target is filled in later.
    pub fn jump(&mut self) {
        self.builder().jump(Function::ENTRY);
    }

    /// Ends the block with a branch, and gives the sides taken when the condition is true and
    /// false. If it is already decided, nothing is written and the error is its truth.
    pub fn branch(&mut self, condition: Value) -> Result<[usize; 2], bool> {
        if let Some(holds) = self.truth(condition) {
            return Err(holds);
        }
        let negated = self.negation_of(condition);
        self.builder().branch(negated.unwrap_or(condition), Function::ENTRY, Function::ENTRY);
        Ok(if negated.is_some() { [1, 0] } else { [0, 1] })
    }

    pub(super) fn truth(&self, condition: Value) -> Option<bool> {
        if let Some(bits) = self.function.as_const(condition) {
            return Some(bits != 0);
        }
        if let Some(inner) = self.negation_of(condition) {
            return self.truth(inner).map(|holds| !holds);
        }
        let &(holds, scope) = self.decided.get(&condition)?;
        self.scopes.dominates(scope, self.block).then_some(holds)
    }

    pub(super) fn negation_of(&self, condition: Value) -> Option<Value> {
        let (inner, bits) = self.with_constant(BinaryOp::Xor, condition)?;
        (bits == 1).then_some(inner)
    }

    /// Goes on at the block where these edges meet, and gives the values that they carry.
    pub fn enter(&mut self, arrivals: &[Arrival], is_loop: bool) -> Values {
        let only = arrivals.first().filter(|_| arrivals.len() == 1 && !is_loop);
        if let Some(only) = only
            && let Terminator::Jump(_) = self.function.blocks[only.from].terminator
        {
            self.block = only.from;
            return only.args.clone();
        }
        let block = self.function.add_block();
        self.block = block;
        self.scopes.add(block, arrivals.iter().map(|arrival| arrival.from));
        if let Some(only) = only {
            let condition = self.function.blocks[only.from].terminator.operands()[0];
            self.decided.insert(condition, (only.side == 0, block));
            self.cells[block] = self.cells[only.from].clone();
        }

        let mut values = arrivals[0].args.clone();
        let mut edges = vec![Edge::from(block); arrivals.len()];
        for (index, value) in values.iter_mut().enumerate() {
            let args = || arrivals.iter().map(|arrival| arrival.args[index]);
            if is_loop || args().any(|arg| arg != *value) {
                *value = self.function.add_param(block, self.ty(*value));
                edges.iter_mut().zip(args()).for_each(|(edge, arg)| edge.args.push(arg));
                if !is_loop && self.ty(*value).is_int() {
                    self.set_bounds(
                        *value,
                        args().map(|arg| self.bounds(arg)).reduce(Bounds::union),
                    );
                }
            }
        }
        for (arrival, edge) in arrivals.iter().zip(edges) {
            self.function.blocks[arrival.from].terminator.edges_mut()[arrival.side] = edge;
        }
        values
    }

    pub fn inst(&mut self, op: Op, mut args: Values, results: &[Type]) -> Values {
        if op.is_pure() {
            return Values::from_slice(&[self.pure(op, &args, results[0])]);
        }
        if let Op::Load(_)
        | Op::Store(_)
        | Op::Atomic(..)
        | Op::CompareExchange(_)
        | Op::AtomicLoad(_) = op
        {
            args[0] = self.named_space_pointer(args[0]).unwrap_or(args[0]);
        }
        let unmasked = match op {
            Op::Load(_) => 1,
            Op::Store(_) => 2,
            Op::Gather(_) | Op::Scatter(_) => args.len() - 1,
            _ => args.len(),
        };
        match args.get(unmasked).and_then(|&mask| self.truth(mask)) {
            Some(false) => {
                return results.iter().map(|&ty| self.function.constant(ty, 0)).collect();
            }
            Some(true) if matches!(op, Op::Load(_) | Op::Store(_)) => args.truncate(unmasked),
            _ => {}
        }

        match op {
            Op::Load(memory) if !memory.volatile => {
                return Values::from_slice(&[self.load(op, &args, results[0])]);
            }
            Op::Store(memory) if !memory.volatile => self.note_store(&args),
            Op::Scatter(_) => {
                let function = &self.function;
                self.cells[self.block].retain(|cell| !may_share_object(function, cell.0, args[0]));
            }
            _ if op.has_effect() && op != Op::Prefetch => self.cells[self.block].clear(),
            _ => {}
        }
        self.builder().inst(op, &args, results)
    }

    fn load(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let pointer = args[0];
        if self.ty(pointer).space() == Some(Space::Constant) {
            return match self.constant_at(pointer, ty).filter(|_| args.len() == 1) {
                Some(bits) => self.function.constant(ty, bits),
                None => self.emit_once(op, args, ty),
            };
        }
        if args.len() > 1 {
            return self.builder().value(op, args, ty);
        }
        let fits = |held: Type| {
            held.bits() == ty.bits() && held.lanes == ty.lanes && held.is_ptr() == ty.is_ptr()
        };
        let cells = &self.cells[self.block];
        if let Some(&(_, held)) =
            cells.iter().find(|cell| cell.0 == pointer && fits(self.ty(cell.1)))
        {
            return self.cast(CastOp::Bitcast, held, ty);
        }
        let value = self.builder().value(op, args, ty);
        self.remember(pointer, value);
        value
    }

    fn note_store(&mut self, args: &[Value]) {
        let function = &self.function;
        let extent = |pointer, value| {
            let ty = function.ty(value);
            (pointer, ty.bytes() * u64::from(ty.lanes))
        };
        let written = extent(args[0], args[1]);
        self.cells[self.block]
            .retain(|cell| !may_overlap(function, extent(cell.0, cell.1), written));
        if args.len() == 2 {
            self.remember(args[0], args[1]);
        }
    }

    fn remember(&mut self, pointer: Value, value: Value) {
        let cells = &mut self.cells[self.block];
        if cells.len() == REMEMBERED_CELLS {
            cells.remove(0);
        }
        cells.push((pointer, value));
    }

    /// The bits that a `constant` variable's initialiser puts at a pointer.
    fn constant_at(&self, pointer: Value, ty: Type) -> Option<u64> {
        let (base, offset) = split_constant(&self.function, pointer);
        let Object::Global(id) = Object::named_by(&self.function, base)? else { return None };
        let (global, start) = (&self.module.globals[id], u64::try_from(offset).ok()?);
        let plain = global.space == Space::Constant && global.relocations.is_empty();
        let byte = |index: u64| u64::from(global.bytes.get(index as usize).copied().unwrap_or(0));
        (plain && !ty.is_vector() && start + ty.bytes() <= global.size).then(|| {
            (start..start + ty.bytes()).rev().fold(0, |bits, index| bits << 8 | byte(index))
        })
    }

    /// The pointer that a generic one was made from.
    pub(super) fn named_space_pointer(&self, pointer: Value) -> Option<Value> {
        let inner = self.operand_of(CastOp::Bitcast, pointer)?;
        (self.ty(pointer).space() == Some(Space::Generic) && self.ty(inner).is_ptr())
            .then_some(inner)
    }

    /// Folds, or else finds or emits, an instruction without effects.
    pub(super) fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let operand = args.first().map_or(ty, |&arg| self.ty(arg));
        let constants: Option<SmallVec<[u64; 3]>> =
            args.iter().map(|&arg| self.function.as_const(arg)).collect();
        let evaluated = constants
            .filter(|_| op != Op::Offset)
            .and_then(|bits| eval::evaluate(&op, operand, ty, &bits));
        if let Some(bits) = evaluated.or_else(|| self.image_fact(&op, args)) {
            return self.function.constant(ty, bits);
        }
        let pattern = self.pattern(&op, args, ty);
        if let Some([first, rest @ ..]) = pattern.as_deref()
            && rest.iter().all(|bits| bits == first)
        {
            return self.function.constant(ty, *first);
        }
        let bounds = match op {
            _ if !ty.is_int() => None,
            Op::Query(query, axis) => self
                .settings
                .variant
                .and_then(|variant| Bounds::of_query(query, axis.into(), variant)),
            _ => {
                let operands: SmallVec<[_; 3]> = args.iter().map(|&arg| self.bounds(arg)).collect();
                Bounds::of_result(&op, operand, ty, &operands)
            }
        };
        if let Some(only) = bounds.and_then(Bounds::single) {
            return self.function.constant(ty, only as u64);
        }
        self.rewrite(&op, args, ty).unwrap_or_else(|| {
            let value = self.emit_once(op, args, ty);
            self.set_bounds(value, bounds);
            self.patterns.extend(pattern.map(|lanes| (value, lanes)));
            value
        })
    }

    /// Each lane of a result, if the operands' lanes are all known.
    fn pattern(&self, op: &Op, args: &[Value], ty: Type) -> Option<Vec<u64>> {
        let lanes = 0..usize::from(ty.lanes);
        if *op == Op::LaneIndex && ty.is_vector() {
            return Some(lanes.map(|lane| lane as u64).collect());
        }
        args.iter().find(|arg| self.patterns.contains_key(arg))?;
        let operand = self.ty(args[0]);
        let bits = |value, lane: usize| {
            self.function.as_const(value).or_else(|| Some(self.patterns.get(&value)?[lane]))
        };
        let width = usize::from(operand.lanes);
        let result = |lane: usize| match op {
            Op::Extract => bits(args[0], self.function.as_const(args[1])? as usize % width),
            Op::MaskBits => (0..width).map(|lane| Some(bits(args[0], lane)? << lane)).sum(),
            Op::Shuffle(picks) => {
                bits(args[usize::from(picks[lane]) / width], usize::from(picks[lane]) % width)
            }
            _ => {
                let operands: Option<SmallVec<[u64; 3]>> =
                    args.iter().map(|&arg| bits(arg, lane)).collect();
                eval::evaluate(op, operand, ty, &operands?)
            }
        };
        lanes.map(result).collect()
    }

    fn image_fact(&self, op: &Op, args: &[Value]) -> Option<u64> {
        let Op::Image(field) = op else { return None };
        match (field, self.known(args[0])?) {
            (ImageField::ChannelOrder, Known::ImageFormat { channel_order: bits, .. })
            | (ImageField::ChannelType, Known::ImageFormat { channel_type: bits, .. }) => {
                Some(bits.into())
            }
            _ => None,
        }
    }

    fn emit_once(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let key = (op, Values::from_slice(args), ty);
        if let Some(&(value, scope)) = self.computed.get(&key)
            && self.scopes.dominates(scope, self.block)
        {
            return value;
        }
        let value = self.builder().value(key.0.clone(), args, ty);
        self.computed.insert(key, (value, self.block));
        value
    }

    pub(super) fn set_bounds(&mut self, value: Value, bounds: Option<Bounds>) {
        if let Some(bounds) = bounds {
            self.bounds[value] = Some((bounds.low as i64, bounds.high as i64));
        }
    }

    pub(super) fn bounds(&self, value: Value) -> Bounds {
        let ty = self.ty(value);
        let exact = self.function.as_const(value).map(|bits| (ty.signed(bits), ty.signed(bits)));
        exact
            .or(self.bounds[value])
            .map_or(Bounds::of_type(ty), |(low, high)| Bounds::new(low, high))
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The operands of the instruction that made a value, if it does `op`.
    pub(super) fn operands<const N: usize>(&self, op: &Op, value: Value) -> Option<[Value; N]> {
        self.function.producer(value).filter(|inst| inst.op == *op)?.args[..].try_into().ok()
    }

    pub(super) fn operand_of(&self, op: CastOp, value: Value) -> Option<Value> {
        self.operands(&Op::Cast(op), value).map(|[operand]| operand)
    }

    /// `(x, c)`, if a value is `x op c` for a constant `c`.
    pub(super) fn with_constant(&self, op: BinaryOp, value: Value) -> Option<(Value, u64)> {
        let [x, c] = self.operands(&Op::Binary(op), value)?;
        Some((x, self.function.as_const(c)?))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.pure(Op::Binary(op), &[a, b], self.ty(a))
    }

    pub(super) fn binary_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.function.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, x: Value) -> Value {
        self.binary_const(BinaryOp::Xor, x, u64::MAX)
    }

    /// A cast, or `x` itself if it has the scalar type of `to`.
    pub(super) fn cast(&mut self, op: CastOp, x: Value, to: Type) -> Value {
        let to = to.with_lanes(self.ty(x).lanes);
        if self.ty(x) == to { x } else { self.pure(Op::Cast(op), &[x], to) }
    }
}
