//! What an optimiser has disguised is restored where that gives the same results, and only there.

use adamant_interpreter::Sandbox;
use adamant_ir::{BinaryOp, BlockData, Function, Op, Terminator};

use crate::{build, function};

/// The lowered function of `%x`, and its results for 0 and 5.
fn lowered(body: &str) -> (Function, [u64; 2]) {
    let text =
        function("%i32", body).replacen("%start", "%x = OpFunctionParameter %i32\n%start", 1);
    let module = build(&text);
    let mut sandbox = Sandbox::new(&module);
    let id = sandbox.function("f");
    (module.functions[id].clone(), [0, 5].map(|x| sandbox.call(id, &[x]).unwrap()[0]))
}

fn count(function: &Function, op: BinaryOp) -> usize {
    function.placed_insts().filter(|it| it.op == Op::Binary(op)).count()
}

#[test]
fn an_or_is_a_sum_if_no_bit_is_shared() {
    for (low, ors, results) in [(3, 0, [3, 23]), (4, 1, [4, 20])] {
        let (function, found) = lowered(&format!(
            "%s = OpIMul %i32 %x i32:4 | %r = OpBitwiseOr %i32 %s i32:{low} | OpReturnValue %r"
        ));
        assert_eq!((count(&function, BinaryOp::Or), found), (ors, results));
    }
}

#[test]
fn a_sum_that_was_copied_into_both_arms_is_computed_after_them() {
    for (other, products, results) in [("%x", 3, [1, 26]), ("i32:3", 2, [1, 16])] {
        let (function, found) = lowered(&format!(
            "%c = OpIEqual %bool %x i32:0 | OpBranchConditional %c %yes %no
             | %yes = OpLabel | %a = OpIMul %i32 %x %x | %b = OpIAdd %i32 %a i32:1 | OpBranch %join
             | %no = OpLabel | %d = OpIMul %i32 %x {other} | %e = OpIAdd %i32 %d i32:1 | OpBranch %join
             | %join = OpLabel | %r = OpPhi %i32 %b %yes %e %no | OpReturnValue %r"
        ));
        assert_eq!((count(&function, BinaryOp::Mul), found), (products, results));
    }
}

#[test]
fn a_loop_is_tested_at_its_top_if_its_first_trip_is_sure() {
    for (guard, test, is_moved, results) in [
        ("OpSGreaterThan %bool %x i32:0", "OpSLessThan %bool %next %x", true, [9, 414]),
        ("OpSGreaterThanEqual %bool %x i32:0", "OpSLessThan %bool %next %x", false, [0, 414]),
        ("OpSGreaterThan %bool %x i32:0", "OpULessThan %bool %i i32:2", true, [9, 205]),
        ("OpSGreaterThan %bool %x i32:0", "OpULessThan %bool %next i32:0", false, [9, 0]),
    ] {
        // The last trip's counter, a value that is not carried round, and one that is, all leave.
        let (function, found) = lowered(&format!(
            "%enters = {guard} | OpBranchConditional %enters %loop %skip
             | %skip = OpLabel | OpReturnValue i32:9
             | %loop = OpLabel | %i = OpPhi %i32 i32:0 %start %next %loop
             | %sum = OpPhi %i32 i32:0 %start %more %loop
             | %more = OpIAdd %i32 %sum %i | %big = OpIMul %i32 %i i32:100
             | %next = OpIAdd %i32 %i i32:1 | %again = {test} | OpBranchConditional %again %loop %done
             | %done = OpLabel | %a = OpIAdd %i32 %big %more | %r = OpIAdd %i32 %a %i | OpReturnValue %r"
        ));
        let is_top_test = |block: &BlockData| {
            matches!(block.terminator, Terminator::Branch(..)) && block.params.len() == 4
        };
        assert_eq!((function.blocks.values().any(is_top_test), found), (is_moved, results));
    }
}
