//! Running the command in a scratch folder, unaffected by the user's settings and cache.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use tempfile::TempDir;

pub const COMMAND: &str = env!("CARGO_BIN_EXE_adamant");

/// The library that Cargo built for these tests. The one beside the command may be older.
pub fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libadamant.so")
}

/// A path from this package's folder.
pub fn in_package(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Scratch(TempDir);

impl Scratch {
    /// Its name has a space, which must change nothing.
    pub fn new() -> Self {
        Self(TempDir::with_prefix("adamant test ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// An executable shell script. Another process writes it, since a file that this one had open
    /// for writing while another thread forked could not be run.
    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        let (draft, path) = (self.write("draft", format!("#!/bin/sh\n{text}\n")), self.path(name));
        assert!(Command::new("install").args([&draft, &path]).status().unwrap().success());
        path
    }

    /// An `.icd` file for the platform that has faults on purpose.
    pub fn faulty(&self) -> &'static str {
        let library = library().with_file_name("libadamant_faulty.so");
        self.write("faulty.icd", library.as_os_str().as_encoded_bytes());
        "./faulty.icd"
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// Compiles a C file into a program of the same name.
    pub fn compile(&self, name: &str) -> PathBuf {
        let flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", name];
        self.command(Path::new("cc"), &flags).args([&format!("{name}.c"), "-ldl"]).exits(0);
        self.path(name)
    }

    /// The names of the processes that its commands have left running.
    pub fn survivors(&self) -> Vec<String> {
        let mark = format!("FAULTY_COUNTER={}", self.0.path().display());
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let text = |path: PathBuf| {
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
        };
        processes
            .filter(|it| text(it.join("environ")).contains(&mark))
            .map(|it| text(it.join("comm")))
            .collect()
    }

    pub fn adamant(&self, arguments: &[&str]) -> Command {
        self.command(Path::new(COMMAND), arguments)
    }

    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("ADAMANT_") && name != "ADAMANT_LLVM" {
                command.env_remove(name);
            }
        }
        command.env("ADAMANT_LIBRARY", library()).env("XDG_CACHE_HOME", self.path("cache"));
        command.env("FAULTY_COUNTER", self.path("counter"));
        command.env("TMPDIR", self.0.path()).current_dir(&self.0).args(arguments);
        command
    }
}

/// What a finished command did.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: status.code(), out: text(&stdout), err: text(&stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// Asserts that either stream holds a text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.out, self.err);
        assert!(all.contains(text), "`{text}` is not in:\n{all}");
        self
    }
}

pub trait Finish {
    fn finish(&mut self) -> Ran;

    #[track_caller]
    fn exits(&mut self, status: i32) -> Ran {
        self.finish().exited(status)
    }
}

impl Finish for Command {
    fn finish(&mut self) -> Ran {
        self.output().unwrap().into()
    }
}
