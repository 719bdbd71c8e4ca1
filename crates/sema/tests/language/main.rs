//! Tests of the language: programs that assert on themselves, diagnostics, limits and library mode.

mod diagnostics;
mod facts;
mod library;
mod limits;
mod output;

use adamant_ir::Module;
use adamant_sema::{Includes, Library, NoIncludes, NoLibrary, STACK_BYTES, SemaOptions, Version};

fn options(version: Version) -> SemaOptions {
    let extensions = vec!["cl_khr_fp16".into(), "cl_khr_fp64".into()];
    SemaOptions { file_name: "test.cl".into(), version, extensions, ..SemaOptions::default() }
}

/// Compiles on a stack of the promised size, and verifies any module.
fn build_with(
    source: &str,
    options: &SemaOptions,
    includes: &(dyn Includes + Sync),
    library: &(dyn Library + Sync),
) -> (Option<Module>, String) {
    let (module, log) = std::thread::scope(|scope| {
        let compile = || adamant_sema::compile(source.as_bytes(), options, includes, library);
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, compile).unwrap().join().unwrap()
    });
    assert_eq!(module.is_none(), log.contains(": error: "), "{log}");
    if let Some(Err(error)) = module.as_ref().map(adamant_ir::verify) {
        panic!("{error}\n{source}");
    }
    (module, log)
}

fn build(source: &str, version: Version) -> (Option<Module>, String) {
    build_with(source, &options(version), &NoIncludes, &NoLibrary)
}

/// The module of a source that must build with an empty log.
fn clean((module, log): (Option<Module>, String)) -> Module {
    assert_eq!(log, "");
    module.unwrap()
}

/// The result of the function `int test(void)`.
fn run(module: &Module) -> u64 {
    let mut sandbox = adamant_interpreter::Sandbox::new(module);
    sandbox.call(sandbox.function("test"), &[]).unwrap()[0]
}
