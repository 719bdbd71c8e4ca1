//! Program binaries. In this build their checksums are not compared, so damage reaches the decoder.
#![no_main]

use adamant_compiler::{Program, ProgramKind};
use adamant_passes::traits::Traits;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(program) = Program::from_binary(bytes) else { return };
    assert!(Program::from_binary(&program.to_binary()).is_ok());
    for index in (0..program.kernels().len()).filter(|_| program.kind() == ProgramKind::Executable) {
        Traits::of(&adamant_ir::link::extract(program.module(), index).module);
    }
});
