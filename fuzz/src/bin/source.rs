//! The preprocessor, the parser, the type checker, and the passes that run in the host.
#![no_main]

use adamant_compiler::{Options, Stage, guarded, lower_in_host};
use adamant_passes::variant::Variant;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let version = if text.len().is_multiple_of(4) { "" } else { "-cl-std=CL3.0" };
    let options = Options::parse(version, Stage::Build).unwrap();
    let Some(program) = adamant_fuzz::build(text, &options) else { return };
    for index in 0..program.kernels().len() {
        let kernel = adamant_ir::link::extract(program.module(), index).module;
        _ = guarded(|| lower_in_host(&kernel, &Variant::default())).unwrap();
    }
});
