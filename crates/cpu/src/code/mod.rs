//! Machine code that can be called.
#![allow(unsafe_code)]

mod elf;

use adamant_compiler::guarded;
use adamant_compiler::optimize::{Optimized, stack_bytes};
use adamant_cranelift::MachineCode;
use adamant_ir::{Isa, Module};
use adamant_passes::abi::{self, Frames, GroupFunction};
use adamant_passes::variant::Variant;
use adamant_passes::vectorise::Packing;

use crate::description::MAX_THREAD_BYTES;
use crate::linux::{self, Executable};
use adamant_device::printf;

/// One variant of one kernel, from either back end.
pub(crate) struct Code {
    _pages: Executable,
    /// Valid while this value lives.
    pub entry: GroupFunction,
    pub frames: Frames,
    pub stack_bytes: u64,
    /// The work-items that optimised code runs at once; none for the baseline.
    pub packing: Option<Packing>,
}

impl Code {
    /// Compiles an extracted kernel on this thread.
    pub fn baseline(kernel: &Module, variant: &Variant, isa: Isa) -> Result<Self, String> {
        let compile = || {
            let lowered = adamant_compiler::lower_in_host(kernel, variant)?;
            let code = adamant_cranelift::compile(&lowered.module, abi::ENTRY, isa, &import);
            let code = code.map_err(|error| error.to_string())?;
            let name = format!("{} (baseline)", kernel.kernels[0].name);
            // A huge function keeps its values in its frame, and may spill copies of them as well.
            Self::new(&code, &name, lowered.frames, 2 * stack_bytes(&lowered.module))
        };
        guarded(compile).map_err(|error| error.to_string())?
    }

    pub fn optimized(code: &Optimized, name: &str) -> Result<Self, String> {
        let linked = elf::link(&code.object, abi::ENTRY, &import)?;
        let packing = Some(code.packing.unwrap_or(Packing::SCALAR));
        Ok(Self { packing, ..Self::new(&linked, name, code.frames, code.stack_bytes)? })
    }

    fn new(
        code: &MachineCode,
        name: &str,
        frames: Frames,
        stack_bytes: u64,
    ) -> Result<Self, String> {
        if stack_bytes > MAX_THREAD_BYTES {
            return Err(format!("the code needs {stack_bytes} bytes of stack"));
        }
        let pages = Executable::new(&code.bytes)
            .map_err(|error| format!("the system gives no executable memory: {error}"))?;
        linux::perf::name_code(pages.start().addr(), code.bytes.len(), name);
        // SAFETY: the entry of a lowered module has this type.
        let entry = unsafe {
            std::mem::transmute::<*const u8, GroupFunction>(pages.start().add(code.entry))
        };
        Ok(Self { _pages: pages, entry, frames, stack_bytes, packing: None })
    }
}

/// The address of a function that generated code may call.
fn import(name: &str) -> Option<u64> {
    let function = match name {
        abi::PRINT => printf::print as *const (),
        abi::IS_PRIVATE => linux::is_private as *const (),
        "memcpy" => libc::memcpy as *const (),
        "memmove" => libc::memmove as *const (),
        "memset" => libc::memset as *const (),
        _ => return adamant_cranelift::helper(name),
    };
    Some(function as u64)
}
