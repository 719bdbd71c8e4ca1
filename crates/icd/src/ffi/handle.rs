//! Handles. A handle is the address of an object in an `Arc`, whose first field is a [`Header`].
//! Each reference that the application holds is also one of the `Arc`'s.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use adamant_runtime::{
    Context, Error, Event, Header, Kernel, LogicalDevice, Memory, Platform, Program, Queue, Result,
    Sampler, error,
};
use opencl_sys::*;
use smallvec::SmallVec;

use super::{FromC, In};
use crate::dispatch;

/// A type that handles may refer to.
pub trait Object: Sized {
    const TAG: u64;
    fn header(&self) -> &Header;
    /// The error for a handle that is no such object.
    fn invalid(why: &str) -> Error;
}

macro_rules! objects {
    ($($type:ident $tag:literal $code:ident $name:literal,)*) => {$(
        const _: () = assert!(offset_of!($type, header) == 0);

        impl Object for $type {
            const TAG: u64 = u64::from_le_bytes(*$tag);

            fn header(&self) -> &Header {
                &self.header
            }

            fn invalid(why: &str) -> Error {
                error!($code, "the {} {why}", $name)
            }
        }
    )*};
}

objects! {
    Platform b"adm:plat" CL_INVALID_PLATFORM "platform",
    LogicalDevice b"adm:devi" CL_INVALID_DEVICE "device",
    Context b"adm:cont" CL_INVALID_CONTEXT "context",
    Queue b"adm:queu" CL_INVALID_COMMAND_QUEUE "queue",
    Event b"adm:even" CL_INVALID_EVENT "event",
    Memory b"adm:memo" CL_INVALID_MEM_OBJECT "memory object",
    Sampler b"adm:samp" CL_INVALID_SAMPLER "sampler",
    Program b"adm:prog" CL_INVALID_PROGRAM "program",
    Kernel b"adm:kern" CL_INVALID_KERNEL "kernel",
}

/// An object's handle, without a reference.
pub fn lend<T: Object>(object: &Arc<T>) -> *mut c_void {
    let header = object.header();
    header.dispatch.store(&raw const dispatch::TABLE as usize, Relaxed);
    header.tag.store(T::TAG, Relaxed);
    Arc::as_ptr(object).cast_mut().cast()
}

/// An object's handle, with a reference for the application to release.
pub fn give<T: Object>(object: Arc<T>) -> *mut c_void {
    let handle = lend(&object);
    object.header().references.fetch_add(1, Relaxed);
    std::mem::forget(object);
    handle
}

/// How many references the application holds.
pub fn references(object: &Arc<impl Object>) -> cl_uint {
    object.header().references.load(Relaxed)
}

/// A handle from the application that has not been checked yet.
pub struct Handle<T>(*mut c_void, PhantomData<T>);

impl<T: Object> Handle<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    fn header(&self) -> Result<&Header> {
        let header = self.0.cast::<Header>();
        if header.is_null() {
            return Err(T::invalid("is null"));
        }
        // SAFETY: a handle that is not null refers to some object, which starts with a header.
        let header = header.is_aligned().then(|| unsafe { &*header });
        let header = header.filter(|header| header.tag.load(Relaxed) == T::TAG);
        header.ok_or_else(|| T::invalid("has been released, or is another kind of object"))
    }

    /// Whether a parent process made the object, and took what it needs with it.
    fn is_lost(&self) -> Result<bool> {
        let survives = [Platform::TAG, LogicalDevice::TAG].contains(&T::TAG);
        Ok(self.header()?.is_inherited() && !survives)
    }

    pub fn get(&self) -> Result<Arc<T>> {
        if self.is_lost()? {
            return Err(T::invalid("was made before a fork; the child must make a new context"));
        }
        let object = self.0.cast::<T>();
        // SAFETY: the tag shows that this came from `lend`, and that the object is alive.
        unsafe {
            Arc::increment_strong_count(object);
            Ok(Arc::from_raw(object))
        }
    }

    pub fn retain(self) -> Result {
        if !self.is_lost()? {
            give(self.get()?);
        }
        Ok(())
    }

    pub fn release(self) -> Result {
        if self.is_lost()? {
            return Ok(());
        }
        let held = self.header()?.references.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1));
        held.map_err(|_| T::invalid("has already been released"))?;
        // SAFETY: the application held a reference, which `give` took from an `Arc<T>`.
        unsafe { Arc::decrement_strong_count(self.0.cast::<T>()) };
        Ok(())
    }
}

impl<T: Object> FromC<*mut c_void> for Handle<T> {
    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        Ok(Self(handle, PhantomData))
    }
}

impl<T: Object> FromC<*mut c_void> for Arc<T> {
    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        Handle(handle, PhantomData).get()
    }
}

impl<T: Object> FromC<*mut c_void> for Option<Arc<T>> {
    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        (!handle.is_null()).then(|| Handle(handle, PhantomData).get()).transpose()
    }
}

impl<T> In<T> {
    /// A handle that the application has stored in the value that this points to.
    pub fn handle<O: Object>(&self, field: impl FnOnce(T) -> *mut c_void) -> Handle<O>
    where
        T: Copy,
    {
        Handle(self.get().map_or(std::ptr::null_mut(), field), PhantomData)
    }
}

/// An array of handles, whose length is another argument.
pub struct Handles<T>(In<*mut c_void>, PhantomData<T>);

impl<T: Object> Handles<T> {
    /// The array must be null if, and only if, `count` is zero.
    pub fn get(&self, count: cl_uint) -> Result<SmallVec<[Arc<T>; 2]>> {
        self.0.counted(count)?.iter().map(|&handle| Handle(handle, PhantomData).get()).collect()
    }
}

impl<T> FromC<*const *mut c_void> for Handles<T> {
    unsafe fn from_c(handles: *const *mut c_void) -> Result<Self> {
        // SAFETY: the promise is the same.
        Ok(Self(unsafe { In::from_c(handles) }?, PhantomData))
    }
}
