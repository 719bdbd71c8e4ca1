//! The reference tier: work-groups on the interpreter, with no pass and no back end.
#![allow(unsafe_code)]

use std::ops::Range;

use adamant_interpreter::{Geometry, Group, Interpreter};
use adamant_ir::{ArgKind, EntityRef, Space};
use adamant_runtime::device::DeviceError;

use crate::launch::Running;
use crate::scratch::{Needs, Scratch};
use adamant_device::printf;

pub(crate) struct Reference<'a> {
    launch: &'a Running<'a>,
    interpreter: Interpreter<'a>,
}

impl<'a> Reference<'a> {
    pub fn new(launch: &'a Running<'a>) -> Self {
        Self { launch, interpreter: Interpreter::new(&launch.kernel.tiers.module) }
    }

    /// # Safety
    /// As for [`crate::launch::launch`].
    pub unsafe fn run(&self, groups: Range<u64>, scratch: &mut Scratch) -> Result<(), DeviceError> {
        let Running { kernel, grid, local_bytes, printer, .. } = self.launch;
        let room = scratch.reserve(Needs { local: *local_bytes, ..Needs::default() })?;
        let local_memory = room.local..room.local + local_bytes;
        let (arguments, globals) = (self.arguments(room.local), self.globals(room.local));
        let geometry = Geometry {
            work_dim: grid.range.dimensions.into(),
            global_offset: grid.range.offset,
            global_size: grid.range.global,
            local_size: grid.local,
            sub_group_size: kernel.tiers.settings().sub_group_size.into(),
        };
        let mut ids = grid.runs(groups).flat_map(|run| run.x.map(move |x| [x, run.y, run.z]));
        let mut outcome = Ok(());
        // SAFETY: the caller vouches for every address that the kernel uses, and the interpreter
        // holds no lock.
        let run = unsafe {
            room.run(|| {
                outcome = ids.try_for_each(|id| {
                    let group = Group {
                        function: kernel.signature().function,
                        arguments: &arguments,
                        globals: &globals,
                        local_memory: std::slice::from_ref(&local_memory),
                        geometry,
                        id,
                        print: &mut |format, cells| printf::print(printer, format as _, cells as _),
                        budget: None,
                    };
                    self.interpreter.run_group(group).map(drop)
                });
            })
        };
        run.map_err(|fault| self.launch.faulted(fault))?;
        outcome.map_err(|fault| self.launch.failure(format_args!("failed: {fault}")))
    }

    fn arguments(&self, local: u64) -> Vec<u64> {
        let Running { kernel, block, .. } = self.launch;
        let bits = |(kind, &offset): (ArgKind, &usize)| match kind {
            ArgKind::Pointer(Space::Local) => local + block.cell(offset),
            ArgKind::Bytes { .. } | ArgKind::Image(..) => block.address() + offset as u64,
            ArgKind::Pointer(_) | ArgKind::Scalar(_) | ArgKind::Sampler => block.cell(offset),
        };
        let kinds = kernel.signature().args.iter().map(|arg| arg.kind);
        kinds.zip(&kernel.layout.offsets).map(bits).collect()
    }

    /// `local` variables are packed as tightly as they can be, so they fit the room kept for them.
    fn globals(&self, local: u64) -> Vec<u64> {
        let kernel = self.launch.kernel;
        let mut addresses = kernel.globals.clone();
        let mut used = 0_u64;
        for (id, global) in &kernel.tiers.module.globals {
            if global.space == Space::Local {
                let offset = used.next_multiple_of(global.align.into());
                addresses[id.index()] = local + offset;
                used = offset + global.size;
            }
        }
        addresses
    }
}
