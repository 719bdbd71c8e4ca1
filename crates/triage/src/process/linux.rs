//! Signals, orphans and `/proc`: the part of running children that is Linux's own.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::os::fd::IntoRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use super::{Ending, Job, Streams};

/// How often memory is measured.
const TICK: Duration = Duration::from_millis(100);

static INTERRUPTION: AtomicI32 = AtomicI32::new(0);
static TRACE_FILE: AtomicI32 = AtomicI32::new(-1);

/// Makes Ctrl-C and its like end the children first. `timeout` sends its signal twice, so a second one
/// does no more.
pub fn catch_interrupts() {
    extern "C" fn note(signal: c_int) {
        INTERRUPTION.store(signal, Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        handle(signal, note, libc::SA_RESTART);
    }
}

/// The signal that asked the command to stop.
pub fn interruption() -> Option<i32> {
    Some(INTERRUPTION.load(Relaxed)).filter(|&signal| signal != 0)
}

fn handle(signal: c_int, handler: extern "C" fn(c_int), flags: c_int) {
    // SAFETY: zeros are a valid `sigaction`, and both handlers may run at any time.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = flags;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

/// Makes a crash of this process leave its call stack in a file.
pub(crate) fn trace_crashes(file: File) {
    extern "C" fn trace(signal: c_int) {
        let mut frames = [ptr::null_mut::<c_void>(); 24];
        // SAFETY: the count is the array's. Neither call allocates once the unwinder is loaded, as it
        // is in any Rust program.
        unsafe {
            let count = libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int);
            libc::backtrace_symbols_fd(frames.as_ptr(), count, TRACE_FILE.load(Relaxed));
            libc::raise(signal);
        }
    }
    TRACE_FILE.store(file.into_raw_fd(), Relaxed);
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        handle(signal, trace, libc::SA_ONSTACK | libc::SA_RESETHAND);
    }
}

/// The frames of such a stack that belong to the platform, innermost first, as `library(symbol+offset)`.
/// Generated code, whose file lies in `scratch` or nowhere, has no lasting name and gets `?`.
pub(crate) fn crash_site(trace: &str, scratch: &Path) -> Vec<String> {
    let mut frames =
        trace.lines().map(|line| match line.rsplit_once('[').map(|(frame, _)| frame) {
            Some(frame) if frame.contains('(') && !Path::new(frame).starts_with(scratch) => {
                frame.rsplit('/').next().unwrap_or(frame).trim_end()
            }
            _ => "?",
        });
    let is_system = |frame: &&str| {
        ["libc.so", "libstdc++", "libgcc"].iter().any(|name| frame.starts_with(name))
    };
    // The first frame is the handler's, and the command's own come again at the bottom.
    let own = frames.next().and_then(|frame| frame.split('(').next()).unwrap_or_default();
    let is_own = |frame: &&str| frame.split('(').next() == Some(own);
    let frames = frames.skip_while(|frame| is_system(frame) || is_own(frame));
    frames.take_while(|frame| !is_own(frame)).map(String::from).collect()
}

pub(super) fn leave_group(command: &mut Command) {
    command.process_group(0);
}

/// Tells a keeper to end its job.
pub(super) fn dismiss(keeper: &Child) {
    // SAFETY: it takes no pointer, and the id is that of a child that has not been waited for.
    unsafe { libc::kill(keeper.id() as libc::pid_t, libc::SIGTERM) };
}

/// Runs a job to its end and then kills all that is left. It gives nothing if it is dismissed.
pub(super) fn supervise(job: &Job) -> io::Result<Option<Ending>> {
    let signals = become_keeper();
    if parent_id() != job.parent {
        return Ok(None);
    }
    let mut command = Command::new(&job.words[0]);
    command.args(&job.words[1..]);
    if job.streams == Streams::Captured {
        // A script that signals its whole group must not reach the keeper.
        leave_group(&mut command);
    }
    // SAFETY: the closure makes one system call, with a pointer to a live value.
    unsafe {
        command.pre_exec(move || {
            libc::sigprocmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
            Ok(())
        })
    };
    let ending = watch(command.spawn()?.id(), job, &signals);
    while reap(|_, _| {}) {
        for (process, _) in descendants() {
            // SAFETY: it takes no pointer.
            unsafe { libc::kill(process as libc::pid_t, libc::SIGKILL) };
        }
        wait_for_signal(&signals, TICK);
    }
    Ok(ending)
}

/// Gives the signals that are now blocked, to be waited for.
fn become_keeper() -> libc::sigset_t {
    // SAFETY: each pointer is to a live value of the right type, and the process has one thread.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigemptyset(&mut signals);
        for signal in [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT] {
            libc::sigaddset(&mut signals, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        signals
    }
}

fn watch(child: u32, job: &Job, signals: &libc::sigset_t) -> Option<Ending> {
    let (start, mut measured) = (Instant::now(), Duration::ZERO);
    loop {
        let left = job.limits.time.saturating_sub(start.elapsed());
        if wait_for_signal(signals, left.min(TICK)) == libc::SIGTERM {
            return None;
        }
        let mut ended = None;
        reap(|process, status| ended = ended.or((process == child).then_some(status)));
        if let Some(status) = ended {
            return Some(match status.signal() {
                Some(number) => Ending::Signalled { number, description: status.to_string() },
                None => Ending::Exited(status.code().unwrap_or_default()),
            });
        }
        if left.is_zero() {
            return Some(Ending::OutOfTime(job.limits.time));
        }
        if start.elapsed() >= measured + TICK {
            measured = start.elapsed();
            if memory_in_use(job.streams) > job.limits.memory {
                return Some(Ending::OutOfMemory(job.limits.memory));
            }
        }
    }
}

fn wait_for_signal(signals: &libc::sigset_t, limit: Duration) -> c_int {
    let limit = libc::timespec { tv_sec: 0, tv_nsec: limit.subsec_nanos().into() };
    // SAFETY: the pointers are null or to live values.
    unsafe { libc::sigtimedwait(signals, ptr::null_mut(), &limit) }
}

/// Collects the children that have ended, and says whether any is left.
fn reap(mut ended: impl FnMut(u32, ExitStatus)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live value.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ..0 => return false,
            0 => return true,
            process => ended(process as u32, ExitStatus::from_raw(status)),
        }
    }
}

fn memory_in_use(streams: Streams) -> u64 {
    let output = ["/proc/self/fd/1", "/proc/self/fd/2"].into_iter();
    let output = output.filter(|_| streams == Streams::Captured).flat_map(fs::metadata);
    let pages: u64 = descendants().iter().map(|(_, pages)| pages).sum();
    pages * system_number(libc::_SC_PAGESIZE) + output.map(|file| file.len()).sum::<u64>()
}

/// The id and the resident pages of each process below this one.
fn descendants() -> Vec<(u32, u64)> {
    let read = |entry: fs::DirEntry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok()?;
        let line = fs::read(entry.path().join("stat")).ok()?;
        // The name, which ends at the last parenthesis, may hold anything.
        let fields = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
        let field = |index| fields.split_whitespace().nth(index)?.parse::<u64>().ok();
        Some((field(1)? as u32, (id, field(21)?)))
    };
    let mut children = HashMap::<u32, Vec<_>>::new();
    for (parent, child) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        children.entry(parent).or_default().push(child);
    }
    let (mut found, mut next) = (children.remove(&process::id()).unwrap_or_default(), 0);
    while let Some(&(id, _)) = found.get(next) {
        found.extend(children.remove(&id).unwrap_or_default());
        next += 1;
    }
    found
}

fn system_number(name: c_int) -> u64 {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

pub fn machine_memory() -> u64 {
    system_number(libc::_SC_PHYS_PAGES) * system_number(libc::_SC_PAGESIZE)
}

/// The operating system and the processor, but nothing that names the machine or its user.
pub fn describe_system() -> String {
    let value = |path: &str, key: &str| {
        let text = fs::read_to_string(path).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(value.trim_matches(['\t', ' ', ':', '"']).to_owned())
    };
    let parts = [
        value("/etc/os-release", "PRETTY_NAME="),
        value("/proc/sys/kernel/osrelease", "").map(|release| format!("Linux {release}")),
        Some(std::env::consts::ARCH.into()),
        value("/proc/cpuinfo", "model name"),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
