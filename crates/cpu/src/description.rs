//! The device's limits and abilities.

use adamant_compiler::Language;
use adamant_device::images;
use adamant_runtime::device::{Description, DeviceKind};

use crate::linux::Machine;

pub(crate) const MAX_GROUP_SIZE: u64 = 4096;

/// Whole vectors on every instruction set, and whole sub-groups.
pub(crate) const GROUP_MULTIPLE: u64 = 16;

/// About what a command can expect the last-level cache to hold for it.
pub(crate) const CACHE_BYTES: u64 = 16 << 20;

/// The most private memory of one work-item.
pub(crate) const MAX_PRIVATE_BYTES: u64 = 256 << 20;

/// The most private memory that a thread holds at once, for a work-group or a vector of work-items.
pub(crate) const MAX_THREAD_BYTES: u64 = 2 << 30;

pub(crate) fn describe(machine: &Machine, threads: u32, sub_group_size: u32) -> Description {
    let max_allocation = machine.memory / 2;
    Description {
        kind: DeviceKind::Cpu,
        name: machine.name.clone(),
        // Programs that read a chip maker's name here use that maker's compiler extensions.
        vendor: "Adamant".into(),
        vendor_id: machine.vendor_id,
        uuid: uuid(&machine.name),
        compute_units: threads,
        clock_mhz: machine.clock_mhz,

        global_memory: machine.memory,
        max_allocation,
        cache_size: machine.cache_size,
        cache_line: 64,
        local_memory: 512 << 10,
        max_constant_buffer: max_allocation.min(64 << 20),
        max_constant_arguments: 64,
        max_parameter_bytes: 4096,
        max_global_variable: max_allocation.min(256 << 20),
        printf_buffer: 16 << 20,

        max_group_size: MAX_GROUP_SIZE,
        max_local_size: [MAX_GROUP_SIZE; 3],
        preferred_group_multiple: GROUP_MULTIPLE,
        sub_group_size,
        // Lanes are work-items, so a kernel gains nothing from vectors of its own.
        vector_bytes: 0,

        images: images::limits(max_allocation),
        image_formats: images::formats(),
        extensions: Language::FULL.extensions.to_vec(),
        features: Language::FULL.features.to_vec(),
    }
}

/// A processor has no serial number, so its model stands for it.
fn uuid(model: &str) -> [u8; 16] {
    let digest = blake3::derive_key("Adamant CPU device", model.as_bytes());
    std::array::from_fn(|index| digest[index])
}
