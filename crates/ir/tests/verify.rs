//! Each rule of the verifier refuses a function that breaks it alone.

use adamant_ir::{Function, Terminator, text, verify};

#[track_caller]
fn check(body: &str, expected: &str) {
    let head = "func @f(p: global, i: i32, x: f32, m: boolx4, w: i32x8)";
    let module = text::parse(&format!("{head} {{\n{}\n}}", body.replace(';', "\n"))).unwrap();
    let message = verify(&module).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn uses_follow_definitions() {
    check("a: i32 = add a, 1; return", "not defined on every path");
    check(
        "branch true, left, join; left:; a: i32 = add i, 1; jump join; join:; store p, a; return",
        "not defined on every path",
    );
}

#[test]
fn terminators_give_the_right_types() {
    check("return i", "the return gives (i32) for ()");
    check("jump next(x); next(a: i32):; return", "gives (f32) for (i32)");
    check("branch m, next, next; next:; return", "the branch gives (boolx4)");
}

#[test]
fn instructions_fit_their_operations() {
    for inst in [
        "a: f32 = add x, x",
        "a: i32 = zext i",
        "a: bool = eq x, x",
        "a: bool = load p",
        "a: i32x8 = load p, m",
        "a: i32x8 = select m, w, w",
        "a: i32x4 = gather p, w, m",
        "a: i32x2 = shuffle.0.16 w, w",
        "a: f32 = atomic.add.system p, x",
        "a: f64 = bitcast p",
        "a: i64 = query.globalid.3",
        "call @f(p)",
    ] {
        check(&format!("{inst}; return"), "does not fit the operation");
    }
}

#[test]
fn structure_is_checked() {
    let module = text::parse("func @f() {\n fence.system\n return\n}").unwrap();
    let broken = |change: fn(&mut Function)| {
        let mut module = module.clone();
        module.functions.values_mut().for_each(change);
        verify(&module).unwrap_err().message
    };
    let twice = broken(|function| function.blocks[Function::ENTRY].insts.extend_from_within(..));
    assert!(twice.ends_with("it is placed twice"), "{twice}");
    let looped = broken(|function| {
        function.blocks[Function::ENTRY].terminator = Terminator::Jump(Function::ENTRY.into());
    });
    assert_eq!(looped, "an edge leads to the entry block");
}

#[test]
fn a_block_that_is_never_reached_may_not_name_what_is_missing() {
    use adamant_ir::{Builder, Function, GlobalId, Module, Op, Space, Type};
    let mut function = Function::new("f", &[], &[]);
    let unreached = function.add_block();
    let missing = Op::GlobalAddress(GlobalId::from_u32(0));
    Builder::new(&mut function, unreached).value(missing, &[], Type::ptr(Space::Global));
    let mut module = Module::default();
    module.functions.push(function);
    assert!(adamant_ir::verify(&module).unwrap_err().message.ends_with("does not exist"));
}
