//! The worker when all is well, and when it is killed, hung, starved, stale or absent.
//!
//! Tests run one after another, since they look at the process's children and descriptors.
#![allow(unsafe_code)]

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use adamant_compiler::optimize::Optimized;
use adamant_compiler::worker::{self, Limits, Tool, Worker, WorkerError};
use adamant_passes::variant::Variant;

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("worker") {
        return worker::serve(Tool::Llvm);
    }
    a_worker_compiles_and_leaves_nothing_behind();
    a_killed_worker_is_a_crash();
    a_hung_worker_times_out_or_is_cancelled();
    a_worker_keeps_to_its_memory();
    a_missing_or_foreign_worker_is_unavailable();
    println!("test result: ok. 5 passed");
    ExitCode::SUCCESS
}

fn start(limits: Limits) -> Worker {
    Worker::start(&env::current_exe().unwrap(), Tool::Llvm, limits).unwrap()
}

fn compile(worker: &mut Worker, is_wanted: bool) -> Result<Optimized, WorkerError> {
    let text = "func @k(p: global) {\n store p, 7:i32\n return\n}\nkernel @k";
    let kernel = adamant_ir::text::parse(text).unwrap();
    worker.compile(&kernel, &Variant::default(), adamant_compiler::host_isa(), &|| is_wanted)
}

fn signal(worker: &Worker, signal: i32) {
    // SAFETY: it takes no pointer.
    assert_eq!(unsafe { libc::kill(worker.process_id() as i32, signal) }, 0);
}

/// Ends a worker, and waits until its process has gone.
fn end(worker: Worker) {
    let status = format!("/proc/{}/status", worker.process_id());
    drop(worker);
    while fs::read_to_string(&status).is_ok_and(|status| !status.contains("zombie")) {
        thread::sleep(Duration::from_millis(5));
    }
}

fn descriptors(process: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    entries.flat_map(|entry| fs::read_link(entry.unwrap().path())).collect()
}

fn a_worker_compiles_and_leaves_nothing_behind() {
    // SAFETY: the path ends in a zero. Without O_CLOEXEC, children inherit the descriptor.
    assert!(unsafe { libc::open(c"/dev/zero".as_ptr(), libc::O_RDONLY) } > 2);
    let before = descriptors("self");
    let mut worker = start(Limits::default());
    assert!(worker.tool().contains("libLLVM"));
    assert!(compile(&mut worker, true).unwrap().object.starts_with(b"\x7fELF"));
    assert_eq!(compile(&mut worker, true), compile(&mut worker, true));
    assert!(!descriptors(&worker.process_id().to_string()).contains(&"/dev/zero".into()));
    // SAFETY: the status may be null.
    assert_eq!(unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) }, -1);
    end(worker);
    assert_eq!(descriptors("self"), before);
}

fn a_killed_worker_is_a_crash() {
    // SAFETY: it takes no pointer. A C host dies of a SIGPIPE, which Rust programs ignore.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let mut worker = start(Limits::default());
    signal(&worker, libc::SIGKILL);
    for _ in 0..2 {
        assert_eq!(compile(&mut worker, true), Err(WorkerError::Crashed));
    }
}

fn a_hung_worker_times_out_or_is_cancelled() {
    let time = Duration::from_secs(2);
    for (is_wanted, error) in [(true, WorkerError::TimedOut(time)), (false, WorkerError::Cancelled)]
    {
        let mut worker = start(Limits { time, ..Limits::default() });
        signal(&worker, libc::SIGSTOP);
        assert_eq!(compile(&mut worker, is_wanted), Err(error));
        end(worker);
    }
}

fn a_worker_keeps_to_its_memory() {
    let mut worker = start(Limits { memory: 1 << 20, ..Limits::default() });
    let error = compile(&mut worker, true).unwrap_err();
    assert!(matches!(error, WorkerError::Crashed | WorkerError::Refused(_)), "{error}");
}

fn a_missing_or_foreign_worker_is_unavailable() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("adamant");
    let reason = |path: &Path| match Worker::start(path, Tool::Llvm, Limits::default()) {
        Err(WorkerError::Unavailable(reason)) => reason,
        other => panic!("{:?}", other.err()),
    };
    let script = |text: &str| {
        fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).unwrap();
        reason(&path)
    };
    assert!(reason(&path).contains("cannot start"));
    assert!(script(r"printf '\003\000\000\000old' >&0").contains("different builds"));
    let this = env::current_exe().unwrap();
    let with_llvm = |name| script(&format!("ADAMANT_LLVM={name} exec '{}' worker", this.display()));
    assert!(with_llvm("libc.so.6").ends_with("it is not LLVM 15 or later"));
    let no_llvm = with_llvm("libnone.so");
    assert!(no_llvm.starts_with("libnone.so (from ADAMANT_LLVM) cannot be used"), "{no_llvm}");
}
