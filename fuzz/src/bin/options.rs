//! Build options, and the macros that they define.
#![no_main]

use adamant_compiler::{Options, Stage};

const SOURCE: &[u8] = b"#if defined(A) && A\n#endif\nkernel void k(global int *p) { *p = A + F(1, 2); }";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for stage in [Stage::Compile, Stage::Link] {
        _ = Options::parse(&text, stage).map_err(|error| error.to_string());
    }
    if let Ok(options) = Options::parse(&text, Stage::Build) {
        adamant_fuzz::build(SOURCE, &options);
    }
});
