//! Programs and kernels on a GPU.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::thread;

use adamant_compiler::Program;
use adamant_compiler::gpu::{GpuKernel, entry_name, is_regrouped};
use adamant_device::groups;
use adamant_ir::{ArgKind, Module as Ir};
use adamant_passes::abi::{ArgumentLayout, VariableLayout};
use adamant_passes::gpu::GpuVariant;
use adamant_passes::gpu::abi::WARP_SIZE;
use adamant_passes::traits::Traits;
use adamant_runtime::device::{Allocation, DeviceError, KernelInfo, LoadedKernel, LoadedProgram};
use adamant_runtime::sync::Mutex;

use crate::Result;
use crate::assembly::Assembly;
use crate::description::{LOCAL_PADDING, MAX_GROUP_SIZE, MAX_PRIVATE_BYTES};
use crate::device::Gpu;
use crate::driver::{Function, Kind, Memory, Module, Stream};
use crate::variants::Variants;

/// Kernels are worth a worker of their own from this many instructions on.
const BATCH_INSTRUCTIONS: u64 = 1000;

/// What any kernel's registers allow.
const SAFE_GROUP_SIZE: u64 = 256;

pub struct CudaProgram(Vec<CudaKernel>);

#[derive(Clone)]
pub struct CudaKernel {
    pub source: Arc<Source>,
    pub variants: Arc<Mutex<Variants>>,
    info: KernelInfo,
}

/// What all code for one kernel is made from.
pub struct Source {
    pub gpu: &'static Gpu,
    pub kernel: GpuKernel,
    pub traits: Traits,
    pub is_regrouped: bool,
    pub layout: ArgumentLayout,
    pub variables: Arc<Variables>,
}

pub struct Code {
    pub function: Function,
    pub variant: GpuVariant,
}

impl Source {
    pub fn name(&self) -> &str {
        &self.kernel.signature().name
    }

    pub fn code_in(&self, module: &Arc<Module>, variant: GpuVariant) -> Result<Arc<Code>> {
        let shared_bytes = self.gpu.description.local_memory + LOCAL_PADDING;
        let function = module.function(&entry_name(self.name()), shared_bytes as u32)?;
        Ok(Arc::new(Code { function, variant }))
    }

    pub fn load(&self, cubin: &[u8], variant: GpuVariant) -> Result<Arc<Code>> {
        self.code_in(&Module::load(self.gpu.context()?, cubin)?, variant)
    }

    /// Code for every format and sampler would be huge, so such a kernel waits for its first launch.
    pub fn takes_images(&self) -> bool {
        self.kernel.signature().args.iter().any(|arg| matches!(arg.kind, ArgKind::Image(..)))
    }
}

impl CudaProgram {
    pub fn load(gpu: &'static Gpu, program: &Program) -> Result<Self> {
        if let Some(mistake) = &gpu.settings.mistake {
            return Err(DeviceError::Failed(mistake.clone()));
        }
        gpu.context()?;
        let (kernels, layout) = GpuKernel::all_of(program).map_err(DeviceError::Failed)?;
        let variables = Arc::new(Variables::new(gpu, program.module(), &layout)?);
        let source = |kernel: GpuKernel| {
            let traits = Traits::of(&kernel.module);
            check_private_memory(&kernel.module, &traits)?;
            let (is_regrouped, variables) = (is_regrouped(&kernel.module), variables.clone());
            let layout = ArgumentLayout::new(&kernel.signature().args);
            Ok(Arc::new(Source { gpu, kernel, traits, is_regrouped, layout, variables }))
        };
        let sources = kernels.into_iter().map(source).collect::<Result<Vec<_>>>()?;

        let assembled: Vec<&Source> =
            sources.iter().map(|it| &**it).filter(|it| !it.takes_images()).collect();
        let mut codes = assemble(gpu, &assembled)?.into_iter();
        let kernel = |source: Arc<Source>| {
            let code = if source.takes_images() { None } else { codes.next() };
            let function = code.as_ref().map(|code| &code.function);
            let required = source.kernel.general().largest_group.map(u64::from);
            let info = KernelInfo {
                max_group_size: function
                    .map(|it| it.most_threads)
                    .or(required)
                    .unwrap_or(SAFE_GROUP_SIZE),
                preferred_group_multiple: WARP_SIZE.into(),
                local_bytes: source.kernel.local_bytes,
                private_bytes: function.map_or(source.traits.private_bytes, |it| it.private_bytes),
            };
            CudaKernel { source, variants: Arc::new(Mutex::new(Variants::new(code))), info }
        };
        Ok(Self(sources.into_iter().map(kernel).collect()))
    }
}

fn check_private_memory(module: &Ir, traits: &Traits) -> Result {
    let (kernel, needed) = (&module.kernels[0], traits.private_bytes);
    if needed <= MAX_PRIVATE_BYTES {
        return Ok(());
    }
    let slots = module.functions.values().flat_map(|function| function.slots.values());
    let place = slots.max_by_key(|slot| slot.size).and_then(|slot| module.describe(slot.loc));
    Err(DeviceError::Failed(format!(
        "kernel `{}` needs {needed} bytes of private memory{}, and a GPU has {MAX_PRIVATE_BYTES}",
        kernel.name,
        place.map_or(String::new(), |place| format!(" (most at {place})"))
    )))
}

/// The code that runs any launch, for each kernel. A large program is shared among workers.
fn assemble(gpu: &Gpu, sources: &[&Source]) -> Result<Vec<Arc<Code>>> {
    let batch = |sources: &[&Source]| {
        let variants: Vec<_> = sources.iter().map(|source| source.kernel.general()).collect();
        let kernels: Vec<_> = sources.iter().map(|source| &source.kernel).zip(&variants).collect();
        let cubin = gpu.assembly.cubin(&kernels, &|| true)?.expect("none is coarsened");
        let module = Module::load(gpu.context()?, &cubin)?;
        sources
            .iter()
            .zip(variants)
            .map(|(source, variant)| source.code_in(&module, variant))
            .collect()
    };
    let size: u64 = sources.iter().map(|source| source.traits.size).sum();
    let workers = match size / BATCH_INSTRUCTIONS {
        0 | 1 => 1,
        worthwhile => Assembly::most_workers().min(worthwhile as usize),
    };
    let mut batches = sources.chunks(sources.len().div_ceil(workers).max(1));
    let Some(first) = batches.next() else { return Ok(Vec::new()) };
    thread::scope(|scope| {
        let others: Vec<_> = batches.map(|sources| scope.spawn(move || batch(sources))).collect();
        let mut codes: Result<Vec<_>> = batch(first);
        for other in others {
            let more: Result<Vec<_>> = other.join().expect("assembling does not panic");
            codes = codes.and_then(|codes| Ok([codes, more?].concat()));
        }
        codes
    })
}

impl LoadedProgram for CudaProgram {
    fn kernel(&self, index: usize) -> Result<Box<dyn LoadedKernel>> {
        Ok(Box::new(self.0[index].clone()))
    }
}

impl LoadedKernel for CudaKernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    /// A program that was written for another compiler's use of registers need not fail.
    fn largest_group(&self) -> u64 {
        MAX_GROUP_SIZE
    }

    fn choose_local(&self, global: [u64; 3], compute_units: u32) -> [u64; 3] {
        let (kernel, limit) = (self.source.kernel.signature(), self.info.max_group_size);
        groups::choose_local(global, kernel, WARP_SIZE.into()..=limit, compute_units.into())
    }
}

/// A program's `global` and `constant` variables, which all code for its kernels shares.
#[derive(Default)]
pub struct Variables {
    memory: Option<Memory>,
    /// Their first contents, as far as any is not zero.
    image: Vec<u8>,
}

impl Variables {
    fn new(gpu: &Gpu, module: &Ir, layout: &VariableLayout) -> Result<Self> {
        if layout.size == 0 {
            return Ok(Self::default());
        }
        let memory = Memory::new(gpu.context()?, Kind::Device, layout.size, layout.alignment)?;
        let (address, mut image) = (memory.address(), Vec::new());
        layout.initialize(module, address, |offset, bytes| {
            let place = offset as usize..offset as usize + bytes.len();
            image.resize(image.len().max(place.end), 0);
            image[place].copy_from_slice(bytes);
        });
        let stream = Stream::new(gpu.context()?)?;
        // SAFETY: both ranges are in the new memory, and the image outlives the copy.
        unsafe {
            stream.set(address, layout.size, &[0])?;
            stream.copy(image.as_ptr().expose_provenance() as u64, address, image.len() as u64)?;
        }
        stream.finish()?;
        Ok(Self { memory: Some(memory), image })
    }

    pub fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, Memory::address)
    }

    /// The string literal at an address.
    pub fn text_at(&self, address: u64) -> Option<&[u8]> {
        let rest = self.image.get(address.checked_sub(self.address())? as usize..)?;
        rest.split(|&byte| byte == 0).next().filter(|_| self.memory.is_some())
    }
}
