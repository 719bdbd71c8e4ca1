//! What the library does to its host's process, and what the host may do to it.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use opencl_sys::*;

use crate::api_support::{self, Session, device, untyped};
use crate::{alone, call, count_to, make, ok, query};

/// The `status` file of each thread.
fn threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks
        .filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok())
        .collect()
}

#[test]
fn listing_and_blocking_transfers_start_no_thread() {
    alone(&[], || {
        let before = threads().len();
        assert_ne!(query!(u8, clGetDeviceInfo(device(), CL_DEVICE_NAME)), b"\0");
        let session = Session::new();
        assert_eq!(session.read(session.buffer(&[7])), [7]);
        assert_eq!(threads().len(), before);
    });
}

#[test]
fn an_idle_queues_thread_stops_waking_and_ends_with_the_queue() {
    alone(&[], || {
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
    assert_eq!(alone(&[], read_past_the_end), "");
}

#[test]
fn the_log_explains_an_error() {
    assert_eq!(
        alone(&[("ADAMANT_LOG", "1")], read_past_the_end),
        "adamant: clEnqueueReadBuffer: CL_INVALID_VALUE: \
         8 bytes at offset 0 do not fit in a buffer of 4 bytes\n"
    );
}

/// Starts a kernel that runs until `stop` is set.
fn start_waiting_for(stop: &'static AtomicU32) -> (Session, cl_event) {
    let session = Session::new();
    let flag = make!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 4, stop.as_ptr().cast()));
    let source = "kernel void k(volatile global uint *stop) { while (*stop == 0); }";
    let event = session.launch(session.kernel(source, "", flag.unwrap()), 64, 1);
    while query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)) != [CL_RUNNING] {
        std::thread::yield_now();
    }
    std::thread::sleep(Duration::from_millis(20));
    (session, event)
}

static STOP: AtomicU32 = AtomicU32::new(0);

#[test]
fn a_program_may_exit_while_a_kernel_runs_and_other_threads_build() {
    let errors = alone(&[], || {
        start_waiting_for(&STOP);
        for _ in 0..3 {
            std::thread::spawn(|| {
                loop {
                    count_to(16);
                }
            });
        }
        std::thread::sleep(Duration::from_millis(50));
    });
    assert_eq!(errors, "");
}

#[test]
fn the_library_may_be_closed_while_a_kernel_runs() {
    alone(&[], || {
        let library = api_support::open();
        let (_, event) = start_waiting_for(&STOP);
        library.close().unwrap();
        STOP.store(1, Relaxed);
        ok!(clWaitForEvents(1, &event));
    });
}

/// Asserts that `body` succeeds in the child of a `fork`.
fn in_forked_child(body: impl FnOnce() + std::panic::UnwindSafe) {
    let mut status = -1;
    // SAFETY: the child never returns to the test harness, and the pointer is to a local variable.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(100);
            libc::exit(std::panic::catch_unwind(body).is_err().into());
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}

#[test]
fn a_forked_child_is_refused_old_objects_and_can_make_new_ones() {
    alone(&[], || {
        count_to(1 << 20);
        let (inherited, event) = start_waiting_for(&STOP);
        in_forked_child(|| {
            assert_eq!(call!(clFinish(inherited.queue)), CL_INVALID_COMMAND_QUEUE);
            assert_eq!(call!(clWaitForEvents(1, &event)), CL_INVALID_EVENT);
            ok!(clReleaseCommandQueue(inherited.queue));
            ok!(clReleaseContext(inherited.context));
            count_to(1 << 20);
        });
        STOP.store(1, Relaxed);
        ok!(clFinish(inherited.queue));
        count_to(1 << 20);
    });
}

/// No lock that another thread held at the `fork` may be one that the child needs.
#[test]
fn a_host_may_fork_while_other_threads_build_and_launch() {
    alone(&[], || {
        let is_done = AtomicBool::new(false);
        count_to(16);
        std::thread::scope(|scope| {
            for total in [16, 1 << 20] {
                let is_done = &is_done;
                scope.spawn(move || {
                    while !is_done.load(Relaxed) {
                        count_to(total);
                    }
                });
            }
            let forks =
                scope.spawn(|| (0..20).for_each(|_| in_forked_child(|| _ = count_to(1 << 16))));
            let outcome = forks.join();
            is_done.store(true, Relaxed);
            outcome.unwrap();
        });
    });
}
