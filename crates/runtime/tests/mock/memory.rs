//! Buffers, images and shared memory.

use std::sync::atomic::Ordering::SeqCst;

use adamant_runtime::device::{ChannelOrder, ChannelType, ImageFormat};

use super::*;
use crate::device::MAX_ALLOCATION;

fn counting(count: u8) -> Vec<u8> {
    (0..count).collect()
}

pub fn request(image_type: ImageType, [width, height, slices]: [u64; 3]) -> ImageRequest {
    ImageRequest {
        image_type,
        format: ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::UnormInt8 },
        width,
        height,
        depth: slices,
        array_size: slices,
        row_pitch: 0,
        slice_pitch: 0,
        parent: None,
    }
}

impl Rig {
    pub fn image(
        &self,
        flags: cl_mem_flags,
        request: ImageRequest,
        host: u64,
    ) -> Result<Arc<Memory>> {
        Memory::image(&self.context, flags, &request, host, Vec::new())
    }

    fn read_image(&self, image: &Arc<Memory>, origin: [u64; 3], size: [u64; 3]) -> Result<Vec<u8>> {
        let bytes = size.iter().product::<u64>() * image.as_image()?.format.texel_bytes();
        let to = (self.machine.host(&vec![0; bytes as usize]), Rectangle::default());
        self.enqueue().blocking(true).read_image(image, Texels { origin, size }, to)?;
        Ok(self.machine.bytes(to.0, bytes))
    }
}

#[test]
fn a_new_buffer_is_checked() {
    let rig = Rig::new();
    let host = rig.machine.host(&[0; 8]);
    for (flags, size, host, expected) in [
        (0, 0, 0, CL_INVALID_BUFFER_SIZE),
        (0, MAX_ALLOCATION + 1, 0, CL_INVALID_BUFFER_SIZE),
        (0, 8, host, CL_INVALID_HOST_PTR),
        (CL_MEM_USE_HOST_PTR, 8, 0, CL_INVALID_HOST_PTR),
        (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, host, CL_INVALID_VALUE),
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, 0, CL_INVALID_VALUE),
        (1 << 40, 8, 0, CL_INVALID_VALUE),
        (CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, host, CL_SUCCESS),
    ] {
        let made = Memory::buffer(&rig.context, flags, size, host, Vec::new());
        assert_eq!(code(made), expected, "{flags:#x} {size} {host}");
    }
}

#[test]
fn a_sub_buffer_shares_its_parents_bytes_and_limits() {
    let (rig, inherited) = (Rig::new(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR);
    let host = rig.machine.host(&counting(200));
    let parent = Memory::buffer(&rig.context, inherited, 200, host, Vec::new()).unwrap();
    let child = parent.sub_buffer(0, 128, 4).unwrap();
    assert_eq!((child.flags(), child.host_pointer()), (inherited, Some(host + 128)));
    rig.enqueue().fill_buffer(&child, 2, 2, &[9]).unwrap();
    assert_eq!(rig.read(&parent)[128..133], [128, 129, 9, 9, 132]);

    assert_eq!(code(parent.sub_buffer(CL_MEM_READ_WRITE, 0, 4)), CL_INVALID_VALUE);
    assert_eq!(code(parent.sub_buffer(0, 128, 73)), CL_INVALID_VALUE);
    assert_eq!(code(parent.sub_buffer(0, 4, 4)), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    assert_eq!(code(child.sub_buffer(0, 0, 4)), CL_INVALID_MEM_OBJECT);
    let onto_itself = rig.enqueue().copy_buffer((&parent, 126), (&child, 0), 4);
    assert_eq!(code(onto_itself), CL_MEM_COPY_OVERLAP);
}

#[test]
fn interleaved_rectangles_of_one_buffer_do_not_overlap() {
    let rig = Rig::new();
    let buffer = rig.buffer(&counting(12));
    let at = |x| (&buffer, Rectangle { origin: [x, 0, 0], row_pitch: 4, slice_pitch: 0 });
    assert_eq!(code(rig.enqueue().copy_rect(at(0), at(1), [2, 3, 1])), CL_MEM_COPY_OVERLAP);
    assert_eq!(code(rig.enqueue().copy_rect(at(0), at(2), [2, 4, 1])), CL_INVALID_VALUE);
    rig.enqueue().copy_rect(at(0), at(2), [2, 3, 1]).unwrap();
    assert_eq!(rig.read(&buffer), [0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9]);
}

#[test]
fn mappings_are_counted_and_obey_the_host_flags() {
    let rig = Rig::new();
    let buffer = Memory::buffer(&rig.context, CL_MEM_HOST_READ_ONLY, 8, 0, Vec::new()).unwrap();
    let map = |flags| rig.enqueue().map_buffer(&buffer, flags, 4, 4).map(|(address, _)| address);
    assert_eq!(code(map(CL_MAP_WRITE)), CL_INVALID_OPERATION);
    assert_eq!(code(map(CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION)), CL_INVALID_VALUE);
    let addresses = [map(CL_MAP_READ).unwrap(), map(CL_MAP_READ).unwrap()];
    assert_eq!(buffer.map_count(), 2);
    assert_eq!(code(rig.enqueue().write_buffer(&buffer, 0, 1, addresses[0])), CL_INVALID_OPERATION);
    let unmapped = [0, 1, 0].map(|index| code(rig.enqueue().unmap(&buffer, addresses[index])));
    assert_eq!(unmapped, [CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn a_released_buffer_lives_until_its_commands_end_and_calls_back_last_first() {
    let (rig, heard) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
    let (buffer, gate) = (rig.buffer(&[0; 4]), Event::user(&rig.context));
    for number in 0..2 {
        let heard = heard.clone();
        buffer.on_destroy(move || heard.lock().unwrap().push(number));
    }
    let fill = after(&rig.queue, &[&gate]).fill_buffer(&buffer, 0, 4, &[1]).unwrap();
    drop(buffer);
    assert_eq!(rig.machine.live_allocations.load(SeqCst), 1);
    gate.set_user_status(CL_COMPLETE).unwrap();
    Event::wait_for_all(&[fill]).unwrap();
    assert_eq!(rig.machine.live_allocations.load(SeqCst), 0);
    assert_eq!(*heard.lock().unwrap(), [1, 0]);
}

#[test]
fn an_image_drops_the_gaps_of_the_memory_that_it_copies() {
    let rig = Rig::new();
    let pitched =
        ImageRequest { row_pitch: 3, slice_pitch: 9, ..request(ImageType::Image3d, [2; 3]) };
    let image = rig.image(CL_MEM_COPY_HOST_PTR, pitched, rig.machine.host(&counting(18))).unwrap();
    assert_eq!(rig.read_image(&image, [0; 3], [2; 3]).unwrap(), [0, 1, 3, 4, 9, 10, 12, 13]);
    assert_eq!(code(rig.read_image(&image, [1, 0, 0], [2; 3])), CL_INVALID_VALUE);
}

#[test]
fn the_layers_of_a_1d_array_are_its_second_coordinate() {
    let rig = Rig::new();
    let layers = ImageRequest { slice_pitch: 8, ..request(ImageType::Image1dArray, [4, 0, 3]) };
    let array = rig.image(CL_MEM_USE_HOST_PTR, layers, rig.machine.host(&counting(24))).unwrap();
    let plane = rig.image(0, request(ImageType::Image2d, [2, 2, 0]), 0).unwrap();
    let at = |origin| Texels { origin, size: [2, 2, 1] };
    rig.enqueue().copy_image((&array, at([1, 1, 0])), (&plane, at([0; 3]))).unwrap();
    rig.enqueue().copy_image((&plane, at([0; 3])), (&array, at([0; 3]))).unwrap();
    assert_eq!(rig.read_image(&array, [0; 3], [3, 2, 1]).unwrap(), [9, 10, 2, 17, 18, 10]);
}

#[test]
fn views_of_a_buffer_share_its_bytes() {
    let rig = Rig::new();
    let buffer = rig.buffer(&[0; 16]);
    let view = |order, parent: &Arc<Memory>, height| {
        let mut view = request(ImageType::Image2d, [1, height, 0]);
        (view.format.order, view.row_pitch, view.parent) = (order, 8, Some(parent.clone()));
        rig.image(CL_MEM_READ_ONLY, view, 0)
    };
    let plain = view(ChannelOrder::Rgba, &buffer, 2).unwrap();
    let srgb = view(ChannelOrder::Srgba, &plain, 2).unwrap();
    let texel = Texels { origin: [0, 1, 0], size: [1; 3] };
    rig.enqueue().fill_image(&srgb, texel, [0.5_f32.to_bits(); 4]).unwrap();
    assert_eq!(rig.read(&buffer)[7..13], [0, 188, 188, 188, 128, 0]);
    assert_eq!(code(view(ChannelOrder::Rgba, &buffer, 3)), CL_INVALID_IMAGE_SIZE);
    assert_eq!(code(view(ChannelOrder::R, &plain, 2)), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
}

#[test]
fn a_new_image_is_checked() {
    let rig = Rig::new();
    let check = |change: fn(&mut ImageRequest)| {
        let mut request = request(ImageType::Image2dArray, [4; 3]);
        change(&mut request);
        code(rig.image(0, request, 0))
    };
    assert_eq!(check(|_| ()), CL_SUCCESS);
    assert_eq!(check(|it| it.height = 0), CL_INVALID_IMAGE_SIZE);
    assert_eq!(check(|it| it.row_pitch = 4), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(check(|it| it.array_size = 9), CL_INVALID_IMAGE_SIZE);
    assert_eq!(check(|it| it.image_type = ImageType::Image1dBuffer), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(check(|it| it.format.order = ChannelOrder::Rgb), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(check(|it| it.format.order = ChannelOrder::Srgba), CL_IMAGE_FORMAT_NOT_SUPPORTED);
}

#[test]
fn commands_on_shared_memory_stay_within_their_allocation() {
    let rig = Rig::new();
    let shared = rig.context.allocate_shared(CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0).unwrap();
    rig.enqueue().svm_fill(shared + 2, 4, &[1, 2]).unwrap();
    rig.enqueue().blocking(true).svm_copy(shared + 3, shared, 2).unwrap();
    assert_eq!(rig.machine.bytes(shared, 8), [2, 1, 1, 2, 1, 2, 0, 0]);
    assert_eq!(code(rig.enqueue().svm_fill(shared + 2, 8, &[0])), CL_INVALID_VALUE);
    assert_eq!(code(rig.enqueue().svm_copy(shared, shared + 1, 2)), CL_MEM_COPY_OVERLAP);
    assert_eq!(code(rig.context.allocate_shared(CL_MEM_SVM_ATOMICS, 8, 0)), CL_INVALID_VALUE);
    rig.enqueue().blocking(true).svm_free(vec![shared], None::<fn(_)>).unwrap();
    assert_eq!(rig.machine.live_allocations.load(SeqCst), 0);
}
