//! Runs compiled code, and compares each operation with the evaluator on edge values.
#![allow(unsafe_code)]

mod edges;

use adamant_ir::{
    AtomicOp, BinaryOp, Builder, CastOp, Compare, Function, Isa, Module, Op, Space, Type, UnaryOp,
    eval, text, verify,
};
use edges::{TYPES, agrees, edge_values};
use memmap2::{Mmap, MmapMut};
use strum::IntoEnumIterator;

const ISAS: &[Isa] =
    if cfg!(target_arch = "x86_64") { &[Isa::Sse2, Isa::Avx2] } else { &[Isa::Neon] };

/// A compiled `main`, whose one parameter points to cells of eight bytes.
struct Compiled(Mmap, usize);

impl Compiled {
    fn new(module: &Module, isa: Isa) -> Self {
        extern "C" fn double(x: u64) -> u64 {
            2 * x
        }
        let imports = |name: &str| (name == "double").then_some(double as *const () as u64);
        let code = adamant_cranelift::compile(module, "main", isa, &imports).unwrap();
        let mut memory = MmapMut::map_anon(code.bytes.len()).unwrap();
        memory.copy_from_slice(&code.bytes);
        Self(memory.make_exec().unwrap(), code.entry)
    }

    fn of_text(source: &str) -> Self {
        let module = text::parse(&source.replace(';', "\n")).unwrap();
        verify(&module).unwrap();
        Self::new(&module, ISAS[ISAS.len() - 1])
    }

    fn run<const N: usize>(&self, mut cells: [u64; N]) -> [u64; N] {
        // SAFETY: `main` has this signature, and each test gives it the cells that it uses.
        unsafe {
            let main: extern "C" fn(*mut u64) = std::mem::transmute(self.0.as_ptr().add(self.1));
            main(cells.as_mut_ptr());
        }
        cells
    }
}

/// `cells[3] = op(cells[0], …)`, or nothing if the types do not fit the operation.
fn module_for(op: &Op, params: &[Type], result: Type, last: Option<u64>) -> Option<Module> {
    let mut function = Function::new("main", &[Type::ptr(Space::Global)], &[]);
    let cells = function.params()[0];
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    let mut args = Vec::new();
    for (index, &ty) in params.iter().enumerate() {
        let cell = builder.offset_const(cells, 8 * index as i64);
        let loaded = builder.load(if ty.is_bool() { Type::I8 } else { ty }, cell);
        args.push(match last.filter(|_| index + 1 == params.len()) {
            Some(bits) => builder.constant(ty, bits),
            None if ty.is_bool() => builder.compare_const(Compare::Ne, loaded, 0),
            None => loaded,
        });
    }
    let mut value = builder.value(op.clone(), &args, result);
    if result.is_bool() {
        value = builder.cast(CastOp::ZExt, value, Type::I8);
    }
    let cell = builder.offset_const(cells, 24);
    builder.store(cell, value);
    let mut module = Module::default();
    module.functions.push(function);
    verify(&module).is_ok().then_some(module)
}

/// Checks every combination of edge values, and says whether the types fit the operation.
fn check(op: &Op, params: &[Type], result: Type, last: Option<u64>) -> bool {
    let Some(module) = module_for(op, params, result, last) else { return false };
    let mut inputs = vec![[0; 4]];
    for (index, &ty) in params.iter().enumerate() {
        let fixed = last.filter(|_| index + 1 == params.len());
        let values = fixed.map_or_else(|| edge_values(ty), |bits| vec![bits]);
        let with = |mut cells: [u64; 4], value| {
            cells[index] = value;
            cells
        };
        let stride = if index == 2 { 5 } else { 1 };
        let extend = |&cells| values.iter().step_by(stride).map(move |&value| with(cells, value));
        inputs = inputs.iter().flat_map(extend).collect();
    }
    for &isa in ISAS {
        let compiled = Compiled::new(&module, isa);
        for &cells in &inputs {
            let args = &cells[..params.len()];
            let expected = eval::evaluate(op, params[0], result, args).unwrap();
            let got = compiled.run(cells)[3];
            assert!(
                agrees(op, result, got, expected),
                "{op:?} {params:?} on {isa}: {args:x?} gave {got:x}, not {expected:x}"
            );
        }
    }
    true
}

fn check_each_type(op: Op, check_one: impl Fn(&Op, Type) -> bool) {
    assert_ne!(TYPES.into_iter().filter(|&ty| check_one(&op, ty)).count(), 0, "{op:?} was not run");
}

#[test]
fn unary_operations() {
    for op in UnaryOp::iter() {
        check_each_type(Op::Unary(op), |op, ty| check(op, &[ty], ty, None));
    }
}

#[test]
fn binary_operations() {
    for op in BinaryOp::iter() {
        check_each_type(Op::Binary(op), |op, ty| {
            let constants = [0, 1, 8, u64::from(ty.bits()) + 1, ty.ones(), ty.ones() / 2 + 1];
            let constants = constants.map(|bits| Some(bits & ty.ones()));
            constants.into_iter().chain([None]).all(|last| check(op, &[ty, ty], ty, last))
        });
    }
}

#[test]
fn comparisons() {
    for op in Compare::iter() {
        check_each_type(Op::Compare(op), |op, ty| {
            [None, Some(0), Some(ty.ones())]
                .into_iter()
                .all(|last| check(op, &[ty, ty], Type::BOOL, last))
        });
    }
}

#[test]
fn casts() {
    for op in CastOp::iter() {
        check_each_type(Op::Cast(op), |op, from| {
            TYPES.into_iter().filter(|&to| check(op, &[from], to, None)).count() > 0
        });
    }
}

#[test]
fn ternary_operations() {
    check_each_type(Op::Fma, |op, ty| check(op, &[ty; 3], ty, None));
    check_each_type(Op::Select, |op, ty| check(op, &[Type::BOOL, ty, ty], ty, None));
}

#[test]
fn atomics() {
    for (op, ty) in AtomicOp::iter()
        .filter(|&op| op != AtomicOp::FAdd)
        .flat_map(|op| [(op, Type::I32), (op, Type::I64)])
    {
        let compiled = Compiled::of_text(&format!(
            "func @main(p: global) {{; q: global = offset p, 8; x: {ty} = atomicload.system q;
            old: {ty} = atomic.{op}.system p, x; fence.system;
            same: {ty} = compareexchange.system q, x, old; return; }}"
        ));
        for a in edge_values(ty) {
            for b in edge_values(ty) {
                let stored = op.binary().map_or(b, |op| eval::binary(op, ty, a, b));
                assert_eq!(compiled.run([a, b]), [stored, a], "{op} {ty} {a:x} {b:x}");
            }
        }
    }
}

#[test]
fn calls_pass_and_return_many_values() {
    let list = |item: &dyn Fn(usize) -> String| (0..20).map(item).collect::<Vec<_>>().join(", ");
    let compiled = Compiled::of_text(&format!(
        "func @main(p: global) {{; {} = call @reverse({}); x: i64 = call @double(r0);
        y: i64 = sub x, r18; store p, y; return; }};
        import func @double(x: i64) -> i64; func @reverse({}) -> {} {{; return {}; }}",
        list(&|n| format!("r{n}: i64")),
        list(&|n| format!("{n}:i64")),
        list(&|n| format!("a{n}: i64")),
        list(&|_| "i64".into()),
        list(&|n| format!("a{}", 19 - n)),
    ));
    assert_eq!(compiled.run([0]), [2 * 19 - 1]);
}

#[test]
fn slots_are_aligned_and_apart_in_a_frame_of_many_pages() {
    let compiled = Compiled::of_text(
        "func @main(p: global) {; big = slot size 80000 align 4096; small = slot size 8 align 8;
        a: private = slotaddress big; b: private = slotaddress small; store b, 7:i64; jump fill(0);
        fill(i: i64):; c: private = offset a, i; store c, -1:i64; next: i64 = add i, 8;
        more: bool = ult next, 80000; branch more, fill(next), done;
        done:; store p, a; q: global = offset p, 8; x: i64 = load b; store q, x; return; }",
    );
    let [address, kept] = compiled.run([1, 0]);
    assert_eq!((address % 4096, kept), (0, 7));
}

#[test]
fn a_huge_function_takes_the_quick_allocator() {
    let steps: String = (0..21_000).map(|n| format!("x{}: i64 = add x{n}, x0;", n + 1)).collect();
    let source =
        format!("func @main(p: global) {{; x0: i64 = load p; {steps} store p, x21000; return; }}");
    assert_eq!(Compiled::of_text(&source).run([3]), [3 * 21_001]);
}

#[test]
fn a_huge_function_passes_values_between_blocks_in_its_frame() {
    let blocks: String = (0..3000).map(|n| format!("jump next{n}; next{n}:;")).collect();
    let compiled = Compiled::of_text(&format!(
        "func @main(p: global) {{; trips: i64 = load p; {blocks} jump swap(trips, 1, 2);
        swap(left: i64, a: i64, b: i64):; fewer: i64 = sub left, 1; more: bool = ne fewer, 0;
        branch more, swap(fewer, b, a), done(a);
        done(last: i64):; sum: i64 = add last, trips; store p, sum; return; }}"
    ));
    assert_eq!([compiled.run([3]), compiled.run([4])], [[1 + 3], [2 + 4]]);
}
