//! Calling OpenCL through a table of its functions: the ICD loader's, a layer's or a platform's own.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::{mem, ptr};

pub use cl3::error_codes::ClError;
use opencl_sys::*;

use crate::Device;

pub type Api = cl_icd::cl_icd_dispatch;

/// A `clGet…Info` function.
pub type Query =
    Option<unsafe extern "C" fn(*mut c_void, cl_uint, usize, *mut c_void, *mut usize) -> cl_int>;

type Release = Option<unsafe extern "C" fn(*mut c_void) -> cl_int>;

/// The functions of the system's ICD loader that running a case takes, if there is a loader.
pub(crate) fn loader() -> Option<Api> {
    // SAFETY: the loader's initialisers do nothing until it is called. It is never unloaded.
    let library = Box::leak(Box::new(unsafe { libloading::Library::new("libOpenCL.so.1") }.ok()?));
    // SAFETY: every slot is a pointer that may be null.
    let mut api: Api = unsafe { mem::zeroed() };
    macro_rules! look_up {
        ($($name:ident)*) => {$(
            // SAFETY: the slot has the type of the function of its name.
            api.$name = unsafe { library.get(stringify!($name)) }.ok().map(|function| *function);
        )*};
    }
    look_up! {
        clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo
        clCreateContext clReleaseContext clCreateCommandQueue clReleaseCommandQueue clFinish
        clCreateProgramWithSource clBuildProgram clGetProgramInfo clGetProgramBuildInfo
        clReleaseProgram clCreateKernel clCreateKernelsInProgram clGetKernelInfo
        clGetKernelWorkGroupInfo clSetKernelArg clReleaseKernel
        clCreateBuffer clCreateSubBuffer clCreateImage clReleaseMemObject
        clCreateSampler clReleaseSampler clEnqueueReadBuffer clEnqueueReadImage
        clEnqueueNDRangeKernel clWaitForEvents clGetEventProfilingInfo clReleaseEvent
    }
    Some(api)
}

/// Calls a function that returns a status.
macro_rules! call {
    ($api:ident.$function:ident($($argument:expr),* $(,)?)) => {
        $crate::api::status($api.$function.map(|function| function($($argument),*)))
    };
}

/// Calls a function that returns an object, and whose last argument gets the status.
macro_rules! create {
    ($api:ident.$function:ident($($argument:expr),* $(,)?), $release:ident) => {{
        let mut code = 0;
        let raw = $api.$function.map(|function| function($($argument),*, &mut code));
        $crate::api::status(raw.map(|_| code))
            .map(|()| $crate::api::Owned::new(raw.unwrap_or_default(), $api.$release))
    }};
}

pub(crate) use {call, create};

/// There is no code if the function is missing.
pub(crate) fn status(code: Option<cl_int>) -> Result<(), ClError> {
    match code.unwrap_or(CL_INVALID_OPERATION) {
        CL_SUCCESS => Ok(()),
        code => Err(ClError(code)),
    }
}

/// An object that is released when it is dropped.
pub(crate) struct Owned {
    pub raw: *mut c_void,
    release: Release,
}

impl Owned {
    /// # Safety
    /// The caller has a reference to the object, which this function gives up.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new` was promised this.
        self.release.map(|release| unsafe { release(self.raw) });
    }
}

/// Asks for the number of some objects, and then for the objects.
pub(crate) fn list(
    ask: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<(), ClError>,
) -> Result<Vec<*mut c_void>, ClError> {
    let mut count = 0;
    ask(0, ptr::null_mut(), &mut count)?;
    let mut objects = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        ask(count, objects.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(objects)
}

/// Asks for the size of an answer, and then for the answer.
///
/// # Safety
/// Any bits must be a `T`.
pub(crate) unsafe fn answer<T: Copy>(
    ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<(), ClError>,
) -> Result<Vec<T>, ClError> {
    let mut size = 0;
    ask(0, ptr::null_mut(), &mut size)?;
    // SAFETY: the caller has promised it.
    let mut values = vec![unsafe { mem::zeroed::<T>() }; size / size_of::<T>()];
    if !values.is_empty() {
        ask(size_of_val(&values[..]), values.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(values)
}

/// # Safety
/// The object must be live and suit the query, and any bits must be a `T`.
pub unsafe fn values<T: Copy>(
    query: Query,
    object: *mut c_void,
    name: cl_uint,
) -> Result<Vec<T>, ClError> {
    // SAFETY: the caller has promised the rest, and `answer` gives room of the size that it names.
    unsafe {
        answer(|room, to, size| status(query.map(|query| query(object, name, room, to, size))))
    }
}

/// # Safety
/// As for [`values`].
pub unsafe fn value<T: Copy>(
    query: Query,
    object: *mut c_void,
    name: cl_uint,
) -> Result<T, ClError> {
    // SAFETY: the caller has promised it.
    unsafe { values(query, object, name) }?.first().copied().ok_or(ClError(CL_INVALID_VALUE))
}

/// The text of an answer, which ends at its first NUL.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// # Safety
/// The device must be one of this API's.
pub unsafe fn describe_device(api: &Api, device: cl_device_id) -> Result<Device, ClError> {
    let query = api.clGetDeviceInfo;
    // SAFETY: the caller has promised it, and each answer is text, a number or a handle.
    unsafe {
        let platform = value(query, device, CL_DEVICE_PLATFORM)?;
        Ok(Device {
            platform: text(&values(api.clGetPlatformInfo, platform, CL_PLATFORM_NAME)?),
            name: text(&values(query, device, CL_DEVICE_NAME)?),
            version: text(&values(query, device, CL_DEVICE_VERSION)?),
            driver: text(&values(query, device, CL_DRIVER_VERSION)?),
            compute_units: value(query, device, CL_DEVICE_MAX_COMPUTE_UNITS)?,
            memory_bytes: value(query, device, CL_DEVICE_GLOBAL_MEM_SIZE)?,
        })
    }
}
