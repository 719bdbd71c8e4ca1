//! Signals that are not a kernel's fault are still the host's.
#![allow(unsafe_code)]

mod common;

use std::sync::atomic::{AtomicU32, Ordering};

use adamant_cpu::{CpuDevice, Tier};
use adamant_runtime::device::{Argument, Device};
use common::{Loaded, TRIPLE, line, settings};

static CAUGHT: AtomicU32 = AtomicU32::new(0);

/// Makes the faulting page readable, as a garbage collector might.
extern "C" fn hosts_handler(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    CAUGHT.fetch_add(1, Ordering::Relaxed);
    // SAFETY: the address is the start of the test's own page.
    unsafe { libc::mprotect((*info).si_addr(), 1, libc::PROT_READ) };
}

#[test]
fn the_hosts_handler_keeps_its_faults_and_a_forked_child_runs_kernels() {
    // SAFETY: zeroes are a valid action, and the handler has the signature that the flag asks for.
    let page = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) =
            (hosts_handler as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
        libc::mmap(
            std::ptr::null_mut(),
            1,
            libc::PROT_NONE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        )
    };
    let device = CpuDevice::with_settings(settings(Some(Tier::Baseline)));
    let mut loaded = Loaded::new(&device, TRIPLE).unwrap();
    let forbidden = Argument::Pointer { address: page as u64, object: 0..u64::MAX };
    assert!(loaded.launch(0, line(1, None), &[forbidden]).is_err());
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 0);
    // SAFETY: the handler makes the page readable.
    assert_eq!(unsafe { page.cast::<u8>().read_volatile() }, 0);
    assert_eq!(CAUGHT.load(Ordering::Relaxed), 1);

    loaded.check_triple(500_000);
    let mut status = -1;
    // SAFETY: the child uses only what `after_fork` has renewed, and never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            device.after_fork();
            let run = || Loaded::new(&device, TRIPLE).unwrap().check_triple(500_000);
            libc::_exit(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err().into(),
            );
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
