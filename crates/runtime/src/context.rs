//! Contexts.

use std::sync::Arc;

use opencl_sys::*;

use crate::device::Description;
use crate::memory::Place;
use crate::object::{Destructors, Header};
use crate::svm::SharedAllocations;
use crate::{Error, LogicalDevice, Result, ensure, error};

/// Hears of each command that a device fails to carry out.
pub type Reporter = Box<dyn Fn(&Error) + Send + Sync>;

#[repr(C)]
pub struct Context {
    pub header: Header,
    devices: Vec<Arc<LogicalDevice>>,
    /// The property list that it was made with, kept for queries.
    pub properties: Vec<cl_context_properties>,
    pub(crate) reporter: Reporter,
    pub(crate) shared: SharedAllocations,
    destructors: Destructors,
}

impl Context {
    /// A device that is listed twice counts once.
    pub fn new(
        listed: &[Arc<LogicalDevice>],
        properties: Vec<cl_context_properties>,
        reporter: Reporter,
    ) -> Result<Arc<Self>> {
        ensure!(!listed.is_empty(), CL_INVALID_VALUE, "a context needs a device");
        let mut devices = Vec::new();
        for device in listed {
            if !devices.iter().any(|known| Arc::ptr_eq(known, device)) {
                devices.push(device.clone());
            }
        }
        let (shared, destructors) = Default::default();
        let header = Header::new();
        Ok(Arc::new(Self { header, devices, properties, reporter, shared, destructors }))
    }

    pub fn devices(&self) -> &[Arc<LogicalDevice>] {
        &self.devices
    }

    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.push(callback);
    }

    pub(crate) fn check_device(&self, device: &LogicalDevice) -> Result {
        let found = device.position_in(&self.devices).map(drop);
        found.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not in the context"))
    }

    /// Checks that an object, described as `what`, was made in this context.
    pub(crate) fn check_same(&self, other: &Self, what: &str) -> Result {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{what} is from another context");
        Ok(())
    }

    /// The greatest value that any of the devices has for a limit.
    pub(crate) fn limit(&self, of: impl Fn(&Description) -> u64) -> u64 {
        self.devices.iter().map(|device| of(device.description())).max().unwrap_or(0)
    }

    pub(crate) fn gpus(&self) -> impl Iterator<Item = &LogicalDevice> {
        self.devices.iter().map(|device| &**device).filter(|device| device.is_gpu())
    }

    /// The device that provides the host's memory: a CPU, if there is one.
    pub(crate) fn home(&self) -> &LogicalDevice {
        self.devices.iter().find(|device| !device.is_gpu()).unwrap_or(&self.devices[0])
    }

    /// The memory that a device works in.
    pub(crate) fn place_of(&self, device: &LogicalDevice) -> Place {
        let number = self.gpus().position(|gpu| std::ptr::eq(gpu, device));
        number.map_or(Place::HOST, |number| Place(number + 1))
    }

    pub(crate) fn device_at(&self, place: Place) -> &LogicalDevice {
        place.0.checked_sub(1).and_then(|number| self.gpus().nth(number)).unwrap_or(self.home())
    }
}
