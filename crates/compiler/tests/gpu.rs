//! What the PTX of small kernels is made of.

use adamant_compiler::gpu::{GpuKernel, Sm, ptx};
use adamant_compiler::{Language, Options, Source, Stage, build};
use adamant_passes::gpu::{Coarsening, GpuVariant};
use adamant_passes::variant::{Known, Variant};

/// The facts of a plain launch in groups of 128.
fn specialised() -> GpuVariant {
    let facts = Variant {
        local_size: Some([128, 1, 1]),
        unit_axes: [false, true, true],
        small_ids: true,
        distinct_objects: true,
        ..Variant::default()
    };
    let (no_offset, whole_groups, object_bits) = (true, [true; 3], Some(32));
    GpuVariant {
        facts,
        no_offset,
        whole_groups,
        object_bits,
        buffer_zeros: 4,
        trips: 4,
        ..GpuVariant::default()
    }
}

fn coarsened() -> GpuVariant {
    GpuVariant {
        coarsening: Some(Coarsening { axis: 0, items: 4, adjacent: true }),
        ..specialised()
    }
}

fn text(body: &str, options: &str, variant: &GpuVariant) -> Option<String> {
    let source = format!(
        "kernel void k(global float *out, global const float *in, int n) {{ int i = get_global_id(0); {body} }}"
    );
    let options = Options::parse(&format!("-cl-std=CL3.0 {options}"), Stage::Build).unwrap();
    let outcome = build(&Source::new(source.as_bytes()), &options, &Language::FULL);
    let (kernels, _) = GpuKernel::all_of(&outcome.program.expect(&outcome.log)).unwrap();
    ptx(&[(&kernels[0], variant)], Sm::NEWEST_PTX).unwrap()
}

/// Checks how often each piece of text occurs.
#[track_caller]
fn check(body: &str, variant: &GpuVariant, expected: &[(&str, usize)]) {
    let text = text(body, "", variant).unwrap();
    let found: Vec<_> =
        expected.iter().map(|&(piece, _)| (piece, text.matches(piece).count())).collect();
    assert_eq!(found, expected, "\n{text}");
}

#[test]
fn accesses_are_wide_where_their_alignment_is_promised_or_known() {
    let (general, vectors) =
        (GpuVariant::default(), "((global float4 *)out)[i] = ((global float4 *)in)[i];");
    check(vectors, &general, &[("ld.global.v4", 1), ("st.global.v4", 1), (".nc", 0)]);
    let elements = "vstore4(vload4(i, in), i, out);";
    check(elements, &general, &[(".v4", 0), ("ld.global", 4)]);
    check(elements, &specialised(), &[("ld.global.nc.v4", 1), ("st.global.v4", 1)]);
    check(
        "vstore4(vload4(i, in + 1), i, out + n);",
        &specialised(),
        &[("nc.v4", 1), ("nc.f32", 1), ("st.global.f32", 4)],
    );
}

#[test]
fn no_access_passes_one_that_may_overlap_it() {
    let body = "global float *p = out + 2 * i; float a = p[0]; out[n] = 1; out[n + 8] = a + p[1];";
    check(body, &specialised(), &[(".v2", 0)]);
    check("global float *p = out + 2 * i; p[0] = 1; p[1] = out[n];", &specialised(), &[(".v2", 0)]);
}

#[test]
fn a_packed_field_is_read_in_pieces() {
    let body = "struct __attribute__((packed)) S { char c; float f; }; out[i] = ((global struct S *)in)[i].f;";
    check(body, &GpuVariant::default(), &[("ld.global.u8", 4), ("ld.global.f32", 0)]);
}

#[test]
fn a_thread_shares_what_its_work_items_have_in_common() {
    let body = "float sum = 0; for (int j = 0; j < 8; j++) sum += in[j] * in[8 + i + 1024 * j]; out[i] = sum;";
    check(
        body,
        &coarsened(),
        &[("ld.global.nc.v4", 2 + 8), ("st.global.v4", 1), (".reqntid 32,", 1)],
    );
}

#[test]
fn a_guard_keeps_a_way_for_single_work_items() {
    check("if (i < n) out[i] = in[i];", &coarsened(), &[("st.global.v4", 1), ("st.global.f32", 1)]);
}

#[test]
fn work_items_that_may_part_ways_are_not_coarsened() {
    for body in [
        "for (int j = 0; j < i; j++) out[i] += in[j];",
        "atomic_inc((global int *)out + i);",
        "out[i] = sub_group_reduce_add(in[i]);",
    ] {
        assert_eq!(text(body, "", &coarsened()), None, "{body}");
    }
}

#[test]
fn the_assembler_sees_no_constant_cross_a_call() {
    // The body closes the kernel, so that a function can follow it.
    let body = "int room(int, int); out[i] = room(5, i); }
        __attribute__((noinline)) int room(int width, int x) { return max(width - x, 0);";
    check(body, &specialised(), &[("call ", 1), ("xor.b32", 3)]);
}

#[test]
fn each_function_returns_in_one_place() {
    let body = "float pick(global const float *, int); if (i > n) return; out[i] = pick(in, i); }
        __attribute__((noinline)) float pick(global const float *in, int i) {
            if (i & 1) return in[i];
            return 1;";
    check(body, &specialised(), &[("call ", 1), ("ret;", 2)]);
}

#[test]
fn only_a_side_exit_of_a_loop_is_hidden_from_the_assembler() {
    let plain = "for (int j = 0; in[j] > 0; j++) out[j * n + i] = 1;";
    check(plain, &specialised(), &[("%dynamic_smem_size", 0)]);
    let side = "for (int j = 0;; j++) if (in[j + i] > 0) { out[j] = 1; if (in[j] > 5) break; }";
    check(side, &specialised(), &[("%dynamic_smem_size", 1)]);
}

#[test]
fn the_assembler_sees_no_chain_of_conversions() {
    let body = "out[i] = convert_uint((float)convert_uint_rtp(in[i]));";
    check(body, &specialised(), &[("cvt.rzi.u32.f32", 2), ("xor.b32", 2)]);
}

#[test]
fn a_known_divisor_needs_no_division() {
    let mut known = specialised();
    known.facts.arguments.push((2, Known::Bits(1000)));
    check("out[i] = i / n + i % n;", &specialised(), &[("div.s32", 1)]);
    check("out[i] = i / n + i % n;", &known, &[("div.", 0), ("rem.", 0)]);
}

#[test]
fn estimates_serve_unless_exact_results_are_asked_for() {
    let body = "out[i] = sqrt(in[i]) / exp(in[n]);";
    check(body, &specialised(), &[("sqrt.approx", 1), ("div.full", 1), ("ex2.approx", 1)]);
    let exact = text(body, "-cl-fp32-correctly-rounded-divide-sqrt", &specialised()).unwrap();
    assert!(
        exact.contains("sqrt.rn") && exact.contains("div.rn") && !exact.contains("approx"),
        "{exact}"
    );
}

#[test]
fn an_atomic_has_the_fences_of_its_order() {
    let add = |order| {
        format!("atomic_fetch_add_explicit((global atomic_int *)out, 1, memory_order_{order});")
    };
    for (body, fences) in [
        ("atomic_inc((global int *)out);".into(), 0),
        (add("relaxed"), 0),
        (add("acquire"), 1),
        (add("release"), 1),
        (add("seq_cst"), 2),
    ] {
        check(&body, &specialised(), &[("fence.sc.gpu", fences), ("atom.relaxed.gpu.global", 1)]);
    }
}

#[test]
fn a_float_is_added_by_one_atomic_unless_it_is_tiny() {
    let add = |value| format!("atomic_fetch_add((global atomic_float *)out, {value});");
    check(&add("1.5f"), &specialised(), &[("add.f32", 1), ("cas", 0)]);
    check(&add("1e-40f"), &specialised(), &[("add.f32", 0), ("cas", 1)]);
}

#[test]
fn a_shuffle_waits_for_its_warp_only_where_all_of_that_comes() {
    let shuffle = "x = sub_group_shuffle_xor(x, 1);";
    for (body, is_partial) in [
        (format!("if (x > 0) out[n] = 1; {shuffle}"), false),
        (format!("for (int j = 0; j < n; j++) {{ if (x > j) out[j] = 1; {shuffle} }}"), false),
        (format!("while (x > 0) x -= in[(int)x]; if (n) {shuffle}"), false),
        (format!("if (i > n) return; {shuffle}"), false),
        (format!("if (x > 0) {shuffle}"), true),
        (format!("for (int j = 0; j < i; j++) {shuffle}"), true),
        (format!("int j = 0; while (in[j] < x) j++; if (j) {shuffle}"), true),
    ] {
        let text =
            text(&format!("float x = in[i]; {body} out[i] = x;"), "", &specialised()).unwrap();
        assert_eq!(text.contains("activemask"), is_partial, "{body}\n{text}");
    }
}

#[test]
fn a_generic_access_gets_a_space_unless_it_may_have_two() {
    let body = "local float l[64]; float *p = 0, *either = out;
        for (float *q = l; n > 0; n -= *q++)
            if (*q > 1) p = q, either = q;
        if (p) *either = *p;";
    check(body, &GpuVariant::default(), &[("ld.f32", 0), ("st.f32", 1), ("ld.shared", 3)]);
}
