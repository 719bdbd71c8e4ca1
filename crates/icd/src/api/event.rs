//! Events.

use std::ffi::c_void;
use std::sync::Arc;

use adamant_runtime::{Context, Event, Result, Timestamps};
use opencl_sys::*;

use crate::ffi::{Address, Callback, Handle, Handles, Reply, lend, references};

pub fn clCreateUserEvent(context: Arc<Context>) -> Result<Arc<Event>> {
    Ok(Event::user(&context))
}

pub fn clSetUserEventStatus(event: Arc<Event>, status: cl_int) -> Result {
    event.set_user_status(status)
}

pub fn clRetainEvent(event: Handle<Event>) -> Result {
    event.retain()
}

pub fn clReleaseEvent(event: Handle<Event>) -> Result {
    event.release()
}

pub fn clWaitForEvents(count: cl_uint, events: Handles<Event>) -> Result {
    Event::wait_for_all(&events.get(count)?)
}

pub fn clSetEventCallback(
    event: Arc<Event>,
    trigger: cl_int,
    notify: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    data: Address,
) -> Result {
    // Whoever changes the status keeps the event alive meanwhile.
    let handle = lend(&event) as Address;
    event.on_status(trigger, move |status| {
        notify.call(handle as cl_event, status, data as *mut c_void)
    })
}

pub fn clGetEventInfo(event: Arc<Event>, name: cl_event_info, reply: Reply) -> Result {
    match name {
        CL_EVENT_COMMAND_QUEUE => reply.optional(event.queue()),
        CL_EVENT_CONTEXT => reply.object(event.context()),
        CL_EVENT_COMMAND_TYPE => reply.uint(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => reply.int(event.poll()),
        CL_EVENT_REFERENCE_COUNT => reply.uint(references(&event)),
        _ => reply.unknown(name),
    }
}

pub fn clGetEventProfilingInfo(event: Arc<Event>, name: cl_profiling_info, reply: Reply) -> Result {
    let Timestamps { queued, started, ended } = event.timestamps()?;
    match name {
        CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => reply.ulong(queued),
        CL_PROFILING_COMMAND_START => reply.ulong(started),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => reply.ulong(ended),
        _ => reply.unknown(name),
    }
}
