//! Images.

use std::ffi::c_void;
use std::sync::Arc;

use adamant_runtime::device::{ChannelOrder, ChannelType, ImageFormat};
use adamant_runtime::{
    Context, Enqueue, Error, Event, ImageRequest, ImageType, Memory, Queue, Rectangle, Result,
    Texels, ensure, error, supported_formats,
};
use opencl_sys::*;

use super::memory::no_properties;
use super::triple;
use crate::ffi::shim::{enqueue, give_event};
use crate::ffi::{Address, Handles, In, Out, Reply};

fn format_from_c(format: &In<cl_image_format>) -> Result<ImageFormat> {
    let known = format.get().and_then(|format| {
        let order = ChannelOrder::from_repr(format.image_channel_order)?;
        Some(ImageFormat {
            order,
            channel_type: ChannelType::from_repr(format.image_channel_data_type)?,
        })
    });
    known.ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null or unknown"))
}

fn format_to_c(ImageFormat { order, channel_type }: ImageFormat) -> cl_image_format {
    cl_image_format {
        image_channel_order: order as u32,
        image_channel_data_type: channel_type as u32,
    }
}

fn request(format: In<cl_image_format>, descriptor: In<cl_image_desc>) -> Result<ImageRequest> {
    let format = format_from_c(&format)?;
    let invalid = |why: &str| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{why}");
    let asked = descriptor.get().ok_or_else(|| invalid("the descriptor is null"))?;
    if asked.num_mip_levels != 0 || asked.num_samples != 0 {
        return Err(invalid("mip levels and samples are not supported"));
    }
    let parent = descriptor.handle(|asked| asked.buffer);
    let parent = (!parent.is_null()).then(|| parent.get()).transpose();
    Ok(ImageRequest {
        image_type: ImageType::from_repr(asked.image_type)
            .ok_or_else(|| invalid("unknown type"))?,
        format,
        width: asked.image_width as u64,
        height: asked.image_height as u64,
        depth: asked.image_depth as u64,
        array_size: asked.image_array_size as u64,
        row_pitch: asked.image_row_pitch as u64,
        slice_pitch: asked.image_slice_pitch as u64,
        parent: parent.map_err(|cause| invalid(&cause.reason))?,
    })
}

pub fn clCreateImage(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    descriptor: In<cl_image_desc>,
    host: Address,
) -> Result<Arc<Memory>> {
    Memory::image(&context, flags, &request(format, descriptor)?, host, Vec::new())
}

pub fn clCreateImageWithProperties(
    context: Arc<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    descriptor: In<cl_image_desc>,
    host: Address,
) -> Result<Arc<Memory>> {
    Memory::image(&context, flags, &request(format, descriptor)?, host, no_properties(&properties)?)
}

pub fn clCreateImage2D(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: u64,
    height: u64,
    row_pitch: u64,
    host: Address,
) -> Result<Arc<Memory>> {
    let shape = (ImageType::Image2d, [width, height, 1], [row_pitch, 0]);
    create_without_descriptor(&context, flags, format, shape, host)
}

pub fn clCreateImage3D(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: u64,
    height: u64,
    depth: u64,
    row_pitch: u64,
    slice_pitch: u64,
    host: Address,
) -> Result<Arc<Memory>> {
    ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "this call needs a depth of at least two");
    let shape = (ImageType::Image3d, [width, height, depth], [row_pitch, slice_pitch]);
    create_without_descriptor(&context, flags, format, shape, host)
}

fn create_without_descriptor(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    (image_type, [width, height, depth], [row_pitch, slice_pitch]): (ImageType, [u64; 3], [u64; 2]),
    host: Address,
) -> Result<Arc<Memory>> {
    let (format, array_size, parent) = (format_from_c(&format)?, 0, None);
    let request = ImageRequest {
        image_type,
        format,
        width,
        height,
        depth,
        array_size,
        row_pitch,
        slice_pitch,
        parent,
    };
    let as_size = |cause: Error| match cause.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", cause.reason),
        _ => cause,
    };
    Memory::image(context, flags, &request, host, Vec::new()).map_err(as_size)
}

pub fn clGetSupportedImageFormats(
    context: Arc<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    let unknown = || error!(CL_INVALID_VALUE, "{image_type:#x} is not a type of image");
    let supported =
        supported_formats(&context, flags, ImageType::from_repr(image_type).ok_or_else(unknown)?)?;
    formats.list(room, &Vec::from_iter(supported.into_iter().map(format_to_c)), &count)
}

pub fn clGetImageInfo(memory: Arc<Memory>, name: cl_image_info, reply: Reply) -> Result {
    let image = memory.as_image()?;
    let (image_type, [width, height, slices]) = (image.image_type, image.extent);
    let only_if = |applies: bool, size: u64| if applies { size } else { 0 };
    match name {
        CL_IMAGE_FORMAT => reply.list(&[format_to_c(image.format)]),
        CL_IMAGE_ELEMENT_SIZE => reply.size(image.format.texel_bytes()),
        CL_IMAGE_ROW_PITCH => reply.size(image.row_pitch),
        CL_IMAGE_SLICE_PITCH => reply.size(only_if(image_type.has_slices(), image.slice_pitch)),
        CL_IMAGE_WIDTH => reply.size(width),
        CL_IMAGE_HEIGHT => reply.size(only_if(image_type.has_height(), height)),
        CL_IMAGE_DEPTH => reply.size(only_if(image_type == ImageType::Image3d, slices)),
        CL_IMAGE_ARRAY_SIZE => reply.size(only_if(image_type.is_array(), slices)),
        CL_IMAGE_BUFFER => reply
            .optional(memory.parent().map(|(parent, _)| parent).filter(|it| it.image.is_none())),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => reply.uint(0),
        _ => reply.unknown(name),
    }
}

fn texels(origin: &In<usize>, region: &In<usize>) -> Result<Texels> {
    Ok(Texels { origin: triple(origin)?, size: triple(region)? })
}

pub fn clEnqueueReadImage(
    command: Enqueue,
    image: Arc<Memory>,
    blocking: bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: u64,
    slice_pitch: u64,
    host: Address,
) -> Result<Arc<Event>> {
    let to = (host, Rectangle { origin: [0; 3], row_pitch, slice_pitch });
    command.blocking(blocking).read_image(&image, texels(&origin, &region)?, to)
}

pub fn clEnqueueWriteImage(
    command: Enqueue,
    image: Arc<Memory>,
    blocking: bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: u64,
    slice_pitch: u64,
    host: Address,
) -> Result<Arc<Event>> {
    let from = (host, Rectangle { origin: [0; 3], row_pitch, slice_pitch });
    command.blocking(blocking).write_image(&image, texels(&origin, &region)?, from)
}

pub fn clEnqueueCopyImage(
    command: Enqueue,
    from: Arc<Memory>,
    to: Arc<Memory>,
    from_origin: In<usize>,
    to_origin: In<usize>,
    region: In<usize>,
) -> Result<Arc<Event>> {
    command.copy_image((&from, texels(&from_origin, &region)?), (&to, texels(&to_origin, &region)?))
}

pub fn clEnqueueCopyImageToBuffer(
    command: Enqueue,
    image: Arc<Memory>,
    buffer: Arc<Memory>,
    origin: In<usize>,
    region: In<usize>,
    offset: u64,
) -> Result<Arc<Event>> {
    command.copy_image_to_buffer((&image, texels(&origin, &region)?), (&buffer, offset))
}

pub fn clEnqueueCopyBufferToImage(
    command: Enqueue,
    buffer: Arc<Memory>,
    image: Arc<Memory>,
    offset: u64,
    origin: In<usize>,
    region: In<usize>,
) -> Result<Arc<Event>> {
    command.copy_buffer_to_image((&buffer, offset), (&image, texels(&origin, &region)?))
}

pub fn clEnqueueFillImage(
    command: Enqueue,
    image: Arc<Memory>,
    color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
) -> Result<Arc<Event>> {
    let color = match image.as_image()?.format.order {
        ChannelOrder::Depth => [color.cast().required("the depth")?, 0, 0, 0],
        _ => color.cast().required("the colour")?,
    };
    command.fill_image(&image, texels(&origin, &region)?, color)
}

pub fn clEnqueueMapImage(
    queue: Arc<Queue>,
    image: Arc<Memory>,
    blocking: bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    wait_list: Handles<Event>,
    event: Out<cl_event>,
) -> Result<Address> {
    let command = enqueue(&queue, count, wait_list)?.blocking(blocking);
    let has_slices = image.as_image()?.image_type.has_slices();
    let lacks_output = row_pitch.is_null() || has_slices && slice_pitch.is_null();
    ensure!(!lacks_output, CL_INVALID_VALUE, "there is nowhere to put a pitch");
    let (mapping, mapped) = command.map_image(&image, flags, texels(&origin, &region)?)?;
    row_pitch.set(mapping.row_pitch as usize);
    slice_pitch.set(mapping.slice_pitch.unwrap_or(0) as usize);
    give_event(mapped, event);
    Ok(mapping.address)
}
