//! Null and mistyped handles, in every place where an entry point takes one.

use std::mem::{offset_of, transmute};
use std::ptr::{null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::api_support::{ADAMANT, Session, device};
use crate::{COUNT, alone, count_to, make, query};

/// The entry points that have each list of arguments. A capital is a handle of [`KINDS`], and its
/// small letter an array of one. `w` is a wait list, `r` receives the error code, `1` is one, and `.`
/// and all that follows the list are zero.
macro_rules! signatures {
    ($($signature:literal $($name:ident)+,)*) => {
        [$($((stringify!($name), offset_of!(cl_icd_dispatch, $name), $signature),)+)*]
    };
}

const ENTRY_POINTS: &[(&str, usize, &str)] = &signatures! {
    "P" clGetPlatformInfo clGetDeviceIDs clUnloadPlatformCompiler,
    "D" clGetDeviceInfo clCreateSubDevices clRetainDevice clReleaseDevice clGetDeviceAndHostTimer
        clGetHostTimer,
    ".1d..r" clCreateContext,
    "C" clRetainContext clReleaseContext clGetContextInfo clSetContextDestructorCallback
        clGetSupportedImageFormats,
    "CD.r" clCreateCommandQueue clCreateCommandQueueWithProperties,
    "Cr" clCreateUserEvent,
    "C.r" clCreateSamplerWithProperties,
    "C...r" clCreateBuffer clCreateSampler clCreateProgramWithSource,
    "C....r" clCreateBufferWithProperties clCreateImage,
    "C.....r" clCreateImageWithProperties,
    "C......r" clCreateImage2D,
    "C........r" clCreateImage3D,
    "C1d...r" clCreateProgramWithBinary,
    "C1d.r" clCreateProgramWithBuiltInKernels,
    "C1d.1g..r" clLinkProgram,
    "Q" clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty
        clFlush clFinish clEnqueueMarker clEnqueueBarrier,
    "Q1e" clEnqueueWaitForEvents,
    "Q1w" clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList,
    "Q.1w" clEnqueueSVMUnmap,
    "Q....1w" clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
        clEnqueueSVMMigrateMem,
    "Q......1w" clEnqueueNativeKernel,
    "Q1m.1w" clEnqueueMigrateMemObjects,
    "QM.1w" clEnqueueUnmapMemObject,
    "QM...1w" clEnqueueFillImage,
    "QM....1w" clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueFillBuffer,
    "QM....1w.r" clEnqueueMapBuffer,
    "QM......1w" clEnqueueReadImage clEnqueueWriteImage,
    "QM......1w.r" clEnqueueMapImage,
    "QM.........1w" clEnqueueReadBufferRect clEnqueueWriteBufferRect,
    "QMM...1w" clEnqueueCopyBuffer clEnqueueCopyImage clEnqueueCopyImageToBuffer
        clEnqueueCopyBufferToImage,
    "QMM.......1w" clEnqueueCopyBufferRect,
    "QK1w" clEnqueueTask,
    "QK....1w" clEnqueueNDRangeKernel,
    "E" clRetainEvent clReleaseEvent clGetEventInfo clGetEventProfilingInfo clSetUserEventStatus
        clSetEventCallback,
    "1e" clWaitForEvents,
    "M" clRetainMemObject clReleaseMemObject clGetMemObjectInfo clGetImageInfo clGetPipeInfo
        clSetMemObjectDestructorCallback,
    "M...r" clCreateSubBuffer,
    "S" clRetainSampler clReleaseSampler clGetSamplerInfo,
    "G" clRetainProgram clReleaseProgram clGetProgramInfo clCreateKernelsInProgram,
    "GD" clGetProgramBuildInfo,
    "G1d" clBuildProgram clCompileProgram,
    "G.r" clCreateKernel,
    "K" clRetainKernel clReleaseKernel clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo
        clGetKernelInfo clGetKernelArgInfo,
    "Kr" clCloneKernel,
    "KD" clGetKernelWorkGroupInfo clGetKernelSubGroupInfo clGetKernelSubGroupInfoKHR,
};

const KINDS: [(char, cl_int); 9] = [
    ('P', CL_INVALID_PLATFORM),
    ('D', CL_INVALID_DEVICE),
    ('C', CL_INVALID_CONTEXT),
    ('Q', CL_INVALID_COMMAND_QUEUE),
    ('E', CL_INVALID_EVENT),
    ('M', CL_INVALID_MEM_OBJECT),
    ('S', CL_INVALID_SAMPLER),
    ('G', CL_INVALID_PROGRAM),
    ('K', CL_INVALID_KERNEL),
];

/// One live object of each of [`KINDS`].
fn objects() -> [usize; 9] {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    let kernel = session.kernel(COUNT, "", buffer);
    let sampler = make!(clCreateSampler(session.context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
    [
        ADAMANT.platform,
        device() as usize,
        session.context as usize,
        session.queue as usize,
        session.launch(kernel, 1, 1) as usize,
        buffer as usize,
        sampler.unwrap() as usize,
        query!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))[0],
        kernel as usize,
    ]
}

fn kind_of(letter: char) -> Option<usize> {
    let letter = if letter == 'w' { 'E' } else { letter.to_ascii_uppercase() };
    KINDS.iter().position(|&(kind, _)| kind == letter)
}

fn call_slot(offset: usize, arguments: [usize; 14]) -> cl_int {
    type W = usize;
    type Any = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> cl_int;
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = arguments;
    // SAFETY: every slot holds a function whose arguments are each passed as one word, and the
    // calling convention lets it ignore those that it does not have.
    unsafe {
        let slots: [Any; 150] = transmute(*ADAMANT.table);
        slots[offset / size_of::<Any>()](a, b, c, d, e, f, g, h, i, j, k, l, m, n)
    }
}

/// The error code of a call with these handles, one for each letter.
fn error_of(offset: usize, signature: &str, handles: &[usize]) -> cl_int {
    let (mut arguments, mut status) = ([0; 14], CL_SUCCESS);
    for ((argument, letter), handle) in arguments.iter_mut().zip(signature.chars()).zip(handles) {
        *argument = match letter {
            '.' => 0,
            '1' => 1,
            'r' => (&raw mut status).expose_provenance(),
            'a'..='z' => std::ptr::from_ref(handle).expose_provenance(),
            _ => *handle,
        };
    }
    let returned = call_slot(offset, arguments);
    if signature.contains('r') { status } else { returned }
}

#[test]
fn each_bad_handle_gets_the_error_of_the_type_that_was_wanted() {
    let (objects, mut wrong) = (objects(), Vec::new());
    for &(name, offset, signature) in ENTRY_POINTS {
        let good = |letter| kind_of(letter).map_or(0, |kind| objects[kind]);
        for (position, letter) in signature.chars().enumerate() {
            let Some(kind) = kind_of(letter) else { continue };
            let expected = if letter == 'w' { CL_INVALID_EVENT_WAIT_LIST } else { KINDS[kind].1 };
            // Where there is only one to choose from, null may stand for it.
            let null =
                (letter != 'P' && signature != "KD" || position == 0 && letter == 'K').then_some(0);
            let others = objects.into_iter().filter(|&other| other != objects[kind]);
            for bad in others.chain(null).chain([objects[kind] + 1]) {
                let mut handles: Vec<_> = signature.chars().map(good).collect();
                handles[position] = bad;
                let error = error_of(offset, signature, &handles);
                wrong.extend((error != expected).then(|| format!("{name} {position}: {error}")));
            }
        }
    }
    wrong.dedup();
    assert_eq!(wrong, [""; 0]);
}

/// This reaches the entry points that return no error, and those of absent extensions.
#[test]
fn every_slot_survives_any_object_followed_by_nulls() {
    alone(&[], || {
        for offset in (0..size_of::<cl_icd_dispatch>()).step_by(size_of::<usize>()) {
            let listed = ENTRY_POINTS.iter().find(|entry| entry.1 == offset);
            let starts_with_handle =
                listed.is_none_or(|entry| entry.2.starts_with(char::is_uppercase));
            let firsts = if starts_with_handle { objects().to_vec() } else { Vec::new() };
            for first in firsts.into_iter().chain([0]) {
                call_slot(offset, std::array::from_fn(|index| if index == 0 { first } else { 0 }));
            }
        }
        count_to(16);
    });
}

#[test]
fn a_damaged_binary_is_refused_and_a_whole_one_runs() {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    let program =
        query!(usize, clGetKernelInfo(session.kernel(COUNT, "", buffer), CL_KERNEL_PROGRAM));
    let (program, size) = (program[0] as cl_program, size_of::<usize>());
    let mut binary =
        vec![0_u8; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))[0]];
    let mut start = binary.as_mut_ptr();
    crate::ok!(clGetProgramInfo(
        program,
        CL_PROGRAM_BINARIES,
        size,
        (&raw mut start).cast(),
        null_mut()
    ));

    let load = |bytes: &[u8]| {
        let (context, mut start) = (session.context, bytes.as_ptr());
        make!(clCreateProgramWithBinary(
            context,
            1,
            &device(),
            &bytes.len(),
            &mut start,
            null_mut()
        ))
    };
    for index in 1..binary.len() {
        let mut changed = binary.clone();
        changed[index] ^= 0x10;
        assert_eq!([load(&changed), load(&binary[..index])], [Err(CL_INVALID_BINARY); 2]);
    }
    let program = load(&binary).unwrap();
    crate::ok!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
    let kernel = make!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    crate::ok!(clSetKernelArg(kernel, 0, size, crate::api_support::untyped(&buffer)));
    session.launch(kernel, 32, 16);
    assert_eq!(session.read(buffer), [32]);
}
