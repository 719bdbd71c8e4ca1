//! Running the compiler without risk to its host.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use corosensei::stack::DefaultStack;

use crate::float_mode::DefaultMode;

/// A fault of Adamant's own, or a lack of memory.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("internal compiler error: {0}")]
pub struct InternalError(pub String);

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work` on this thread, but on a deep stack of its own and in the default floating-point
/// mode. A panic becomes an error and prints nothing.
pub fn guarded<R>(work: impl FnOnce() -> R) -> Result<R, InternalError> {
    static HOOK: Once = Once::new();
    HOOK.call_once(capture_guarded_panics);

    let stack = DefaultStack::new(adamant_sema::STACK_BYTES)
        .map_err(|error| InternalError(format!("there is no room for a stack: {error}")))?;
    let _mode = DefaultMode::enter();
    let was_guarded = IS_GUARDED.replace(true);
    let result = corosensei::on_stack(stack, || panic::catch_unwind(AssertUnwindSafe(work)));
    IS_GUARDED.set(was_guarded);
    result.map_err(|_| InternalError(LAST_PANIC.try_with(RefCell::take).unwrap_or_default()))
}

fn capture_guarded_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_GUARDED.get() {
            return previous(info);
        }
        let message = info.payload_as_str().unwrap_or("a panic");
        let place = info.location().map_or(String::new(), |place| format!(" ({place})"));
        // A build from a static destructor outlives this variable, and goes without the message.
        _ = LAST_PANIC.try_with(|last| last.replace(format!("{message}{place}")));
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded(|| panic!("broken {}", 7)).unwrap_err().to_string();
        assert!(error.starts_with("internal compiler error: broken 7 ("), "{error}");
    }

    #[test]
    fn the_callers_stack_may_be_small() {
        fn depth(levels: usize) -> usize {
            let frame = std::hint::black_box([1_u8; 4096]);
            if levels == 0 { 0 } else { depth(levels - 1) + usize::from(frame[levels % 4096]) }
        }
        let thread = std::thread::Builder::new().stack_size(64 << 10);
        let result = thread.spawn(|| guarded(|| depth(1000))).unwrap().join().unwrap();
        assert_eq!(result, Ok(1000));
    }
}
