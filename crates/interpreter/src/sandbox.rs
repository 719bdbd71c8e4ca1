//! Running a module on memory of its own, with every access checked.

use std::ops::Range;

use adamant_ir::image::ImageDescriptor;
use adamant_ir::{EntityRef, FuncId, ImageField, Module, Space};

use crate::geometry::points;
use crate::memory::{Allocation, Memory, Objects, object_at};
use crate::{Fault, Geometry, Group, Interpreter, group};

/// The alignment of the widest OpenCL type.
const ALIGNMENT: u64 = 128;

/// A module with its globals, and buffers to run it on. It is meant for tests, and panics when
/// asked for a name or an object that does not exist, or for more memory than the host has.
///
/// An argument is the bits of a scalar or a sampler, or an address given by [`Self::buffer`] (for a
/// by-value vector or struct too), [`Self::local`] or [`Self::image`].
pub struct Sandbox<'m> {
    interpreter: Interpreter<'m>,
    objects: Objects,
    globals: Vec<u64>,
    local_memory: Vec<Range<u64>>,
    /// The steps left to all later runs together, if they are limited.
    pub budget: Option<u64>,
    /// The format of each `printf` so far.
    pub printed: Vec<String>,
}

impl<'m> Sandbox<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut sandbox = Self {
            interpreter: Interpreter::new(module),
            objects: Objects::new(),
            globals: Vec::new(),
            local_memory: Vec::new(),
            budget: None,
            printed: Vec::new(),
        };
        for global in module.globals.values() {
            let address = sandbox.allocate(global.size, global.align.into(), global.space);
            sandbox.bytes_mut(address)[..global.bytes.len()].copy_from_slice(&global.bytes);
            sandbox.globals.push(address);
        }
        for (id, global) in &module.globals {
            for relocation in &global.relocations {
                let target = sandbox.globals[relocation.target.index()];
                let pointer = target.wrapping_add_signed(relocation.addend).to_le_bytes();
                let bytes = sandbox.bytes_mut(sandbox.globals[id.index()]);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&pointer);
            }
        }
        sandbox
    }

    /// The address of a new copy of these bytes.
    pub fn buffer(&mut self, bytes: &[u8]) -> u64 {
        let address = self.allocate(bytes.len() as u64, ALIGNMENT, Space::Global);
        self.bytes_mut(address).copy_from_slice(bytes);
        address
    }

    /// The address of new local memory.
    pub fn local(&mut self, size: u64) -> u64 {
        self.allocate(size, ALIGNMENT, Space::Local)
    }

    /// An image argument. The descriptor's data should be a [`Self::buffer`].
    pub fn image(&mut self, image: &ImageDescriptor) -> u64 {
        let mut bytes = [0; size_of::<ImageDescriptor>()];
        for (field, bits) in [
            (ImageField::Data, image.data),
            (ImageField::RowPitch, image.row_pitch),
            (ImageField::SlicePitch, image.slice_pitch),
            (ImageField::Width, image.width.into()),
            (ImageField::Height, image.height.into()),
            (ImageField::Depth, image.depth.into()),
            (ImageField::ArraySize, image.array_size.into()),
            (ImageField::ChannelOrder, image.channel_order.into()),
            (ImageField::ChannelType, image.channel_type.into()),
        ] {
            let size = field.ty().bytes() as usize;
            bytes[field.offset()..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        self.buffer(&bytes)
    }

    /// The contents of the object that starts at an address.
    pub fn bytes(&self, address: u64) -> &[u8] {
        self.objects[&address].bytes()
    }

    pub fn bytes_mut(&mut self, address: u64) -> &mut [u8] {
        self.objects.get_mut(&address).expect("an object starts at the address").bytes_mut()
    }

    /// The first function with this name.
    pub fn function(&self, name: &str) -> FuncId {
        let mut functions = self.interpreter.module.functions.iter();
        let found = functions.find(|(_, function)| function.name == name);
        found.unwrap_or_else(|| panic!("no function is named `{name}`")).0
    }

    /// Calls a function as the only work-item of a launch, and gives the bits of its results.
    pub fn call(&mut self, function: FuncId, arguments: &[u64]) -> Result<Vec<u64>, Fault> {
        self.run_group(function, arguments, Geometry::new(&[1], &[1]), [0; 3])
    }

    /// Runs every work-group of a kernel, in order.
    pub fn run(&mut self, name: &str, arguments: &[u64], geometry: Geometry) -> Result<(), Fault> {
        let found = self.interpreter.module.kernels.iter().find(|kernel| kernel.name == name);
        let function = found.unwrap_or_else(|| panic!("no kernel is named `{name}`")).function;
        points(geometry.num_groups())
            .try_for_each(|id| self.run_group(function, arguments, geometry, id).map(drop))
    }

    fn run_group(
        &mut self,
        function: FuncId,
        arguments: &[u64],
        geometry: Geometry,
        id: [u64; 3],
    ) -> Result<Vec<u64>, Fault> {
        let mut print = |format: u64, _| {
            let Some(object) = object_at(&self.objects, format, 1) else { return -1 };
            let text = &object.bytes()[(format - object.address()) as usize..];
            let end = text.iter().position(|&byte| byte == 0).unwrap_or(text.len());
            self.printed.push(String::from_utf8_lossy(&text[..end]).into_owned());
            0
        };
        let group = Group {
            function,
            arguments,
            globals: &self.globals,
            local_memory: &self.local_memory,
            geometry,
            id,
            print: &mut print,
            budget: self.budget.as_mut(),
        };
        group::run(&self.interpreter, group, Memory::checked(&self.objects))
    }

    fn allocate(&mut self, size: u64, align: u64, space: Space) -> u64 {
        let object = Allocation::new(size, align.max(1)).expect("the host has the memory");
        let address = object.address();
        if space == Space::Local {
            self.local_memory.push(object.range());
        }
        self.objects.insert(address, object);
        address
    }
}
