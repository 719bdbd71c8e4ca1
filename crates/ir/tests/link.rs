//! Joining modules, and taking kernels out of them.

use adamant_ir::link::{callees_first, check_complete, extract, link, prune};
use adamant_ir::{EntityRef, GlobalId, Module, text, verify};

fn module(text: &str) -> Module {
    text::parse(&text.replace(';', "\n")).unwrap()
}

const MAIN: &str = "file \"main.cl\"; import func @shared() -> i32; func @own() {; return; };
    export func @k() {; call @own(); a: i32 = call @shared() at 4:2; return; }; kernel @k";

#[test]
fn exported_definitions_win_and_internal_ones_stay_apart() {
    let weak = module("weak func @shared() -> i32 {; return 1; }");
    let strong = module(
        "file \"lib.cl\"; func @own() {; return; };
        export func @shared() -> i32 {; call @own() at 9:1; return 2; }",
    );
    let program = link([&module(MAIN), &weak, &strong, &weak]).unwrap();
    verify(&program).unwrap();
    check_complete(&program).unwrap();
    let text = text::print(&program);
    assert!(text.contains("call @own#3() at 1:9:1\n    return 2"), "{text}");
    assert_eq!(program.functions.len(), 4);
}

#[test]
fn faults_name_their_place() {
    let error = |other: &str| {
        let linked = link([&module(MAIN), &module(&format!("file \"b.cl\"; {other}"))]);
        linked.and_then(|program| check_complete(&program)).unwrap_err().to_string()
    };
    assert_eq!(error(""), "main.cl:4:2: error: `shared` is used but never defined");
    assert_eq!(
        error("export func @k() at 7:1 {; return; }"),
        "b.cl:7:1: error: `k` is defined more than once"
    );
    assert!(error("export func @shared() {; return; }").contains("a different type"));
    let recursive = "export func @shared() -> i32 {; a: i32 = call @shared() at 3:3; return a; }";
    assert!(error(recursive).starts_with("b.cl:3:3: error: this call of `shared` is recursive"));
}

#[test]
fn a_kernel_takes_only_what_it_reaches() {
    let mut program = module(
        "constant @unused size 1 align 1; constant @inner size 1 align 1;
        constant @outer size 8 align 8 reloc 0 @inner +0;
        func @dead() {; return; }; func @first() {; return; }; func @second() {; call @leaf(); return; };
        func @leaf() {; a: constant = globaladdress @outer; return; }; kernel @first; kernel @second",
    );
    prune(&mut program);
    assert_eq!(program.functions.len(), 3);
    let extracted = extract(&program, 1);
    verify(&extracted.module).unwrap();
    assert_eq!(extracted.globals, [2, 1].map(GlobalId::new));
    let order = callees_first(&extracted.module);
    let names: Vec<_> = order.iter().map(|&id| &extracted.module.functions[id].name).collect();
    assert_eq!(names, ["leaf", "second"]);
}

#[test]
fn a_deep_chain_of_calls_needs_no_stack() {
    let function = |n: u32| format!("func @f{n}() {{; call @f{}(); return; }};", n + 1);
    let chain: String = (0..20_000).map(function).collect();
    let program = module(&format!("{chain} func @f20000() {{; return; }}; kernel @f0"));
    check_complete(&program).unwrap();
    assert_eq!(extract(&program, 0).module.functions.len(), 20_001);
}
