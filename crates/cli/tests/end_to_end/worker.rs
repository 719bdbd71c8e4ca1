//! The optimised tier's worker: the switch to its code, and life without it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::support::{Finish, Ran, Scratch, in_package};

/// One launch that must begin on the baseline and end on vector code, with each group run once.
/// It has too few work-items to look as if waiting for the compile would pay, and too little
/// memory to start the worker early.
const SWITCHING: &str = r#"/* adamant case 1
[memory.tiers_seen]
type = "int"
size = 3
expect = "1 1 _"

[memory.visits]
type = "short"
size = 16384
expect = "repeat 1"

[[launch]]
kernel = "switching"
global = 16384
local = 16
args = ["tiers_seen", "visits"]
*/
#define TEN(x) x x x x x x x x x x

kernel void switching(volatile global int *tiers_seen, global short *visits)
{
    // A race that shows whether work-items run side by side: the first or the last lane wins it.
    volatile local int last;
    int lane = get_local_id(0);
    last = lane;
    int side_by_side = last != lane;
    if (lane == 1)
        tiers_seen[side_by_side] = 1;

    // Groups dawdle until vector code has been seen, so the launch outlasts any compile.
    uint noise = lane;
    for (int i = tiers_seen[1] ? 0 : 3000000; i > 0; i--)
        noise = noise * 1664525 + 1013904223;
    BALLAST
    tiers_seen[2] = noise;
    visits[get_global_id(0)] += 1;
}
"#;

/// Code that does nothing, but takes a while to compile.
const BALLAST: &str = "if (visits[0] < 0) { TEN(TEN(TEN(noise = noise * noise + lane;))) }";

fn run_switching(scratch: &Scratch, ballast: &str) -> Command {
    scratch.write("case.cl", SWITCHING.replace("BALLAST", ballast));
    let mut command = scratch.adamant(&["run", "case.cl", "--timeout", "2m"]);
    command.env("ADAMANT_LOG", "1").env("ADAMANT_THREADS", "2");
    command
}

fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// The first worker that a log names.
fn worker_in(log: &str) -> Option<String> {
    Some(log.split_once("worker: process ")?.1.split_once(' ')?.0.into())
}

#[test]
fn a_launch_changes_tier_between_groups_and_leaves_no_worker() {
    let scratch = Scratch::new();
    let ran = run_switching(&scratch, "").exits(0).says("passed").says("optimised code made");
    let command_line = format!("/proc/{}/cmdline", worker_in(&ran.err).unwrap());
    wait_for("the worker to end", || {
        fs::read(&command_line).unwrap_or_default().is_empty().then_some(())
    });
}

#[test]
fn a_worker_killed_in_mid_compile_is_replaced_while_the_launch_goes_on() {
    let scratch = Scratch::new();
    let mut command = run_switching(&scratch, BALLAST);
    let host = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    // Until it is done, `run` keeps the log in a temporary folder.
    let worker = wait_for("the worker to start", || {
        let mut folders = fs::read_dir(scratch.path("")).unwrap().flatten();
        folders
            .find_map(|folder| worker_in(&fs::read_to_string(folder.path().join("stderr")).ok()?))
    });
    // It limits its memory when it has read a request.
    wait_for("the compile to start", || {
        let limits = fs::read_to_string(format!("/proc/{worker}/limits")).unwrap();
        limits
            .lines()
            .find(|line| line.contains("data size") && !line.contains("unlimited"))
            .map(drop)
    });
    Command::new("sh").args(["-c", "kill -KILL $0", &worker]).exits(0);

    Ran::from(host.wait_with_output().unwrap()).exited(0).says("was killed").says("passed");
}

#[test]
fn without_optimised_code_kernels_run_on_the_baseline_unless_the_tier_is_forced() {
    let scratch = Scratch::new();
    let example = in_package("../../examples/saxpy.cl");
    let dying = scratch.script("dying", "kill -KILL $$");
    let babbling = scratch.script("babbling", r"printf '\4\0\0\0junk' >&0");
    for (variable, value, reason) in [
        ("ADAMANT_WORKER", scratch.path("absent"), "cannot start"),
        ("ADAMANT_WORKER", dying, "crashed"),
        ("ADAMANT_WORKER", babbling, "different builds"),
        ("ADAMANT_LLVM", scratch.path("libabsent.so"), "libabsent.so"),
    ] {
        let adamant =
            |arguments: &[&str]| scratch.adamant(arguments).env(variable, &value).finish();
        let quiet = adamant(&["run", &example, "--repeat", "3"]).exited(0).says("passed");
        assert_eq!(quiet.err, "");
        adamant(&["run", &example, "--platform", "optimized"]).exited(1).says(reason);
        adamant(&["devices"]).exited(0).says("baseline only").says(reason);
    }
}
