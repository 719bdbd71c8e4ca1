//! `diff`, `reduce` and `triage`, against the platform that has faults on purpose.

use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use adamant_triage::Case;

use crate::support::{Finish, Ran, Scratch};

/// A case that runs these statements on eight work-items.
pub fn case(ty: &str, body: &str) -> String {
    format!(
        "/* adamant case 1\n[memory.x]\ntype = \"{ty}\"\nsize = 8\ndata = \"random 1 2 1000\"\n\
         [[launch]]\nkernel = \"k\"\nglobal = 8\nlocal = 4\nargs = [\"x\"]\n*/\n\
         kernel void k(global {ty} *x) {{\n    int i = get_global_id(0);\n    {body}\n}}\n"
    )
}

fn diff(scratch: &Scratch, file: &str, more: &[&str]) -> Command {
    scratch.write("k.cl", file);
    let mut command = scratch.adamant(&["diff", "k.cl", "--platform", scratch.faulty()]);
    command.args(more);
    command
}

fn wait_until(is_done: impl Fn() -> bool) {
    let mut tries = 0..6000;
    while !is_done() {
        assert!(tries.next().is_some(), "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

fn signal(child: &Child, name: &str) {
    Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).exits(0);
}

#[test]
fn diff_names_each_kind_of_failure() {
    let scratch = Scratch::new();
    let fails =
        |body, more| diff(&scratch, &case("int", body), more).exits(1).says("Brittle is at fault");
    let wrong =
        fails("x[i] = mul_hi(x[i], 7);", &[]).says("wrong value  x[0] is ").says(", expected 0");
    assert!(
        wrong.out.lines().any(|line| line.contains(" off ") && line.ends_with("agrees")),
        "{wrong:?}"
    );
    fails("for (; i < 8; i += 8) x[i] = rotate(i, 1);", &[])
        .says("SIGABRT")
        .says("Assertion `trips > 0'");
    fails("x[i] = bitselect(i, 1, 2);", &[]).says("rejected").says("<source>:14:");
    fails("x[i] = hadd(x[i], 1);", &["--repeat", "4", "-j", "1"]).says("(flaky: 2 of 4 runs)");
    fails("x[i] = clz(i);", &["--memory", "100M"]).says("used over 100 MiB");
    fails("x[i] = popcount(i);", &["--timeout", "1s"]).says("hang");
    diff(&scratch, "kernel void k() { for (;;) rotate(1, 2); }", &[]).exits(1).says("crash");
    diff(&scratch, &case("int", "x[i] += i;"), &[]).exits(0).says("Every platform agrees.");
    assert_eq!(scratch.survivors(), [""; 0]);
}

#[test]
fn diff_blames_the_kernel_for_its_own_errors() {
    let scratch = Scratch::new();
    let racy = case("int", "x[i / 2] = mul_hi(i, 7) + i;");
    diff(&scratch, &racy, &[])
        .exits(1)
        .says("Your kernel has an error (data-race) at line 14 of k.cl");
    diff(&scratch, "kernel void k( {", &[]).exits(1).says("Your source is not valid");
    let lacks_fence = "int v = x[i ^ 1]; barrier(CLK_LOCAL_MEM_FENCE); x[i] = mul_hi(v, 7);";
    diff(&scratch, &case("int", lacks_fence), &[])
        .exits(1)
        .says("Brittle is at fault")
        .says("data-race");
}

#[test]
fn diff_allows_what_the_specification_does() {
    let scratch = Scratch::new();
    // The difference cancels all but the error, and the comparison turns that into anything at all.
    for body in
        ["x[i] = cbrt(x[i]) - pow(x[i], 1 / 3.0f);", "x[i] = cbrt(27.0f + i) > 3 ? 1e9f : 0;"]
    {
        diff(&scratch, &case("float", body), &[])
            .exits(0)
            .says("differs only as the specification allows");
    }
    diff(&scratch, &case("float", "x[i] = exp2(x[i] / 100);"), &[]).exits(1).says("wrong value");
    let in_any_order = case(
        "int",
        "local int n; if (!get_local_id(0)) n = 0; barrier(CLK_LOCAL_MEM_FENCE);
         x[i] = atomic_add(&n, 1 + mul_hi(i, 1));",
    );
    diff(&scratch, &in_any_order, &[]).exits(0);
}

#[test]
fn a_saved_table_shows_what_has_changed() {
    let scratch = Scratch::new();
    let file = case("int", "x[i] = mul_hi(x[i], 7);");
    diff(&scratch, &file, &["--save", "old.json"]).exits(1);
    diff(&scratch, &file, &["--against", "old.json"])
        .exits(1)
        .says("No platform that is in both tables");
    scratch.write("old.json", scratch.read("old.json").replace("wrong-value", "agrees"));
    diff(&scratch, &file, &["--against", "old.json"])
        .exits(1)
        .says("on: agrees with driver")
        .says("now wrong value");
    diff(&scratch, &case("int", ""), &["--against", "old.json"]).exits(2).says("another case");
    diff(&scratch, &file, &["--save", "k.cl"]).exits(2).says("will not be overwritten");
}

#[test]
fn no_child_outlives_a_command_that_is_stopped_or_killed() {
    for name in ["INT", "KILL"] {
        let scratch = Scratch::new();
        let mut command = diff(&scratch, "kernel void k() { popcount(1); }", &[]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| scratch.survivors().contains(&"sleep\n".into()));
        signal(&child, name);
        if child.wait().unwrap().code() == Some(130) {
            assert_eq!(scratch.survivors(), [""; 0]);
        }
        wait_until(|| scratch.survivors().is_empty());
    }
}

const PADDED: &str = "\
#define SCALE(x) ((x) * 3)
typedef struct { int unused; float weight; int count; } Tally;
constant int table[] = {1, 2, 3};
int other(int a) { return table[a % 3]; }
int step_of(Tally *tally, int spare) {
    int sum = 0;
    #pragma unroll 2
    for (int i = 0; i < tally->count; i++) {
        if (i == spare) continue;
        sum += SCALE(rotate(i, spare));
    }
    return sum;
}
kernel void idle(global int *out) { out[0] = other(out[1]); }
kernel void busy(global int *out, int n) {
    Tally tally;
    tally.count = n;
    tally.weight = 2.0f;
    out[get_global_id(0)] = n > 2 ? step_of(&tally, other(n)) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}
";

#[test]
fn reduce_keeps_a_crash() {
    let scratch = Scratch::new();
    scratch.write("k.cl", PADDED);
    scratch.adamant(&["reduce", "k.cl", "--platform", scratch.faulty(), "-o", "out.cl"]).exits(0);
    assert_eq!(
        scratch.read("out.cl"),
        "kernel void busy() {\n    for (;;)\n        rotate(0, 0);\n}\n"
    );
    assert_eq!(scratch.read("k.cl"), PADDED);
    let again =
        |output| scratch.adamant(&["reduce", "k.cl", "--platform", "baseline", "-o", output]);
    again("./k.cl").exits(2).says("will not be overwritten");
    again("out.cl").exits(2).says("it does not fail");
}

#[test]
fn reduce_keeps_a_flaky_wrong_value_free_of_undefined_behaviour() {
    let scratch = Scratch::new();
    scratch.write("k.cl", case("int", "int a[2] = {5, 9}; x[i] = hadd(a[i & 1], x[i]);"));
    scratch.adamant(&["reduce", "k.cl", "--platform", scratch.faulty(), "-j", "1"]).exits(0);
    let reduced = Case::read(scratch.read("k.reduced.cl").as_bytes()).unwrap();
    assert_eq!(
        (reduced.launches[0].global[0], reduced.data_bytes()),
        (1, 4),
        "{}",
        reduced.to_text()
    );
    scratch.adamant(&["check", "k.reduced.cl"]).exits(0);
    scratch.adamant(&["run", "k.reduced.cl"]).exits(0).says("passed");
}

#[test]
fn a_script_sees_no_candidate_twice_and_any_text_can_be_reduced() {
    let scratch = Scratch::new();
    let log = scratch.path("log");
    let test = format!("cksum <'my k.cl' >>'{}'; grep -q 'rotate *(' 'my k.cl'", log.display());
    scratch.script("test.sh", &test);
    for (text, expected) in [
        (PADDED.into(), "kernel void busy() {\n    rotate(0, 0);\n}"),
        (format!("@ {PADDED} {{"), "rotate()"),
    ] {
        scratch.write("my k.cl", text);
        scratch.write("log", "");
        scratch.adamant(&["reduce", "my k.cl", "--test", "test.sh", "-o", "out.cl"]).exits(0);
        assert_eq!(scratch.read("out.cl").trim(), expected);
        let log = scratch.read("log");
        let distinct: std::collections::HashSet<_> = log.lines().collect();
        assert_eq!(distinct.len(), log.lines().count());
    }
}

#[test]
fn an_interrupted_reduction_keeps_its_best() {
    let scratch = Scratch::new();
    scratch.write("k.cl", PADDED);
    let stuck = scratch.path("stuck");
    let test = format!(
        "grep -q rotate k.cl || exit 1\ngrep -q SCALE k.cl || grep -q barrier k.cl || {{ touch '{}'; sleep 600; }}",
        stuck.display()
    );
    scratch.script("test.sh", &test);
    let mut command = scratch.adamant(&["reduce", "k.cl", "--test", "test.sh", "-j", "1"]);
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| stuck.exists());
    signal(&child, "INT");
    Ran::from(child.wait_with_output().unwrap())
        .exited(130)
        .says("the smallest case so far is in k.reduced.cl");
    let best = scratch.read("k.reduced.cl");
    assert!(best.contains("rotate") && !best.contains("idle"), "{best}");
    assert_eq!(scratch.survivors(), [""; 0]);
}

#[test]
fn triage_writes_a_kernel_a_reproducer_a_report_and_a_patch() {
    let scratch = Scratch::new();
    let body = "int v = x[i] * STEP; /* caf\u{1} */\n    if (i > 1)\n        v += 4;\n    x[i] = mul_hi(v, 77) + i;";
    let text = case("int", body)
        .replace("*/\nkernel", "*/\n#include \"../step.h\"\nkernel")
        .replace('\n', "\r\n");
    let bytes: Vec<_> = text.bytes().map(|byte| if byte == 1 { 0xe9 } else { byte }).collect();
    scratch.write("src/k.cl", &bytes);
    scratch.write("step.h", "#define STEP 3\n");
    let faulty = scratch.faulty();
    let triage = || scratch.adamant(&["triage", "src/k.cl", "--platform", faulty, "-o", "out"]);
    triage().exits(1).says("add `-cl-opt-disable`").says("No contents of your buffers");
    triage().exits(2).says("out is not empty");

    assert!(
        Case::read(scratch.read("out/kernel.cl").as_bytes()).unwrap().source.lines().count() <= 3
    );
    scratch.adamant(&["run", "out/kernel.cl", "--platform", faulty]).exits(1);
    scratch.adamant(&["run", "out/kernel.cl"]).exits(0).says("passed");
    let report = scratch.read("out/report.md");
    assert!(
        report.starts_with("# Brittle: wrong value") && report.contains("| off | agrees |"),
        "{report}"
    );

    let program = scratch.compile("out/reproduce");
    let library = crate::support::library();
    let on = |library: &std::path::Path, name: &[&str]| {
        scratch.command(&program, name).env("OCL_ICD_VENDORS", library).finish()
    };
    on(&library.with_file_name("libadamant_faulty.so"), &[]).exited(1).says("FAIL: 1 wrong values");
    on(&library, &["Adamant"]).exited(0).says("PASS");

    let patch = fs::read(scratch.path("out/workaround.patch")).unwrap();
    let patched = diffy::apply_bytes(&bytes, &diffy::Patch::from_bytes(&patch).unwrap()).unwrap();
    assert_eq!(patched.len(), bytes.len() + "volatile ".len());
    scratch.write("src/k.cl", patched);
    scratch.adamant(&["triage", "src/k.cl", "--platform", faulty, "-o", "none"]).exits(0);
    assert!(!scratch.path("none").exists());
}
