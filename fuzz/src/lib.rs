//! What the fuzz targets share.

use adamant_compiler::{Language, Options, Program, Source};

/// Builds a source, which must give a program or else an error that is the source's own.
pub fn build(text: &[u8], options: &Options) -> Option<Program> {
    let outcome = adamant_compiler::build(&Source::new(text), options, &Language::FULL);
    let log = &outcome.log;
    assert!(!log.lines().any(|line| line.starts_with("error: internal compiler error")), "{log}");
    assert!(outcome.program.is_some() || log.contains("error"), "no error is given: {log}");
    outcome.program
}
