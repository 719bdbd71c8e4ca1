//! The process in which LLVM runs, so that its crash, hang or absence costs the host only speed.
//!
//! The host starts `adamant worker` with a socket as its standard input. The worker detaches itself,
//! so the host has no child to reap, and ends when the socket closes, even in mid-compile.

mod client;
mod linux;
mod protocol;
mod server;

pub use client::{Limits, Worker, WorkerError};
pub use linux::find_program;
pub use server::serve;
