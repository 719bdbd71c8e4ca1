//! Telling whether two runs failed in the same way.

use std::fmt;

use crate::{Outcome, Report, Stage};

/// What marks the line in which a compiler says why it gives up.
const LAST_WORDS: [&str; 6] =
    ["Assertion", "LLVM ERROR", "UNREACHABLE", "panicked at", "what():", "fatal error"];

/// A failure without what changes from one kernel to the next: names, numbers and paths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    WrongValue,
    /// With the first error of the log.
    Rejected(String),
    /// With the error's name.
    Refused(String),
    Crash {
        ending: String,
        place: Place,
    },
    Hang(Place),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The platform's last words, or else the innermost function of its own that has a name.
    Platform(String),
    Build,
    /// Perhaps in the kernel itself.
    Launch,
}

impl Failure {
    /// How a run failed, given that it did.
    pub fn of(report: &Report) -> Self {
        let stage = match report.stage {
            Stage::Starting | Stage::Building => Place::Build,
            Stage::Launching(_) | Stage::Finishing => Place::Launch,
        };
        match &report.outcome {
            Outcome::Finished(_) => Self::WrongValue,
            Outcome::Rejected(log) => {
                let line = first_error(log);
                let error = generalize(line.rsplit_once("error: ").map_or(line, |it| it.1));
                Self::Rejected(error.trim_start_matches(['…', ' ']).into())
            }
            Outcome::Unsupported(reason) | Outcome::Failed(reason) => {
                Self::Refused(reason.rsplit(" gave ").next().unwrap_or(reason).into())
            }
            Outcome::Crashed(ending) => {
                Self::Crash { ending: ending.clone(), place: crash_place(report).unwrap_or(stage) }
            }
            Outcome::Hung(_) => Self::Hang(stage),
        }
    }

    /// Whether a kernel with undefined behaviour could rightly fail like this.
    pub fn needs_clean_kernel(&self) -> bool {
        use Place::Launch;
        matches!(
            self,
            Self::WrongValue
                | Self::Refused(_)
                | Self::Hang(Launch)
                | Self::Crash { place: Launch, .. }
        )
    }
}

/// The line of a build log that says most.
pub(crate) fn first_error(log: &str) -> &str {
    let lines = || log.lines().map(str::trim).filter(|line| !line.is_empty());
    lines().find(|line| line.contains("error")).or(lines().next()).unwrap_or_default()
}

pub(crate) fn last_words(messages: &str) -> Option<&str> {
    messages
        .lines()
        .find_map(|line| LAST_WORDS.iter().find_map(|mark| Some(&line[line.find(mark)?..])))
}

fn crash_place(report: &Report) -> Option<Place> {
    // A kernel that has corrupted the heap makes the platform crash anywhere, so only a crash inside
    // its compiler is known to be its own.
    let is_compiler =
        |frame: &String| ["llvm", "clang"].iter().any(|it| frame.to_lowercase().contains(it));
    let compiles = report.stage == Stage::Building || report.stack.iter().any(is_compiler);
    let frames = report.stack.iter().filter(|_| compiles).filter_map(|frame| frame.split_once('('));
    let mut frames =
        frames.map(|(library, rest)| (library, rest.split(['+', ')']).next().unwrap_or_default()));
    let (first, named) = (frames.clone().next(), frames.find(|(_, function)| !function.is_empty()));
    let frame =
        named.or(first).map(|(library, function)| format!("{library} {function}").trim().into());
    last_words(&report.messages).map(generalize).or(frame).map(Place::Platform)
}

/// Blanks out paths, numbers and quoted names.
fn generalize(line: &str) -> String {
    let is_particular = |word: &str| {
        word.starts_with('\'') || word.contains(|it: char| it.is_ascii_digit() || it == '/')
    };
    let words = line.split_whitespace().map(|word| if is_particular(word) { "…" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongValue => f.write_str("wrong value"),
            Self::Rejected(error) => write!(f, "rejected: {error}"),
            Self::Refused(error) => write!(f, "a call gave {error}"),
            Self::Crash { ending, place } => write!(f, "crash ({ending}) {place}"),
            Self::Hang(place) => write!(f, "hang {place}"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform(place) => write!(f, "at {place}"),
            Self::Build => f.write_str("while building"),
            Self::Launch => f.write_str("while launching"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(outcome: Outcome, messages: &str, stack: &[&str]) -> Failure {
        let (messages, stack) = (messages.into(), stack.iter().map(|it| it.to_string()).collect());
        let (output, stage) = (String::new(), Stage::Launching(0));
        Failure::of(&Report { outcome, output, messages, stage, device: None, stack })
    }

    #[test]
    fn what_is_particular_to_a_kernel_is_left_out() {
        let rejected = |log: &str| failure(Outcome::Rejected(log.into()), "", &[]);
        let first = rejected("note\n/tmp/a1.cl:3:7: error: cannot select 'x' of 4 bytes");
        assert_eq!(first, rejected("error: /tmp/b2.cl:9:1: cannot select 'name' of 16 bytes"));
        assert_ne!(first, rejected("error: use of undeclared identifier 'x'"));

        let crash =
            |messages, stack| failure(Outcome::Crashed("signal: 11".into()), messages, stack);
        let in_pass = crash("", &["libLLVM.so(+0x12)", "libLLVM.so(run+0x3)"]);
        assert_eq!(in_pass, crash("a warning", &["libLLVM.so(+0x99)", "libLLVM.so(run+0x8)"]));
        assert_eq!(in_pass.to_string(), "crash (signal: 11) at libLLVM.so run");
        assert!(!in_pass.needs_clean_kernel());
        assert!(crash("", &["?", "libvendor.so(work+0x1)"]).needs_clean_kernel());
    }
}
