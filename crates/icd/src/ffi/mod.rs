//! The boundary with C, and the only place that follows the application's pointers.
//!
//! The pointer types here are made only from an entry point's arguments. So each stands for the
//! promise that the specification asks of the application: that it is null, or good for the use
//! that the call makes of it.

#![allow(unsafe_code)]

mod handle;
mod pointer;
mod reply;
pub mod shim;

use std::ffi::{CStr, c_char, c_void};

use adamant_runtime::Result;
use opencl_sys::cl_bool;

pub use self::handle::{Handle, Handles, Object, give, lend, references};
pub use self::pointer::{Callback, In, Out};
pub use self::reply::Reply;

/// A pointer that the C interface passes on and never follows.
pub type Address = u64;

/// A parameter of an entry point, made from the C argument `C`.
pub trait FromC<C>: Sized {
    /// # Safety
    /// `argument` is what the application passed, and the result must not outlive the call.
    unsafe fn from_c(argument: C) -> Result<Self>;
}

macro_rules! by_cast {
    ($($c:ty => $rust:ty),*) => {$(
        impl FromC<$c> for $rust {
            unsafe fn from_c(argument: $c) -> Result<Self> {
                Ok(argument as Self)
            }
        }
    )*};
}
by_cast!(i32 => i32, u32 => u32, u64 => u64, usize => usize, usize => u64);
by_cast!(*const c_void => Address, *mut c_void => Address);

impl FromC<cl_bool> for bool {
    unsafe fn from_c(argument: cl_bool) -> Result<Self> {
        Ok(argument != 0)
    }
}

impl FromC<*const c_char> for Option<String> {
    unsafe fn from_c(text: *const c_char) -> Result<Self> {
        // SAFETY: a string that is not null is terminated.
        Ok((!text.is_null())
            .then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()))
    }
}
