//! The command in the places where it is installed. `packaging/check` tries the packages themselves.

use std::fs;
use std::path::Path;

use crate::support::{COMMAND, Finish, Scratch, in_package, library};

#[test]
fn the_command_runs_cases_alone_and_finds_the_library_beside_it_or_in_lib() {
    let scratch = Scratch::new();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let place = |from: &Path, to: &str| {
        let to = folder.path().join(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::hard_link(from, &to).unwrap();
        to
    };
    let case = in_package("tests/cases/images.cl");
    let run = |command: &Path, arguments: &[&str]| {
        let mut command = scratch.command(command, arguments);
        command.env_remove("ADAMANT_LIBRARY").env("ADAMANT_CACHE", "off").finish()
    };
    let alone = place(Path::new(COMMAND), "bin/adamant");
    run(&alone, &["run", &case, "--platform", "optimized"]).exited(0).says("passed");
    run(&alone, &["check", &case]).exited(0);
    run(&alone, &["devices"]).exited(0).says("Other programs cannot use Adamant");

    let exec =
        ["exec", "--", "env", "ADAMANT_TIER=optimized", COMMAND, "run", &case, "--platform", ""];
    run(&alone, &exec).exited(2).says("libadamant.so is not beside").says("make install");
    place(&library(), "lib/libadamant.so");
    run(&alone, &exec).exited(0).says("device  Adamant");
    place(&library(), "flat/libadamant.so");
    run(&place(Path::new(COMMAND), "flat/adamant"), &exec).exited(0).says("device  Adamant");
}

#[test]
fn pages_and_completions_cover_the_public_commands() {
    let scratch = Scratch::new();
    let script = scratch.adamant(&["completions", "bash"]).exits(0).says("--save-expected").out;
    assert!(!script.contains("worker"));
    scratch.adamant(&["manual-pages", "."]).exits(0);
    assert!(scratch.read("adamant.1").contains("adamant\\-triage(1)"));
    assert!(scratch.read("adamant-run.1").contains("save\\-expected"));
    assert!(!scratch.path("adamant-worker.1").exists());
}
