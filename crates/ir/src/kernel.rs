//! What the host may know of a kernel.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::{FuncId, Space, Type};

/// An entry point of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// It has one parameter for each argument, of [`ArgKind::param_type`], and no results.
    pub function: FuncId,
    pub args: Vec<KernelArg>,
    pub required_local_size: Option<[u32; 3]>,
    /// The size that its sub-groups must have, and their number in a work-group.
    pub required_sub_group_size: Option<u32>,
    pub required_sub_groups: Option<u32>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// Whether the global size must be a multiple of the local size.
    pub uniform_groups: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelArg {
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub kind: ArgKind,
    /// The three bits of `CL_KERNEL_ARG_TYPE_QUALIFIER`.
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A pointer into `global`, `constant` or `local` memory.
    Pointer(Space),
    /// An integer or floating-point number.
    Scalar(Type),
    /// A vector, struct or union: the function receives a `constant` pointer to its bytes.
    Bytes {
        size: u32,
        align: u32,
    },
    Image(ImageKind, Access),
    Sampler,
}

impl ArgKind {
    pub fn param_type(self) -> Type {
        match self {
            Self::Pointer(space) => Type::ptr(space),
            Self::Scalar(ty) => ty,
            Self::Bytes { .. } | Self::Image(..) => Type::ptr(Space::Constant),
            Self::Sampler => Type::I32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image2dDepth,
    Image2dArrayDepth,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
