//! The entry points, by the kind of object that they concern.

pub mod buffer;
pub mod context;
pub mod device;
mod device_info;
pub mod event;
pub mod image;
pub mod kernel;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod svm;

use std::ffi::c_void;

use adamant_runtime::{Result, ensure};
use opencl_sys::CL_INVALID_VALUE;

use crate::ffi::{Address, Callback, In};

/// A callback that is given an object's handle and the application's data.
type Notify = Callback<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

/// Binds a callback to its arguments.
fn bind(notify: Notify, handle: *mut c_void, data: Address) -> impl FnOnce() + Send {
    let handle = handle as Address;
    move || notify.call(handle as *mut c_void, data as *mut c_void)
}

fn check_user_data<F>(callback: &Option<Callback<F>>, data: Address) -> Result {
    ensure!(
        callback.is_some() || data == 0,
        CL_INVALID_VALUE,
        "there is user data but no callback"
    );
    Ok(())
}

/// The names and values in a terminated property list, or the first name that is repeated.
fn pairs<T: Copy + PartialEq>(list: &[T]) -> std::result::Result<Vec<(T, T)>, T> {
    let mut pairs = Vec::new();
    for &[name, value] in list.as_chunks().0 {
        if pairs.iter().any(|&(earlier, _)| earlier == name) {
            return Err(name);
        }
        pairs.push((name, value));
    }
    Ok(pairs)
}

/// An origin or a region.
fn triple(sizes: &In<usize>) -> Result<[u64; 3]> {
    Ok(sizes.cast::<[usize; 3]>().required("an origin or a region")?.map(|size| size as u64))
}

/// The bytes of a fill pattern.
fn pattern(bytes: &In<u8>, size: usize) -> Result<&[u8]> {
    ensure!(!bytes.is_null(), CL_INVALID_VALUE, "the pattern is null");
    Ok(bytes.slice(size).unwrap_or(&[]))
}
