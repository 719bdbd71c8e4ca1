//! The device and its streams.
#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use adamant_compiler::Program;
use adamant_runtime::device::{
    Allocation, Argument, Description, Device, DeviceError, LoadedKernel, LoadedProgram, NdRange,
    Stream, Strided,
};

use crate::linux::Machine;
use crate::memory::Buffer;
use crate::pool::{Crew, Pool};
use crate::program::CpuProgram;
use crate::spares;
use crate::tiers::{Optimizer, Sign};
use crate::{Settings, Status, description, launch, transfer};
use adamant_device::arguments::ArgumentBlock;

/// A host with a buffer this large is likely to want optimised code.
const PROMISING_BYTES: u64 = 64 << 10;

/// This machine's processors. Its threads start when first needed and last as long as the process,
/// so a process should make one.
pub struct CpuDevice {
    description: Description,
    processor: String,
    /// It always points to a leaked value. No lock guards it, as one might be held at a `fork`.
    shared: AtomicPtr<Shared>,
}

/// What belongs to one process.
pub(crate) struct Shared {
    pub pool: Pool,
    pub optimizer: Optimizer,
}

impl Shared {
    fn leak(settings: Settings, processor: &str, threads: u32) -> *mut Self {
        let optimizer = Optimizer::new(settings, processor.to_owned(), threads);
        Box::into_raw(Box::new(Self { pool: Pool::new(threads), optimizer }))
    }
}

impl Default for CpuDevice {
    fn default() -> Self {
        Self::new()
    }
}

impl CpuDevice {
    /// The device, as the environment's `ADAMANT_` variables set it up.
    pub fn new() -> Self {
        Self::with_settings(Settings::from_environment())
    }

    pub fn with_settings(settings: Settings) -> Self {
        let mut machine = Machine::detect();
        machine.memory = machine.memory.min(settings.memory.unwrap_or(u64::MAX));
        let allowed = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        let threads = settings.threads.unwrap_or_else(allowed);
        Self {
            description: description::describe(&machine, threads, settings.sub_group_size),
            shared: Shared::leak(settings, &machine.identity, threads).into(),
            processor: machine.identity,
        }
    }

    /// Finds out how kernels will run. It starts a worker to do so.
    pub fn status(&self) -> Status {
        self.shared().optimizer.status()
    }

    pub(crate) fn shared(&self) -> &'static Shared {
        // SAFETY: the value is never freed.
        unsafe { &*self.shared.load(Ordering::Acquire) }
    }
}

impl Device for CpuDevice {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, size: u64, alignment: u64) -> Result<Box<dyn Allocation>, DeviceError> {
        if size >= PROMISING_BYTES {
            self.shared().optimizer.foresee(Sign::LargeBuffer);
        }
        Ok(Box::new(Buffer::new(size, alignment)?))
    }

    fn load(&self, program: &Arc<Program>) -> Result<Box<dyn LoadedProgram>, String> {
        match CpuProgram::load(&self.shared().optimizer, program) {
            Ok(program) => {
                self.shared().optimizer.foresee(Sign::Program);
                Ok(Box::new(program))
            }
            Err(message) => Err(format!("error: {message}\n")),
        }
    }

    fn open_stream(&self, compute_units: Range<u32>) -> Result<Box<dyn Stream>, DeviceError> {
        let crew = self.shared().pool.crew(compute_units);
        Ok(Box::new(CpuStream {
            crew,
            block: ArgumentBlock::default(),
            _spares: spares::User::new(),
        }))
    }

    fn after_fork(&self) {
        let optimizer = &self.shared().optimizer;
        optimizer.close_inherited_sockets();
        let threads = self.description.compute_units;
        let fresh = Shared::leak(optimizer.settings.clone(), &self.processor, threads);
        self.shared.store(fresh, Ordering::Release);
    }
}

struct CpuStream {
    crew: Crew,
    block: ArgumentBlock,
    _spares: spares::User,
}

impl Stream for CpuStream {
    fn copy(&mut self, from: Strided, to: Strided, size: [u64; 3]) -> Result<(), DeviceError> {
        // SAFETY: the runtime passes only live memory, and no byte is both read and written.
        unsafe { transfer::copy(&mut self.crew, from, to, size) }
    }

    fn fill(&mut self, to: Strided, size: [u64; 3], pattern: &[u8]) -> Result<(), DeviceError> {
        // SAFETY: the runtime passes only live memory.
        unsafe { transfer::fill(&mut self.crew, to, size, pattern) }
    }

    fn launch(
        &mut self,
        kernel: &dyn LoadedKernel,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result<(), DeviceError> {
        let kernel = (kernel as &dyn Any).downcast_ref().expect("the kernel is this device's");
        // SAFETY: the runtime has checked the arguments. What a kernel does with them is its
        // author's responsibility, as with any C code of the application's.
        unsafe { launch::launch(&mut self.crew, &mut self.block, kernel, range, arguments) }
    }
}
