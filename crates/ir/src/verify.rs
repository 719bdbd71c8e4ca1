//! Checks that a module is well formed. The rules:
//!
//! Modules
//! - Every function, global, file and slot that is named exists.
//! - A global is not in `private` or `generic` memory. Its alignment is a power of two, and its
//!   bytes and relocations lie within it.
//! - A kernel's function is defined, takes one parameter of the right type for each argument, and
//!   has no results.
//!
//! Structure, in the blocks that the entry reaches
//! - No edge leads to the entry block.
//! - An instruction is in one block, once.
//! - Each parameter and result knows its own block or instruction.
//! - A value is defined before each use of it, on every path.
//! - A slot's alignment is a power of two, and so is a type's number of lanes, up to 64.
//!
//! Types
//! - An edge gives its block's parameters, a call its callee's, and a return the function's results.
//! - A branch's condition is a scalar `bool`.
//! - Each instruction has the operands and results that [`Op`] states. Operands that work lane by
//!   lane, masks included, have equally many lanes. The pointer of a load, a store or an atomic and
//!   the base of a gather or a scatter are scalars, and `bool` is never in memory.
//!
//! Cycles of calls and missing definitions are left to [`crate::link::check_complete`].

use crate::cfg::{Cfg, Dominators};
use crate::{
    BinaryOp, Block, CastOp, EntityRef, Function, Global, Inst, InstData, Kernel, Linkage, Loc,
    Module, Op, Scalar, SecondaryMap, Space, Terminator, Type, Value, ValueDef,
};

/// The first broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{item}`: {message}")]
pub struct VerifyError {
    /// The name of the function, global or kernel.
    pub item: String,
    pub message: String,
}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

fn blame(item: &str, check: Check) -> Result<(), VerifyError> {
    check.map_err(|message| VerifyError { item: item.to_owned(), message })
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    for global in module.globals.values() {
        blame(&global.name, check_global(module, global))?;
    }
    for function in module.functions.values() {
        verify_function(module, function)?;
        blame(&function.name, check_names(module, function))?;
    }
    module.kernels.iter().try_for_each(|kernel| blame(&kernel.name, check_kernel(module, kernel)))
}

/// Checks a function whose callees and globals are those of `module`. It need not be in the module.
pub fn verify_function(module: &Module, function: &Function) -> Result<(), VerifyError> {
    blame(&function.name, check_function(module, function))
}

fn check_loc(module: &Module, loc: Loc) -> Check {
    require!(!loc.is_known() || module.files.is_valid(loc.file), "{} does not exist", loc.file);
    Ok(())
}

/// Linking follows the names in every block, whether or not the entry reaches it.
fn check_names(module: &Module, function: &Function) -> Check {
    for inst in function.placed_insts() {
        match inst.op {
            Op::Call(id) => require!(module.functions.is_valid(id), "{id} does not exist"),
            Op::GlobalAddress(id) => require!(module.globals.is_valid(id), "{id} does not exist"),
            _ => {}
        }
        check_loc(module, inst.loc)?;
    }
    function.blocks.values().try_for_each(|block| check_loc(module, block.loc))
}

fn check_global(module: &Module, global: &Global) -> Check {
    let space = global.space;
    require!(!matches!(space, Space::Private | Space::Generic), "a global cannot be {space}");
    require!(global.align.is_power_of_two(), "the alignment is not a power of two");
    require!(global.bytes.len() as u64 <= global.size, "it has more bytes than its size");
    for relocation in &global.relocations {
        let target = relocation.target;
        require!(module.globals.is_valid(target), "{target} does not exist");
        require!(relocation.offset.saturating_add(8) <= global.size, "a relocation lies outside");
    }
    check_loc(module, global.loc)
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Check {
    let function = module.functions.get(kernel.function).ok_or("its function does not exist")?;
    require!(function.linkage != Linkage::Import, "its function is not defined");
    require!(function.results.is_empty(), "its function has results");
    let expected = kernel.args.iter().map(|arg| arg.kind.param_type());
    require!(expected.eq(function.param_types()), "its arguments and parameters differ");
    Ok(())
}

fn check_function(module: &Module, function: &Function) -> Check {
    require!(!function.blocks.is_empty(), "it has no entry block");
    check_loc(module, function.loc)?;
    for (slot, data) in &function.slots {
        require!(data.align.is_power_of_two(), "the alignment of {slot} is not a power of two");
        check_loc(module, data.loc)?;
    }
    for (block, data) in &function.blocks {
        for next in function.successors(block) {
            require!(function.blocks.is_valid(next), "{block}: {next} does not exist");
        }
        for &inst in &data.insts {
            require!(function.insts.is_valid(inst), "{block}: {inst} does not exist");
        }
    }

    let cfg = Cfg::new(function);
    require!(cfg.predecessors(Function::ENTRY).is_empty(), "an edge leads to the entry block");
    let mut checker = Checker {
        module,
        function,
        dominators: Dominators::new(&cfg),
        defined_in: SecondaryMap::new(),
        placed: SecondaryMap::new(),
    };
    if function.linkage == Linkage::Import {
        return checker.define_params(Function::ENTRY);
    }
    for &block in cfg.order() {
        checker.check_block(block).map_err(|message| format!("{block}: {message}"))?;
    }
    Ok(())
}

/// Visits blocks in reverse postorder, so that it meets a definition before any use it dominates.
struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    dominators: Dominators,
    defined_in: SecondaryMap<Value, Option<Block>>,
    placed: SecondaryMap<Inst, bool>,
}

impl Checker<'_> {
    fn check_block(&mut self, block: Block) -> Check {
        let data = &self.function.blocks[block];
        self.define_params(block)?;
        for &inst in &data.insts {
            let data = &self.function.insts[inst];
            self.check_inst(block, inst, data).map_err(|message| {
                format!("{:?} = {:?} {:?}: {message}", data.results, data.op, data.args)
            })?;
        }
        check_loc(self.module, data.loc)?;
        self.check_terminator(block, &data.terminator)
    }

    fn define_params(&mut self, block: Block) -> Check {
        let params = &self.function.blocks[block].params;
        params.iter().try_for_each(|&param| self.define(param, ValueDef::Param(block), block))
    }

    fn define(&mut self, value: Value, def: ValueDef, block: Block) -> Check {
        self.check_exists(value)?;
        let recorded = self.function.def(value);
        require!(recorded == def, "{value} is {def:?} but is recorded as {recorded:?}");
        require!(self.defined_in[value].replace(block).is_none(), "{value} is defined twice");
        Ok(())
    }

    fn check_exists(&self, value: Value) -> Check {
        require!(value.index() < self.function.value_count(), "{value} does not exist");
        let lanes = self.function.ty(value).lanes;
        require!(lanes.is_power_of_two() && lanes <= 64, "{value} has {lanes} lanes");
        Ok(())
    }

    fn check_use(&self, value: Value, block: Block) -> Check {
        self.check_exists(value)?;
        let available = self.function.as_const(value).is_some()
            || self.defined_in[value].is_some_and(|home| self.dominators.dominates(home, block));
        require!(available, "{value} is not defined on every path to its use");
        Ok(())
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn check_terminator(&self, block: Block, terminator: &Terminator) -> Check {
        terminator.uses().try_for_each(|value| self.check_use(value, block))?;
        let operands = self.types(terminator.operands());
        match terminator {
            Terminator::Jump(_) => {}
            Terminator::Branch(..) => same_types(&operands, &[Type::BOOL], "the branch")?,
            Terminator::Return(_) => same_types(&operands, &self.function.results, "the return")?,
        }
        for edge in terminator.edges() {
            let params = &self.function.blocks[edge.block].params;
            params.iter().try_for_each(|&param| self.check_exists(param))?;
            let what = format_args!("the edge to {}", edge.block);
            same_types(&self.types(&edge.args), &self.types(params), what)?;
        }
        Ok(())
    }

    fn check_inst(&mut self, block: Block, inst: Inst, data: &InstData) -> Check {
        require!(!std::mem::replace(&mut self.placed[inst], true), "it is placed twice");
        check_loc(self.module, data.loc)?;
        data.args.iter().try_for_each(|&arg| self.check_use(arg, block))?;
        for &result in &data.results {
            self.define(result, ValueDef::Result(inst), block)?;
        }
        let (args, results) = (self.types(&data.args), self.types(&data.results));
        require!(
            self.is_well_typed(&data.op, &args, &results),
            "({}) -> ({}) does not fit the operation",
            list(&args),
            list(&results)
        );
        Ok(())
    }

    fn is_well_typed(&self, op: &Op, args: &[Type], results: &[Type]) -> bool {
        match (op, args, results) {
            (&Op::SlotAddress(slot), [], &[to]) => {
                self.function.slots.is_valid(slot) && to == Type::ptr(Space::Private)
            }
            (&Op::Reset(slot), [], []) => self.function.slots.is_valid(slot),
            (&Op::GlobalAddress(id), [], &[to]) => {
                self.module.globals.get(id).is_some_and(|global| to == Type::ptr(global.space))
            }
            (&Op::Call(id), ..) => self.module.functions.get(id).is_some_and(|callee| {
                let params = callee.blocks.get(Function::ENTRY).map(|entry| &entry.params);
                let type_of = |&param: &Value| {
                    (param.index() < callee.value_count()).then(|| callee.ty(param))
                };
                let args = args.iter().copied().map(Some);
                params.is_some_and(|params| params.iter().map(type_of).eq(args))
                    && callee.results == results
            }),
            _ => {
                fits_arithmetic(op, args, results)
                    || fits_memory(op, args, results)
                    || fits_work_item(op, args, results)
                    || fits_lanes(op, args, results)
            }
        }
    }
}

fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

fn same_types(given: &[Type], wanted: &[Type], what: impl std::fmt::Display) -> Check {
    require!(given == wanted, "{what} gives ({}) for ({})", list(given), list(wanted));
    Ok(())
}

fn mask_for(ty: Type) -> Type {
    Type::BOOL.with_lanes(ty.lanes)
}

fn fits_arithmetic(op: &Op, args: &[Type], results: &[Type]) -> bool {
    let &[to] = results else { return false };
    match (op, args) {
        (Op::Unary(op), &[x]) => x == to && if op.is_float() { x.is_float() } else { x.is_int() },
        (Op::Binary(op), &[a, b]) if a == b && a == to => match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => a.is_int() || a.is_bool(),
            _ if op.is_float() => a.is_float(),
            _ => a.is_int(),
        },
        (Op::Compare(op), &[a, b]) if a == b && to == mask_for(a) => {
            if op.is_float() {
                a.is_float()
            } else {
                a.is_int() || a.is_ptr()
            }
        }
        (&Op::Cast(op), &[from]) => from.lanes == to.lanes && fits_cast(op, from, to),
        (Op::Native(op), _) => to == Type::F32 && args == &[to; 2][..op.operands()],
        (Op::Fma, &[a, b, c]) => to.is_float() && [a, b, c] == [to; 3],
        (Op::Select, &[condition, a, b]) => {
            (condition == Type::BOOL || condition == mask_for(to)) && [a, b] == [to; 2]
        }
        (Op::Offset, &[pointer, bytes]) => {
            pointer.is_ptr()
                && pointer == to
                && [Type::I32, Type::I64].map(|ty| ty.with_lanes(to.lanes)).contains(&bytes)
        }
        _ => false,
    }
}

fn fits_cast(op: CastOp, from: Type, to: Type) -> bool {
    match op {
        CastOp::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        CastOp::ZExt | CastOp::SExt => {
            (from.is_int() || from.is_bool()) && to.is_int() && from.bits() < to.bits()
        }
        CastOp::FloatToFloat => from.is_float() && to.is_float() && from != to,
        CastOp::FloatToSInt | CastOp::FloatToUInt => from.is_float() && to.is_int(),
        CastOp::SIntToFloat | CastOp::UIntToFloat => from.is_int() && to.is_float(),
        CastOp::HalfToFloat => (from.scalar, to.scalar) == (Scalar::I16, Scalar::F32),
        CastOp::FloatToHalf => (from.scalar, to.scalar) == (Scalar::F32, Scalar::I16),
        CastOp::Bitcast => {
            let kinds_fit = from.is_int() != to.is_int() || (from.is_ptr() && to.is_ptr());
            from.bits() == to.bits() && kinds_fit
        }
    }
}

fn fits_memory(op: &Op, args: &[Type], results: &[Type]) -> bool {
    let [pointer, args @ ..] = args else { return false };
    let is_atomic = |ty: Type| ty == Type::I32 || ty == Type::I64;
    let are_offsets = |bytes: Type, ty: Type| is_atomic(bytes.lane()) && bytes.lanes == ty.lanes;
    let fits = match (op, args, results) {
        (Op::Load(_), [], &[ty]) | (Op::Store(_), &[ty], []) => !ty.is_bool(),
        (Op::Load(_), &[mask], &[ty]) | (Op::Store(_), &[ty, mask], []) => {
            !ty.is_bool() && mask == mask_for(ty)
        }
        (Op::Gather(_), &[bytes, mask], &[ty]) | (Op::Scatter(_), &[bytes, ty, mask], []) => {
            !ty.is_bool() && mask == mask_for(ty) && are_offsets(bytes, ty)
        }
        (Op::Atomic(..), &[operand], &[old]) => is_atomic(old) && operand == old,
        (Op::CompareExchange(_), &[a, b], &[old]) => is_atomic(old) && [a, b] == [old; 2],
        (Op::AtomicLoad(_), [], &[ty]) => is_atomic(ty),
        _ => false,
    };
    fits && pointer.is_ptr() && !pointer.is_vector()
}

fn fits_work_item(op: &Op, args: &[Type], results: &[Type]) -> bool {
    const CONSTANT: Type = Type::ptr(Space::Constant);
    const PRIVATE: Type = Type::ptr(Space::Private);
    match (op, args, results) {
        (Op::Fence(_) | Op::Barrier(_), [], []) => true,
        (Op::Prefetch, [pointer], []) => pointer.is_ptr(),
        (Op::InSpace(space), &[pointer], &[to]) => {
            matches!(space, Space::Private | Space::Local | Space::Global)
                && pointer.space() == Some(Space::Generic)
                && to == mask_for(pointer)
        }
        (&Op::Query(_, axis), [], &[to]) => axis < 3 && to.lane() == Type::I64,
        (Op::SubGroupShuffle | Op::ActiveShuffle, &[value, lane], &[to]) => {
            value == to && lane == Type::I32.with_lanes(to.lanes)
        }
        (Op::Image(field), [CONSTANT], &[to]) => to == field.ty(),
        (Op::Print, [CONSTANT, PRIVATE], [Type::I32]) => true,
        (Op::Restore(_), [], [_]) => true,
        (Op::Suspend { saved, .. }, _, []) => saved.len() == args.len(),
        _ => false,
    }
}

fn fits_lanes(op: &Op, args: &[Type], results: &[Type]) -> bool {
    let &[to] = results else { return false };
    match (op, args) {
        (Op::Splat, &[x]) => x == to.lane(),
        (Op::LaneIndex, []) => to.is_int(),
        (Op::Extract, &[vector, Type::I32]) => to == vector.lane(),
        (Op::Insert, &[vector, Type::I32, x]) => to == vector && x == to.lane(),
        (Op::Shuffle(picks), &[a, b]) => {
            a == b
                && a.scalar == to.scalar
                && picks.len() == usize::from(to.lanes)
                && picks.iter().all(|&pick| pick < 2 * a.lanes)
        }
        (Op::MaskBits, &[mask]) => mask.is_bool() && to == Type::I64,
        _ => false,
    }
}
