//! The library as a guest in another program's process, when things go wrong around it.

#![allow(unsafe_code)]

#[path = "../../../icd/tests/api_support/mod.rs"]
mod api_support;
mod cycles;
mod handles;
mod kernels;
mod process;
mod shortages;
mod threads;

use std::process::Command;

use api_support::Session;

const COUNT: &str = "kernel void k(global uint *n) { atomic_inc(n); }";
const TIERS: [&str; 3] = ["reference", "baseline", "optimized"];

/// Runs `body` in a process of its own, which must succeed, and gives what it wrote to standard
/// error. The calling test is started again there, and ends in this function.
fn alone(settings: &[(&str, &str)], body: impl FnOnce()) -> String {
    const INSIDE: &str = "INSIDE_OWN_PROCESS";
    if std::env::var_os(INSIDE).is_some() {
        // SAFETY: it only sets a timer, which ends the process if it hangs.
        unsafe { libc::alarm(120) };
        body();
        std::process::exit(0);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .envs([(INSIDE, "1"), ("ADAMANT_CACHE", "off"), ("ADAMANT_LOG", ""), ("ADAMANT_TIER", "")])
        .env("ADAMANT_WORKER", env!("CARGO_BIN_EXE_adamant"))
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{settings:?}: {}: {errors}", output.status);
    errors
}

/// The same on each tier, where nothing may be printed.
fn alone_on_each_tier(body: impl Fn()) {
    for tier in TIERS {
        assert_eq!(alone(&[("ADAMANT_TIER", tier)], &body), "");
    }
}

/// Shows that a new context works.
fn count_to(total: usize) -> Session {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    session.launch(session.kernel(COUNT, "", buffer), total, 16);
    assert_eq!(session.read(buffer), [total as u32]);
    session
}

/// A number in `/proc/self/status`. Sizes are in KiB.
fn status(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().split_whitespace().next().unwrap().parse().unwrap()
}
