//! The figures of the code that NVIDIA's assembler makes of Adamant's PTX.

use adamant_passes::gpu::abi::WARP_SIZE;
use adamant_ptx::{Assembler, Sm};
use object::{Object, ObjectSection};

use super::flatten::used_slots;
use super::{Figures, Measured};
use crate::gpu::GpuKernel;

pub fn measure(assembler: &Assembler, kernel: &GpuKernel, chip: Sm) -> Result<Measured, String> {
    let entry = kernel.lower(&kernel.general(), None).expect("it is not coarsened");
    let in_memory = used_slots(&entry.module);
    let assembly = adamant_ptx::emit(&[entry], chip);
    let assembled = assembler.assemble(&assembly, chip)?;
    let usage = assembled.usage().ok_or("the assembler's log lacks the kernel's figures")?;
    let file = object::File::parse(&*assembled.cubin).map_err(|error| error.to_string())?;
    let code = file.sections().filter(|it| it.name().is_ok_and(|name| name.starts_with(".text")));
    let figures = Figures {
        vector_registers: usage.registers,
        spills: usage.spilled_bytes.div_ceil(4),
        private_bytes: usage.stack_bytes,
        local_bytes: kernel.local_bytes,
        code_bytes: code.map(|section| section.size()).sum(),
        occupancy: Some(chip.occupancy(usage.registers)),
        lanes: WARP_SIZE.into(),
        ..Figures::default()
    };
    Ok(Measured { figures, in_memory, assembly })
}
