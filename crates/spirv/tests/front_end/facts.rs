//! The results of instructions. In each fact `|` parts lines, the last defines `%r`, and its value
//! follows the arrow.

use adamant_interpreter::Sandbox;

use crate::assembler::bits;
use crate::{build, function};

fn check(facts: &str) {
    for fact in facts.split(";;").map(str::trim).filter(|fact| !fact.is_empty()) {
        let (code, expected) = fact.rsplit_once(" -> ").unwrap();
        let (before, last) = code.rsplit_once('|').unwrap_or(("", code));
        let ty = last.split_whitespace().nth(1).unwrap();
        let module = build(&function(ty, &format!("{before} | %r = {last} | OpReturnValue %r")));
        let mut sandbox = Sandbox::new(&module);
        assert_eq!(sandbox.call(sandbox.function("f"), &[]), Ok(bits(expected)), "{fact}");
    }
}

#[test]
fn integers() {
    check(
        "OpSMod %i32x4 i32:-7,7,-7,6 i32:5,-5,-5,-3 -> i32:3,-3,-2,0 ;;
         OpSRem %i8 i8:-7 i8:5 -> i8:-2 ;;
         OpShiftRightArithmetic %i64 i64:-64 i8:3 -> i64:-8 ;;
         OpBitCount %i32x2 i64:-1,6 -> i32:64,2 ;;
         OpBitFieldSExtract %i16x2 i16:0x70,0x80 i8:4 i64:4 -> i16:7,-8 ;;
         OpBitFieldInsert %i32 i32:0 i32:-1 i32:4 i32:8 -> i32:0xff0 ;;
         OpSUDot %i32 i8:-1,2,0,0 i8:255,3,0,0 -> i32:-249 ;;
         OpUDotAccSat %i32 i32:0x0101 i32:0x0203 i32:-2 0 -> i32:-1 ;;
         %pair = OpTypeStruct %i32 %i32 | %p = OpIAddCarry %pair i32:-1 i32:2
             | OpCompositeExtract %i32 %p 1 -> i32:1 ;;
         %pair = OpTypeStruct %i16x2 %i16x2 | %p = OpSMulExtended %pair i16:-1,256 i16:2,512
             | OpCompositeExtract %i16x2 %p 1 -> i16:-1,2 ;;
         OpSGreaterThanEqual %boolx3 i32:-1,0,1 i32:0,0,0 -> bool:0,1,1 ;;
         OpAll %bool bool:1,0 -> bool:0 ;;
         OpLogicalEqual %boolx2 bool:1,0 bool:1,1 -> bool:1,0",
    );
}

#[test]
fn unusual_widths() {
    check(
        "OpIAdd %i3 i3:7 i3:2 -> i3:1 ;;
         OpBitcast %i4 bool:1,0,1,1 -> i4:13 ;;
         %bits = OpBitcast %i4 bool:1,0,1,1 | OpIEqual %bool %bits i4:13 -> bool:1 ;;
         %bits = OpBitcast %i4 bool:1,0,1,1 | OpINotEqual %bool %bits i4:15 -> bool:1 ;;
         %bits = OpBitcast %i4 bool:0,0,1,0 | OpIEqual %bool %bits i4:0 -> bool:0 ;;
         OpBitcast %boolx8 i8:0x82 -> bool:0,1,0,0,0,0,0,1 ;;
         OpSConvert %i32 i3:5 -> i32:-3 ;;
         OpSLessThan %bool i5:16 i5:1 -> bool:1 ;;
         %wide = OpUConvert %i33 i64:-1 | %half = OpShiftRightLogical %i33 %wide i8:1
             | OpUConvert %i64 %half -> i64:0xffffffff ;;
         OpShiftRightArithmetic %i24 i24:0x800000 i8:20 -> i24:-8",
    );
}

#[test]
fn floating_point() {
    check(
        "OpFMod %f32x3 f32:-7,7,-6 f32:5,-5,3 -> f32:3,-3,0 ;;
         OpFRem %f64 f64:-7 f64:5 -> f64:-2 ;;
         OpFUnordLessThan %boolx3 f32:NaN,1,2 f32:0,2,2 -> bool:1,1,0 ;;
         OpFOrdNotEqual %boolx3 f32:NaN,1,2 f32:0,2,2 -> bool:0,1,0 ;;
         OpFUnordEqual %boolx3 f32:NaN,1,2 f32:0,2,2 -> bool:1,0,1 ;;
         OpFAdd %f16 f16:0x6800 f16:0x3c00 -> f16:0x6800 ;;
         OpSignBitSet %boolx2 f64:-0,0 -> bool:1,0 ;;
         OpVectorTimesScalar %f32x2 f32:1,2 f32:3 -> f32:3,6 ;;
         OpDot %f32 f32:1,2,3,4,5,6,7,8 f32:1,1,1,1,1,1,1,2 -> f32:44",
    );
}

#[test]
fn conversions() {
    check(
        "OpConvertFToS %i8x2 f32:-1.9,1e9 -> i8:-1,127 ;;
         OpDecorate %r FPRoundingMode RTN | OpConvertFToS %i32 f32:-1.1 -> i32:-2 ;;
         OpDecorate %r FPRoundingMode RTP | OpConvertUToF %f32 i32:16777217 -> f32:16777218 ;;
         OpDecorate %r SaturatedConversion | OpSConvert %i8 i32:-1000 -> i8:-128 ;;
         OpSatConvertSToU %i8x2 i32:-5,300 -> i8:0,255 ;;
         OpBitcast %i16x4 f32:1,-2 -> i16:0,0x3f80,0,0xc000 ;;
         %v = OpVariable %private_i32 Function | %g = OpPtrCastToGeneric %generic_i32 %v
             | %l = OpGenericCastToPtrExplicit %local_i32 %g Workgroup
             | OpConvertPtrToU %i64 %l -> i64:0",
    );
}

#[test]
fn composites() {
    check(
        "OpVectorShuffle %i8x3 i8:1,2 i8:3,4,5 4 4294967295 0 -> i8:5,0,1 ;;
         OpVectorExtractDynamic %f32 f32:1,2,3 i64:2 -> f32:3 ;;
         OpVectorInsertDynamic %i32x3 i32:1,2,3 i32:9 i8:1 -> i32:1,9,3 ;;
         OpSelect %i32x2 bool:1,0 i32:1,2 i32:3,4 -> i32:1,4 ;;
         %row = OpTypeArray %i16x2 i32:2 | %record = OpTypeStruct %f32 %row
             | %zero = OpConstantNull %record | %one = OpCompositeInsert %record i16:7 %zero 1 1 0
             | %chosen = OpSelect %record bool:0 %zero %one
             | OpCompositeExtract %i16x2 %chosen 1 1 -> i16:7,0",
    );
}

#[test]
fn extended_instructions() {
    check(
        "OpExtInst %i8x2 %std s_max i8:-1,1 i8:0,0 -> i8:0,1 ;;
         OpExtInst %i8x2 %std u_max i8:-1,1 i8:0,0 -> i8:-1,1 ;;
         OpExtInst %i16 %std s_upsample i8:-1 i8:2 -> i16:0xff02 ;;
         OpExtInst %f32x2 %std ldexp f32:1,3 i32:-1,2 -> f32:0.5,12 ;;
         OpExtInst %i32 %std select i32:1 i32:2 i32:1 -> i32:2 ;;
         OpExtInst %i32x2 %std select i32:1,1 i32:2,2 i32:1,-1 -> i32:1,2 ;;
         OpExtInst %f32x2 %std shuffle f32:1,2,3,4 i32:3,0 -> f32:4,1 ;;
         %whole = OpVariable %private_f64x2 Function
             | %part = OpExtInst %f64x2 %std modf f64:1.5,-7.25 %whole
             | OpLoad %f64x2 %whole -> f64:1,-7 ;;
         %v = OpVariable %private_f16x4 Function | %p = OpBitcast %private_f16 %v
             | %s = OpExtInst %void %std vstore_halfn_r f32:2049,-2049 i64:1 %p RTP
             | OpExtInst %f32x3 %std vloada_halfn i64:0 %p 3 -> f32:0,0,2050",
    );
}

#[test]
fn memory_is_laid_out_as_in_opencl_c() {
    let offset = |decoration: &str, expected: u64| {
        check(&format!(
            "{decoration} | %record = OpTypeStruct %i8 %f32x3 %i16
             | %null = OpConstantNull %global_record
             | %p = OpSpecConstantOp %global_i16 PtrAccessChain %null i32:1 i32:2
             | OpConvertPtrToU %i64 %p -> i64:{expected}"
        ));
    };
    offset("", 48 + 32);
    offset("OpDecorate %record CPacked", 19 + 17);
}

#[test]
fn a_copy_takes_padding_too_and_no_more_than_it_is_told() {
    for (size, expected) in [(8, "i8:1,2,3,4,5,6,7,8"), (3, "i8:1,2,3,0,0,0,0,0")] {
        check(&format!(
            "%record = OpTypeStruct %i8 %f32 | %to = OpVariable %private_record Function
             | %from = OpVariable %private_i8x8 Function i8:1,2,3,4,5,6,7,8
             | OpCopyMemorySized %to %from i64:{size} | %bytes = OpBitcast %private_i8x8 %to
             | OpLoad %i8x8 %bytes -> {expected}"
        ));
    }
}

#[test]
fn a_large_constant_is_copied_from_memory() {
    check(&format!(
        "%row = OpTypeArray %i32 i32:300 | %table = OpTypeArray %row i32:300
         | %zeros = OpConstantNull %row | %sevens = OpConstantComposite %row {}
         | %both = OpConstantComposite %table {} %sevens
         | %v = OpVariable %private_table Function %both
         | %p = OpAccessChain %private_i32 %v i32:299 i32:299 | OpLoad %i32 %p -> i32:7",
        "i32:7 ".repeat(300),
        "%zeros ".repeat(299)
    ));
}

#[test]
fn atomics() {
    check(
        "%v = OpVariable %private_i32 Function i32:-5 | %g = OpPtrCastToGeneric %generic_i32 %v
             | %a = OpAtomicUMin %i32 %g i32:1 i32:16 i32:7
             | %b = OpAtomicCompareExchange %i32 %g i32:1 i32:16 i32:0 i32:-9 i32:7
             | %c = OpAtomicCompareExchange %i32 %g i32:1 i32:16 i32:0 i32:1 i32:7
             | %d = OpAtomicSMax %i32 %g i32:1 i32:0 i32:2 | %e = OpAtomicLoad %i32 %g i32:1 i32:2
             | OpCompositeConstruct %i32x4 %a %b %c %e -> i32:-5,7,-9,2 ;;
         %v = OpVariable %private_f64 Function f64:1.5 | %a = OpAtomicFAddEXT %f64 %v i32:1 i32:0 f64:2
             | OpLoad %f64 %v -> f64:3.5",
    );
}
