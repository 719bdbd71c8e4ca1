//! How the CPU device calls a compiled kernel. A GPU shares the layouts of arguments and variables.

use adamant_ir::{ArgKind, GlobalId, KernelArg, Module, SecondaryMap, Space};

use crate::gpu::abi::WIDEST_ACCESS;

/// The name of the entry point in a lowered module. Its type is [`GroupFunction`].
pub const ENTRY: &str = "adamant_groups";

/// The import that formats one `printf`: `(printer, format, arguments) -> i32`, all pointers.
pub const PRINT: &str = "adamant_print";

/// The import that tells whether an address lies in the calling thread's stack or frames:
/// `(pointer) -> i32`, one or zero.
pub const IS_PRIVATE: &str = "adamant_is_private";

/// Local memory must have this many bytes on either side that only its own thread uses. Code may
/// read them, and write back what it read.
pub const LOCAL_MARGIN: usize = 256;

/// The alignment that local memory, the frames and the argument block must have.
pub const ALIGNMENT: usize = 128;

/// The size of a full sub-group, on every tier.
pub const SUB_GROUP_SIZE: u8 = 16;

/// Runs the work-groups `(first_x..end_x, y, z)`, one after another, on the calling thread.
///
/// `local` is this thread's local memory: the kernel's own `local` variables come first. `frames`
/// is this thread's room for what work-items keep across barriers.
pub type GroupFunction = unsafe extern "C" fn(
    launch: *const Launch,
    local: *mut u8,
    frames: *mut u8,
    first_x: u64,
    end_x: u64,
    y: u64,
    z: u64,
);

/// What all work-groups of one call share. A launch whose edge groups are smaller than the rest
/// uses one of these for each size.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Launch {
    /// The address of the argument block; see [`ArgumentLayout`].
    pub arguments: u64,
    /// The address of a table with the address of each of the kernel module's globals, by index.
    /// The entries of `local` variables are not read.
    pub globals: u64,
    /// Passed on to [`PRINT`].
    pub printer: u64,
    /// The bytes of local memory in use, arguments included.
    pub local_bytes: u64,
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub num_groups: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    /// The size of the groups being run.
    pub local_size: [u64; 3],
}

/// Where each argument lies in the argument block.
///
/// Scalars, samplers and by-value aggregates lie there as they are. A buffer is its address, an
/// image is its descriptor, and a `local` pointer is a `u64` offset into local memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentLayout {
    pub offsets: Vec<usize>,
    pub size: usize,
}

impl ArgumentLayout {
    pub fn new(args: &[KernelArg]) -> Self {
        let mut size = 0_usize;
        let place = |arg: &KernelArg| {
            let (bytes, align) = match arg.kind {
                ArgKind::Bytes { size, align } => (size as usize, (align as usize).min(ALIGNMENT)),
                ArgKind::Image(..) => (size_of::<adamant_ir::image::ImageDescriptor>(), 8),
                ArgKind::Pointer(_) | ArgKind::Scalar(_) | ArgKind::Sampler => (8, 8),
            };
            let offset = size.next_multiple_of(align.max(8));
            size = offset + bytes;
            offset
        };
        let offsets = args.iter().map(place).collect();
        Self { offsets, size }
    }
}

/// The room that a compiled kernel needs for what work-items keep across barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Frames {
    /// The work-items that share a frame.
    pub lanes: u8,
    /// The axis along which they lie; none if they follow the linear local id.
    pub axis: Option<u8>,
    pub bytes_each: u64,
}

impl Frames {
    /// The size of the `frames` argument for groups of this size.
    pub fn bytes(&self, mut local_size: [u64; 3]) -> u64 {
        if self.bytes_each == 0 {
            return 0;
        }
        let lanes = self.lanes.into();
        let count = match self.axis {
            Some(axis) => {
                local_size[usize::from(axis)] = local_size[usize::from(axis)].div_ceil(lanes);
                local_size.iter().product()
            }
            None => local_size.iter().product::<u64>().div_ceil(lanes),
        };
        count * self.bytes_each
    }
}

/// Where a program's `global` and `constant` variables lie in the one block that its kernels share.
#[derive(Clone, Debug)]
pub struct VariableLayout {
    /// None for a `local` variable.
    pub offsets: SecondaryMap<GlobalId, Option<u64>>,
    pub size: u64,
    pub alignment: u64,
}

impl VariableLayout {
    /// None if they overflow the address space.
    pub fn of(module: &Module) -> Option<Self> {
        let mut layout =
            Self { offsets: SecondaryMap::new(), size: 0, alignment: ALIGNMENT as u64 };
        for (id, global) in module.globals.iter().filter(|(_, it)| it.space != Space::Local) {
            let offset =
                layout.size.checked_next_multiple_of(global.align.max(WIDEST_ACCESS).into())?;
            layout.offsets[id] = Some(offset);
            layout.size = offset.checked_add(global.size)?;
            layout.alignment = layout.alignment.max(global.align.into());
        }
        Some(layout)
    }

    /// Gives `write` the offset and the bytes of all that is not zero in a block at this address.
    pub fn initialize(&self, module: &Module, address: u64, mut write: impl FnMut(u64, &[u8])) {
        for (id, global) in &module.globals {
            let Some(start) = self.offsets[id] else { continue };
            if !global.bytes.is_empty() {
                write(start, &global.bytes);
            }
            for relocation in &global.relocations {
                let target = self.offsets[relocation.target].map_or(0, |offset| address + offset);
                let bytes = target.wrapping_add_signed(relocation.addend).to_ne_bytes();
                write(start + relocation.offset, &bytes);
            }
        }
    }
}
