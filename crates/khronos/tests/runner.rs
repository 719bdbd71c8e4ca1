//! The runner, on a script that behaves as the CTS's programs do.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const PROGRAM: &str = r#"#!/bin/sh
[ "$1" = --list ] && exec printf '\t%s\n' good other shy wrong dies hangs mute
echo "$*" >> calls
say() { echo "\"$1\": \"$2\"" > "$CL_CONFORMANCE_RESULTS_FILENAME"; }
name=$1
[ "$2" = "$MODE" ] || exit 1
case $name in
    good | other) say $name pass ;;
    shy) say shy skip ;;
    wrong) say wrong fail; exit 1 ;;
    dies) say dies pass; kill -KILL $$ ;;
    hangs) exec sleep 600 ;;
esac
"#;

const LIST: &str = "# A comment
Plain,test_mock
CL_DEVICE_TYPE_CPU, Some (wide),MODE=-w test_mock -w go* wrong
CL_DEVICE_TYPE_GPU,Elsewhere,test_mock
Absent,test_absent
";

#[test]
fn tests_are_run_singly_resumed_and_compared() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name: &str| scratch.path().join(name);
    fs::write(path("test_mock"), PROGRAM).unwrap();
    fs::set_permissions(path("test_mock"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(path("list"), LIST).unwrap();
    let runner = std::env::current_exe().unwrap().with_file_name("../examples/khronos");
    let run = |known: &str, arguments: &[&str]| {
        fs::write(path("known"), known).unwrap();
        fs::write(path("calls"), "").unwrap();
        let mut command = Command::new(&runner);
        command.args([".", "--list=list", "--known=known", "--library=list", "--timeout=3"]);
        let output = command.args(arguments).current_dir(scratch.path()).output().unwrap();
        let calls = fs::read_to_string(path("calls")).unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap(), calls)
    };
    let known = "'some_wide/wrong' = 'it is wrong'";

    let (success, _, calls) = run(known, &["some"]);
    assert_eq!((success, calls.as_str()), (true, "good -w\nwrong -w\n"));

    let (success, text, calls) = run(known, &[]);
    assert!(!success && !calls.contains("-w"), "{calls}");
    for line in [
        "| plain | 2 | 4 | 1 |",
        "| some_wide | 1 | 1 | 0 |",
        "| absent (not built) |",
        "- NEW: plain/dies crashed",
        "- NEW: plain/hangs timed_out",
        "- NEW: plain/mute failed",
        "- known: some_wide/wrong failed: it is wrong",
        "3 passed, 5 failed, 1 skipped",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }

    let (success, text, calls) =
        run("'some_wide/good' = 'was wrong'", &["some_wide/", "--again=failed"]);
    assert!(!success && text.contains("STALE: some_wide/good"), "{text}");
    assert_eq!(calls, "wrong -w\n");
}
