//! The preprocessor, the parser, the type checker, and the passes that run in the host.
#![no_main]

use adamant_compiler::{Options, Stage};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let version = if text.len().is_multiple_of(4) { "" } else { "-cl-std=CL3.0" };
    let options = Options::parse(version, Stage::Build).unwrap();
    let Some(program) = adamant_fuzz::build(text, &options) else { return };
    adamant_fuzz::lower_kernels(&program);
});
