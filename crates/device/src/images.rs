//! The images that the built-in library handles, on any device.

use adamant_builtins::image_formats;
use adamant_ir::{Access, ImageKind};
use adamant_runtime::device::{
    ChannelOrder, ChannelType, ImageFormat, ImageLimits, SupportedFormat,
};

pub fn limits(max_allocation: u64) -> ImageLimits {
    ImageLimits {
        max_2d: 16384,
        max_3d: 2048,
        max_array_size: 2048,
        max_buffer_width: (max_allocation / 16).min(1 << 27),
        max_arguments: 128,
    }
}

pub fn formats() -> Vec<SupportedFormat> {
    let writable: Vec<_> = image_formats(ImageKind::Image2d, Access::WriteOnly).collect();
    let describe = |readable: adamant_builtins::ImageFormat| {
        let order = ChannelOrder::from_repr(readable.channel_order)?;
        let channel_type = ChannelType::from_repr(readable.channel_type)?;
        let format = ImageFormat { order, channel_type };
        Some(SupportedFormat { format, writable: writable.contains(&readable) })
    };
    image_formats(ImageKind::Image2d, Access::ReadOnly).filter_map(describe).collect()
}
