//! The checker: each fault beside its nearest correct twin, and the two commands.
//!
//! In `tests/faults`, `EITHER(fault, twin)` holds the two forms. A comment `// KIND [VARIABLE]` ends
//! each line that a finding names, with `note` first if it is only that.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use adamant_findings::{FILE_VARIABLE, Finding, Findings, Kind};
use adamant_triage::generate::Program;

use crate::support::{COMMAND, Finish, Ran, Scratch, in_package};

/// The name and the parameters' names of each kernel.
fn kernels(source: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    source.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("kernel void ")?.split_once('(')?;
        let parameters = rest.split(')').next()?.split(',').filter(|&text| text != "void");
        Some((name, parameters.filter_map(|text| text.rsplit([' ', '*']).next()).collect()))
    })
}

/// A case that runs each kernel as two groups of 32, on memory that the parameters' names choose.
fn case(source: &str, options: &str, chosen: &str) -> String {
    let mut text = format!("/* adamant case 1\noptions = \"-w {options}\"\n");
    for (kernel, parameters) in kernels(source) {
        let mut args = Vec::new();
        for name in parameters {
            let memory = match name {
                "scratch" | "alias" => None,
                "image" => Some("image = \"2d\"\norder = \"r\"\ntype = \"float\"\nsize = [8, 8]"),
                "wide" => Some("type = \"int\"\nsize = 256"),
                "fixed" => Some("type = \"int\"\nsize = 64\naccess = \"read_only\""),
                "sink" => Some("type = \"int\"\nsize = 64\naccess = \"write_only\""),
                _ => Some("type = \"int\"\nsize = 64"),
            };
            memory.iter().for_each(|keys| _ = writeln!(text, "[memory.{kernel}_{name}]\n{keys}"));
            args.push(match name {
                "scratch" => "local 128".into(),
                "alias" => format!("{kernel}_out"),
                _ => format!("{kernel}_{name}"),
            });
        }
        _ = writeln!(
            text,
            "[[launch]]\nkernel = \"{kernel}\"\nglobal = 64\nlocal = 32\nargs = {args:?}"
        );
    }
    text + &format!(
        "*/\n#define EITHER(fault, twin) {chosen}\n#define ID ((int)get_global_id(0))\n\
         #define LID ((int)get_local_id(0))\n{source}"
    )
}

fn findings(ran: &Ran) -> Vec<Finding> {
    serde_json::from_str::<Findings>(&ran.out).unwrap().findings
}

fn finds_each_fault_and_passes_its_twin(name: &str, options: &str) {
    let source = fs::read_to_string(in_package(&format!("tests/faults/{name}.cl"))).unwrap();
    let scratch = Scratch::new();
    let check = |text: &str, status| {
        scratch.write("case.cl", text);
        let mut command = scratch.adamant(&["check", "--json", "case.cl"]);
        findings(&command.env("ADAMANT_THREADS", "2").exits(status))
    };
    assert_eq!(check(&case(&source, options, "twin"), 0), []);

    let text = case(&source, options, "fault");
    let comment = |line: u32| text.lines().nth(line as usize - 1)?.split_once("// ").map(|it| it.1);
    let (mut lines, mut faulty) = (BTreeSet::new(), BTreeSet::new());
    for finding in check(&text, 1) {
        let other = finding.other.as_ref().filter(|_| finding.kind == Kind::DataRace);
        for side in std::iter::once(&finding.at).chain(other) {
            let expected = comment(side.line).unwrap_or_else(|| panic!("unexpected:\n{finding}"));
            let variable = finding.variable.as_deref().unwrap_or_default();
            let found = format!("{} {variable}", finding.kind);
            let is_note = expected.starts_with("note ");
            assert!(
                found.starts_with(expected.trim_start_matches("note ")),
                "{expected}:\n{finding}"
            );
            assert!(!is_note || !finding.is_error(), "{finding}");
            if is_note || finding.is_error() {
                lines.insert(side.line);
                faulty.insert(finding.kernel.clone());
            }
        }
    }
    let marked = (1..=text.lines().count() as u32).filter(|&line| comment(line).is_some());
    let missed = marked.filter(|line| !lines.contains(line));
    let missed: Vec<_> = missed.map(|line| text.lines().nth(line as usize - 1)).collect();
    assert_eq!(missed, []);
    assert_eq!(faulty, kernels(&source).map(|kernel| kernel.0.into()).collect());
}

#[test]
fn bounds_alignment_and_rights() {
    finds_each_fault_and_passes_its_twin("memory", "");
}

#[test]
fn unset_values_and_arithmetic() {
    finds_each_fault_and_passes_its_twin("values", "");
}

#[test]
fn races_and_divergence() {
    finds_each_fault_and_passes_its_twin("races", "");
}

#[test]
fn memory_orders_sub_groups_and_generic_pointers() {
    finds_each_fault_and_passes_its_twin("modern", "-cl-std=CL3.0");
}

const RACY: &str = r#"/* adamant case 1
[headers]
"lib/least.h" = """
int least(local int *costs) {
    costs[get_local_id(0)] = min(costs[0], costs[3]);
    return costs[get_local_id(0)];
}"""
[[launch]]
kernel = "k"
global = [4, 2]
local = [4, 1]
offset = [0, 6]
args = []
[[launch]]
kernel = "k"
global = 4
args = []
*/
#include "lib/least.h"
kernel void k(void) {
    local int costs[4];
    if (least(costs))
        return;
}
"#;

#[test]
fn a_report_shows_lines_stacks_work_items_and_both_sides_once() {
    let scratch = Scratch::new();
    scratch.write("racy.cl", RACY);
    let ran = scratch.adamant(&["check", "racy.cl"]).env("ADAMANT_THREADS", "1").exits(1);
    let expected = "\
error[uninitialized]: an uninitialised value from local memory `costs` decides a branch
  work-item [0, 6] (local [0, 0] of group [0, 0]) branches
     22 | if (least(costs))
    in k at racy.cl:22:9

error[data-race]: a read and a write race at offset 0 of local memory `costs`
  work-item [1, 6] (local [1, 0] of group [0, 0]) reads
      2 | costs[get_local_id(0)] = min(costs[0], costs[3]);
    in least at lib/least.h:2:34
    in k at racy.cl:22:9
  work-item [0, 6] (local [0, 0] of group [0, 0]) writes
      2 | costs[get_local_id(0)] = min(costs[0], costs[3]);
    in least at lib/least.h:2:5
    in k at racy.cl:22:9
  help: no barrier with CLK_LOCAL_MEM_FENCE lies between them

2 errors, 0 notes
";
    assert_eq!((ran.out.as_str(), ran.err.as_str()), (expected, ""));
}

#[test]
fn endless_work_meets_the_budget() {
    let scratch = Scratch::new();
    let doubling: String =
        (1..40).map(|n| format!("void f{n}() {{ f{0}(); f{0}(); }}\n", n - 1)).collect();
    for body in [
        "for (uint i = 0; i != EITHER(1, 1000); i += 2) {}",
        "for (uint i = 0; i != EITHER(1, 10); i += 2) barrier(CLK_LOCAL_MEM_FENCE);",
        "while (atomic_or(out, ID == EITHER(64, 1)) == 0) {}",
        "EITHER(f39, f3)();",
    ] {
        let source =
            format!("void f0() {{}}\n{doubling}kernel void k(global int *out) {{ {body} }}");
        let mut command = scratch.adamant(&["check", "--json", "--steps", "300000", "case.cl"]);
        scratch.write("case.cl", case(&source, "", "twin"));
        command.env("ADAMANT_THREADS", "1").exits(0);
        scratch.write("case.cl", case(&source, "", "fault"));
        let kinds: Vec<_> =
            findings(&command.exits(1)).iter().map(|finding| finding.kind).collect();
        assert_eq!(kinds, [Kind::StepBudget], "{body}");
    }
}

#[test]
fn what_cannot_be_checked_is_trouble() {
    let scratch = Scratch::new();
    scratch.write("bare.cl", "kernel void k(void) {}");
    scratch.adamant(&["check", "bare.cl"]).exits(2).says("bare.cl has no launch");
    scratch.write("wrong.cl", case("kernel void k(void) { x; }", "", "twin"));
    scratch.adamant(&["check", "wrong.cl"]).exits(2).says("wrong.cl:12:23");
    scratch.adamant(&["exec", "--json", "true"]).exits(2).says("--check");
}

#[test]
fn any_program_is_checked_even_if_it_then_dies() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *out) {\n    out[ID + 1] = 1 / ID;\n}";
    scratch.write("case.cl", case(source, "", ""));
    let twice = format!("for i in 1 2; do '{COMMAND}' run case.cl; done; eval \"$1\"");
    let host = scratch.script("host", &twice).display().to_string();
    let exec = |options: &[&str], ending| {
        scratch.adamant(&[&["exec", "--check"], options, &["--", &host, ending]].concat())
    };
    exec(&[], "true").exits(1).says("| out[ID + 1] = 1 / ID;").says("adamant: 2 errors, 0 notes");
    exec(&["--json", "-o", "out.json"], "kill -KILL $$").exits(137);
    let saved: Findings =
        serde_json::from_slice(&fs::read(scratch.path("out.json")).unwrap()).unwrap();
    assert_eq!(saved.findings.len(), 2);
    scratch.adamant(&["exec", "--check", "--", "sh", "-c", "exit 7"]).exits(7).says("no findings");
    scratch.adamant(&["exec", "--check", "--", "no such program"]).exits(127);
}

#[test]
fn checked_cases_give_the_same_results_and_only_their_intended_faults() {
    let scratch = Scratch::new();
    let mut kinds = Vec::new();
    for entry in fs::read_dir(in_package("tests/cases")).unwrap().flatten() {
        let file = scratch.path(&format!("{}.json", entry.file_name().display()));
        scratch.adamant(&["run"]).arg(entry.path()).env(FILE_VARIABLE, &file).exits(0);
        let findings = Findings::read(&file).unwrap().findings;
        kinds.extend(
            findings.iter().map(|it| format!("{} {}", entry.file_name().display(), it.kind)),
        );
    }
    let intended = [
        "division.cl division-by-zero",
        "division.cl signed-overflow",
        "return_before_barrier.cl barrier-divergence",
    ];
    assert_eq!(BTreeSet::from_iter(kinds), intended.map(String::from).into());
}

#[test]
fn generated_kernels_have_no_finding() {
    let scratch = Scratch::new();
    for seed in 0..10 {
        scratch.write("case.cl", Program::generate(seed).case().to_text());
        scratch.adamant(&["check", "case.cl"]).exits(0).says("no findings");
    }
}
