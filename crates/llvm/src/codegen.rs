//! LLVM's textual IR to machine code.
#![allow(unsafe_code)]

mod listing;

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Once;

use adamant_ir::Isa;
use libloading::Library;
use rustc_hash::FxHashMap;

use crate::api::{self, Api, Message, Ref};
use crate::target::Names;
use crate::{Error, host_isa, locate};

/// Instructions keep the order that we give them. LLVM's schedulers would undo the interleaving of
/// packets, and take quadratic time on long blocks. A sum of a vector's components must not decide
/// how the loop that makes them is packed.
const OPTIONS: [&CStr; 6] = [
    c"adamant",
    c"-slp-vectorize-hor=false",
    c"-pre-RA-sched=source",
    c"-enable-misched=false",
    c"-enable-post-misched=false",
    c"-disable-post-ra",
];

/// How much LLVM does before it selects instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For vectorised code, which our own passes have finished.
    Tidy,
    /// For scalar code, in which LLVM's vectorisers may yet find something.
    Full,
    /// The same with unrolling, which slows loops that make few trips.
    Unrolling,
}

impl Effort {
    fn passes(self, text: &str, triple: &CStr) -> &'static CStr {
        match self {
            Self::Tidy => c"function(instsimplify,simplifycfg)",
            // A GPU's listing is never run.
            _ if triple == listing::TRIPLE => c"default<O2>",
            // LLVM 19's SLP vectoriser narrows the operand of `uitofp` as if that extended its sign,
            // and `sitofp` may become `uitofp`. Only the level keeps that pass out of a default list.
            _ if text.contains("itofp ") => {
                c"default<O1>,function(loop-vectorize,instsimplify,simplifycfg)"
            }
            // A kernel's own vectors are put together first, or each component would be gathered.
            Self::Full | Self::Unrolling => c"function(instsimplify,slp-vectorizer),default<O2>",
        }
    }
}

/// Without this, LLVM splits gathers into scalar loads for most AVX2 processors.
const FAST_GATHER: &str = "+fast-gather";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// A position-independent ELF object.
    Object,
    Assembly,
    /// LLVM's IR after its passes.
    Ir,
}

/// A loaded libLLVM.
pub struct Llvm {
    library: &'static Library,
    name: String,
    api: Api,
    machines: RefCell<FxHashMap<Isa, Owned>>,
}

/// An object of LLVM's, with the function that frees it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the one for this object, which nothing else frees.
        unsafe { (self.1)(self.0) }
    }
}

impl Llvm {
    /// Loads the newest libLLVM, or the one that `ADAMANT_LLVM` names. It is never unloaded.
    pub fn load() -> Result<Self, Error> {
        let (library, name) = locate::open()?;
        let library = &*Box::leak(Box::new(library));
        let unusable = |error: libloading::Error| Error::Unusable {
            library: name.clone(),
            reason: error.to_string(),
        };
        let api = Api::new(library).map_err(unusable)?;
        Ok(Self { library, name, api, machines: RefCell::default() })
    }

    /// The library's name, which holds its version.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Compiles a module that names no target. Code for this processor's widest instruction set is
    /// tuned for this processor, and may run on no other.
    pub fn compile(
        &self,
        text: &str,
        isa: Isa,
        effort: Effort,
        output: Output,
    ) -> Result<Vec<u8>, Error> {
        self.translate(text, self.machine(isa)?, Names::of(isa).triple, effort, output)
    }

    fn translate(
        &self,
        text: &str,
        machine: Ref,
        triple: &CStr,
        effort: Effort,
        output: Output,
    ) -> Result<Vec<u8>, Error> {
        let api = &self.api;
        // SAFETY: each call gets live objects of the kinds that it takes. Parsing consumes the
        // buffer, and the context owns the module and outlives every use of it.
        unsafe {
            let context = Owned((api.LLVMContextCreate)(), api.LLVMContextDispose);
            let copy = api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
            let buffer = copy(text.as_ptr().cast(), text.len(), c"kernel".as_ptr());
            let mut module = null_mut();
            self.attempt(|error| {
                (api.LLVMParseIRInContext)(context.0, buffer, &mut module, error)
            })?;
            self.attempt(|error| (api.LLVMVerifyModule)(module, api::RETURN_STATUS_ACTION, error))?;

            let layout =
                Owned((api.LLVMCreateTargetDataLayout)(machine), api.LLVMDisposeTargetData);
            (api.LLVMSetModuleDataLayout)(module, layout.0);
            (api.LLVMSetTarget)(module, triple.as_ptr());

            let options =
                Owned((api.LLVMCreatePassBuilderOptions)(), api.LLVMDisposePassBuilderOptions);
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options.0, 1);
            (api.LLVMPassBuilderOptionsSetLoopUnrolling)(
                options.0,
                (effort == Effort::Unrolling).into(),
            );
            let error = (api.LLVMRunPasses)(
                module,
                effort.passes(text, triple).as_ptr(),
                machine,
                options.0,
            );
            if !error.is_null() {
                let message = take((api.LLVMGetErrorMessage)(error), api.LLVMDisposeErrorMessage);
                return Err(refusal(&message));
            }

            let kind = match output {
                Output::Object => api::OBJECT_FILE,
                Output::Assembly => api::ASSEMBLY_FILE,
                Output::Ir => {
                    let text = take((api.LLVMPrintModuleToString)(module), api.LLVMDisposeMessage);
                    return Ok(text.into_bytes());
                }
            };
            let (emit, mut buffer) = (api.LLVMTargetMachineEmitToMemoryBuffer, null_mut());
            self.attempt(|error| emit(machine, module, kind, error, &mut buffer))?;
            let buffer = Owned(buffer, api.LLVMDisposeMemoryBuffer);
            let (start, size) =
                ((api.LLVMGetBufferStart)(buffer.0), (api.LLVMGetBufferSize)(buffer.0));
            Ok(std::slice::from_raw_parts(start, size).to_vec())
        }
    }

    /// A target machine that lives as long as `self`.
    fn machine(&self, isa: Isa) -> Result<Ref, Error> {
        Ok(match self.machines.borrow_mut().entry(isa) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => entry.insert(self.new_machine(isa)?).0,
        })
    }

    fn new_machine(&self, isa: Isa) -> Result<Owned, Error> {
        let (api, names) = (&self.api, Names::of(isa));
        static CONFIGURED: Once = Once::new();
        CONFIGURED.call_once(|| {
            let words = OPTIONS.map(CStr::as_ptr);
            // SAFETY: the strings end in a zero and are static, and the count is theirs.
            unsafe {
                (api.LLVMParseCommandLineOptions)(words.len() as i32, words.as_ptr(), c"".as_ptr())
            }
        });
        let (triple, target) = (names.triple.as_ptr(), self.target(names.backend, names.triple)?);
        // SAFETY: the calls get strings that end in a zero, and the target that LLVM has just given.
        unsafe {
            let (mut processor, mut features) = (names.processor.to_owned(), CString::default());
            if isa == host_isa() {
                processor = take((api.LLVMGetHostCPUName)(), api.LLVMDisposeMessage);
                features = take((api.LLVMGetHostCPUFeatures)(), api.LLVMDisposeMessage);
            }
            if isa == Isa::Avx2 {
                features = with_feature(&features, FAST_GATHER);
            }
            let machine = (api.LLVMCreateTargetMachine)(
                target,
                triple,
                processor.as_ptr(),
                features.as_ptr(),
                api::CODEGEN_LEVEL_DEFAULT,
                api::RELOC_PIC,
                api::CODE_MODEL_SMALL,
            );
            Ok(Owned(machine, api.LLVMDisposeTargetMachine))
        }
    }

    fn target(&self, backend: &str, triple: &CStr) -> Result<Ref, Error> {
        // SAFETY: the initialisers take and give nothing, and may be called again. The triple ends
        // in a zero.
        unsafe {
            for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
                let name = format!("LLVMInitialize{backend}{part}");
                let initialise =
                    self.library.get::<unsafe extern "C" fn()>(&name).map_err(|_| {
                        Error::Unusable {
                            library: self.name.clone(),
                            reason: format!("it lacks {name}"),
                        }
                    })?;
                initialise();
            }
            let (find, mut target) = (self.api.LLVMGetTargetFromTriple, null_mut());
            self.attempt(|error| find(triple.as_ptr(), &mut target, error))?;
            Ok(target)
        }
    }

    /// Makes a call that gives zero for success, and may leave a message either way.
    fn attempt(&self, call: impl FnOnce(*mut Message) -> i32) -> Result<(), Error> {
        let mut message = null_mut();
        let status = call(&mut message);
        // SAFETY: the message is still null, or is LLVM's.
        let message = unsafe { take(message, self.api.LLVMDisposeMessage) };
        if status == 0 { Ok(()) } else { Err(refusal(&message)) }
    }
}

fn with_feature(features: &CStr, feature: &str) -> CString {
    let separator = if features.is_empty() { "" } else { "," };
    CString::new(format!("{}{separator}{feature}", features.to_string_lossy())).unwrap_or_default()
}

fn refusal(message: &CStr) -> Error {
    Error::Refused(message.to_string_lossy().trim_end().to_owned())
}

/// # Safety
/// `message` must be null, or a string that `dispose` frees.
unsafe fn take(message: Message, dispose: unsafe extern "C" fn(Message)) -> CString {
    if message.is_null() {
        return CString::default();
    }
    // SAFETY: the caller vouches for both.
    unsafe {
        let text = CStr::from_ptr(message).to_owned();
        dispose(message);
        text
    }
}
