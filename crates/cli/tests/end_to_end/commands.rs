//! The behaviour of each subcommand.

use std::fs;
use std::io::Cursor;

use adamant_compiler::Program;

use crate::support::{COMMAND, Finish, Scratch, in_package, library};

const SCALE: &str = "kernel void scale(global float *x) { x[get_global_id(0)] *= 3; }\n";

/// A case whose kernel gives 0, 3, 6 and so on, with more keys for its buffer.
fn scaling(keys: &str) -> String {
    format!(
        "/* adamant case 1\n[memory.x]\ntype = 'float'\nsize = 10\ndata = 'range 0 1'\n{keys}\n\
         [[launch]]\nkernel = 'scale'\nglobal = 10\nargs = ['x']\n*/\n{SCALE}"
    )
}

#[test]
fn build_is_silent_on_success_and_names_the_place_of_an_error() {
    let scratch = Scratch::new();
    scratch.write("good.cl", SCALE);
    let ran = scratch.adamant(&["build", "good.cl"]).exits(0);
    assert_eq!(ran.out + &ran.err, "");

    scratch.write(
        "my dir/bad.cl",
        b"\xef\xbb\xbf// caf\xe9\r\nkernel void k() {\r\n  absent = 1;\r\n}",
    );
    scratch.adamant(&["build", "my dir/bad.cl", "-o", "out"]).exits(1).says("my dir/bad.cl:3:3");
    assert!(!scratch.path("out").exists());
    scratch.adamant(&["build", "absent.cl"]).exits(2).says("cannot read absent.cl");
    scratch.adamant(&["build", "good.cl", "-cl-odd"]).exits(2).says("-cl-odd");
}

#[test]
fn build_takes_options_anywhere_and_from_a_case() {
    let scratch = Scratch::new();
    scratch.write("an include\\/a.h", "#define A 1");
    scratch.write("source/beside.h", "#define B 2");
    scratch.write(
        "source/k.cl",
        "/* adamant case 1\noptions = '-DC=3'\nheaders.'d.h' = '#define D 4'\n*/\n\
         #include <a.h>\n#include \"beside.h\"\n#include \"d.h\"\n\
         constant char check[A + B + C + D + E == 15 && sizeof TEXT == 4 ? 1 : -1] = {0};\n\
         #if __OPENCL_C_VERSION__ != 300\n#error\n#endif\n",
    );
    let before = ["build", "-I", "an include\\", "-DE=2 + 3"];
    let after = ["-o", "out", "-D", "TEXT=\"a b\"", "-cl-std=CL3.0"];
    scratch.adamant(&before).arg("source/k.cl").args(after).exits(0);
    assert!(scratch.path("out").exists());
}

#[test]
fn build_emits_each_form() {
    let scratch = Scratch::new();
    scratch.write("k.cl", format!("{SCALE}kernel void other() {{}}"));
    let emit = |arguments: &[&str]| scratch.adamant(&["build", "k.cl"]).args(arguments).finish();

    emit(&["-o", "k.bin"]).exited(0);
    let program = Program::from_binary(&fs::read(scratch.path("k.bin")).unwrap()).unwrap();
    let module = adamant_ir::text::parse(&emit(&["--emit", "ir"]).exited(0).out).unwrap();
    assert_eq!(module.to_string(), program.module().to_string());
    assert_eq!(program.kernels().len(), 2);

    emit(&["--emit", "llvm"]).exited(0).says("x float>").says("; kernel other");
    let one = emit(&["--emit", "asm", "--kernel", "scale", "--isa", "avx512"]).exited(0);
    assert!(!one.says("vmulps").says("zmm").out.contains("kernel other"));
    emit(&["--emit", "asm", "--isa", "neon"]).exited(0).says("fmul").says(".4s");

    emit(&["--emit", "llvm", "--kernel", "third"]).exited(2).says("no kernel named `third`");
    emit(&["--emit", "binary"]).exited(2).says("-o");
    emit(&["--emit", "ir", "-o", "./k.cl"]).exited(2).says("will not be overwritten");
}

#[test]
fn run_shows_times_and_results_and_judges_them() {
    let scratch = Scratch::new();
    let run = |case: &str, arguments: &[&str]| {
        scratch.write("case.cl", case);
        scratch.adamant(&["run", "case.cl"]).args(arguments).finish()
    };
    let plain = run(&scaling(""), &[]).exited(0).says("device  Adamant").says("launch  scale [10]");
    plain.says("x: float[10] = 0.0 3.0 6.0").says("21.0 …").says("expects nothing");
    let repeated = run(&scaling("expect = 'range 0 3'"), &["--repeat", "3", "--print", "x"]);
    repeated.exited(0).says("at best").says("24.0 27.0\n").says("passed");

    let json = run(&scaling("expect = '1 _*9'"), &["--json", "--repeat", "2"]).exited(1).json();
    assert_eq!(
        (&json["memory"]["x"][1], &json["device"]["platform"]),
        (&"3.0".into(), &"Adamant".into())
    );
    assert_eq!(json["launches"][0]["milliseconds"].as_array().unwrap().len(), 2);
    assert!(json["failures"][0].as_str().unwrap().contains("x[0] is 0.0"));

    let wrong = run(&scaling("expect = '0 3 7 9 _*5 28'"), &[]).exited(1);
    wrong.says("x[2] is 6.0, expected 7.0 (2 of 10 values differ)");
    run(&scaling("expect = '0 3 7 9 _*5 28'\nabsolute = 1"), &[]).exited(0);
    run(&scaling("expected = '0'"), &[]).exited(2).says("case.cl:6: unknown field `expected`");
    run(&scaling("").replace("['x']", "['x', 'x']"), &[])
        .exited(1)
        .says("takes 1 arguments, not 2");
    run(&scaling("").replace("['x']", "['char 1']"), &[]).exited(1).says("CL_INVALID_ARG_SIZE");
    run(&scaling("").replace("*= 3", "*= y"), &[]).exited(1).says(":12:");
    run("/* adamant case 1\nrequires = ['cl_odd']\n*/", &[]).exited(3).says("lacks cl_odd");
    run("/* adamant case 1\nexpect_build_error = []\n*/", &[]).exited(1).says("should have failed");
    run("/* adamant case 1\nexpect_output = 'hi'\n*/", &[]).exited(1).says("expected \"hi\"");
    run(SCALE, &["--platform", "no such vendor"]).exited(2).says("no device matches");
}

#[test]
fn run_outlives_a_crash_and_a_hang() {
    let scratch = Scratch::new();
    scratch.write("hang.cl", scaling("").replace("x[get", "for (;;) x[get"));
    scratch.adamant(&["run", "hang.cl", "--timeout", "1s"]).exits(1).says("not done after 1s");
    scratch.write("fault.cl", scaling("").replace("['x']", "['null']"));
    scratch.adamant(&["run", "fault.cl"]).exits(1).says("FAILED");
}

#[test]
fn run_saves_what_another_platform_can_be_checked_against() {
    let scratch = Scratch::new();
    scratch.write("case.cl", scaling(""));
    scratch.write("vendors/ours.icd", format!("{}\n", library().display()));
    let save = ["run", "case.cl", "--platform", "reference", "--save-expected", "saved.cl"];
    scratch.adamant(&save).exits(0);
    assert!(fs::read_to_string(scratch.path("saved.cl")).unwrap().contains("expect = \"0.0 3.0"));
    for platform in ["vendors/ours.icd", "vendors/"] {
        scratch.adamant(&["run", "saved.cl", "--platform", platform]).exits(0).says("passed");
    }
}

#[test]
fn the_examples_run_and_the_demo_is_the_same_picture_on_both_tiers() {
    let scratch = Scratch::new();
    scratch.adamant(&["run", &in_package("../../examples/saxpy.cl")]).exits(0).says("passed");

    let demo = fs::read_to_string(in_package("../../examples/demo.cl")).unwrap();
    scratch.write("demo.cl", demo.replace("[1280, 720]", "[64, 36]"));
    let [baseline, optimized] = ["baseline", "optimized"].map(|tier| {
        scratch.adamant(&["run", "demo.cl", "--platform", tier, "--png", "demo.png"]).exits(0);
        let file = Cursor::new(fs::read(scratch.path("demo.png")).unwrap());
        let mut pixels = vec![0; 64 * 36 * 4];
        png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
        pixels
    });
    assert!(baseline == optimized);
    let pixel = |x: usize, y: usize| &baseline[4 * (x + 64 * y)..][..3];
    let (sky, sphere) = (pixel(5, 5), pixel(32, 29));
    assert!(sky[0] > sky[2] + 50 && sphere[1] > sphere[2] + 50, "{sky:?} {sphere:?}");
}

#[test]
fn exec_offers_only_adamant_and_passes_the_status_on() {
    let scratch = Scratch::new();
    scratch.write("case.cl", scaling(""));
    // An empty text matches the first installed device.
    let inner = ["exec", "--", COMMAND, "run", "case.cl", "--platform", ""];
    scratch.adamant(&inner).exits(0).says("device  Adamant");
    // Some loaders would list a library that both variables name twice.
    let mut exec = scratch.adamant(&["exec", "sh", "-c", "echo ${OCL_ICD_FILENAMES-unset}"]);
    exec.env("OCL_ICD_FILENAMES", "other.so").exits(0).says("unset");
    scratch.adamant(&["exec", "sh", "-c", "echo \"$0\"; exit 7", "a b"]).exits(7).says("a b");
    scratch.adamant(&["exec", "--", "./absent"]).exits(127).says("cannot run ./absent");
}

#[test]
fn devices_names_the_llvm_or_why_there_is_none() {
    let scratch = Scratch::new();
    scratch.adamant(&["devices"]).exits(0).says("Adamant: ").says("libLLVM");
    let json = scratch.adamant(&["devices", "--json"]).exits(0).json();
    assert_eq!(json["adamant"]["devices"][0]["platform"], "Adamant");
    let mut without = scratch.adamant(&["devices"]);
    without.env("ADAMANT_LLVM", "libabsent.so").exits(0).says("libabsent.so");
}

#[test]
fn fuzz_shards_share_out_a_campaign() {
    let scratch = Scratch::new();
    let fuzz = |shard| {
        scratch
            .adamant(&["fuzz", "--count", "3", "--platform", "baseline", "--shard", shard])
            .finish()
    };
    fuzz("1/2").exited(0).says("2 passed");
    fuzz("2/2").exited(0).says("1 passed");
    fuzz("0/2").exited(2).says("from 1 to N");
    scratch.adamant(&["fuzz", "--platform", "no such vendor"]).exits(2).says("no device matches");
    assert!(!scratch.path("findings").exists());
}
