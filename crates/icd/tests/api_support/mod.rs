//! Calls the library through its dispatch table, with no loader in between to catch bad arguments.

#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;
use opencl_sys::cl_icd::{cl_icd_dispatch, clGetPlatformIDs_t};
use opencl_sys::*;

pub struct Adamant {
    pub table: &'static cl_icd_dispatch,
    pub platform: usize,
}

pub fn open() -> Library {
    let name = libloading::library_filename("adamant");
    // SAFETY: the library runs no code when it is loaded.
    unsafe { Library::new(std::env::current_exe().unwrap().with_file_name(name)) }.unwrap()
}

/// The library is closed again at once, so every test also shows that it survives `dlclose`.
pub static ADAMANT: LazyLock<Adamant> = LazyLock::new(|| {
    let mut platform = null_mut();
    // SAFETY: the symbol has this type, and a platform starts with the address of the table.
    unsafe {
        let library = open();
        let list = library.get::<clGetPlatformIDs_t>("clIcdGetPlatformIDsKHR").unwrap().unwrap();
        assert_eq!(list(1, &mut platform, null_mut()), CL_SUCCESS);
        Adamant { table: *platform.cast(), platform: platform as usize }
    }
});

/// Calls an entry point.
#[macro_export]
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unsafe_code, unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: each test passes pointers that are null or good for the call.
        let result = unsafe { $crate::api_support::ADAMANT.table.$name.unwrap()($($argument),*) };
        result
    }};
}

/// Calls an entry point that must succeed.
#[macro_export]
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!($crate::call!($($call)*), CL_SUCCESS, stringify!($($call)*)) };
}

/// Calls an entry point that makes something, leaving out its last argument.
#[macro_export]
macro_rules! make {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 1;
        let made = $crate::call!($name($($argument,)* &mut status));
        assert_eq!(made.is_null(), status != CL_SUCCESS);
        if status == CL_SUCCESS { Ok(made) } else { Err(status) }
    }};
}

/// Makes a query, leaving out its last three arguments, and gives an array of a type.
#[macro_export]
macro_rules! query {
    ($type:ty, $name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        $crate::ok!($name($($argument,)* 0, std::ptr::null_mut(), &mut size));
        let mut value = vec![<$type>::default(); size / size_of::<$type>()];
        $crate::ok!($name($($argument,)* size, value.as_mut_ptr().cast(), std::ptr::null_mut()));
        value
    }};
}

pub fn untyped<T>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

pub fn device() -> cl_device_id {
    let (platform, mut device) = (ADAMANT.platform as cl_platform_id, null_mut());
    ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &mut device, null_mut()));
    device
}

pub struct Session {
    pub context: cl_context,
    pub queue: cl_command_queue,
}

impl Session {
    pub fn new() -> Self {
        Self::in_context(make!(clCreateContext(null(), 1, &device(), None, null_mut())).unwrap())
    }

    /// A session with a queue of its own.
    pub fn in_context(context: cl_context) -> Self {
        Self { context, queue: make!(clCreateCommandQueue(context, device(), 0)).unwrap() }
    }

    pub fn buffer(&self, values: &[u32]) -> cl_mem {
        let host = values.as_ptr().cast_mut().cast();
        make!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), host))
            .unwrap()
    }

    pub fn read<const N: usize>(&self, buffer: cl_mem) -> [u32; N] {
        let mut values = [0_u32; N];
        let host = values.as_mut_ptr().cast();
        ok!(clEnqueueReadBuffer(
            self.queue,
            buffer,
            CL_TRUE,
            0,
            4 * N,
            host,
            0,
            null(),
            null_mut()
        ));
        values
    }

    pub fn program(&self, source: &str) -> cl_program {
        let mut text = source.as_ptr().cast();
        make!(clCreateProgramWithSource(self.context, 1, &mut text, &source.len())).unwrap()
    }

    /// The kernel `k` of this source, whose first argument is `buffer`.
    pub fn kernel(&self, source: &str, options: &str, buffer: cl_mem) -> cl_kernel {
        let (program, options) = (self.program(source), CString::new(options).unwrap());
        ok!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()));
        let kernel = make!(clCreateKernel(program, c"k".as_ptr())).unwrap();
        ok!(clReleaseProgram(program));
        ok!(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), untyped(&buffer)));
        kernel
    }

    pub fn launch(&self, kernel: cl_kernel, global: usize, local: usize) -> cl_event {
        let mut event = null_mut();
        ok!(clEnqueueNDRangeKernel(
            self.queue,
            kernel,
            1,
            null(),
            &global,
            &local,
            0,
            null(),
            &mut event
        ));
        event
    }
}
