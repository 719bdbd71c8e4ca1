//! Kernels and their arguments.

mod launch;

use std::sync::{Arc, Weak};

use adamant_ir::{Access, ArgKind, KernelArg, Space};
use opencl_sys::*;
use smallvec::SmallVec;

pub(crate) use self::launch::Launch;
pub use self::launch::LaunchSize;
use crate::device::{Argument, KernelInfo};
use crate::object::Header;
use crate::program::EntryPoint;
use crate::sync::Mutex;
use crate::{Error, LogicalDevice, Memory, Program, Result, Sampler, ensure, error};

#[repr(C)]
pub struct Kernel {
    pub header: Header,
    /// One for each of the program's devices; none where it has no executable.
    entries: Vec<Option<EntryPoint>>,
    pub program: Arc<Program>,
    arguments: Mutex<Arguments>,
}

#[derive(Clone)]
struct Arguments {
    /// Shared with the launches in flight, and copied only if one changes meanwhile.
    values: Arc<[Argument]>,
    bindings: Vec<Binding>,
}

#[derive(Clone)]
enum Binding {
    Unset,
    Value,
    /// The specification does not let a kernel keep its memory objects alive.
    Object(Weak<Memory>),
}

const NULL: Argument = Argument::Pointer { address: 0, object: 0..0 };

impl Arguments {
    fn local_bytes(&self) -> u64 {
        let size = |value: &Argument| if let Argument::Local(size) = value { *size } else { 0 };
        self.values.iter().map(size).fold(0, u64::saturating_add)
    }
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let entries = program.attach(name)?;
        let count = signature(&entries).args.len();
        let (values, bindings) = (vec![NULL; count].into(), vec![Binding::Unset; count]);
        let arguments = Mutex::new(Arguments { values, bindings });
        // Loading waits for the first use: each kernel gets its own copy of all that it calls.
        Ok(Arc::new(Self { header: Header::new(), entries, program: program.clone(), arguments }))
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(&self.program, &self.signature().name)?;
        let arguments = self.arguments.lock().clone();
        *copy.arguments.lock() = arguments;
        Ok(copy)
    }

    pub fn signature(&self) -> &adamant_ir::Kernel {
        signature(&self.entries)
    }

    pub fn parameter(&self, index: u32) -> Result<&KernelArg> {
        let adamant_ir::Kernel { name, args, .. } = self.signature();
        let missing = || error!(CL_INVALID_ARG_INDEX, "`{name}` has no argument {index}");
        args.get(index as usize).ok_or_else(missing)
    }

    /// Names an argument for a message.
    pub fn describe(&self, index: u32) -> String {
        let kernel = self.signature();
        let KernelArg { name, type_name, .. } = &kernel.args[index as usize];
        format!("argument {index} of `{}` (`{type_name} {name}`)", kernel.name)
    }

    /// What it needs on a device, counting the `local` arguments that are set.
    pub fn info(&self, device: &LogicalDevice) -> Result<KernelInfo> {
        let entry = self.entries[self.program.index_of(device)?].as_ref();
        let entry =
            entry.ok_or_else(|| error!(CL_INVALID_DEVICE, "it was not built for the device"))?;
        let mut info = *entry.loaded()?.info();
        info.local_bytes = info.local_bytes.saturating_add(self.arguments.lock().local_bytes());
        Ok(info)
    }

    /// Checks the size that the application gives for an argument's value.
    pub fn check_argument_size(&self, index: u32, size: u64) -> Result {
        let expected = match self.parameter(index)?.kind {
            ArgKind::Pointer(Space::Local) => size,
            ArgKind::Scalar(ty) => ty.bytes(),
            ArgKind::Bytes { size, .. } => size.into(),
            ArgKind::Pointer(_) | ArgKind::Image(..) | ArgKind::Sampler => {
                size_of::<usize>() as u64
            }
        };
        let name = || self.describe(index);
        ensure!(
            size == expected,
            CL_INVALID_ARG_SIZE,
            "{} takes {expected} bytes, not {size}",
            name()
        );
        Ok(())
    }

    /// Sets a scalar, vector, struct or union.
    pub fn set_value(&self, index: u32, bytes: &[u8]) -> Result {
        let (ArgKind::Scalar(_) | ArgKind::Bytes { .. }) = self.parameter(index)?.kind else {
            return Err(self.refusal(index, "a plain value"));
        };
        self.check_argument_size(index, bytes.len() as u64)?;
        self.bind(index, Argument::Value(SmallVec::from_slice(bytes)), Binding::Value)
    }

    pub fn set_local(&self, index: u32, size: u64) -> Result {
        let ArgKind::Pointer(Space::Local) = self.parameter(index)?.kind else {
            return Err(self.refusal(index, "local memory"));
        };
        self.check_argument_size(index, size)?;
        self.bind(index, Argument::Local(size), Binding::Value)
    }

    pub fn set_sampler(&self, index: u32, sampler: &Sampler) -> Result {
        let ArgKind::Sampler = self.parameter(index)?.kind else {
            return Err(self.refusal(index, "a sampler"));
        };
        let same_context = Arc::ptr_eq(&sampler.context, &self.program.context);
        ensure!(same_context, CL_INVALID_CONTEXT, "the sampler is from another context");
        self.bind(index, Argument::Sampler(sampler.bits), Binding::Value)
    }

    /// Sets a pointer to null or to an address in shared virtual memory.
    pub fn set_pointer(&self, index: u32, address: u64) -> Result {
        let ArgKind::Pointer(Space::Global | Space::Constant) = self.parameter(index)?.kind else {
            return Err(self.refusal(index, "a pointer"));
        };
        let value = if address == 0 {
            NULL
        } else {
            let object = self.program.context.shared.around(address).unwrap_or(0..u64::MAX);
            Argument::Pointer { address, object }
        };
        self.bind(index, value, Binding::Value)
    }

    pub fn set_memory(&self, index: u32, memory: &Arc<Memory>) -> Result {
        let same_context = Arc::ptr_eq(&memory.context, &self.program.context);
        ensure!(same_context, CL_INVALID_CONTEXT, "the memory object is from another context");
        let (address, object) = (memory.address(), memory.addresses());
        let value = match self.parameter(index)?.kind {
            ArgKind::Pointer(Space::Global | Space::Constant) => {
                memory.check_is_buffer()?;
                Argument::Pointer { address, object }
            }
            ArgKind::Image(kind, access) => {
                let image = memory.as_image()?;
                ensure!(
                    image.image_type == kind.into(),
                    CL_INVALID_MEM_OBJECT,
                    "{} cannot be an {:?}",
                    self.describe(index),
                    image.image_type
                );
                if access == Access::ReadOnly && !memory.flags.kernels_read() {
                    return Err(self.refusal(index, "a CL_MEM_WRITE_ONLY image"));
                }
                if access != Access::ReadOnly && !memory.flags.kernels_write() {
                    return Err(self.refusal(index, "a CL_MEM_READ_ONLY image"));
                }
                Argument::Image { descriptor: image.descriptor(address), object }
            }
            _ => return Err(self.refusal(index, "a memory object")),
        };
        self.bind(index, value, Binding::Object(Arc::downgrade(memory)))
    }

    fn refusal(&self, index: u32, offered: &str) -> Error {
        error!(CL_INVALID_ARG_VALUE, "{} cannot be {offered}", self.describe(index))
    }

    fn bind(&self, index: u32, value: Argument, binding: Binding) -> Result {
        let (arguments, index) = (&mut *self.arguments.lock(), index as usize);
        if arguments.values[index] != value {
            Arc::make_mut(&mut arguments.values)[index] = value;
        }
        arguments.bindings[index] = binding;
        Ok(())
    }
}

fn signature(entries: &[Option<EntryPoint>]) -> &adamant_ir::Kernel {
    entries.iter().flatten().next().expect("a kernel is built for some device").signature()
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach();
    }
}
