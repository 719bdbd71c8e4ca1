//! The SPIR-V reader, its lowering, and the passes that run in the host.
#![no_main]

use adamant_compiler::{Il, Options, build_il, compile_il, spirv};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = spirv::Module::read(bytes) else { return };
    // The header's word for the producer means nothing to the reader, so it makes these choices.
    let [flags, value] = [bytes[8], bytes[9]];
    let constants = &(0..4).filter(|_| flags & 1 != 0).map(|id| (id, value.into())).collect();
    let options = if flags & 2 == 0 { Options::default() } else { Options::default().checked() };
    let il = Il { module: &module, constants, file_name: "" };
    if flags & 4 != 0 {
        adamant_fuzz::checked(compile_il(il, &options));
    } else if let Some(program) = adamant_fuzz::checked(build_il(il, &options)) {
        adamant_fuzz::lower_kernels(&program);
    }
});
