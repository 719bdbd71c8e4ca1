//! What is Linux's own.
#![allow(unsafe_code)]

mod fault;
mod machine;
mod mapping;
pub(crate) mod perf;
mod thread;

pub(crate) use fault::{Fault, is_private, run_catching_faults};
pub(crate) use machine::Machine;
pub(crate) use mapping::{Executable, Mapping};
pub(crate) use thread::spawn;

/// Closes a descriptor whose owner did not survive a `fork`.
///
/// # Safety
/// Nothing may use or close it afterwards.
pub(crate) unsafe fn close_abandoned(descriptor: i32) {
    // SAFETY: the caller gives it up.
    unsafe { libc::close(descriptor) };
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(name) }.max(0) as u64
}
