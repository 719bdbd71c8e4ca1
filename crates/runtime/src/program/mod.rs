//! Programs, and what each of their devices has built.

mod build;
mod executable;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use adamant_compiler::{Program as Code, ProgramKind, spirv};
use opencl_sys::*;

pub(crate) use self::executable::{EntryPoint, Executable};
use crate::object::Header;
use crate::sync::Mutex;
use crate::{Context, LogicalDevice, Result, ensure, error};

#[repr(C)]
pub struct Program {
    pub header: Header,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<LogicalDevice>>,
    /// Whether the host asked for a build of source with no information on arguments.
    pub hides_arguments: AtomicBool,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    Source(Vec<u8>),
    Il(Box<Intermediate>),
    Binaries,
    Link,
}

struct Intermediate {
    bytes: Vec<u8>,
    module: spirv::Module,
    constants: Mutex<spirv::Constants>,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    /// While there are any, the program cannot be built again.
    attached_kernels: usize,
}

#[derive(Clone)]
struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Arc<Binary>>,
    executable: Option<Arc<Executable>>,
}

impl Build {
    fn not_begun(binary: Option<Arc<Binary>>) -> Self {
        let (options, log) = Default::default();
        Self { status: CL_BUILD_NONE, options, log, binary, executable: None }
    }
}

/// Compiled code, and its bytes once they have been asked for.
pub struct Binary {
    code: Arc<Code>,
    bytes: OnceLock<Vec<u8>>,
}

impl Binary {
    pub fn parse(bytes: &[u8]) -> Result<Arc<Self>> {
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is null or empty");
        Code::from_binary(bytes).map(Self::new).map_err(|why| error!(CL_INVALID_BINARY, "{why}"))
    }

    fn new(code: Code) -> Arc<Self> {
        Arc::new(Self { code: Arc::new(code), bytes: OnceLock::new() })
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get_or_init(|| self.code.to_binary())
    }
}

/// How the latest build for one device went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildReport {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary_type: cl_program_binary_type,
    pub global_variable_bytes: u64,
}

impl Program {
    pub fn from_source(context: &Arc<Context>, text: Vec<u8>) -> Arc<Self> {
        Self::unbuilt(context, Origin::Source(text))
    }

    pub fn from_il(context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let module = spirv::Module::read(bytes).map_err(|why| error!(CL_INVALID_VALUE, "{why}"))?;
        let il = Intermediate { bytes: bytes.to_vec(), module, constants: Mutex::default() };
        Ok(Self::unbuilt(context, Origin::Il(il.into())))
    }

    fn unbuilt(context: &Arc<Context>, origin: Origin) -> Arc<Self> {
        Self::new(context, origin, context.devices().iter().map(|device| (device.clone(), None)))
    }

    pub fn from_binaries(
        context: &Arc<Context>,
        binaries: Vec<(Arc<LogicalDevice>, Arc<Binary>)>,
    ) -> Result<Arc<Self>> {
        binaries.iter().try_for_each(|(device, _)| context.check_device(device))?;
        let builds = binaries.into_iter().map(|(device, binary)| (device, Some(binary)));
        Ok(Self::new(context, Origin::Binaries, builds))
    }

    fn new(
        context: &Arc<Context>,
        origin: Origin,
        builds: impl Iterator<Item = (Arc<LogicalDevice>, Option<Arc<Binary>>)>,
    ) -> Arc<Self> {
        let (devices, builds) = builds.map(|(device, it)| (device, Build::not_begun(it))).unzip();
        let state = Mutex::new(State { builds, attached_kernels: 0 });
        let (header, context, hides_arguments) = (Header::new(), context.clone(), false.into());
        Arc::new(Self { header, context, devices, hides_arguments, origin, state })
    }

    pub fn source(&self) -> Option<&[u8]> {
        match &self.origin {
            Origin::Source(text) => Some(text),
            _ => None,
        }
    }

    fn intermediate(&self) -> Option<&Intermediate> {
        match &self.origin {
            Origin::Il(il) => Some(il),
            _ => None,
        }
    }

    pub fn il(&self) -> Option<&[u8]> {
        self.intermediate().map(|il| &il.bytes[..])
    }

    /// Sets a specialisation constant for later builds. `value` is asked for that many bytes only
    /// once the size is known to be right.
    pub fn specialise<'v>(
        &self,
        id: u32,
        size: usize,
        value: impl FnOnce() -> Option<&'v [u8]>,
    ) -> Result {
        let not_il = || error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
        let il = self.intermediate().ok_or_else(not_il)?;
        let unknown = || error!(CL_INVALID_SPEC_ID, "the module has no constant with the id {id}");
        let expected = il.module.constant_size(id).ok_or_else(unknown)?;
        ensure!(size == expected, CL_INVALID_VALUE, "it takes {expected} bytes, not {size}");
        let value = value().ok_or_else(|| error!(CL_INVALID_VALUE, "the value is null"))?;
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(value);
        il.constants.lock().insert(id, u64::from_le_bytes(bits));
        Ok(())
    }

    /// One for each device.
    pub fn binaries(&self) -> Vec<Option<Arc<Binary>>> {
        self.state.lock().builds.iter().map(|build| build.binary.clone()).collect()
    }

    pub fn report(&self, device: &LogicalDevice) -> Result<BuildReport> {
        let index = self.index_of(device)?;
        let Build { status, options, log, binary, .. } = self.state.lock().builds[index].clone();
        let binary_type = match binary.as_ref().map(|binary| binary.code.kind()) {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        };
        let global_variable_bytes = binary.map_or(0, |binary| binary.code.global_variable_bytes());
        Ok(BuildReport { status, options, log, binary_type, global_variable_bytes })
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let state = self.state.lock();
        let kernels = state.first_executable()?.code.kernels();
        Ok(kernels.iter().map(|kernel| kernel.name.clone()).collect())
    }

    pub(crate) fn index_of(&self, device: &LogicalDevice) -> Result<usize> {
        let index = device.position_in(&self.devices);
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// Finds a kernel on each device that has an executable, and counts it as attached.
    pub(crate) fn attach(&self, name: &str) -> Result<Vec<Option<EntryPoint>>> {
        let mut state = self.state.lock();
        state.first_executable()?;
        let executables = || state.builds.iter().map(|build| build.executable.as_ref());
        let entries: Vec<_> = executables().map(|executable| executable?.find(name)).collect();
        let Some(first) = entries.iter().flatten().next() else {
            return Err(error!(CL_INVALID_KERNEL_NAME, "the program has no kernel named `{name}`"));
        };
        let kinds =
            |entry: &EntryPoint| Vec::from_iter(entry.signature().args.iter().map(|it| it.kind));
        let alike = entries.iter().flatten().filter(|entry| kinds(entry) == kinds(first)).count();
        ensure!(
            alike == executables().flatten().count(),
            CL_INVALID_KERNEL_DEFINITION,
            "`{name}` is not defined alike for all devices"
        );
        state.attached_kernels += 1;
        Ok(entries)
    }

    pub(crate) fn detach(&self) {
        self.state.lock().attached_kernels -= 1;
    }
}

impl State {
    fn first_executable(&self) -> Result<&Executable> {
        let found = self.builds.iter().find_map(|build| build.executable.as_deref());
        found.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built"))
    }
}
