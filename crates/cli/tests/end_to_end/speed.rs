//! `adamant bench` and `adamant build --remarks`.

use std::fs;

use crate::support::{Finish, Scratch, in_package};

const CASE: &str = "tests/cases/row_walks.cl";

#[test]
fn remarks_name_the_line_of_a_gather_and_the_reason_for_scalar_code() {
    let scratch = Scratch::new();
    let source = "kernel void k(global float *out, global const int *at) {
        int x = get_global_id(0);
        out[x] = exp(sin(
            (float)at[at[x]]));
    }
    kernel void lock(global int *flag) { while (atomic_xchg(flag, 1)); }";
    fs::write(scratch.path("k.cl"), source).unwrap();
    let ran = scratch.adamant(&["build", "--remarks", "k.cl"]).exits(0);
    for text in [
        "k.cl:3:9: contiguous store",
        "k.cl:4:20: gather",
        "not vectorised, because a loop may wait",
    ] {
        assert!(ran.out.contains(text), "{}", ran.out);
    }
}

#[test]
fn a_benchmark_gives_a_ratio_and_a_wrong_result_gets_no_time() {
    let scratch = Scratch::new();
    let bench = |file: &str| {
        let mut command =
            scratch.adamant(&["bench", "--against", "reference", "--warm-up", "0", "--json"]);
        command.arg(file).finish()
    };
    let right = bench(&in_package(CASE));
    let row: serde_json::Value = serde_json::from_str(&right.out).unwrap();
    assert_eq!(right.status, Some(0));
    assert!(row["ratio"]["steady"].is_f64() && row["runs"][1]["platform"] == "reference");

    let text = fs::read_to_string(in_package(CASE)).unwrap();
    fs::write(scratch.path("wrong.cl"), text.replace("+=", "-=")).unwrap();
    let wrong = bench("wrong.cl");
    assert_eq!(wrong.status, Some(1));
    assert!(wrong.out.contains(r#""milliseconds":null"#) && wrong.out.contains("expected"));
}

#[test]
fn every_benchmark_builds_cleanly() {
    let scratch = Scratch::new();
    for file in fs::read_dir(in_package("../../benches")).unwrap().flatten() {
        let ran = scratch.adamant(&["build"]).arg(file.path()).finish();
        assert_eq!((ran.status, &*ran.err), (Some(0), ""), "{}", file.path().display());
    }
}
