//! Running a case in this process, on a platform of OpenCL 1.2 or later.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{self, null, null_mut};
use std::time::{Duration, Instant};

use opencl_sys::*;

use crate::api::{self, Api, ClError, Owned, call, create};
use crate::case::{Access, Argument, Contents, Image, ImageKind, Launch, Layout, Object};
use crate::runner::Trail;
use crate::{Case, Device, LaunchTime, Outcome, Results, Stage};

/// Names the step at which an OpenCL call failed.
fn failed(step: &str) -> impl Fn(ClError) -> Outcome + '_ {
    move |error| Outcome::Failed(format!("{step} gave {error} ({})", error.0))
}

pub(crate) fn platforms(api: &Api) -> Result<Vec<cl_platform_id>, Outcome> {
    // SAFETY: `list` gives room for as many as it names.
    match api::list(|room, to, count| unsafe { call!(api.clGetPlatformIDs(room, to, count)) }) {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        found => found.map_err(failed("listing the platforms")),
    }
}

pub(crate) fn devices(api: &Api) -> Result<Vec<Device>, Outcome> {
    Ok(find_devices(api)?.into_iter().map(|(device, _)| device).collect())
}

fn find_devices(api: &Api) -> Result<Vec<(Device, cl_device_id)>, Outcome> {
    let mut found = Vec::new();
    for platform in platforms(api)? {
        // SAFETY: the platform is this API's, and `list` gives room for as many as it names.
        let devices = api::list(|room, to, count| unsafe {
            call!(api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, to, count))
        });
        let devices = match devices {
            Err(ClError(CL_DEVICE_NOT_FOUND)) => continue,
            devices => devices.map_err(failed("listing the devices"))?,
        };
        for handle in devices {
            // SAFETY: the device is this API's.
            let device = unsafe { api::describe_device(api, handle) };
            found.push((device.map_err(failed("describing a device"))?, handle));
        }
    }
    Ok(found)
}

fn choose_device(api: &Api, wanted: &str) -> Result<(Device, cl_device_id), Outcome> {
    let mut found = find_devices(api)?;
    let labels: Vec<_> = found.iter().map(|(device, _)| device.label()).collect();
    let index =
        labels.iter().position(|label| label.to_lowercase().contains(&wanted.to_lowercase()));
    index.map(|index| found.swap_remove(index)).ok_or_else(|| {
        Outcome::Failed(format!("no device matches `{wanted}`; those on offer are {labels:?}"))
    })
}

/// The words that a case may require.
fn features(api: &Api, device: cl_device_id) -> Result<Vec<String>, ClError> {
    let query = api.clGetDeviceInfo;
    // SAFETY: the device is this API's, and each answer is made of plain numbers.
    unsafe {
        let extensions = api::text(&api::values(query, device, CL_DEVICE_EXTENSIONS)?);
        let mut features: Vec<_> = extensions.split_whitespace().map(String::from).collect();
        // Before OpenCL 3.0 some of these queries give errors.
        let has = |name| api::value::<cl_bool>(query, device, name).is_ok_and(|it| it != CL_FALSE);
        features.extend(has(CL_DEVICE_IMAGE_SUPPORT).then(|| "images".into()));
        let non_uniform = has(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT);
        features.extend(non_uniform.then(|| "non_uniform_groups".into()));
        let named = api::values::<cl_name_version>(query, device, CL_DEVICE_OPENCL_C_FEATURES);
        features.extend(named.iter().flatten().map(|feature| api::text(&feature.name)));
        Ok(features)
    }
}

pub(crate) fn run(
    api: &Api,
    case: &Case,
    wanted: &str,
    rounds: u32,
    warm_up: Duration,
    trail: &Trail,
) -> Result<Results, Outcome> {
    let (device, handle) = choose_device(api, wanted)?;
    trail.choose(&device);
    let features = features(api, handle).map_err(failed("listing the device's features"))?;
    if let Some(feature) = case.requires.iter().find(|feature| !features.contains(feature)) {
        return Err(Outcome::Unsupported(feature.clone()));
    }
    let session = Session::new(api, handle)?;

    trail.reach(Stage::Building);
    let start = Instant::now();
    let (program, build_log) = session.build(case)?;
    let build_time = start.elapsed();

    let create = |Launch { kernel, .. }: &Launch| {
        let name = CString::new(kernel.as_str()).unwrap_or_default();
        // SAFETY: the program is live, and the name is a C string.
        unsafe { create!(api.clCreateKernel(program.raw, name.as_ptr()), clReleaseKernel) }
            .map_err(failed(&format!("finding the kernel `{kernel}`")))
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

struct Session<'a> {
    api: &'a Api,
    device: cl_device_id,
    queue: Owned,
    context: Owned,
}

type Objects<'c> = BTreeMap<&'c str, Owned>;

impl<'a> Session<'a> {
    fn new(api: &'a Api, device: cl_device_id) -> Result<Self, Outcome> {
        // SAFETY: the device is this API's, and the list holds one.
        unsafe {
            let context = create!(
                api.clCreateContext(null(), 1, &device, Some(notify), null_mut()),
                clReleaseContext
            );
            let context = context.map_err(failed("creating a context"))?;
            let queue = create!(
                api.clCreateCommandQueue(context.raw, device, CL_QUEUE_PROFILING_ENABLE),
                clReleaseCommandQueue
            );
            Ok(Self { api, device, queue: queue.map_err(failed("creating a queue"))?, context })
        }
    }

    fn build(&self, case: &Case) -> Result<(Owned, String), Outcome> {
        let &Self { api, device, .. } = self;
        // A length of zero would ask the platform to look for a NUL.
        let source = if case.source.is_empty() { "\n" } else { &case.source };
        let options = CString::new(case.options.as_str())
            .map_err(|_| Outcome::Failed("the options hold a NUL".into()))?;
        // SAFETY: the handles are live, each list holds one, and each text has its length or a NUL.
        let (program, built, log) = unsafe {
            let (mut text, length) = (source.as_ptr().cast(), source.len());
            let program = create!(
                api.clCreateProgramWithSource(self.context.raw, 1, &mut text, &length),
                clReleaseProgram
            );
            let program = program.map_err(failed("creating the program"))?;
            let (raw, options) = (program.raw, options.as_ptr());
            let built = call!(api.clBuildProgram(raw, 1, &device, options, None, null_mut()));
            let log = api::answer(|room, to, size| {
                call!(api.clGetProgramBuildInfo(raw, device, CL_PROGRAM_BUILD_LOG, room, to, size))
            });
            (program, built, api::text(&log.map_err(failed("fetching the build log"))?))
        };
        match built {
            Ok(()) => {}
            Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => return Err(Outcome::Rejected(log)),
            Err(error) => return Err(Outcome::Rejected(format!("{error}\n{log}"))),
        }
        if case.launches.is_empty() {
            // Each of these makes some platform that defers code generation do it.
            self.fetch_binary(&program).map_err(failed("fetching the binary"))?;
            self.ask_group_sizes(&program)
                .map_err(failed("asking for a kernel's work-group size"))?;
        }
        Ok((program, log))
    }

    fn fetch_binary(&self, program: &Owned) -> Result<(), ClError> {
        let (api, program) = (self.api, program.raw);
        // SAFETY: the program has one device, and its binary gets the room that it asks for.
        unsafe {
            let size = api::value(api.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)?;
            let mut binary = vec![0_u8; size];
            let mut list = [binary.as_mut_ptr()];
            let (room, to) = (size_of_val(&list), list.as_mut_ptr().cast());
            call!(api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, room, to, null_mut()))
        }
    }

    fn ask_group_sizes(&self, program: &Owned) -> Result<(), ClError> {
        let (api, name) = (self.api, CL_KERNEL_WORK_GROUP_SIZE);
        // SAFETY: the handles are live, and `list` and `answer` give the room that they name.
        unsafe {
            let kernels = api::list(|room, to, count| {
                call!(api.clCreateKernelsInProgram(program.raw, room, to, count))
            });
            // With no kernel in the program, some platforms give an error.
            for kernel in kernels.unwrap_or_default() {
                let kernel = Owned::new(kernel, api.clReleaseKernel);
                api::answer::<usize>(|room, to, size| {
                    call!(api.clGetKernelWorkGroupInfo(
                        kernel.raw,
                        self.device,
                        name,
                        room,
                        to,
                        size
                    ))
                })?;
            }
        }
        Ok(())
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

    fn create(&self, object: &Object, objects: &Objects) -> Result<Owned, ClError> {
        let (api, context, size) = (self.api, self.context.raw, object.bytes() as usize);
        let mut flags = match object.access {
            Access::ReadWrite => CL_MEM_READ_WRITE,
            Access::ReadOnly => CL_MEM_READ_ONLY,
            Access::WriteOnly => CL_MEM_WRITE_ONLY,
        };
        let mut bytes;
        let (host, outer) = match &object.contents {
            Contents::Own(data) => {
                flags |= CL_MEM_COPY_HOST_PTR;
                bytes = data.bytes(object.scalar(), object.cells());
                assert_eq!(bytes.len(), size, "reading the case checked the data's length");
                (bytes.as_mut_ptr().cast(), None)
            }
            Contents::Within { buffer, offset } => {
                (null_mut(), Some((objects[buffer.as_str()].raw, *offset as usize)))
            }
        };
        // SAFETY: `host` is null, or holds the object's `size` bytes, which are copied at once.
        unsafe {
            match (object.layout, outer) {
                (Layout::Buffer(_), Some((outer, origin))) => {
                    let region = cl_buffer_region { origin, size };
                    let (kind, region) =
                        (CL_BUFFER_CREATE_TYPE_REGION, ptr::from_ref(&region).cast());
                    create!(api.clCreateSubBuffer(outer, flags, kind, region), clReleaseMemObject)
                }
                (Layout::Buffer(_), None) => {
                    create!(api.clCreateBuffer(context, flags, size, host), clReleaseMemObject)
                }
                (Layout::Image(image), _) => {
                    let outer = outer.map_or(null_mut(), |(outer, _)| outer);
                    let (format, shape) = describe_image(image, &object.size, outer);
                    create!(
                        api.clCreateImage(context, flags, &format, &shape, host),
                        clReleaseMemObject
                    )
                }
            }
        }
    }

    fn launch(
        &self,
        launch: &Launch,
        kernel: &Owned,
        objects: &Objects,
    ) -> Result<LaunchTime, Outcome> {
        let name = &launch.kernel;
        // SAFETY: the kernel is live, and the answer is a number.
        let expected =
            unsafe { api::value(self.api.clGetKernelInfo, kernel.raw, CL_KERNEL_NUM_ARGS) };
        let expected: cl_uint = expected.map_err(failed("counting the arguments"))?;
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
        self.time(launch, kernel).map_err(failed(&format!("launching `{name}`")))
    }

    fn time(&self, launch: &Launch, kernel: &Owned) -> Result<LaunchTime, ClError> {
        let (api, queue, global) = (self.api, self.queue.raw, padded(&launch.global));
        let [local, offset] = [&launch.local, &launch.offset].map(|it| it.as_deref().map(padded));
        let or_null = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |it| it.as_ptr());
        let (start, mut event) = (Instant::now(), null_mut());
        // SAFETY: each array is null or has three sizes. This process exists to run the kernel,
        // whatever that may do to it.
        unsafe {
            call!(api.clEnqueueNDRangeKernel(
                queue,
                kernel.raw,
                launch.global.len() as u32,
                or_null(&offset),
                global.as_ptr(),
                or_null(&local),
                0,
                null(),
                &mut event,
            ))?;
            let event = Owned::new(event, api.clReleaseEvent);
            call!(api.clWaitForEvents(1, &event.raw))?;
            let wall = start.elapsed();
            let stamp = |name| api::value::<u64>(api.clGetEventProfilingInfo, event.raw, name);
            let (begin, end) =
                (stamp(CL_PROFILING_COMMAND_START)?, stamp(CL_PROFILING_COMMAND_END)?);
            call!(api.clFinish(queue))?;
            Ok(LaunchTime { wall, device: Duration::from_nanos(end.saturating_sub(begin)) })
        }
    }

    /// Sets an argument, and gives any sampler that must live until the launch is done.
    fn set(
        &self,
        kernel: &Owned,
        index: u32,
        argument: &Argument,
        objects: &Objects,
    ) -> Result<Option<Owned>, ClError> {
        let (api, mut kept) = (self.api, None);
        let handle = |object: &Owned| object.raw.expose_provenance().to_ne_bytes().into();
        let bytes = match argument {
            Argument::Local(size) => {
                // SAFETY: the kernel is live, and no value is passed.
                unsafe { call!(api.clSetKernelArg(kernel.raw, index, *size as usize, null())) }?;
                return Ok(None);
            }
            Argument::Null => 0_usize.to_ne_bytes().into(),
            Argument::Memory(name) => handle(&objects[name.as_str()]),
            Argument::Sampler(sampler) => {
                let (addressing, filter) = (sampler.addressing as u32, sampler.filter as u32);
                let (context, normalized) = (self.context.raw, sampler.normalized.into());
                // SAFETY: the context is live.
                let made = unsafe {
                    create!(
                        api.clCreateSampler(context, normalized, addressing, filter),
                        clReleaseSampler
                    )
                };
                handle(kept.insert(made?))
            }
            Argument::Bytes(_) | Argument::Value(..) => argument.bytes().unwrap_or_default(),
        };
        // SAFETY: the pointer and the size are those of `bytes`.
        unsafe {
            call!(api.clSetKernelArg(kernel.raw, index, bytes.len(), bytes.as_ptr().cast()))
        }?;
        Ok(kept)
    }

    fn read(&self, object: &Object, handle: &Owned) -> Result<Vec<u8>, ClError> {
        const ORIGIN: &[usize; 3] = &[0; 3];
        let mut bytes = vec![0_u8; object.bytes() as usize];
        let (api, queue, from) = (self.api, self.queue.raw, handle.raw);
        let (size, to, sizes) = (bytes.len(), bytes.as_mut_ptr().cast(), padded(&object.size));
        let (origin, region, waits, event) = (ORIGIN.as_ptr(), sizes.as_ptr(), null(), null_mut());
        // SAFETY: the reads block, and `bytes` holds the whole object, tightly packed.
        unsafe {
            match object.layout {
                Layout::Buffer(_) => {
                    call!(
                        api.clEnqueueReadBuffer(queue, from, CL_TRUE, 0, size, to, 0, waits, event)
                    )
                }
                Layout::Image(_) => call!(api.clEnqueueReadImage(
                    queue, from, CL_TRUE, origin, region, 0, 0, to, 0, waits, event
                )),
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
