//! What a kernel learns from its surroundings: ids, sizes, and the addresses of variables.
//!
//! Each such *input* is an instruction without operands. They become parameters, of callees first
//! and then of regions, so that only the driver reads the launch.

use std::mem::offset_of;

use adamant_ir::link::callees_first;
use adamant_ir::{
    BinaryOp, Builder, CastOp, Compare, FuncId, Function, Global, GlobalId, InstData, Linkage, Loc,
    Module, Op, Query, SecondaryMap, Space, Type, Value,
};

use crate::abi::{self, Launch};
use crate::analysis::pointers::split_constant;
use crate::edit::{becomes, expand_insts, types_of};

pub type Input = (Op, Type);

/// Stand-ins for the entry's pointers, so that they can be inputs like any variable's address.
pub struct Context {
    pub launch: GlobalId,
    pub local: GlobalId,
    print: FuncId,
    is_private: FuncId,
}

impl Context {
    /// Spells out every operation that needs the launch in terms of inputs, and passes inputs down
    /// from the kernel. If `linear`, the local id along axis 0 then means the linear local id.
    pub fn prepare(module: &mut Module, linear: bool) -> Self {
        let mut stand_in = |name: &str, space| {
            module.globals.push(Global {
                name: name.into(),
                linkage: Linkage::Import,
                space,
                size: 0,
                align: 1,
                bytes: Vec::new(),
                relocations: Vec::new(),
                loc: Loc::NONE,
            })
        };
        let (launch, local) =
            (stand_in("launch", Space::Constant), stand_in("local", Space::Generic));
        let order = callees_first(module);
        let pointers = [Space::Global, Space::Constant, Space::Private].map(Type::ptr);
        let print = module.functions.push(Function::import(abi::PRINT, &pointers, &[Type::I32]));
        let is_private =
            module.functions.push(Function::import(abi::IS_PRIVATE, &[Type::I64], &[Type::I32]));
        let context = Self { launch, local, print, is_private };

        let mut inputs = SecondaryMap::<FuncId, Vec<Input>>::new();
        for id in order {
            let function = &mut module.functions[id];
            expand_insts(function, |builder, inst| match inst.op {
                Op::Call(callee) if !inputs[callee].is_empty() => {
                    let mut args = inst.args.clone();
                    args.extend(
                        inputs[callee].iter().map(|(op, ty)| builder.value(op.clone(), &[], *ty)),
                    );
                    let results = types_of(builder.function, &inst.results);
                    Some(builder.call(callee, &args, &results))
                }
                _ => becomes(context.spell_out(builder, inst, linear)?),
            });
            if id != module.kernels[0].function {
                inputs[id] = take_as_params(function);
            }
        }
        context
    }

    fn spell_out(&self, builder: &mut Builder, inst: &InstData, linear: bool) -> Option<Value> {
        Some(match inst.op {
            Op::Query(Query::LocalId, axis) if linear => local_id(builder, axis, linear),
            Op::Query(Query::GlobalId, axis) => {
                let [group, size, offset] =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset]
                        .map(|name| query(builder, name, axis));
                let first = builder.binary(BinaryOp::Mul, group, size);
                let first = builder.binary(BinaryOp::Add, first, offset);
                let local = local_id(builder, axis, linear);
                builder.binary(BinaryOp::Add, first, local)
            }
            Op::Image(field) => {
                let pointer = builder.offset_const(inst.args[0], field.offset() as i64);
                builder.load(field.ty(), pointer)
            }
            Op::Print => {
                let printer = self.launch_field(
                    builder,
                    offset_of!(Launch, printer),
                    Type::ptr(Space::Global),
                );
                builder.call(self.print, &[printer, inst.args[0], inst.args[1]], &[Type::I32])[0]
            }
            Op::InSpace(Space::Local) => self.is_local(builder, inst.args[0]),
            Op::InSpace(Space::Private) => self.is_private(builder, inst.args[0]),
            Op::InSpace(_) => {
                let (local, private) =
                    (self.is_local(builder, inst.args[0]), self.is_private(builder, inst.args[0]));
                let elsewhere = builder.binary(BinaryOp::Or, local, private);
                builder.not(elsewhere)
            }
            _ => return None,
        })
    }

    fn launch_field(&self, builder: &mut Builder, offset: usize, ty: Type) -> Value {
        let launch = builder.value(Op::GlobalAddress(self.launch), &[], Type::ptr(Space::Constant));
        let pointer = builder.offset_const(launch, offset as i64);
        builder.load(ty, pointer)
    }

    fn is_local(&self, builder: &mut Builder, pointer: Value) -> Value {
        let start = builder.value(Op::GlobalAddress(self.local), &[], Type::ptr(Space::Generic));
        let [start, address] =
            [start, pointer].map(|pointer| builder.cast(CastOp::Bitcast, pointer, Type::I64));
        let distance = builder.binary(BinaryOp::Sub, address, start);
        let size = self.launch_field(builder, offset_of!(Launch, local_bytes), Type::I64);
        builder.compare(Compare::ULt, distance, size)
    }

    fn is_private(&self, builder: &mut Builder, pointer: Value) -> Value {
        let address = builder.cast(CastOp::Bitcast, pointer, Type::I64);
        let answer = builder.call(self.is_private, &[address], &[Type::I32])[0];
        builder.compare_const(Compare::Ne, answer, 0)
    }
}

fn query(builder: &mut Builder, query: Query, axis: u8) -> Value {
    builder.value(Op::Query(query, axis), &[], Type::I64)
}

fn local_id(builder: &mut Builder, axis: u8, linear: bool) -> Value {
    if !linear {
        return query(builder, Query::LocalId, axis);
    }
    let size = |builder: &mut Builder, axis| {
        let size = query(builder, Query::LocalSize, axis);
        builder.cast(CastOp::Trunc, size, Type::I32)
    };
    let id = query(builder, Query::LocalId, 0);
    let mut id = builder.cast(CastOp::Trunc, id, Type::I32);
    for lower in 0..axis {
        let size = size(builder, lower);
        id = builder.binary(BinaryOp::UDiv, id, size);
    }
    let size = size(builder, axis);
    let id = builder.binary(BinaryOp::URem, id, size);
    builder.cast(CastOp::ZExt, id, Type::I64)
}

/// Replaces a function's inputs by further parameters, and lists them.
pub fn take_as_params(function: &mut Function) -> Vec<Input> {
    let mut taken: Vec<Input> = Vec::new();
    let mut params = rustc_hash::FxHashMap::default();
    expand_insts(function, |builder, inst| {
        if !matches!(inst.op, Op::Query(..) | Op::GlobalAddress(_)) {
            return None;
        }
        becomes(*params.entry(inst.op.clone()).or_insert_with(|| {
            let ty = builder.ty(inst.results[0]);
            taken.push((inst.op.clone(), ty));
            builder.function.add_param(Function::ENTRY, ty)
        }))
    });
    taken
}

/// Whether a load in the entry reads the launch or its argument block, and so cannot fault.
pub fn is_launch_data(entry: &Function, load: &InstData) -> bool {
    let (base, _) = split_constant(entry, load.args[0]);
    let arguments = (entry.params()[0], offset_of!(Launch, arguments) as i64);
    base == entry.params()[0]
        || entry.producer(base).is_some_and(|inst| {
            matches!(inst.op, Op::Load(_)) && split_constant(entry, inst.args[0]) == arguments
        })
}
