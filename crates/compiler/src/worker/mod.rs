//! The process in which LLVM or NVIDIA's assembler runs, so that its crash or hang spares the host.
//!
//! The host starts `adamant worker` with a socket as its standard input. The worker detaches itself,
//! so the host has no child to reap, and ends when the socket closes, even in mid-compile.

mod client;
mod linux;
mod protocol;
mod server;
mod tool;

pub use client::{Limits, Worker, WorkerError};
pub use linux::find_program;
pub use server::serve;
pub(crate) use tool::Loaded;
pub use tool::Tool;
