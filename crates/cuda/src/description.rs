//! A GPU's limits and abilities.

use adamant_compiler::Language;
use adamant_device::images;
use adamant_passes::gpu::abi::{PRINT_BYTES, WARP_SIZE};
use adamant_runtime::device::{Description, DeviceKind};

use crate::Result;
use crate::driver::Attribute::*;
use crate::driver::Card;

pub const MAX_GROUP_SIZE: u64 = 1024;

/// The most private memory of one work-item.
pub const MAX_PRIVATE_BYTES: u64 = 512 << 10;

/// The shared memory that is kept back for the gaps between `local` arguments.
pub const LOCAL_PADDING: u64 = 3 << 10;

pub fn describe(card: Card, most_memory: Option<u64>) -> Result<Description> {
    let memory = card.memory_bytes()?.min(most_memory.unwrap_or(u64::MAX));
    let shared = card.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let mut features = Language::FULL.features.to_vec();
    features.retain(|&feature| feature != "__opencl_c_atomic_scope_all_devices");
    Ok(Description {
        kind: DeviceKind::Gpu,
        name: card.name()?,
        // Programs that read NVIDIA's name here use inline PTX.
        vendor: "Adamant".into(),
        vendor_id: 0x10de,
        uuid: card.uuid()?,
        compute_units: card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        clock_mhz: card.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000,

        global_memory: memory,
        max_allocation: memory / 2,
        cache_size: card.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
        cache_line: 128,
        local_memory: u64::from(shared) - LOCAL_PADDING,
        max_constant_buffer: 64 << 20,
        max_constant_arguments: 64,
        // An argument takes 8 bytes or more, an image 48, and the driver allows 32 KiB.
        max_parameter_bytes: 2048,
        max_global_variable: 256 << 20,
        printf_buffer: PRINT_BYTES,

        max_group_size: MAX_GROUP_SIZE,
        max_local_size: [MAX_GROUP_SIZE, MAX_GROUP_SIZE, 64],
        preferred_group_multiple: WARP_SIZE.into(),
        sub_group_size: WARP_SIZE,
        vector_bytes: 0,

        images: images::limits(memory / 2),
        image_formats: images::formats(),
        extensions: Language::FULL.extensions.to_vec(),
        features,
    })
}
