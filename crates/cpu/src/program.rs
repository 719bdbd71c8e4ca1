//! Programs and kernels on the CPU.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use adamant_compiler::Program;
use adamant_device::groups;
use adamant_ir::{EntityRef, Kernel, Module, Space, link};
use adamant_passes::abi::{ArgumentLayout, VariableLayout};
use adamant_passes::traits::Traits;
use adamant_runtime::device::{Allocation, DeviceError, KernelInfo, LoadedKernel, LoadedProgram};

use crate::description::{GROUP_MULTIPLE, MAX_GROUP_SIZE, MAX_PRIVATE_BYTES, MAX_THREAD_BYTES};
use crate::memory::Buffer;
use crate::tiers::{Optimizer, Tiers};

pub(crate) struct CpuProgram {
    program: Arc<Program>,
    optimizer: &'static Optimizer,
    variables: Variables,
    /// Under a forced tier, every kernel's code.
    prepared: Vec<CpuKernel>,
}

#[derive(Clone)]
pub(crate) struct CpuKernel {
    pub tiers: Arc<Tiers>,
    pub layout: ArgumentLayout,
    /// The address of each global of the kernel's own module; zero for `local` ones.
    pub globals: Vec<u64>,
    info: KernelInfo,
}

impl CpuProgram {
    pub fn load(optimizer: &'static Optimizer, program: &Arc<Program>) -> Result<Self, String> {
        if let Some(mistake) = &optimizer.settings.mistake {
            return Err(mistake.clone());
        }
        let variables = Variables::new(program.module())
            .ok_or("there is not enough memory for the program's variables")?;
        let mut loaded =
            Self { program: program.clone(), optimizer, variables, prepared: Vec::new() };
        if optimizer.settings.tier.is_some() {
            let kernels = (0..program.kernels().len()).map(|index| loaded.extract(index));
            loaded.prepared = kernels.collect();
            // A kernel that no launch can run is refused there, as under any other setting.
            let runnable = loaded.prepared.iter().filter(|kernel| kernel.check_size().is_ok());
            Tiers::prepare(runnable.map(|kernel| &*kernel.tiers))?;
        }
        Ok(loaded)
    }

    /// The addresses of each `global` and `constant` variable that the source declares.
    pub fn named_variables(&self) -> impl Iterator<Item = Range<u64>> {
        let globals = self.program.module().globals.values().zip(&self.variables.addresses);
        let named =
            globals.filter(|(global, _)| global.space != Space::Local && global.loc.is_known());
        named.map(|(global, &start)| start..start + global.size).filter(|it| !it.is_empty())
    }

    pub fn extract(&self, index: usize) -> CpuKernel {
        let extracted = link::extract(self.program.module(), index);
        let traits = Traits::of(&extracted.module);
        // Across a barrier, a thread holds the private memory of a whole group.
        let kept_bytes = if traits.has_barrier { traits.private_bytes } else { 0 };
        let info = KernelInfo {
            max_group_size: (MAX_THREAD_BYTES / 2 / kept_bytes.max(1)).clamp(1, MAX_GROUP_SIZE),
            preferred_group_multiple: GROUP_MULTIPLE,
            local_bytes: traits.local_bytes,
            private_bytes: traits.private_bytes,
        };
        CpuKernel {
            layout: ArgumentLayout::new(&extracted.module.kernels[0].args),
            globals: extracted
                .globals
                .iter()
                .map(|id| self.variables.addresses[id.index()])
                .collect(),
            tiers: Arc::new(Tiers::new(self.optimizer, extracted.module, traits)),
            info,
        }
    }
}

impl LoadedProgram for CpuProgram {
    fn kernel(&self, index: usize) -> Result<Box<dyn LoadedKernel>, DeviceError> {
        Ok(Box::new(self.prepared.get(index).cloned().unwrap_or_else(|| self.extract(index))))
    }
}

impl CpuKernel {
    pub fn signature(&self) -> &Kernel {
        &self.tiers.module.kernels[0]
    }

    pub fn check_size(&self) -> Result<(), DeviceError> {
        if self.info.private_bytes <= MAX_PRIVATE_BYTES {
            return Ok(());
        }
        Err(DeviceError::Failed(format!(
            "kernel `{}` needs {} bytes of private memory, and the limit is {MAX_PRIVATE_BYTES}",
            self.signature().name,
            self.info.private_bytes
        )))
    }
}

impl LoadedKernel for CpuKernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn choose_local(&self, global: [u64; 3], threads: u32) -> [u64; 3] {
        let sizes = GROUP_MULTIPLE..=self.info.max_group_size;
        groups::choose_local(global, self.signature(), sizes, threads.into())
    }
}

/// A program's `global` and `constant` variables, which all its kernels share.
struct Variables {
    _memory: Buffer,
    /// By index; zero for `local` ones.
    addresses: Vec<u64>,
}

impl Variables {
    fn new(module: &Module) -> Option<Self> {
        let layout = VariableLayout::of(module)?;
        let memory = Buffer::zeroed(layout.size.max(1), layout.alignment).ok()?;
        let start = memory.address();
        // SAFETY: these are the bytes of the new memory.
        let block =
            unsafe { std::slice::from_raw_parts_mut(start as *mut u8, layout.size as usize) };
        layout.initialize(module, start, |offset, bytes| {
            block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        });
        let place = |id| layout.offsets[id].map_or(0, |offset| start + offset);
        let addresses = module.globals.keys().map(place).collect();
        Some(Self { _memory: memory, addresses })
    }
}
