//! Runs programs that call the library on the reference interpreter.

mod accuracy;
mod facts;
mod images;
mod shape;

use adamant_builtins::{Builtins, resolve};
use adamant_ir::Module;
use adamant_sema::{SemaOptions, Version};

const EXTENSIONS: [&str; 10] = [
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_subgroups",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
];

/// A whole program, which may include `check.h`.
fn build(source: &str) -> Module {
    let options = SemaOptions {
        version: Version::V2_0,
        extensions: EXTENSIONS.map(String::from).into(),
        ..SemaOptions::default()
    };
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#line 1\n{source}");
    let headers = [("check.h", include_str!("facts/check.h"))];
    let (module, log) = adamant_sema::compile(source.as_bytes(), &options, &headers, &Builtins);
    let mut module = module.unwrap_or_else(|| panic!("{log}"));
    resolve(&mut module);
    adamant_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    module
}
