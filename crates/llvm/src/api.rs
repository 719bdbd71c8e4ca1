//! The part of LLVM's C interface that we call.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{c_char, c_int, c_void};

use libloading::Library;

/// Any of LLVM's objects.
pub(crate) type Ref = *mut c_void;
type Text = *const c_char;
/// Text that the caller must dispose of.
pub(crate) type Message = *mut c_char;

pub(crate) const CODEGEN_LEVEL_DEFAULT: c_int = 2;
pub(crate) const RELOC_PIC: c_int = 2;
pub(crate) const CODE_MODEL_SMALL: c_int = 3;
pub(crate) const ASSEMBLY_FILE: c_int = 0;
pub(crate) const OBJECT_FILE: c_int = 1;
pub(crate) const RETURN_STATUS_ACTION: c_int = 2;

macro_rules! interface {
    ($(fn $name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        pub(crate) struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn new(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of llvm-c, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

interface! {
    fn LLVMDisposeMessage(Message);
    fn LLVMGetErrorMessage(Ref) -> Message;
    fn LLVMDisposeErrorMessage(Message);

    fn LLVMParseCommandLineOptions(c_int, *const Text, Text);

    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(Ref);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> *const u8;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(Ref);
    fn LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> c_int;
    fn LLVMVerifyModule(Ref, c_int, *mut Message) -> c_int;
    fn LLVMPrintModuleToString(Ref) -> Message;

    fn LLVMGetHostCPUName() -> Message;
    fn LLVMGetHostCPUFeatures() -> Message;
    fn LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> c_int;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMDisposeTargetMachine(Ref);
    fn LLVMSetTargetMachineAsmVerbosity(Ref, c_int);
    fn LLVMCreateTargetDataLayout(Ref) -> Ref;
    fn LLVMDisposeTargetData(Ref);
    fn LLVMSetModuleDataLayout(Ref, Ref);
    fn LLVMSetTarget(Ref, Text);
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> c_int;

    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMDisposePassBuilderOptions(Ref);
    fn LLVMPassBuilderOptionsSetSLPVectorization(Ref, c_int);
    fn LLVMPassBuilderOptionsSetLoopUnrolling(Ref, c_int);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
}
