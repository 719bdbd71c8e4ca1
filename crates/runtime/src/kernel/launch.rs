//! The rules of a launch.

use std::sync::Arc;

use adamant_ir::{Access, ArgKind, Space};
use opencl_sys::*;
use smallvec::SmallVec;

use super::{Binding, Kernel};
use crate::device::{Argument, Description, NdRange, Restriction, Stream};
use crate::memory::Usage;
use crate::program::EntryPoint;
use crate::queue::{Action, Objects};
use crate::{Enqueue, Event, Queue, Result, ensure, error};

/// A kernel with the arguments that it had when it was enqueued.
pub struct Launch {
    entry: EntryPoint,
    range: NdRange,
    arguments: Arc<[Argument]>,
    restrictions: Vec<Restriction>,
}

impl Launch {
    pub fn run(&self, stream: &mut dyn Stream) -> Result {
        let kernel = self.entry.loaded()?;
        if !self.restrictions.is_empty() {
            stream.restrict(&self.restrictions);
        }
        Ok(stream.launch(kernel, &self.range, &self.arguments)?)
    }
}

/// The sizes of a launch as the application gives them, one for each dimension.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchSize<'a> {
    pub offset: Option<&'a [u64]>,
    pub global: &'a [u64],
    pub local: Option<&'a [u64]>,
}

impl LaunchSize<'_> {
    /// Checks the sizes against a kernel and a device. None if there are no work-items.
    fn resolve(self, entry: &EntryPoint, device: &Description) -> Result<Option<NdRange>> {
        let dimensions = self.global.len() as u32;
        Self::check_dimensions(dimensions)?;
        let pad = |sizes: &[u64], rest| [0, 1, 2].map(|axis| *sizes.get(axis).unwrap_or(&rest));
        let (offset, global) = (pad(self.offset.unwrap_or(&[]), 0), pad(self.global, 1));
        if global.contains(&0) {
            return Ok(None);
        }
        let countable = global.into_iter().try_fold(1, u64::checked_mul).is_some();
        ensure!(countable, CL_INVALID_GLOBAL_WORK_SIZE, "{global:?} work-items are too many");
        let ends = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        ensure!(ends, CL_INVALID_GLOBAL_OFFSET, "ids from {offset:?} on overflow size_t");

        let kernel = entry.signature();
        let required = kernel.required_local_size.map(|size| size.map(u64::from));
        let width = u64::from(device.sub_group_size);
        let wanted = kernel.required_sub_group_size.map_or(width, u64::from);
        ensure!(
            wanted == width,
            CL_INVALID_OPERATION,
            "`{}` needs sub-groups of {wanted} work-items, and this device's have {width}",
            kernel.name
        );
        let sub_groups = kernel.required_sub_groups.map(u64::from);
        let local = self.local.map(|local| pad(local, 1)).or(required);
        let local = local.or(sub_groups.map(|count| [count * width, 1, 1]));
        if let Some(local) = local {
            let items = local.into_iter().fold(1, u64::saturating_mul);
            if let Some(count) = sub_groups {
                let matches = items.div_ceil(width) == count;
                ensure!(matches, CL_INVALID_WORK_GROUP_SIZE, "there must be {count} sub-groups");
            }
            if let Some(required) = required {
                let matches =
                    local == required && local[self.global.len()..].iter().all(|&n| n == 1);
                ensure!(matches, CL_INVALID_WORK_GROUP_SIZE, "the local size must be {required:?}");
            }
            let limit = entry.loaded()?.largest_group();
            ensure!(
                (1..=limit).contains(&items),
                CL_INVALID_WORK_GROUP_SIZE,
                "a group of {local:?} is not between 1 and {limit} work-items"
            );
            let limits = device.max_local_size;
            let fits = (0..3).all(|axis| local[axis] <= limits[axis]);
            ensure!(fits, CL_INVALID_WORK_ITEM_SIZE, "the local size {local:?} exceeds {limits:?}");
            ensure!(
                !kernel.uniform_groups
                    || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
                CL_INVALID_WORK_GROUP_SIZE,
                "the local size {local:?} does not divide {global:?}, and `{}` was built for \
                 uniform work-groups (the default below -cl-std=CL2.0)",
                kernel.name
            );
        }
        Ok(Some(NdRange { dimensions, offset, global, local }))
    }

    pub fn check_dimensions(dimensions: u32) -> Result {
        let valid = (1..=3).contains(&dimensions);
        ensure!(valid, CL_INVALID_WORK_DIMENSION, "a launch cannot have {dimensions} dimensions");
        Ok(())
    }
}

impl Kernel {
    fn entry_on(&self, queue: &Queue) -> Result<&EntryPoint> {
        queue.context.check_same(&self.program.context, "the kernel")?;
        let index = queue.device.position_in(&self.program.devices);
        let missing =
            || error!(CL_INVALID_PROGRAM_EXECUTABLE, "it is not built for the queue's device");
        index.and_then(|index| self.entries[index].as_ref()).ok_or_else(missing)
    }

    /// The local size of a launch that gives none.
    pub fn suggest_local_size(&self, queue: &Queue, size: LaunchSize) -> Result<[u64; 3]> {
        let entry = self.entry_on(queue)?;
        let is_unset = |binding: &Binding| matches!(binding, Binding::Unset);
        if let Some(index) = self.arguments.lock().bindings.iter().position(is_unset) {
            let argument = self.describe(index as u32);
            return Err(error!(CL_INVALID_KERNEL_ARGS, "{argument} is not set"));
        }
        let range = size.resolve(entry, queue.device.description())?;
        let empty = || error!(CL_INVALID_GLOBAL_WORK_SIZE, "there are no work-items");
        let NdRange { global, local, .. } = range.ok_or_else(empty)?;
        let kernel = entry.loaded()?;
        Ok(local.unwrap_or_else(|| kernel.choose_local(global, queue.device.compute_units())))
    }
}

impl Enqueue {
    pub fn launch(self, kernel: &Kernel, size: LaunchSize) -> Result<Arc<Event>> {
        self.launch_as(CL_COMMAND_NDRANGE_KERNEL, kernel, size)
    }

    /// Launches a single work-item.
    pub fn task(self, kernel: &Kernel) -> Result<Arc<Event>> {
        let size = LaunchSize { offset: None, global: &[1], local: Some(&[1]) };
        self.launch_as(CL_COMMAND_TASK, kernel, size)
    }

    fn launch_as(
        mut self,
        kind: cl_command_type,
        kernel: &Kernel,
        size: LaunchSize,
    ) -> Result<Arc<Event>> {
        let device = &self.queue.device;
        let entry = kernel.entry_on(&self.queue)?;

        // Declared first, so that on an error it is dropped after the lock.
        let mut objects = Objects::new();
        let mut object_arguments = SmallVec::<[usize; 8]>::new();
        let (mut restrictions, is_checked) = (Vec::new(), device.is_checked());
        let arguments = kernel.arguments.lock();
        for (binding, index) in arguments.bindings.iter().zip(0..) {
            let invalid = |why| error!(CL_INVALID_KERNEL_ARGS, "{} {why}", kernel.describe(index));
            match binding {
                Binding::Unset => return Err(invalid("is not set")),
                Binding::Value => {}
                Binding::Object(object) => {
                    objects.push(object.upgrade().ok_or_else(|| invalid("has been released"))?);
                    object_arguments.push(index as usize);
                    if is_checked {
                        restrictions
                            .extend(objects[objects.len() - 1].restrictions(index as usize));
                    }
                }
            }
        }
        let (mut values, local_arguments) = (arguments.values.clone(), arguments.local_bytes());
        drop(arguments);

        let Some(range) = size.resolve(entry, device.description())? else {
            return self.submit(kind, Action::Nothing, objects);
        };
        let needed = entry.loaded()?.info().local_bytes.saturating_add(local_arguments);
        let limit = device.description().local_memory;
        ensure!(
            needed <= limit,
            CL_OUT_OF_RESOURCES,
            "{needed} bytes of local memory exceed {limit}"
        );
        for (object, index) in objects.iter().zip(object_arguments) {
            let kind = entry.signature().args[index].kind;
            let only_reads = matches!(
                kind,
                ArgKind::Pointer(Space::Constant) | ArgKind::Image(_, Access::ReadOnly)
            );
            let usage = if only_reads || !object.flags.kernels_write() {
                Usage::Read
            } else {
                Usage::Update
            };
            let address = self.reach(object, object.addresses(), usage)?;
            if address != object.address() {
                Arc::make_mut(&mut values)[index].move_to(address);
            }
        }
        let launch = Launch { entry: entry.clone(), range, arguments: values, restrictions };
        self.submit(kind, Action::Launch(launch), objects)
    }
}
