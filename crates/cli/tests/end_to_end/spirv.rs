//! The command on SPIR-V modules.

#[path = "../../../spirv/tests/front_end/assembler.rs"]
mod assembler;

use assembler::assemble;

use crate::support::{Finish, Scratch};

const CONTROL: &str = include_str!("../../../spirv/tests/modules/control.spvasm");

/// Launches the kernel `k` of the module that it is given, on one small buffer.
const HOST: &str = r#"
#include <dlfcn.h>
#include <stdio.h>

#define CALL(name, result, parameters) ((result (*) parameters)find(#name))
typedef void *P;
typedef void (*Function)(void);

static Function find(const char *name) {
    union { void *address; Function function; } found;
    found.address = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
    return found.function;
}

int main(int count, char **words) {
    static unsigned module[1024];
    size_t length = fread(module, 1, sizeof module, fopen(words[count - 1], "rb")), one = 1;
    P platform, device, context, queue, program, kernel, buffer;
    CALL(clGetPlatformIDs, int, (int, P, P))(1, &platform, 0);
    CALL(clGetDeviceIDs, int, (P, long, int, P, P))(platform, 2, 1, &device, 0);
    context = CALL(clCreateContext, P, (P, int, P, P, P, P))(0, 1, &device, 0, 0, 0);
    queue = CALL(clCreateCommandQueue, P, (P, P, long, P))(context, device, 0, 0);
    buffer = CALL(clCreateBuffer, P, (P, long, size_t, P, P))(context, 0, 4, 0, 0);
    program = CALL(clCreateProgramWithIL, P, (P, P, size_t, P))(context, module, length, 0);
    CALL(clBuildProgram, int, (P, int, P, P, P, P))(program, 0, 0, 0, 0, 0);
    kernel = CALL(clCreateKernel, P, (P, const char *, P))(program, "k", 0);
    CALL(clSetKernelArg, int, (P, int, size_t, P))(kernel, 0, sizeof buffer, &buffer);
    return CALL(clEnqueueNDRangeKernel, int, (P, P, int, P, P, P, int, P, P))(queue, kernel, 1, 0, &one, 0, 0, 0, 0)
        || CALL(clFinish, int, (P))(queue);
}
"#;

#[test]
fn build_and_analyze_take_a_module() {
    let scratch = Scratch::new();
    scratch.write("k.spv", assemble(CONTROL));
    scratch.adamant(&["build", "k.spv", "--remarks"]).exits(0).says("k.spv:").says("vectorised");
    let report =
        scratch.adamant(&["analyze", "k.spv", "--target", "cpu", "--json"]).exits(0).json();
    assert_eq!(report["rows"][0]["kernel"], "k");
    scratch.adamant(&["run", "k.spv"]).exits(2).says("only `build` and `analyze`");
}

#[test]
fn a_malformed_module_fails_to_build() {
    let scratch = Scratch::new();
    scratch.write("typed.spv", assemble(&CONTROL.replace("OpSNegate", "OpFNegate")));
    scratch
        .adamant(&["build", "typed.spv"])
        .exits(1)
        .says("typed.spv: error: instruction")
        .says("OpFNegate");
    scratch.write("cut.spv", &assemble(CONTROL)[..32]);
    scratch.adamant(&["build", "cut.spv"]).exits(1).says("instruction 2 (OpCapability)");
}

#[test]
fn the_checker_gives_the_lines_and_names_of_a_module() {
    let scratch = Scratch::new();
    scratch.write("k.spv", assemble(include_str!("../../../spirv/tests/modules/lines.spvasm")));
    scratch.write("host.c", HOST);
    scratch.compile("host");
    let ran = scratch.adamant(&["exec", "--check", "--", "./host", "k.spv"]).exits(1);
    ran.says("uninitialized").says("`count`").says("in k at tally.cl:7:12");
}
