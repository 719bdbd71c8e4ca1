//! The fuzzer, against the platform that has faults on purpose.

use adamant_triage::Case;
use adamant_triage::generate::Program;

use crate::support::{Finish, Scratch};

#[test]
fn findings_are_grouped_and_reduced_to_a_case_that_still_shows_the_fault() {
    let scratch = Scratch::new();
    let source = |seed: u64| {
        Some(Program::generate(seed)).filter(|it| it.portable).map(|it| it.case().source)
    };
    let crashes = |seed: &u64| {
        source(*seed)
            .is_some_and(|it| it.contains("rotate") && it.contains("for") && !it.contains("unroll"))
    };
    let seed = (0..300)
        .filter(crashes)
        .min_by_key(|&seed| source(seed).map(|it| it.len()))
        .unwrap()
        .to_string();
    let faulty = scratch.faulty();
    let arguments = [
        "fuzz",
        "--seed",
        &seed,
        "--count",
        "1",
        "--platform",
        faulty,
        "--platform",
        faulty,
        "--shrink",
    ];
    let file = format!("findings/{seed}-faulty_icd.cl");
    let ran = scratch
        .adamant(&arguments)
        .exits(1)
        .says("2 on ./faulty.icd: crash (signal: 6 (SIGABRT)) at Assertion");
    ran.says(&format!("the smallest is {file}"));
    assert!(
        Case::read(scratch.read(&file).as_bytes()).unwrap().source.lines().count() <= 5,
        "{}",
        scratch.read(&file)
    );
    scratch.adamant(&["run", &file, "--platform", faulty]).exits(1).says("SIGABRT");
}

#[test]
fn a_crash_among_kernels_that_share_a_process_is_laid_to_its_own_kernel() {
    let has = |seed: u64, words: &[&str]| {
        let program = Program::generate(seed);
        let source = program.case().source;
        program.portable.then(|| words.iter().any(|word| source.contains(word)))
    };
    let faults = ["rotate", "popcount", "clz", "bitselect", "mul_hi", "hadd"];
    let crashes = |seed| has(seed, &["rotate"]) == Some(true) && has(seed, &["for"]) == Some(true);
    // The second batch has four kernels, and the crash is its second.
    let suits = |first: &u64| {
        crashes(first + 3) && [0, 1, 2, 4, 5].iter().all(|i| has(first + i, &faults) == Some(false))
    };
    let first = (0..).find(suits).unwrap();
    let scratch = Scratch::new();
    let arguments = ["fuzz", "--seed", &first.to_string(), "--count", "6", "-j", "1", "--platform"];
    let ran = scratch.adamant(&arguments).args([scratch.faulty(), "--json"]).exits(1);
    let tally: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!([&tally["passed"], &tally["failed"]], [5, 1]);
    assert!(tally["groups"][0]["failure"].as_str().unwrap().contains("at Assertion"));
    assert!(scratch.read(&format!("findings/{}-faulty_icd.cl", first + 3)).contains("trips > 0"));
}
