//! Contexts.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use adamant_runtime::{Context, Error, LogicalDevice, Result, ensure, error, log};
use opencl_sys::*;

use super::{Notify, bind, check_user_data, pairs};
use crate::ffi::{Address, Callback, Handle, Handles, In, Reply, lend, references};
use crate::process::PLATFORM;

type Listener = Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: Handles<LogicalDevice>,
    listener: Option<Listener>,
    data: Address,
) -> Result<Arc<Context>> {
    create(properties, listener, data, || Ok(devices.get(count)?.into_vec()))
}

pub fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    listener: Option<Listener>,
    data: Address,
) -> Result<Arc<Context>> {
    create(properties, listener, data, || PLATFORM.devices(types))
}

fn create(
    properties: In<cl_context_properties>,
    listener: Option<Listener>,
    data: Address,
    devices: impl FnOnce() -> Result<Vec<Arc<LogicalDevice>>>,
) -> Result<Arc<Context>> {
    let properties = properties.terminated(2);
    let repeated = |name| error!(CL_INVALID_PROPERTY, "the property {name:#x} is given twice");
    for (name, value) in pairs(properties).map_err(repeated)? {
        match (name, value) {
            (CL_CONTEXT_PLATFORM, _) => {
                let ours = value == lend(&PLATFORM) as isize;
                ensure!(ours, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is not Adamant's platform");
            }
            (CL_CONTEXT_INTEROP_USER_SYNC, 0 | 1) => {}
            _ => {
                return Err(error!(CL_INVALID_PROPERTY, "{name:#x} = {value:#x} is not supported"));
            }
        }
    }
    check_user_data(&listener, data)?;
    let report = move |failure: &Error| {
        log::explain("a command failed", failure);
        if let Some(listener) = listener {
            let message = format!("{failure}\0");
            listener.call(message.as_ptr().cast(), std::ptr::null(), 0, data as *mut c_void);
        }
    };
    Context::new(&devices()?, properties.to_vec(), Box::new(report))
}

pub fn clRetainContext(context: Handle<Context>) -> Result {
    context.retain()
}

pub fn clReleaseContext(context: Handle<Context>) -> Result {
    context.release()
}

pub fn clSetContextDestructorCallback(
    context: Arc<Context>,
    notify: Notify,
    data: Address,
) -> Result {
    context.on_destroy(bind(notify, lend(&context), data));
    Ok(())
}

pub fn clGetContextInfo(context: Arc<Context>, name: cl_context_info, reply: Reply) -> Result {
    match name {
        CL_CONTEXT_REFERENCE_COUNT => reply.uint(references(&context)),
        CL_CONTEXT_NUM_DEVICES => reply.uint(context.devices().len() as cl_uint),
        CL_CONTEXT_DEVICES => reply.objects(context.devices()),
        CL_CONTEXT_PROPERTIES => reply.list(&context.properties),
        _ => reply.unknown(name),
    }
}
