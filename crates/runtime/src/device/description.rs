//! What a device says of itself and of its kernels.

use super::ImageFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    /// It has memory of its own, which the host cannot address.
    Gpu,
}

/// A device's identity, limits and abilities. Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct Description {
    pub kind: DeviceKind,
    pub name: String,
    pub vendor: String,
    /// The maker's PCI vendor id.
    pub vendor_id: u32,
    /// The same in every process and every version of Adamant.
    pub uuid: [u8; 16],
    pub compute_units: u32,
    pub clock_mhz: u32,

    pub global_memory: u64,
    pub max_allocation: u64,
    pub cache_size: u64,
    pub cache_line: u32,
    pub local_memory: u64,
    pub max_constant_buffer: u64,
    pub max_constant_arguments: u32,
    pub max_parameter_bytes: u64,
    pub max_global_variable: u64,
    pub printf_buffer: u64,

    pub max_group_size: u64,
    pub max_local_size: [u64; 3],
    pub preferred_group_multiple: u64,
    pub sub_group_size: u32,
    /// The size of the vectors that kernels should be written with; zero if scalars are best.
    /// It is reported as the native size too, since programs size their kernels by either.
    pub vector_bytes: u32,

    pub images: ImageLimits,
    pub image_formats: Vec<SupportedFormat>,
    /// The extensions of the language, such as `cl_khr_fp64`. The runtime adds those of the API.
    pub extensions: Vec<&'static str>,
    /// The optional features of OpenCL C 3.0, such as `__opencl_c_images`.
    pub features: Vec<&'static str>,
}

/// Widths and heights are in texels.
#[derive(Clone, Copy, Debug)]
pub struct ImageLimits {
    /// The greatest width and height of a 1D or 2D image.
    pub max_2d: u64,
    pub max_3d: u64,
    pub max_array_size: u64,
    /// The greatest width of a 1D image made from a buffer.
    pub max_buffer_width: u64,
    /// The most images of each access qualifier, and the most samplers, that a kernel may take.
    pub max_arguments: u32,
}

/// A format that kernels can read, in every kind of image that the format is valid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SupportedFormat {
    pub format: ImageFormat,
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    pub max_group_size: u64,
    pub preferred_group_multiple: u64,
    /// The size of the kernel's own `local` variables.
    pub local_bytes: u64,
    /// The memory that each work-item needs.
    pub private_bytes: u64,
}
