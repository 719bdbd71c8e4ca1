//! What speed depends on: little is loaded, and main paths have no branch.

use adamant_ir::{Inlining, Module, Terminator};

fn calling(ty: &str, expression: &str) -> Module {
    crate::build(&format!("void probe({ty} x, {ty} y) {{ {expression}; }}"))
}

fn branches_outside_rare_paths(module: &Module) -> usize {
    let inlined = module.functions.values().filter(|f| f.inlining != Inlining::Never);
    let blocks = inlined.flat_map(|function| function.blocks.values());
    blocks.filter(|block| matches!(block.terminator, Terminator::Branch(..))).count()
}

#[test]
fn a_program_loads_only_what_it_reaches() {
    let module = calling("float4", "fabs(x), fabs(y)");
    assert_eq!((module.functions.len(), module.globals.len()), (2, 0));
}

#[test]
fn main_paths_are_straight() {
    let unary =
        "exp exp2 exp10 expm1 log log2 log10 log1p sinh cosh tanh asinh acosh atanh asin acos
        atan sinpi cospi tanpi cbrt rsqrt erf erfc tgamma lgamma round logb ilogb sign isnormal
        convert_int_rte convert_half_rtz";
    let binary = "pow powr atan2 hypot fmin fmax fdim minmag nextafter step";
    let unary = unary.split_whitespace().map(|name| (format!("{name}(x)"), 0));
    let binary = binary.split_whitespace().map(|name| (format!("{name}(x, y)"), 0));
    let with_rare_path = ["sin(x)", "tan(x)", "fmod(x, y)"].map(|call| (call.to_owned(), 1));
    for (call, expected) in unary.chain(binary).chain(with_rare_path) {
        for ty in ["float", "double"] {
            assert_eq!(branches_outside_rare_paths(&calling(ty, &call)), expected, "{ty} {call}");
        }
    }
}
