//! Source to programs, and programs to binaries and back.

use adamant_compiler::{
    BinaryError, Header, Language, Options, Outcome, Program, ProgramKind, Source, Stage, build,
    compile, link,
};

const CALLER: &str = "int twice(int);\nkernel void k(global int *p) { *p = twice(*p); }";

fn built(text: &str, options: &str) -> Outcome {
    let options = Options::parse(options, Stage::Build).unwrap();
    build(&Source::new(text.as_bytes()), &options, &Language::FULL)
}

fn object(text: &str) -> Program {
    let headers = [Header { path: "api/factor.h".into(), bytes: "#define FACTOR 2\n".into() }];
    let source = Source { headers: &headers, ..Source::new(text.as_bytes()) };
    let outcome = compile(&source, &Options::default(), &Language::FULL);
    assert_eq!(outcome.log, "");
    outcome.program.unwrap()
}

fn reloaded(program: &Program) -> Program {
    Program::from_binary(&program.to_binary()).unwrap()
}

#[test]
fn a_clean_build_has_an_empty_log_and_survives_its_binary() {
    let text = "kernel void NAME(global float *p) { p[get_global_id(0)] = sqrt(VALUE); }";
    let Outcome { program, log } = built(text, "-D NAME=root -DVALUE=2.0f");
    assert_eq!(log, "");
    let program = program.unwrap();
    assert_eq!((program.kind(), &*program.kernels()[0].name), (ProgramKind::Executable, "root"));
    assert_eq!(reloaded(&program), program);

    let mut binary = program.to_binary();
    binary.pop();
    assert_eq!(Program::from_binary(&binary), Err(BinaryError::Damaged));
    assert_eq!(Program::from_binary(b"\x7fELF"), Err(BinaryError::Foreign));
}

#[test]
fn objects_link_through_a_reloaded_library() {
    let callee = object("#include \"api/factor.h\"\nint twice(int x) { return FACTOR * x; }");
    let options = Options::parse("-create-library", Stage::Link).unwrap();
    let library = reloaded(&link(&[&callee], &options).program.unwrap());
    assert_eq!((callee.kind(), library.kind()), (ProgramKind::Object, ProgramKind::Library));

    let program = link(&[&object(CALLER), &library], &Options::default()).program.unwrap();
    assert_eq!((program.kind(), program.kernels().len()), (ProgramKind::Executable, 1));
    let twice_over = link(&[&callee, &library], &Options::default());
    assert!(twice_over.program.is_none() && twice_over.log.contains("defined more than once"));
}

#[test]
fn an_executable_needs_every_function_and_no_recursion() {
    for (text, fault) in [
        (CALLER.to_owned(), "never defined"),
        (format!("{CALLER} int twice(int x) {{ return x ? 2 + twice(x - 1) : 0; }}"), "recursi"),
    ] {
        let Outcome { program, log } = built(&text, "");
        assert!(program.is_none() && log.contains(":2:") && log.contains(fault), "{log}");
    }
}

#[test]
fn the_language_decides_the_extension_macros() {
    let source = Source::new(b"#ifndef cl_khr_fp64\n#error no doubles\n#endif\n");
    let log = |language| build(&source, &Options::default(), &language).log;
    assert_eq!(log(Language::FULL), "");
    assert!(log(Language { extensions: &[], features: &[] }).contains("no doubles"));
}

#[test]
fn a_tree_of_calls_that_all_reach_a_barrier_is_refused_by_line() {
    let level = |n| format!("void f{}(void) {{ f{n}(); f{n}(); }}\n", n + 1);
    let levels: String = (0..40).map(level).collect();
    let text = format!(
        "void f0(void) {{ barrier(CLK_LOCAL_MEM_FENCE); }}\n{levels}kernel void k() {{ f40(); }}"
    );
    let Outcome { program, log } = built(&text, "");
    assert!(program.is_none());
    assert!(
        log.contains("too many calls that reach a barrier") && log.contains(":6: error"),
        "{log}"
    );
}

#[test]
fn include_next_goes_on_from_the_folder_that_holds_the_header() {
    let root = tempfile::tempdir().unwrap();
    let mut options = String::new();
    for (folder, bit) in [("first", 1), ("first/inner", 2), ("last", 4)] {
        let folder = root.path().join(folder);
        std::fs::create_dir_all(folder.join("sys")).unwrap();
        let text = format!(
            "+ {bit}\n#if __has_include_next(<sys/a.h>)\n#include_next \"sys/a.h\"\n#endif\n"
        );
        std::fs::write(folder.join("sys/a.h"), text).unwrap();
        options += &format!(" -I \"{}\"", folder.display());
    }
    for directive in ["include", "include_next"] {
        let text = format!("_Static_assert(\n#{directive} <sys/a.h>\n== 7, \"each once\");");
        assert_eq!(built(&text, &options).log, "");
    }
}
