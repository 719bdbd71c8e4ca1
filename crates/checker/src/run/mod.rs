//! Running an instrumented kernel.
//!
//! One thread runs a work-group, and its work-items take turns.
//!
//! | module | its job |
//! |---|---|
//! | `objects` | what a launch's pointers may point into |
//! | `fibres`, `hooks` | switching between work-items, and the way in from their code |
//! | `group` | ids, barriers and the step budget |
//! | `access`, `storage`, `builtins` | loads, stores and atomics; images and `printf` |
//! | `races`, `causality`, `ordering` | who last accessed each byte, and what orders accesses |
//! | `report` | findings |

mod access;
mod builtins;
mod causality;
mod fibres;
mod group;
mod hooks;
mod objects;
mod ordering;
mod races;
mod report;
mod storage;

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use adamant_runtime::device::{Argument, DeviceError, NdRange, Restriction};
use adamant_runtime::sync::Mutex;

use self::causality::Log;
use self::fibres::Worker;
pub(crate) use self::hooks::hook_address;
use self::objects::Objects;
use self::races::Stamps;
use crate::{Checker, Instrumented};

/// Formats one `printf`. There is a cell for each component that the format asks for, and those of
/// `%s` are null or point to strings.
pub type Print<'a> = dyn Fn(&CStr, &[u64]) -> i32 + Sync + 'a;

/// What a device was asked to run.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub kernel: &'a Instrumented,
    /// Where the entry of the kernel's code has been loaded.
    pub entry: u64,
    pub range: &'a NdRange,
    /// The local size that the range gives, or that the device has chosen.
    pub local: [u64; 3],
    pub arguments: &'a [Argument],
    pub restrictions: &'a [Restriction],
    pub print: &'a Print<'a>,
}

/// What the threads of one launch share.
pub struct Launch<'a> {
    checker: &'a Checker,
    request: Request<'a>,
    groups: [u64; 3],
    started: AtomicU64,
    objects: Objects,
    stamps: Stamps,
    log: Log,
    /// Why the launch is being abandoned.
    failure: OnceLock<String>,
    idle: Mutex<Vec<Worker>>,
}

impl<'a> Launch<'a> {
    pub fn new(checker: &'a Checker, request: Request<'a>) -> Result<Self, DeviceError> {
        let Request { kernel, range, local, .. } = request;
        let groups = [0, 1, 2].map(|axis| range.global[axis].div_ceil(local[axis]));
        let stamps =
            Stamps::new(kernel.places.count, local.iter().product(), groups.iter().product());
        let too_large = || {
            let name = &kernel.signature.name;
            DeviceError::Failed(format!("the launch of kernel `{name}` is too large to check"))
        };
        Ok(Self {
            checker,
            request,
            groups,
            started: AtomicU64::new(0),
            stamps: stamps.ok_or_else(too_large)?,
            objects: Objects::new(&checker.allocations, &request)?,
            log: Log::default(),
            failure: OnceLock::new(),
            idle: Mutex::default(),
        })
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().product()
    }

    /// Runs this many more work-groups on this thread. They start in order, so that one that waits
    /// for an earlier one does not wait for long.
    ///
    /// # Safety
    /// The request's entry must be its kernel's, and its arguments must suit that kernel. They and
    /// the kernel's variables must be valid memory.
    #[allow(unsafe_code)]
    pub unsafe fn run(&self, count: u64) -> Result<(), DeviceError> {
        let groups = (0..count).map(|_| self.started.fetch_add(1, Ordering::Relaxed));
        let groups = groups.take_while(|&number| number < self.group_count());
        let idle = self.idle.lock().pop();
        let worker = idle.map_or_else(|| Worker::new(self), Ok)?;
        // SAFETY: the caller's promise is the same.
        let worker = unsafe { worker.run(self, groups) }?;
        self.idle.lock().push(worker);
        Ok(())
    }

    fn abandon(&self, why: impl FnOnce() -> String) {
        self.failure
            .get_or_init(|| format!("kernel `{}` {}", self.request.kernel.signature.name, why()));
    }

    /// A group's ids and its size, which may be smaller at an edge.
    fn group(&self, number: u64) -> ([u64; 3], [u64; 3]) {
        let Request { range, local, .. } = self.request;
        let id = unflatten(number, self.groups);
        (id, [0, 1, 2].map(|axis| local[axis].min(range.global[axis] - id[axis] * local[axis])))
    }

    fn global_id(&self, group: [u64; 3], local: [u64; 3]) -> [u64; 3] {
        let Request { range, local: size, .. } = self.request;
        [0, 1, 2].map(|axis| range.offset[axis] + group[axis] * size[axis] + local[axis])
    }
}

fn unflatten(index: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}
