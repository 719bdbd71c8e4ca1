//! The results so far, in a file that only grows: a test's last line is the one that counts.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use strum::{Display, EnumString};

#[derive(Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Passed,
    Skipped,
    Failed,
    Crashed,
    TimedOut,
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped)
    }
}

pub struct Journal {
    pub folder: PathBuf,
    file: File,
    verdicts: Mutex<HashMap<String, Verdict>>,
}

impl Journal {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let path = folder.join("results.tsv");
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let entry = |line: &str| {
            let mut fields = line.split('\t');
            Some((fields.next()?.into(), fields.next()?.parse().ok()?))
        };
        let verdicts = Mutex::new(text.lines().filter_map(entry).collect());
        Ok(Self { folder: folder.canonicalize()?, file, verdicts })
    }

    pub fn verdict(&self, id: &str) -> Option<Verdict> {
        self.verdicts.lock().expect("no job panics").get(id).copied()
    }

    pub fn record(&self, id: &str, verdict: Verdict, time: Duration) -> Result<()> {
        let mut verdicts = self.verdicts.lock().expect("no job panics");
        verdicts.insert(id.into(), verdict);
        let line = format!("{id}\t{verdict}\t{:.1}\n", time.as_secs_f64());
        Ok((&self.file).write_all(line.as_bytes())?)
    }

    pub fn log(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.log"))
    }
}
