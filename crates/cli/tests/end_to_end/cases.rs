//! Every file in `tests/cases`, and some generated kernels, on every tier.

use std::fs;

use crate::support::{Finish, Scratch, in_package};

fn every_case_passes_on(platform: &str) {
    let scratch = Scratch::new();
    let files: Vec<_> = fs::read_dir(in_package("tests/cases")).unwrap().flatten().collect();
    assert!(!files.is_empty());
    let mut failures = String::new();
    for path in files.iter().map(fs::DirEntry::path) {
        let arguments = ["run", "--platform", platform, "--timeout", "2m"];
        let ran = scratch.adamant(&arguments).arg(&path).finish();
        // Nothing may be printed unasked, and a clean build has an empty log.
        if ran.status != Some(0) || !ran.out.ends_with("passed\n") || !ran.err.is_empty() {
            failures += &format!("\n{}\n{}{}", path.display(), ran.out, ran.err);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn default_settings() {
    every_case_passes_on("adamant");
}

#[test]
fn reference() {
    every_case_passes_on("reference");
}

#[test]
fn baseline() {
    every_case_passes_on("baseline");
}

#[test]
fn optimized() {
    every_case_passes_on("optimized");
}

#[test]
fn tuned() {
    every_case_passes_on("tuned");
}

#[test]
fn unspecialized() {
    every_case_passes_on("unspecialized");
}

/// Where AVX2 is the host's width, `optimized` is this test.
#[test]
#[cfg(target_arch = "x86_64")]
fn narrower_vectors() {
    if is_x86_feature_detected!("avx512f") {
        every_case_passes_on("avx2");
    }
    every_case_passes_on("sse2");
}

#[test]
fn the_tiers_agree_with_the_reference_on_generated_kernels() {
    let arguments = ["fuzz", "--seed", "0", "--count", "40"];
    Scratch::new().adamant(&arguments).exits(0).says("40 passed, 0 failed, 0 skipped");
}
