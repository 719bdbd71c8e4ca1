//! The CPU device with every kernel run by the checker.
#![allow(unsafe_code)]

use std::any::Any;
use std::env;
use std::ffi::CStr;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

use adamant_checker::{Checker, Instrumented, Launch, Registration, Request, instrument};
use adamant_compiler::Program;
use adamant_findings::{DEFAULT_STEPS, FILE_VARIABLE, STEPS_VARIABLE};
use adamant_ir::Isa;
use adamant_runtime::device::{
    Allocation, Argument, Description, Device, DeviceError, Exposure, KernelInfo, LoadedKernel,
    LoadedProgram, NdRange, Restriction, Stream, Strided,
};

use crate::linux::Executable;
use crate::pool::{Crew, RANGE_NANOS};
use crate::program::{CpuKernel, CpuProgram};
use crate::{CpuDevice, Settings};
use adamant_device::printf::{self, Printer};

/// A guess at the nanoseconds that a work-item takes, until some have been timed.
const ITEM_NANOS: u64 = RANGE_NANOS / 256;

pub struct CheckedDevice {
    cpu: CpuDevice,
    /// It always points to a leaked value, which a `fork` replaces, since its locks may be held.
    checker: AtomicPtr<Checker>,
}

impl CheckedDevice {
    /// The device, if the environment asks for it.
    pub fn from_environment() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        // The host may change its folder.
        let file = std::path::absolute(variable(FILE_VARIABLE)?).ok()?;
        let mut settings = Settings::from_environment();
        let steps = variable(STEPS_VARIABLE).map_or(DEFAULT_STEPS, |text| {
            text.to_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| {
                let text = text.display();
                settings.mistake =
                    Some(format!("{STEPS_VARIABLE} is `{text}`, but must be a number"));
                0
            })
        });
        Some(Self::new(settings, file, steps))
    }

    pub fn new(settings: Settings, file: PathBuf, steps: u64) -> Self {
        let cpu = CpuDevice::with_settings(Settings { tier: None, ..settings });
        Self { cpu, checker: Box::into_raw(Box::new(Checker::new(file, steps))).into() }
    }

    fn checker(&self) -> &'static Checker {
        // SAFETY: the value is never freed.
        unsafe { &*self.checker.load(Ordering::Acquire) }
    }
}

impl Device for CheckedDevice {
    fn description(&self) -> &Description {
        self.cpu.description()
    }

    fn allocate(&self, size: u64, alignment: u64) -> Result<Box<dyn Allocation>, DeviceError> {
        let memory = self.cpu.allocate(size, alignment)?;
        let addresses = memory.address()..memory.address() + size;
        Ok(Box::new(self.checker().allocations.register(Arc::new(memory), addresses)?))
    }

    fn load(&self, program: &Arc<Program>) -> Result<Box<dyn LoadedProgram>, String> {
        let (optimizer, allocations) = (&self.cpu.shared().optimizer, &self.checker().allocations);
        let in_log = |message: String| format!("error: {message}\n");
        let cpu = Arc::new(CpuProgram::load(optimizer, program).map_err(in_log)?);
        // One kernel may leave a variable's address for another, which does not name it.
        let share = |addresses: Range<u64>| {
            let registration = allocations.register(cpu.clone(), addresses.clone())?;
            allocations.share(addresses.start);
            Ok(registration)
        };
        let variables = cpu.named_variables().map(share).collect::<Result<_, DeviceError>>();
        let _variables = variables.map_err(|error| in_log(error.to_string()))?;
        Ok(Box::new(CheckedProgram { cpu, isa: optimizer.settings.isa, _variables }))
    }

    fn open_stream(&self, compute_units: Range<u32>) -> Result<Box<dyn Stream>, DeviceError> {
        Ok(Box::new(CheckedStream {
            cpu: self.cpu.open_stream(compute_units.clone())?,
            crew: self.cpu.shared().pool.crew(compute_units),
            checker: self.checker(),
            restrictions: Vec::new(),
        }))
    }

    fn after_fork(&self) {
        self.cpu.after_fork();
        self.checker.store(Box::into_raw(Box::new(self.checker().afresh())), Ordering::Release);
    }

    fn is_checked(&self) -> bool {
        true
    }

    fn expose(&self, addresses: Range<u64>, how: Exposure) {
        match how {
            Exposure::MappedForWriting => self.checker().allocations.set(addresses),
            Exposure::Shared => self.checker().allocations.share(addresses.start),
        }
    }
}

struct CheckedProgram {
    cpu: Arc<CpuProgram>,
    isa: Isa,
    _variables: Vec<Registration>,
}

impl LoadedProgram for CheckedProgram {
    fn kernel(&self, index: usize) -> Result<Box<dyn LoadedKernel>, DeviceError> {
        let cpu = self.cpu.extract(index);
        Ok(Box::new(CheckedKernel { cpu, isa: self.isa, code: OnceLock::new() }))
    }
}

struct CheckedKernel {
    cpu: CpuKernel,
    isa: Isa,
    /// It is made at the first launch.
    code: OnceLock<Result<(Instrumented, Executable), String>>,
}

impl LoadedKernel for CheckedKernel {
    fn info(&self) -> &KernelInfo {
        self.cpu.info()
    }

    /// Findings must not depend on the machine, so the size is chosen as if for one thread.
    fn choose_local(&self, global: [u64; 3], _: u32) -> [u64; 3] {
        self.cpu.choose_local(global, 1)
    }
}

impl CheckedKernel {
    fn code(&self) -> Result<&(Instrumented, Executable), DeviceError> {
        self.cpu.check_size()?;
        let code = self.code.get_or_init(|| {
            let kernel = instrument(&self.cpu.tiers.module, &self.cpu.globals, self.isa)?;
            let pages = Executable::new(&kernel.code.bytes).map_err(|error| error.to_string())?;
            Ok((kernel, pages))
        });
        let name = &self.cpu.signature().name;
        let failure =
            |why| DeviceError::Failed(format!("kernel `{name}` cannot be checked: {why}"));
        code.as_ref().map_err(failure)
    }
}

struct CheckedStream {
    cpu: Box<dyn Stream>,
    crew: Crew,
    checker: &'static Checker,
    /// Those of the next launch.
    restrictions: Vec<Restriction>,
}

/// The spans of a transfer, as their length and the row and slice that each starts at. Rows that
/// follow each other on every side are one span.
fn spans(sides: &[Strided], size: [u64; 3]) -> (u64, impl Iterator<Item = (u64, u64)> + use<>) {
    let [width, rows, slices] = size;
    let is_packed = sides.iter().all(|side| {
        (rows == 1 || side.row_pitch == width) && (slices == 1 || side.slice_pitch == width * rows)
    });
    let [length, rows, slices] = if is_packed { [width * rows * slices, 1, 1] } else { size };
    (length, (0..slices).flat_map(move |z| (0..rows).map(move |y| (y, z))))
}

impl Stream for CheckedStream {
    fn copy(&mut self, from: Strided, to: Strided, size: [u64; 3]) -> Result<(), DeviceError> {
        let (length, starts) = spans(&[from, to], size);
        starts
            .for_each(|(y, z)| self.checker.allocations.copy(from.row(y, z), to.row(y, z), length));
        self.cpu.copy(from, to, size)
    }

    fn fill(&mut self, to: Strided, size: [u64; 3], pattern: &[u8]) -> Result<(), DeviceError> {
        let (length, starts) = spans(&[to], size);
        starts.for_each(|(y, z)| self.checker.allocations.set(to.row(y, z)..to.row(y, z) + length));
        self.cpu.fill(to, size, pattern)
    }

    fn restrict(&mut self, restrictions: &[Restriction]) {
        self.restrictions = restrictions.into();
    }

    fn launch(
        &mut self,
        kernel: &dyn LoadedKernel,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result<(), DeviceError> {
        let restrictions = std::mem::take(&mut self.restrictions);
        let kernel: &CheckedKernel =
            (kernel as &dyn Any).downcast_ref().expect("the kernel is this device's");
        let (instrumented, pages) = kernel.code()?;
        let local = range.local.unwrap_or_else(|| kernel.choose_local(range.global, 1));
        let printer = Printer::default();
        // SAFETY: the checker gives the cells that the format asks for.
        let print = |format: &CStr, cells: &[u64]| unsafe {
            printf::print(&printer, format.as_ptr(), cells.as_ptr())
        };
        let request = Request {
            kernel: instrumented,
            entry: (pages.start().expose_provenance() + instrumented.code.entry) as u64,
            range,
            local,
            arguments,
            restrictions: &restrictions,
            print: &print,
        };
        let launch = Launch::new(self.checker, request)?;
        let pace = ITEM_NANOS * local.iter().product::<u64>();
        // SAFETY: the entry is this kernel's, and the runtime has checked the arguments.
        let outcome = self.crew.run(launch.group_count(), pace, &|groups, _| unsafe {
            launch.run(groups.end - groups.start)
        });
        printer.flush();
        outcome.map(drop)
    }
}
