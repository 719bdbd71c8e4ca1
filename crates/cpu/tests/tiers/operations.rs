//! Each operation, through the vectoriser, LLVM and the loader, against the evaluator.

use std::env;

use adamant_cpu::{CpuDevice, Settings, Tier};
use adamant_ir::{
    BinaryOp, Builder, CastOp, Compare, Function, Isa, Module, Op, Query, Space, Type, UnaryOp,
    eval, verify_function,
};
use strum::IntoEnumIterator;

use crate::common::{Loaded, line, pointer, settings};
use crate::edges::{TYPES, agrees, edge_values};

pub fn each_gives_the_evaluators_bits_at_each_width() {
    let isas = [Isa::Sse2, Isa::Avx2, Isa::Avx512, Isa::Neon];
    for isa in isas.into_iter().filter(|&isa| adamant_compiler::supports(isa)) {
        let worker = env::current_exe().ok();
        let settings = Settings { isa, worker, ..settings(Some(Tier::Optimized)) };
        let device = CpuDevice::with_settings(settings);
        TYPES.into_iter().filter(|ty| !ty.is_bool()).for_each(|ty| check(&device, isa, ty));
    }
}

/// Every operation on this type, with its number of operands and its result.
fn operations(ty: Type) -> Vec<(Op, usize, Type)> {
    let casts = CastOp::iter().flat_map(|op| TYPES.map(|to| (Op::Cast(op), 1, to)));
    let candidates = (UnaryOp::iter().map(|op| (Op::Unary(op), 1, ty)))
        .chain(BinaryOp::iter().map(|op| (Op::Binary(op), 2, ty)))
        .chain(Compare::iter().map(|op| (Op::Compare(op), 2, Type::BOOL)))
        .chain(casts)
        .chain([(Op::Fma, 3, ty)]);
    let fits = |(op, count, result): &(Op, usize, Type)| {
        let mut function = Function::new("", &vec![ty; *count], &[]);
        let args = function.params().to_vec();
        Builder::new(&mut function, Function::ENTRY).value(op.clone(), &args, *result);
        verify_function(&Module::default(), &function).is_ok()
    };
    candidates.filter(fits).collect()
}

/// A work-item's row of cells holds three operands, then each operation's result.
fn kernel(ty: Type, operations: &[(Op, usize, Type)]) -> String {
    let mut function = Function::new("k", &[Type::ptr(Space::Global)], &[]);
    let table = function.params()[0];
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    let id = builder.value(Op::Query(Query::GlobalId, 0), &[], Type::I64);
    let bytes = builder.binary_const(BinaryOp::Mul, id, 8 * (3 + operations.len() as u64));
    let row = builder.offset(table, bytes);
    let args = [0, 8, 16].map(|offset| {
        let cell = builder.offset_const(row, offset);
        builder.load(ty, cell)
    });
    for ((op, count, result), column) in operations.iter().zip(3..) {
        let mut value = builder.value(op.clone(), &args[..*count], *result);
        if result.is_bool() {
            value = builder.cast(CastOp::ZExt, value, Type::I8);
        }
        let cell = builder.offset_const(row, 8 * column);
        builder.store(cell, value);
    }
    let mut module = Module::default();
    module.functions.push(function);
    format!("{module}kernel @k")
}

fn check(device: &CpuDevice, isa: Isa, ty: Type) {
    let (operations, values) = (operations(ty), edge_values(ty));
    let (columns, count) = (3 + operations.len(), values.len());
    let mut table = vec![0; columns * count * count];
    for (index, row) in table.chunks_mut(columns).enumerate() {
        let picks = [index / count, index, index / count + 3 * index];
        row[..3].copy_from_slice(&picks.map(|pick| values[pick % count]));
    }
    let mut loaded = Loaded::new(device, &kernel(ty, &operations)).unwrap();
    loaded.launch(0, line((count * count) as u64, None), &[pointer(&mut table)]).unwrap();
    for row in table.chunks(columns) {
        for ((op, count, result), &got) in operations.iter().zip(&row[3..]) {
            let args = &row[..*count];
            let expected = eval::evaluate(op, ty, *result, args).unwrap();
            assert!(
                agrees(op, *result, got, expected),
                "{op:?} {ty} -> {result} on {isa}: {args:x?} gave {got:x}, not {expected:x}"
            );
        }
    }
}
