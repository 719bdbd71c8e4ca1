//! Assembly with LLVM's comments, which hold the figures that an analysis reports.

use std::ffi::{CStr, CString};

use adamant_ir::Isa;

use super::{Effort, Llvm, Output, Owned};
use crate::api::{self, Ref};
use crate::{Chip, Error};

pub(super) const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

impl Llvm {
    /// All later assembly for this instruction set has comments too.
    pub fn cpu_listing(&self, text: &str, isa: Isa, effort: Effort) -> Result<String, Error> {
        self.listing(text, self.machine(isa)?, crate::target::Names::of(isa).triple, effort)
    }

    /// The process must not have compiled for a CPU, since that turns off LLVM's schedulers for good.
    pub fn gpu_listing(&self, text: &str, chip: &Chip) -> Result<String, Error> {
        let target = self.target("AMDGPU", TRIPLE)?;
        let processor = CString::new(chip.processor()).unwrap_or_default();
        // SAFETY: the target is LLVM's, and each string ends in a zero.
        let machine = unsafe {
            (self.api.LLVMCreateTargetMachine)(
                target,
                TRIPLE.as_ptr(),
                processor.as_ptr(),
                c"".as_ptr(),
                api::CODEGEN_LEVEL_DEFAULT,
                api::RELOC_PIC,
                api::CODE_MODEL_SMALL,
            )
        };
        let machine = Owned(machine, self.api.LLVMDisposeTargetMachine);
        // For a processor that it does not know, LLVM only warns, and makes code for none.
        let empty = self.listing("", machine.0, TRIPLE, Effort::Tidy)?;
        if !empty.contains(&format!("--{}", chip.processor())) {
            return Err(Error::UnknownChip { library: self.name.clone(), chip: chip.to_string() });
        }
        self.listing(text, machine.0, TRIPLE, Effort::Unrolling)
    }

    fn listing(
        &self,
        text: &str,
        machine: Ref,
        triple: &CStr,
        effort: Effort,
    ) -> Result<String, Error> {
        // SAFETY: the machine is live.
        unsafe { (self.api.LLVMSetTargetMachineAsmVerbosity)(machine, 1) };
        let assembly = self.translate(text, machine, triple, effort, Output::Assembly)?;
        Ok(String::from_utf8_lossy(&assembly).into_owned())
    }
}
