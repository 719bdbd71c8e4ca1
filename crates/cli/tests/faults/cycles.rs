//! A host that builds, launches and releases for ever.

use std::time::Duration;
use std::{env, fs, thread};

use opencl_sys::*;

use crate::api_support::Session;
use crate::{alone, ok, status};

/// What the process holds.
#[derive(Clone, Copy, Debug)]
struct Usage {
    heap_bytes: usize,
    resident_kib: u64,
    mappings: usize,
    threads: u64,
    descriptors: usize,
}

impl Usage {
    fn now() -> Self {
        // The thread of a released queue takes a moment to end.
        thread::sleep(Duration::from_millis(300));
        // SAFETY: it takes nothing.
        let heap = unsafe { libc::mallinfo2() };
        Self {
            heap_bytes: heap.uordblks + heap.hblkhd,
            resident_kib: status("VmRSS"),
            mappings: fs::read_to_string("/proc/self/maps").unwrap().lines().count(),
            threads: status("Threads"),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
        }
    }
}

/// Everything is new in each cycle. One in a hundred runs long enough to ask for optimised code.
fn cycle(number: u32) {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    let source = format!("kernel void k(global uint *n) {{ atomic_max(n, {number}u); }}");
    let kernel = session.kernel(&source, "", buffer);
    let work_items = if number.is_multiple_of(100) { 1 << 22 } else { 64 };
    let event = session.launch(kernel, work_items, 16);
    assert_eq!(session.read(buffer), [number]);
    ok!(clReleaseEvent(event));
    ok!(clReleaseKernel(kernel));
    ok!(clReleaseMemObject(buffer));
    ok!(clReleaseCommandQueue(session.queue));
    ok!(clReleaseContext(session.context));
}

/// `CYCLES` sets how many.
#[test]
fn memory_threads_and_descriptors_stay_flat() {
    const WARM_UP: u32 = 200;
    // Freed blocks in each thread's own cache would count as in use.
    let figures = alone(&[("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")], || {
        // SAFETY: it only cancels a timer.
        unsafe { libc::alarm(0) };
        let count = env::var("CYCLES").map_or(1000, |count| count.parse().unwrap());
        (0..WARM_UP).for_each(cycle);
        let before = Usage::now();
        (WARM_UP..WARM_UP + count).for_each(cycle);
        let after = Usage::now();
        eprintln!("{before:?}\nafter {count} cycles:\n{after:?}");
        // The C library keeps some stacks and arenas for threads to come, and a worker may be there or not.
        assert!(after.heap_bytes <= before.heap_bytes + (48 << 10));
        assert!(after.resident_kib <= before.resident_kib + (8 << 10));
        assert!(after.mappings <= before.mappings + 64);
        assert!(after.threads <= before.threads + 1 && after.descriptors <= before.descriptors + 1);
    });
    print!("{figures}");
}
