//! The device's limits and abilities.

use adamant_builtins::image_formats;
use adamant_compiler::Language;
use adamant_ir::{Access, ImageKind};
use adamant_passes::abi::SUB_GROUP_SIZE;
use adamant_runtime::device::{
    ChannelOrder, ChannelType, Description, DeviceKind, ImageFormat, ImageLimits, SupportedFormat,
};

use crate::linux::Machine;

pub(crate) const MAX_GROUP_SIZE: u64 = 4096;

/// Whole vectors on every instruction set, and whole sub-groups.
pub(crate) const GROUP_MULTIPLE: u64 = 16;

/// The most private memory of one work-item.
pub(crate) const MAX_PRIVATE_BYTES: u64 = 256 << 20;

/// The most private memory that a thread holds at once, for a work-group or a vector of work-items.
pub(crate) const MAX_THREAD_BYTES: u64 = 2 << 30;

pub(crate) fn describe(machine: &Machine, threads: u32) -> Description {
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
        sub_group_size: SUB_GROUP_SIZE.into(),
        // Lanes are work-items, so a kernel gains nothing from vectors of its own.
        vector_bytes: 0,

        images: ImageLimits {
            max_2d: 16384,
            max_3d: 2048,
            max_array_size: 2048,
            max_buffer_width: (max_allocation / 16).min(1 << 27),
            max_arguments: 128,
        },
        image_formats: supported_formats(),
        extensions: Language::FULL.extensions.to_vec(),
        features: Language::FULL.features.to_vec(),
    }
}

/// A processor has no serial number, so its model stands for it.
fn uuid(model: &str) -> [u8; 16] {
    let digest = blake3::derive_key("Adamant CPU device", model.as_bytes());
    std::array::from_fn(|index| digest[index])
}

fn supported_formats() -> Vec<SupportedFormat> {
    let writable: Vec<_> = image_formats(ImageKind::Image2d, Access::WriteOnly).collect();
    let describe = |readable: adamant_builtins::ImageFormat| {
        let order = ChannelOrder::from_repr(readable.channel_order)?;
        let channel_type = ChannelType::from_repr(readable.channel_type)?;
        let format = ImageFormat { order, channel_type };
        Some(SupportedFormat { format, writable: writable.contains(&readable) })
    };
    image_formats(ImageKind::Image2d, Access::ReadOnly).filter_map(describe).collect()
}
