//! Running generated code on a stack of its own, and surviving its faults.
//!
//! A fault is ours only if the stack pointer is in such a stack, where nothing runs but a kernel and
//! its helpers. Every other signal goes to the handler that the host had before.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use corosensei::stack::DefaultStack;
use corosensei::trap::{CoroutineTrapHandler, TrapHandlerRegs};
use corosensei::{Coroutine, Yielder};

use super::Mapping;

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// An access to memory that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// Zero also where the processor does not say.
    pub address: u64,
}

/// What a thread is running.
struct Running {
    trap: CoroutineTrapHandler<Option<Fault>>,
    frames: Range<u64>,
}

struct Handlers {
    /// Leads to a thread's [`Running`]. Reading a library's thread-local variable may allocate,
    /// which a signal handler must not.
    key: libc::pthread_key_t,
    previous: [libc::sigaction; 2],
}

static HANDLERS: OnceLock<Handlers> = OnceLock::new();

/// The host's handlers may run on this stack too.
const SIGNAL_STACK_BYTES: u64 = 256 << 10;

/// What it takes for a fault on one thread to reach the handler. The thread is looked at only once,
/// since a system call would be much of a small launch.
struct Readiness {
    /// Where the handler runs if the kernel's stack is full; none if the thread had such a stack.
    signal_stack: Option<Mapping>,
    /// A fault whose signal is blocked ends the process.
    blocked: Option<libc::sigset_t>,
}

thread_local! {
    static READINESS: Readiness = Readiness::of_this_thread();
}

impl Readiness {
    fn of_this_thread() -> Self {
        // SAFETY: zeroes are valid for these C types, and every pointer is to a live value, or null.
        // The signal stack is withdrawn before it is unmapped.
        unsafe {
            let (mut mask, mut blocked) = (mem::zeroed(), None);
            libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
            for signal in
                SIGNALS.into_iter().filter(|&signal| libc::sigismember(&mask, signal) == 1)
            {
                libc::sigaddset(blocked.get_or_insert(mem::zeroed()), signal);
            }
            let lacks_stack = signal_stack().ss_flags & libc::SS_DISABLE != 0;
            let mapping = lacks_stack.then(|| Mapping::new(SIGNAL_STACK_BYTES, 1).ok()).flatten();
            if let Some(Range { start, end }) = mapping.as_ref().map(Mapping::addresses) {
                let stack =
                    libc::stack_t { ss_sp: start as _, ss_flags: 0, ss_size: (end - start) as _ };
                libc::sigaltstack(&stack, ptr::null_mut());
            }
            Self { signal_stack: mapping, blocked }
        }
    }
}

impl Drop for Readiness {
    fn drop(&mut self) {
        let in_use = signal_stack().ss_sp as u64;
        if self.signal_stack.as_ref().is_some_and(|ours| ours.addresses().start == in_use) {
            withdraw_signal_stack();
        }
    }
}

fn signal_stack() -> libc::stack_t {
    let mut stack = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::sigaltstack(ptr::null(), &mut stack) };
    stack
}

fn withdraw_signal_stack() {
    let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
}

/// Runs `work` with the signals of faults unblocked, and a stack to handle them on.
fn ready_for_faults<R>(work: impl FnOnce() -> R) -> R {
    let Ok(Some(blocked)) = READINESS.try_with(|thread| thread.blocked) else { return work() };
    // SAFETY: zeroes are a valid set of signals, and every pointer is to a live one, or null.
    unsafe {
        let mut before = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &blocked, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        result
    }
}

/// Runs `code` on `stack`. `frames` is the rest of the thread's private memory.
///
/// # Safety
/// A fault abandons `code` without unwinding, so it must hold no lock where it may fault.
pub(crate) unsafe fn run_catching_faults(
    stack: &mut DefaultStack,
    frames: Range<u64>,
    code: impl FnOnce(),
) -> Result<(), Fault> {
    let key = install();
    let body = |_: &Yielder<(), ()>, ()| {
        code();
        None
    };
    // SAFETY: the coroutine never yields, so it ends before anything that it borrows. The key leads
    // to `running` only while that lives.
    let outcome = unsafe {
        let mut coroutine = Coroutine::with_stack_unchecked(stack, body);
        let running = Running { trap: coroutine.trap_handler(), frames };
        let _published = Published::new(key, &running);
        ready_for_faults(|| coroutine.resume(()))
    };
    outcome.as_return().flatten().map_or(Ok(()), Err)
}

/// Clears the key even if a panic unwinds.
struct Published(libc::pthread_key_t);

impl Published {
    /// # Safety
    /// `running` must outlive the result.
    unsafe fn new(key: libc::pthread_key_t, running: &Running) -> Self {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(key, ptr::from_ref(running).cast()) };
        Self(key)
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.0, ptr::null()) };
    }
}

fn with_running<R>(read: impl FnOnce(&Running) -> R) -> Option<R> {
    // SAFETY: the value is null, or is what this thread has published and not yet withdrawn.
    unsafe { libc::pthread_getspecific(HANDLERS.get()?.key).cast::<Running>().as_ref() }.map(read)
}

/// The import [`adamant_passes::abi::IS_PRIVATE`].
pub(crate) extern "C" fn is_private(address: u64) -> i32 {
    let holds = |running: &Running| {
        running.trap.stack_ptr_in_bounds(address as usize) || running.frames.contains(&address)
    };
    with_running(holds).unwrap_or(false).into()
}

fn install() -> libc::pthread_key_t {
    static INSTALLED: Once = Once::new();
    // SAFETY: zeroes are valid for these C types, and every pointer is to a live value, or null.
    let handlers = HANDLERS.get_or_init(|| unsafe {
        let mut handlers: Handlers = mem::zeroed();
        assert_eq!(libc::pthread_key_create(&mut handlers.key, None), 0, "no thread key is free");
        for (signal, previous) in SIGNALS.into_iter().zip(&mut handlers.previous) {
            libc::sigaction(signal, ptr::null(), previous);
        }
        handlers
    });
    // SAFETY: as above, and the handler has the signature that SA_SIGINFO asks for.
    INSTALLED.call_once(|| unsafe {
        for (signal, previous) in SIGNALS.into_iter().zip(&handlers.previous) {
            let mut action = *previous;
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags &= libc::SA_NODEFER | libc::SA_RESTART;
            action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    });
    handlers.key
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel gives valid pointers. The trap handler is set up only for a thread that is
    // on its coroutine's stack, and the registers are then changed as it asks.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let was_sent = (*info).si_code <= 0;
        let trap = with_running(|running| running.trap);
        match trap.filter(|trap| !was_sent && trap.stack_ptr_in_bounds(stack_pointer(registers))) {
            Some(trap) => {
                let fault = Fault { address: (*info).si_addr() as u64 };
                redirect(registers, trap.setup_trap_handler(move || Some(fault)));
            }
            None => forward(signal, was_sent, info, context),
        }
    }
}

/// Does what would have happened without our handler.
///
/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn forward(signal: c_int, was_sent: bool, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Full = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    type Plain = unsafe extern "C" fn(c_int);
    let Some(handlers) = HANDLERS.get() else { return };
    let previous = &handlers.previous[usize::from(signal == SIGNALS[1])];
    let is_function = !matches!(previous.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN);
    // SAFETY: the host gave this handler, with flags that say which signature it has.
    unsafe {
        if !is_function || previous.sa_flags & libc::SA_RESETHAND != 0 {
            // The host's action takes over: a true fault happens again as soon as this returns.
            libc::sigaction(signal, previous, ptr::null_mut());
            if was_sent {
                libc::raise(signal);
            }
        } else if previous.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Full>(previous.sa_sigaction)(signal, info, context);
        } else {
            mem::transmute::<usize, Plain>(previous.sa_sigaction)(signal);
        }
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        fn stack_pointer(registers: &libc::mcontext_t) -> usize {
            registers.gregs[libc::REG_RSP as usize] as usize
        }

        fn redirect(registers: &mut libc::mcontext_t, to: TrapHandlerRegs) {
            use libc::{REG_RBP, REG_RDI, REG_RIP, REG_RSI, REG_RSP};
            let names = [REG_RIP, REG_RSP, REG_RBP, REG_RDI, REG_RSI];
            for (name, value) in names.into_iter().zip([to.rip, to.rsp, to.rbp, to.rdi, to.rsi]) {
                registers.gregs[name as usize] = value as i64;
            }
        }
    }
    target_arch = "aarch64" => {
        fn stack_pointer(registers: &libc::mcontext_t) -> usize {
            registers.sp as usize
        }

        fn redirect(registers: &mut libc::mcontext_t, to: TrapHandlerRegs) {
            (registers.pc, registers.sp) = (to.pc, to.sp);
            for (number, value) in [(0, to.x0), (1, to.x1), (29, to.x29), (30, to.lr)] {
                registers.regs[number] = value;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(levels: u64) -> u64 {
        let frame = std::hint::black_box([levels; 64]);
        if levels == 0 { 0 } else { depth(levels - 1) + std::hint::black_box(&frame)[1] }
    }

    #[test]
    fn a_stack_overflow_is_a_fault_on_a_thread_with_no_signal_stack() {
        let overflow = || {
            withdraw_signal_stack();
            let mut stack = DefaultStack::new(64 << 10).unwrap();
            // SAFETY: the code holds no lock.
            [1 << 20, 10].map(|levels| unsafe {
                run_catching_faults(&mut stack, 0..0, || _ = depth(levels)).is_ok()
            })
        };
        assert_eq!(std::thread::spawn(overflow).join().unwrap(), [false, true]);
    }
}
