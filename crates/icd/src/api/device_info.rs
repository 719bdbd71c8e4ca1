//! The queries about a device.

use std::sync::Arc;

use adamant_compiler::BUILD_ID;
use adamant_compiler::spirv::support as spirv;
use adamant_runtime::device::{BASE_ALIGNMENT, Description, DeviceKind};
use adamant_runtime::{LogicalDevice, Queue, Result};
use opencl_sys::*;

use super::device::partition_properties;
use super::platform::{self, name_version, with_versions};
use crate::ffi::{Reply, references};
use crate::process::PLATFORM;

// `cl_ext_float_atomics`, which the bindings lack.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;

/// The query must have the form of a date, and this one is no release of the Khronos tests.
const NO_CONFORMANCE: &str = "v0000-01-01-00";

/// What the runtime adds to every device's own extensions.
const API_EXTENSIONS: &[&str] =
    &["cl_khr_device_uuid", "cl_khr_image2d_from_buffer", "cl_khr_suggested_local_work_size"];

/// The directed rounding modes are those of the conversion functions.
const IEEE: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

pub fn clGetDeviceInfo(device: Arc<LogicalDevice>, name: cl_device_info, reply: Reply) -> Result {
    let about = device.description();
    let has = |name: &str| about.extensions.contains(&name) || about.features.contains(&name);
    let is_cpu = about.kind == DeviceKind::Cpu;
    if let Some(width) = vector_width(about, name) {
        return reply.uint(width);
    }
    match name {
        // Identity
        CL_DEVICE_TYPE => reply.ulong(device.device_type()),
        CL_DEVICE_NAME => reply.text(&about.name),
        CL_DEVICE_VENDOR => reply.text(&about.vendor),
        CL_DEVICE_VENDOR_ID => reply.uint(about.vendor_id),
        CL_DEVICE_PLATFORM => reply.object(&PLATFORM),
        CL_DEVICE_PROFILE => reply.text(platform::PROFILE),
        CL_DEVICE_VERSION => reply.text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => reply.uint(platform::NUMERIC_VERSION),
        CL_DRIVER_VERSION => {
            // Clients key their caches of binaries on this, and the checker needs its own.
            let suffix = if device.is_checked() { ".checked" } else { "" };
            reply.text(format!("{}+{BUILD_ID}{suffix}", env!("CARGO_PKG_VERSION")))
        }
        CL_DEVICE_UUID => reply.list(&about.uuid),
        CL_DRIVER_UUID => reply.list(&BUILD_ID.as_bytes()[..CL_UUID_SIZE as usize]),
        // Only Windows has such ids.
        CL_DEVICE_LUID_VALID => reply.bool(false),
        CL_DEVICE_LUID => reply.list(&[0_u8; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => reply.uint(0),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => reply.text(NO_CONFORMANCE),
        CL_DEVICE_EXTENSIONS => reply.text(extensions(about).join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.list(&with_versions(&extensions(about))),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            reply.bool(true)
        }
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.bool(true),
        CL_DEVICE_ADDRESS_BITS => reply.uint(u64::BITS),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.uint(about.clock_mhz),

        // The language. The older query names the default version, as OpenCL 3.0 asks.
        CL_DEVICE_OPENCL_C_VERSION => reply.text("OpenCL C 1.2 Adamant"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let entry = |(major, minor)| name_version("OpenCL C", make_version(major, minor, 0));
            reply.list(&[(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)].map(entry))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            let entry = |feature: &&str| name_version(feature, make_version(3, 0, 0));
            reply.list(&Vec::from_iter(about.features.iter().map(entry)))
        }
        CL_DEVICE_SINGLE_FP_CONFIG => reply.ulong(IEEE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => reply.ulong(if has("cl_khr_fp64") { IEEE } else { 0 }),
        CL_DEVICE_HALF_FP_CONFIG => reply.ulong(if has("cl_khr_fp16") { IEEE } else { 0 }),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            reply.bool(has("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            reply.bool(has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.ulong(atomics(about)),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => reply.ulong(
            atomics(about) | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        ),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics(about, 32)),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics(about, 64)),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => reply.ulong(float_atomics(about, 16)),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => reply.ulong(dot_products(about)),
        // Six answers, one for each kind of product. All are plain multiplications.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            reply.list(&[CL_FALSE; 6])
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => reply.size(about.printf_buffer),

        // SPIR-V
        CL_DEVICE_IL_VERSION => reply.text(
            spirv::VERSIONS.map(|(major, minor)| format!("SPIR-V_{major}.{minor}")).join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => {
            let entry = |(major, minor)| name_version("SPIR-V", make_version(major, minor, 0));
            reply.list(&spirv::VERSIONS.map(entry))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => reply.strings(spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => reply.strings(spirv::EXTENSIONS),
        CL_DEVICE_SPIRV_CAPABILITIES => {
            reply.list(&Vec::from_iter(spirv::CAPABILITIES.iter().map(|&it| it as cl_uint)))
        }

        // Launches and queues
        CL_DEVICE_MAX_COMPUTE_UNITS => reply.uint(device.compute_units()),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => reply.sizes(about.max_local_size),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.size(about.max_group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(about.preferred_group_multiple),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => reply.bool(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS if has("__opencl_c_subgroups") => {
            reply.uint(about.max_group_size.div_ceil(about.sub_group_size.into()) as cl_uint)
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => reply.uint(0),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => reply.bool(has("cl_khr_subgroups")),
        CL_DEVICE_MAX_PARAMETER_SIZE => reply.size(about.max_parameter_bytes),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            reply.ulong(CL_EXEC_KERNEL | if is_cpu { CL_EXEC_NATIVE_KERNEL } else { 0 })
        }
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => reply.ulong(Queue::SUPPORTED_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => reply.size(platform::TIMER_RESOLUTION_NS),

        // Memory
        CL_DEVICE_GLOBAL_MEM_SIZE => reply.ulong(about.global_memory),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => reply.ulong(about.max_allocation),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => reply.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => reply.ulong(about.cache_size),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => reply.uint(about.cache_line),
        CL_DEVICE_LOCAL_MEM_TYPE => reply.uint(if is_cpu { CL_GLOBAL } else { CL_LOCAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => reply.ulong(about.local_memory),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => reply.ulong(about.max_constant_buffer),
        CL_DEVICE_MAX_CONSTANT_ARGS => reply.uint(about.max_constant_arguments),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            reply.size(about.max_global_variable)
        }
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => reply.uint(BASE_ALIGNMENT as cl_uint * u8::BITS),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => reply.uint(BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_HOST_UNIFIED_MEMORY => reply.bool(is_cpu),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => reply.bool(false),
        CL_DEVICE_SVM_CAPABILITIES => {
            let fine = CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS;
            reply.ulong(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | if is_cpu { fine } else { 0 })
        }
        // Zero asks for no more than a type's natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => reply.uint(0),

        // Images
        CL_DEVICE_IMAGE_SUPPORT => reply.bool(has("__opencl_c_images")),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            reply.size(about.images.max_2d)
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH => reply.size(about.images.max_3d),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => reply.size(about.images.max_array_size),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => reply.size(about.images.max_buffer_width),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => reply.uint(about.images.max_arguments),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => reply.uint(1),

        // Partitions
        CL_DEVICE_PARENT_DEVICE => reply.optional(device.origin().map(|(parent, _)| parent)),
        CL_DEVICE_REFERENCE_COUNT => reply.uint(device.origin().map_or(1, |_| references(&device))),
        CL_DEVICE_PARTITION_TYPE => reply
            .list(&device.origin().map_or(Vec::new(), |(_, scheme)| partition_properties(scheme))),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => {
            reply.uint(if device.can_partition() { device.compute_units() } else { 0 })
        }
        CL_DEVICE_PARTITION_PROPERTIES if device.can_partition() => {
            reply.list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_PROPERTIES => reply.size(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => reply.ulong(0),

        // What is absent
        CL_DEVICE_BUILT_IN_KERNELS => reply.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => reply.list::<cl_name_version>(&[]),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            reply.ulong(0)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => reply.uint(0),

        _ => reply.unknown(name),
    }
}

fn extensions(about: &Description) -> Vec<&'static str> {
    [platform::EXTENSIONS, API_EXTENSIONS, spirv::OPENCL_EXTENSIONS, &about.extensions].concat()
}

/// The answer to a query about a vector width; none for any other query.
fn vector_width(about: &Description, name: cl_device_info) -> Option<cl_uint> {
    let types = [
        (CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, 1, None),
        (CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, 2, None),
        (CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, 4, None),
        (CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, 8, None),
        (CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 4, None),
        (
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
            8,
            Some("cl_khr_fp64"),
        ),
        (
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
            2,
            Some("cl_khr_fp16"),
        ),
    ];
    let (_, _, size, needs) = types.into_iter().find(|it| name == it.0 || name == it.1)?;
    let present = needs.is_none_or(|extension| about.extensions.contains(&extension));
    Some(if present { (about.vector_bytes / size).clamp(1, 16) } else { 0 })
}

/// The bits that go with those of these features that the device has.
fn capabilities(
    about: &Description,
    prefix: &str,
    features: &[(&str, cl_bitfield)],
) -> cl_bitfield {
    let has = |rest| about.features.iter().any(|name| name.strip_prefix(prefix) == Some(rest));
    features.iter().filter(|(rest, _)| has(*rest)).fold(0, |all, (_, bit)| all | bit)
}

fn atomics(about: &Description) -> cl_device_atomic_capabilities {
    let optional = [
        ("order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ];
    let always = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    always | capabilities(about, "__opencl_c_atomic_", &optional)
}

fn dot_products(about: &Description) -> cl_bitfield {
    let inputs = [
        ("4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT),
        ("4x8bit_packed", CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED),
    ];
    capabilities(about, "__opencl_c_integer_dot_product_input_", &inputs)
}

fn float_atomics(about: &Description, bits: u32) -> cl_bitfield {
    let operations = [("load_store", 1), ("add", 2), ("min_max", 4)];
    let within = |space| {
        capabilities(about, &format!("__opencl_c_ext_fp{bits}_{space}_atomic_"), &operations)
    };
    within("global") | within("local") << 16
}
