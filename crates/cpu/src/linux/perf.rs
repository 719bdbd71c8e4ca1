//! Tells `perf` the names of generated code.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::{env, process};

/// Does nothing unless `perf record` started the process, which it shows by this variable.
pub(crate) fn name_code(start: usize, size: usize, name: &str) {
    if env::var_os("PERF_BUILDID_DIR").is_none() {
        return;
    }
    let line = format!("{start:x} {size:x} {}\n", name.replace(char::is_control, " "));
    // `perf` looks nowhere else. Anyone can write to that folder, so no link is followed.
    let mut options = File::options();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    // A profile without names is no reason to fail a launch.
    _ = options
        .open(format!("/tmp/perf-{}.map", process::id()))
        .and_then(|mut map| map.write_all(line.as_bytes()));
}
