//! A device whose address space is one vector, and whose launches are only recorded.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use adamant_compiler::{Language, Program};
use adamant_runtime::device::*;

pub const MAX_ALLOCATION: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Launched {
    pub name: String,
    pub units: Range<u32>,
    pub range: NdRange,
    pub arguments: Vec<Argument>,
}

#[derive(Default)]
pub struct Machine {
    memory: Mutex<Vec<u8>>,
    pub launches: Mutex<Vec<Launched>>,
    pub live_allocations: AtomicUsize,
    pub open_streams: AtomicUsize,
    pub bytes_copied: AtomicU64,
    /// Whether GPUs reach no mark, and whether they report an error instead.
    pub is_paused: AtomicBool,
    pub has_faulted: AtomicBool,
}

impl Machine {
    /// Puts bytes somewhere in the address space, as an application's `malloc` would.
    pub fn host(&self, bytes: &[u8]) -> u64 {
        let mut memory = self.memory.lock().unwrap();
        let address = (memory.len() + 1).next_multiple_of(BASE_ALIGNMENT as usize);
        memory.resize(address, 0);
        memory.extend(bytes);
        address as u64
    }

    pub fn bytes(&self, address: u64, size: u64) -> Vec<u8> {
        self.memory.lock().unwrap()[address as usize..][..size as usize].to_vec()
    }

    pub fn write(&self, address: u64, bytes: &[u8]) {
        self.memory.lock().unwrap()[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn write_rows(&self, to: Strided, size: [u64; 3], row: impl Fn(u64, u64) -> Vec<u8>) {
        for (y, z) in (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| (y, z))) {
            self.write(to.row(y, z), &row(y, z));
        }
    }
}

pub struct MockDevice {
    description: Description,
    machine: Arc<Machine>,
}

impl MockDevice {
    pub fn gpu(machine: Arc<Machine>) -> Self {
        let mut device = Self::new(machine);
        device.description.kind = DeviceKind::Gpu;
        device
    }

    pub fn new(machine: Arc<Machine>) -> Self {
        let format = |order, writable| SupportedFormat {
            format: ImageFormat { order, channel_type: ChannelType::UnormInt8 },
            writable,
        };
        let description = Description {
            kind: DeviceKind::Cpu,
            name: "mock".into(),
            vendor: "mock".into(),
            vendor_id: 0,
            uuid: [0; 16],
            compute_units: 6,
            clock_mhz: 1,
            global_memory: 4 * MAX_ALLOCATION,
            max_allocation: MAX_ALLOCATION,
            cache_size: 0,
            cache_line: 64,
            local_memory: 1024,
            max_constant_buffer: MAX_ALLOCATION,
            max_constant_arguments: 8,
            max_parameter_bytes: 1024,
            max_global_variable: 1024,
            printf_buffer: 1024,
            max_group_size: 64,
            max_local_size: [64, 64, 4],
            preferred_group_multiple: 16,
            sub_group_size: 16,
            vector_bytes: 0,
            images: ImageLimits {
                max_2d: 64,
                max_3d: 16,
                max_array_size: 8,
                max_buffer_width: 256,
                max_arguments: 8,
            },
            image_formats: vec![
                format(ChannelOrder::R, true),
                format(ChannelOrder::Rgba, true),
                format(ChannelOrder::Srgba, false),
            ],
            extensions: Language::FULL.extensions.to_vec(),
            features: Language::FULL.features.to_vec(),
        };
        Self { description, machine }
    }
}

impl Device for MockDevice {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, size: u64, _: u64) -> Result<Box<dyn Allocation>, DeviceError> {
        self.machine.live_allocations.fetch_add(1, SeqCst);
        let address = self.machine.host(&vec![0; size as usize]);
        Ok(Box::new(MockAllocation { machine: self.machine.clone(), address }))
    }

    fn load(&self, program: &Arc<Program>) -> Result<Box<dyn LoadedProgram>, String> {
        if program.kernels().iter().any(|kernel| kernel.name == "unloadable") {
            return Err("error: it cannot be loaded\n".into());
        }
        Ok(Box::new(MockProgram(program.clone())))
    }

    fn open_stream(&self, units: Range<u32>) -> Result<Box<dyn Stream>, DeviceError> {
        self.machine.open_streams.fetch_add(1, SeqCst);
        let is_pipelined = self.description.kind == DeviceKind::Gpu;
        Ok(Box::new(MockStream { machine: self.machine.clone(), units, is_pipelined, marks: 0 }))
    }

    fn after_fork(&self) {}
}

struct MockAllocation {
    machine: Arc<Machine>,
    address: u64,
}

impl Allocation for MockAllocation {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for MockAllocation {
    fn drop(&mut self) {
        self.machine.live_allocations.fetch_sub(1, SeqCst);
    }
}

struct MockProgram(Arc<Program>);

impl LoadedProgram for MockProgram {
    fn kernel(&self, index: usize) -> Result<Box<dyn LoadedKernel>, DeviceError> {
        Ok(Box::new(MockKernel(self.0.kernels()[index].name.clone())))
    }
}

struct MockKernel(String);

impl LoadedKernel for MockKernel {
    fn info(&self) -> &KernelInfo {
        &KernelInfo {
            max_group_size: 64,
            preferred_group_multiple: 16,
            local_bytes: 24,
            private_bytes: 0,
        }
    }

    fn choose_local(&self, _: [u64; 3], _: u32) -> [u64; 3] {
        [1; 3]
    }
}

struct MockStream {
    machine: Arc<Machine>,
    units: Range<u32>,
    is_pipelined: bool,
    marks: u32,
}

impl Pipeline for MockStream {
    fn start_timer(&mut self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn mark(&mut self) -> Result<(), DeviceError> {
        self.marks += 1;
        Ok(())
    }

    fn pass_mark(&mut self) -> Result<Option<u64>, DeviceError> {
        if self.machine.has_faulted.load(SeqCst) {
            self.marks = 0;
            return Err(DeviceError::Failed("a kernel faulted".into()));
        }
        let is_reached = self.marks > 0 && !self.machine.is_paused.load(SeqCst);
        self.marks -= u32::from(is_reached);
        Ok(is_reached.then_some(0))
    }
}

impl Stream for MockStream {
    fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        if self.is_pipelined { Some(self) } else { None }
    }

    fn copy(&mut self, from: Strided, to: Strided, size: [u64; 3]) -> Result<(), DeviceError> {
        self.machine.bytes_copied.fetch_add(size.iter().product(), SeqCst);
        self.machine.write_rows(to, size, |y, z| self.machine.bytes(from.row(y, z), size[0]));
        Ok(())
    }

    fn fill(&mut self, to: Strided, size: [u64; 3], pattern: &[u8]) -> Result<(), DeviceError> {
        self.machine.write_rows(to, size, |_, _| pattern.repeat(size[0] as usize / pattern.len()));
        Ok(())
    }

    fn launch(
        &mut self,
        kernel: &dyn LoadedKernel,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result<(), DeviceError> {
        let name = (kernel as &dyn Any).downcast_ref::<MockKernel>().unwrap().0.clone();
        if name == "faulty" {
            return Err(DeviceError::Failed("`faulty` faulted".into()));
        }
        let (units, range, arguments) = (self.units.clone(), *range, arguments.to_vec());
        self.machine.launches.lock().unwrap().push(Launched { name, units, range, arguments });
        Ok(())
    }
}

impl Drop for MockStream {
    fn drop(&mut self) {
        self.machine.open_streams.fetch_sub(1, SeqCst);
    }
}
