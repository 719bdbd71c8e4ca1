//! `adamant analyze`, with chips that every supported LLVM knows.

use std::sync::Arc;

use adamant_compiler::{Language, Options, Source, Stage};
use adamant_cpu::{CpuDevice, Settings};
use adamant_runtime::device::Device;
use serde_json::Value;

use crate::support::{COMMAND, Finish, Scratch, in_package};

fn rows(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    let ran = scratch.adamant(&["analyze", "--json"]).args(arguments).exits(0);
    let mut report: Value = serde_json::from_str(&ran.out).unwrap();
    assert!(report["note"].as_str().unwrap().contains("LLVM's"));
    serde_json::from_value(report["rows"].take()).unwrap()
}

/// A kernel in whose loop this many vectors of 16 floats are live.
fn holding(count: usize) -> String {
    let each = |text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    format!(
        "kernel void k(global float16 *data, int trips) {{\n\
         data += get_global_id(0) * {count};\nfloat spare = trips; data[0].x += spare;\n{}\
         for (int i = 0; i < trips; i++) {{\n{}}}\n{}}}",
        each(&|n| format!("float16 v{n} = data[{n}];\n")),
        each(&|n| format!("v{n} *= v{}.s123456789abcdef0;\n", (n + 1) % count)),
        each(&|n| format!("data[{n}] = v{n};\n")),
    )
}

#[test]
fn spills_rise_past_the_register_file_and_name_their_causes() {
    let scratch = Scratch::new();
    let [few, many, more] = [2, 18, 24].map(|count| {
        scratch.write("k.cl", holding(count));
        rows(&scratch, &["k.cl", "--target", "tahiti,gfx1030,cpu"])
    });
    let figure = |row: &Value, name: &str| row[name].as_u64().unwrap();
    for index in 0..3 {
        let spills = [&few, &many, &more].map(|rows| figure(&rows[index], "spills"));
        assert!(spills[0] < spills[1] && spills[1] < spills[2], "{spills:?}");
        let warning = many[index]["warnings"][0].as_str().unwrap();
        assert!(warning.contains("`v0` (64 bytes)") && !warning.contains("spare"), "{warning}");
    }
    for (few, many) in few.iter().zip(&many).take(2) {
        assert_eq!([figure(few, "spills"), figure(few, "private_bytes")], [0, 0]);
        assert_eq!(figure(many, "vector_registers"), 256);
        assert!(figure(few, "occupancy") > figure(many, "occupancy"));
        assert!(figure(few, "code_bytes") < figure(many, "code_bytes"));
    }
}

const TWO_KERNELS: &str = "
kernel void table(global float *data, global const int *at) {
    local float shared[SIZE];
    float counts[500] = {0};
    for (int i = 0; i < at[0]; i++) counts[at[i]] += vload4(i, data).w;
    vstore2((float2)counts[at[1]], get_local_id(0), shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[at[2]];
}
kernel void either(global int *g, local int *l) {
    int *p = g[0] ? (int *)g : (int *)l;
    p[get_global_id(0)] = 1;
}";

#[test]
fn a_target_that_fails_is_one_row() {
    let scratch = Scratch::new();
    scratch.write("k.cl", TWO_KERNELS);
    let arguments = ["k.cl", "-cl-std=CL2.0", "-DSIZE=100", "--target", "Cape Verde,hawaii,gfx9ff"];
    let rows = rows(&scratch, &arguments);
    let errors: Vec<_> = rows.iter().map(|row| row["error"].as_str().unwrap_or("")).collect();
    assert_eq!([errors[0], errors[1], errors[4]], [""; 3]);
    assert!(errors[2].contains("does not know gfx9ff"), "{errors:?}");
    assert!(errors[3].starts_with("capeverde lacks generic pointers"), "{errors:?}");
    assert_eq!(rows[0]["local_bytes"], 400);
    assert_eq!(rows[0]["warnings"][0], "slow private memory holds `counts` (2000 bytes)");

    // The first worker only names the LLVM, and the second dies.
    let script = format!(
        "mkdir first 2>/dev/null || ! mkdir second 2>/dev/null || exit\nexec '{COMMAND}' worker"
    );
    let mut command =
        scratch.adamant(&["analyze", "k.cl", "-cl-std=CL2.0", "-DSIZE=1", "--target", "fiji"]);
    let ran = command.env("ADAMANT_WORKER", scratch.script("worker", &script)).exits(0);
    assert_eq!((ran.out.matches("  fiji  ").count(), ran.out.matches("crashed").count()), (2, 1));
}

#[test]
fn the_cpu_row_has_the_sizes_that_the_device_gives() {
    let scratch = Scratch::new();
    scratch.write("k.cl", TWO_KERNELS);
    let rows = rows(&scratch, &["k.cl", "-cl-std=CL2.0", "-DSIZE=100", "--target", "cpu"]);
    let options = Options::parse("-cl-std=CL2.0 -DSIZE=100", Stage::Build).unwrap();
    let built =
        adamant_compiler::build(&Source::new(TWO_KERNELS.as_bytes()), &options, &Language::FULL);
    let device = CpuDevice::with_settings(Settings::from_variables(|_| None));
    let kernel = device.load(&Arc::new(built.program.unwrap())).unwrap().kernel(0).unwrap();
    assert_eq!(rows[0]["local_bytes"], kernel.info().local_bytes);
    assert_eq!(rows[0]["private_bytes"], kernel.info().private_bytes);
    assert!(kernel.info().private_bytes >= 2000);
}

#[test]
fn one_kernel_can_be_shown_as_code() {
    let scratch = Scratch::new();
    scratch.write("k.cl", TWO_KERNELS);
    let analyze =
        |more: &[&str]| scratch.adamant(&[&["analyze", "k.cl", "-cl-std=CL2.0"], more].concat());
    let shown = ["-DSIZE=9", "--kernel", "table", "--target", "tahiti", "--emit", "asm"];
    let ran = analyze(&shown).exits(0).says("s_barrier").says("not those of a vendor's driver");
    assert!(!ran.out.contains("either"));
    analyze(&["-DSIZE=9000", "--kernel", "table", "--target", "tahiti"])
        .exits(1)
        .says("tahiti has 32768");
    analyze(&["-DSIZE=9", "--kernel", "other"]).exits(2).says("no kernel named `other`");
    analyze(&["--target", "sm_35"]).exits(2).says("sm_70 or later");
    analyze(&[]).exits(1).says("SIZE");
}

#[test]
fn every_kind_of_argument_and_operation_is_lowered() {
    let scratch = Scratch::new();
    for name in [
        "arguments",
        "atomics",
        "images",
        "pointer_spaces",
        "printf_and_headers",
        "program_variables",
    ] {
        let file = in_package(&format!("tests/cases/{name}.cl"));
        for row in rows(&scratch, &[&file, "--target", "gfx900"]) {
            assert!(row["code_bytes"].as_u64() > Some(0), "{name}: {row}");
        }
    }
}
