//! Streams, the work that they start, and the events that follow it.

use std::ffi::c_void;
use std::ptr::null_mut;

use adamant_runtime::device::Strided;
use cudarc::driver::sys::{self, CUevent_flags, CUmemorytype};

use super::{Context, Function, Handle};
use crate::Result;

pub struct Stream {
    pub context: Context,
    handle: Handle<sys::CUstream>,
}

impl Stream {
    pub fn new(context: Context) -> Result<Self> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a live handle.
        let handle = context.answer(null_mut(), |it| unsafe { sys::cuStreamCreate(it, flags) })?;
        Ok(Self { context, handle: Handle(handle) })
    }

    pub fn finish(&self) -> Result {
        // SAFETY: the handle is live.
        self.context.call(|| unsafe { sys::cuStreamSynchronize(self.handle.0) })
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        self.context.poll(|| unsafe { sys::cuStreamQuery(self.handle.0) })
    }

    pub fn record(&self, event: &Event) -> Result {
        // SAFETY: the handles are live.
        self.context.call(|| unsafe { sys::cuEventRecord(event.1.0, self.handle.0) })
    }

    /// # Safety
    /// Both ranges must be valid until the stream has done this.
    pub unsafe fn copy(&self, from: u64, to: u64, bytes: u64) -> Result {
        // SAFETY: the caller vouches for them.
        self.context.call(|| unsafe { sys::cuMemcpyAsync(to, from, bytes as usize, self.handle.0) })
    }

    /// Each pitch is from `width` to `i32::MAX`.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn copy_rows(&self, from: Strided, to: Strided, width: u64, rows: u64) -> Result {
        let kind = |side: Strided| -> Result<_> {
            Ok(match self.context.kind_at(side.address)? {
                None => CUmemorytype::CU_MEMORYTYPE_HOST,
                Some(_) => CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            })
        };
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: kind(from)?,
            srcHost: from.address as *const c_void,
            srcDevice: from.address,
            srcArray: null_mut(),
            srcPitch: from.row_pitch as usize,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: kind(to)?,
            dstHost: to.address as *mut c_void,
            dstDevice: to.address,
            dstArray: null_mut(),
            dstPitch: to.row_pitch as usize,
            WidthInBytes: width as usize,
            Height: rows as usize,
        };
        // SAFETY: the caller vouches for the memory.
        self.context.call(|| unsafe { sys::cuMemcpy2DAsync_v2(&copy, self.handle.0) })
    }

    /// Repeats a pattern of 1, 2 or 4 bytes, at a multiple of its length in the device's memory.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn set(&self, to: u64, bytes: u64, pattern: &[u8]) -> Result {
        let (count, stream) = (bytes as usize / pattern.len(), self.handle.0);
        // SAFETY: the caller vouches for the memory.
        self.context.call(|| unsafe {
            match *pattern {
                [a, b, c, d] => {
                    sys::cuMemsetD32Async(to, u32::from_ne_bytes([a, b, c, d]), count, stream)
                }
                [a, b] => sys::cuMemsetD16Async(to, u16::from_ne_bytes([a, b]), count, stream),
                _ => sys::cuMemsetD8Async(to, pattern[0], count, stream),
            }
        })
    }

    /// # Safety
    /// `parameter` must be as long as the function's one parameter, and hold what that expects.
    pub unsafe fn launch(
        &self,
        function: &Function,
        [blocks_x, blocks_y, blocks_z]: [u32; 3],
        [x, y, z]: [u32; 3],
        shared_bytes: u32,
        parameter: &[u8],
    ) -> Result {
        let (function, stream) = (function.handle.0, self.handle.0);
        let list: *mut *mut c_void = &mut parameter.as_ptr().cast_mut().cast();
        // SAFETY: the caller vouches for the parameter, which the driver only copies.
        self.context.call(|| unsafe {
            sys::cuLaunchKernel(
                function,
                blocks_x,
                blocks_y,
                blocks_z,
                x,
                y,
                z,
                shared_bytes,
                stream,
                list,
                null_mut(),
            )
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the driver lets its work finish.
        _ = self.context.call(|| unsafe { sys::cuStreamDestroy_v2(self.handle.0) });
    }
}

pub struct Event(Context, Handle<sys::CUevent>);

impl Event {
    pub fn new(context: Context, is_timed: bool) -> Result<Self> {
        let flags = if is_timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        // SAFETY: the pointer is to a live handle.
        let create = |it| unsafe { sys::cuEventCreate(it, flags as u32) };
        Ok(Self(context, Handle(context.answer(null_mut(), create)?)))
    }

    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        self.0.poll(|| unsafe { sys::cuEventQuery(self.1.0) })
    }

    pub fn wait(&self) -> Result {
        // SAFETY: the handle is live.
        self.0.call(|| unsafe { sys::cuEventSynchronize(self.1.0) })
    }

    /// Both events are timed, and have been reached.
    pub fn nanos_since(&self, start: &Self) -> Result<u64> {
        // SAFETY: the handles are live.
        let millis =
            self.0.answer(0.0, |it| unsafe { sys::cuEventElapsedTime(it, start.1.0, self.1.0) })?;
        Ok((f64::from(millis) * 1e6) as u64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps it for as long as a stream needs it.
        _ = self.0.call(|| unsafe { sys::cuEventDestroy_v2(self.1.0) });
    }
}
