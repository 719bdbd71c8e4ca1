//! Errors of the API.

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, cl_int};

use crate::device::DeviceError;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {reason}")]
pub struct Error {
    pub code: cl_int,
    /// The name of `code` in the specification.
    pub name: &'static str,
    pub reason: Box<str>,
}

impl Error {
    #[cold]
    pub fn new(code: cl_int, name: &'static str, reason: std::fmt::Arguments) -> Self {
        Self { code, name, reason: reason.to_string().into() }
    }
}

/// An [`Error`] from the name of a code and a formatted reason.
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::Error::new($code, stringify!($code), format_args!($($reason)+))
    };
}

/// Returns an [`error!`] unless the rule holds.
#[macro_export]
macro_rules! ensure {
    ($rule:expr, $code:ident, $($reason:tt)+) => {
        if !$rule {
            return Err($crate::error!($code, $($reason)+));
        }
    };
}

impl From<DeviceError> for Error {
    fn from(failure: DeviceError) -> Self {
        match failure {
            DeviceError::OutOfMemory => error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{failure}"),
            DeviceError::Failed(_) => error!(CL_OUT_OF_RESOURCES, "{failure}"),
        }
    }
}
