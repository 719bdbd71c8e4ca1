//! What needs NVIDIA's assembler or an NVIDIA GPU. A test that lacks its need is shown as ignored.

#![allow(unsafe_code)]

#[allow(dead_code, reason = "it serves other tests too")]
#[path = "../../../icd/tests/api_support/mod.rs"]
mod api_support;
mod assembling;
mod device;
#[allow(dead_code, reason = "it serves other tests too")]
#[path = "../end_to_end/support.rs"]
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::support::{COMMAND, Finish, Scratch};

type Tests = &'static [(&'static str, fn())];

/// Names the one test of the API that a process is to run. A fault spoils the GPU for its process.
const INSIDE: &str = "INSIDE_OWN_PROCESS";

fn main() -> ExitCode {
    if let Ok(name) = std::env::var(INSIDE) {
        // SAFETY: it only sets a timer, which ends the process if it hangs.
        unsafe { libc::alarm(300) };
        device::API.iter().find(|test| test.0 == name).unwrap().1();
        return ExitCode::SUCCESS;
    }
    let has_assembler = adamant_ptx::Assembler::find().is_ok();
    let has_gpu =
        !adamant_cuda::find_devices(&adamant_cpu::Settings::from_environment()).is_empty();

    let mut trials = Vec::new();
    let mut add = |group, tests: Tests, can_run: bool, run: fn(&str, fn())| {
        trials.extend(tests.iter().map(|&(name, test)| {
            let body = move || {
                run(name, test);
                Ok(())
            };
            Trial::test(format!("{group}::{name}"), body).with_ignored_flag(!can_run)
        }));
    };
    add("ptxas", assembling::TESTS, has_assembler, |_, test| test());
    add("gpu", device::COMMANDS, has_gpu, |_, test| test());
    add("gpu", device::API, has_gpu, |name, _| {
        let own = Scratch::new();
        let mut command = own.command(&std::env::current_exe().unwrap(), &[]);
        command.env(INSIDE, name).env("ADAMANT_WORKER", COMMAND).exits(0);
    });
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A list of tests, each under its own name.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
