//! Starting threads inside someone else's process.

use std::thread::{Builder, Thread};
use std::{io, mem, ptr};

/// Starts a thread that never takes a signal meant for the host.
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    // SAFETY: zeroes are a valid set of signals, and every pointer is to a live one, or null.
    let original = unsafe {
        let (mut blocked, mut original) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut blocked);
        for own in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(&mut blocked, own);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut original);
        original
    };
    let started = Builder::new().name(name.to_owned()).stack_size(1 << 20).spawn(body);
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &original, ptr::null_mut()) };
    Ok(started?.thread().clone())
}
