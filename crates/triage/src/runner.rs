//! Using a platform from a child process, so that its crash or hang is only an outcome.
//!
//! Parent and child share a scratch folder, which holds the request, the reply, the child's output
//! and how far it has come.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::{self, Api};
use crate::process::{self, Ending, Limits, Streams, load, save};
use crate::target::FILENAMES;
use crate::{Case, Device, Outcome, Report, Stage, Target, opencl};

/// The subcommand of [`Runner::program`] that passes its one argument to [`serve_child`].
pub const CHILD_COMMAND: &str = "child";

/// How much of each of a child's output streams is read.
const OUTPUT_LIMIT: u64 = 64 << 20;

/// How many copies of a case's memory the child and the platform may need between them.
const COPIES: u64 = 5;

#[derive(Clone, Debug)]
pub struct Runner {
    /// The `adamant` command.
    pub program: PathBuf,
    pub time_limit: Duration,
    /// The bytes that a child may use, beyond what the case's buffers and images need.
    pub memory_limit: u64,
    /// How often the launches are run, each time on fresh memory. The results are the last round's.
    pub rounds: u32,
    /// How long the launches are repeated, untimed and on the same memory, after the first round.
    pub warm_up: Duration,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Platforms,
    Devices,
    Run {
        file: Vec<u8>,
        beside: Option<String>,
        device: String,
        rounds: u32,
        warm_up: Duration,
    },
    /// Each of so many numbered folders holds a request of its own.
    Several(usize),
}

impl Runner {
    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            time_limit: Duration::from_secs(120),
            memory_limit: 4 << 30,
            rounds: 1,
            warm_up: Duration::ZERO,
        }
    }

    /// Runs the contents of a case file. Build logs give the file's own line numbers.
    pub fn run(&self, file: &[u8], target: &Target) -> io::Result<Report> {
        self.run_beside(file, None, target)
    }

    /// The same for a file of the user's, which may include those beside it.
    pub fn run_from(&self, path: &Path, file: &[u8], target: &Target) -> io::Result<Report> {
        let folder = path.parent().map(|folder| folder.to_string_lossy().into_owned());
        self.run_beside(file, folder.filter(|folder| !folder.is_empty()), target)
    }

    fn run_beside(
        &self,
        file: &[u8],
        beside: Option<String>,
        target: &Target,
    ) -> io::Result<Report> {
        let (request, scratch) = (self.request(file, beside, target), tempfile::tempdir()?);
        let path = |name| scratch.path().join(name);
        let ending = self.ask(&request, data_bytes(file), target, scratch.path())?;
        let (Ok(outcome) | Err(outcome)) = reply(ending, scratch.path())?;
        let trace = fs::read_to_string(path("stack")).unwrap_or_default();
        Ok(Report {
            output: process::read_tail(&path("stdout"), OUTPUT_LIMIT)?,
            messages: process::read_tail(&path("stderr"), OUTPUT_LIMIT)?,
            stack: process::crash_site(&trace, scratch.path()),
            ..Trail(scratch.path()).report(outcome)
        })
    }

    /// Runs cases one after another in one child, which starts the platform only once. The reports
    /// hold no output, and end with the case at which the child did. That case has none if the child
    /// reached a limit, since the others may have used it up.
    pub fn run_together(
        &self,
        files: &[&[u8]],
        target: &Target,
    ) -> io::Result<Vec<Option<Report>>> {
        let scratch = tempfile::tempdir()?;
        let folders: Vec<_> =
            (0..files.len()).map(|index| numbered(scratch.path(), index)).collect();
        for (file, folder) in files.iter().zip(&folders) {
            fs::create_dir(folder)?;
            save(&folder.join("request"), &(self.request(file, None, target), target.is_built_in))?;
        }
        let data = files.iter().map(|file| data_bytes(file)).max().unwrap_or(0);
        let ending = self.ask(&Request::Several(files.len()), data, target, scratch.path())?;

        let answered =
            |folder: &PathBuf| Some(Trail(folder).report(load(&folder.join("reply")).ok()?));
        let mut reports: Vec<_> = folders.iter().map_while(answered).map(Some).collect();
        if ending != Ending::Exited(0) || reports.len() < files.len() {
            reports.truncate(files.len().saturating_sub(1));
            let crashed = !matches!(ending, Ending::OutOfTime(_) | Ending::OutOfMemory(_));
            let last = folders.get(reports.len()).filter(|_| crashed);
            reports.push(
                last.map(|folder| Trail(folder).report(Outcome::Crashed(ending.to_string()))),
            );
        }
        Ok(reports)
    }

    /// The target for a user's program, in which `ocl-icd` lists a library once. Only where the system
    /// has Khronos's loader, which then finds nothing, does the library stay named in both variables.
    pub fn listed_once(&self, target: Target) -> io::Result<Target> {
        if !target.environment.iter().any(|(name, value)| name == FILENAMES && value.is_some()) {
            return Ok(target);
        }
        let once = target.clone().without(FILENAMES);
        let count = self.inquire(&Request::Platforms, &once)?;
        Ok(if matches!(count, Ok(0_usize)) { target } else { once })
    }

    /// Every device that is offered in the target's environment.
    pub fn devices(&self, target: &Target) -> io::Result<Result<Vec<Device>, Outcome>> {
        self.inquire(&Request::Devices, target)
    }

    fn inquire<T: DeserializeOwned>(
        &self,
        request: &Request,
        target: &Target,
    ) -> io::Result<Result<T, Outcome>> {
        let scratch = tempfile::tempdir()?;
        let ending = self.ask(request, 0, target, scratch.path())?;
        Ok(reply(ending, scratch.path())?.flatten())
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { time: self.time_limit, memory: self.memory_limit }
    }

    fn request(&self, file: &[u8], beside: Option<String>, target: &Target) -> Request {
        let Self { rounds, warm_up, .. } = *self;
        Request::Run { file: file.into(), beside, device: target.device.clone(), rounds, warm_up }
    }

    /// `data` is the most bytes of buffers and images that the child holds at once.
    fn ask(
        &self,
        request: &Request,
        data: u64,
        target: &Target,
        scratch: &Path,
    ) -> io::Result<Ending> {
        save(&scratch.join("request"), &(request, target.is_built_in))?;
        let mut limits = self.limits();
        limits.memory = limits.memory.saturating_add(COPIES * data);
        let keeper = target.command_in(&self.program, scratch);
        let words = vec![self.program.clone().into(), CHILD_COMMAND.into(), scratch.into()];
        process::run(keeper, words, limits, Streams::Captured, scratch)
    }
}

fn data_bytes(file: &[u8]) -> u64 {
    Case::read(file).map_or(0, |case| case.data_bytes())
}

fn numbered(scratch: &Path, index: usize) -> PathBuf {
    scratch.join(index.to_string())
}

fn reply<T: DeserializeOwned>(ending: Ending, scratch: &Path) -> io::Result<Result<T, Outcome>> {
    let reply = scratch.join("reply");
    Ok(match ending {
        Ending::OutOfTime(limit) => Err(Outcome::Hung(limit)),
        Ending::Exited(0) if reply.exists() => Ok(load(&reply)?),
        ending => Err(Outcome::Crashed(ending.to_string())),
    })
}

/// What a child leaves on disk as it goes, for when it does not get to reply.
pub(crate) struct Trail<'a>(&'a Path);

impl Trail<'_> {
    pub fn reach(&self, stage: Stage) {
        // If the disk is full, saving the reply will say so.
        _ = save(&self.0.join("stage"), &stage);
    }

    pub fn choose(&self, device: &Device) {
        _ = save(&self.0.join("device"), device);
    }

    fn report(&self, outcome: Outcome) -> Report {
        Report {
            outcome,
            output: String::new(),
            messages: String::new(),
            stage: load(&self.0.join("stage")).unwrap_or_default(),
            device: load(&self.0.join("device")).ok(),
            stack: Vec::new(),
        }
    }
}

/// The child's side: answers the request in a scratch folder. `built_in` is Adamant's own table.
pub fn serve_child(scratch: &Path, built_in: &Api) -> io::Result<()> {
    process::trace_crashes(File::create(scratch.join("stack"))?);
    answer(scratch, built_in)
}

fn answer(scratch: &Path, built_in: &Api) -> io::Result<()> {
    let reply = scratch.join("reply");
    let (request, is_built_in): (Request, bool) = load(&scratch.join("request"))?;
    let loader = if is_built_in { None } else { api::loader() };
    let api = loader.as_ref().or(is_built_in.then_some(built_in)).ok_or_else(|| {
        Outcome::Failed(
            "there is no OpenCL ICD loader; on Debian and Ubuntu install ocl-icd-libopencl1".into(),
        )
    });
    match request {
        Request::Platforms => save(&reply, &api.and_then(opencl::platforms).map(|all| all.len())),
        Request::Devices => save(&reply, &api.and_then(opencl::devices)),
        Request::Several(count) => {
            (0..count).try_for_each(|index| answer(&numbered(scratch, index), built_in))
        }
        Request::Run { file, beside, device, rounds, warm_up } => {
            let (mut case, lines) = Case::read_with_lines(&file).map_err(io::Error::other)?;
            case.source.insert_str(0, &"\n".repeat(lines));
            if let Some(folder) = beside.filter(|_| case.source.contains("include")) {
                search_first(&mut case, &folder);
            }
            if !case.headers.is_empty() {
                let folder = scratch.join("include");
                case.write_headers(&folder)?;
                search_first(&mut case, &folder.to_string_lossy());
            }
            let results = api
                .and_then(|api| opencl::run(api, &case, &device, rounds, warm_up, &Trail(scratch)));
            let (Ok(outcome) | Err(outcome)) = results.map(Box::new).map(Outcome::Finished);
            save(&reply, &outcome)
        }
    }
}

fn search_first(case: &mut Case, folder: &str) {
    // Some platforms take quotes as part of the path, so use them only where needed.
    let quote = if folder.contains(char::is_whitespace) { "\"" } else { "" };
    case.options = format!("-I {quote}{folder}{quote} {}", case.options);
}
