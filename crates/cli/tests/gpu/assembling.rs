//! The PTX of the test kernels, as NVIDIA's own assembler sees it.

use std::fs;

use adamant_compiler::gpu::{GpuKernel, Sm, ptx};
use adamant_compiler::{Header, Language, Options, Source, Stage, build};
use adamant_passes::gpu::{Coarsening, GpuVariant};
use adamant_passes::variant::Variant;
use adamant_ptx::Assembler;
use adamant_triage::Case;
use adamant_triage::generate::Program;

use crate::support::{Finish, Scratch, in_package};
use crate::{Tests, tests};

pub const TESTS: Tests = tests![
    every_case_assembles,
    generated_kernels_assemble,
    a_kernel_may_have_a_name_that_ptx_uses,
    analyze_gives_registers_and_sees_spills,
];

/// The general code for the oldest chip, and for a new one that and some coarsened code.
fn assemble(case: Case) {
    let header = |(path, text): (String, String)| Header { path, bytes: text.into_bytes() };
    let headers: Vec<_> = case.headers.into_iter().map(header).collect();
    let source = Source { headers: &headers, ..Source::new(case.source.as_bytes()) };
    let options = Options::parse(&case.options, Stage::Build).unwrap();
    let Some(program) = build(&source, &options, &Language::FULL).program else {
        return assert!(case.launches.is_empty(), "{}", case.about);
    };
    let (assembler, _) = Assembler::find().unwrap();
    for kernel in GpuKernel::all_of(&program).unwrap().0 {
        let general = kernel.general();
        let coarsened = GpuVariant {
            facts: Variant {
                local_size: Some([128, 1, 1]),
                small_ids: true,
                distinct_objects: true,
                ..Variant::default()
            },
            buffer_zeros: 4,
            object_bits: Some(30),
            no_offset: true,
            coarsening: Some(Coarsening { axis: 0, items: 4, adjacent: true }),
            ..general.clone()
        };
        for (variant, chip) in [(&general, "sm_75"), (&coarsened, "sm_90")] {
            let chip: Sm = chip.parse().unwrap();
            if let Some(text) = ptx(&[(&kernel, variant)], chip).unwrap() {
                let usage = assembler
                    .assemble(&text, chip)
                    .unwrap_or_else(|it| panic!("{it}\n{text}"))
                    .usage();
                assert!(usage.unwrap().registers > 0);
            }
        }
    }
}

fn every_case_assembles() {
    let folders = ["tests/cases", "../../examples"].map(|it| fs::read_dir(in_package(it)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in files.filter(|path| path.extension().is_some_and(|it| it == "cl")) {
        assemble(Case::read(&fs::read(path).unwrap()).unwrap());
    }
}

fn generated_kernels_assemble() {
    (0..20).for_each(|seed| assemble(Program::generate(seed).case()));
}

fn a_kernel_may_have_a_name_that_ptx_uses() {
    let names = ["add", "ret", "_", "WARP_SZ", "A7", "function_name", "inlined_at", "sm_90", "__x"];
    let source = names.map(|name| format!("kernel void {name}(global int *p) {{ *p = 1; }}\n"));
    let scratch = Scratch::new();
    scratch.write("names.cl", source.concat());
    let text =
        scratch.adamant(&["build", "names.cl", "--emit", "ptx"]).exits(0).says(".entry add(").out;
    assert!(Assembler::find().unwrap().0.assemble(&text, Sm::NEWEST_PTX).is_ok());
}

fn analyze_gives_registers_and_sees_spills() {
    let scratch = Scratch::new();
    let figures = |vectors: usize| {
        let each = |line: fn(usize, usize) -> String| {
            (0..vectors).map(|it| line(it, (it + 1) % vectors)).collect::<String>()
        };
        let source = format!(
            "kernel void k(global float16 *p, int n) {{ {} while (n--) {{ {} }} {} }}",
            each(|this, _| format!("float16 v{this} = p[{this} + get_global_id(0)];")),
            each(|this, next| format!("v{this} *= v{next};")),
            each(|this, _| format!("p[{this}] = v{this};")),
        );
        scratch.write("k.cl", source);
        let report =
            scratch.adamant(&["analyze", "k.cl", "--target", "sm_90", "--json"]).exits(0).json();
        ["vector_registers", "spills", "occupancy"]
            .map(|name| report["rows"][0][name].as_u64().unwrap())
    };
    let ([few, none, many_warps], [all, spills, few_warps]) = (figures(2), figures(18));
    assert!((32..128).contains(&few) && none == 0 && many_warps >= 4, "{few} {none} {many_warps}");
    assert!(all == 255 && spills > 0 && few_warps == 2, "{all} {spills} {few_warps}");
}
