//! The processor's floating-point mode, which the host may have changed.
#![allow(unsafe_code)]

use std::arch::asm;
use std::marker::PhantomData;

/// While this lives, its thread rounds to nearest, keeps denormals and traps on nothing. Afterwards
/// the thread has its own mode and exception flags again.
pub struct DefaultMode {
    saved: State,
    _this_thread: PhantomData<*const ()>,
}

impl DefaultMode {
    pub fn enter() -> Self {
        let saved = read();
        write(DEFAULT);
        Self { saved, _this_thread: PhantomData }
    }
}

impl Drop for DefaultMode {
    fn drop(&mut self) {
        write(self.saved);
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        /// MXCSR.
        type State = u32;
        const DEFAULT: State = 0x1f80;

        fn read() -> State {
            let mut state = 0;
            // SAFETY: it stores four bytes in `state`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &mut state, options(nostack)) };
            state
        }

        fn write(state: State) {
            // SAFETY: the state is the default, or was this thread's before.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &state, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        /// FPCR and FPSR.
        type State = (u64, u64);
        const DEFAULT: State = (0, 0);

        fn read() -> State {
            let (control, status);
            // SAFETY: it only reads two registers.
            unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status) };
            (control, status)
        }

        fn write((control, status): State) {
            // SAFETY: the state is the default, or was this thread's before.
            unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn the_hosts_mode_neither_leaks_in_nor_changes() {
        let flush_to_zero = cfg_select! {
            target_arch = "x86_64" => DEFAULT | 0x8000,
            _ => (1 << 24, 0),
        };
        let denormal = || black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
        let _restore = DefaultMode::enter();
        write(flush_to_zero);
        assert_eq!(crate::guarded(denormal), Ok(0x0040_0000));
        assert_eq!(read(), flush_to_zero);
        assert_eq!(denormal(), 0);
    }
}
