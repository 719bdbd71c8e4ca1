//! The answer to a query.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use adamant_runtime::{Result, ensure, error};
use opencl_sys::{CL_INVALID_VALUE, cl_bool, cl_uint};

use super::{FromC, In, Object, Out, lend};

/// The last three arguments of a query: where the value goes, and where its size does.
pub struct Reply {
    pub room: usize,
    value: *mut c_void,
    size: Out<usize>,
}

impl Reply {
    /// # Safety
    /// The arguments are what the application passed, and the result must not outlive the call.
    pub(super) unsafe fn new(room: usize, value: *mut c_void, size: *mut usize) -> Self {
        Self { room, value, size: Out(size) }
    }

    fn reserve(&self, size: usize) -> Result {
        let fits = self.value.is_null() || size <= self.room;
        ensure!(fits, CL_INVALID_VALUE, "the value needs {size} bytes, and has {}", self.room);
        self.size.set(size);
        Ok(())
    }

    pub fn list<T: Copy>(self, values: &[T]) -> Result {
        self.reserve(size_of_val(values))?;
        Out(self.value.cast()).set_all(values);
        Ok(())
    }

    pub fn int(self, value: i32) -> Result {
        self.list(&[value])
    }

    pub fn uint(self, value: cl_uint) -> Result {
        self.list(&[value])
    }

    pub fn ulong(self, value: u64) -> Result {
        self.list(&[value])
    }

    /// A `size_t` or a pointer.
    pub fn size(self, value: u64) -> Result {
        self.list(&[value as usize])
    }

    pub fn sizes(self, values: [u64; 3]) -> Result {
        self.list(&values.map(|value| value as usize))
    }

    pub fn bool(self, value: bool) -> Result {
        self.uint(cl_bool::from(value))
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), b"\0"].concat())
    }

    /// An array of pointers, which the application may keep.
    pub fn strings(self, strings: &[&'static CStr]) -> Result {
        self.list(&Vec::from_iter(strings.iter().map(|string| string.as_ptr())))
    }

    pub fn object(self, object: &Arc<impl Object>) -> Result {
        self.objects(std::slice::from_ref(object))
    }

    pub fn optional(self, object: Option<&Arc<impl Object>>) -> Result {
        self.list(&[object.map_or(null_mut(), lend)])
    }

    pub fn objects(self, objects: &[Arc<impl Object>]) -> Result {
        self.list(&Vec::from_iter(objects.iter().map(lend)))
    }

    /// For a value that is an array of pointers, each to room for one of these.
    pub fn scatter(self, contents: &[&[u8]]) -> Result {
        self.reserve(contents.len() * size_of::<*mut u8>())?;
        // SAFETY: the value is the application's, and has room for this many pointers.
        let targets = unsafe { In::<*mut u8>::from_c(self.value.cast::<*mut u8>()) }?;
        for (&target, bytes) in targets.slice(contents.len()).unwrap_or(&[]).iter().zip(contents) {
            Out(target).set_all(bytes);
        }
        Ok(())
    }

    pub fn unknown(self, name: cl_uint) -> Result {
        Err(error!(CL_INVALID_VALUE, "the query {name:#x} is not known"))
    }
}
