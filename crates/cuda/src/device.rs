//! Finding the GPUs, and what each keeps for the life of the process.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use adamant_compiler::Program;
use adamant_compiler::gpu::Sm;
use adamant_device::Settings;
use adamant_runtime::device::{
    Allocation, BASE_ALIGNMENT, Description, Device, DeviceError, LoadedProgram, Stream,
};
use adamant_runtime::log;
use memmap2::MmapMut;

use crate::Result;
use crate::assembly::Assembly;
use crate::description::describe;
use crate::driver::{Attribute, Card, Context, Kind, Memory};
use crate::program::CudaProgram;
use crate::staging::Staging;
use crate::stream::CudaStream;

/// Every GPU from Volta on. This starts the driver, but no context and no worker.
pub fn find_devices(settings: &Settings) -> Vec<Arc<dyn Device>> {
    let explained = |error: DeviceError| log::explain("no NVIDIA device", &error);
    let (cards, driver_version) = Card::all().map_err(explained).unwrap_or_default();
    let open = |card| {
        let gpu = Gpu::new(card, driver_version, settings).map_err(explained).ok()?;
        Some(Arc::new(CudaDevice(Box::leak(gpu.into()))) as Arc<dyn Device>)
    };
    cards.into_iter().filter_map(open).collect()
}

pub struct Gpu {
    card: Card,
    pub description: Description,
    pub settings: Settings,
    pub assembly: Assembly,
    pub staging: Staging,
    context: OnceLock<Result<Context>>,
    is_inherited: AtomicBool,
}

impl Gpu {
    fn new(card: Card, driver_version: i32, settings: &Settings) -> Result<Self> {
        let description = describe(card, settings.memory)?;
        let major = card.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = card.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let too_old = || DeviceError::Failed(format!("{} is older than Volta", description.name));
        let chip = Sm::new(10 * major + minor).ok_or_else(too_old)?;
        Ok(Self {
            card,
            description,
            settings: settings.clone(),
            assembly: Assembly::new(settings, chip, driver_version),
            staging: Staging::default(),
            context: OnceLock::new(),
            is_inherited: false.into(),
        })
    }

    pub fn context(&self) -> Result<Context> {
        if self.is_inherited.load(Ordering::Relaxed) {
            return Err(DeviceError::Failed("NVIDIA's driver does not survive a fork".into()));
        }
        let create = || {
            // The assembler gets ready while the context is made.
            self.assembly.prepare();
            self.card.create_context()
        };
        self.context.get_or_init(create).clone()
    }

    fn allocate(&self, kind: Kind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(self.context()?, kind, size, alignment)?))
    }
}

struct CudaDevice(&'static Gpu);

impl Device for CudaDevice {
    fn description(&self) -> &Description {
        &self.0.description
    }

    fn allocate(&self, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        self.0.allocate(Kind::Device, size, alignment)
    }

    fn allocate_on_host(&self, size: u64, pinned: bool) -> Result<Box<dyn Allocation>> {
        if pinned {
            return self.0.allocate(Kind::Pinned, size, BASE_ALIGNMENT);
        }
        Ok(Box::new(Pages(MmapMut::map_anon(size as usize).or(Err(DeviceError::OutOfMemory))?)))
    }

    fn allocate_shared(&self, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        self.0.allocate(Kind::Managed, size, alignment)
    }

    fn load(&self, program: &Arc<Program>) -> std::result::Result<Box<dyn LoadedProgram>, String> {
        let loaded = CudaProgram::load(self.0, program).map_err(|it| format!("error: {it}\n"))?;
        Ok(Box::new(loaded))
    }

    fn open_stream(&self, _: Range<u32>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(self.0)?))
    }

    fn after_fork(&self) {
        self.0.is_inherited.store(true, Ordering::Relaxed);
        self.0.assembly.abandon();
    }
}

/// The host's memory, which takes up room only once it is touched.
struct Pages(MmapMut);

impl Allocation for Pages {
    fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }
}
