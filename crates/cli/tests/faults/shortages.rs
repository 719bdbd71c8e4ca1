//! Too little memory, and a cache that cannot be written.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::api_support::{Session, untyped};
use crate::{COUNT, alone, call, count_to, make, ok, status};

/// Lowers a limit of this process while `body` runs.
fn limited(resource: libc::__rlimit_resource_t, limit: u64, body: impl FnOnce()) {
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each pointer is to a live value of the right type.
    unsafe {
        libc::getrlimit(resource, &mut before);
        assert_eq!(libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, ..before }), 0);
        body();
        libc::setrlimit(resource, &before);
    }
}

#[test]
fn what_cannot_be_allocated_is_an_error_until_there_is_room() {
    const LARGE: usize = 120 << 20;
    alone(&[("ADAMANT_TIER", "baseline")], || {
        let session = count_to(1 << 16);
        let (context, buffer) = (session.context, session.buffer(&[0]));
        let hungry = "kernel void k(global uint *p) { uint kept[1 << 19]; kept[p[0]] = 7;
                      barrier(CLK_LOCAL_MEM_FENCE); if (get_local_id(0) == 0) p[1] = kept[0]; }";
        let (result, program) = (session.buffer(&[0, 0]), session.program(COUNT));
        let hungry = session.kernel(hungry, "", result);
        let text = vec![b' '; LARGE];
        let format =
            cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_FLOAT };
        let attempts = || {
            let mut start = text.as_ptr().cast();
            let launched = call!(clWaitForEvents(1, &session.launch(hungry, 64, 64)));
            call!(clFinish(session.queue));
            [
                make!(clCreateBuffer(context, 0, LARGE, null_mut())).err(),
                make!(clCreateImage2D(context, 0, &format, 4096, LARGE >> 16, 0, null_mut())).err(),
                call!(clSVMAlloc(context, 0, LARGE, 0)).is_null().then_some(CL_OUT_OF_RESOURCES),
                make!(clCreateProgramWithSource(context, 1, &mut start, &LARGE)).err(),
                Some(call!(clBuildProgram(program, 0, null(), null(), None, null_mut()))),
                Some(launched),
            ]
            .map(Option::unwrap_or_default)
        };
        limited(libc::RLIMIT_AS, (status("VmSize") << 10) + (32 << 20), || {
            let expected = [
                CL_MEM_OBJECT_ALLOCATION_FAILURE,
                CL_MEM_OBJECT_ALLOCATION_FAILURE,
                CL_OUT_OF_RESOURCES,
                CL_OUT_OF_HOST_MEMORY,
                CL_BUILD_PROGRAM_FAILURE,
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            ];
            assert_eq!(attempts(), expected);
            assert_eq!(session.read(buffer), [0]);
        });
        assert_eq!(attempts(), [CL_SUCCESS; 6]);
        assert_eq!(session.read(result), [0, 7]);
    });
}

#[test]
fn without_room_for_threads_commands_run_or_are_refused() {
    alone(&[("ADAMANT_TIER", "baseline")], || {
        let session = Session::new();
        let (queue, buffer) = (session.queue, session.buffer(&[0]));
        let fill = || {
            call!(clEnqueueFillBuffer(queue, buffer, untyped(&5), 4, 0, 4, 0, null(), null_mut()))
        };
        limited(libc::RLIMIT_AS, (status("VmSize") << 10) + (512 << 10), || {
            let expected = if fill() == CL_SUCCESS { 5 } else { 0 };
            assert_eq!(session.read(buffer), [expected]);
        });
        assert_eq!(fill(), CL_SUCCESS);
        ok!(clFinish(queue));
        assert_eq!(session.read(buffer), [5]);
    });
}

#[test]
fn without_descriptors_there_is_no_worker_but_kernels_run() {
    let log = alone(&[("ADAMANT_LOG", "1")], || {
        count_to(16);
        limited(libc::RLIMIT_NOFILE, 3, || _ = count_to(1 << 25));
    });
    assert!(log.contains("stays on the baseline"), "{log}");
}

/// Runs optimised code with a cache in a new folder, and gives the log and the files left there.
fn with_cache(mode: u32, body: impl FnOnce()) -> (String, usize) {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("adamant");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, PermissionsExt::from_mode(mode)).unwrap();
    let home_name = home.path().to_str().unwrap().to_owned();
    let settings = [
        ("ADAMANT_TIER", "optimized"),
        ("ADAMANT_CACHE", "on"),
        ("ADAMANT_LOG", "1"),
        ("XDG_CACHE_HOME", &home_name),
    ];
    let mut home = Some(home);
    let log = alone(&settings, || {
        // This process ends without dropping anything, and uses its parent's folder.
        drop(home.take());
        body();
    });
    let shards = fs::read_dir(folder).unwrap().map(|shard| shard.unwrap().path());
    (log, shards.map(|shard| fs::read_dir(shard).unwrap().count()).sum())
}

#[test]
fn a_full_cache_costs_only_time_and_keeps_no_scraps() {
    let (log, files) = with_cache(0o700, || limited(libc::RLIMIT_FSIZE, 100, || _ = count_to(64)));
    assert!(log.contains("is not written") && files == 0, "{files} {log}");
}

#[test]
fn a_read_only_cache_costs_only_time() {
    let (log, files) = with_cache(0o500, || {
        // Root could write there all the same, so this thread and those that it starts give up
        // their capabilities.
        const VERSION_3: u32 = 0x2008_0522;
        // SAFETY: these are the header and the two sets that the call reads.
        unsafe { libc::syscall(libc::SYS_capset, &mut [VERSION_3, 0], &[0_u32; 6]) };
        count_to(64);
    });
    assert!(log.contains("is not written") && files == 0, "{files} {log}");
}

#[test]
fn a_cache_that_others_can_write_is_left_alone() {
    let (log, files) = with_cache(0o777, || _ = count_to(64));
    assert!(log.contains("other users can write") && files == 0, "{files} {log}");
}

#[test]
fn kernels_that_are_only_created_hold_no_copy_of_what_they_call() {
    const KERNELS: usize = 1000;
    alone(&[], || {
        let mut source =
            format!("uint shared(uint n) {{ {} return n; }}\n", "n = n * n + 1;".repeat(1000));
        for index in 0..KERNELS {
            source += &format!("kernel void k{index}(global uint *n) {{ *n = shared(*n); }}\n");
        }
        let program = Session::new().program(&source);
        ok!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let (before, mut kernels) = (status("VmRSS"), [null_mut(); KERNELS]);
        ok!(clCreateKernelsInProgram(program, KERNELS as u32, kernels.as_mut_ptr(), null_mut()));
        assert!(!kernels.contains(&null_mut()));
        assert!(status("VmRSS") < before + (16 << 10));
    });
}
