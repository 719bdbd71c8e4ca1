//! Using a platform from a child process, so that its crash or hang is only an outcome.
//!
//! Parent and child share a scratch folder, which holds the request, the reply and the child's
//! output. The child ends when its standard input closes, so it never outlives the parent.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Case, Device, Outcome, Report, Target, opencl};

/// The subcommand of [`Runner::program`] that passes its one argument to [`serve_child`].
pub const CHILD_COMMAND: &str = "child";

/// How much of each of a child's output streams is read.
const OUTPUT_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Runner {
    /// The `adamant` command.
    pub program: PathBuf,
    pub time_limit: Duration,
    /// How often the launches are run, each time on fresh memory. The results are the last round's.
    pub rounds: u32,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Devices,
    Run { file: Vec<u8>, device: String, rounds: u32 },
}

impl Runner {
    pub fn new(program: PathBuf) -> Self {
        Self { program, time_limit: Duration::from_secs(120), rounds: 1 }
    }

    /// Runs the contents of a case file. Build logs give the file's own line numbers.
    pub fn run(&self, file: &[u8], target: &Target) -> io::Result<Report> {
        let request =
            Request::Run { file: file.into(), device: target.device.clone(), rounds: self.rounds };
        let scratch = tempfile::tempdir()?;
        let (Ok(outcome) | Err(outcome)) = self.ask(&request, target, scratch.path())?;
        let read = |name| -> io::Result<String> {
            let mut bytes = Vec::new();
            File::open(scratch.path().join(name))?.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Report { outcome, output: read("stdout")?, messages: read("stderr")? })
    }

    /// Every device that the ICD loader offers in the target's environment.
    pub fn devices(&self, target: &Target) -> io::Result<Result<Vec<Device>, Outcome>> {
        Ok(self.ask(&Request::Devices, target, tempfile::tempdir()?.path())?.flatten())
    }

    fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        target: &Target,
        scratch: &Path,
    ) -> io::Result<Result<T, Outcome>> {
        save(&scratch.join("request"), request)?;
        let mut command = target.command(&self.program);
        command.arg(CHILD_COMMAND).arg(scratch).stdin(Stdio::piped());
        command.stdout(File::create(scratch.join("stdout"))?);
        command.stderr(File::create(scratch.join("stderr"))?);
        let reply = scratch.join("reply");
        Ok(match wait_or_kill(&mut command.spawn()?, self.time_limit)? {
            None => Err(Outcome::Hung(self.time_limit)),
            Some(status) if status.success() && reply.exists() => Ok(load(&reply)?),
            Some(status) => Err(Outcome::Crashed(status.to_string())),
        })
    }
}

/// Waits for a child. If it runs past the limit it is killed, and there is no status.
pub fn wait_or_kill(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((start.elapsed() / 16).min(Duration::from_millis(50)));
    }
    child.kill()?;
    child.wait().map(|_| None)
}

/// The child's side: answers the request in a scratch folder.
pub fn serve_child(scratch: &Path) -> io::Result<()> {
    thread::spawn(end_with_parent);
    let reply = scratch.join("reply");
    match load(&scratch.join("request"))? {
        Request::Devices => save(&reply, &opencl::devices()),
        Request::Run { file, device, rounds } => {
            let (mut case, lines) = Case::read_with_lines(&file).map_err(io::Error::other)?;
            case.source.insert_str(0, &"\n".repeat(lines));
            if !case.headers.is_empty() {
                let folder = scratch.join("include");
                for (name, text) in &case.headers {
                    let path = folder.join(name);
                    fs::create_dir_all(path.parent().unwrap_or(&folder))?;
                    fs::write(path, text)?;
                }
                // Some platforms take quotes as part of the path, so use them only where needed.
                let folder = folder.to_string_lossy();
                let quote = if folder.contains(' ') { "\"" } else { "" };
                case.options = format!("-I {quote}{folder}{quote} {}", case.options);
            }
            let (Ok(outcome) | Err(outcome)) =
                opencl::run(&case, &device, rounds).map(Box::new).map(Outcome::Finished);
            save(&reply, &outcome)
        }
    }
}

#[allow(unsafe_code)]
fn end_with_parent() {
    // Nothing is ever sent, so reading ends, with or without an error, only when the parent does.
    let _ = io::stdin().read(&mut [0]);
    // SAFETY: `_exit` may be called at any time. `exit` would wait on the platform's handlers.
    unsafe { libc::_exit(1) }
}

fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    fs::write(path, postcard::to_stdvec(value).map_err(io::Error::other)?)
}

fn load<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    postcard::from_bytes(&fs::read(path)?).map_err(io::Error::other)
}
