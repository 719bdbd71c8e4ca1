//! What the fuzz targets share.

use adamant_compiler::{Language, Options, Outcome, Program, Source, guarded, lower_in_host};
use adamant_passes::variant::Variant;

pub fn build(text: &[u8], options: &Options) -> Option<Program> {
    checked(adamant_compiler::build(&Source::new(text), options, &Language::FULL))
}

/// A build must give a program, or else an error that is its input's own.
pub fn checked(outcome: Outcome) -> Option<Program> {
    let log = &outcome.log;
    assert!(!log.lines().any(|line| line.starts_with("error: internal compiler error")), "{log}");
    assert!(outcome.program.is_some() || log.contains("error"), "no error is given: {log}");
    outcome.program
}

/// Runs the passes that a first launch of each kernel would.
pub fn lower_kernels(program: &Program) {
    for index in 0..program.kernels().len() {
        let kernel = adamant_ir::link::extract(program.module(), index).module;
        _ = guarded(|| lower_in_host(&kernel, &Variant::default())).unwrap();
    }
}
