use strum::IntoEnumIterator;

use super::words::{literal, mnemonic, operation, parse_literal};
use super::*;
use crate::{BinaryOp, CastOp, Compare, Op, Type, UnaryOp, verify};

const EVERYTHING: &str = r#"file "a \"b\".cl"
file "é\u{a}.h"
constant @"a string" size 4 align 1 bytes "256400" at 1:2
export global @table size 16 align 8 reloc 8 @"a string" -1 at 1:3:4
local @table#2 size 64 align 4

import func @elsewhere(v0: i32) -> i32, f32

weak never func @lanes(v0: global, v1: boolx4) -> i64 {
    v2: i32x4 = laneindex
    v3: f32x4 = gather v0, v2, true:boolx4
    v4: f32x4 = load.volatile.align16 v0, v1
    v5: f32x4 = select v1, v3, -inf
    v6: f32x2 = shuffle.0.7 v4, 0x7fc00001
    v7: f32 = extract v6, 1
    v8: f32x4 = splat v7
    v9: f32x4 = insert v8, 3, 1e-40
    scatter.align1 v0, v2, v9, v1
    suspend.2.0.5 v9, 1:i8
    v10: i8 = restore.5
    v11: i64 = maskbits v1
    return v11
}

export func @main(v0: global, v1: constant, v2: constant, v3: i32) at 2:1 {
    s0 = slot "x" size 8 align 8 at 3:9
    reset s0
    v4: private = slotaddress s0
    v5: constant = globaladdress @"a string"
    v6: local = globaladdress @table#2
    jump b1(0, -0.0) at 4:1
b1(v7: i32, v8: f64):
    v9: i32, v10: f32 = call @elsewhere(-5:i32) at 1:7:7
    v11: i32 = atomic.umax.workgroup v6, 0x80000000
    v12: i32 = compareexchange.system v0, 0, v11
    v13: bool = ult 7, v12
    barrier.local.global
    branch v13, b1(v9, 0.1), b2
b2:
    v14: i32 = print v5, v4
    v15: i64 = query.globalid.2
    v16: i32 = image.width v2
    store v0, 1.5:f32
    fence.system
    return
}

kernel @main name "k" uniform local_size 4 2 1 attributes "vec_type_hint(int)" {
    "out" "float*" global const restrict volatile
    "pair" "int2" size 8 align 8
    "picture" "image2d_t" image2d read_only
    "how" "sampler_t" sampler
}
kernel @main
"#;

#[test]
fn every_construct_round_trips() {
    let module = parse(EVERYTHING).unwrap();
    verify(&module).unwrap();
    assert_eq!(print(&module), EVERYTHING);
}

#[test]
fn the_documented_example_is_valid() {
    let lines = include_str!("../text.rs").lines().filter_map(|line| line.strip_prefix("//!"));
    let documentation = lines.collect::<Vec<_>>().join("\n");
    let example = documentation.split("```").nth(1).unwrap().trim_start_matches("text");
    let module = parse(example).unwrap();
    verify(&module).unwrap();
    assert!(
        print_with(&module, Style::BRIEF).contains("b1(v2: i32):\n    v3: bool = slt v2, v1\n")
    );
}

#[test]
fn no_two_operations_share_a_name() {
    let arithmetic = (UnaryOp::iter().map(Op::Unary))
        .chain(BinaryOp::iter().map(Op::Binary))
        .chain(Compare::iter().map(Op::Compare))
        .chain(CastOp::iter().map(Op::Cast));
    for op in arithmetic {
        assert_eq!(operation(&mnemonic(&op, None), None), Some(op));
    }
}

#[test]
fn constants_keep_their_bits() {
    for ty in [Type::BOOL, Type::I8, Type::I32, Type::I64, Type::F32, Type::F64] {
        for shift in 0..ty.bits() {
            for bits in [1 << shift, ty.ones() >> shift, (ty.ones() << shift) & ty.ones()] {
                assert_eq!(parse_literal(ty, &literal(ty, bits)), Some(bits), "{ty} {bits:#x}");
            }
        }
    }
}

#[test]
fn errors_name_their_line() {
    let error = |body| parse(&format!("func @f() {{\n{body}\nreturn\n}}")).unwrap_err().to_string();
    assert_eq!(error("x: i32 = add y, 1"), "line 2: `y` is not defined");
    assert_eq!(error("x: i8 = add 256, 1"), "line 2: `256` is no i8");
    assert_eq!(error("x: i64 = zext 1"), "line 2: `1` needs `:type`");
    assert_eq!(error("x = add 1, 1"), "line 2: `x` needs a type");
    assert_eq!(error("next:"), "line 2: the block before this one has no terminator");
}
