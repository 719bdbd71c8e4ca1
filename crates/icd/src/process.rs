//! The one platform, and what it takes to live in the application's process.

#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock};

use adamant_cpu::{CheckedDevice, CpuDevice};
use adamant_runtime::device::Device;
use adamant_runtime::{Platform, log};

/// It is never dropped, so calls from static destructors and work in flight at `exit` are safe.
pub static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    // A shared library has its own panic hook, whatever language the host is written in.
    std::panic::set_hook(Box::new(|panic| log::explain("internal error", panic)));
    // SAFETY: the handler's code stays mapped, since the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    let device: Arc<dyn Device> = match CheckedDevice::from_environment() {
        Some(device) => Arc::new(device),
        None => Arc::new(CpuDevice::new()),
    };
    Platform::new([device])
});

extern "C" fn in_forked_child() {
    if let Some(platform) = LazyLock::get(&PLATFORM) {
        platform.after_fork();
    }
}
