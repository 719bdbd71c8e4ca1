//! The application's pointers to data and to functions.

use std::ffi::{CStr, c_char};

use adamant_runtime::{Result, ensure, error};
use opencl_sys::{CL_INVALID_VALUE, cl_uint};

use super::FromC;

/// Null, or as many readable values as the call's other arguments say.
pub struct In<T>(*const T);

impl<T> In<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// For a `void` pointer, whose type the call's other arguments give.
    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast())
    }
}

impl<T: Copy> In<T> {
    pub fn get(&self) -> Option<T> {
        // SAFETY: it is not null, so it is readable.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The value of a pointer, named `what`, that may not be null.
    pub fn required(&self, what: &str) -> Result<T> {
        self.get().ok_or_else(|| error!(CL_INVALID_VALUE, "{what} is null"))
    }

    pub fn slice(&self, length: usize) -> Option<&[T]> {
        let possible = !self.is_null() && self.0.is_aligned() && isize::try_from(length).is_ok();
        // SAFETY: it is not null, so it is readable for the length that goes with it.
        possible.then(|| unsafe { std::slice::from_raw_parts(self.0, length) })
    }

    /// An array that must be null if, and only if, `count` is zero.
    pub fn counted(&self, count: cl_uint) -> Result<&[T]> {
        ensure!(
            count > 0 || self.is_null(),
            CL_INVALID_VALUE,
            "a list is given with a count of zero"
        );
        let list = if count == 0 { Some(&[][..]) } else { self.slice(count as usize) };
        list.ok_or_else(|| error!(CL_INVALID_VALUE, "a list of {count} is null"))
    }

    /// A list of records of `stride` values, up to and with the zero that stands in place of one.
    /// Empty if the pointer is null.
    pub fn terminated(&self, stride: usize) -> &[T]
    where
        T: Default + PartialEq,
    {
        let ends = |&at: &usize| self.slice(at + 1).is_none_or(|list| list[at] == T::default());
        (0..).step_by(stride).find(ends).and_then(|end| self.slice(end + 1)).unwrap_or(&[])
    }
}

impl<T> In<*const T> {
    /// The pointers in an array, which carry the same promise as the array does.
    pub fn pointers(&self, count: cl_uint) -> Result<Vec<In<T>>> {
        Ok(self.counted(count)?.iter().map(|&pointer| In(pointer)).collect())
    }
}

impl In<c_char> {
    /// A string of this length, or a terminated one if that is zero.
    pub fn text(&self, length: usize) -> Result<&[u8]> {
        ensure!(!self.is_null(), CL_INVALID_VALUE, "a string is null");
        // SAFETY: it is not null, so it has the given length or else is terminated.
        Ok(unsafe {
            match length {
                0 => CStr::from_ptr(self.0).to_bytes(),
                _ => std::slice::from_raw_parts(self.0.cast(), length),
            }
        })
    }
}

impl<T> FromC<*const T> for In<T> {
    unsafe fn from_c(pointer: *const T) -> Result<Self> {
        Ok(Self(pointer))
    }
}

/// C declares an array of `const` pointers without saying that the array is only read.
impl<T> FromC<*mut T> for In<T> {
    unsafe fn from_c(pointer: *mut T) -> Result<Self> {
        Ok(Self(pointer))
    }
}

/// Null, or room for as many values as the call's other arguments say.
pub struct Out<T>(pub(super) *mut T);

impl<T: Copy> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores a value, if the application wants it.
    pub fn set(&self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(&self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: it is not null, so it has room. Copying bytes needs no alignment.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        }
    }

    /// Answers a call that lists things: stores as many as there is room for, and their number.
    pub fn list(&self, room: cl_uint, values: &[T], count: &Out<cl_uint>) -> Result {
        ensure!(room > 0 || self.is_null(), CL_INVALID_VALUE, "the list has room for no entries");
        self.set_all(&values[..values.len().min(room as usize)]);
        count.set(values.len() as cl_uint);
        Ok(())
    }
}

impl<T> FromC<*mut T> for Out<T> {
    unsafe fn from_c(pointer: *mut T) -> Result<Self> {
        Ok(Self(pointer))
    }
}

/// A function of the application, which may be called from any thread, also after the call that it
/// was given to.
#[derive(Clone, Copy)]
pub struct Callback<F>(F);

impl<F> FromC<Option<F>> for Option<Callback<F>> {
    unsafe fn from_c(function: Option<F>) -> Result<Self> {
        Ok(function.map(Callback))
    }
}

impl<F> FromC<Option<F>> for Callback<F> {
    unsafe fn from_c(function: Option<F>) -> Result<Self> {
        function.map(Callback).ok_or_else(|| error!(CL_INVALID_VALUE, "the function is null"))
    }
}

macro_rules! callable {
    ($($argument:ident: $type:ident),*) => {
        impl<$($type),*> Callback<unsafe extern "C" fn($($type),*)> {
            pub fn call(self, $($argument: $type),*) {
                // SAFETY: the application gave the function to be called in this way.
                unsafe { (self.0)($($argument),*) }
            }
        }
    };
}
callable!(a: A);
callable!(a: A, b: B);
callable!(a: A, b: B, c: C);
callable!(a: A, b: B, c: C, d: D);
