//! Queues, markers and barriers.

use std::sync::Arc;

use adamant_runtime::{Context, Event, Events, LogicalDevice, Queue, Result, ensure, error};
use opencl_sys::*;

use super::pairs;
use crate::ffi::shim::{enqueue, give_event};
use crate::ffi::{Handle, Handles, In, Out, Reply, references};

pub fn clCreateCommandQueue(
    context: Arc<Context>,
    device: Arc<LogicalDevice>,
    properties: cl_command_queue_properties,
) -> Result<Arc<Queue>> {
    Queue::new(&context, &device, properties, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Arc<Context>,
    device: Arc<LogicalDevice>,
    list: In<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let list = list.terminated(2);
    let repeated = |name| error!(CL_INVALID_VALUE, "the property {name:#x} is given twice");
    let (mut properties, mut has_size) = (0, false);
    for (name, value) in pairs(list).map_err(repeated)? {
        match name.try_into() {
            Ok(CL_QUEUE_PROPERTIES) => properties = value,
            Ok(CL_QUEUE_SIZE) => has_size = true,
            _ => return Err(error!(CL_INVALID_VALUE, "{name:#x} is not a queue property")),
        }
    }
    let on_device = properties & CL_QUEUE_ON_DEVICE != 0;
    ensure!(on_device || !has_size, CL_INVALID_VALUE, "only a queue on the device has a size");
    Queue::new(&context, &device, properties, list.to_vec())
}

pub fn clRetainCommandQueue(queue: Handle<Queue>) -> Result {
    queue.retain()
}

pub fn clReleaseCommandQueue(queue: Handle<Queue>) -> Result {
    queue.release()
}

pub fn clSetCommandQueueProperty(
    queue: Arc<Queue>,
    properties: cl_command_queue_properties,
    enable: bool,
    old: Out<cl_command_queue_properties>,
) -> Result {
    old.set(queue.set_properties(properties, enable)?);
    Ok(())
}

pub fn clGetCommandQueueInfo(
    queue: Arc<Queue>,
    name: cl_command_queue_info,
    reply: Reply,
) -> Result {
    match name {
        CL_QUEUE_CONTEXT => reply.object(&queue.context),
        CL_QUEUE_DEVICE => reply.object(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => reply.uint(references(&queue)),
        CL_QUEUE_PROPERTIES => reply.ulong(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => reply.list(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => reply.size(0),
        CL_QUEUE_SIZE => Err(error!(CL_INVALID_COMMAND_QUEUE, "a queue on the host has no size")),
        _ => reply.unknown(name),
    }
}

pub fn clFlush(queue: Arc<Queue>) -> Result {
    queue.flush();
    Ok(())
}

pub fn clFinish(queue: Arc<Queue>) -> Result {
    queue.finish()
}

pub fn clEnqueueMarkerWithWaitList(
    queue: Arc<Queue>,
    count: cl_uint,
    wait_list: Handles<Event>,
    event: Out<cl_event>,
) -> Result {
    give_event(enqueue(&queue, count, wait_list)?.marker(count == 0)?, event);
    Ok(())
}

pub fn clEnqueueBarrierWithWaitList(
    queue: Arc<Queue>,
    count: cl_uint,
    wait_list: Handles<Event>,
    event: Out<cl_event>,
) -> Result {
    give_event(enqueue(&queue, count, wait_list)?.barrier(count == 0)?, event);
    Ok(())
}

pub fn clEnqueueMarker(queue: Arc<Queue>, event: Out<cl_event>) -> Result {
    ensure!(!event.is_null(), CL_INVALID_VALUE, "there is nowhere to put the event");
    give_event(queue.after(Events::new())?.marker(true)?, event);
    Ok(())
}

pub fn clEnqueueBarrier(queue: Arc<Queue>) -> Result {
    queue.after(Events::new())?.barrier(true).map(drop)
}

pub fn clEnqueueWaitForEvents(queue: Arc<Queue>, count: cl_uint, events: Handles<Event>) -> Result {
    ensure!(count > 0, CL_INVALID_VALUE, "there are no events to wait for");
    queue.after(events.get(count)?)?.barrier(false).map(drop)
}
