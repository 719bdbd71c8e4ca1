//! Running a case in this process, through the ICD loader, on a platform of OpenCL 1.2 or later.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL};
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, ClError,
    DLOPEN_RUNTIME_LOAD_FAILED,
};
use opencl3::kernel::{Kernel, create_program_kernels, set_kernel_arg};
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem};

use crate::case::{Access, Argument, Contents, Image, ImageKind, Launch, Layout, Object};
use crate::runner::Trail;
use crate::{Case, Device, LaunchTime, Outcome, Results, Stage};

/// Names the step at which an OpenCL call failed.
fn failed(step: &str) -> impl Fn(ClError) -> Outcome + '_ {
    move |error| Outcome::Failed(format!("{step} gave {error} ({})", error.0))
}

pub(crate) fn devices() -> Result<Vec<Device>, Outcome> {
    Ok(find_devices()?.into_iter().map(|(device, _)| device).collect())
}

fn find_devices() -> Result<Vec<(Device, device::Device)>, Outcome> {
    let list = || {
        let mut found = Vec::new();
        for platform in get_platforms()? {
            let ids = match platform.get_devices(CL_DEVICE_TYPE_ALL) {
                Err(ClError(CL_DEVICE_NOT_FOUND)) => continue,
                ids => ids?,
            };
            for handle in ids.into_iter().map(device::Device::new) {
                let device = Device {
                    platform: platform.name()?,
                    name: handle.name()?,
                    version: handle.version()?,
                    driver: handle.driver_version()?,
                    compute_units: handle.max_compute_units()?,
                    memory_bytes: handle.global_mem_size()?,
                };
                found.push((device, handle));
            }
        }
        Ok(found)
    };
    match list() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => Err(Outcome::Failed(
            "there is no OpenCL ICD loader; on Debian and Ubuntu install ocl-icd-libopencl1".into(),
        )),
        found => found.map_err(failed("listing the devices")),
    }
}

fn choose_device(wanted: &str) -> Result<(Device, device::Device), Outcome> {
    let mut found = find_devices()?;
    let labels: Vec<_> = found.iter().map(|(device, _)| device.label()).collect();
    let index =
        labels.iter().position(|label| label.to_lowercase().contains(&wanted.to_lowercase()));
    index.map(|index| found.swap_remove(index)).ok_or_else(|| {
        Outcome::Failed(format!("no device matches `{wanted}`; the ICD loader offers {labels:?}"))
    })
}

/// The words that a case may require.
fn features(device: &device::Device) -> Result<Vec<String>, ClError> {
    let mut features: Vec<_> = device.extensions()?.split_whitespace().map(String::from).collect();
    features.extend(device.image_support()?.then(|| "images".into()));
    // Before OpenCL 3.0 these queries give errors.
    let non_uniform = device.non_uniform_work_group_support().unwrap_or(false);
    features.extend(non_uniform.then(|| "non_uniform_groups".into()));
    for feature in device.opencl_c_features().unwrap_or_default() {
        let name = feature.name.iter().copied().take_while(|&c| c != 0);
        features.push(name.map(char::from).collect());
    }
    Ok(features)
}

pub(crate) fn run(
    case: &Case,
    wanted: &str,
    rounds: u32,
    warm_up: Duration,
    trail: &Trail,
) -> Result<Results, Outcome> {
    let (device, handle) = choose_device(wanted)?;
    trail.choose(&device);
    let features = features(&handle).map_err(failed("listing the device's features"))?;
    if let Some(feature) = case.requires.iter().find(|feature| !features.contains(feature)) {
        return Err(Outcome::Unsupported(feature.clone()));
    }
    let context = Context::from_devices(&[handle.id()], &[], Some(notify), ptr::null_mut())
        .map_err(failed("creating a context"))?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)
        .map_err(failed("creating a queue"))?;
    let session = Session { context, queue };

    trail.reach(Stage::Building);
    let start = Instant::now();
    let (program, build_log) = session.build(case)?;
    let build_time = start.elapsed();

    let create = |Launch { kernel, .. }: &Launch| {
        Kernel::create(&program, kernel).map_err(failed(&format!("finding the kernel `{kernel}`")))
    };
    let kernels = case.launches.iter().map(create).collect::<Result<Vec<_>, _>>()?;
    let mut launch_times = vec![Vec::new(); kernels.len()];
    let mut objects = Objects::new();
    for round in 0..rounds {
        objects.clear();
        session.create_all(case, &mut objects)?;
        for (index, (launch, kernel)) in case.launches.iter().zip(&kernels).enumerate() {
            trail.reach(Stage::Launching(index));
            launch_times[index].push(session.launch(launch, kernel, &objects)?);
        }
        let start = Instant::now();
        while round == 0 && !kernels.is_empty() && start.elapsed() < warm_up {
            for (launch, kernel) in case.launches.iter().zip(&kernels) {
                session.launch(launch, kernel, &objects)?;
            }
        }
    }
    trail.reach(Stage::Finishing);
    let mut memory = BTreeMap::new();
    for (name, handle) in objects {
        let bytes = session.read(&case.memory[name], &handle);
        memory.insert(name.into(), bytes.map_err(failed(&format!("reading `{name}`")))?);
    }
    Ok(Results { device, build_log, build_time, launch_times, memory })
}

/// Passes on what the platform has to say of an error.
unsafe extern "C" fn notify(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the platform gives a C string.
    eprintln!("{}", unsafe { CStr::from_ptr(message) }.to_string_lossy());
}

struct Session {
    context: Context,
    queue: CommandQueue,
}

enum Handle {
    Buffer(Buffer<u8>),
    Image(memory::Image),
}

type Objects<'c> = BTreeMap<&'c str, Handle>;

impl Handle {
    fn raw(&self) -> cl_mem {
        match self {
            Self::Buffer(buffer) => buffer.get(),
            Self::Image(image) => image.get(),
        }
    }
}

impl Session {
    fn build(&self, case: &Case) -> Result<(Program, String), Outcome> {
        // A length of zero would ask the platform to look for a NUL.
        let source = if case.source.is_empty() { "\n" } else { &case.source };
        let mut program = Program::create_from_source(&self.context, source)
            .map_err(failed("creating the program"))?;
        let built = program.build(self.context.devices(), &case.options);
        let log = program.get_build_log(self.context.default_device());
        let log = log.map_err(failed("fetching the build log"))?;
        match built {
            Ok(()) => {}
            Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => return Err(Outcome::Rejected(log)),
            Err(error) => return Err(Outcome::Rejected(format!("{error}\n{log}"))),
        }
        if case.launches.is_empty() {
            // Each of these makes some platform that defers code generation do it.
            program.get_binaries().map_err(failed("fetching the binary"))?;
            // With no kernel in the program, some platforms give an error.
            for kernel in create_program_kernels(&program).unwrap_or_default() {
                let size = kernel.get_work_group_size(self.context.default_device());
                size.map_err(failed("asking for a kernel's work-group size"))?;
            }
        }
        Ok((program, log))
    }

    fn create_all<'c>(&self, case: &'c Case, objects: &mut Objects<'c>) -> Result<(), Outcome> {
        let mut order: Vec<_> = case.memory.iter().collect();
        order.sort_by_key(|(_, object)| matches!(object.contents, Contents::Within { .. }));
        for (name, object) in order {
            let handle = self.create(object, objects);
            objects.insert(name, handle.map_err(failed(&format!("creating `{name}`")))?);
        }
        Ok(())
    }

    fn create(&self, object: &Object, objects: &Objects) -> Result<Handle, ClError> {
        let size = object.bytes() as usize;
        let mut flags = match object.access {
            Access::ReadWrite => memory::CL_MEM_READ_WRITE,
            Access::ReadOnly => memory::CL_MEM_READ_ONLY,
            Access::WriteOnly => memory::CL_MEM_WRITE_ONLY,
        };
        let mut bytes;
        let (host, outer) = match &object.contents {
            Contents::Own(data) => {
                flags |= memory::CL_MEM_COPY_HOST_PTR;
                bytes = data.bytes(object.scalar(), object.cells());
                assert_eq!(bytes.len(), size, "reading the case checked the data's length");
                (bytes.as_mut_ptr().cast(), None)
            }
            Contents::Within { buffer, offset } => {
                (ptr::null_mut(), Some((&objects[buffer.as_str()], *offset as usize)))
            }
        };
        // SAFETY: `host` is null, or holds the object's `size` bytes, which are copied at once.
        unsafe {
            match (object.layout, outer) {
                (Layout::Buffer(_), Some((Handle::Buffer(outer), offset))) => {
                    outer.create_sub_buffer(flags, offset, size).map(Handle::Buffer)
                }
                (Layout::Buffer(_), _) => {
                    Buffer::create(&self.context, flags, size, host).map(Handle::Buffer)
                }
                (Layout::Image(image), _) => {
                    let outer = outer.map_or(ptr::null_mut(), |(outer, _)| outer.raw());
                    let (format, description) = describe_image(image, &object.size, outer);
                    memory::Image::create(&self.context, flags, &format, &description, host)
                        .map(Handle::Image)
                }
            }
        }
    }

    fn launch(
        &self,
        launch: &Launch,
        kernel: &Kernel,
        objects: &Objects,
    ) -> Result<LaunchTime, Outcome> {
        let name = &launch.kernel;
        let expected = kernel.num_args().map_err(failed("counting the arguments"))?;
        if launch.args.len() != expected as usize {
            let given = launch.args.len();
            return Err(Outcome::Failed(format!(
                "`{name}` takes {expected} arguments, not {given}"
            )));
        }
        let mut samplers = Vec::new();
        for (index, argument) in (0..).zip(&launch.args) {
            let step = format!("setting argument {index} of `{name}` to `{argument}`");
            samplers.push(self.set(kernel, index, argument, objects).map_err(failed(&step))?);
        }
        let (global, local, offset) = (
            padded(&launch.global),
            launch.local.as_deref().map(padded),
            launch.offset.as_deref().map(padded),
        );
        let or_null =
            |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(ptr::null(), |s| s.as_ptr());
        let timed = || {
            let start = Instant::now();
            // SAFETY: each array is null or has three sizes. This process exists to run the kernel,
            // whatever that may do to it.
            let event = unsafe {
                self.queue.enqueue_nd_range_kernel(
                    kernel.get(),
                    launch.global.len() as u32,
                    or_null(&offset),
                    global.as_ptr(),
                    or_null(&local),
                    &[],
                )
            }?;
            event.wait()?;
            let wall = start.elapsed();
            let (begin, end) = (event.profiling_command_start()?, event.profiling_command_end()?);
            self.queue.finish()?;
            Ok(LaunchTime { wall, device: Duration::from_nanos(end.saturating_sub(begin)) })
        };
        timed().map_err(failed(&format!("launching `{name}`")))
    }

    /// Sets an argument, and gives any sampler that must live until the launch is done.
    fn set(
        &self,
        kernel: &Kernel,
        index: u32,
        argument: &Argument,
        objects: &Objects,
    ) -> Result<Option<memory::Sampler>, ClError> {
        let mut kept = None;
        let bytes = match argument {
            Argument::Local(size) => {
                // SAFETY: no pointer is passed.
                return unsafe { kernel.set_arg_local_buffer(index, *size as usize) }
                    .map(|()| None);
            }
            Argument::Null => 0_usize.to_ne_bytes().into(),
            Argument::Memory(name) => {
                objects[name.as_str()].raw().expose_provenance().to_ne_bytes().into()
            }
            Argument::Sampler(sampler) => {
                let (addressing, filter) = (sampler.addressing as u32, sampler.filter as u32);
                let normalized = sampler.normalized.into();
                let made = memory::Sampler::create(&self.context, normalized, addressing, filter)?;
                kept.insert(made).get().expose_provenance().to_ne_bytes().into()
            }
            Argument::Bytes(_) | Argument::Value(..) => argument.bytes().unwrap_or_default(),
        };
        // SAFETY: the pointer and the size are those of `bytes`.
        unsafe { set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()) }?;
        Ok(kept)
    }

    fn read(&self, object: &Object, handle: &Handle) -> Result<Vec<u8>, ClError> {
        let mut bytes = vec![0; object.bytes() as usize];
        // SAFETY: the reads block, and `bytes` holds the whole object, tightly packed.
        unsafe {
            match handle {
                Handle::Buffer(buffer) => {
                    self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])
                }
                Handle::Image(image) => self.queue.enqueue_read_image(
                    image,
                    CL_BLOCKING,
                    [0; 3].as_ptr(),
                    padded(&object.size).as_ptr(),
                    0,
                    0,
                    bytes.as_mut_ptr().cast(),
                    &[],
                ),
            }
        }?;
        Ok(bytes)
    }
}

pub(crate) fn padded(sizes: &[u64]) -> [usize; 3] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(1, |&size| size as usize))
}

pub(crate) fn describe_image(
    image: Image,
    size: &[u64],
    buffer: cl_mem,
) -> (cl_image_format, cl_image_desc) {
    let [width, second, third] = padded(size);
    let (height, depth, layers) = match image.kind {
        ImageKind::LineArray => (1, 1, second),
        ImageKind::PlaneArray => (second, 1, third),
        _ => (second, third, 1),
    };
    let format = cl_image_format {
        image_channel_order: image.order as u32,
        image_channel_data_type: image.channel_type as u32,
    };
    let description = cl_image_desc {
        image_type: image.kind as u32,
        image_width: width,
        image_height: height,
        image_depth: depth,
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    };
    (format, description)
}
