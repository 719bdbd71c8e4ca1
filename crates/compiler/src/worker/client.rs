//! The host's side.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use adamant_ir::{Isa, Module};
use adamant_passes::gpu::GpuVariant;
use adamant_passes::variant::Variant;
use serde::de::DeserializeOwned;

use super::protocol::{Greeting, Request, Task, receive, send};
use super::{Tool, linux};
use crate::analyze::{Analysis, Target};
use crate::gpu::{GpuKernel, Sm};
use crate::optimize::Optimized;

/// How often a wait for the worker looks at the clock and asks whether it is still wanted.
const TICK: Duration = Duration::from_millis(100);

/// What one compile may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(120), memory: 3 << 30 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorkerError {
    /// Trying again would not help.
    #[error("{0}")]
    Unavailable(String),
    #[error("the compile worker crashed, was killed or ran out of memory")]
    Crashed,
    #[error("the compile worker did not answer within {0:?}")]
    TimedOut(Duration),
    #[error("the compile was cancelled")]
    Cancelled,
    /// The only error after which the worker may be used again.
    #[error("{0}")]
    Refused(String),
}

/// A running worker, which ends when this is dropped.
pub struct Worker {
    socket: UnixStream,
    process: u32,
    tool: String,
    limits: Limits,
}

impl Worker {
    /// Runs `program worker`, and waits until it has loaded its tool.
    pub fn start(program: &Path, tool: Tool, limits: Limits) -> Result<Self, WorkerError> {
        let shown = program.display();
        let (socket, mut starter) = linux::spawn(program, tool, TICK).map_err(|error| {
            WorkerError::Unavailable(format!("the compile worker {shown} cannot start: {error}"))
        })?;
        let greeting = receive(&mut Patient::new(&socket, limits.time, &|| true));
        // A true worker's first process has ended already. A host that ignores SIGCHLD has none.
        if matches!(starter.try_wait(), Ok(None)) {
            _ = starter.kill();
            _ = starter.wait();
        }
        let Greeting { process, tool } = greeting.map_err(|error| match error.kind() {
            ErrorKind::InvalidData => WorkerError::Unavailable(format!(
                "{shown} and this library come from different builds of Adamant"
            )),
            _ => classify(error),
        })?;
        Ok(Self { socket, process, tool: tool.map_err(WorkerError::Unavailable)?, limits })
    }

    pub fn process_id(&self) -> u32 {
        self.process
    }

    /// The name of the library or program in use.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The one descriptor that the host holds, which the child of a `fork` should close.
    pub fn descriptor(&self) -> RawFd {
        self.socket.as_raw_fd()
    }

    /// For the child of a `fork`: closes its copy of the socket, and leaves the worker to its parent.
    pub fn disown(self) {
        linux::close_inherited(self.descriptor());
        std::mem::forget(self);
    }

    /// Compiles an extracted kernel. A slow compile is given up once `is_wanted` is false.
    pub fn compile(
        &mut self,
        kernel: &Module,
        variant: &Variant,
        isa: Isa,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Optimized, WorkerError> {
        self.ask(Task::Compile(Cow::Borrowed(kernel), Cow::Borrowed(variant), isa), is_wanted)
    }

    /// Gives one cubin for all the kernels; none if one cannot be coarsened as its variant asks.
    pub fn assemble(
        &mut self,
        kernels: &[(&GpuKernel, &GpuVariant)],
        chip: Sm,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<u8>>, WorkerError> {
        let kernels = kernels.iter().map(|it| (Cow::Borrowed(it.0), Cow::Borrowed(it.1)));
        self.ask(Task::Assemble(kernels.collect(), chip), is_wanted)
    }

    /// Analyses an extracted kernel. One target's settings would spoil the next one's figures.
    pub fn analyze(mut self, kernel: &GpuKernel, target: &Target) -> Result<Analysis, WorkerError> {
        self.ask(Task::Analyze(Cow::Borrowed(kernel), Cow::Borrowed(target)), &|| true)
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        task: Task,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<T, WorkerError> {
        let request = Request { task, memory_limit: self.limits.memory };
        let mut stream = Patient::new(&self.socket, self.limits.time, is_wanted);
        let reply =
            send(&mut stream, &request).and_then(|()| receive::<Result<T, String>>(&mut stream));
        reply.map_err(classify)?.map_err(WorkerError::Refused)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        linux::kill_peer(&self.socket, self.process);
        _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn classify(error: io::Error) -> WorkerError {
    error.downcast().unwrap_or(WorkerError::Crashed)
}

/// A socket whose reads and writes give up at a deadline, or when they are no longer wanted.
struct Patient<'a> {
    socket: &'a UnixStream,
    start: Instant,
    limit: Duration,
    is_wanted: &'a dyn Fn() -> bool,
}

impl<'a> Patient<'a> {
    fn new(socket: &'a UnixStream, limit: Duration, is_wanted: &'a dyn Fn() -> bool) -> Self {
        Self { socket, start: Instant::now(), limit, is_wanted }
    }

    fn retry(&self, mut call: impl FnMut(&UnixStream) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            let error = match call(self.socket) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if !(self.is_wanted)() => WorkerError::Cancelled,
                Err(_) if self.start.elapsed() > self.limit => WorkerError::TimedOut(self.limit),
                Err(_) => continue,
                done => return done,
            };
            return Err(io::Error::other(error));
        }
    }
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(|mut socket| socket.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
