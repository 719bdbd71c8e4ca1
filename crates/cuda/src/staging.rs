//! Large copies between a GPU and ordinary memory, which the GPU cannot reach.
//!
//! Each of several threads takes a share, and passes it through two pinned chunks: it copies one
//! while the GPU copies the other.
#![allow(unsafe_code)]

use std::{ptr, thread};

use adamant_runtime::device::{Allocation, BASE_ALIGNMENT};
use adamant_runtime::sync::Mutex;

use crate::Result;
use crate::driver::{Context, Event, Kind, Memory, Stream};

const CHUNK_BYTES: u64 = 1 << 20;

/// About as many as it takes to fill the bus.
const MOST_THREADS: u64 = 6;

#[derive(Default)]
pub struct Staging(Mutex<Vec<Channel>>);

struct Channel {
    stream: Stream,
    chunks: Memory,
    /// When the GPU was last done with each chunk.
    events: [Event; 2],
}

impl Staging {
    /// Returns when the copy is done.
    ///
    /// # Safety
    /// Both ranges must be valid, and `is_upload` must tell which is the host's.
    pub unsafe fn copy(
        &self,
        context: Context,
        from: u64,
        to: u64,
        bytes: u64,
        is_upload: bool,
    ) -> Result {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let threads = (bytes / (2 * CHUNK_BYTES)).clamp(1, cores.min(MOST_THREADS));
        let share = bytes.div_ceil(threads).next_multiple_of(CHUNK_BYTES);
        let carry = |start: u64| {
            let spare = self.0.lock().pop();
            let channel = spare.map_or_else(|| Channel::new(context), Ok)?;
            let (from, to, bytes) = (from + start, to + start, share.min(bytes - start));
            // SAFETY: these are parts of the caller's ranges that no other thread has.
            unsafe {
                if is_upload {
                    channel.upload(from, to, bytes)
                } else {
                    channel.download(from, to, bytes)
                }?;
            }
            self.0.lock().push(channel);
            Ok(())
        };
        thread::scope(|scope| {
            let starts = (share..bytes).step_by(share as usize);
            let others: Vec<_> = starts.map(|start| scope.spawn(move || carry(start))).collect();
            let joined =
                others.into_iter().map(|other| other.join().expect("copying does not panic"));
            joined.fold(carry(0), Result::and)
        })
    }
}

impl Channel {
    fn new(context: Context) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(context)?,
            chunks: Memory::new(context, Kind::Pinned, 2 * CHUNK_BYTES, BASE_ALIGNMENT)?,
            events: [Event::new(context, false)?, Event::new(context, false)?],
        })
    }

    /// The offset and length of each piece of a copy, with the address and the event of its chunk.
    fn pieces(&self, bytes: u64) -> impl Iterator<Item = (u64, u64, u64, &Event)> {
        (0..bytes.div_ceil(CHUNK_BYTES)).map(move |number| {
            let (offset, chunk) = (number * CHUNK_BYTES, number % 2);
            let address = self.chunks.address() + chunk * CHUNK_BYTES;
            (offset, CHUNK_BYTES.min(bytes - offset), address, &self.events[chunk as usize])
        })
    }

    unsafe fn upload(&self, from: u64, to: u64, bytes: u64) -> Result {
        for (offset, length, chunk, event) in self.pieces(bytes) {
            event.wait()?;
            // SAFETY: the caller vouches for both ranges, and the GPU is done with the chunk.
            unsafe {
                ptr::copy_nonoverlapping(
                    (from + offset) as *const u8,
                    chunk as *mut u8,
                    length as usize,
                );
                self.stream.copy(chunk, to + offset, length)?;
            }
            self.stream.record(event)?;
        }
        self.stream.finish()
    }

    unsafe fn download(&self, from: u64, to: u64, bytes: u64) -> Result {
        let mut previous = None;
        for piece in self.pieces(bytes).map(Some).chain([None]) {
            if let Some((offset, length, chunk, event)) = piece {
                // SAFETY: the caller vouches for the source, and the chunk has been emptied.
                unsafe { self.stream.copy(from + offset, chunk, length)? };
                self.stream.record(event)?;
            }
            if let Some((offset, length, chunk, event)) = std::mem::replace(&mut previous, piece) {
                Event::wait(event)?;
                // SAFETY: the caller vouches for the destination, and the GPU has filled the chunk.
                unsafe {
                    ptr::copy_nonoverlapping(
                        chunk as *const u8,
                        (to + offset) as *mut u8,
                        length as usize,
                    )
                };
            }
        }
        Ok(())
    }
}
