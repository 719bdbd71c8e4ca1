//! Runs each work-item of a group on a stack of its own.
#![allow(unsafe_code)]

use adamant_compiler::float_mode::DefaultMode;
use adamant_runtime::device::DeviceError;
use corosensei::stack::{STACK_ALIGNMENT, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Launch;
use super::group::{Group, Kept, State};

/// Room for the hooks, and for any signal handler of the host's that interrupts a kernel.
const SPARE_STACK: u64 = 192 << 10;

/// Stacks differ in size by multiples of this, so that their tops fall in different cache sets.
const STAGGER: usize = 320;

/// Guard pages for thousands of stacks on each thread would pass the system's limit on mappings.
struct HeapStack(Vec<u8>);

impl HeapStack {
    fn new(size: usize) -> Result<Self, DeviceError> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).or(Err(DeviceError::OutOfMemory))?;
        Ok(Self(bytes))
    }
}

// SAFETY: it needs no guard page, since no kernel is recursive and its size is a bound on their use.
unsafe impl Stack for HeapStack {
    fn base(&self) -> StackPointer {
        let end = self.0.as_ptr().expose_provenance() + self.0.capacity();
        StackPointer::new(end & !(STACK_ALIGNMENT - 1)).expect("the stack is allocated")
    }

    fn limit(&self) -> StackPointer {
        let start = self.0.as_ptr().expose_provenance().next_multiple_of(STACK_ALIGNMENT);
        StackPointer::new(start).expect("the stack is allocated")
    }
}

struct Fibre(Coroutine<(), (), (), HeapStack>);

/// The fibre of each work-item that has started and not ended.
#[derive(Default)]
struct Fibres(Vec<Option<Fibre>>);

impl Drop for Fibres {
    fn drop(&mut self) {
        // SAFETY: generated code cannot be unwound, and neither it nor a waiting hook owns anything.
        self.0.iter_mut().flatten().for_each(|fibre| unsafe { fibre.0.force_reset() });
    }
}

/// What one thread needs to run a launch's groups.
pub struct Worker {
    kept: Kept,
    stacks: Vec<HeapStack>,
}

impl Worker {
    pub fn new(launch: &Launch) -> Result<Self, DeviceError> {
        Ok(Self { kept: Kept::new(launch)?, stacks: Vec::new() })
    }

    /// # Safety
    /// As for [`Launch::run`].
    pub unsafe fn run(
        mut self,
        launch: &Launch,
        numbers: impl Iterator<Item = u64>,
    ) -> Result<Self, DeviceError> {
        let _mode = DefaultMode::enter();
        let mut state = Group::new(launch, std::mem::take(&mut self.kept));
        let (group, mut fibres) = (&raw mut state, Fibres::default());
        for number in numbers {
            // SAFETY: the caller's promise is the same, and the group is used only through `group`.
            unsafe { self.run_group(group, number, &mut fibres) }?;
        }
        Ok(Self { kept: state.kept, ..self })
    }

    /// # Safety
    /// As for [`Launch::run`], and nothing else may use the group meanwhile.
    unsafe fn run_group(
        &mut self,
        group: *mut Group,
        number: u64,
        fibres: &mut Fibres,
    ) -> Result<(), DeviceError> {
        // SAFETY: only one fibre runs at a time, and no reference to the group lasts over a switch.
        unsafe {
            let launch = (*group).launch;
            (*group).begin(number);
            fibres.0.resize_with((*group).items.len(), || None);
            loop {
                for (index, slot) in fibres.0.iter_mut().enumerate() {
                    if (&(*group).items)[index].state != State::Ready {
                        continue;
                    }
                    (*group).switch_to(index)?;
                    let fibre = match slot {
                        Some(fibre) => fibre,
                        None => slot.insert(self.start(group, index)?),
                    };
                    if let CoroutineResult::Return(()) = fibre.0.resume(()) {
                        self.stacks.extend(slot.take().map(|fibre| fibre.0.into_stack()));
                        (*group).finish();
                    }
                    if let Some(failure) = launch.failure.get() {
                        return Err(DeviceError::Failed(failure.clone()));
                    }
                }
                if !(*group).end_round() {
                    return launch
                        .failure
                        .get()
                        .cloned()
                        .map(DeviceError::Failed)
                        .map_or(Ok(()), Err);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::run_group`], and the group must outlive the fibre's last turn.
    unsafe fn start(&mut self, group: *mut Group, index: usize) -> Result<Fibre, DeviceError> {
        // SAFETY: the caller vouches for the group and for the entry, which has this type.
        unsafe {
            let request = &(*group).launch.request;
            let size = (request.kernel.stack_bytes + SPARE_STACK) as usize + index % 64 * STAGGER;
            let stack = self.stacks.pop().map_or_else(|| HeapStack::new(size), Ok)?;
            let entry = std::mem::transmute::<u64, unsafe extern "C" fn(*mut Group)>(request.entry);
            Ok(Fibre(Coroutine::with_stack_unchecked(
                stack,
                move |yielder: &Yielder<(), ()>, ()| {
                    (*group).item().yielder = std::ptr::from_ref(yielder).expose_provenance();
                    entry(group);
                },
            )))
        }
    }
}

/// Ends the running work-item's turn.
///
/// # Safety
/// It must be called on that work-item's fibre, with no reference to the group in use.
pub unsafe fn suspend(group: *mut Group, state: State) {
    // SAFETY: the yielder lives as long as its fibre.
    unsafe {
        let item = (*group).item();
        item.state = state;
        (*std::ptr::with_exposed_provenance::<Yielder<(), ()>>(item.yielder)).suspend(());
    }
}
