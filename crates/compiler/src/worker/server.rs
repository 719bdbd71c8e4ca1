//! The worker's side.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{self, ExitCode};

use adamant_llvm::Llvm;

use super::linux;
use super::protocol::{Greeting, Request, Task, receive, send};
use crate::analyze::analyze;
use crate::optimize;

/// The whole of the `worker` subcommand. The process must have only one thread so far.
pub fn serve() -> ExitCode {
    match linux::detach() {
        Ok(socket) => {
            // An error here means that the host has gone.
            _ = answer(socket);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: the worker is for libadamant.so to start, not for users ({error})");
            ExitCode::FAILURE
        }
    }
}

fn answer(mut socket: UnixStream) -> io::Result<()> {
    let llvm = Llvm::load();
    linux::leave_folder()?;
    let name = llvm.as_ref().map(|llvm| llvm.name().to_owned()).map_err(ToString::to_string);
    send(&mut socket, &Greeting { process: process::id(), llvm: name })?;
    let Ok(llvm) = llvm else { return Ok(()) };
    loop {
        let Request { kernel, task, memory_limit } = receive(&mut socket)?;
        linux::limit_memory(memory_limit);
        match task {
            Task::Compile(variant, isa) => {
                send(&mut socket, &optimize::object(&llvm, kernel.into_owned(), &variant, isa))
            }
            Task::Analyze(target) => send(&mut socket, &analyze(&llvm, &kernel, &target)),
        }?;
    }
}
