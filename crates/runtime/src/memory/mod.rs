//! Memory objects: buffers, sub-buffers and images.
//!
//! Without a GPU in its context, an object has one copy of its bytes. So memory that the application
//! lends is used in place, and mapping copies nothing. With one, it has [`replicas`].

mod color;
mod flags;
mod image;
mod region;
mod replicas;
mod restrictions;
mod transfer;
mod validity;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;

pub(crate) use self::flags::{Flags, check_map_flags, check_migration_flags};
pub use self::image::{Image, ImageRequest, ImageType, Texels, supported_formats};
pub use self::region::Rectangle;
use self::replicas::Replicas;
pub(crate) use self::replicas::{Need, Place, Usage};
pub use self::transfer::ImageMapping;
pub(crate) use self::transfer::check_pattern;
use crate::device::{Allocation, BASE_ALIGNMENT, Strided};
use crate::object::{Destructors, Header};
use crate::sync::Mutex;
use crate::{Context, Result, ensure, error};

#[repr(C)]
pub struct Memory {
    pub header: Header,
    /// Before the fields that hold other objects, whose own callbacks must come later.
    destructors: Destructors,
    storage: Storage,
    pub context: Arc<Context>,
    pub(crate) flags: Flags,
    address: u64,
    pub size: u64,
    pub image: Option<Image>,
    /// The property list that it was made with, kept for queries.
    pub properties: Vec<cl_mem_properties>,
    /// A view has none of its own.
    replicas: Option<Replicas>,
    /// For each time that an address is mapped: the object's addresses that the host may write.
    mappings: Mutex<BTreeMap<u64, Vec<Range<u64>>>>,
    /// Kept only for a checked device.
    mapped: Mutex<restrictions::Mapped>,
}

enum Storage {
    Own(Box<dyn Allocation>, Place),
    /// The application's memory at this address.
    Lent(u64),
    View {
        parent: Arc<Memory>,
        offset: u64,
    },
}

impl Storage {
    fn allocate(context: &Context, flags: Flags, size: u64) -> Result<Self> {
        let (allocation, place) = context.allocate_first(flags.bits(), size)?;
        Ok(Self::Own(allocation, place))
    }
}

impl Context {
    pub(crate) fn check_size(&self, size: u64) -> Result {
        let limit = self.limit(|device| device.max_allocation);
        let valid = (1..=limit).contains(&size);
        ensure!(valid, CL_INVALID_BUFFER_SIZE, "the size {size} is not between 1 and {limit}");
        Ok(())
    }
}

impl Memory {
    /// `host` is the address of the memory that the flags say to use or copy, and otherwise zero.
    pub fn buffer(
        context: &Arc<Context>,
        flags: cl_mem_flags,
        size: u64,
        host: u64,
        properties: Vec<cl_mem_properties>,
    ) -> Result<Arc<Self>> {
        let flags = Flags::with_host_pointer(flags, host)?;
        context.check_size(size)?;
        let storage = if flags.has(CL_MEM_USE_HOST_PTR) {
            let fits = context.shared.around(host).is_none_or(|shared| size <= shared.end - host);
            ensure!(fits, CL_INVALID_BUFFER_SIZE, "the buffer overruns its SVM allocation");
            Storage::Lent(host)
        } else {
            Storage::allocate(context, flags, size)?
        };
        let buffer = Self { properties, ..Self::new(context, flags, storage, size) };
        buffer.initialize(Strided::linear(host), Strided::linear(buffer.address), [size, 1, 1])?;
        Ok(Arc::new(buffer))
    }

    pub fn sub_buffer(
        self: &Arc<Self>,
        flags: cl_mem_flags,
        offset: u64,
        size: u64,
    ) -> Result<Arc<Self>> {
        let is_whole_buffer = self.image.is_none() && self.parent().is_none();
        ensure!(is_whole_buffer, CL_INVALID_MEM_OBJECT, "the parent is an image or a sub-buffer");
        let flags = self.flags.of_view(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        self.locate(offset, size)?;
        ensure!(
            offset.is_multiple_of(BASE_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the offset {offset} is not a multiple of {BASE_ALIGNMENT}"
        );
        let storage = Storage::View { parent: self.clone(), offset };
        Ok(Arc::new(Self::new(&self.context, flags, storage, size)))
    }

    fn new(context: &Arc<Context>, flags: Flags, storage: Storage, size: u64) -> Self {
        let (address, place) = match &storage {
            Storage::Own(allocation, place) => (allocation.address(), Some(*place)),
            Storage::Lent(address) => (*address, Some(Place::HOST)),
            Storage::View { parent, offset } => (parent.address + offset, None),
        };
        let is_filled = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        Self {
            header: Header::new(),
            destructors: Destructors::default(),
            storage,
            context: context.clone(),
            flags,
            address,
            size,
            image: None,
            properties: Vec::new(),
            replicas: place.and_then(|place| Replicas::new(context, place, address, is_filled)),
            mappings: Mutex::default(),
            mapped: Mutex::default(),
        }
    }

    /// Copies a new object's contents from the host, if its flags ask for that.
    fn initialize(&self, from: Strided, to: Strided, size: [u64; 3]) -> Result {
        if self.flags.has(CL_MEM_COPY_HOST_PTR) {
            let mut stream = self.context.home().open_stream()?;
            stream.copy(from, to, size)?;
            stream.finish()?;
        }
        Ok(())
    }

    pub fn flags(&self) -> cl_mem_flags {
        self.flags.bits()
    }

    /// The object that this one is a view of, and where in it the view starts.
    pub fn parent(&self) -> Option<(&Arc<Self>, u64)> {
        match &self.storage {
            Storage::View { parent, offset } => Some((parent, *offset)),
            Storage::Own(..) | Storage::Lent(_) => None,
        }
    }

    fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent().map_or(self, |(parent, _)| parent.root())
    }

    /// The address of its bytes, if they are the application's.
    pub fn host_pointer(&self) -> Option<u64> {
        self.flags.has(CL_MEM_USE_HOST_PTR).then_some(self.address)
    }

    pub fn uses_shared_memory(&self) -> bool {
        self.host_pointer().and_then(|address| self.context.shared.around(address)).is_some()
    }

    pub fn map_count(&self) -> u32 {
        self.mappings.lock().values().map(|times| times.len() as u32).sum()
    }

    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.push(callback);
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "a buffer is not an image"))
    }

    pub(crate) fn check_is_buffer(&self) -> Result {
        ensure!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "an image is not a buffer");
        Ok(())
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// The address of `size` bytes at `offset`, which must lie within the object.
    fn locate(&self, offset: u64, size: u64) -> Result<u64> {
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= self.size),
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} do not fit in a buffer of {} bytes",
            self.size
        );
        Ok(self.address + offset)
    }

    fn add_mapping(&self, address: u64, writable: Range<u64>) {
        self.mappings.lock().entry(address).or_default().push(writable);
    }

    /// Gives the addresses that the host may have written.
    fn remove_mapping(&self, address: u64) -> Result<Range<u64>> {
        let mut mappings = self.mappings.lock();
        let mut times = mappings.remove(&address).unwrap_or_default();
        let missing = || error!(CL_INVALID_VALUE, "the object is not mapped at {address:#x}");
        let writable = times.pop().ok_or_else(missing)?;
        mappings.extend((!times.is_empty()).then_some((address, times)));
        Ok(writable)
    }
}
