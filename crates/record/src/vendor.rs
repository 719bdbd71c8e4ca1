//! Calls of the layer's own to the platform.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use adamant_triage::Device;
use adamant_triage::api::{self, Query};
use adamant_triage::case::{
    Access, Addressing, ChannelOrder, ChannelType, Filter, Image, ImageKind, Sampler,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

/// What lies below this layer.
pub static NEXT: OnceLock<cl_icd_dispatch> = OnceLock::new();

pub fn next() -> &'static cl_icd_dispatch {
    NEXT.get().expect("the loader initialises a layer before it calls it")
}

/// An object of the program's. It is used only during a call in which the program has vouched for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub fn new(raw: *mut c_void) -> Self {
        Self(raw.expose_provenance())
    }

    fn raw(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// `T` must be made of plain numbers.
fn values<T: Copy>(query: Query, object: Handle, name: cl_uint) -> Option<Vec<T>> {
    // SAFETY: the object is live, and any bits are a `T`.
    unsafe { api::values(query, object.raw(), name) }.ok()
}

fn value<T: Copy>(query: Query, object: Handle, name: cl_uint) -> Option<T> {
    values(query, object, name)?.first().copied()
}

fn ok(status: cl_int) -> Option<()> {
    (status == CL_SUCCESS).then_some(())
}

pub fn device(device: Handle) -> Option<Device> {
    // SAFETY: the device is live.
    unsafe { api::describe_device(next(), device.raw()) }.ok()
}

pub fn queue_device(queue: Handle) -> Option<Device> {
    device(value(next().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)?)
}

pub fn program_devices(program: Handle) -> Vec<Handle> {
    values(next().clGetProgramInfo, program, CL_PROGRAM_DEVICES).unwrap_or_default()
}

pub fn binary_sizes(program: Handle) -> Vec<usize> {
    values(next().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES).unwrap_or_default()
}

pub fn kernel_count(program: Handle) -> usize {
    value(next().clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS).unwrap_or(0)
}

/// A kernel's program, name and number of arguments.
pub fn kernel(kernel: Handle) -> Option<(Handle, String, u32)> {
    let query = next().clGetKernelInfo;
    let name = api::text(&values(query, kernel, CL_KERNEL_FUNCTION_NAME)?);
    Some((
        value(query, kernel, CL_KERNEL_PROGRAM)?,
        name,
        value(query, kernel, CL_KERNEL_NUM_ARGS)?,
    ))
}

pub fn sampler(sampler: Handle) -> Option<Sampler> {
    let number = |name| value::<cl_uint>(next().clGetSamplerInfo, sampler, name);
    Some(Sampler {
        normalized: number(CL_SAMPLER_NORMALIZED_COORDS)? != 0,
        addressing: Addressing::from_repr(number(CL_SAMPLER_ADDRESSING_MODE)?)?,
        filter: Filter::from_repr(number(CL_SAMPLER_FILTER_MODE)?)?,
    })
}

/// Waits for all that a launch would wait for.
pub fn settle(queue: Handle, events: &[Handle]) -> Option<()> {
    // SAFETY: the handles are live, and a `Handle` has the layout of a pointer.
    unsafe {
        if !events.is_empty() {
            ok(next().clWaitForEvents?(events.len() as cl_uint, events.as_ptr().cast()))?;
        }
        ok(next().clFinish?(queue.raw()))
    }
}

pub struct Memory {
    pub handle: Handle,
    /// Tightly packed.
    pub bytes: usize,
    pub access: Access,
    /// The buffer whose memory it shares, and the offset.
    pub within: Option<(Handle, usize)>,
    /// With its sizes.
    pub image: Option<(Image, Vec<u64>)>,
    is_readable: bool,
}

impl Memory {
    /// Nothing if a case could not describe it.
    pub fn describe(handle: Handle) -> Option<Self> {
        let query = next().clGetMemObjectInfo;
        let flags: u64 = value(query, handle, CL_MEM_FLAGS)?;
        let outer =
            value(query, handle, CL_MEM_ASSOCIATED_MEMOBJECT).filter(|it: &Handle| it.0 != 0);
        let (bytes, image) = match value(query, handle, CL_MEM_TYPE)? {
            CL_MEM_OBJECT_BUFFER => (value(query, handle, CL_MEM_SIZE)?, None),
            kind => {
                let (image, size) = describe_image(handle, ImageKind::from_repr(kind)?)?;
                let texel = image.cells() * image.channel_type.scalar().bytes() as u64;
                let is_packed_alike = value(next().clGetImageInfo, handle, CL_IMAGE_ELEMENT_SIZE)
                    == Some(texel as usize);
                (
                    is_packed_alike.then_some((size.iter().product::<u64>() * texel) as usize)?,
                    Some((image, size)),
                )
            }
        };
        let access = match flags {
            _ if flags & CL_MEM_READ_ONLY != 0 => Access::ReadOnly,
            _ if flags & CL_MEM_WRITE_ONLY != 0 => Access::WriteOnly,
            _ => Access::ReadWrite,
        };
        let is_readable = flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0;
        Some(Self {
            handle,
            bytes,
            access,
            within: outer.zip(value(query, handle, CL_MEM_OFFSET)),
            image,
            is_readable,
        })
    }

    /// An image, and a buffer that the host may not read, are first copied into a new buffer.
    pub fn read(&self, queue: Handle) -> Option<Vec<u8>> {
        let (api, mut bytes, none) =
            (next(), vec![0_u8; self.bytes], (ptr::null(), ptr::null_mut()));
        let context: Handle = value(api.clGetMemObjectInfo, self.handle, CL_MEM_CONTEXT)?;
        let (object, raw_queue) = (self.handle.raw(), queue.raw());
        // SAFETY: the handles are live, and the read blocks and has the size of `bytes`.
        unsafe {
            let mut read = |from| {
                ok(api.clEnqueueReadBuffer?(
                    raw_queue,
                    from,
                    CL_TRUE,
                    0,
                    self.bytes,
                    bytes.as_mut_ptr().cast(),
                    0,
                    none.0,
                    none.1,
                ))
            };
            if self.is_readable && self.image.is_none() {
                read(object)?;
                return Some(bytes);
            }
            let copy = api.clCreateBuffer?(
                context.raw(),
                CL_MEM_READ_WRITE,
                self.bytes,
                ptr::null_mut(),
                ptr::null_mut(),
            );
            let copied = match &self.image {
                _ if copy.is_null() => return None,
                Some((_, size)) => {
                    let region: [usize; 3] =
                        std::array::from_fn(|axis| size.get(axis).map_or(1, |&it| it as usize));
                    api.clEnqueueCopyImageToBuffer?(
                        raw_queue,
                        object,
                        copy,
                        [0; 3].as_ptr(),
                        region.as_ptr(),
                        0,
                        0,
                        none.0,
                        none.1,
                    )
                }
                None => api.clEnqueueCopyBuffer?(
                    raw_queue, object, copy, 0, 0, self.bytes, 0, none.0, none.1,
                ),
            };
            let result = ok(copied).and_then(|()| settle(queue, &[])).and_then(|()| read(copy));
            api.clReleaseMemObject?(copy);
            result.map(|()| bytes)
        }
    }
}

fn describe_image(handle: Handle, kind: ImageKind) -> Option<(Image, Vec<u64>)> {
    let query = next().clGetImageInfo;
    let [order, channel_type] = value(query, handle, CL_IMAGE_FORMAT)?;
    let (order, channel_type) =
        (ChannelOrder::from_repr(order)?, ChannelType::from_repr(channel_type)?);
    let axes = match kind {
        ImageKind::LineArray => [CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE, 0],
        ImageKind::PlaneArray => [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
        _ => [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
    };
    let size =
        axes[..kind.axes()].iter().map(|&name| Some(value::<usize>(query, handle, name)? as u64));
    Some((Image { kind, order, channel_type }, size.collect::<Option<_>>()?))
}
