//! Files as other editors save them behave as clean ones do, in every command.

use crate::reporting::case;
use crate::support::{Finish, Scratch};

const HEADER: &str = "// caf\u{e9}\n#define STEP \\\n    3\n";

/// With a BOM, CRLF, Latin-1 and no final newline.
fn untidy(text: &str) -> Vec<u8> {
    let text = text.trim_end().replace('\n', "\r\n");
    b"\xef\xbb\xbf".iter().copied().chain(text.chars().map(|it| it as u8)).collect()
}

/// The status and output of each command, without the file's name and without what measures time.
fn outputs(
    text: &str,
    folder: &str,
    name: &str,
    encode: fn(&str) -> Vec<u8>,
) -> Vec<(Option<i32>, String)> {
    let (scratch, stem) = (Scratch::new(), format!("{folder}/{name}"));
    let path = &format!("{stem}.cl");
    scratch.write(path, encode(text));
    scratch.write(&format!("{folder}/step.h"), encode(HEADER));
    let faulty = scratch.faulty();
    let commands: [&[&str]; 9] = [
        &["build", "--emit", "llvm"],
        &["build", "--remarks"],
        &["run", "--platform", "baseline"],
        &["check"],
        &["analyze", "--target", "cpu"],
        &["bench", "--platform", "baseline", "--repeat", "2", "--warm-up", "0", "--json"],
        &["diff", "--platform", faulty],
        &["reduce", "--platform", faulty, "-j", "1", "--json"],
        &["triage", "--platform", faulty, "-j", "1"],
    ];
    let run = |command: &[&str]| {
        let ran = scratch.adamant(command).arg(path).finish();
        let is_timed = |line: &&str| line.contains(" ms") || line.contains("seconds");
        let lines = Vec::from_iter(ran.out.lines().filter(|line| !is_timed(line)));
        let text = lines.join("\n").replace(&stem, "FILE");
        (ran.status, text)
    };
    commands.map(run).into()
}

#[test]
fn every_command_gives_the_same() {
    let text = case("int", "x[i] = mul_hi(x[i], STEP); // d\u{e9}j\u{e0} vu")
        .replace("*/\nkernel", "*/\n#include \"step.h\"\nkernel");
    let clean = outputs(&text, "plain", "k", |text| text.into());
    let statuses = Vec::from_iter(clean.iter().map(|(status, _)| status.unwrap()));
    assert_eq!(statuses, [0, 0, 0, 0, 0, 0, 1, 0, 1], "{clean:#?}");
    for (untidy, clean) in outputs(&text, "mes données", "café 1", untidy).iter().zip(&clean) {
        assert_eq!(untidy, clean);
    }
}
