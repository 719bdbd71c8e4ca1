//! Printing, shrinking and rewriting, seen as text.

use std::collections::BTreeMap;

use adamant_outline::perturb::{Perturbed, mirrored};
use adamant_outline::rewrite::Rewrite;
use adamant_outline::shrink::{self, Edit, Launched};
use adamant_outline::{Tree, Unit, Word, word};

fn tree(source: &str) -> Option<Tree> {
    Unit { source, path: "", options: "-D N=4 -cl-nv-verbose", headers: &BTreeMap::new() }.tree()
}

/// The valid programs that a pass's edits give, each on one line.
fn results(pass: fn(&Tree, &Launched) -> Vec<Edit>, source: &str) -> Vec<String> {
    let original = tree(source).unwrap();
    let edited = |edit: Edit| tree(&Word::join(&word::apply(&original.words, &edit.splices)));
    let trees = pass(&original, &Launched::new()).into_iter().filter_map(edited);
    trees.map(|tree| tree.print().split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn gives(pass: fn(&Tree, &Launched) -> Vec<Edit>, source: &str, expected: &str) {
    let results = results(pass, source);
    assert!(
        results.iter().any(|result| result.contains(expected)),
        "no `{expected}` in {results:#?}"
    );
}

#[test]
fn printing_keeps_what_another_compiler_needs() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#define TWICE(x) x + x\n\
        kernel void k(global int *p) { /* gone */\n#pragma unroll N\n\
        for (int i = 0; i < N; i++) if (i) p[i] = TWICE(INT_MIN); else if (*p) { *p = - -1; } else do ; while (0);\n\
        __attribute__((opencl_unroll_hint(2))) while (*p) barrier(CLK_LOCAL_MEM_FENCE); }";
    let expected = "\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void k(global int *p) {
    #pragma unroll 4
    for (int i = 0; i < 4; i++)
        if (i)
            p[i] = INT_MIN + INT_MIN;
        else if (*p) {
            *p = - -1;
        } else
            do ;
            while (0);
    __attribute__((opencl_unroll_hint(2))) while (*p)
        barrier(CLK_LOCAL_MEM_FENCE);
}
";
    assert_eq!(tree(source).unwrap().print(), expected);
    assert_eq!(tree(expected).unwrap().print(), expected);
}

#[test]
fn each_pass_makes_its_kind_of_edit() {
    let kernel = |body| format!("kernel void k(global int *p) {{ {body} }}");
    gives(shrink::statements, &kernel("*p = 1; if (*p) *p = 2; else *p = 3;"), "*p = 2; }");
    gives(
        shrink::unwrap,
        &kernel("for (int i = 0; ; ) { if (i) break; }"),
        "int i = 0; { if (i) ; }",
    );
    gives(shrink::expressions, &kernel("*p = 2 * (p[1] ? p[2] + 1 : 3);"), "*p = 2 * (p[2] + 1);");
    gives(shrink::variables, &kernel("int a = p[1] + 1; *p = a * 2;"), "{ *p = (p[1] + 1) * 2;");
    gives(shrink::variables, &kernel("int a[2]; a[*p] = 1; *p = a[1];"), "int a; a = 1; *p = a;");
    gives(shrink::types, &kernel("float4 v = *p; *p = v.y;"), "float v = *p; *p = v;");
    let record = "typedef struct { int a, b; float c; } S;";
    gives(shrink::fields, &format!("{record} {}", kernel("S s; *p = s.b;")), "{ int b; float c; }");
    gives(
        shrink::variables,
        &format!("{record} {}", kernel("S s; *p = s.b;")),
        "int s_b; *p = s_b;",
    );
    let function =
        "int f(int a, int b); int f(int a, int b) { int p = b; if (p) return 1; return 2; }";
    let caller = format!("{function} {}", kernel("*p = f(7, *p);"));
    gives(shrink::parameters, &caller, "int f(int b); int f(int b)");
    gives(shrink::inline, &caller, "int p2 = b; if (p2) { f_result = 1; goto f_end; }");
}

#[test]
fn rewrites_edit_the_text_as_it_was_written() {
    let source = "#define ONE 1\nint f(int a) { return a; }\nkernel void k(global int *p, int n) {\n\
        \x20   bool on = n > 0;\n    p[0] = on * n + ONE;\n    #pragma unroll\n    for (;;) p[1] = f(n);\n}\n";
    let original = tree(source).unwrap();
    for (rewrite, expected) in [
        (Rewrite::BoolProduct, "p[0] = (on ? n : 0 * n) + ONE;"),
        (
            Rewrite::Mad24,
            "((uint)(on | n) >> 23 ? on * n + ONE : mad24((int)on, (int)n, (int)ONE));",
        ),
        (Rewrite::Split, "    const int part_1 = on * n;\n    p[0] = part_1 + ONE;"),
        (Rewrite::NoUnrolling, "    #pragma unroll 1\n    for"),
        (Rewrite::NoInlining, "__attribute__((noinline)) int f("),
        (Rewrite::VolatileVariable, "    volatile bool on"),
        (Rewrite::VolatileTemporary, "volatile int part_3 = part_2 + ONE;\n    p[0] = part_3;"),
        (Rewrite::EndlessLoop, "for (volatile int forever = 1; forever;) p[1]"),
    ] {
        let mut text = source.to_owned();
        for (range, new) in
            rewrite.apply(&original, source, &rewrite.sites(&original)).into_iter().rev()
        {
            text.replace_range(range, &new);
        }
        assert!(text.contains(expected) && tree(&text).is_some(), "{rewrite:?}:\n{text}");
    }
}

#[test]
fn a_perturbed_program_builds() {
    let source = "constant float third = 1.0f / 3;
        kernel void k(global float4 *v, global int *n, read_only image2d_t image, double d) {
            float3 a = v[0].xyz * 2 / (float3)(1, third, (float)d).zyx, b = cross(a, -a * *n);
            v[1] /= *n + dot(a, b);
            int i = native_sin(b.x) * 4, j = clamp(mad24(i, n[1], 3), 0, (int)sqrt(d));
            vstore4(convert_int4(mix(v[2], read_imagef(image, (int2)(i, j)), 0.5f)), 0, n);
            atomic_inc(n + get_global_id(0));
        }";
    let (original, headers) = (tree(source).unwrap(), BTreeMap::new());
    let perturbed = ["", "-cl-fast-relaxed-math"]
        .map(|it| Perturbed::new(&original, it, false).unwrap().source(1, 0, 7));
    for source in perturbed.iter().chain(&mirrored(&original)) {
        assert_eq!(
            Unit { source, path: "", options: "", headers: &headers }.warnings(),
            Some(0),
            "{source}"
        );
    }
    assert!(
        Perturbed::new(&tree("kernel void k(global int *p) { *p *= 3; }").unwrap(), "", false)
            .is_none()
    );
}
