//! Lowers modules that are written as text, and runs them on the reference interpreter.

mod assembler;
mod facts;
mod kernels;
mod malformed;
mod undo;

use adamant_builtins::{Builtins, resolve};
use adamant_ir::Module;
use adamant_sema::SemaOptions;
use adamant_spirv::{Constants, Error};

/// Whatever is accepted must be well-formed IR.
fn lower(bytes: &[u8], constants: &Constants, options: &SemaOptions) -> Result<Module, Error> {
    let module = adamant_spirv::Module::read(bytes)?;
    let mut module = adamant_spirv::lower(&module, constants, options, &Builtins)?;
    resolve(&mut module);
    adamant_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    Ok(module)
}

fn try_build(text: &str) -> Result<Module, Error> {
    lower(&assembler::assemble(text), &Constants::new(), &SemaOptions::default())
}

fn build(text: &str) -> Module {
    try_build(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// An exported function `f` with this result type and body.
fn function(ty: &str, body: &str) -> String {
    format!(
        "OpDecorate %f LinkageAttributes \"f\" Export
         %f = OpFunction {ty}
         %start = OpLabel
         {}
         OpFunctionEnd",
        body.replace('|', "\n")
    )
}
