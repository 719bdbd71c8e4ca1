//! Compiling and linking.

use std::fmt::{Display, Write};

use adamant_ir::Module;
use adamant_ir::link::{self as linker, LinkError};
use adamant_passes::inline;
use adamant_sema::{Header, Includes, SemaOptions, Survey};
use adamant_spirv as spirv;

use crate::gpu::Precision;
use crate::includes::SearchPath;
use crate::{InternalError, Language, Options, Program, ProgramKind, guarded};

/// One translation unit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    pub text: &'a [u8],
    /// Its path, or empty if it is not a file.
    pub file_name: &'a str,
    /// The headers given to `clCompileProgram`.
    pub headers: &'a [Header],
}

impl<'a> Source<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A SPIR-V module, as the host has specialised it.
#[derive(Clone, Copy)]
pub struct Il<'a> {
    pub module: &'a spirv::Module,
    pub constants: &'a spirv::Constants,
    /// Its path, or empty if it is not a file.
    pub file_name: &'a str,
}

/// A program, unless there was an error, and the build log.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub program: Option<Program>,
    pub log: String,
}

/// Compiles source to an executable.
pub fn build(source: &Source, options: &Options, language: &Language) -> Outcome {
    let mut options = options.clone();
    options.sema.whole_program = true;
    run(ProgramKind::Executable, options.precision, |log| {
        translate(source, &options, language, log)
    })
}

/// Makes an executable of portable IR that some other front end has produced.
pub fn build_module(module: Module) -> Outcome {
    run(ProgramKind::Executable, Precision::default(), |_| Some(module))
}

/// Compiles source to an object.
pub fn compile(source: &Source, options: &Options, language: &Language) -> Outcome {
    run(ProgramKind::Object, options.precision, |log| translate(source, options, language, log))
}

/// Compiles SPIR-V to an executable.
pub fn build_il(il: Il, options: &Options) -> Outcome {
    run(ProgramKind::Executable, options.precision, |log| translate_il(il, options, true, log))
}

/// Compiles SPIR-V to an object.
pub fn compile_il(il: Il, options: &Options) -> Outcome {
    run(ProgramKind::Object, options.precision, |log| translate_il(il, options, false, log))
}

/// Joins objects and libraries into an executable, or into a library if the options say so.
pub fn link(inputs: &[&Program], options: &Options) -> Outcome {
    let kind = if options.create_library { ProgramKind::Library } else { ProgramKind::Executable };
    let precision = inputs.iter().map(|input| input.precision).max().unwrap_or_default();
    run(kind, precision, |log| logged(linker::link(inputs.iter().map(|input| input.module())), log))
}

fn run(
    kind: ProgramKind,
    precision: Precision,
    make: impl FnOnce(&mut String) -> Option<Module>,
) -> Outcome {
    let mut log = String::new();
    let result = guarded(|| {
        let mut module = make(&mut log)?;
        if kind == ProgramKind::Executable {
            logged(complete(&mut module), &mut log)?;
        }
        if cfg!(debug_assertions) {
            adamant_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
        }
        Some(Program { kind, module, precision })
    });
    let result = result.map_err(|error: InternalError| format!("error: {error}"));
    Outcome { program: logged(result, &mut log).flatten(), log }
}

fn logged<T>(result: Result<T, impl Display>, log: &mut String) -> Option<T> {
    result.map_err(|error| writeln!(log, "{error}")).ok()
}

fn translate(
    source: &Source,
    options: &Options,
    language: &Language,
    log: &mut String,
) -> Option<Module> {
    let (sema, includes) = (sema_options(source, options, language), includes(source, options));
    let module;
    (module, *log) =
        adamant_sema::compile(source.text, &sema, &includes, &adamant_builtins::Builtins);
    module
}

fn translate_il(
    il: Il,
    options: &Options,
    whole_program: bool,
    log: &mut String,
) -> Option<Module> {
    let file_name = if il.file_name.is_empty() { "<SPIR-V>" } else { il.file_name };
    let sema = SemaOptions { file_name: file_name.into(), whole_program, ..options.sema.clone() };
    let module = spirv::lower(il.module, il.constants, &sema, &adamant_builtins::Builtins);
    logged(module.map_err(|error| format!("{file_name}: error: {error}")), log)
}

/// The syntax and types of a source, for tools. The caller must be [`guarded`], as it walks the tree.
pub fn survey(source: &Source, options: &Options, language: &Language) -> Survey {
    let (sema, includes) = (sema_options(source, options, language), includes(source, options));
    adamant_sema::survey(source.text, &sema, &includes, &adamant_builtins::Builtins)
}

/// Where a build of this source looks for headers.
pub fn includes<'a>(source: &Source<'a>, options: &'a Options) -> impl Includes + 'a {
    SearchPath { embedded: source.headers, folders: &options.include_folders }
}

fn sema_options(source: &Source, options: &Options, language: &Language) -> SemaOptions {
    let names = language.extensions.iter().chain(language.features);
    SemaOptions {
        file_name: source.file_name.to_owned(),
        extensions: names.map(|name| name.to_string()).collect(),
        ..options.sema.clone()
    }
}

fn complete(module: &mut Module) -> Result<(), LinkError> {
    linker::prune(module);
    adamant_builtins::resolve(module);
    linker::check_complete(module)?;
    let Some(id) = inline::find_too_large(module) else { return Ok(()) };
    let function = &module.functions[id];
    let fault = linker::LinkFault::TooLarge(function.name.clone(), inline::MAX_FLAT_SIZE);
    Err(LinkError::new(fault, module, function.loc))
}
