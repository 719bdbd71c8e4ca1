//! The platform, its devices and sub-devices, and their clock.

use std::iter::successors;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use opencl_sys::*;

use crate::device::{Description, Device, DeviceKind, Stream};
use crate::object::{FORKS, Header};
use crate::{Result, ensure};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The time in nanoseconds, on the one clock of the host, the devices and profiling.
pub fn now() -> u64 {
    EPOCH.elapsed().as_nanos() as u64
}

#[repr(C)]
pub struct Platform {
    pub header: Header,
    devices: Vec<Arc<LogicalDevice>>,
    /// Looking for them is slow, so it waits until the application asks.
    gpus: OnceLock<Vec<Arc<LogicalDevice>>>,
    find_gpus: fn() -> Vec<Arc<dyn Device>>,
}

fn whole_device(driver: Arc<dyn Device>) -> Arc<LogicalDevice> {
    let units = 0..driver.description().compute_units;
    Arc::new(LogicalDevice { header: Header::new(), driver, units, origin: None })
}

impl Platform {
    /// The first device is the default one. The GPUs come after these.
    pub fn new(
        drivers: impl IntoIterator<Item = Arc<dyn Device>>,
        find_gpus: fn() -> Vec<Arc<dyn Device>>,
    ) -> Arc<Self> {
        LazyLock::force(&EPOCH);
        let devices = drivers.into_iter().map(whole_device).collect();
        Arc::new(Self { header: Header::new(), devices, gpus: OnceLock::new(), find_gpus })
    }

    /// The devices of these types; there is at least one.
    pub fn devices(&self, types: cl_device_type) -> Result<Vec<Arc<LogicalDevice>>> {
        const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        // Programs spell "all" with 32 or 64 set bits.
        let valid = types != 0 && types & !KNOWN == 0 || types as u32 == u32::MAX;
        ensure!(valid, CL_INVALID_DEVICE_TYPE, "{types:#x} is not a device type");
        let matches = |&(index, device): &(usize, &Arc<LogicalDevice>)| {
            types & device.device_type() != 0 || index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0
        };
        let find_gpus = || (self.find_gpus)().into_iter().map(whole_device).collect();
        let may_want_gpu = types & CL_DEVICE_TYPE_GPU != 0 || self.devices.is_empty();
        let gpus = if may_want_gpu { &self.gpus.get_or_init(find_gpus)[..] } else { &[] };
        let found = self.devices.iter().chain(gpus).enumerate().filter(matches);
        let found: Vec<_> = found.map(|(_, device)| device.clone()).collect();
        ensure!(!found.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {types:#x}");
        Ok(found)
    }

    /// To be called in the child of a `fork`. See [`Header::is_inherited`].
    pub fn after_fork(&self) {
        FORKS.fetch_add(1, Relaxed);
        let gpus = self.gpus.get().into_iter().flatten();
        self.devices.iter().chain(gpus).for_each(|device| device.driver.after_fork());
    }
}

/// How to divide a device's compute units among sub-devices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// As many sub-devices as possible, each with this many.
    Equally(i64),
    ByCounts(Vec<i64>),
}

/// A device as the application sees it: all of a [`Device`], or some of its compute units.
#[repr(C)]
pub struct LogicalDevice {
    pub header: Header,
    pub(crate) driver: Arc<dyn Device>,
    units: Range<u32>,
    origin: Option<(Arc<LogicalDevice>, Partition)>,
}

impl LogicalDevice {
    pub fn description(&self) -> &Description {
        self.driver.description()
    }

    pub fn is_checked(&self) -> bool {
        self.driver.is_checked()
    }

    pub fn is_gpu(&self) -> bool {
        self.description().kind == DeviceKind::Gpu
    }

    pub fn device_type(&self) -> cl_device_type {
        match self.description().kind {
            DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
            DeviceKind::Gpu => CL_DEVICE_TYPE_GPU,
        }
    }

    pub fn compute_units(&self) -> u32 {
        self.units.end - self.units.start
    }

    /// What a sub-device was divided from, and how.
    pub fn origin(&self) -> Option<&(Arc<LogicalDevice>, Partition)> {
        self.origin.as_ref()
    }

    pub fn can_partition(&self) -> bool {
        !self.is_gpu() && self.compute_units() > 1
    }

    pub fn partition(self: &Arc<Self>, scheme: &Partition) -> Result<Vec<Arc<Self>>> {
        ensure!(self.can_partition(), CL_INVALID_VALUE, "the device cannot be partitioned");
        let units = i64::from(self.compute_units());
        let counts = match *scheme {
            Partition::Equally(each) => {
                ensure!(
                    each > 0,
                    CL_INVALID_VALUE,
                    "a sub-device cannot have {each} compute units"
                );
                ensure!(each <= units, CL_INVALID_DEVICE_PARTITION_COUNT, "{each} exceeds {units}");
                ensure!(each < units, CL_DEVICE_PARTITION_FAILED, "{each} is the whole device");
                vec![each; (units / each) as usize]
            }
            Partition::ByCounts(ref counts) => {
                let each_fits = counts.iter().all(|count| (1..=units).contains(count));
                ensure!(
                    each_fits && (1..=units).contains(&counts.iter().sum()),
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "{units} compute units cannot be divided into {counts:?}"
                );
                counts.clone()
            }
        };
        let mut next = self.units.start;
        let sub_device = |count: i64| {
            let units = next..next + count as u32;
            next = units.end;
            let origin = Some((self.clone(), scheme.clone()));
            Arc::new(Self { header: Header::new(), driver: self.driver.clone(), units, origin })
        };
        Ok(counts.into_iter().map(sub_device).collect())
    }

    /// Where this device is in a list, or else the nearest device that it was divided from.
    pub(crate) fn position_in(&self, devices: &[Arc<Self>]) -> Option<usize> {
        let mut lineage = successors(Some(self), |device| Some(&*device.origin.as_ref()?.0));
        lineage.find_map(|wanted| devices.iter().position(|device| std::ptr::eq(&**device, wanted)))
    }

    pub(crate) fn open_stream(&self) -> Result<Box<dyn Stream>> {
        Ok(self.driver.open_stream(self.units.clone())?)
    }
}
