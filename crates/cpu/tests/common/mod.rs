//! Running kernels written as IR text.

use std::sync::Arc;

use adamant_cpu::{CpuDevice, Settings, Tier};
use adamant_runtime::device::{
    Argument, Device, DeviceError, LoadedKernel, LoadedProgram, NdRange, Stream,
};

/// `out[id] += 3 * id`, from a kernel that cannot tell how it is grouped.
pub const TRIPLE: &str = "func @triple(out: global) {; id: i64 = query.globalid.0;
    bytes: i64 = shl id, 3; p: global = offset out, bytes; old: i64 = load p;
    more: i64 = mul id, 3; new: i64 = add old, more; store p, new; return; }; kernel @triple";

/// Three threads and no cache, whatever the environment says.
pub fn settings(tier: Option<Tier>) -> Settings {
    Settings { tier, threads: Some(3), cache_folder: None, ..Settings::from_variables(|_| None) }
}

pub struct Loaded {
    pub stream: Box<dyn Stream>,
    kernels: Vec<Box<dyn LoadedKernel>>,
    _program: Box<dyn LoadedProgram>,
}

impl Loaded {
    /// Semicolons end lines.
    pub fn new(device: &CpuDevice, text: &str) -> Result<Self, String> {
        let module = adamant_ir::text::parse(&text.replace(';', "\n")).unwrap();
        let outcome = adamant_compiler::build_module(module);
        let built = Arc::new(outcome.program.ok_or(outcome.log)?);
        let program = device.load(&built)?;
        let kernels = (0..built.kernels().len()).map(|index| program.kernel(index).unwrap());
        let stream = device.open_stream(0..device.description().compute_units).unwrap();
        Ok(Self { stream, kernels: kernels.collect(), _program: program })
    }

    pub fn launch(
        &mut self,
        kernel: usize,
        range: NdRange,
        arguments: &[Argument],
    ) -> Result<(), DeviceError> {
        self.stream.launch(&*self.kernels[kernel], &range, arguments)
    }

    /// Runs [`TRIPLE`].
    pub fn check_triple(&mut self, count: u64) {
        let mut out = vec![1_u64; count as usize + 1];
        self.launch(0, line(count, None), &[pointer(&mut out)]).unwrap();
        assert!(out.iter().copied().eq((0..count).map(|id| 1 + 3 * id).chain([1])));
    }
}

pub fn line(global: u64, local: Option<u64>) -> NdRange {
    let local = local.map(|size| [size, 1, 1]);
    NdRange { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local }
}

pub fn pointer<T>(items: &mut [T]) -> Argument {
    let address = items.as_mut_ptr().expose_provenance() as u64;
    Argument::Pointer { address, object: address..address + size_of_val(items) as u64 }
}
