//! Safe handles on the driver's objects.
//!
//! Each GPU gets a context of Adamant's own, so that a kernel's fault spares the host's CUDA work. It
//! is current on a thread only for the length of a call.
#![allow(unsafe_code)]

mod memory;
mod module;
mod stream;

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use adamant_runtime::device::DeviceError;
pub use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::sys::{self, CUresult};

pub use self::memory::{Kind, Memory};
pub use self::module::{Function, Module};
pub use self::stream::{Event, Stream};
use crate::Result;

/// CUDA 12.1, the first whose kernels take more than 4 KiB of arguments.
const OLDEST_VERSION: c_int = 12_010;

fn check(code: CUresult) -> Result {
    use CUresult::*;
    let Err(error) = code.result() else { return Ok(()) };
    let reason = error.error_string().map_or("an unknown error".into(), CStr::to_string_lossy);
    Err(match code {
        CUDA_ERROR_OUT_OF_MEMORY => DeviceError::OutOfMemory,
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_LAUNCH_TIMEOUT
        | CUDA_ERROR_LAUNCH_FAILED => DeviceError::Failed(format!(
            "a kernel faulted ({reason}), and this process cannot use the GPU again"
        )),
        _ => DeviceError::Failed(format!("NVIDIA's driver reports: {reason}")),
    })
}

/// Makes a call that has one result, starting from `blank`.
fn answer<T>(mut blank: T, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    check(call(&raw mut blank)).map(|()| blank)
}

#[derive(Clone, Copy)]
pub struct Card(sys::CUdevice);

impl Card {
    /// Gives the driver's version too. This makes no context.
    pub fn all() -> Result<(Vec<Self>, c_int)> {
        // SAFETY: the library is NVIDIA's. The bindings would try dozens of names before giving up.
        let Ok(_library) = (unsafe { libloading::Library::new("libcuda.so.1") }) else {
            return Ok((Vec::new(), 0));
        };
        // SAFETY: each pointer is to a live value of the right type.
        unsafe {
            let version = answer(0, |version| sys::cuDriverGetVersion(version))?;
            if version < OLDEST_VERSION {
                return Err(DeviceError::Failed("NVIDIA's driver is older than 530".into()));
            }
            check(sys::cuInit(0))?;
            let numbers = 0..answer(0, |count| sys::cuDeviceGetCount(count))?;
            let cards =
                numbers.map(|number| answer(0, |it| sys::cuDeviceGet(it, number)).map(Self));
            Ok((cards.collect::<Result<_>>()?, version))
        }
    }

    pub fn attribute(self, attribute: Attribute) -> Result<u32> {
        // SAFETY: the pointer is to a live integer.
        answer(0, |it| unsafe { sys::cuDeviceGetAttribute(it, attribute, self.0) })
            .map(|it| it as u32)
    }

    pub fn name(self) -> Result<String> {
        // SAFETY: the driver is given the array's length, less a byte that stays zero.
        let bytes =
            answer([0_u8; 256], |it| unsafe { sys::cuDeviceGetName(it.cast(), 255, self.0) })?;
        Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn uuid(self) -> Result<[u8; 16]> {
        // SAFETY: a `CUuuid` is 16 bytes.
        answer([0; 16], |it| unsafe { sys::cuDeviceGetUuid_v2(it.cast(), self.0) })
    }

    pub fn memory_bytes(self) -> Result<u64> {
        // SAFETY: the pointer is to a live integer.
        answer(0, |it| unsafe { sys::cuDeviceTotalMem_v2(it, self.0) }).map(|it| it as u64)
    }

    /// It lasts as long as the process.
    pub fn create_context(self) -> Result<Context> {
        // Otherwise each launch with large private memory would allocate it afresh.
        let flags = sys::CUctx_flags::CU_CTX_LMEM_RESIZE_TO_MAX as u32;
        // SAFETY: the pointers are to live handles. The new context is pushed, so it is popped.
        unsafe {
            answer(null_mut(), |it| sys::cuCtxCreate_v2(it, flags, self.0))?;
            answer(null_mut(), |it| sys::cuCtxPopCurrent_v2(it)).map(|it| Context(Handle(it)))
        }
    }
}

/// One of the driver's objects.
#[derive(Clone, Copy)]
struct Handle<T>(T);

// SAFETY: any thread may use the driver's objects, and several may at once.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for Handle<*mut T> {}

#[derive(Clone, Copy)]
pub struct Context(Handle<sys::CUcontext>);

impl Context {
    fn call(self, call: impl FnOnce() -> CUresult) -> Result {
        // SAFETY: the context is never destroyed.
        check(unsafe { sys::cuCtxPushCurrent_v2(self.0.0) })?;
        let code = call();
        // SAFETY: the pointer is to a live handle.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        check(code)
    }

    /// Makes a call that asks whether some work is done.
    fn poll(self, query: impl FnOnce() -> CUresult) -> Result<bool> {
        let mut is_done = false;
        self.call(|| {
            let code = query();
            is_done = code != CUresult::CUDA_ERROR_NOT_READY;
            if is_done { code } else { CUresult::CUDA_SUCCESS }
        })?;
        Ok(is_done)
    }

    fn answer<T>(self, mut blank: T, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
        self.call(|| call(&raw mut blank)).map(|()| blank)
    }
}
