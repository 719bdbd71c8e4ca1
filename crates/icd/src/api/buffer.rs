//! Buffers.

use std::ffi::c_void;
use std::sync::Arc;

use adamant_runtime::{Context, Enqueue, Event, Memory, Queue, Rectangle, Result, ensure};
use opencl_sys::*;

use super::memory::no_properties;
use super::{pattern, triple};
use crate::ffi::shim::{enqueue, give_event};
use crate::ffi::{Address, Handles, In, Out};

pub fn clCreateBuffer(
    context: Arc<Context>,
    flags: cl_mem_flags,
    size: u64,
    host: Address,
) -> Result<Arc<Memory>> {
    Memory::buffer(&context, flags, size, host, Vec::new())
}

pub fn clCreateBufferWithProperties(
    context: Arc<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: u64,
    host: Address,
) -> Result<Arc<Memory>> {
    Memory::buffer(&context, flags, size, host, no_properties(&properties)?)
}

pub fn clCreateSubBuffer(
    buffer: Arc<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<c_void>,
) -> Result<Arc<Memory>> {
    ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is not a region");
    let region: cl_buffer_region = region.cast().required("the region")?;
    buffer.sub_buffer(flags, region.origin as u64, region.size as u64)
}

pub fn clEnqueueReadBuffer(
    command: Enqueue,
    buffer: Arc<Memory>,
    blocking: bool,
    offset: u64,
    size: u64,
    host: Address,
) -> Result<Arc<Event>> {
    command.blocking(blocking).read_buffer(&buffer, offset, size, host)
}

pub fn clEnqueueWriteBuffer(
    command: Enqueue,
    buffer: Arc<Memory>,
    blocking: bool,
    offset: u64,
    size: u64,
    host: Address,
) -> Result<Arc<Event>> {
    command.blocking(blocking).write_buffer(&buffer, offset, size, host)
}

pub fn clEnqueueCopyBuffer(
    command: Enqueue,
    from: Arc<Memory>,
    to: Arc<Memory>,
    from_offset: u64,
    to_offset: u64,
    size: u64,
) -> Result<Arc<Event>> {
    command.copy_buffer((&from, from_offset), (&to, to_offset), size)
}

pub fn clEnqueueFillBuffer(
    command: Enqueue,
    buffer: Arc<Memory>,
    bytes: In<c_void>,
    length: usize,
    offset: u64,
    size: u64,
) -> Result<Arc<Event>> {
    command.fill_buffer(&buffer, offset, size, pattern(&bytes.cast(), length)?)
}

fn rectangle(origin: In<usize>, row_pitch: u64, slice_pitch: u64) -> Result<Rectangle> {
    Ok(Rectangle { origin: triple(&origin)?, row_pitch, slice_pitch })
}

pub fn clEnqueueReadBufferRect(
    command: Enqueue,
    buffer: Arc<Memory>,
    blocking: bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: u64,
    buffer_slice_pitch: u64,
    host_row_pitch: u64,
    host_slice_pitch: u64,
    host: Address,
) -> Result<Arc<Event>> {
    let from = (&buffer, rectangle(buffer_origin, buffer_row_pitch, buffer_slice_pitch)?);
    let to = (host, rectangle(host_origin, host_row_pitch, host_slice_pitch)?);
    command.blocking(blocking).read_rect(from, to, triple(&region)?)
}

pub fn clEnqueueWriteBufferRect(
    command: Enqueue,
    buffer: Arc<Memory>,
    blocking: bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: u64,
    buffer_slice_pitch: u64,
    host_row_pitch: u64,
    host_slice_pitch: u64,
    host: Address,
) -> Result<Arc<Event>> {
    let from = (host, rectangle(host_origin, host_row_pitch, host_slice_pitch)?);
    let to = (&buffer, rectangle(buffer_origin, buffer_row_pitch, buffer_slice_pitch)?);
    command.blocking(blocking).write_rect(from, to, triple(&region)?)
}

pub fn clEnqueueCopyBufferRect(
    command: Enqueue,
    from: Arc<Memory>,
    to: Arc<Memory>,
    from_origin: In<usize>,
    to_origin: In<usize>,
    region: In<usize>,
    from_row_pitch: u64,
    from_slice_pitch: u64,
    to_row_pitch: u64,
    to_slice_pitch: u64,
) -> Result<Arc<Event>> {
    let from = (&from, rectangle(from_origin, from_row_pitch, from_slice_pitch)?);
    let to = (&to, rectangle(to_origin, to_row_pitch, to_slice_pitch)?);
    command.copy_rect(from, to, triple(&region)?)
}

pub fn clEnqueueMapBuffer(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    blocking: bool,
    flags: cl_map_flags,
    offset: u64,
    size: u64,
    count: cl_uint,
    wait_list: Handles<Event>,
    event: Out<cl_event>,
) -> Result<Address> {
    let command = enqueue(&queue, count, wait_list)?.blocking(blocking);
    let (address, mapped) = command.map_buffer(&buffer, flags, offset, size)?;
    give_event(mapped, event);
    Ok(address)
}
