//! Faulty programs, and what is said of them.

use adamant_sema::{NoIncludes, NoLibrary, SemaOptions, Version, Warnings};

use crate::{build, build_with, options};

/// A source, with `@` where its only diagnostic points, and some text of the log.
const FAULTS: &[(&str, &str)] = &[
    ("void f() { int x = 1@\n x++; }", "error: expected ';' after declaration"),
    ("void f() { int x = (1 + @); x++; }", "expected an expression before ')'"),
    ("void f() { for (;;) @int x; }", "a declaration is not a statement"),
    ("void f(int a) { if (a) a++; else @int x; }", "put it in braces"),
    ("void f(char c) { __sync_fetch_and_add(@&c, 1); }", "integer of 32 or 64 bits"),
    ("void f() @{ if (1) { }", "this '{' is never closed"),
    ("void f() { int count; @coutn++; coutn--; }", "did you mean 'count'?"),
    ("void f(float4 a) { @flaot4 b = a; b.x++; }", "did you mean 'float4'?"),
    ("void f(int x) { x = (@flaot)x; }", "unknown type name 'flaot'"),
    ("void f() { @nowhere(1); }", "call to undeclared function 'nowhere'"),
    ("void f(float4 v) { v = @float4(1, 2, 3, 4); }", "(float4)(...)"),
    ("void f() { @atomic_int x; }", "-cl-std=CL2.0"),
    ("struct s { int width; }; int f(struct s *p) { return p.@width; }", "use '->'"),
    ("struct s { int width; }; int f(struct s p) { return p.@widht; }", "did you mean 'width'?"),
    ("struct s { int a @: 3; };", "bit-fields are not supported"),
    ("struct s { int a; struct s @b; };", "'struct s' is incomplete"),
    ("struct s { int a; float @a; };", "duplicate member 'a'"),
    ("struct s { const int a; }; void f(struct s x) { @x = x; }", "has a const member"),
    ("constant struct { int n, a[]; } s = {1, @{2}};", "flexible array member"),
    ("void f() { @__asm__(\"nop\"); }", "inline assembly"),
    ("void f(int n) { int a[@n]; }", "variable length arrays"),
    ("void f() { int a; float @a; }", "note: previous definition is here"),
    ("int f(int); int @f(float);", "conflicting types for 'f'"),
    ("void f() {} void @f() {}", "redefinition of 'f'"),
    ("void f(int a) { @f(1, 2); }", "too many arguments to 'f': expected 1, have 2"),
    ("int (*@p)(void);", "pointers to functions"),
    ("int @f(int a, ...);", "variadic functions"),
    ("int @x;", "must be in the constant address space"),
    ("constant int @x;", "must be initialised"),
    ("int f(); constant int x = @f();", "not a compile-time constant"),
    ("void f() { local int @x; }", "outermost scope of a kernel"),
    ("kernel void k() { local int @x = 1; }", "cannot be initialised"),
    ("kernel void k(int *@p) {}", "add 'global'"),
    ("kernel void k(bool @b) {}", "cannot be the type of a kernel parameter"),
    ("kernel int @k() { return 0; }", "must return 'void'"),
    ("void f(global int *g) { int *p = @g; }", "changes the address space"),
    ("void f(global int *g) { @(local int *)g; }", "add 'global' to the type in the cast"),
    ("void f(constant int *c) { @*c = 1; }", "read-only type 'constant int'"),
    ("void f(int4 v) { float4 w = @v; }", "convert_float4"),
    ("void f(float4 v) { v @* 2.0; }", "cast the scalar to 'float'"),
    ("void f(float2 v) { v.@z; }", "'float2' has no component 'z'"),
    ("void f(float2 v) { @v.xx = v; }", "repeats a component"),
    ("void f(float2 v) { @&v.x; }", "address of a vector component"),
    ("void f(int2 v) { if (@v) {} }", "use any() or all()"),
    ("void f() { @(int4)(1, 2, 3); }", "'int4' needs 4 elements, but 3 are given"),
    ("void f() { @as_long(1); }", "the sizes must be equal"),
    ("void f(float x) { x @% 2; }", "use fmod()"),
    ("void f() { @break; }", "not in a loop or a switch"),
    ("void f() { goto @away; }", "undeclared label 'away'"),
    ("void f() { goto @in; ({ in: 1; }); }", "cannot jump into a statement expression"),
    ("void f(int x) { switch (x) { case 1 ... 3: @case 2:; } }", "duplicate case value 2"),
    ("int f() { @return; }", "must return a value"),
    ("void f() { int a[2] = {[2] = @1}; }", "outside the array"),
    ("_Static_assert(@1 > 2, \"why\");", "static assertion failed: why"),
    ("constant int x = @08;", "invalid digit in octal constant"),
    ("constant int x = @1f;", "invalid suffix 'f' on integer constant"),
    ("kernel void k(read_only @pipe int p) {}", "pipes are not supported"),
    ("void f() { @enqueue_kernel(0); }", "device-side enqueue are not supported"),
    ("void f() { void (@^block)(void); }", "blocks and device-side enqueue"),
    ("void f(int *p) { float *q = @p; }", "warning: incompatible pointer types"),
    ("void f(const int *p) { int *q = @p; }", "warning: converting 'private const int *'"),
    ("constant int a[1] = {1, @2};", "warning: excess elements"),
    ("int f(int x) { if (x) return 1; @}", "warning: this function can end without"),
    ("#pragma OPENCL EXTENSION @cl_none : enable", "warning: unsupported OpenCL extension"),
];

#[test]
fn each_fault_is_reported_once_at_its_place() {
    for (marked, text) in FAULTS {
        let (_, log) = build(&marked.replace('@', ""), Version::V1_2);
        let place = format!("test.cl:1:{}: ", marked.find('@').unwrap() + 1);
        let count = log.matches(": error: ").count() + log.matches(": warning: ").count();
        assert!(log.starts_with(&place) && log.contains(text) && count == 1, "{marked}\n{log}");
    }
}

#[test]
fn an_error_shows_the_source_and_the_macro_trail() {
    let source =
        "#define INNER(x) (x + missing)\n#define OUTER INNER(1)\nint f() { return OUTER; }\n";
    let expected = "\
test.cl:3:18: error: use of undeclared identifier 'missing'
  |
3 | int f() { return OUTER; }
  |                  ^^^^^
test.cl:2:15: note: expanded from macro 'OUTER'
  |
2 | #define OUTER INNER(1)
  |               ^^^^^
test.cl:1:23: note: expanded from macro 'INNER'
  |
1 | #define INNER(x) (x + missing)
  |                       ^^^^^^^
";
    assert_eq!(build(source, Version::V1_2).1, expected);
}

#[test]
fn one_log_shows_several_mistakes() {
    let source = "void f() {\n  int a = ;\n  for (a = 0; a < ; a++) { a--; }\n  a.x = 1;\n}\n}\nvoid g() { b; }\n";
    let (_, log) = build(source, Version::V1_2);
    let mut lines: Vec<_> =
        log.lines().filter_map(|line| line.strip_prefix("test.cl:")?.split(':').next()).collect();
    lines.sort_unstable();
    assert_eq!(lines, ["2", "3", "4", "6", "7"], "{log}");
}

#[test]
fn warnings_can_be_dropped_or_refused() {
    let build = |warnings| {
        let options = SemaOptions { warnings, ..options(Version::V1_2) };
        let (module, log) = build_with("#warning look\n", &options, &NoIncludes, &NoLibrary);
        (module.is_some(), log.is_empty())
    };
    assert_eq!(
        [Warnings::Ignore, Warnings::Report, Warnings::Refuse].map(build),
        [(true, true), (true, false), (false, false)]
    );
}
