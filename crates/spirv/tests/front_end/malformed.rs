//! A faulty module gets an error that names its instruction, soon and in little memory.

use adamant_sema::SemaOptions;
use adamant_spirv::Constants;

use crate::assembler::assemble;
use crate::{function, lower, try_build};

fn on_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let thread = std::thread::Builder::new().stack_size(adamant_sema::STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join()).unwrap()
}

#[track_caller]
fn refused(text: &str, op: &str, message: &str) {
    let error = on_deep_stack(|| try_build(text).map(drop)).unwrap_err().to_string();
    let is_right = error.contains(&format!("{op}): ")) && error.contains(message);
    assert!(error.starts_with("instruction ") && is_right, "{error}");
}

#[test]
fn each_fault_names_its_instruction() {
    for (body, op, message) in [
        ("%r = OpIAdd %i32 i32:1 i64:1", "OpIAdd", "differ in type"),
        ("%r = OpFAdd %f32 i32:1 i32:1", "OpFAdd", "is not floating-point"),
        ("%r = OpIAdd %f32 i32:1 i32:1", "OpIAdd", "result type"),
        ("%r = OpIAdd %i32 i32:1", "OpIAdd", "too few operands"),
        ("%r = OpIAdd %i32 %r %r", "OpIAdd", "defined before it"),
        ("%r = OpNot %i32 %nothing", "OpNot", "is not defined"),
        ("%r = OpNot %i32 i32:1 | %r = OpNot %i32 i32:1", "OpNot", "the same result"),
        ("%r = OpCompositeExtract %i32 i32:1,2 2", "OpCompositeExtract", "no member"),
        ("%r = OpExtInst %i32 %std sin i32:1", "OpExtInst", "`sin` does not take"),
        ("%r = OpNot %i128 i32:1", "OpTypeInt", "128 bits"),
        ("%r = OpGetDefaultQueue %i32", "OpGetDefaultQueue", "not supported"),
        ("%p = OpUndef %constant_i8 | OpStore %p i8:0", "OpStore", "constant memory"),
        ("%own = OpTypeStruct %own | %r = OpNot %own i8:0", "OpTypeStruct", "depends on itself"),
        ("%c = OpSpecConstantOp %i8 Not %c | %r = OpNot %i8 %c", "OpSpecConstantOp", "itself"),
        ("OpBranch %next | %next = OpLabel | %r = OpPhi %i8 i8:0 %next", "OpPhi", "no value for"),
        ("OpBranch %f", "OpBranch", "not a label"),
        ("%next = OpLabel", "OpLabel", "no branch or return"),
        ("OpReturnValue i8:0", "OpReturnValue", "wrong type"),
        (
            "OpBranchConditional bool:1 %a %b | %a = OpLabel | %x = OpNot %i8 i8:0 | OpBranch %b
             | %b = OpLabel | %y = OpSNegate %i8 %x",
            "OpSNegate",
            "on every path",
        ),
    ] {
        refused(&function("%void", &format!("{body} | OpReturn")), op, message);
    }
    refused("OpMemoryModel Physical32 OpenCL", "OpMemoryModel", "spir64");
    refused("OpEntryPoint Kernel %f \"a\\b\"\n%f = OpUndef %i8", "OpEntryPoint", "a kernel's name");
    refused("%f = OpFunction %void", "OpFunction", "no OpFunctionEnd");
}

#[test]
fn a_small_module_cannot_ask_for_much() {
    let array = |length: u64| format!("%big = OpTypeArray %i64 i64:{length}");
    let body = |length, rest| function("%void", &format!("{} | {rest} | OpReturn", array(length)));
    refused(&body(1 << 60, "%v = OpVariable %private_big Function"), "OpTypeArray", "256 TiB");
    refused(&body(1 << 30, "%v = OpVariable %private_big Function"), "OpVariable", "16 MiB");
    refused(&body(1 << 20, "%u = OpUndef %big | %r = OpCopyObject %big %u"), "OpUndef", "65536");
    let copies: String = (0..200).map(|n| format!("| %c{n} = OpCopyObject %big %u")).collect();
    let many = format!("%u = OpUndef %big {copies}");
    refused(&body(1 << 16, &many), "OpCopyObject", "scalar instructions");
}

#[test]
fn a_damaged_module_gives_an_error_or_sound_ir() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    let options = SemaOptions { checked: true, ..SemaOptions::default() };
    let mut try_one = |bytes: &[u8]| match lower(bytes, &Constants::new(), &options) {
        Ok(_) => accepted += 1,
        Err(_) => refused += 1,
    };
    on_deep_stack(|| {
        for text in [
            include_str!("../modules/calls.spvasm"),
            include_str!("../modules/constants.spvasm"),
            include_str!("../modules/control.spvasm"),
            include_str!("../modules/groups.spvasm"),
            include_str!("../modules/lines.spvasm"),
        ] {
            let sound = assemble(text);
            for word in (0..sound.len()).step_by(4) {
                try_one(&sound[..word]);
                let mut damaged = sound.clone();
                damaged[word] = random.u8(..64);
                try_one(&damaged);
            }
        }
    });
    assert!(accepted > 50 && refused > 1000, "{accepted} and {refused}");
}
