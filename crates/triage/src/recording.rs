//! A folder of recorded cases, its index, and running a program so that it fills one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use serde::{Deserialize, Serialize};

use crate::process::{self, Ending, Limits, Streams};
use crate::{Device, Target};

/// The variable that gives the recording layer its folder.
pub const FOLDER_VARIABLE: &str = "ADAMANT_RECORD";

const INDEX: &str = "index.json";

/// The most cases in a folder.
const MAX_CASES: usize = 2000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    /// The bytes that launches may fill. Builds may use as many again.
    pub max_bytes: u64,
    /// The launches of one kernel that are looked at.
    pub max_launches: u32,
    pub bytes: u64,
    /// In the order in which they first came.
    pub cases: Vec<Entry>,
    /// How many launches or builds were left out, by the reason.
    pub skipped: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub file: String,
    /// Absent from a build.
    pub kernel: Option<String>,
    pub device: Device,
    /// Whether a build has been seen to succeed.
    pub is_built: bool,
    /// How often it came, just the same.
    pub count: u64,
    pub digest: String,
}

impl Index {
    pub fn new(max_bytes: u64, max_launches: u32) -> Self {
        Self {
            version: 1,
            max_bytes,
            max_launches,
            bytes: 0,
            cases: Vec::new(),
            skipped: BTreeMap::new(),
        }
    }

    pub fn read(folder: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(INDEX))?)?)
    }

    /// Changes the index, which several processes may be doing.
    pub fn update<T>(
        folder: &Path,
        change: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let lock = File::open(folder)?;
        lock.lock()?;
        let mut index = Self::read(folder)?;
        let result = change(&mut index)?;
        index.write(folder).map(|()| result)
    }

    /// Leaves the folder as it was before a recording that has no case.
    pub fn discard(&self, folder: &Path) -> io::Result<()> {
        fs::remove_file(folder.join(INDEX))
    }

    fn write(&self, folder: &Path) -> io::Result<()> {
        replace_file(&folder.join(INDEX), &serde_json::to_vec_pretty(self)?)
    }

    /// The bytes that the next case may have.
    pub fn room(&self, is_launch: bool) -> u64 {
        let (bytes, cases) = match is_launch {
            true => (self.max_bytes, MAX_CASES / 2),
            false => (self.max_bytes.saturating_mul(2), MAX_CASES),
        };
        if self.cases.len() < cases { bytes.saturating_sub(self.bytes) } else { 0 }
    }

    /// Saves a case unless it is a repeat, and gives its place; or nothing if there is no room.
    pub fn add(
        &mut self,
        folder: &Path,
        text: &str,
        kernel: Option<&str>,
        device: Device,
    ) -> io::Result<Option<usize>> {
        let digest = crate::diff::digest([text.as_bytes(), device.label().as_bytes()]);
        if let Some(place) = self.cases.iter().position(|entry| entry.digest == digest) {
            self.cases[place].count += 1;
            return Ok(Some(place));
        }
        if text.len() as u64 > self.room(kernel.is_some()) {
            return Ok(None);
        }
        let name = kernel.map_or("build".into(), |kernel| {
            let plain = kernel.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_');
            format!("launch-{}", plain.take(64).collect::<String>())
        });
        let file = format!("{:04}-{name}.cl", self.cases.len() + 1);
        replace_file(&folder.join(&file), text.as_bytes())?;
        self.bytes += text.len() as u64;
        self.cases.push(Entry {
            file,
            kernel: kernel.map(Into::into),
            device,
            is_built: false,
            count: 1,
            digest,
        });
        Ok(Some(self.cases.len() - 1))
    }
}

/// Writes a file so that a crash leaves either the old contents or the new.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{}.part", std::process::id()));
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path))
}

pub struct Recorder {
    /// The `adamant` command.
    pub program: PathBuf,
    pub layer: PathBuf,
    /// The environment that the recorded program gets.
    pub target: Target,
    pub limits: Limits,
}

impl Recorder {
    /// Runs a program, which fills the empty folder.
    pub fn record(&self, words: &[OsString], folder: &Path, index: &Index) -> io::Result<Ending> {
        index.write(folder)?;
        let scratch = tempfile::tempdir()?;
        let others = env::var_os("OPENCL_LAYERS");
        let layers =
            [self.layer.clone()].into_iter().chain(others.iter().flat_map(env::split_paths));
        // A program that finds its binaries in a cache never shows its source.
        let target = (self.target.clone().uncached())
            .with("PYOPENCL_NO_CACHE", "1")
            .with("OPENCV_OPENCL_CACHE_ENABLE", "0")
            .with("OPENCL_LAYERS", env::join_paths(layers).map_err(io::Error::other)?)
            .with(FOLDER_VARIABLE, folder.canonicalize()?);
        let keeper = target.command_in(&self.program, scratch.path());
        process::run(keeper, words.into(), self.limits, Streams::Inherited, scratch.path())
    }
}
