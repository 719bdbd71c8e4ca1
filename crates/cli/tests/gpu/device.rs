//! The device itself.

use std::ffi::c_void;
use std::fs;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::api_support::{ADAMANT, Session, untyped};
use crate::support::{COMMAND, Finish, Scratch, in_package};
use crate::{Tests, call, make, ok, query, tests};

pub const COMMANDS: Tests = tests![
    every_case_passes,
    generated_kernels_agree_with_the_reference,
    a_crash_of_the_assembler_fails_the_build,
];

pub const API: Tests = tests![
    tuning_leaves_results_alone,
    buffers_move_between_the_cpu_and_the_gpu,
    large_and_odd_transfers_are_whole,
    shared_memory_holds_pointers,
    a_fault_fails_its_event_and_what_follows,
    some_work_items_may_shuffle_alone,
    profiling_gives_the_time_on_the_device,
];

fn every_case_passes() {
    let scratch = Scratch::new();
    for path in fs::read_dir(in_package("tests/cases")).unwrap().map(|entry| entry.unwrap().path())
    {
        for platform in ["gpu-general", "gpu-tuned"] {
            let ran = scratch.adamant(&["run", "--platform", platform]).arg(&path).finish();
            assert!(ran.out.ends_with("passed\n") && ran.err.is_empty(), "{path:?}: {ran:?}");
        }
    }
}

fn generated_kernels_agree_with_the_reference() {
    let arguments = [
        "fuzz",
        "--count",
        "60",
        "--jobs",
        "2",
        "--platform",
        "gpu-general",
        "--platform",
        "gpu-tuned",
    ];
    Scratch::new().adamant(&arguments).exits(0).says("60 passed, 0 failed, 0 skipped");
}

fn a_crash_of_the_assembler_fails_the_build() {
    let scratch = Scratch::new();
    let library = "int nvPTXCompilerCreate(void **h, long n, char *text) { return n > 200 ? *(volatile int *)0 : 1; }";
    scratch.write("crash.c", library);
    let flags = ["-shared", "-fPIC", "crash.c", "-o", "libnvidia-ptxjitcompiler.so.1"];
    scratch.command("cc".as_ref(), &flags).exits(0);
    let folder = scratch.path("").display().to_string();
    let worker =
        scratch.script("worker", &format!("LD_LIBRARY_PATH='{folder}' exec '{COMMAND}' \"$@\""));
    let mut run =
        scratch.adamant(&["run", "--platform", "gpu", &in_package("tests/cases/atomics.cl")]);
    run.env("ADAMANT_WORKER", worker).exits(1).says("the compile worker crashed");
}

fn first_device(kind: cl_device_type) -> cl_device_id {
    let mut device = null_mut();
    ok!(clGetDeviceIDs(ADAMANT.platform as cl_platform_id, kind, 1, &mut device, null_mut()));
    device
}

/// A session for each kind of device, in one context.
fn sessions<const N: usize>(kinds: [cl_device_type; N]) -> [Session; N] {
    let devices = kinds.map(first_device);
    let context =
        make!(clCreateContext(null(), N as u32, devices.as_ptr(), None, null_mut())).unwrap();
    let queue =
        |device| make!(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE)).unwrap();
    devices.map(|device| Session { context, queue: queue(device) })
}

fn on_gpu() -> Session {
    let [session] = sessions([CL_DEVICE_TYPE_GPU]);
    session
}

fn contents(session: &Session, buffer: cl_mem, count: usize) -> Vec<u32> {
    let mut values = vec![0_u32; count];
    let host = values.as_mut_ptr().cast();
    ok!(clEnqueueReadBuffer(
        session.queue,
        buffer,
        CL_TRUE,
        0,
        4 * count,
        host,
        0,
        null(),
        null_mut()
    ));
    values
}

fn map(session: &Session, buffer: cl_mem, flags: cl_map_flags, count: usize) -> &'static mut [u32] {
    let mapped = make!(clEnqueueMapBuffer(
        session.queue,
        buffer,
        CL_TRUE,
        flags,
        0,
        4 * count,
        0,
        null(),
        null_mut()
    ));
    // SAFETY: so many are mapped.
    unsafe { std::slice::from_raw_parts_mut(mapped.unwrap().cast(), count) }
}

/// The launches outlast the move to specialised code, and every race.
fn tuning_leaves_results_alone() {
    const LAUNCHES: u32 = 300;
    let (session, count) = (on_gpu(), (1 << 20) + 1);
    let buffer = session.buffer(&vec![0; count]);
    let source =
        "kernel void k(global uint *p) { uint i = get_global_id(0); if (i % 1000) p[i] += i / 7; }";
    let kernel = session.kernel(source, "", buffer);
    for _ in 0..LAUNCHES {
        ok!(clWaitForEvents(1, &session.launch(kernel, count, 1)));
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let expected = (0..count as u32).map(|i| if i % 1000 == 0 { 0 } else { i / 7 * LAUNCHES });
    assert!(expected.eq(contents(&session, buffer, count)));
}

fn buffers_move_between_the_cpu_and_the_gpu() {
    let [cpu, gpu] = sessions([CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU]);
    let whole = cpu.buffer(&[1; 128]);
    let half = |origin| {
        let region = cl_buffer_region { origin, size: 256 };
        make!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, untyped(&region))).unwrap()
    };
    let source =
        "kernel void k(global uint *p) { p[get_global_id(0)] += get_max_sub_group_size(); }";
    let run = |session: &Session, buffer, count| {
        session.launch(session.kernel(source, "", buffer), count, 64)
    };
    ok!(clWaitForEvents(2, [run(&cpu, half(0), 64), run(&gpu, half(256), 64)].as_ptr()));
    assert_eq!(contents(&cpu, whole, 128), [[17; 64], [33; 64]].concat());

    let mapped = map(&gpu, whole, CL_MAP_WRITE, 128);
    mapped[1] = 1000;
    ok!(clEnqueueUnmapMemObject(
        gpu.queue,
        whole,
        mapped.as_mut_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    ok!(clWaitForEvents(1, &run(&gpu, whole, 128)));
    ok!(clWaitForEvents(1, &run(&cpu, whole, 128)));
    let mapped = map(&gpu, whole, CL_MAP_READ, 128);
    assert_eq!([mapped[0], mapped[1], mapped[127]], [65, 1048, 81]);
}

fn large_and_odd_transfers_are_whole() {
    let (session, count) = (on_gpu(), (5 << 20) + 3);
    let mut expected: Vec<u32> = (0..count as u32).collect();
    let (buffer, queue) = (session.buffer(&expected), session.queue);
    for (pattern, start, times) in [(&[7_u32; 4][..], 4, 5), (&[1, 2, 3, 4, 5, 6, 7, 8], 80, 1001)]
    {
        let (bytes, pattern_start) = (size_of_val(pattern), pattern.as_ptr().cast());
        ok!(clEnqueueFillBuffer(
            queue,
            buffer,
            pattern_start,
            bytes,
            4 * start,
            bytes * times,
            0,
            null(),
            null_mut()
        ));
        expected[start..][..pattern.len() * times].copy_from_slice(&pattern.repeat(times));
    }
    let (origin, size, block) = ([4_usize, 1, 1], [8_usize, 2, 2], [9_u32; 8]);
    let (zero, block) = ([0_usize; 3], untyped(&block));
    ok!(clEnqueueWriteBufferRect(
        queue,
        buffer,
        CL_TRUE,
        origin.as_ptr(),
        zero.as_ptr(),
        size.as_ptr(),
        40,
        400,
        0,
        0,
        block,
        0,
        null(),
        null_mut()
    ));
    [111, 121, 211, 221].into_iter().for_each(|start| expected[start..start + 2].fill(9));
    assert!(contents(&session, buffer, count) == expected);
    assert!(*map(&session, buffer, CL_MAP_READ, count) == *expected);
}

fn shared_memory_holds_pointers() {
    let session = on_gpu();
    assert!(call!(clSVMAlloc(session.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0)).is_null());
    let [first, second] = [(); 2].map(|()| call!(clSVMAlloc(session.context, 0, 8, 0)));
    let access = |address: *mut c_void, value: usize| {
        ok!(clEnqueueSVMMap(
            session.queue,
            CL_TRUE,
            CL_MAP_READ | CL_MAP_WRITE,
            address,
            8,
            0,
            null(),
            null_mut()
        ));
        // SAFETY: it is mapped.
        let old = unsafe { address.cast::<usize>().replace(value) };
        ok!(clEnqueueSVMUnmap(session.queue, address, 0, null(), null_mut()));
        old
    };
    access(first, second as usize);
    access(second, 41);
    let kernel =
        session.kernel("kernel void k(global ulong *p) { ++*(global ulong *)*p; }", "", null_mut());
    ok!(clSetKernelArgSVMPointer(kernel, 0, first));
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, untyped(&second)));
    session.launch(kernel, 1, 1);
    assert_eq!(access(second, 0), 42);
}

fn a_fault_fails_its_event_and_what_follows() {
    let [cpu, gpu] =
        [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU].map(|kind| sessions([kind])).map(|[it]| it);
    let buffer = gpu.buffer(&[0]);
    let kernel = gpu.kernel(
        "kernel void k(global uint *p) { *(global uint *)(size_t)p[0] = 1; }",
        "",
        buffer,
    );
    for _ in 0..2 {
        let event = gpu.launch(kernel, 1, 1);
        assert_eq!(call!(clWaitForEvents(1, &event)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        let status = query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS));
        assert_eq!(status, [CL_OUT_OF_RESOURCES]);
    }
    assert_eq!(cpu.read(cpu.buffer(&[5])), [5]);
}

fn some_work_items_may_shuffle_alone() {
    let source = "kernel void k(global uint *p) {
        uint lane = get_sub_group_local_id(), x = lane;
        if (lane < p[0])
            x = sub_group_shuffle_xor(x, 1);
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[lane] = work_group_scan_inclusive_add(sub_group_shuffle(x, 31 - lane));
    }";
    let session = on_gpu();
    let buffer = session.buffer(&[8; 32]);
    session.launch(session.kernel(source, "-cl-std=CL3.0", buffer), 32, 32);
    let values = (0..32).rev().map(|lane| if lane < 8 { lane ^ 1 } else { lane });
    let sums = values.scan(0, |sum, value| Some(*sum + value).inspect(|&next| *sum = next));
    assert_eq!(contents(&session, buffer, 32), Vec::from_iter(sums));
}

fn profiling_gives_the_time_on_the_device() {
    let session = on_gpu();
    let source = "kernel void k(global uint *p) { uint x = 1; for (uint n = *p; n; n--) x = x * x + n; p[1] = x; }";
    let events = [3_000_000, 1]
        .map(|trips| session.launch(session.kernel(source, "", session.buffer(&[trips, 0])), 1, 1));
    ok!(clFinish(session.queue));
    let [long, short] = events.map(|event| {
        [CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
            .map(|name| query!(u64, clGetEventProfilingInfo(event, name))[0])
    });
    assert!(long.is_sorted() && short.is_sorted() && long[2] <= short[1], "{long:?} {short:?}");
    // No GPU makes a dependent multiplication in a nanosecond.
    assert!(long[2] - long[1] > 3_000_000, "{long:?}");
}
