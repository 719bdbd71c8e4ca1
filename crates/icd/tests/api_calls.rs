//! What the C interface adds to the runtime: handles, lists, queries and callbacks.

#![allow(unsafe_code)]

mod api_support;
#[path = "../../spirv/tests/front_end/assembler.rs"]
mod assembler;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use api_support::{ADAMANT, Session, device, untyped};
use opencl_sys::*;

#[test]
fn every_slot_of_the_table_is_filled() {
    // SAFETY: the table is nothing but function pointers.
    let slots: [usize; 150] = unsafe { std::mem::transmute(*ADAMANT.table) };
    assert!(!slots.contains(&0));
    let context = Session::new().context;
    assert_eq!(make!(clCreatePipe(context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
    assert_eq!(make!(clCreateFromGLBuffer(context, 0, 1)), Err(CL_INVALID_OPERATION));
}

#[test]
fn a_wait_list_must_agree_with_its_length() {
    let session = Session::new();
    let event = make!(clCreateUserEvent(session.context)).unwrap();
    for (count, list) in [(0, &raw const event), (1, null())] {
        let status = call!(clEnqueueMarkerWithWaitList(session.queue, count, list, null_mut()));
        assert_eq!(status, CL_INVALID_EVENT_WAIT_LIST);
    }
}

#[test]
fn a_query_gives_its_size_and_never_overruns() {
    let platform = ADAMANT.platform as cl_platform_id;
    assert_eq!(query!(u8, clGetPlatformInfo(platform, CL_PLATFORM_NAME)), b"Adamant\0");
    let mut short = [1_u8; 8];
    let to = short.as_mut_ptr().cast();
    assert_eq!(
        call!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 7, to, null_mut())),
        CL_INVALID_VALUE
    );
    assert_eq!(call!(clGetDeviceInfo(device(), 0x4000, 8, to, null_mut())), CL_INVALID_VALUE);
    assert_eq!(short, [1; 8]);
}

#[test]
fn the_suggested_local_size_is_that_of_a_launch_with_none() {
    let session = Session::new();
    let (queue, buffer) = (session.queue, session.buffer(&[0; 2]));
    let source = "kernel void k(global int *p, local int *none) {
        p[0] = get_local_size(0), p[1] = get_local_size(1);
    }";
    let kernel = session.kernel(source, "-cl-std=CL3.1 -cl-uniform-work-group-size", buffer);
    let (global, mut local) = ([48, 100], [0; 2]);
    let mut suggest = |global: *const usize| {
        call!(clGetKernelSuggestedLocalWorkSize(
            queue,
            kernel,
            2,
            null(),
            global,
            local.as_mut_ptr()
        ))
    };
    assert_eq!(suggest(global.as_ptr()), CL_INVALID_KERNEL_ARGS);
    ok!(clSetKernelArg(kernel, 1, 0, null()));
    assert_eq!([suggest(null()), suggest(global.as_ptr())], [CL_INVALID_GLOBAL_WORK_SIZE, 0]);
    let global = global.as_ptr();
    ok!(clEnqueueNDRangeKernel(queue, kernel, 2, null(), global, null(), 0, null(), null_mut()));
    assert_eq!(session.read(buffer), local.map(|size| size as u32));
}

#[test]
fn a_module_is_built_with_the_constants_last_given() {
    let session = Session::new();
    let create = |bytes: &[u8]| {
        make!(clCreateProgramWithIL(session.context, bytes.as_ptr().cast(), bytes.len()))
    };
    let bytes = assembler::assemble(
        &include_str!("../../spirv/tests/modules/constants.spvasm").replace("%printed", ";"),
    );
    assert_eq!([create(&[]), create(&bytes[..bytes.len() - 4])], [Err(CL_INVALID_VALUE); 2]);
    let (program, buffer) = (create(&bytes).unwrap(), session.buffer(&[0; 2]));
    assert_eq!(query!(u8, clGetProgramInfo(program, CL_PROGRAM_IL)), bytes);

    let set = |program, id, size| {
        call!(clSetProgramSpecializationConstant(program, id, size, untyped(&50_u64)))
    };
    assert_eq!([set(program, 1, 4), set(program, 3, 2)], [CL_INVALID_VALUE, CL_INVALID_SPEC_ID]);
    assert_eq!(
        [set(session.program("int f();"), 1, 2), set(program, 1, 2)],
        [CL_INVALID_PROGRAM, 0]
    );
    ok!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
    let kernel = make!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    ok!(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), untyped(&buffer)));
    session.launch(kernel, 1, 1);
    assert_eq!(session.read(buffer), [200, 20]);
}

#[test]
fn a_launch_must_have_the_sub_groups_that_a_module_asks_for() {
    let session = Session::new();
    let launch = |mode: &str, local: usize| {
        let bytes = assembler::assemble(&format!(
            "OpEntryPoint Kernel %k \"k\"\nOpExecutionMode %k {mode}
             %k = OpFunction %void\n%start = OpLabel\nOpReturn\nOpFunctionEnd"
        ));
        let il = bytes.as_ptr().cast();
        let program = make!(clCreateProgramWithIL(session.context, il, bytes.len())).unwrap();
        ok!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let (queue, kernel) =
            (session.queue, make!(clCreateKernel(program, c"k".as_ptr())).unwrap());
        call!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &64, &local, 0, null(), null_mut()))
    };
    assert_eq!(
        [16, 32].map(|local| launch("SubgroupsPerWorkgroup 2", local)),
        [CL_INVALID_WORK_GROUP_SIZE, 0]
    );
    assert_eq!(
        ["SubgroupSize 8", "SubgroupSize 16"].map(|mode| launch(mode, 16)),
        [CL_INVALID_OPERATION, 0]
    );
}

#[test]
fn property_lists_are_checked_and_given_back() {
    let context = Session::new().context;
    let key = CL_QUEUE_PROPERTIES.into();
    for list in [&[key, 0, 0][..], &[key, CL_QUEUE_PROFILING_ENABLE, 0], &[0]] {
        let queue =
            make!(clCreateCommandQueueWithProperties(context, device(), list.as_ptr())).unwrap();
        assert_eq!(query!(u64, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY)), list);
    }
    for (list, code) in [
        (&[key, 0, key, 0, 0][..], CL_INVALID_VALUE),
        (&[key + (1 << 32), 0, 0], CL_INVALID_VALUE),
        (&[key, CL_QUEUE_ON_DEVICE | 1, 0], CL_INVALID_QUEUE_PROPERTIES),
    ] {
        assert_eq!(
            make!(clCreateCommandQueueWithProperties(context, device(), list.as_ptr())),
            Err(code)
        );
    }
}

extern "C" fn count(_: *mut c_void, counter: *mut c_void) {
    // SAFETY: each test passes a counter that outlives its callbacks.
    unsafe { &*counter.cast::<AtomicI32>() }.fetch_add(1, SeqCst);
}

#[test]
fn a_released_context_lives_on_in_its_objects_and_can_be_retained_again() {
    let (session, destroyed) = (Session::new(), AtomicI32::new(0));
    let (context, buffer) = (session.context, session.buffer(&[0]));
    ok!(clSetContextDestructorCallback(context, Some(count), untyped(&destroyed).cast_mut()));
    ok!(clReleaseCommandQueue(session.queue));
    ok!(clReleaseContext(context));
    assert_eq!(call!(clReleaseContext(context)), CL_INVALID_CONTEXT);

    assert_eq!(query!(usize, clGetMemObjectInfo(buffer, CL_MEM_CONTEXT)), [context as usize]);
    ok!(clRetainContext(context));
    ok!(clReleaseMemObject(buffer));
    assert_eq!(query!(u32, clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT)), [1]);
    assert_eq!(destroyed.load(SeqCst), 0);
    ok!(clReleaseContext(context));
    assert_eq!(destroyed.load(SeqCst), 1);
}

#[test]
fn a_callback_may_release_its_own_event() {
    extern "C" fn release(event: cl_event, status: cl_int, heard: *mut c_void) {
        if status == -7 && call!(clReleaseEvent(event)) == CL_SUCCESS {
            count(event, heard);
        }
    }
    let (event, heard) =
        (make!(clCreateUserEvent(Session::new().context)).unwrap(), AtomicI32::new(0));
    ok!(clSetEventCallback(event, CL_COMPLETE, Some(release), untyped(&heard).cast_mut()));
    ok!(clSetUserEventStatus(event, -7));
    assert_eq!(heard.load(SeqCst), 1);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_buffers() {
    #[repr(C)]
    struct Block {
        addend: u32,
        buffer: *const c_void,
    }
    extern "C" fn add(block: *mut c_void) {
        // SAFETY: the test passes a block, whose buffer holds one number.
        unsafe {
            let block = &*block.cast::<Block>();
            *block.buffer.cast_mut().cast::<u32>() += block.addend;
        }
    }
    let session = Session::new();
    let (buffer, gate) =
        (session.buffer(&[40]), make!(clCreateUserEvent(session.context)).unwrap());
    let mut block = Block { addend: 2, buffer };
    let (at, mut place) = (untyped(&block).cast_mut(), untyped(&block.buffer));
    let (queue, size) = (session.queue, size_of::<Block>());
    ok!(clEnqueueNativeKernel(
        queue,
        Some(add),
        at,
        size,
        1,
        &buffer,
        &mut place,
        1,
        &gate,
        null_mut()
    ));
    *std::hint::black_box(&mut block.addend) = 0;
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(session.read(buffer), [42]);
}

#[test]
fn source_strings_are_joined_without_their_terminators() {
    let mut strings = [c"one ".as_ptr(), c"two ".as_ptr(), c"three and more".as_ptr()];
    let (context, lengths) = (Session::new().context, [5, 0, 5]);
    let program =
        make!(clCreateProgramWithSource(context, 3, strings.as_mut_ptr(), lengths.as_ptr()));
    assert_eq!(
        query!(u8, clGetProgramInfo(program.unwrap(), CL_PROGRAM_SOURCE)),
        b"one two three\0"
    );
}

#[test]
fn a_failed_build_calls_back_and_a_failed_link_gives_a_program_for_its_log() {
    let (session, calls) = (Session::new(), AtomicI32::new(0));
    let data = untyped(&calls).cast_mut();
    let program = session.program("void missing(void); kernel void k() { missing(); }");
    assert_eq!(call!(clBuildProgram(program, 0, null(), null(), None, data)), CL_INVALID_VALUE);
    assert_eq!(
        call!(clBuildProgram(program, 0, null(), null(), Some(count), data)),
        CL_BUILD_PROGRAM_FAILURE
    );
    ok!(clCompileProgram(program, 0, null(), null(), 0, null(), null_mut(), Some(count), data));

    let (context, mut status) = (session.context, 0);
    let linked = call!(clLinkProgram(
        context,
        0,
        null(),
        null(),
        1,
        &program,
        Some(count),
        data,
        &mut status
    ));
    assert_eq!((status, calls.load(SeqCst)), (CL_LINK_PROGRAM_FAILURE, 3));
    let log = query!(u8, clGetProgramBuildInfo(linked, device(), CL_PROGRAM_BUILD_LOG));
    assert!(String::from_utf8_lossy(&log).contains("missing"));
}

#[test]
fn arguments_are_checked_before_they_are_read() {
    let session = Session::new();
    let buffer = session.buffer(&[0; 2]);
    let source = "kernel void k(global uint *out, global int *none, local int *t, ushort n) {
        out[0] = none == 0; out[1] = n;
    }";
    let kernel = session.kernel(source, "", buffer);
    assert_eq!(call!(clSetKernelArg(kernel, 1, 1, untyped(&1_u8))), CL_INVALID_ARG_SIZE);
    assert_eq!(call!(clSetKernelArg(kernel, 1, 8, untyped(&kernel))), CL_INVALID_MEM_OBJECT);
    assert_eq!(call!(clSetKernelArg(kernel, 2, 4, untyped(&0))), CL_INVALID_ARG_VALUE);
    assert_eq!(call!(clSetKernelArg(kernel, 3, 2, null())), CL_INVALID_ARG_VALUE);
    ok!(clSetKernelArg(kernel, 1, 8, null()));
    ok!(clSetKernelArg(kernel, 2, 4, null()));
    ok!(clSetKernelArg(kernel, 3, 2, untyped(&513_u16)));
    session.launch(kernel, 1, 1);
    assert_eq!(session.read(buffer), [1, 513]);
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let session = Session::new();
    let buffer = session.buffer(&[0; 2]);
    let source = "kernel void k(global uint *out) {
        out[0] = get_max_sub_group_size(); out[1] = get_num_sub_groups();
    }";
    let kernel = session.kernel(source, "-cl-std=CL3.0", buffer);
    for local in [1_usize, 5, 16, 17, 64] {
        session.launch(kernel, local, local);
        let names =
            [CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE];
        let ask = |name| {
            query!(usize, clGetKernelSubGroupInfo(kernel, device(), name, 8, untyped(&local)))
        };
        assert_eq!(session.read(buffer), names.map(|name| ask(name)[0] as u32), "{local}");
    }
}

#[test]
fn information_on_arguments_is_given_when_the_build_asks_for_it() {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    let status = |options| {
        let kernel = session.kernel("kernel void k(global int *out) {}", options, buffer);
        call!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut()))
    };
    assert_eq!(
        ["-w", "-w -cl-kernel-arg-info"].map(status),
        [CL_KERNEL_ARG_INFO_NOT_AVAILABLE, CL_SUCCESS]
    );
}
