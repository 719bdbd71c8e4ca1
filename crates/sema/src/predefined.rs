//! The macros, types and enumerators that OpenCL C declares for every program. All are looked up by
//! name when first used.

use adamant_ir::Access;
use adamant_ir::image::sampler;
use adamant_syntax::Dialect;

use crate::types::{IMAGES, Type, WIDTHS};
use crate::{Number, SemaOptions, Version, check};

impl SemaOptions {
    fn is_modern(&self) -> bool {
        self.version >= Version::V2_0
    }

    /// Whether an optional feature of 3.0, which 2.0 always has, is present.
    pub(crate) fn has_feature(&self, name: &str) -> bool {
        self.version == Version::V2_0 || self.version >= Version::V3_0 && self.has_extension(name)
    }

    pub(crate) fn predeclared_type(&self, name: &str) -> Option<Type> {
        Some(match name {
            "size_t" | "uintptr_t" => Type::ULONG,
            "ptrdiff_t" | "intptr_t" => Type::LONG,
            "cl_mem_fence_flags" => Type::UINT,
            "sampler_t" => Type::Sampler,
            "event_t" => Type::Event,
            "memory_order" | "memory_scope" if self.is_modern() => Type::UINT,
            "atomic_flag" if self.is_modern() => Type::Atomic(Number::Int),
            _ if name.starts_with("image") => {
                Type::Image(IMAGES.iter().find(|image| image.0 == name)?.1, Access::ReadOnly)
            }
            _ => match name.strip_prefix("atomic_").filter(|_| self.is_modern()) {
                Some(plain) if !plain.starts_with("atomic_") => {
                    match self.predeclared_type(plain)? {
                        Type::Number(number) if number >= Number::Int => Type::Atomic(number),
                        _ => return None,
                    }
                }
                _ => arithmetic_type(name)?,
            },
        })
    }

    pub(crate) fn predeclared_enumerator(&self, name: &str) -> Option<u64> {
        Some(match name.strip_prefix("memory_").filter(|_| self.is_modern())? {
            "order_relaxed" | "scope_work_item" => 0,
            "scope_work_group" => 1,
            "order_acquire" | "scope_device" => 2,
            "order_release" | "scope_all_svm_devices" | "scope_all_devices" => 3,
            "order_acq_rel" | "scope_sub_group" => 4,
            "order_seq_cst" => 5,
            _ => return None,
        })
    }

    fn macro_value(&self, name: &str) -> Option<String> {
        let is_extension =
            name.starts_with("cl") || name.starts_with("__opencl_c_") && self.is_modern();
        let number = match name {
            "__OPENCL_C_VERSION__" => self.version as u32,
            "__FAST_RELAXED_MATH__" if self.fast_relaxed_math => 1,
            _ if is_extension && self.has_extension(name) => 1,
            _ if name.starts_with("CLK_") => flag(&name[4..])?,
            _ if name.starts_with("M_") => return math_constant(&name[2..]),
            _ => return fixed_macro(name).map(String::from),
        };
        Some(number.to_string())
    }
}

impl Dialect for SemaOptions {
    fn predefined_macro(&self, name: &str) -> Option<String> {
        Some(match name {
            "ATOMIC_VAR_INIT" if self.is_modern() => format!("{name}(value) (value)"),
            "kernel_exec" | "__kernel_exec" => format!(
                "{name}(size, type) __kernel \
                 __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))"
            ),
            _ => format!("{name} {}", self.macro_value(name)?),
        })
    }

    fn names_type(&self, name: &str) -> bool {
        self.predeclared_type(name).is_some()
    }

    fn has_builtin(&self, name: &str) -> bool {
        check::has_builtin(name)
    }

    fn has_attribute(&self, name: &str) -> bool {
        check::has_attribute(name)
    }

    fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    fn has_modern_keywords(&self) -> bool {
        self.is_modern()
    }
}

/// The number or vector type with a name such as `uint` or `float4`.
pub fn arithmetic_type(name: &str) -> Option<Type> {
    let (element, width) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let element = *Number::ALL[1..].iter().find(|number| number.name() == element)?;
    match width {
        "" => Some(Type::Number(element)),
        _ if width.starts_with('0') => None,
        _ => width
            .parse()
            .ok()
            .filter(|width| WIDTHS.contains(width))
            .map(|width| Type::Vector(element, width)),
    }
}

/// The optional feature that a type or a function belongs to, if Adamant lacks it.
pub fn missing_feature(name: &str) -> Option<&'static str> {
    let is_pipe = name.ends_with("read_pipe")
        || name.ends_with("write_pipe")
        || name.starts_with("get_pipe_");
    match name {
        "pipe" | "reserve_id_t" | "is_valid_reserve_id" => Some("pipes"),
        _ if is_pipe => Some("pipes"),
        "queue_t"
        | "clk_event_t"
        | "ndrange_t"
        | "clk_profiling_info"
        | "kernel_enqueue_flags_t"
        | "enqueue_kernel"
        | "enqueue_marker"
        | "get_default_queue"
        | "ndrange_1D"
        | "ndrange_2D"
        | "ndrange_3D"
        | "create_user_event"
        | "retain_event"
        | "release_event"
        | "is_valid_event"
        | "set_user_event_status"
        | "capture_event_profiling_info"
        | "get_kernel_work_group_size"
        | "get_kernel_preferred_work_group_size_multiple" => Some("blocks and device-side enqueue"),
        _ => None,
    }
}

/// The constants whose names begin with `CLK_`.
fn flag(name: &str) -> Option<u32> {
    const ORDERS: [&str; 20] = [
        "R",
        "A",
        "RG",
        "RA",
        "RGB",
        "RGBA",
        "BGRA",
        "ARGB",
        "INTENSITY",
        "LUMINANCE",
        "Rx",
        "RGx",
        "RGBx",
        "DEPTH",
        "DEPTH_STENCIL",
        "sRGB",
        "sRGBx",
        "sRGBA",
        "sBGRA",
        "ABGR",
    ];
    const CHANNEL_TYPES: [&str; 17] = [
        "SNORM_INT8",
        "SNORM_INT16",
        "UNORM_INT8",
        "UNORM_INT16",
        "UNORM_SHORT_565",
        "UNORM_SHORT_555",
        "UNORM_INT_101010",
        "SIGNED_INT8",
        "SIGNED_INT16",
        "SIGNED_INT32",
        "UNSIGNED_INT8",
        "UNSIGNED_INT16",
        "UNSIGNED_INT32",
        "HALF_FLOAT",
        "FLOAT",
        "UNORM_INT24",
        "UNORM_INT_101010_2",
    ];
    let numbered = |names: &[&str], first| {
        (first..).zip(names).find(|entry| *entry.1 == name).map(|entry| entry.0)
    };
    Some(match name {
        "LOCAL_MEM_FENCE" => 1,
        "GLOBAL_MEM_FENCE" => 2,
        "IMAGE_MEM_FENCE" => 4,
        "NORMALIZED_COORDS_FALSE" => 0,
        "NORMALIZED_COORDS_TRUE" => sampler::NORMALIZED_COORDS,
        "ADDRESS_NONE" => sampler::ADDRESS_NONE,
        "ADDRESS_CLAMP_TO_EDGE" => sampler::ADDRESS_CLAMP_TO_EDGE,
        "ADDRESS_CLAMP" => sampler::ADDRESS_CLAMP,
        "ADDRESS_REPEAT" => sampler::ADDRESS_REPEAT,
        "ADDRESS_MIRRORED_REPEAT" => sampler::ADDRESS_MIRRORED_REPEAT,
        "FILTER_NEAREST" => sampler::FILTER_NEAREST,
        "FILTER_LINEAR" => sampler::FILTER_LINEAR,
        _ => numbered(&ORDERS, 0x10b0).or_else(|| numbered(&CHANNEL_TYPES, 0x10d0))?,
    })
}

/// The constants whose names begin with `M_`, in each precision.
fn math_constant(name: &str) -> Option<String> {
    use std::f64::consts::*;
    let (name, suffix) = match name.rsplit_once('_') {
        Some((name, "F")) => (name, "f"),
        Some((name, "H")) => (name, "h"),
        _ => (name, ""),
    };
    let value = match name {
        "E" => E,
        "LOG2E" => LOG2_E,
        "LOG10E" => LOG10_E,
        "LN2" => LN_2,
        "LN10" => LN_10,
        "PI" => PI,
        "PI_2" => FRAC_PI_2,
        "PI_4" => FRAC_PI_4,
        "1_PI" => FRAC_1_PI,
        "2_PI" => FRAC_2_PI,
        "2_SQRTPI" => FRAC_2_SQRT_PI,
        "SQRT2" => SQRT_2,
        "SQRT1_2" => FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!("{value}{suffix}"))
}

fn fixed_macro(name: &str) -> Option<&'static str> {
    Some(match name {
        "__STDC__" | "__ENDIAN_LITTLE__" | "__LITTLE_ENDIAN__" | "__IMAGE_SUPPORT__"
        | "__LP64__" | "__ADAMANT__" => "1",
        "__STDC_VERSION__" => "199901L",
        // Fixed, so that one source always gives one program.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        "__SIZE_TYPE__" | "__UINTPTR_TYPE__" | "__UINT64_TYPE__" => "unsigned long",
        "__PTRDIFF_TYPE__" | "__INTPTR_TYPE__" | "__INT64_TYPE__" => "long",
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" | "__OPENCL_VERSION__" => "310",
        "NULL" => "((void *)0)",
        "ATOMIC_FLAG_INIT" => "0",
        "CHAR_BIT" | "__CHAR_BIT__" | "__SIZEOF_POINTER__" | "__SIZEOF_SIZE_T__"
        | "__SIZEOF_LONG__" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-128)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32768)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "__INT_MAX__" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffff",
        "LONG_MAX" | "__LONG_MAX__" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "HUGE_VALF" | "INFINITY" => "__builtin_inff()",
        "HUGE_VAL" => "__builtin_inf()",
        "NAN" => "__builtin_astype(0x7fffffff, float)",
        "HALF_RADIX" | "FLT_RADIX" | "DBL_RADIX" => "2",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1p-14h",
        "HALF_EPSILON" => "0x1p-10h",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "__FLT_MAX__" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" | "__FLT_MIN__" => "0x1p-126f",
        "FLT_EPSILON" | "__FLT_EPSILON__" => "0x1p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" | "__DBL_MAX__" => "0x1.fffffffffffffp1023",
        "DBL_MIN" | "__DBL_MIN__" => "0x1p-1022",
        "DBL_EPSILON" | "__DBL_EPSILON__" => "0x1p-52",
        _ => return None,
    })
}
