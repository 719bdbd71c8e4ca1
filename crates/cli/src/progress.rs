//! Showing how a long command stands.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// How often progress is written to a log.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A longer line could wrap, and then not be cleared.
const WIDTH: usize = 79;

/// One line of standard error that keeps changing on a terminal, or else a line now and then.
pub struct Status {
    start: Instant,
    logged: Option<Instant>,
}

impl Status {
    pub fn new() -> Self {
        Self { start: Instant::now(), logged: None }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn show(&mut self, text: impl Display) {
        let line = format!("{} s: {text}", self.elapsed().as_secs());
        // Work must not stop because nobody watches it.
        if io::stderr().is_terminal() {
            _ = write!(io::stderr(), "\r\x1b[K{line:.WIDTH$}");
        } else if self.logged.is_none_or(|time| time.elapsed() >= LOG_INTERVAL) {
            _ = writeln!(io::stderr(), "{line}");
            self.logged = Some(Instant::now());
        }
    }

    /// Makes way for other output.
    pub fn clear(&self) {
        if io::stderr().is_terminal() {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.clear();
    }
}
