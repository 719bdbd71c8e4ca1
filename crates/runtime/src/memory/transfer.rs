//! Commands on memory objects. Each transfer comes down to one strided copy or fill.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use smallvec::smallvec;

use super::region::overlap;
use super::{ImageType, Memory, Place, Rectangle, Texels, Usage, check_migration_flags, color};
use crate::device::Strided;
use crate::queue::Action;
use crate::{Enqueue, Event, Result, ensure};

const MAX_PATTERN_BYTES: usize = 128;

/// Where the host finds a mapped box of texels.
pub struct ImageMapping {
    pub address: u64,
    pub row_pitch: u64,
    /// None if the image has no slices.
    pub slice_pitch: Option<u64>,
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side<'a> {
    /// None for the host's memory.
    object: Option<&'a Arc<Memory>>,
    bytes: Strided,
}

impl Side<'_> {
    fn host(address: u64, rectangle: Rectangle, size: [u64; 3]) -> Result<Self> {
        Ok(Self { object: None, bytes: rectangle.resolve(size, host_memory(address)?)? })
    }

    fn host_rect(address: u64, rectangle: Rectangle, size: [u64; 3]) -> Result<Self> {
        Ok(Self { object: None, bytes: rectangle.resolve_whole_rows(size, host_memory(address)?)? })
    }

    fn host_range(address: u64) -> Result<Self> {
        Ok(Self { object: None, bytes: Strided::linear(host_memory(address)?.start) })
    }
}

fn host_memory(address: u64) -> Result<Range<u64>> {
    ensure!(address != 0, CL_INVALID_VALUE, "the host pointer is null");
    Ok(address..u64::MAX)
}

fn check_distinct(image: &Memory, buffer: &Arc<Memory>) -> Result {
    let is_its_own = image.as_image()?.image_type == ImageType::Image1dBuffer
        && image.parent().is_some_and(|(parent, _)| Arc::ptr_eq(parent, buffer));
    ensure!(!is_its_own, CL_INVALID_MEM_OBJECT, "the image was made from this very buffer");
    Ok(())
}

pub fn check_pattern(pattern: &[u8], offset: u64, size: u64) -> Result {
    let length = pattern.len();
    let valid = length.is_power_of_two() && length <= MAX_PATTERN_BYTES;
    ensure!(valid, CL_INVALID_VALUE, "a pattern cannot have {length} bytes");
    let aligned = (offset | size).is_multiple_of(length as u64);
    ensure!(
        aligned,
        CL_INVALID_VALUE,
        "the start and size must be multiples of the pattern's size"
    );
    Ok(())
}

type Enqueued = Result<Arc<Event>>;

impl Enqueue {
    pub fn read_buffer(self, buffer: &Arc<Memory>, offset: u64, size: u64, host: u64) -> Enqueued {
        let from = self.range(buffer, offset, size)?;
        self.copy(CL_COMMAND_READ_BUFFER, from, Side::host_range(host)?, [size, 1, 1])
    }

    pub fn write_buffer(self, buffer: &Arc<Memory>, offset: u64, size: u64, host: u64) -> Enqueued {
        let to = self.range(buffer, offset, size)?;
        self.copy(CL_COMMAND_WRITE_BUFFER, Side::host_range(host)?, to, [size, 1, 1])
    }

    /// Each side is a buffer and an offset.
    pub fn copy_buffer(
        self,
        from: (&Arc<Memory>, u64),
        to: (&Arc<Memory>, u64),
        size: u64,
    ) -> Enqueued {
        let (from, to) = (self.range(from.0, from.1, size)?, self.range(to.0, to.1, size)?);
        self.copy(CL_COMMAND_COPY_BUFFER, from, to, [size, 1, 1])
    }

    pub fn fill_buffer(
        self,
        buffer: &Arc<Memory>,
        offset: u64,
        size: u64,
        pattern: &[u8],
    ) -> Enqueued {
        let to = self.range(buffer, offset, size)?;
        check_pattern(pattern, offset, size)?;
        self.fill(CL_COMMAND_FILL_BUFFER, to, [size, 1, 1], pattern)
    }

    pub fn read_rect(
        self,
        from: (&Arc<Memory>, Rectangle),
        to: (u64, Rectangle),
        size: [u64; 3],
    ) -> Enqueued {
        let from = self.rect(from.0, from.1, size)?;
        self.copy(CL_COMMAND_READ_BUFFER_RECT, from, Side::host_rect(to.0, to.1, size)?, size)
    }

    pub fn write_rect(
        self,
        from: (u64, Rectangle),
        to: (&Arc<Memory>, Rectangle),
        size: [u64; 3],
    ) -> Enqueued {
        let to = self.rect(to.0, to.1, size)?;
        self.copy(CL_COMMAND_WRITE_BUFFER_RECT, Side::host_rect(from.0, from.1, size)?, to, size)
    }

    pub fn copy_rect(
        self,
        from: (&Arc<Memory>, Rectangle),
        to: (&Arc<Memory>, Rectangle),
        size: [u64; 3],
    ) -> Enqueued {
        let within_one = Arc::ptr_eq(from.0, to.0);
        let (from, to) = (self.rect(from.0, from.1, size)?, self.rect(to.0, to.1, size)?);
        let shares_a_pitch = from.bytes.row_pitch == to.bytes.row_pitch
            || from.bytes.slice_pitch == to.bytes.slice_pitch;
        ensure!(!within_one || shares_a_pitch, CL_INVALID_VALUE, "one buffer is given two layouts");
        self.copy(CL_COMMAND_COPY_BUFFER_RECT, from, to, size)
    }

    pub fn read_image(self, image: &Arc<Memory>, texels: Texels, to: (u64, Rectangle)) -> Enqueued {
        let (from, size) = self.texels(image, texels)?;
        self.copy(CL_COMMAND_READ_IMAGE, from, Side::host(to.0, to.1, size)?, size)
    }

    pub fn write_image(
        self,
        image: &Arc<Memory>,
        texels: Texels,
        from: (u64, Rectangle),
    ) -> Enqueued {
        let (to, size) = self.texels(image, texels)?;
        self.copy(CL_COMMAND_WRITE_IMAGE, Side::host(from.0, from.1, size)?, to, size)
    }

    /// The two boxes have the same size.
    pub fn copy_image(self, from: (&Arc<Memory>, Texels), to: (&Arc<Memory>, Texels)) -> Enqueued {
        let formats = (from.0.as_image()?.format, to.0.as_image()?.format);
        ensure!(
            formats.0 == formats.1,
            CL_IMAGE_FORMAT_MISMATCH,
            "the formats differ: {formats:?}"
        );
        let (mut from, size) = self.texels(from.0, from.1)?;
        let (to, other_size) = self.texels(to.0, to.1)?;
        if size != other_size {
            // The layers of a 1D array go to or from the rows of another type.
            std::mem::swap(&mut from.bytes.row_pitch, &mut from.bytes.slice_pitch);
        }
        self.copy(CL_COMMAND_COPY_IMAGE, from, to, other_size)
    }

    pub fn copy_image_to_buffer(
        self,
        from: (&Arc<Memory>, Texels),
        to: (&Arc<Memory>, u64),
    ) -> Enqueued {
        check_distinct(from.0, to.0)?;
        let (from, size) = self.texels(from.0, from.1)?;
        let to = self.packed(to.0, to.1, size)?;
        self.copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, from, to, size)
    }

    pub fn copy_buffer_to_image(
        self,
        from: (&Arc<Memory>, u64),
        to: (&Arc<Memory>, Texels),
    ) -> Enqueued {
        check_distinct(to.0, from.0)?;
        let (to, size) = self.texels(to.0, to.1)?;
        let from = self.packed(from.0, from.1, size)?;
        self.copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, from, to, size)
    }

    /// `color` is red, green, blue and alpha: the bits of floats or of integers, as the format needs.
    pub fn fill_image(self, image: &Arc<Memory>, texels: Texels, color: [u32; 4]) -> Enqueued {
        let (to, size) = self.texels(image, texels)?;
        self.fill(CL_COMMAND_FILL_IMAGE, to, size, &color::texel(image.as_image()?.format, color))
    }

    pub fn map_buffer(
        self,
        buffer: &Arc<Memory>,
        flags: cl_map_flags,
        offset: u64,
        size: u64,
    ) -> Result<(u64, Arc<Event>)> {
        let address = self.range(buffer, offset, size)?.bytes.address;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is zero");
        self.map(CL_COMMAND_MAP_BUFFER, buffer, flags, address..address + size)
    }

    pub fn map_image(
        self,
        image: &Arc<Memory>,
        flags: cl_map_flags,
        texels: Texels,
    ) -> Result<(ImageMapping, Arc<Event>)> {
        let (Side { bytes, .. }, size) = self.texels(image, texels)?;
        let Strided { row_pitch, slice_pitch, .. } = bytes;
        let slice_pitch = image.as_image()?.image_type.has_slices().then_some(slice_pitch);
        let (address, event) = self.map(CL_COMMAND_MAP_IMAGE, image, flags, bytes.span(size))?;
        Ok((ImageMapping { address, row_pitch, slice_pitch }, event))
    }

    pub fn unmap(mut self, object: &Arc<Memory>, address: u64) -> Enqueued {
        self.check_context(object)?;
        let written = object.remove_mapping(address)?;
        if !written.is_empty() {
            self.reach_at(Place::HOST, object, written.clone(), Usage::Overwrite)?;
            self.reach(object, written, Usage::Read)?;
        }
        object.note_unmapping(address);
        self.submit(CL_COMMAND_UNMAP_MEM_OBJECT, Action::Nothing, smallvec![object.clone()])
    }

    pub fn migrate(mut self, objects: &[Arc<Memory>], flags: cl_mem_migration_flags) -> Enqueued {
        ensure!(!objects.is_empty(), CL_INVALID_VALUE, "there is nothing to migrate");
        objects.iter().try_for_each(|object| self.check_context(object))?;
        check_migration_flags(flags)?;
        let place =
            if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 { self.queue.place } else { Place::HOST };
        let keeps_contents = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0;
        let usage = if keeps_contents { Usage::Read } else { Usage::Overwrite };
        for object in objects {
            self.reach_at(place, object, object.addresses(), usage)?;
        }
        self.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, Action::Nothing, objects.into())
    }

    fn map(
        mut self,
        kind: cl_command_type,
        object: &Arc<Memory>,
        flags: cl_map_flags,
        addresses: Range<u64>,
    ) -> Result<(u64, Arc<Event>)> {
        object.flags.check_host_access(flags)?;
        // The gaps between an image's rows keep their contents.
        let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION && object.image.is_none();
        let usage = if discards { Usage::Overwrite } else { Usage::Read };
        let address = self.reach_at(Place::HOST, object, addresses.clone(), usage)?;
        let event = self.submit(kind, Action::Nothing, smallvec![object.clone()])?;
        object.add_mapping(address, if flags == CL_MAP_READ { 0..0 } else { addresses.clone() });
        object.note_mapping(addresses, flags);
        Ok((address, event))
    }

    /// Where the queue's device finds one side of a transfer.
    fn reach_side(&mut self, side: Side, size: [u64; 3], is_written: bool) -> Result<Strided> {
        let Some(object) = side.object else { return Ok(side.bytes) };
        let usage = match size {
            _ if !is_written => Usage::Read,
            [_, 1, 1] => Usage::Overwrite,
            _ => Usage::Update,
        };
        Ok(Strided { address: self.reach(object, side.bytes.span(size), usage)?, ..side.bytes })
    }

    fn fill(mut self, kind: cl_command_type, to: Side, size: [u64; 3], pattern: &[u8]) -> Enqueued {
        let action = Action::fill(self.reach_side(to, size, true)?, size, pattern);
        self.submit(kind, action, to.object.into_iter().cloned().collect())
    }

    fn copy(mut self, kind: cl_command_type, from: Side, to: Side, size: [u64; 3]) -> Enqueued {
        match (from.object, to.object) {
            (Some(source), None) => source.flags.check_host_access(CL_MAP_READ)?,
            (None, Some(destination)) => destination.flags.check_host_access(CL_MAP_WRITE)?,
            _ => {
                let apart = !overlap(from.bytes, to.bytes, size);
                ensure!(apart, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
            }
        }
        let objects = from.object.into_iter().chain(to.object).cloned().collect();
        let (from, to) = (self.reach_side(from, size, false)?, self.reach_side(to, size, true)?);
        self.submit(kind, Action::copy(from, to, size), objects)
    }

    fn check_context(&self, object: &Memory) -> Result {
        self.queue.context.check_same(&object.context, "a memory object")
    }

    pub(crate) fn check_buffer(&self, buffer: &Memory) -> Result {
        buffer.check_is_buffer()?;
        self.check_context(buffer)
    }

    fn range<'a>(&self, buffer: &'a Arc<Memory>, offset: u64, size: u64) -> Result<Side<'a>> {
        self.check_buffer(buffer)?;
        Ok(Side { object: Some(buffer), bytes: Strided::linear(buffer.locate(offset, size)?) })
    }

    fn rect<'a>(
        &self,
        buffer: &'a Arc<Memory>,
        place: Rectangle,
        size: [u64; 3],
    ) -> Result<Side<'a>> {
        self.check_buffer(buffer)?;
        Ok(Side {
            object: Some(buffer),
            bytes: place.resolve_whole_rows(size, buffer.addresses())?,
        })
    }

    fn packed<'a>(&self, buffer: &'a Arc<Memory>, offset: u64, size: [u64; 3]) -> Result<Side<'a>> {
        self.rect(buffer, Rectangle { origin: [offset, 0, 0], ..Rectangle::default() }, size)
    }

    fn texels<'a>(&self, image: &'a Arc<Memory>, texels: Texels) -> Result<(Side<'a>, [u64; 3])> {
        let layout = image.as_image()?;
        self.check_context(image)?;
        let (bytes, size) = layout.locate(image.address, texels)?;
        Ok((Side { object: Some(image), bytes }, size))
    }
}
