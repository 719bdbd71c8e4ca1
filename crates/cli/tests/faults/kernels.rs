//! Kernels that fault, and callers that have little to give.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::thread;

use opencl_sys::*;

use crate::api_support::{Session, device};
use crate::{COUNT, alone_on_each_tier, call, make, query};

const BUFFER_BYTES: usize = 1 << 20;

/// Statements that fault, where `p` is a buffer of zeros.
const FAULTS: [&str; 6] = [
    "*(global uint *)(size_t)p[0] = 1;",
    "p[1] = *(global uint *)((size_t)p[0] + 0xdead00000000ul * 4096);",
    "p[(1 << 18) + 1024 + get_global_id(0)] = 1;",
    "p[1] = p[(int)p[0] - 12000];",
    "for (size_t i = get_global_id(0); ; i += 16) p[i] = 0;",
    "global uint *q = get_global_id(0) == get_global_size(0) - 1 ? 0 : p; atomic_inc(q + 1);",
];

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

unsafe extern "C" fn note(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the platform gives a C string.
    let message = unsafe { CStr::from_ptr(message) };
    MESSAGES.lock().unwrap().push(message.to_string_lossy().into_owned());
}

/// Each fault fails its event with a message, and the queue goes on.
fn survive_faults(work_items: usize) {
    let context = make!(clCreateContext(null(), 1, &device(), Some(note), null_mut())).unwrap();
    let session = Session::in_context(context);
    for statement in FAULTS {
        let source = format!("kernel void k(global uint *p) {{ {statement} }}");
        let buffer = session.buffer(&vec![0; BUFFER_BYTES / 4]);
        let event = session.launch(session.kernel(&source, "", buffer), work_items, 16);
        let waited = call!(clWaitForEvents(1, &event));
        assert_eq!(waited, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{statement}");
        let status = query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS));
        assert_eq!(status, [CL_OUT_OF_RESOURCES]);
        // The failure is given once more, to the next call that waits for the queue.
        call!(clFinish(session.queue));
        let messages = std::mem::take(&mut *MESSAGES.lock().unwrap());
        assert!(messages.iter().any(|message| message.contains("kernel `k`")), "{messages:?}");

        let counter = session.buffer(&[0]);
        session.launch(session.kernel(COUNT, "", counter), work_items, 16);
        assert_eq!(session.read(counter), [work_items as u32]);
    }
}

#[test]
fn a_faulting_kernel_fails_its_event_by_name_and_the_queue_goes_on() {
    alone_on_each_tier(|| survive_faults(2048));
}

/// Servers block every signal on their threads, and a small launch runs on the thread that waits.
#[test]
fn a_fault_is_caught_on_a_thread_that_blocks_signals() {
    alone_on_each_tier(|| {
        // SAFETY: zeroes are a valid set of signals, and the pointers are to a live one, or null.
        let blocks_faults = || unsafe {
            let mut set = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut set);
            libc::sigismember(&set, libc::SIGSEGV) == 1
        };
        // SAFETY: as above.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
        }
        survive_faults(16);
        assert!(blocks_faults());
    });
}

#[test]
fn a_caller_with_a_small_stack_can_build_and_run_deep_and_large_kernels() {
    let calls: String =
        (1..500).map(|n| format!("uint f{n}(uint x) {{ return f{}(x) + 1; }}\n", n - 1)).collect();
    let source = format!(
        "uint f0(uint x) {{ return {}x{}; }}\n{calls}\
         kernel void k(global uint *p) {{ uint large[1 << 18]; large[p[0]] = f499(1); p[0] = large[0]; }}",
        "(1 + ".repeat(2000),
        ")".repeat(2000),
    );
    alone_on_each_tier(|| {
        let run = || {
            let session = Session::new();
            let buffer = session.buffer(&[0]);
            let kernel = session.kernel(&source, "", buffer);
            session.launch(kernel, 1, 1);
            assert_eq!(session.read(buffer), [2500]);
            crate::ok!(clReleaseKernel(kernel));
        };
        let small = thread::Builder::new().stack_size(128 << 10);
        thread::scope(|scope| drop(small.spawn_scoped(scope, run).unwrap()));
    });
}
