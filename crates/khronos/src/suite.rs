//! The CTS's lists of suites, and its programs' command lines.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use adamant_triage::{Target, wait_or_kill};
use anyhow::{Context, Result, bail, ensure};

use crate::journal::Verdict;

/// This program would run all its tests if its first argument named one.
const DROPS_FIRST_ARGUMENT: &str = "test_non_uniform_work_group";

/// One line of a list: a program with its options, and the tests to take from it.
pub struct Suite {
    pub name: String,
    /// `VARIABLE=value`, as a shell takes them before a command.
    settings: Vec<String>,
    program: PathBuf,
    words: Vec<String>,
}

pub struct Test<'s> {
    pub suite: &'s Suite,
    name: String,
    arguments: Vec<String>,
}

/// A title as one lower-case word.
pub fn slug(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

impl Suite {
    /// Reads lines of `[DEVICE TYPE,]TITLE,COMMAND`, keeping those that apply to a CPU.
    pub fn read_list(text: &str, folder: &Path) -> Result<Vec<Self>> {
        let mut suites = Vec::new();
        for line in text.lines().map(str::trim) {
            let (title, command) = match line.split(',').collect::<Vec<_>>()[..] {
                _ if line.is_empty() || line.starts_with('#') => continue,
                [title, command] | ["CL_DEVICE_TYPE_CPU", title, command] => (title, command),
                [_, _, _] => continue,
                _ => bail!("expected TITLE,COMMAND in the list, but found `{line}`"),
            };
            let mut words = command.split_whitespace().map(String::from).peekable();
            let settings =
                std::iter::from_fn(|| words.next_if(|word| word.contains('='))).collect();
            let program = folder.join(words.next().unwrap_or_default());
            suites.push(Self { name: slug(title), settings, program, words: words.collect() });
        }
        Ok(suites)
    }

    pub fn is_built(&self) -> bool {
        self.program.is_file()
    }

    /// Some programs look for files beside themselves.
    fn command(&self, target: &Target) -> Command {
        let mut command = target.command(&self.program);
        command.envs(self.settings.iter().filter_map(|setting| setting.split_once('=')));
        command.current_dir(self.program.parent().unwrap_or(&self.program)).stdin(Stdio::null());
        command
    }

    pub fn tests(&self, target: &Target) -> Result<Vec<Test<'_>>> {
        let failed = || format!("cannot list the tests of {}", self.program.display());
        let listing = self.command(target).arg("--list").output().with_context(failed)?;
        let text = String::from_utf8_lossy(&listing.stdout);
        let names: Vec<_> = text.lines().filter_map(|line| line.strip_prefix('\t')).collect();
        ensure!(listing.status.success() && !names.is_empty(), failed());

        let chooses = |word: &str, name: &str| match word.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => word == name || word == "all",
        };
        let (choices, options): (Vec<_>, Vec<_>) = self
            .words
            .iter()
            .cloned()
            .partition(|word| names.iter().any(|name| chooses(word, name)));
        let dropped = self.program.ends_with(DROPS_FIRST_ARGUMENT).then(|| String::from("all"));
        let chosen =
            |name: &&&str| choices.is_empty() || choices.iter().any(|word| chooses(word, name));
        let test = |name: &&str| {
            // A program with a single test reads further words in a way of its own.
            let own = (names.len() > 1).then(|| name.to_string());
            // Some programs look for their options only at the end.
            let arguments =
                dropped.iter().cloned().chain(own).chain(options.iter().cloned()).collect();
            Test { suite: self, name: name.to_string(), arguments }
        };
        Ok(names.iter().filter(chosen).map(test).collect())
    }
}

impl Test<'_> {
    pub fn id(&self) -> String {
        format!("{}/{}", self.suite.name, self.name)
    }

    /// `log` is an absolute path.
    pub fn run(&self, target: &Target, log: &Path, limit: Duration) -> Result<Verdict> {
        fs::create_dir_all(log.parent().unwrap_or(log))?;
        let (output, results) = (File::create(log)?, log.with_extension("json"));
        fs::write(&results, "")?;
        let mut command = self.suite.command(target);
        command.args(&self.arguments).env("CL_CONFORMANCE_RESULTS_FILENAME", &results);
        let mut child = command.stdout(output.try_clone()?).stderr(output).spawn()?;
        let status = wait_or_kill(&mut child, limit)?;

        let text = fs::read_to_string(&results)?;
        fs::remove_file(&results)?;
        let says = |result: &str| text.contains(&format!("\"{}\": \"{result}\"", self.name));
        Ok(match status.map(|status| status.code()) {
            None => Verdict::TimedOut,
            Some(None) => Verdict::Crashed,
            Some(Some(0)) if says("pass") => Verdict::Passed,
            Some(Some(0)) if says("skip") => Verdict::Skipped,
            Some(Some(_)) => Verdict::Failed,
        })
    }
}
