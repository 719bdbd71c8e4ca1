//! The copies of a memory object in a context with a GPU, and moving bytes among them.
//!
//! The rules of the API are checked on the addresses of the object's first copy. A command then gets
//! the addresses of the copy that its device uses, and a [`Need`] to be met when its turn comes.
//! Bytes move range by range, so devices can work at once on different sub-buffers.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;

use super::Memory;
use super::validity::Validity;
use crate::device::{Allocation, BASE_ALIGNMENT, Stream, Strided};
use crate::sync::Mutex;
use crate::{Context, Enqueue, Result};

/// Memory that is only mapped is pinned up to this size, since pinning commits all of it.
const MOST_PINNED: u64 = 256 << 20;

/// The host's memory, or that of the context's GPU with this number, counting from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(pub usize);

impl Place {
    pub const HOST: Self = Self(0);

    fn bit(self) -> u64 {
        1 << self.0
    }
}

/// What a command does with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    Update,
    /// It does not care what they held.
    Overwrite,
}

pub struct Replicas(Mutex<State>);

struct State {
    /// By place; none until it is first needed.
    addresses: SmallVec<[Option<u64>; 2]>,
    /// All but the first copy.
    allocations: Vec<Box<dyn Allocation>>,
    validity: Validity,
}

impl Replicas {
    /// None if the context's devices all work in the host's memory.
    pub fn new(context: &Context, first: Place, address: u64, is_filled: bool) -> Option<Self> {
        let count = context.gpus().count();
        // Every device can reach shared virtual memory.
        (count > 0 && context.shared.around(address).is_none()).then_some(())?;
        let addresses = (0..=count).map(|place| (place == first.0).then_some(address)).collect();
        let validity = Validity::new(if is_filled { first.bit() } else { 0 });
        Some(Self(Mutex::new(State { addresses, allocations: Vec::new(), validity })))
    }
}

/// That a place have the latest value of some bytes of an object, which is not a view.
pub struct Need {
    object: Arc<Memory>,
    range: Range<u64>,
    place: Place,
    /// Where the command's own device works.
    own: Place,
    usage: Usage,
}

impl Need {
    /// `stream` is that of the command.
    pub fn meet(&self, stream: &mut dyn Stream) -> Result {
        let Self { object, range, place, own, usage } = self;
        let state = &mut *object.replicas.as_ref().expect("it has a need").0.lock();
        let pieces = state.validity.pieces(range.clone());
        let is_stale = |holders| holders != 0 && holders & place.bit() == 0;
        let stale: Vec<_> =
            pieces.filter(|it| *usage != Usage::Overwrite && is_stale(it.1)).collect();
        for (piece, holders) in stale {
            let source = Place(holders.trailing_zeros() as usize);
            let [from, to] = [source, *place].map(|place| {
                Strided::linear(state.addresses[place.0].expect("it is in use") + piece.start)
            });
            // The command's own stream puts the copy after its queue's earlier work.
            let mut borrowed = None;
            let stream = match *own {
                Place::HOST => {
                    &mut **borrowed.insert(object.context.device_at(source).open_stream()?)
                }
                _ => &mut *stream,
            };
            // It must have ended before another queue can rely on it.
            stream.copy(from, to, [piece.end - piece.start, 1, 1])?;
            stream.finish()?;
            state.validity.set(piece, holders | place.bit());
        }
        if *usage != Usage::Read {
            state.validity.set(range.clone(), place.bit());
        }
        Ok(())
    }
}

impl Context {
    /// Memory for a new object, and where it is.
    pub(super) fn allocate_first(
        &self,
        flags: cl_mem_flags,
        size: u64,
    ) -> Result<(Box<dyn Allocation>, Place)> {
        let is_pinned = flags & CL_MEM_ALLOC_HOST_PTR != 0;
        // With several devices, none gives up memory for an object that it may never use.
        let is_sole_gpu = self.devices().len() == 1 && self.gpus().count() == 1;
        let place = if is_sole_gpu && !is_pinned { Place(1) } else { Place::HOST };
        Ok((self.allocate_at(place, size, is_pinned)?, place))
    }

    fn allocate_at(&self, place: Place, size: u64, is_pinned: bool) -> Result<Box<dyn Allocation>> {
        let pinner = self.gpus().next().filter(|_| is_pinned);
        Ok(match place {
            Place::HOST => pinner.unwrap_or(self.home()).driver.allocate_on_host(size, is_pinned),
            _ => self.device_at(place).driver.allocate(size, BASE_ALIGNMENT),
        }?)
    }
}

impl Enqueue {
    /// Where the queue's device finds these addresses of an object.
    pub(crate) fn reach(
        &mut self,
        object: &Arc<Memory>,
        bytes: Range<u64>,
        usage: Usage,
    ) -> Result<u64> {
        self.reach_at(self.queue.place, object, bytes, usage)
    }

    pub(super) fn reach_at(
        &mut self,
        place: Place,
        object: &Arc<Memory>,
        bytes: Range<u64>,
        usage: Usage,
    ) -> Result<u64> {
        let object = object.root();
        let Some(replicas) = &object.replicas else { return Ok(bytes.start) };
        let state = &mut *replicas.0.lock();
        let start = match state.addresses[place.0] {
            Some(start) => start,
            None => {
                let made =
                    object.context.allocate_at(place, object.size, object.size <= MOST_PINNED)?;
                let start = *state.addresses[place.0].insert(made.address());
                state.allocations.push(made);
                start
            }
        };
        let range = bytes.start - object.address..bytes.end - object.address;
        if !range.is_empty() {
            let (object, range, own) = (object.clone(), range.clone(), self.queue.place);
            self.needs.push(Need { object, range, place, own, usage });
        }
        Ok(start + range.start)
    }
}
