//! Explanations on standard error, for users who set `ADAMANT_LOG`.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

static ENABLED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("ADAMANT_LOG").is_some_and(|value| !value.is_empty()));

pub fn explain(subject: &str, message: &dyn Display) {
    if *ENABLED {
        // One write, so that threads do not mix their lines. A closed stream is the host's affair.
        _ = std::io::stderr().write_all(format!("adamant: {subject}: {message}\n").as_bytes());
    }
}
