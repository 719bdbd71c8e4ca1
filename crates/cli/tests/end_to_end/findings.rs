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
