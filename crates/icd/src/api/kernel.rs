//! Kernels and launches.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adamant_ir::{Access, ArgKind, Space};
use adamant_runtime::{
    Enqueue, Event, Kernel, LaunchSize, LogicalDevice, Memory, Program, Queue, Result, ensure,
    error,
};
use opencl_sys::*;
use smallvec::{SmallVec, smallvec};

use crate::ffi::{Address, Callback, Handle, Handles, In, Out, Reply, give, references};

pub fn clCreateKernel(program: Arc<Program>, name: Option<String>) -> Result<Arc<Kernel>> {
    Kernel::new(&program, &name.ok_or_else(|| error!(CL_INVALID_VALUE, "the name is null"))?)
}

pub fn clCreateKernelsInProgram(
    program: Arc<Program>,
    room: cl_uint,
    kernels: Out<cl_kernel>,
    count: Out<cl_uint>,
) -> Result {
    let names = program.kernel_names()?;
    let total = names.len();
    if !kernels.is_null() {
        ensure!(total <= room as usize, CL_INVALID_VALUE, "{total} kernels have room for {room}");
        let made =
            names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<Vec<_>>>()?;
        kernels.set_all(&Vec::from_iter(made.into_iter().map(give)));
    }
    count.set(total as cl_uint);
    Ok(())
}

pub fn clCloneKernel(kernel: Arc<Kernel>) -> Result<Arc<Kernel>> {
    kernel.duplicate()
}

pub fn clRetainKernel(kernel: Handle<Kernel>) -> Result {
    kernel.retain()
}

pub fn clReleaseKernel(kernel: Handle<Kernel>) -> Result {
    kernel.release()
}

pub fn clSetKernelArg(kernel: Arc<Kernel>, index: cl_uint, size: u64, value: In<c_void>) -> Result {
    let kind = kernel.parameter(index)?.kind;
    let invalid = |why| error!(CL_INVALID_ARG_VALUE, "{} {why}", kernel.describe(index));
    let (value, handle) = (value.cast::<u8>(), value.cast::<*mut c_void>());
    if kind == ArgKind::Pointer(Space::Local) && !value.is_null() {
        return Err(invalid("is local, so its value must be null"));
    }
    // Until the size is known to be right, the value may be too short to read.
    kernel.check_argument_size(index, size)?;
    match kind {
        ArgKind::Pointer(Space::Local) => kernel.set_local(index, size),
        ArgKind::Pointer(_) if handle.get().is_none_or(|it| it.is_null()) => {
            kernel.set_pointer(index, 0)
        }
        ArgKind::Pointer(_) | ArgKind::Image(..) => {
            kernel.set_memory(index, &handle.handle(|it| it).get()?)
        }
        ArgKind::Sampler => kernel.set_sampler(index, &*handle.handle(|it| it).get()?),
        ArgKind::Scalar(_) | ArgKind::Bytes { .. } => {
            kernel.set_value(index, value.slice(size as usize).ok_or_else(|| invalid("is null"))?)
        }
    }
}

pub fn clSetKernelArgSVMPointer(kernel: Arc<Kernel>, index: cl_uint, address: Address) -> Result {
    kernel.set_pointer(index, address)
}

/// A kernel can reach all of its context's shared memory, so there is nothing to record.
pub fn clSetKernelExecInfo(
    _: Arc<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result {
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            let whole = size.is_multiple_of(size_of::<*const c_void>());
            let present = size == 0 || !value.is_null();
            ensure!(whole && present, CL_INVALID_VALUE, "the value is not an array of pointers");
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "the value is not a cl_bool");
            let wanted: cl_bool = value.cast().required("the value")?;
            ensure!(wanted == CL_FALSE, CL_INVALID_OPERATION, "system SVM is not supported");
        }
        _ => return Err(error!(CL_INVALID_VALUE, "{name:#x} is not known")),
    }
    Ok(())
}

pub fn clGetKernelInfo(kernel: Arc<Kernel>, name: cl_kernel_info, reply: Reply) -> Result {
    let signature = kernel.signature();
    match name {
        CL_KERNEL_FUNCTION_NAME => reply.text(&signature.name),
        CL_KERNEL_NUM_ARGS => reply.uint(signature.args.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => reply.uint(references(&kernel)),
        CL_KERNEL_CONTEXT => reply.object(&kernel.program.context),
        CL_KERNEL_PROGRAM => reply.object(&kernel.program),
        CL_KERNEL_ATTRIBUTES => reply.text(&signature.attributes),
        _ => reply.unknown(name),
    }
}

pub fn clGetKernelArgInfo(
    kernel: Arc<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    reply: Reply,
) -> Result {
    let parameter = kernel.parameter(index)?;
    ensure!(
        !kernel.program.hides_arguments.load(Relaxed),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was built without -cl-kernel-arg-info"
    );
    match name {
        CL_KERNEL_ARG_NAME => reply.text(&parameter.name),
        CL_KERNEL_ARG_TYPE_NAME => reply.text(&parameter.type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => reply.uint(match parameter.kind {
            ArgKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Pointer(_) | ArgKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => reply.uint(match parameter.kind {
            ArgKind::Image(_, Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image(_, Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image(_, Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => reply.ulong(u64::from(
            u32::from(parameter.is_const) * CL_KERNEL_ARG_TYPE_CONST
                + u32::from(parameter.is_restrict) * CL_KERNEL_ARG_TYPE_RESTRICT
                + u32::from(parameter.is_volatile) * CL_KERNEL_ARG_TYPE_VOLATILE,
        )),
        _ => reply.unknown(name),
    }
}

/// A query may leave out the device if the kernel has only one.
fn chosen_device(
    kernel: &Kernel,
    device: Option<Arc<LogicalDevice>>,
) -> Result<Arc<LogicalDevice>> {
    match (device, &kernel.program.devices[..]) {
        (Some(device), _) => Ok(device),
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(error!(CL_INVALID_DEVICE, "the kernel has several devices, so name one")),
    }
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Arc<Kernel>,
    device: Option<Arc<LogicalDevice>>,
    name: cl_kernel_work_group_info,
    reply: Reply,
) -> Result {
    let info = kernel.info(&*chosen_device(&kernel, device)?)?;
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => reply.size(info.max_group_size),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            reply.sizes(kernel.signature().required_local_size.unwrap_or_default().map(u64::from))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(info.preferred_group_multiple),
        CL_KERNEL_LOCAL_MEM_SIZE => reply.ulong(info.local_bytes),
        CL_KERNEL_PRIVATE_MEM_SIZE => reply.ulong(info.private_bytes),
        _ => reply.unknown(name),
    }
}

pub fn clGetKernelSubGroupInfo(
    kernel: Arc<Kernel>,
    device: Option<Arc<LogicalDevice>>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    reply: Reply,
) -> Result {
    let device = chosen_device(&kernel, device)?;
    let limit = kernel.info(&device)?.max_group_size;
    let width = u64::from(device.description().sub_group_size);
    // How many `size_t` there are in this many bytes, which must be between one and `most`.
    let words = |bytes: usize, most: usize| {
        let count = bytes / size_of::<usize>();
        let valid = bytes.is_multiple_of(size_of::<usize>()) && (1..=most).contains(&count);
        ensure!(valid, CL_INVALID_VALUE, "{bytes} bytes are not between 1 and {most} sizes");
        Ok(count)
    };
    let product = |most| -> Result<u64> {
        let sizes = sizes(&input.cast(), words(input_size, most)?);
        let sizes = sizes.ok_or_else(|| error!(CL_INVALID_VALUE, "the input is null"))?;
        Ok(sizes.into_iter().fold(1, u64::saturating_mul))
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => reply.size(product(3)?.min(width)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => reply.size(product(3)?.div_ceil(width)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let dimensions = if reply.room == 0 { 3 } else { words(reply.room, 3)? };
            let items = product(1)?.saturating_mul(width);
            let required = kernel.signature().required_local_size.map(|size| size.map(u64::from));
            let local = required.unwrap_or([items, 1, 1]);
            let possible = (1..=limit).contains(&items)
                && local[..dimensions].iter().product::<u64>() == items;
            reply.list(&local.map(|size| if possible { size as usize } else { 0 })[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => reply.size(limit.div_ceil(width)),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
            reply.size(kernel.signature().required_sub_groups.unwrap_or(0).into())
        }
        _ => reply.unknown(name),
    }
}

fn sizes(list: &In<usize>, count: usize) -> Option<SmallVec<[u64; 3]>> {
    Some(list.slice(count)?.iter().map(|&size| size as u64).collect())
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Arc<Queue>,
    kernel: Arc<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggestion: Out<usize>,
) -> Result {
    LaunchSize::check_dimensions(dimensions)?;
    let [offset, global] = [offset, global].map(|it| sizes(&it, dimensions as usize));
    let global = global.unwrap_or(smallvec![0]);
    let size = LaunchSize { offset: offset.as_deref(), global: &global, local: None };
    let local = kernel.suggest_local_size(&queue, size)?;
    ensure!(!suggestion.is_null(), CL_INVALID_VALUE, "the output is null");
    suggestion.set_all(&local.map(|size| size as usize)[..dimensions as usize]);
    Ok(())
}

pub fn clEnqueueNDRangeKernel(
    command: Enqueue,
    kernel: Arc<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<Arc<Event>> {
    LaunchSize::check_dimensions(dimensions)?;
    let [offset, global, local] = [offset, global, local].map(|it| sizes(&it, dimensions as usize));
    let global = global.unwrap_or(smallvec![0]);
    command.launch(
        &kernel,
        LaunchSize { offset: offset.as_deref(), global: &global, local: local.as_deref() },
    )
}

pub fn clEnqueueTask(command: Enqueue, kernel: Arc<Kernel>) -> Result<Arc<Event>> {
    command.task(&kernel)
}

pub fn clEnqueueNativeKernel(
    command: Enqueue,
    function: Callback<unsafe extern "C" fn(*mut c_void)>,
    block: In<c_void>,
    size: usize,
    count: cl_uint,
    buffers: Handles<Memory>,
    places: In<*const c_void>,
) -> Result<Arc<Event>> {
    let block = block.cast::<u8>();
    ensure!(
        block.is_null() == (size == 0),
        CL_INVALID_VALUE,
        "the arguments disagree with their size"
    );
    let original = block.slice(size).unwrap_or(&[]);
    let offset = |&place: &*const c_void| {
        let offset = place.addr().wrapping_sub(original.as_ptr().addr());
        let inside = offset.saturating_add(size_of::<usize>()) <= size;
        ensure!(inside, CL_INVALID_VALUE, "a buffer's place is outside the arguments");
        Ok(offset)
    };
    let offsets = places.counted(count)?.iter().map(offset).collect::<Result<Vec<_>>>()?;
    command.native_kernel(&buffers.get(count)?, |addresses| {
        let mut bytes = original.to_vec();
        for (offset, address) in offsets.into_iter().zip(addresses) {
            bytes[offset..][..size_of::<usize>()]
                .copy_from_slice(&(address as usize).to_ne_bytes());
        }
        // In words, to be aligned for any member of the application's struct.
        bytes.resize(size.next_multiple_of(size_of::<u128>()), 0);
        let mut words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u128::from_ne_bytes(it)));
        move || {
            function.call(if size == 0 { std::ptr::null_mut() } else { words.as_mut_ptr().cast() })
        }
    })
}
