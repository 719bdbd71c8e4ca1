//! `record`, and `triage` of a program. The programs are reproducers, which open the loader at run time.

use std::fs;

use adamant_triage::case::{Argument, Contents};
use adamant_triage::dossier::reproducer;
use adamant_triage::recording::Index;
use adamant_triage::{Case, Runner, Target};

use crate::reporting::case;
use crate::support::{COMMAND, Finish, Scratch, in_package, library};

fn host(scratch: &Scratch, case: &Case) {
    scratch.write("host.c", reproducer(case, ""));
    case.headers
        .iter()
        .for_each(|(name, text)| _ = scratch.write(&format!("include/{name}"), text));
    scratch.compile("host");
}

fn cases(scratch: &Scratch) -> Vec<Case> {
    let index = Index::read(&scratch.path("out")).unwrap();
    let read = |file| Case::read(scratch.read(&format!("out/{file}")).as_bytes()).unwrap();
    index.cases.into_iter().map(|entry| read(entry.file)).collect()
}

#[test]
fn a_recorded_launch_gives_what_it_gave_in_the_program() {
    let (runner, target) = (Runner::new(COMMAND.into()), Target::adamant("baseline").unwrap());
    let target = target.loading(library().as_os_str());
    for name in ["images", "aliased_buffers", "arguments", "printf_and_headers"] {
        let scratch = Scratch::new();
        let original =
            Case::read(&fs::read(in_package(&format!("tests/cases/{name}.cl"))).unwrap()).unwrap();
        host(&scratch, &Case { expect_output: None, ..original.clone() });
        scratch
            .adamant(&["record", "-o", "out", "--platform", "baseline", "--", "./host"])
            .exits(0)
            .says("PASS");

        let recorded = cases(&scratch);
        assert_eq!(recorded.len(), 1 + original.launches.len(), "{name}");
        let last = recorded.last().unwrap();
        let [before, after] =
            [&original, last].map(|it| runner.run(it.to_text().as_bytes(), &target).unwrap());
        assert_eq!(after.output.len(), before.output.len(), "{name}");
        for pair in original.launches.last().unwrap().args.iter().zip(&last.launches[0].args) {
            match pair {
                (Argument::Memory(old), Argument::Memory(new)) => {
                    assert_eq!(
                        before.results().unwrap().memory[old],
                        after.results().unwrap().memory[new]
                    );
                }
                (old, new) if old.bytes().is_some() => assert_eq!(old.bytes(), new.bytes()),
                (old, new) => assert_eq!(old, new),
            }
        }
    }
}

#[test]
fn a_build_is_saved_with_its_headers_before_it_crashes() {
    let scratch = Scratch::new();
    let header = scratch.write(
        "far/loop.h",
        "#define FOREVER for (;;)\n#ifdef OTHER\n#include \"other.h\"\n#endif\n",
    );
    scratch.write("far/other.h", "// for another vendor\n");
    let source = format!(
        "#define NAME {header:?}\n#include NAME\nkernel void k() {{ FOREVER rotate(1, 2); }} // for\n"
    );
    host(&scratch, &Case { source, ..Case::default() });
    scratch
        .adamant(&["record", "-o", "out", "--platform", scratch.faulty(), "--", "./host"])
        .exits(134)
        .says("SIGABRT");
    fs::remove_dir_all(scratch.path("far")).unwrap();
    assert_eq!(Vec::from_iter(cases(&scratch)[0].headers.keys()), ["loop.h", "other.h"]);
    scratch.adamant(&["run", "out/0001-build.cl"]).exits(0);
}

#[test]
fn repeats_are_merged_and_the_size_is_bounded() {
    let scratch = Scratch::new();
    let mut program = Case::read(case("int", "x[i] = min(x[i] + 1, 2);").as_bytes()).unwrap();
    program.memory.get_mut("x").unwrap().contents = Contents::Own(Default::default());
    program.launches = vec![program.launches[0].clone(); 100];
    host(&scratch, &program);
    let record = |more: &[&str]| {
        _ = fs::remove_dir_all(scratch.path("out"));
        scratch.adamant(&["record", "-o", "out", "--platform", "baseline"]).args(more).exits(0)
    };
    record(&["--", "sh", "-c", "./host; ./host; sleep 600 &"])
        .says("1 builds and 3 launches")
        .says("6 repeats")
        .says("192 were left out");
    assert_eq!(scratch.survivors(), [""; 0]);
    record(&["--max-size", "500", "--", "./host"])
        .says("1 builds and 1 launches")
        .says("--max-size");
    scratch.adamant(&["record", "-o", "out", "--", "./host"]).exits(2).says("not empty");
    scratch
        .adamant(&["record", "-o", "new", "--", "./absent"])
        .exits(2)
        .says("cannot run ./absent");
}

#[test]
fn triage_finds_the_first_launch_that_goes_wrong() {
    let scratch = Scratch::new();
    let mut program = Case::read(case("int", "x[i] += 1;").as_bytes()).unwrap();
    program.source += "kernel void high(global int *x) { x[0] = mul_hi(x[0], 5); }\n";
    program.launches = vec![program.launches[0].clone(); 3];
    (program.launches[1].kernel, program.launches[1].global, program.launches[1].local) =
        ("high".into(), vec![1], None);
    host(&scratch, &program);
    let triage = |platform, output| {
        scratch.adamant(&["triage", "--platform", platform, "-o", output, "--", "./host"])
    };
    triage(scratch.faulty(), "out")
        .exits(1)
        .says("recorded launch 2, of the kernel high")
        .says("Brittle is at fault");
    assert_eq!(scratch.read("out/original.cl"), program.source);
    triage("baseline", "none").exits(0).says("None of the 3 recorded launches goes wrong");
}
