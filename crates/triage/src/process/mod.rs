//! Running a process that cannot be trusted to end, to stay small, or to clean up after itself.
//!
//! Each runs under a *keeper*, a second `adamant` process that enforces the limits, adopts every
//! orphan, and kills them all when the process ends or the keeper's own parent does.

mod linux;

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{process, thread};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use linux::{catch_interrupts, describe_system, interruption, machine_memory};
pub(crate) use linux::{crash_site, trace_crashes};

/// The subcommand of the keeper that passes its one argument to [`keep`].
pub const KEEPER_COMMAND: &str = "keep";

/// How long a program that shares the terminal gets to obey Ctrl-C by itself.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    /// The resident bytes of the process and its descendants, with their captured output. Address
    /// space is not limited, because GPU drivers reserve terabytes of it.
    pub memory: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled { number: i32, description: String },
    OutOfTime(Duration),
    OutOfMemory(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Streams {
    /// Output goes to `stdout` and `stderr` in the scratch folder, and Ctrl-C does not reach it.
    Captured,
    /// It shares the terminal.
    Inherited,
}

#[derive(Serialize, Deserialize)]
struct Job {
    words: Vec<OsString>,
    limits: Limits,
    streams: Streams,
    parent: u32,
}

/// Runs a program with its arguments. `keeper` starts the `adamant` command in the environment and
/// folder that the program is to have.
pub(crate) fn run(
    mut keeper: Command,
    words: Vec<OsString>,
    limits: Limits,
    streams: Streams,
    scratch: &Path,
) -> io::Result<Ending> {
    check_interruption()?;
    save(&scratch.join("job"), &Job { words, limits, streams, parent: process::id() })?;
    keeper.arg(KEEPER_COMMAND).arg(scratch);
    if streams == Streams::Captured {
        keeper.stdin(Stdio::null()).stdout(File::create(scratch.join("stdout"))?);
        keeper.stderr(File::create(scratch.join("stderr"))?);
        linux::leave_group(&mut keeper);
    }
    let mut keeper = keeper.spawn()?;
    let mut status = wait_until(&mut keeper, |_| interruption().is_some())?;
    if status.is_none() && streams == Streams::Inherited {
        status = wait_until(&mut keeper, |time| time > GRACE)?;
    }
    if status.is_none() {
        linux::dismiss(&keeper);
        keeper.wait()?;
    }
    check_interruption()?;
    let ending: Result<Ending, String> = load(&scratch.join("ending"))
        .map_err(|error| io::Error::other(format!("a child's keeper gave no answer: {error}")))?;
    ending.map_err(io::Error::other)
}

/// The keeper's side: carries out the job in a scratch folder.
pub fn keep(scratch: &Path) -> io::Result<()> {
    let job: Job = load(&scratch.join("job"))?;
    match linux::supervise(&job).transpose() {
        Some(ending) => {
            let name = job.words[0].display();
            let ending = ending.map_err(|error| format!("cannot run {name}: {error}"));
            save(&scratch.join("ending"), &ending)
        }
        // The parent may have been killed, and then nobody else would.
        None => fs::remove_dir_all(scratch),
    }
}

/// An error of the kind `Interrupted` once the user has asked the command to stop.
pub fn check_interruption() -> io::Result<()> {
    match interruption() {
        Some(_) => Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted")),
        None => Ok(()),
    }
}

/// Does something to each item, each on a thread of its own.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Waits for a child. If it runs past the limit it is killed, and there is no status.
pub fn wait_or_kill(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let status = wait_until(child, |time| time >= limit)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(status)
}

fn wait_until(
    child: &mut Child,
    gives_up: impl Fn(Duration) -> bool,
) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while !gives_up(start.elapsed()) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((start.elapsed() / 32).min(Duration::from_millis(20)));
    }
    Ok(None)
}

/// The last bytes of a file, as text.
pub(crate) fn read_tail(path: &Path, bytes: u64) -> io::Result<String> {
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.read_to_end(&mut tail)?;
    Ok(String::from_utf8_lossy(&tail).into_owned())
}

pub(crate) fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    fs::write(path, postcard::to_stdvec(value).map_err(io::Error::other)?)
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    postcard::from_bytes(&fs::read(path)?).map_err(io::Error::other)
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exit status: {status}"),
            Self::Signalled { description, .. } => f.write_str(description),
            Self::OutOfTime(limit) => write!(f, "not done after {limit:?}"),
            Self::OutOfMemory(limit) => write!(f, "used over {} MiB of memory", limit >> 20),
        }
    }
}
