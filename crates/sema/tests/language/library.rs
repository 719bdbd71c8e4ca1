//! Library mode, and calls to built-ins.

use adamant_ir::Module;
use adamant_sema::{Library, LibraryUnit, NoIncludes, Prototype, Version, compile_library};

use crate::{build_with, clean, options, run};

const SOURCE: &str = r#"
#define ANY __attribute__((widths(1, 2, 3, 4, 8, 16)))
__attribute__((widths(1))) int less(float a, float b) { return a < b; }
__attribute__((widths(2, 4))) int less(float a, float b) { return -(a < b); }
ANY int least(int a, int b) { return __adamant_min(a, b); }
ANY uint least(uint a, uint b) { return __adamant_min(a, b); }
__attribute__((widths(2, 4))) int least(int a, __attribute__((scalar)) int b) { return least(a, b); }
ANY float split(float x, float *whole) { *whole = __adamant_trunc(x); return x - *whole; }
ANY __attribute__((spelled("convert_short#"))) short narrow(int x) { return x; }
ANY __attribute__((spelled("convert_short#"))) short narrow(float x) { return x; }
static int hidden(const int *p) { return *p; }
int peek(const int *p) { return hidden(p); }
int add(volatile int *p, int v) { return __adamant_atomic_add(p, v, 1); }
uint add(volatile uint *p, uint v) { return __adamant_atomic_add(p, v, 1); }
__attribute__((since(200))) int recent(void) { return 1; }
"#;

struct Small(LibraryUnit);

impl Library for Small {
    fn overloads(&self, name: &str) -> Vec<Prototype> {
        let all = self.0.builtins.iter().flat_map(|builtin| builtin.overloads());
        all.filter(|overload| overload.0 == name).map(|overload| overload.1).collect()
    }
}

fn build(source: &str) -> ((Option<Module>, String), Module) {
    let library = Small(compile_library("library.cl", SOURCE.as_bytes(), &NoIncludes).unwrap());
    (build_with(source, &options(Version::V1_2), &NoIncludes, &library), library.0.module)
}

#[test]
fn calls_choose_an_overload_and_widen_it() {
    let (program, library) = build(
        "#define FACT(x) if (!(x)) return __LINE__;
        constant int fixed = 6;
        int least(int a, int b, int c) { return least(least(a, b), c); }
        int test(void) {
            FACT(less(1, 2) == 1 && less((float2)(1, 3), 2).x == -1 && less((float2)(1, 3), 2).y == 0)
            FACT(least(-1, (char)1) == -1 && least(-1u, 1u) == 1 && least((int4)(1, 2, 3, 4), 2).w == 2)
            FACT(least(3, 1, 2) == 1)
            float3 whole;
            FACT(split((float3)(1.5f, 2.25f, 3.75f), &whole).z == .75f && whole.y == 2)
            FACT(convert_short(65537) == 1 && convert_short4((float4)(2.5f)).w == 2)
            uint total = 1;
            FACT(peek(&fixed) == 6 && add(&total, 2) == 1 && total == 3)
            return 0;
        }",
    );
    assert_eq!(run(&adamant_ir::link::link([&clean(program), &library]).unwrap()), 0);
}

#[test]
fn wrong_calls_are_explained() {
    for (call, text) in [
        ("convert_short4(0)", "the operand of 'convert_short4' needs four elements"),
        ("least(1, 1u)", "the call 'least(int, uint)' is ambiguous"),
        ("less((float8)0, (float8)0)", "no overload matches the call 'less(float8, float8)'"),
        ("hidden(0)", "undeclared function 'hidden'"),
        ("recent()", "-cl-std=CL2.0"),
        ("__adamant_min(1, 2)", "undeclared function"),
    ] {
        let ((_, log), _) = build(&format!("void f() {{ {call}; }}"));
        assert!(log.contains(text), "{log}");
    }
}
