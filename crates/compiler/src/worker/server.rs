//! The worker's side.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{self, ExitCode};

use super::protocol::{Greeting, Request, Task, receive, send};
use super::{Loaded, Tool, linux};
use crate::analyze::analyze;
use crate::{gpu, optimize};

/// The whole of the `worker` subcommand. The process must have only one thread so far.
pub fn serve(tool: Tool) -> ExitCode {
    match linux::detach() {
        Ok(socket) => {
            // An error here means that the host has gone.
            _ = answer(socket, tool);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: the worker is for libadamant.so to start, not for users ({error})");
            ExitCode::FAILURE
        }
    }
}

fn answer(mut socket: UnixStream, tool: Tool) -> io::Result<()> {
    let loaded = Loaded::new(tool);
    linux::leave_folder()?;
    let name = loaded.as_ref().map(|(_, name)| name.clone()).map_err(Clone::clone);
    send(&mut socket, &Greeting { process: process::id(), tool: name })?;
    let Ok((tool, _)) = loaded else { return Ok(()) };
    if let Ok(assembler) = tool.assembler() {
        assembler.warm_up();
    }
    loop {
        let Request { task, memory_limit } = receive(&mut socket)?;
        linux::limit_memory(memory_limit);
        match task {
            Task::Compile(kernel, variant, isa) => {
                let compile = || optimize::object(tool.llvm()?, kernel.into_owned(), &variant, isa);
                send(&mut socket, &compile())
            }
            Task::Assemble(kernels, chip) => {
                let kernels: Vec<_> = kernels.iter().map(|it| (&*it.0, &*it.1)).collect();
                let assemble = || gpu::cubin(tool.assembler()?, &kernels, chip);
                send(&mut socket, &assemble())
            }
            Task::Analyze(kernel, target) => send(&mut socket, &analyze(&tool, &kernel, &target)),
        }?;
    }
}
