//! Devices, sub-devices and timers.

use std::sync::Arc;

use adamant_runtime::{LogicalDevice, Partition, Platform, Result, ensure, error, now};
use opencl_sys::*;

pub use super::device_info::clGetDeviceInfo;
use crate::ffi::{Handle, In, Out, give, lend};
use crate::process::PLATFORM;

pub fn clGetDeviceIDs(
    _: Option<Arc<Platform>>,
    types: cl_device_type,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE, "both outputs are null");
    // Programs read the count without looking at CL_DEVICE_NOT_FOUND.
    devices.list(room, &[], &count)?;
    devices.list(room, &Vec::from_iter(PLATFORM.devices(types)?.iter().map(lend)), &count)
}

pub fn clCreateSubDevices(
    device: Arc<LogicalDevice>,
    properties: In<cl_device_partition_property>,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    let scheme = match *properties.terminated(1) {
        [CL_DEVICE_PARTITION_EQUALLY, each, 0] => Partition::Equally(each as i64),
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., 0] => {
            Partition::ByCounts(counts.iter().map(|&count| count as i64).collect())
        }
        ref other => {
            return Err(error!(CL_INVALID_VALUE, "{other:x?} is not a supported partition"));
        }
    };
    let made = device.partition(&scheme)?;
    let total = made.len();
    if !devices.is_null() {
        ensure!(
            total <= room as usize,
            CL_INVALID_VALUE,
            "{total} sub-devices have room for {room}"
        );
        devices.set_all(&Vec::from_iter(made.into_iter().map(give)));
    }
    count.set(total as cl_uint);
    Ok(())
}

/// The property list that gives this scheme.
pub(super) fn partition_properties(scheme: &Partition) -> Vec<cl_device_partition_property> {
    match scheme {
        &Partition::Equally(each) => vec![CL_DEVICE_PARTITION_EQUALLY, each as isize, 0],
        Partition::ByCounts(counts) => {
            let counts = counts.iter().map(|&count| count as isize);
            let ends = [CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
            [CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain(ends).collect()
        }
    }
}

pub fn clRetainDevice(device: Handle<LogicalDevice>) -> Result {
    if device.get()?.origin().is_some() { device.retain() } else { Ok(()) }
}

pub fn clReleaseDevice(device: Handle<LogicalDevice>) -> Result {
    if device.get()?.origin().is_some() { device.release() } else { Ok(()) }
}

pub fn clGetDeviceAndHostTimer(
    _: Arc<LogicalDevice>,
    device_time: Out<cl_ulong>,
    host_time: Out<cl_ulong>,
) -> Result {
    ensure!(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE, "an output is null");
    let time = now();
    device_time.set(time);
    host_time.set(time);
    Ok(())
}

pub fn clGetHostTimer(_: Arc<LogicalDevice>, host_time: Out<cl_ulong>) -> Result {
    ensure!(!host_time.is_null(), CL_INVALID_VALUE, "the output is null");
    host_time.set(now());
    Ok(())
}
