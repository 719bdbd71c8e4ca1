//! What all objects have in common.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use crate::sync::Mutex;

/// How many forks lie between the process that loaded the runtime and this one.
pub(crate) static FORKS: AtomicU32 = AtomicU32::new(0);

/// The first field of every object, so that the object's address can serve as its handle. The
/// public fields belong to the C interface, and are zero until it hands the object out.
#[derive(Debug)]
#[repr(C)]
pub struct Header {
    /// The word through which a loader finds the implementation.
    pub dispatch: AtomicUsize,
    /// The type of the object. It is cleared when the object dies.
    pub tag: AtomicU64,
    /// The references that the application holds.
    pub references: AtomicU32,
    forks: u32,
}

impl Header {
    pub(crate) fn new() -> Self {
        let forks = FORKS.load(Relaxed);
        Self { dispatch: 0.into(), tag: 0.into(), references: 0.into(), forks }
    }

    /// Whether a parent process made the object. Its threads and locks were then left behind, so it
    /// can be neither used nor dropped, unless it is a platform or a device.
    pub fn is_inherited(&self) -> bool {
        self.forks != FORKS.load(Relaxed)
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        self.tag.store(0, Relaxed);
    }
}

/// Callbacks that run, last first, when this field of their object is dropped.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(&mut *self.0.lock());
        callbacks.into_iter().rev().for_each(|callback| callback());
    }
}
