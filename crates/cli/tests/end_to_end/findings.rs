//! The fuzzer, against a platform that miscompiles on purpose.

use adamant_triage::fuzz::{Fuzzer, Trial};
use adamant_triage::generate::Program;
use adamant_triage::{Runner, Target, check};

use crate::support::{COMMAND, Scratch, library};

#[test]
fn a_miscompile_is_found_and_shrunk_to_a_case_that_still_shows_it() {
    let scratch = Scratch::new();
    let spoil =
        r#"[ -z "$FAULTY" ] || LC_ALL=C sed -i 's/h = h \* 31u +/h = h * 31u -/' "$2/request""#;
    let runner =
        Runner::new(scratch.script("runner", &format!("{spoil}\nexec '{COMMAND}' \"$@\"")));
    let reference = Target::adamant("reference").unwrap().loading(library().as_os_str());
    let faulty = Target { name: "faulty".into(), ..reference.clone().with("FAULTY", "1") };
    let fuzzer = Fuzzer { runner, reference, targets: vec![faulty], occasional: Vec::new() };

    let source = |seed: u64| Program::generate(seed).case().source;
    let hashes = (0..50).filter(|&seed| source(seed).contains("\n    h = h * 31u +"));
    let smallest = hashes.min_by_key(|&seed| source(seed).len()).unwrap();
    let Trial::Ran(mut findings) = fuzzer.trial(smallest).unwrap() else {
        panic!("the kernel was skipped");
    };
    let finding = &mut findings[0];
    assert!(finding.case.about.contains("on faulty: out["), "{}", finding.case.about);

    fuzzer.shrink(finding).unwrap();
    let (case, text) = (&finding.case, finding.case.to_text());
    assert!(case.source.lines().count() <= 10, "{text}");
    let failures =
        |target| check::failures(case, &fuzzer.runner.run(text.as_bytes(), target).unwrap());
    assert_eq!(failures(&fuzzer.reference), [""; 0]);
    assert_eq!(failures(&finding.target).len(), 1);
}
