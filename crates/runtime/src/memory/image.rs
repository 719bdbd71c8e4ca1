//! Images: their shapes, formats and layout.

use std::sync::Arc;

use adamant_ir::ImageKind;
use adamant_ir::image::ImageDescriptor;
use opencl_sys::*;
use strum::FromRepr;

use super::{Flags, Memory, Rectangle, Storage};
use crate::device::{ChannelOrder, ImageFormat, ImageLimits, Strided};
use crate::{Context, Result, ensure, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u32)]
pub enum ImageType {
    Image1d = CL_MEM_OBJECT_IMAGE1D,
    Image1dBuffer = CL_MEM_OBJECT_IMAGE1D_BUFFER,
    Image1dArray = CL_MEM_OBJECT_IMAGE1D_ARRAY,
    Image2d = CL_MEM_OBJECT_IMAGE2D,
    Image2dArray = CL_MEM_OBJECT_IMAGE2D_ARRAY,
    Image3d = CL_MEM_OBJECT_IMAGE3D,
}

impl ImageType {
    pub fn has_height(self) -> bool {
        matches!(self, Self::Image2d | Self::Image2dArray | Self::Image3d)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Image1dArray | Self::Image2dArray)
    }

    pub fn has_slices(self) -> bool {
        self.is_array() || self == Self::Image3d
    }

    fn max_extent(self, limits: &ImageLimits) -> [u64; 3] {
        match self {
            Self::Image1dBuffer => [limits.max_buffer_width; 3],
            Self::Image3d => [limits.max_3d; 3],
            _ => [limits.max_2d, limits.max_2d, limits.max_array_size],
        }
    }
}

impl From<ImageKind> for ImageType {
    fn from(kind: ImageKind) -> Self {
        match kind {
            ImageKind::Image1d => Self::Image1d,
            ImageKind::Image1dBuffer => Self::Image1dBuffer,
            ImageKind::Image1dArray => Self::Image1dArray,
            ImageKind::Image2d | ImageKind::Image2dDepth => Self::Image2d,
            ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => Self::Image2dArray,
            ImageKind::Image3d => Self::Image3d,
        }
    }
}

/// An image as the application asks for it. Sizes that its type lacks are ignored.
#[derive(Clone)]
pub struct ImageRequest {
    pub image_type: ImageType,
    pub format: ImageFormat,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub array_size: u64,
    /// The pitches of the host's memory or of the parent buffer; zero means no gaps.
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// The buffer or image whose bytes it shares.
    pub parent: Option<Arc<Memory>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub image_type: ImageType,
    pub format: ImageFormat,
    /// Texels, rows and slices. The layers of either kind of array are slices.
    pub extent: [u64; 3],
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

/// A box of texels in the API's coordinates, where the layer of a 1D array is the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texels {
    pub origin: [u64; 3],
    pub size: [u64; 3],
}

/// The formats that some device of the context has for images of this type and use.
pub fn supported_formats(
    context: &Context,
    flags: cl_mem_flags,
    image_type: ImageType,
) -> Result<Vec<ImageFormat>> {
    let writes = Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.kernels_write();
    let allows_depth = matches!(image_type, ImageType::Image2d | ImageType::Image2dArray);
    let mut formats = Vec::new();
    for supported in context.devices().iter().flat_map(|it| &it.description().image_formats) {
        if (supported.writable || !writes)
            && (allows_depth || supported.format.order != ChannelOrder::Depth)
            && !formats.contains(&supported.format)
        {
            formats.push(supported.format);
        }
    }
    Ok(formats)
}

impl Image {
    /// Checks a request's sizes and pitches, and describes the memory that it speaks of.
    fn requested(context: &Context, request: &ImageRequest, has_memory: bool) -> Result<Self> {
        let &ImageRequest { image_type, format, row_pitch, slice_pitch, .. } = request;
        ensure!(format.is_valid(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format:?} is not valid");
        let height = if image_type.has_height() { request.height } else { 1 };
        let slices = match image_type {
            ImageType::Image3d => request.depth,
            _ if image_type.is_array() => request.array_size,
            _ => 1,
        };
        let extent = [request.width, height, slices];
        for (axis, size) in extent.into_iter().enumerate() {
            let limit = context.limit(|device| image_type.max_extent(&device.images)[axis]);
            let valid = (1..=limit).contains(&size);
            ensure!(valid, CL_INVALID_IMAGE_SIZE, "the size {size} is not between 1 and {limit}");
        }

        let slice_pitch = if image_type.has_slices() { slice_pitch } else { 0 };
        let pitched = row_pitch != 0 || slice_pitch != 0;
        ensure!(
            has_memory || !pitched,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "a pitch needs a host pointer"
        );
        let packed = Self::packed(image_type, format, extent);
        let layout = Rectangle { origin: [0; 3], row_pitch, slice_pitch }
            .resolve_whole_rows(packed.bytes(extent), 0..u64::MAX)
            .map_err(|broken| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", broken.reason))?;
        ensure!(
            row_pitch.is_multiple_of(format.texel_bytes()),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the row pitch {row_pitch} is not a whole number of texels"
        );
        Ok(Self { row_pitch: layout.row_pitch, slice_pitch: layout.slice_pitch, ..packed })
    }

    fn packed(image_type: ImageType, format: ImageFormat, extent: [u64; 3]) -> Self {
        let row_pitch = extent[0] * format.texel_bytes();
        Self { image_type, format, extent, row_pitch, slice_pitch: row_pitch * extent[1] }
    }

    fn size(&self) -> u64 {
        self.slice_pitch.saturating_mul(self.extent[2])
    }

    /// A number of texels, rows and slices, as bytes, rows and slices.
    fn bytes(&self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        [x * self.format.texel_bytes(), y, z]
    }

    fn at(&self, address: u64) -> Strided {
        Strided { address, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    /// Where a box of the image at `address` starts, and its size in bytes, rows and slices.
    pub(super) fn locate(&self, address: u64, texels: Texels) -> Result<(Strided, [u64; 3])> {
        let axes = |[x, y, z]: [u64; 3]| match self.image_type {
            ImageType::Image1dArray => [x, z, y],
            _ => [x, y, z],
        };
        let (origin, size) = (axes(texels.origin), axes(texels.size));
        let fits = |axis: usize| {
            size[axis] > 0 && origin[axis].saturating_add(size[axis]) <= self.extent[axis]
        };
        ensure!(
            (0..3).all(fits),
            CL_INVALID_VALUE,
            "the region {:?} at {:?} is empty or does not fit in an image of {:?}",
            texels.size,
            texels.origin,
            axes(self.extent)
        );
        let [x, y, z] = self.bytes(origin);
        Ok((self.at(self.at(address).row(y, z) + x), self.bytes(size)))
    }

    pub(crate) fn descriptor(&self, address: u64) -> ImageDescriptor {
        let [width, height, slices] = self.extent.map(|size| size as u32);
        let (depth, array_size) =
            if self.image_type.is_array() { (1, slices) } else { (slices, 1) };
        ImageDescriptor {
            data: address,
            row_pitch: self.row_pitch,
            slice_pitch: self.slice_pitch,
            width,
            height,
            depth,
            array_size,
            channel_order: self.format.order as u32,
            channel_type: self.format.channel_type as u32,
        }
    }

    /// The layout that this image has as a view of `parent`.
    fn over(self, parent: &Memory, row_pitch: u64) -> Result<Self> {
        let Some(other) = parent.image else {
            let allowed = matches!(self.image_type, ImageType::Image1dBuffer | ImageType::Image2d);
            ensure!(allowed, CL_INVALID_IMAGE_DESCRIPTOR, "this type cannot be made from a buffer");
            let (needed, room) = (self.size(), parent.size);
            ensure!(needed <= room, CL_INVALID_IMAGE_SIZE, "it needs {needed} bytes, not {room}");
            return Ok(self);
        };
        let same_shape = (self.image_type, self.extent) == (other.image_type, other.extent)
            && self.image_type == ImageType::Image2d
            && (row_pitch == 0 || row_pitch == other.row_pitch);
        ensure!(same_shape, CL_INVALID_IMAGE_DESCRIPTOR, "it must be a 2D image like its parent");
        let storage = |format: ImageFormat| (plain_order(format.order), format.channel_type);
        ensure!(
            storage(self.format) == storage(other.format),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{:?} cannot be viewed as {:?}",
            other.format,
            self.format
        );
        Ok(Self { format: self.format, ..other })
    }
}

/// The order that lays its channels out alike, but gives them no special meaning.
fn plain_order(order: ChannelOrder) -> ChannelOrder {
    match order {
        ChannelOrder::Srgb => ChannelOrder::Rgb,
        ChannelOrder::Srgbx => ChannelOrder::Rgbx,
        ChannelOrder::Srgba => ChannelOrder::Rgba,
        ChannelOrder::Sbgra => ChannelOrder::Bgra,
        ChannelOrder::Depth => ChannelOrder::R,
        other => other,
    }
}

impl Memory {
    /// `host` is the address of the memory that the flags say to use or copy, and otherwise zero.
    pub fn image(
        context: &Arc<Context>,
        flags: cl_mem_flags,
        request: &ImageRequest,
        host: u64,
        properties: Vec<cl_mem_properties>,
    ) -> Result<Arc<Self>> {
        // This flag belongs to format queries, but programs pass the same flags to both calls.
        let flags = flags & !CL_MEM_KERNEL_READ_AND_WRITE;
        let flags = match &request.parent {
            None => Flags::with_host_pointer(flags, host)?,
            Some(parent) => {
                context.check_same(&parent.context, "the image's parent")?;
                ensure!(host == 0, CL_INVALID_HOST_PTR, "a view cannot have a host pointer");
                parent.flags.of_view(flags)?
            }
        };
        let given = Image::requested(context, request, host != 0 || request.parent.is_some())?;
        let Image { image_type, format, extent, .. } = given;
        ensure!(
            supported_formats(context, flags.bits(), image_type)?.contains(&format),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "no device has {format:?} for {image_type:?} with these flags"
        );

        let (image, storage) = if let Some(parent) = &request.parent {
            let view = given.over(parent, request.row_pitch)?;
            (view, Storage::View { parent: parent.clone(), offset: 0 })
        } else if image_type == ImageType::Image1dBuffer {
            return Err(error!(CL_INVALID_IMAGE_DESCRIPTOR, "the image has no buffer"));
        } else if flags.has(CL_MEM_USE_HOST_PTR) {
            (given, Storage::Lent(host))
        } else {
            let image = Image::packed(image_type, format, extent);
            let (size, limit) = (image.size(), context.limit(|device| device.max_allocation));
            ensure!(size <= limit, CL_MEM_OBJECT_ALLOCATION_FAILURE, "{size} bytes exceed {limit}");
            (image, Storage::allocate(context, flags, size)?)
        };
        let blank = Self::new(context, flags, storage, image.size());
        let memory = Self { image: Some(image), properties, ..blank };
        if request.parent.is_none() {
            memory.initialize(given.at(host), image.at(memory.address), image.bytes(extent))?;
        }
        Ok(Arc::new(memory))
    }
}
