//! The kind of code that common patterns get. Whether it is right is for the end-to-end tests.

use adamant_compiler::pipeline::{Lowered, lower_baseline, lower_optimized};
use adamant_compiler::{Language, Options, Source, Stage, build, optimize};
use adamant_ir::{BinaryOp, BlockData, Isa, Module, Op, link};
use adamant_passes::plan::Plan;
use adamant_passes::variant::Variant;
use adamant_passes::vectorise::{Packing, Scalar};

const PARAMS: &str = "global float *out, global const float *in, global int *ints, int n";

fn program(body: &str) -> Module {
    program_after("", body)
}

fn program_after(functions: &str, body: &str) -> Module {
    let text = format!(
        "{functions} kernel void k({PARAMS}) {{ int x = get_global_id(0), y = get_global_id(1); {body} }}"
    );
    let options = Options::parse("-cl-std=CL3.0", Stage::Build).unwrap();
    let outcome = build(&Source::new(text.as_bytes()), &options, &Language::FULL);
    outcome.program.expect(&outcome.log).module().clone()
}

fn usual(local_size: [u32; 3]) -> Variant {
    Variant {
        local_size: Some(local_size),
        unit_axes: local_size.map(|size| size == 1),
        small_ids: true,
        small_objects: true,
        distinct_objects: true,
        ..Variant::default()
    }
}

/// AVX-512 keeps every gather and scatter as one instruction, where it can be counted.
fn lowered(body: &str, variant: &Variant) -> Lowered {
    lower_optimized(link::extract(&program(body), 0).module, variant, Isa::Avx512, None)
}

fn count(lowered: &Lowered, wanted: fn(&Op) -> bool) -> usize {
    let insts = lowered.module.functions.values().flat_map(|function| function.placed_insts());
    insts.filter(|inst| wanted(&inst.op)).count()
}

const CONTIGUOUS: [&str; 10] = [
    "if (x < n) out[x] = 2 * in[x] + in[x + n];",
    "out[(uint)x - 1] = in[n - x];",
    "out[get_global_id(0)] = in[get_group_id(0) * get_local_size(0) + get_local_id(0)];",
    "((global float4 *)out)[x] = ((global const float4 *)in)[x].wzyx;",
    "((global float2 *)out)[x] = in[3 * x] + in[3 * x + 2];",
    "((global uchar4 *)ints)[x] += (uchar4)(1, 2, 3, 4);",
    "for (uint i = x; i < n; i += get_global_size(0)) out[i] = exp(in[i]);",
    "global const float *p = in + x; float s = 0; for (int i = 0; i < n; i++, p += n) s += *p; out[x] = s;",
    "float t[100]; for (int i = 0; i < n; i++) t[i] = in[i * n + x]; out[x] = t[n / 2];",
    "local float t[64]; int l = get_local_id(0); t[l] = in[x];
     for (int s = n; s > 0; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) t[l] += t[l + s]; }
     out[x] = t[l];",
];

#[test]
fn regular_accesses_need_no_gather_or_scatter() {
    for body in CONTIGUOUS {
        let code = lowered(body, &usual([64, 1, 1]));
        assert!(code.packing.is_ok_and(|packing| packing.lanes >= 16), "{body}");
        assert_eq!(count(&code, |op| matches!(op, Op::Gather(_) | Op::Scatter(_))), 0, "{body}");
    }
}

#[test]
fn a_tree_reduction_needs_no_masked_access() {
    let tree = "local float t[64]; int l = get_local_id(0); t[l] = in[x];
        for (int s = 32; s > 0; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) t[l] += t[l + s]; }
        barrier(CLK_LOCAL_MEM_FENCE); out[x] = t[0];";
    let code = lowered(tree, &usual([64, 1, 1]));
    assert!(code.packing.is_ok());
    assert!(!adamant_llvm::emit(&code.module, Isa::Avx512).contains("masked."));
}

#[test]
fn reflected_and_wrapped_indices_are_tested_for_runs() {
    for index in ["x < 3 ? 3 - x : x - 3", "abs(x - 3)", "x < 3 ? x - 3 + n : x - 3"] {
        let code = lowered(&format!("out[x] = in[{index}];"), &usual([64, 1, 1]));
        let loads_a_vector = |function: &adamant_ir::Function| {
            let mut loads = function.placed_insts().filter(|inst| matches!(inst.op, Op::Load(_)));
            loads.any(|inst| function.ty(inst.results[0]).is_vector())
        };
        assert!(code.module.functions.values().any(loads_a_vector), "{index}");
    }
}

#[test]
fn a_sub_groups_scan_takes_its_values_from_known_lanes() {
    let code = lowered("out[x] = sub_group_scan_inclusive_add(in[x]);", &usual([64, 1, 1]));
    for function in code.module.functions.values() {
        let mut extracts = function.placed_insts().filter(|inst| inst.op == Op::Extract).peekable();
        assert!(extracts.peek().is_some());
        assert!(extracts.all(|inst| function.as_const(inst.args[1]).is_some()));
    }
}

#[test]
fn longs_are_divided_and_multiplied_in_vectors() {
    let body = "ulong v = (ulong)ints[x] * n; ints[x] = mul_hi(v, v) % (v >> 9) + (long)v / 1000;";
    let code = lowered(body, &usual([64, 1, 1]));
    let is_scalarised =
        |op: &Op| matches!(op, Op::Binary(BinaryOp::URem | BinaryOp::SDiv | BinaryOp::UMulHi));
    assert_eq!((code.packing.is_ok(), count(&code, is_scalarised)), (true, 0));
}

#[test]
fn the_baseline_inlines_any_number_of_tiny_helpers_but_no_doubling_tree() {
    let calls = |functions: &str, body: &str| {
        let module = link::extract(&program_after(functions, body), 0).module;
        count(&lower_baseline(module, &Variant::default()), |op| matches!(op, Op::Call(_)))
    };
    let leaf = "uint f0(uint v) { return (v >> 8) & 255; }";
    assert_eq!(calls(leaf, &"ints[x] ^= f0(ints[y]);".repeat(1000)), 0);

    let level = |n| format!("uint f{}(uint v) {{ return f{n}(f{n}(v)); }}", n + 1);
    let tree: String = (0..40).map(level).collect();
    assert!(calls(&format!("{leaf} {tree}"), "ints[x] = f40(n);") > 0);
}

#[test]
fn walks_along_rows_and_transposes_move_whole_rows() {
    let walk = "float s = 0; for (int k = 0; k < 64; k++) s += sqrt(in[x * n + k]); out[x] = s;";
    for (body, size) in [(walk, [64, 1, 1]), ("out[x * n + y] = in[y * n + x];", [16, 16, 1])] {
        let code = lowered(body, &usual(size));
        assert!(count(&code, |op| matches!(op, Op::Shuffle(_))) >= 8, "{body}");
        assert_eq!(count(&code, |op| matches!(op, Op::Scatter(_))), 0, "{body}");
    }
}

#[test]
fn a_fixed_address_is_stored_once_unless_buffers_may_overlap() {
    let body = "for (int k = 0; k < n; k++) out[x] += in[k * n + x];";
    let stores_in_loop = |distinct_objects| {
        let variant = Variant {
            distinct_objects,
            plan: Plan::Given(Packing::SCALAR, Vec::new()),
            ..usual([1, 1, 1])
        };
        let module = lowered(body, &Variant { unit_axes: [true; 3], ..variant }).module;
        let function = &module.functions[module.kernels[0].function];
        let has = |block: &BlockData, wanted: fn(&Op) -> bool| {
            block.insts.iter().any(|&inst| wanted(&function.insts[inst].op))
        };
        function.blocks.values().any(|block| {
            has(block, |op| matches!(op, Op::Binary(BinaryOp::FAdd)))
                && has(block, |op| matches!(op, Op::Store(_)))
        })
    };
    assert_eq!([true, false].map(stores_in_loop), [false, true]);
}

#[test]
fn bytes_are_compared_as_bytes() {
    let body = "global uchar *p = (global uchar *)ints; p[x] = p[x] < p[x + n] ? p[x + n] : p[x];";
    let code = lowered(body, &usual([64, 1, 1]));
    assert_eq!(code.packing.unwrap().chunk(), [64, 1, 1]);
    let text = adamant_llvm::emit(&code.module, Isa::Avx512);
    assert!(text.contains("llvm.umax.v64i8") && !text.contains("zext <"), "{text}");
}

#[test]
fn llvm_takes_the_code_for_every_instruction_set() {
    let others = [
        "out[ints[x]] = in[ints[x] / n];",
        "if (in[x] > 0) ((global short *)ints)[x] = atomic_inc(ints);",
    ];
    for body in CONTIGUOUS.iter().chain(&others) {
        for isa in [Isa::Sse2, Isa::Avx2, Isa::Avx512, Isa::Neon] {
            assert!(optimize::assembly(&program(body), 0, isa).unwrap().contains("adamant_groups"));
        }
    }
}

#[test]
fn what_a_group_shares_is_not_kept_for_each_work_item() {
    assert_eq!(lowered(CONTIGUOUS[9], &usual([64, 1, 1])).frames.bytes_each, 0);
}

#[test]
fn lanes_span_groups_of_one_unless_they_have_local_memory() {
    let single = Variant { unit_axes: [false, true, true], ..usual([1, 1, 1]) };
    let packing = lowered(CONTIGUOUS[2], &single).packing.unwrap();
    assert!(packing.merged && packing.lanes == 16);
    assert_eq!(lowered(CONTIGUOUS[9], &single).packing, Err(Scalar::SingleItem));
}

#[test]
fn a_matrix_product_is_tiled_across_rows() {
    let body = "float s = 0; for (int k = 0; k < n; k++) s += in[y * n + k] * in[k * n + x]; out[y * n + x] = s;";
    assert_eq!(lowered(body, &usual([16, 16, 1])).packing.unwrap().chunk(), [16, 4, 1]);
}

#[test]
fn lanes_follow_the_axis_that_memory_does() {
    let packing = lowered("out[x * n + y] = in[x * n + y];", &usual([16, 16, 1])).packing;
    assert_eq!(packing.unwrap().lane_axis, 1);
}

#[test]
fn a_lock_is_scalar_but_a_retry_loop_is_not() {
    let packing = |body| lowered(body, &usual([64, 1, 1])).packing.map(|packing| packing.lanes);
    let locks = [
        "while (atomic_cmpxchg(ints, 0, 1)); out[0]++; atomic_xchg(ints, 0);",
        "for (bool done = false; !done;) if (!atomic_xchg(ints, 1)) { out[0]++; atomic_xchg(ints, 0); done = true; }",
        "int old; do old = atomic_or(ints, 0) & ~1; while (atomic_cmpxchg(ints, old, old | 1) != old);",
    ];
    locks.into_iter().for_each(|body| assert_eq!(packing(body), Err(Scalar::MayWait), "{body}"));
    let retry = "float v = sin(in[x]); int old = ints[0], seen;
        while ((seen = atomic_cmpxchg(ints, old, as_int(as_float(old) + v))) != old) old = seen;";
    assert_eq!(packing(retry), Ok(16));
    assert_eq!(
        packing("atomic_fetch_add((volatile global atomic_float *)out, sin(in[x]));"),
        Ok(16)
    );
    assert_eq!(
        packing(
            "for (int i = 0; i < n; i++) if (atomic_inc(ints) < 9) out[x] = sin(in[i * n + x]);"
        ),
        Ok(16)
    );
}

#[test]
fn a_column_walk_beyond_the_cache_becomes_a_row_walk() {
    let far = Variant { beyond_cache: true, ..usual([64, 1, 1]) };
    assert!(lowered(CONTIGUOUS[7], &far).frames.bytes_each > 0);
    assert_eq!(lowered(CONTIGUOUS[7], &usual([64, 1, 1])).frames.bytes_each, 0);

    let sees_groups = lowered(&format!("{} ints[x] = get_group_id(0);", CONTIGUOUS[7]), &far);
    assert!(count(&sees_groups, |op| *op == Op::Prefetch) > 0);
    let window =
        lowered("float s = 0; for (int i = 0; i < n; i++) s += in[x + i]; out[x] = s;", &far);
    assert_eq!((window.frames.bytes_each, count(&window, |op| *op == Op::Prefetch)), (0, 0));
}

#[test]
fn scalar_code_prefetches_the_segments_that_follow() {
    let prefetches = |first: &str, beyond_cache| {
        let plan = Plan::Given(Packing::SCALAR, Vec::new());
        let body = format!(
            "float s = 0; for (int k = {first}; k < ints[x + 1]; k++) s += in[k]; out[x] = s;"
        );
        let code = lowered(&body, &Variant { beyond_cache, plan, ..usual([64, 1, 1]) });
        count(&code, |op| *op == Op::Prefetch)
    };
    assert_eq!(prefetches("ints[x]", true), 2);
    assert_eq!((prefetches("ints[x]", false), prefetches("0", true)), (0, 0));
}
