//! The library as a guest in another program's process.

#![allow(unsafe_code)]

mod api_support;

use std::process::Command;
use std::ptr::{null, null_mut};
use std::time::Duration;

use api_support::{Session, device, untyped};
use opencl_sys::*;

const COUNT: &str = "kernel void k(global uint *n) { atomic_inc(n); }";

/// Runs `body` in a process of its own, which must succeed, and gives what it wrote to standard
/// error. The calling test is started again there, and ends in this function.
fn alone(logging: bool, body: impl FnOnce()) -> String {
    const INSIDE: &str = "INSIDE_OWN_PROCESS";
    if std::env::var_os(INSIDE).is_some() {
        // SAFETY: it only sets a timer, which ends the process if it hangs.
        unsafe { libc::alarm(120) };
        body();
        std::process::exit(0);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .envs([
            (INSIDE, "1"),
            ("ADAMANT_CACHE", "off"),
            ("ADAMANT_LOG", if logging { "1" } else { "" }),
        ])
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}: {errors}", output.status);
    errors
}

/// The `status` file of each thread.
fn threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks
        .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok())
        .collect()
}

fn count_to(total: usize) -> Session {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    session.launch(session.kernel(COUNT, "", buffer), total, 16);
    assert_eq!(session.read(buffer), [total as u32]);
    session
}

#[test]
fn listing_and_blocking_transfers_start_no_thread() {
    alone(false, || {
        let before = threads().len();
        assert_ne!(query!(u8, clGetDeviceInfo(device(), CL_DEVICE_NAME)), b"\0");
        let session = Session::new();
        assert_eq!(session.read(session.buffer(&[7])), [7]);
        assert_eq!(threads().len(), before);
    });
}

#[test]
fn an_idle_queues_thread_stops_waking_and_ends_with_the_queue() {
    alone(false, || {
        let session = Session::new();
        let (queue, buffer) = (session.queue, session.buffer(&[0]));
        ok!(clEnqueueFillBuffer(queue, buffer, untyped(&1), 4, 0, 4, 0, null(), null_mut()));
        // Its status holds the number of times that it has slept.
        let look = || {
            std::thread::sleep(Duration::from_millis(50));
            let status = threads().into_iter().find(|status| status.contains("adamant-queue"))?;
            status.lines().find(|line| line.starts_with("voluntary")).map(str::to_owned)
        };
        while look().is_none_or(|earlier| Some(earlier) != look()) {}
        assert_eq!(session.read(buffer), [1]);
        ok!(clReleaseCommandQueue(queue));
        while look().is_some() {}
    });
}

fn read_past_the_end() {
    let (session, mut host) = (Session::new(), [0_u8; 8]);
    let (queue, buffer, to) = (session.queue, session.buffer(&[0]), host.as_mut_ptr().cast());
    let status =
        call!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 8, to, 0, null(), null_mut()));
    assert_eq!(status, CL_INVALID_VALUE);
}

#[test]
fn nothing_is_printed_unasked() {
    assert_eq!(alone(false, read_past_the_end), "");
}

#[test]
fn the_log_explains_an_error() {
    assert_eq!(
        alone(true, read_past_the_end),
        "adamant: clEnqueueReadBuffer: CL_INVALID_VALUE: \
         8 bytes at offset 0 do not fit in a buffer of 4 bytes\n"
    );
}

#[test]
fn a_program_may_exit_while_a_kernel_runs() {
    let errors = alone(false, || {
        let session = Session::new();
        let endless = "kernel void k(volatile global uint *n) { while (*n == 0); }";
        let event = session.launch(session.kernel(endless, "", session.buffer(&[0])), 64, 1);
        while query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)) != [CL_RUNNING]
        {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(20));
    });
    assert_eq!(errors, "");
}

#[test]
fn a_forked_child_is_refused_old_objects_and_can_make_new_ones() {
    alone(false, || {
        let inherited = count_to(1 << 20);
        // SAFETY: the child ends below, without returning to the test harness.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let outcome = std::panic::catch_unwind(|| {
                assert_eq!(call!(clFinish(inherited.queue)), CL_INVALID_COMMAND_QUEUE);
                ok!(clReleaseCommandQueue(inherited.queue));
                ok!(clReleaseContext(inherited.context));
                count_to(1 << 20);
            });
            std::process::exit(outcome.is_err().into());
        }
        let mut status = -1;
        // SAFETY: the pointer is to a local variable.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        ok!(clFinish(inherited.queue));
        count_to(1 << 20);
    });
}
