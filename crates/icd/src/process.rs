//! The one platform, and what it takes to live in the application's process.

#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock};

use adamant_cpu::{CheckedDevice, CpuDevice};
use adamant_device::{Devices, Settings};
use adamant_runtime::{Platform, log};

/// It is never dropped, so calls from static destructors and work in flight at `exit` are safe.
pub static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    // A shared library has its own panic hook, whatever language the host is written in.
    std::panic::set_hook(Box::new(|panic| log::explain("internal error", panic)));
    // SAFETY: the handler's code stays mapped, since the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    // Only the CPU checks kernels.
    if let Some(checked) = CheckedDevice::from_environment() {
        return Platform::new([Arc::new(checked) as _], Vec::new);
    }
    let settings = Settings::from_environment();
    let find_gpus = match settings.devices {
        Devices::Cpu => Vec::new,
        Devices::All | Devices::Gpu => || adamant_cuda::find_devices(&Settings::from_environment()),
    };
    let has_cpu = settings.devices != Devices::Gpu;
    Platform::new(has_cpu.then(|| Arc::new(CpuDevice::with_settings(settings)) as _), find_gpus)
});

extern "C" fn in_forked_child() {
    if let Some(platform) = LazyLock::get(&PLATFORM) {
        platform.after_fork();
    }
}
