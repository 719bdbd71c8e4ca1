//! What buffers and images have in common.

use std::sync::Arc;

use adamant_runtime::{Enqueue, Event, Memory, Result, ensure, error};
use opencl_sys::*;

use super::{Notify, bind};
use crate::ffi::{Address, Handle, Handles, In, Reply, lend, references};

/// The property list of a new object. The core API defines no property.
pub(super) fn no_properties(list: &In<cl_mem_properties>) -> Result<Vec<cl_mem_properties>> {
    let first = list.get();
    ensure!(first.is_none_or(|name| name == 0), CL_INVALID_PROPERTY, "no property is supported");
    Ok(Vec::from_iter(first))
}

pub fn clRetainMemObject(memory: Handle<Memory>) -> Result {
    memory.retain()
}

pub fn clReleaseMemObject(memory: Handle<Memory>) -> Result {
    memory.release()
}

pub fn clSetMemObjectDestructorCallback(
    memory: Arc<Memory>,
    notify: Notify,
    data: Address,
) -> Result {
    memory.on_destroy(bind(notify, lend(&memory), data));
    Ok(())
}

pub fn clGetMemObjectInfo(memory: Arc<Memory>, name: cl_mem_info, reply: Reply) -> Result {
    match name {
        CL_MEM_TYPE => {
            reply.uint(memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.image_type as u32))
        }
        CL_MEM_FLAGS => reply.ulong(memory.flags()),
        CL_MEM_SIZE => reply.size(memory.size),
        CL_MEM_HOST_PTR => reply.size(memory.host_pointer().unwrap_or(0)),
        CL_MEM_MAP_COUNT => reply.uint(memory.map_count()),
        CL_MEM_REFERENCE_COUNT => reply.uint(references(&memory)),
        CL_MEM_CONTEXT => reply.object(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => reply.optional(memory.parent().map(|(parent, _)| parent)),
        CL_MEM_OFFSET => reply.size(memory.parent().map_or(0, |(_, offset)| offset)),
        CL_MEM_USES_SVM_POINTER => reply.bool(memory.uses_shared_memory()),
        CL_MEM_PROPERTIES => reply.list(&memory.properties),
        _ => reply.unknown(name),
    }
}

pub fn clGetPipeInfo(_: Arc<Memory>, _: cl_pipe_info, _: Reply) -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"))
}

pub fn clEnqueueUnmapMemObject(
    command: Enqueue,
    memory: Arc<Memory>,
    mapped: Address,
) -> Result<Arc<Event>> {
    command.unmap(&memory, mapped)
}

pub fn clEnqueueMigrateMemObjects(
    command: Enqueue,
    count: cl_uint,
    objects: Handles<Memory>,
    flags: cl_mem_migration_flags,
) -> Result<Arc<Event>> {
    command.migrate(&objects.get(count)?, flags)
}
