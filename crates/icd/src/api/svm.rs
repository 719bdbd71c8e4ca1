//! Shared virtual memory.

use std::ffi::c_void;
use std::sync::Arc;

use adamant_runtime::{Context, Enqueue, Event, Result};
use opencl_sys::*;

use super::pattern;
use crate::ffi::{Address, Callback, In, lend};

type Free =
    Callback<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

pub fn clSVMAlloc(
    context: Arc<Context>,
    flags: cl_svm_mem_flags,
    size: u64,
    alignment: cl_uint,
) -> Result<Address> {
    context.allocate_shared(flags, size, alignment.into())
}

pub fn clSVMFree(context: Arc<Context>, address: Address) -> Result {
    context.free_shared(address)
}

pub fn clEnqueueSVMFree(
    command: Enqueue,
    count: cl_uint,
    pointers: In<*mut c_void>,
    free: Option<Free>,
    data: Address,
) -> Result<Arc<Event>> {
    let addresses = pointers.counted(count)?.iter().map(|&pointer| pointer as Address).collect();
    let queue = lend(command.queue()) as Address;
    let instead = free.map(|free| {
        move |addresses: Vec<Address>| {
            let mut pointers = Vec::from_iter(addresses.into_iter().map(|it| it as *mut c_void));
            free.call(queue as cl_command_queue, count, pointers.as_mut_ptr(), data as *mut c_void);
        }
    });
    command.svm_free(addresses, instead)
}

pub fn clEnqueueSVMMemcpy(
    command: Enqueue,
    blocking: bool,
    to: Address,
    from: Address,
    size: u64,
) -> Result<Arc<Event>> {
    command.blocking(blocking).svm_copy(from, to, size)
}

pub fn clEnqueueSVMMemFill(
    command: Enqueue,
    address: Address,
    bytes: In<c_void>,
    length: usize,
    size: u64,
) -> Result<Arc<Event>> {
    command.svm_fill(address, size, pattern(&bytes.cast(), length)?)
}

pub fn clEnqueueSVMMap(
    command: Enqueue,
    blocking: bool,
    flags: cl_map_flags,
    address: Address,
    size: u64,
) -> Result<Arc<Event>> {
    command.blocking(blocking).svm_map(flags, address, size)
}

pub fn clEnqueueSVMUnmap(command: Enqueue, address: Address) -> Result<Arc<Event>> {
    command.svm_unmap(address)
}

pub fn clEnqueueSVMMigrateMem(
    command: Enqueue,
    count: cl_uint,
    pointers: In<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
) -> Result<Arc<Event>> {
    let size = |index: usize| sizes.slice(count as usize).map_or(0, |sizes| sizes[index] as u64);
    let pointers = pointers.counted(count)?.iter().enumerate();
    let ranges: Vec<_> = pointers.map(|(index, &it)| (it as Address, size(index))).collect();
    command.svm_migrate(&ranges, flags)
}
