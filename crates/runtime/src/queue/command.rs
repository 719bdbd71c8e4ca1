//! What a command does when its turn comes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;

use crate::device::{Stream, Strided};
use crate::kernel::Launch;
use crate::memory::Need;
use crate::{Memory, Result, error};

pub type Objects = SmallVec<[Arc<Memory>; 4]>;

pub enum Action {
    Nothing,
    Copy { from: Strided, to: Strided, size: [u64; 3] },
    Fill { to: Strided, size: [u64; 3], pattern: SmallVec<[u8; 16]> },
    Launch(Launch),
    Host(Box<dyn FnOnce() + Send>),
}

impl Action {
    pub fn copy(from: Strided, to: Strided, size: [u64; 3]) -> Self {
        // A buffer may be read into, or written from, the very memory that was lent to it.
        if from == to || size.contains(&0) { Self::Nothing } else { Self::Copy { from, to, size } }
    }

    pub fn fill(to: Strided, size: [u64; 3], pattern: &[u8]) -> Self {
        if size.contains(&0) {
            return Self::Nothing;
        }
        Self::Fill { to, size, pattern: SmallVec::from_slice(pattern) }
    }

    fn perform(&mut self, stream: &mut dyn Stream) -> Result {
        match self {
            Self::Nothing => {}
            Self::Copy { from, to, size } => stream.copy(*from, *to, *size)?,
            Self::Fill { to, size, pattern } => stream.fill(*to, *size, pattern)?,
            Self::Launch(launch) => launch.run(stream)?,
            Self::Host(function) => {
                stream.finish()?;
                std::mem::replace(function, Box::new(|| {}))();
            }
        }
        Ok(())
    }
}

/// How a command is ordered against the others of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub follows_earlier: bool,
    pub holds_later: bool,
}

pub struct Work {
    pub kind: cl_command_type,
    pub action: Action,
    pub _objects: Objects,
    pub needs: Vec<Need>,
    pub scope: Scope,
}

impl Work {
    pub fn ordering(kind: cl_command_type, scope: Scope) -> Self {
        Self { kind, action: Action::Nothing, _objects: Objects::new(), needs: Vec::new(), scope }
    }

    /// A device's panic fails this command alone. What the work uses lives until this is dropped.
    pub fn perform(&mut self, stream: &mut dyn Stream) -> Result {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.needs.iter().try_for_each(|need| need.meet(stream))?;
            self.action.perform(stream)
        }));
        outcome.map_err(|_| error!(CL_OUT_OF_RESOURCES, "the device met an internal error"))?
    }
}
