//! Many threads on the same objects.

use std::ptr::{null, null_mut};
use std::thread;

use opencl_sys::*;

use crate::api_support::{Session, untyped};
use crate::{COUNT, alone, call, make, ok, query};

const THREADS: usize = 16;

fn on_threads(body: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for index in 0..THREADS {
            let body = &body;
            scope.spawn(move || body(index));
        }
    });
}

/// The kernel turns hot on the way, so its code is replaced under the threads as well.
#[test]
fn threads_share_a_queue_a_kernel_a_buffer_and_events() {
    const ROUNDS: usize = 60;
    alone(&[], || {
        let session = Session::new();
        let buffer = session.buffer(&[0]);
        let kernel = session.kernel(COUNT, "", buffer);
        let shared = [session.context, session.queue, buffer, kernel].map(|handle| handle as usize);
        on_threads(|index| {
            let [context, queue, buffer, kernel] = shared.map(|handle| handle as cl_mem);
            let (session, own) = (Session { context, queue }, Session::in_context(context));
            for round in 0..ROUNDS {
                ok!(clRetainMemObject(buffer));
                let copy = make!(clCloneKernel(kernel)).unwrap();
                ok!(clSetKernelArg(copy, 0, size_of::<cl_mem>(), untyped(&buffer)));
                let gate = make!(clCreateUserEvent(context)).unwrap();
                ok!(clEnqueueBarrierWithWaitList(queue, 1, &gate, null_mut()));
                let events =
                    [session.launch(kernel, 64, 1 << (index % 5)), own.launch(copy, 64, 16)];
                ok!(clReleaseKernel(copy));
                ok!(clSetUserEventStatus(gate, CL_COMPLETE));
                if round % 3 == 0 {
                    ok!(clWaitForEvents(2, events.as_ptr()));
                }
                for event in events.into_iter().chain([gate]) {
                    ok!(clReleaseEvent(event));
                }
                ok!(clReleaseMemObject(buffer));
            }
            ok!(clFinish(own.queue));
        });
        assert_eq!(session.read(buffer), [(THREADS * ROUNDS * 128) as u32]);
        assert_eq!(query!(u32, clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT)), [1]);
    });
}

/// A build may be refused while another is under way, or while the program has kernels.
#[test]
fn threads_build_one_program_while_others_make_its_kernels() {
    let program = Session::new().program(COUNT) as usize;
    on_threads(|_| {
        let program = program as cl_program;
        for _ in 0..10 {
            let built = call!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
            assert!([CL_SUCCESS, CL_INVALID_OPERATION].contains(&built), "{built}");
            match make!(clCreateKernel(program, c"k".as_ptr())) {
                Ok(kernel) => ok!(clReleaseKernel(kernel)),
                Err(error) => assert_eq!(error, CL_INVALID_PROGRAM_EXECUTABLE),
            }
        }
    });
    assert!(make!(clCreateKernel(program as cl_program, c"k".as_ptr())).is_ok());
}
