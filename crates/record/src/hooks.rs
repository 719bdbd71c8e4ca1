//! The layer's entry points. Each passes its call on unchanged, whatever becomes of the recording.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::{mem, ptr, slice};

use adamant_triage::case::Launch;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100};
use opencl_sys::*;

use crate::session::{self, Class, Given, session};
use crate::vendor::{self, Handle, NEXT, next};

type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;
type Raw = *mut c_void;

/// No panic may reach the program.
fn guard<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// # Safety
/// The pointer is null, or to `count` values.
unsafe fn list<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() {
        &[]
    } else {
        // SAFETY: as promised.
        unsafe { slice::from_raw_parts(first, count.try_into().unwrap_or(0)) }
    }
}

/// # Safety
/// The pointer is null, or to a C string.
unsafe fn text(start: *const c_char) -> String {
    if start.is_null() {
        String::new()
    } else {
        // SAFETY: as promised.
        unsafe { CStr::from_ptr(start) }.to_string_lossy().into()
    }
}

fn handles(raw: &[Raw]) -> Vec<Handle> {
    raw.iter().map(|&handle| Handle::new(handle)).collect()
}

/// Defines hooks, and `install`, which puts them in a table. `before` runs before the call is passed on,
/// and `after` once it has succeeded.
macro_rules! hooks {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty {
        $(before($early:pat) $before:block)? $(after($done:pat) $after:block)?
    })*) => {
        $(
            #[allow(unused_unsafe, unused_variables)]
            unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
                // SAFETY: the program has promised of each pointer what the specification asks.
                unsafe {
                    $(let $early = guard(|| $before);)?
                    let result = next().$name.expect("only calls that can be passed on are hooked")($($parameter),*);
                    $(if result.has_succeeded() {
                        let $done = result;
                        guard(|| $after);
                    })?
                    result
                }
            }
        )*

        fn install(table: &mut cl_icd_dispatch) {
            $(table.$name = table.$name.and(Some($name));)*
        }
    };
}

trait Answer: Copy {
    fn has_succeeded(self) -> bool;
}

impl Answer for cl_int {
    fn has_succeeded(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Answer for Raw {
    fn has_succeeded(self) -> bool {
        !self.is_null()
    }
}

fn made(handle: Raw, class: Class) {
    session().classes.insert(Handle::new(handle), class);
}

hooks! {
    clCreateProgramWithSource(context: Raw, count: cl_uint, strings: *mut *const c_char, lengths: *const usize,
                              error: *mut cl_int) -> Raw {
        after(program) {
            let piece = |(index, &start): (usize, &*const c_char)| match list(lengths, count).get(index) {
                Some(&length @ 1..) => list(start.cast::<u8>(), length),
                _ => CStr::from_ptr(start).to_bytes(),
            };
            let source = list(strings, count).iter().enumerate().map(piece).collect::<Vec<_>>().concat();
            session().create_program(Handle::new(program), &source)
        }
    }
    clCreateProgramWithBinary(context: Raw, count: cl_uint, devices: *const Raw, lengths: *const usize,
                              binaries: *mut *const u8, statuses: *mut cl_int, error: *mut cl_int) -> Raw {
        after(program) { session().load_program(Handle::new(program), list(*binaries, *lengths)) }
    }
    clCreateProgramWithIL(context: Raw, code: *const c_void, length: usize, error: *mut cl_int) -> Raw {
        after(program) { session().load_program(Handle::new(program), &[]) }
    }
    clCreateProgramWithBuiltInKernels(context: Raw, count: cl_uint, devices: *const Raw, names: *const c_char,
                                      error: *mut cl_int) -> Raw {
        after(program) { session().load_program(Handle::new(program), &[]) }
    }
    clGetProgramInfo(program: Raw, name: cl_uint, size: usize, value: Raw, size_out: *mut usize) -> cl_int {
        after(_) {
            if name == CL_PROGRAM_BINARIES {
                let program = Handle::new(program);
                let starts = list(value.cast::<*const u8>(), size / size_of::<Raw>());
                for (&start, length) in starts.iter().zip(vendor::binary_sizes(program)) {
                    session().note_binary(program, list(start, length));
                }
            }
        }
    }
    clBuildProgram(program: Raw, count: cl_uint, devices: *const Raw, options: *const c_char, notify: Notify,
                   data: Raw) -> cl_int {
        before(saved) { session::build(Handle::new(program), &handles(list(devices, count)), text(options), &[]) }
        after(_) { saved.filter(|_| notify.is_none()).map(|saved| session().note_built(&saved)) }
    }
    clCompileProgram(program: Raw, count: cl_uint, devices: *const Raw, options: *const c_char,
                     header_count: cl_uint, headers: *const Raw, names: *mut *const c_char, notify: Notify,
                     data: Raw) -> cl_int {
        before(saved) {
            let names = list(names, header_count).iter().map(|&name| text(name));
            let headers: Vec<_> = names.zip(handles(list(headers, header_count))).collect();
            session::build(Handle::new(program), &handles(list(devices, count)), text(options), &headers)
        }
        after(_) { saved.filter(|_| notify.is_none()).map(|saved| session().note_built(&saved)) }
    }
    clLinkProgram(context: Raw, count: cl_uint, devices: *const Raw, options: *const c_char, input_count: cl_uint,
                  inputs: *const Raw, notify: Notify, data: Raw, error: *mut cl_int) -> Raw {
        before(linked) { session::link(&handles(list(devices, count)), &handles(list(inputs, input_count))) }
        after(program) { session().note_linked(Handle::new(program), linked.flatten()) }
    }

    clCreateKernel(program: Raw, name: *const c_char, error: *mut cl_int) -> Raw {
        after(kernel) { session().arguments.remove(&Handle::new(kernel)) }
    }
    clCreateKernelsInProgram(program: Raw, room: cl_uint, kernels: *mut Raw, count: *mut cl_uint) -> cl_int {
        after(_) {
            let made = vendor::kernel_count(Handle::new(program)).min(room as usize);
            handles(list(kernels, made)).iter().for_each(|kernel| _ = session().arguments.remove(kernel))
        }
    }
    clCloneKernel(original: Raw, error: *mut cl_int) -> Raw {
        after(kernel) {
            let arguments = &mut session().arguments;
            let copy = arguments.get(&Handle::new(original)).cloned().unwrap_or_default();
            arguments.insert(Handle::new(kernel), copy)
        }
    }
    clSetKernelArg(kernel: Raw, index: cl_uint, size: usize, value: *const c_void) -> cl_int {
        after(_) {
            let bytes = list(value.cast(), size).into();
            let given = if value.is_null() { Given::Nothing(size) } else { Given::Bytes(bytes) };
            session().arguments.entry(Handle::new(kernel)).or_default().insert(index, given)
        }
    }
    clSetKernelArgSVMPointer(kernel: Raw, index: cl_uint, value: *const c_void) -> cl_int {
        after(_) { session().arguments.entry(Handle::new(kernel)).or_default().insert(index, Given::Shared) }
    }
    clEnqueueNDRangeKernel(queue: Raw, kernel: Raw, axes: cl_uint, offset: *const usize, global: *const usize,
                           local: *const usize, count: cl_uint, events: *const Raw, event: *mut Raw) -> cl_int {
        before(_) {
            let sizes = |first| Some(Vec::from_iter(list(first, axes.min(3)).iter().map(|&size: &usize| size as u64)));
            let [offset, global, local] = [offset, global, local].map(|it| sizes(it).filter(|it| !it.is_empty()));
            let offset = offset.filter(|offset| offset.iter().any(|&it| it != 0));
            let launch = Launch { kernel: String::new(), global: global?, local, offset, args: Vec::new() };
            session::launch(Handle::new(queue), Handle::new(kernel), launch, &handles(list(events, count)))
        }
    }
    clEnqueueTask(queue: Raw, kernel: Raw, count: cl_uint, events: *const Raw, event: *mut Raw) -> cl_int {
        before(_) {
            let (global, local) = (vec![1], Some(vec![1]));
            let launch = Launch { kernel: String::new(), global, local, offset: None, args: Vec::new() };
            session::launch(Handle::new(queue), Handle::new(kernel), launch, &handles(list(events, count)))
        }
    }
    clCreateUserEvent(context: Raw, error: *mut cl_int) -> Raw {
        after(event) { session().open_events.insert(Handle::new(event)) }
    }
    clSetUserEventStatus(event: Raw, status: cl_int) -> cl_int {
        after(_) { session().open_events.remove(&Handle::new(event)) }
    }

    clCreateBuffer(context: Raw, flags: u64, size: usize, host: Raw, error: *mut cl_int) -> Raw {
        after(buffer) { made(buffer, Class::Memory) }
    }
    clCreateBufferWithProperties(context: Raw, properties: *const u64, flags: u64, size: usize, host: Raw,
                                 error: *mut cl_int) -> Raw {
        after(buffer) { made(buffer, Class::Memory) }
    }
    clCreateSubBuffer(outer: Raw, flags: u64, kind: cl_uint, region: *const c_void, error: *mut cl_int) -> Raw {
        after(buffer) { made(buffer, Class::Memory) }
    }
    clCreateImage(context: Raw, flags: u64, format: *const cl_image_format, shape: *const cl_image_desc, host: Raw,
                  error: *mut cl_int) -> Raw {
        after(image) { made(image, Class::Memory) }
    }
    clCreateImageWithProperties(context: Raw, properties: *const u64, flags: u64, format: *const cl_image_format,
                                shape: *const cl_image_desc, host: Raw, error: *mut cl_int) -> Raw {
        after(image) { made(image, Class::Memory) }
    }
    clCreateImage2D(context: Raw, flags: u64, format: *const cl_image_format, width: usize, height: usize,
                    pitch: usize, host: Raw, error: *mut cl_int) -> Raw {
        after(image) { made(image, Class::Memory) }
    }
    clCreateImage3D(context: Raw, flags: u64, format: *const cl_image_format, width: usize, height: usize,
                    depth: usize, pitch: usize, slice: usize, host: Raw, error: *mut cl_int) -> Raw {
        after(image) { made(image, Class::Memory) }
    }
    clCreateSampler(context: Raw, normalized: cl_uint, addressing: cl_uint, filter: cl_uint,
                    error: *mut cl_int) -> Raw {
        after(sampler) { made(sampler, Class::Sampler) }
    }
    clCreateSamplerWithProperties(context: Raw, properties: *const u64, error: *mut cl_int) -> Raw {
        after(sampler) { made(sampler, Class::Sampler) }
    }
}

/// # Safety
/// As `cl_loader_layers` says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: cl_uint,
    size: usize,
    value: Raw,
    size_out: *mut usize,
) -> cl_int {
    if name != CL_LAYER_API_VERSION || !value.is_null() && size < size_of::<cl_uint>() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: each pointer is null or has room.
    unsafe {
        value.cast::<cl_uint>().as_mut().into_iter().for_each(|it| *it = CL_LAYER_API_VERSION_100);
        size_out.as_mut().into_iter().for_each(|it| *it = size_of::<cl_uint>());
    }
    CL_SUCCESS
}

/// # Safety
/// As `cl_loader_layers` says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    count: cl_uint,
    target: *const cl_icd_dispatch,
    count_out: *mut cl_uint,
    table_out: *mut *const cl_icd_dispatch,
) -> cl_int {
    // SAFETY: the arguments are passed on as they are.
    unsafe { initialize(count, target, count_out, table_out) }
}

/// A process may hold two loaders, and only the first gets the layer.
unsafe fn initialize(
    count: cl_uint,
    target: *const cl_icd_dispatch,
    count_out: *mut cl_uint,
    table_out: *mut *const cl_icd_dispatch,
) -> cl_int {
    static TABLE: OnceLock<cl_icd_dispatch> = OnceLock::new();
    extern "C" fn finish() {
        guard(session::finish);
    }
    let count = (count as usize).min(size_of::<cl_icd_dispatch>() / size_of::<Raw>());
    // SAFETY: the table is a row of optional function pointers, of which the loader's has `count`.
    unsafe {
        let mut table: cl_icd_dispatch = mem::zeroed();
        ptr::copy_nonoverlapping(target.cast::<Raw>(), (&raw mut table).cast(), count);
        if !session::is_wanted() || NEXT.set(table).is_err() {
            return CL_INVALID_OPERATION;
        }
        install(&mut table);
        (*count_out, *table_out) = (count as cl_uint, TABLE.get_or_init(|| table));
        libc::atexit(finish);
    }
    CL_SUCCESS
}

/// Newer loaders ask for this pair in place of `clInitLayer`.
///
/// # Safety
/// As `cl_loader_layers` says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    count: cl_uint,
    target: *const cl_icd_dispatch,
    count_out: *mut cl_uint,
    table_out: *mut *const cl_icd_dispatch,
    _properties: *const u64,
) -> cl_int {
    // SAFETY: the arguments are passed on as they are.
    unsafe { initialize(count, target, count_out, table_out) }
}

#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> cl_int {
    guard(session::finish);
    CL_SUCCESS
}
