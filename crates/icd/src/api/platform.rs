//! The platform.

use std::sync::Arc;

use adamant_runtime::{Platform, Result, ensure};
use opencl_sys::*;

use crate::dispatch;
use crate::ffi::{Address, Out, Reply, lend};
use crate::process::PLATFORM;

pub(super) const PROFILE: &str = "FULL_PROFILE";
pub(super) const VERSION: &str = concat!("OpenCL 3.1 Adamant ", env!("CARGO_PKG_VERSION"));
pub(super) const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);
pub(super) const TIMER_RESOLUTION_NS: u64 = 1;
pub(super) const EXTENSIONS: &[&str] = &["cl_khr_icd", "cl_khr_create_command_queue"];

pub(super) fn name_version(name: &str, version: cl_version) -> cl_name_version {
    let mut entry = cl_name_version { version, name: [0; CL_NAME_VERSION_MAX_NAME_SIZE] };
    entry.name[..name.len()].copy_from_slice(name.as_bytes());
    entry
}

pub(super) fn with_versions(extensions: &[&str]) -> Vec<cl_name_version> {
    let major = |name| if name == "cl_khr_integer_dot_product" { 2 } else { 1 };
    extensions.iter().map(|&name| name_version(name, make_version(major(name), 0, 0))).collect()
}

pub fn clGetPlatformIDs(
    room: cl_uint,
    platforms: Out<cl_platform_id>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(!platforms.is_null() || !count.is_null(), CL_INVALID_VALUE, "both outputs are null");
    platforms.list(room, &[lend(&PLATFORM)], &count)
}

pub fn clGetPlatformInfo(_: Option<Arc<Platform>>, name: cl_platform_info, reply: Reply) -> Result {
    match name {
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => reply.text("Adamant"),
        CL_PLATFORM_PROFILE => reply.text(PROFILE),
        CL_PLATFORM_VERSION => reply.text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => reply.uint(NUMERIC_VERSION),
        CL_PLATFORM_EXTENSIONS => reply.text(EXTENSIONS.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => reply.list(&with_versions(EXTENSIONS)),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => reply.ulong(TIMER_RESOLUTION_NS),
        CL_PLATFORM_ICD_SUFFIX_KHR => reply.text("ADAMANT"),
        _ => reply.unknown(name),
    }
}

pub fn clGetExtensionFunctionAddress(name: Option<String>) -> Result<Address> {
    Ok(name.and_then(|name| dispatch::find(&name)).unwrap_or(0))
}

pub fn clGetExtensionFunctionAddressForPlatform(
    _: Option<Arc<Platform>>,
    name: Option<String>,
) -> Result<Address> {
    clGetExtensionFunctionAddress(name)
}

/// The compiler holds nothing between builds.
pub fn clUnloadCompiler() -> Result {
    Ok(())
}

pub fn clUnloadPlatformCompiler(_: Arc<Platform>) -> Result {
    clUnloadCompiler()
}
