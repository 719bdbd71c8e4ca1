//! The dispatch table, and the two symbols through which a loader finds it.
//!
//! Nothing else is exported: a call to an exported `cl` name could bind to the loader's own.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_platform_id, cl_uint};

use crate::api::{self, buffer::*, context::*, device::*, event::*, image::*, kernel::*};
use crate::api::{memory::*, platform::*, program::*, queue::*, sampler::*, svm::*};
use crate::ffi::Address;
use crate::ffi::shim::{absent, command, creating, direct, query};

/// Fills each slot with the shim of the function that has its name. Loaders do not check for null.
macro_rules! table {
    ($($shape:ident { $($name:ident)* })* ; absent { $($missing:ident)* } $($rest:tt)*) => {
        cl_icd_dispatch { $($($name: $shape($name),)*)* $($missing: absent(),)* $($rest)* }
    };
}

pub static TABLE: cl_icd_dispatch = table! {
    direct {
        clGetPlatformIDs clGetExtensionFunctionAddressForPlatform clUnloadCompiler
        clUnloadPlatformCompiler
        clGetDeviceIDs clCreateSubDevices clRetainDevice clReleaseDevice clGetDeviceAndHostTimer
        clGetHostTimer
        clRetainContext clReleaseContext clSetContextDestructorCallback
        clRetainCommandQueue clReleaseCommandQueue clSetCommandQueueProperty clFlush clFinish
        clEnqueueMarker clEnqueueBarrier clEnqueueWaitForEvents
        clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clRetainEvent clReleaseEvent clWaitForEvents clSetUserEventStatus clSetEventCallback
        clRetainMemObject clReleaseMemObject clSetMemObjectDestructorCallback
        clGetSupportedImageFormats clSVMAlloc clSVMFree
        clRetainSampler clReleaseSampler
        clRetainProgram clReleaseProgram clBuildProgram clCompileProgram
        clSetProgramSpecializationConstant
        clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
        clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSuggestedLocalWorkSize
    }
    creating {
        clCreateContext clCreateContextFromType
        clCreateCommandQueue clCreateCommandQueueWithProperties clCreateUserEvent
        clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clEnqueueMapBuffer
        clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clEnqueueMapImage
        clCreateSampler clCreateSamplerWithProperties
        clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithBuiltInKernels
        clCreateProgramWithIL clLinkProgram clCreateKernel clCloneKernel
    }
    query {
        clGetPlatformInfo clGetDeviceInfo clGetContextInfo clGetCommandQueueInfo
        clGetEventInfo clGetEventProfilingInfo clGetMemObjectInfo clGetImageInfo clGetPipeInfo
        clGetSamplerInfo clGetProgramInfo clGetProgramBuildInfo
        clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clGetKernelSubGroupInfo
    }
    command {
        clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
        clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
        clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueFillImage
        clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
        clEnqueueUnmapMemObject clEnqueueMigrateMemObjects
        clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        clEnqueueSVMMigrateMem
        clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel
    };
    absent {
        clCreatePipe clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
        clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT
        clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D
        clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clGetGLContextInfoKHR
        clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clCreateEventFromGLsyncKHR
        clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR
        clCreateEventFromEGLSyncKHR
        clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
        clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
        clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clGetDeviceIDsFromDX9MediaAdapterKHR clCreateFromDX9MediaSurfaceKHR
        clEnqueueAcquireDX9MediaSurfacesKHR clEnqueueReleaseDX9MediaSurfacesKHR
    }
    clGetExtensionFunctionAddress: direct(api::platform::clGetExtensionFunctionAddress),
    clGetKernelSubGroupInfoKHR: query(clGetKernelSubGroupInfo),
};

/// The address of a function that programs and loaders ask for by name.
pub fn find(name: &str) -> Option<Address> {
    Some(match name {
        "clIcdGetPlatformIDsKHR" => TABLE.clGetPlatformIDs? as usize,
        "clGetPlatformInfo" => TABLE.clGetPlatformInfo? as usize,
        "clCreateCommandQueueWithPropertiesKHR" => {
            TABLE.clCreateCommandQueueWithProperties? as usize
        }
        "clCreateProgramWithILKHR" => TABLE.clCreateProgramWithIL? as usize,
        "clGetKernelSubGroupInfoKHR" => TABLE.clGetKernelSubGroupInfoKHR? as usize,
        "clGetKernelSuggestedLocalWorkSizeKHR" => TABLE.clGetKernelSuggestedLocalWorkSize? as usize,
        _ => return None,
    } as Address)
}

/// # Safety
/// As the specification says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    let shim = const { TABLE.clGetExtensionFunctionAddress.unwrap() };
    // SAFETY: the argument is passed on as it is.
    unsafe { shim(name) }
}

/// # Safety
/// As the specification says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    let shim = const { TABLE.clGetPlatformIDs.unwrap() };
    // SAFETY: the arguments are passed on as they are.
    unsafe { shim(room, platforms, count) }
}
