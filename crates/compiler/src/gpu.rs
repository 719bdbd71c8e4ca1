//! Kernels to code for NVIDIA's GPUs. The worker does this for the library.

use adamant_ir::{EntityRef, GlobalId, Module, link};
use adamant_passes::abi::VariableLayout;
use adamant_passes::gpu::GpuVariant;
use adamant_passes::gpu::abi::lay_out_local;
use adamant_passes::traits::Traits;
use adamant_ptx::{Assembler, Entry};
pub use adamant_ptx::{Sm, entry_name};
use serde::{Deserialize, Serialize};

use crate::dump::Dump;
use crate::pipeline::lower_for_gpu;
use crate::{Program, guarded};

/// How many trips of a short loop are made at once, unless more are timed to be faster.
pub const USUAL_TRIPS: u8 = 4;

/// How a GPU computes with `float`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Precision {
    /// By its own estimates, where those are as accurate as OpenCL demands.
    #[default]
    Hardware,
    /// To the bit as the CPU does, which `-cl-fp32-correctly-rounded-divide-sqrt` asks for.
    Exact,
}

/// One kernel of a program, with all that its code depends on but the variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GpuKernel {
    pub module: Module,
    /// For each of the module's variables: its place in local memory, or among the program's.
    offsets: Vec<u64>,
    /// The size of its own `local` variables.
    pub local_bytes: u64,
    precision: Precision,
}

impl GpuKernel {
    pub fn extract(program: &Program, variables: &VariableLayout, index: usize) -> Self {
        let mut whole = link::extract(program.module(), index);
        adamant_builtins::substitute(&mut whole.module, "nvidia_");
        if program.precision == Precision::Hardware {
            adamant_builtins::substitute(&mut whole.module, "estimated_");
        }
        // A substitute may leave variables unused, and bring `local` ones of its own.
        let link::Extracted { mut module, globals } = link::extract(&whole.module, 0);
        let local = lay_out_local(&mut module);
        let in_program = |id: GlobalId| variables.offsets[*whole.globals.get(id.index())?];
        let offset = |(own, id)| in_program(id).unwrap_or(local.offsets[own]);
        let offsets = module.globals.keys().zip(globals).map(offset).collect();
        Self { module, offsets, local_bytes: local.size, precision: program.precision }
    }

    pub fn all_of(program: &Program) -> Result<(Vec<Self>, VariableLayout), String> {
        let variables =
            VariableLayout::of(program.module()).ok_or("the variables are too large")?;
        let extract = |index| Self::extract(program, &variables, index);
        Ok(((0..program.kernels().len()).map(extract).collect(), variables))
    }

    pub fn signature(&self) -> &adamant_ir::Kernel {
        &self.module.kernels[0]
    }

    /// The variant that runs any launch that the kernel's attributes allow.
    pub fn general(&self) -> GpuVariant {
        let required = self.signature().required_local_size;
        let largest_group = required.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        GpuVariant {
            largest_group: largest_group.map(|it| it.min(1024)),
            trips: USUAL_TRIPS,
            ..GpuVariant::default()
        }
    }

    pub(crate) fn lower(&self, variant: &GpuVariant, dump: Option<&mut Dump>) -> Option<Entry> {
        let module = lower_for_gpu(self.module.clone(), variant, self.precision, dump)?;
        let offsets = module.globals.keys().map(|id| (id, self.offsets[id.index()])).collect();
        Some(Entry { module, variant: variant.clone(), offsets })
    }
}

/// Whether a launch may give a kernel any groups that it likes, and more work-items than it has.
pub fn is_regrouped(kernel: &Module) -> bool {
    kernel.kernels[0].required_local_size.is_none() && Traits::of(kernel).ignores_groups
}

/// The PTX for some kernels of a program. None if one cannot be coarsened as its variant asks.
pub fn ptx(kernels: &[(&GpuKernel, &GpuVariant)], chip: Sm) -> Result<Option<String>, String> {
    let translate = || {
        let mut dump = kernels.first().and_then(|(kernel, _)| Dump::of(&kernel.module));
        let lowered = kernels.iter().map(|(kernel, variant)| kernel.lower(variant, dump.as_mut()));
        let text = adamant_ptx::emit(&lowered.collect::<Option<Vec<_>>>()?, chip);
        dump.iter_mut().for_each(|dump| dump.stage("ptx", &text));
        Some(text)
    };
    guarded(translate).map_err(|error| error.to_string())
}

/// The machine code for [`ptx`].
pub(crate) fn cubin(
    assembler: &Assembler,
    kernels: &[(&GpuKernel, &GpuVariant)],
    chip: Sm,
) -> Result<Option<Vec<u8>>, String> {
    let Some(text) = ptx(kernels, chip)? else { return Ok(None) };
    let assembled = guarded(|| assembler.assemble(&text, chip)).map_err(|it| it.to_string())??;
    Ok(Some(assembled.cubin))
}
