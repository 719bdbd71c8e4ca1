//! Finding, starting, detaching and ending the worker on Linux.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use super::Tool;

/// Where the `adamant` command should be: beside the file that holds this code, or in the `bin` that
/// goes with its `lib`. Cargo keeps a library that only tests use one folder down, in `deps`.
pub fn find_program() -> io::Result<PathBuf> {
    let file = own_file()?;
    let folder = file.parent().unwrap_or(&file);
    let beside = folder.join("adamant");
    Ok(match folder.file_name().and_then(OsStr::to_str) {
        _ if beside.is_file() => beside,
        Some("deps") => folder.with_file_name("adamant"),
        Some("lib" | "lib64") => folder.with_file_name("bin").join("adamant"),
        _ => beside,
    })
}

/// Unlike `dladdr`, the kernel's list gives a path that holds after a change of folder.
fn own_file() -> io::Result<PathBuf> {
    let address = own_file as *const () as u64;
    let path_if_ours = |line: &[u8]| {
        let mut bounds = line.split(|byte| b"- ".contains(byte));
        let mut bound = || u64::from_str_radix(str::from_utf8(bounds.next()?).ok()?, 16).ok();
        let is_ours = (bound()?..bound()?).contains(&address);
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        is_ours.then(|| PathBuf::from(OsStr::from_bytes(path)))
    };
    let maps = fs::read("/proc/self/maps")?;
    maps.split(|&byte| byte == b'\n').find_map(path_if_ours).ok_or(io::ErrorKind::NotFound.into())
}

/// Starts `program worker`. No call on the socket blocks for longer than `tick`.
pub(super) fn spawn(program: &Path, tool: Tool, tick: Duration) -> io::Result<(UnixStream, Child)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(tick))?;
    ours.set_write_timeout(Some(tick))?;
    let mut command = Command::new(program);
    command.args(["worker", &tool.to_string()]);
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
    Ok((ours, command.spawn()?))
}

/// Waits up to `timeout` milliseconds, or for ever if that is negative, for the peer to hang up.
fn has_hung_up(socket: RawFd, timeout: i32) -> bool {
    let mut watch = libc::pollfd { fd: socket, events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: the list has one entry.
    unsafe { libc::poll(&mut watch, 1, timeout) > 0 }
}

/// Ends a worker that is too stuck to notice its socket close.
pub(super) fn kill_peer(socket: &UnixStream, process: u32) {
    // While its end of the socket is open, the id cannot have passed to another process.
    if !has_hung_up(socket.as_raw_fd(), 0) {
        // SAFETY: it takes no pointer.
        unsafe { libc::kill(process as libc::pid_t, libc::SIGKILL) };
    }
}

/// Its owner must never use or close it again.
pub(super) fn close_inherited(socket: RawFd) {
    // SAFETY: it takes no pointer.
    unsafe { libc::close(socket) };
}

/// Continues in a process that is not the host's child and holds nothing of the host's but the
/// socket, which it returns.
pub(super) fn detach() -> io::Result<UnixStream> {
    // SAFETY: the process has one thread, and nothing in it owns a descriptor above the first three.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr()?;

    // SAFETY: the process has one thread, and each pointer is to a live value of the right type.
    unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            _ => libc::_exit(0),
        }
        // A host may outlive its terminal's Ctrl-C.
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    thread::Builder::new().stack_size(64 << 10).spawn(|| {
        while !has_hung_up(libc::STDIN_FILENO, -1) {}
        // SAFETY: it skips LLVM's destructors, which would race with a compile.
        unsafe { libc::_exit(0) }
    })?;
    Ok(socket)
}

/// Lets the host's current folder be unmounted.
pub(super) fn leave_folder() -> io::Result<()> {
    env::set_current_dir("/")
}

/// A lower limit that is in force already stays.
pub(super) fn limit_memory(bytes: u64) {
    // SAFETY: the pointer is to a live value of the right type.
    unsafe {
        libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes })
    };
}
