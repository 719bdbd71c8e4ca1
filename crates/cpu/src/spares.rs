//! The pages of released buffers, kept for the next buffer of the same size.
//!
//! Array libraries make and release a buffer for every result, and Linux takes longer to clear
//! fresh pages than a simple kernel takes to fill them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::linux::Mapping;

const MOST_SPARES: usize = 8;
const MOST_BYTES: u64 = 128 << 20;
/// A spare may be larger by less than this, so that its guard pages stay close.
const SLACK: u64 = 4096;

/// Each with the address at which its buffer began, the oldest first. Nobody waits for the lock,
/// which in a forked child may be held for ever.
static SPARES: Mutex<VecDeque<(Mapping, u64)>> = Mutex::new(VecDeque::new());

static USERS: AtomicUsize = AtomicUsize::new(0);

/// Pages are kept only while one of these lives, so a program that is done with OpenCL gets them back.
pub(crate) struct User(());

impl User {
    pub fn new() -> Self {
        USERS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for User {
    fn drop(&mut self) {
        if USERS.fetch_sub(1, Relaxed) == 1
            && let Ok(mut spares) = SPARES.try_lock()
        {
            spares.clear();
        }
    }
}

pub(crate) fn take(size: u64, alignment: u64) -> Option<(Mapping, u64)> {
    let mut spares = SPARES.try_lock().ok()?;
    let suits = |(mapping, address): &(Mapping, u64)| {
        let room = mapping.addresses().end - address;
        address.is_multiple_of(alignment)
            && room.checked_sub(size).is_some_and(|slack| slack < SLACK)
    };
    let index = spares.iter().rposition(suits)?;
    spares.remove(index)
}

pub(crate) fn keep(mapping: Mapping, address: u64) {
    let size = |mapping: &Mapping| mapping.addresses().end - mapping.addresses().start;
    if size(&mapping) <= MOST_BYTES
        && USERS.load(Relaxed) > 0
        && let Ok(mut spares) = SPARES.try_lock()
    {
        spares.push_back((mapping, address));
        while spares.len() > MOST_SPARES
            || spares.iter().map(|spare| size(&spare.0)).sum::<u64>() > MOST_BYTES
        {
            spares.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use adamant_runtime::device::Allocation;

    use crate::memory::Buffer;

    #[test]
    fn only_a_buffer_that_may_hold_anything_gets_used_pages() {
        const SIZE: u64 = (3 << 20) + 12_345;
        let _user = super::User::new();
        let first = Buffer::new(SIZE, 128).unwrap().address();
        let others = [Buffer::zeroed(SIZE, 128).unwrap(), Buffer::new(SIZE - 5000, 128).unwrap()];
        assert!(others.iter().all(|other| other.address() != first));
        assert_eq!(Buffer::new(SIZE, 128).unwrap().address(), first);
    }
}
