//! Programs.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adamant_runtime::{Binary, Context, LogicalDevice, Program, Result, ensure, error};
use opencl_sys::*;

use super::{Notify, bind, check_user_data};
use crate::ffi::{Address, Handle, Handles, In, Out, Reply, give, lend, references};

pub fn clCreateProgramWithSource(
    context: Arc<Context>,
    count: cl_uint,
    strings: In<*const c_char>,
    lengths: In<usize>,
) -> Result<Arc<Program>> {
    ensure!(count > 0, CL_INVALID_VALUE, "there are no strings");
    let mut source = Vec::new();
    for (index, string) in strings.pointers(count)?.iter().enumerate() {
        let mut text = string.text(lengths.slice(count as usize).map_or(0, |all| all[index]))?;
        // A length taken with `sizeof` counts the terminator.
        while let [rest @ .., 0] = text {
            text = rest;
        }
        let has_room = source.try_reserve(text.len()).is_ok();
        ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "there is no room for a copy of the source");
        source.extend_from_slice(text);
    }
    Ok(Program::from_source(&context, source))
}

pub fn clCreateProgramWithIL(
    context: Arc<Context>,
    il: In<c_void>,
    length: usize,
) -> Result<Arc<Program>> {
    Program::from_il(&context, il.cast().slice(length).unwrap_or(&[]))
}

pub fn clSetProgramSpecializationConstant(
    program: Arc<Program>,
    id: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result {
    let value = value.cast();
    program.specialise(id, size, || value.slice(size))
}

pub fn clCreateProgramWithBinary(
    context: Arc<Context>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    lengths: In<usize>,
    binaries: In<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    ensure!(count > 0, CL_INVALID_VALUE, "there are no devices");
    let devices = devices.get(count)?;
    let parse = |(bytes, &length): (In<u8>, _)| Binary::parse(bytes.slice(length).unwrap_or(&[]));
    let parsed = Vec::from_iter(
        binaries.pointers(count)?.into_iter().zip(lengths.counted(count)?).map(parse),
    );
    let status =
        |binary: &Result<_>| binary.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS);
    statuses.set_all(&Vec::from_iter(parsed.iter().map(status)));
    let binaries = parsed.into_iter().collect::<Result<Vec<_>>>()?;
    Program::from_binaries(&context, devices.into_iter().zip(binaries).collect())
}

pub fn clCreateProgramWithBuiltInKernels(
    _: Arc<Context>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    _names: Option<String>,
) -> Result<Arc<Program>> {
    devices.get(count)?;
    Err(error!(CL_INVALID_VALUE, "no device has built-in kernels"))
}

pub fn clRetainProgram(program: Handle<Program>) -> Result {
    program.retain()
}

pub fn clReleaseProgram(program: Handle<Program>) -> Result {
    program.release()
}

/// Calls the application back if a build took place, whether or not it succeeded.
fn announce(
    outcome: Result,
    program: &Arc<Program>,
    notify: Option<Notify>,
    data: Address,
) -> Result {
    let failures = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    let took_place = outcome.as_ref().err().is_none_or(|error| failures.contains(&error.code));
    if let Some(notify) = notify.filter(|_| took_place) {
        bind(notify, lend(program), data)();
    }
    outcome
}

pub fn clBuildProgram(
    program: Arc<Program>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    options: Option<String>,
    notify: Option<Notify>,
    data: Address,
) -> Result {
    check_user_data(&notify, data)?;
    let built = program.build(&devices.get(count)?, options.as_deref().unwrap_or_default());
    if built.is_ok() && program.source().is_some() {
        // Programs that give no options at all get the information from other platforms too.
        let hides = options.is_some_and(|options| !options.contains("-cl-kernel-arg-info"));
        program.hides_arguments.store(hides, Relaxed);
    }
    announce(built, &program, notify, data)
}

pub fn clCompileProgram(
    program: Arc<Program>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    options: Option<String>,
    header_count: cl_uint,
    headers: Handles<Program>,
    header_names: In<*const c_char>,
    notify: Option<Notify>,
    data: Address,
) -> Result {
    check_user_data(&notify, data)?;
    let mut named = Vec::new();
    if program.il().is_none() {
        for (name, header) in
            header_names.pointers(header_count)?.iter().zip(headers.get(header_count)?)
        {
            named.push((String::from_utf8_lossy(name.text(0)?).into_owned(), header));
        }
    }
    let outcome = program.compile(&devices.get(count)?, &options.unwrap_or_default(), &named);
    announce(outcome, &program, notify, data)
}

pub fn clLinkProgram(
    context: Arc<Context>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    options: Option<String>,
    input_count: cl_uint,
    inputs: Handles<Program>,
    notify: Option<Notify>,
    data: Address,
) -> Result<(cl_program, Result)> {
    check_user_data(&notify, data)?;
    let (devices, inputs) = (devices.get(count)?, inputs.get(input_count)?);
    let (program, outcome) =
        Program::link(&context, &devices, &options.unwrap_or_default(), &inputs)?;
    Ok((give(program.clone()), announce(outcome, &program, notify, data)))
}

pub fn clGetProgramInfo(program: Arc<Program>, name: cl_program_info, reply: Reply) -> Result {
    match name {
        CL_PROGRAM_REFERENCE_COUNT => reply.uint(references(&program)),
        CL_PROGRAM_CONTEXT => reply.object(&program.context),
        CL_PROGRAM_NUM_DEVICES => reply.uint(program.devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => reply.objects(&program.devices),
        CL_PROGRAM_SOURCE => reply.text(program.source().unwrap_or(&[])),
        CL_PROGRAM_IL => reply.list(program.il().unwrap_or(&[])),
        CL_PROGRAM_BINARY_SIZES => {
            reply.list(&Vec::from_iter(contents(&program.binaries()).iter().map(|it| it.len())))
        }
        CL_PROGRAM_BINARIES => reply.scatter(&contents(&program.binaries())),
        CL_PROGRAM_NUM_KERNELS => reply.size(program.kernel_names()?.len() as u64),
        CL_PROGRAM_KERNEL_NAMES => reply.text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.kernel_names().and_then(|_| reply.bool(false))
        }
        _ => reply.unknown(name),
    }
}

fn contents(binaries: &[Option<Arc<Binary>>]) -> Vec<&[u8]> {
    binaries.iter().map(|binary| binary.as_deref().map_or(&[][..], Binary::bytes)).collect()
}

pub fn clGetProgramBuildInfo(
    program: Arc<Program>,
    device: Arc<LogicalDevice>,
    name: cl_program_build_info,
    reply: Reply,
) -> Result {
    let report = program.report(&device)?;
    match name {
        CL_PROGRAM_BUILD_STATUS => reply.int(report.status),
        CL_PROGRAM_BUILD_OPTIONS => reply.text(report.options),
        CL_PROGRAM_BUILD_LOG => reply.text(report.log),
        CL_PROGRAM_BINARY_TYPE => reply.uint(report.binary_type),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => reply.size(report.global_variable_bytes),
        _ => reply.unknown(name),
    }
}
