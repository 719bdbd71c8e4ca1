//! The kernels of `tests/modules`, and objects that link with OpenCL C.

use adamant_builtins::Builtins;
use adamant_interpreter::{Geometry, Sandbox};
use adamant_ir::image::ImageDescriptor;
use adamant_ir::{ArgKind, Module, link};
use adamant_sema::{NoIncludes, SemaOptions};
use adamant_spirv::Constants;

use crate::assembler::assemble;
use crate::{build, lower};

/// Runs the kernel `k` as one group. `arguments` gives those after its output.
fn run<const N: usize>(
    module: &Module,
    items: u64,
    arguments: impl FnOnce(&mut Sandbox) -> Vec<u64>,
) -> [i32; N] {
    let mut sandbox = Sandbox::new(module);
    let all = [vec![sandbox.buffer(&vec![0; 4 * N])], arguments(&mut sandbox)].concat();
    sandbox.run("k", &all, Geometry::new(&[items], &[items])).unwrap();
    let words = sandbox.bytes(all[0]).as_chunks().0;
    std::array::from_fn(|index| i32::from_le_bytes(words[index]))
}

#[test]
fn phis_and_switches() {
    let module = build(include_str!("../modules/control.spvasm"));
    assert_eq!(run(&module, 8, |_| vec![]), [0, 2, 1, 2, 6, 5, -8, 13]);
}

#[test]
fn either_byte_order_gives_the_same() {
    let bytes = assemble(include_str!("../modules/constants.spvasm"));
    let swapped = Vec::from_iter(bytes.chunks(4).flat_map(|word| word.iter().rev().copied()));
    let lower = |bytes| lower(bytes, &Constants::new(), &SemaOptions::default()).unwrap();
    assert_eq!(lower(&bytes), lower(&swapped));
}

#[test]
fn barriers_atomics_and_collectives() {
    let module = build(include_str!("../modules/groups.spvasm"));
    let expected = (0..8).flat_map(|id| [7 - id, 28, id * (id - 1) / 2, id ^ 1]);
    assert_eq!(run::<32>(&module, 8, |_| vec![]), Vec::from_iter(expected)[..]);
    let kernel = &module.kernels[0];
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,1,1) vec_type_hint(float4)");
    assert_eq!(
        (kernel.required_local_size, kernel.required_sub_groups),
        (Some([8, 1, 1]), Some(1))
    );
}

#[test]
fn specialisation_reaches_types_and_initialisers() {
    let bytes = assemble(include_str!("../modules/constants.spvasm"));
    let module = adamant_spirv::Module::read(&bytes).unwrap();
    assert_eq!([1, 2, 3].map(|id| module.constant_size(id)), [Some(2), Some(1), None]);
    for (constants, expected) in
        [(Constants::new(), [12, 20]), ([(1, 50), (2, 9)].into(), [200, 30])]
    {
        let module = lower(&bytes, &constants, &SemaOptions::default()).unwrap();
        assert_eq!(run(&module, 1, |_| vec![]), expected);
    }
}

#[test]
fn structs_are_passed_as_copies() {
    let module = build(include_str!("../modules/calls.spvasm"));
    let bytes = [1, 0, 0, 0, 2, 0, 0, 0];
    assert_eq!(run(&module, 1, |it| vec![it.buffer(&bytes), it.buffer(&bytes)]), [2, 100, 1, 2]);
    let given = &module.kernels[0].args[1];
    assert_eq!((&*given.name, &*given.type_name), ("given", "struct Record"));
    assert_eq!(given.kind, ArgKind::Bytes { size: 8, align: 4 });
}

#[test]
fn an_image_gives_the_sign_of_its_texels() {
    let module = build(include_str!("../modules/images.spvasm"));
    for (format, texel) in [(7, -2), (10, 254)] {
        let image = |sandbox: &mut Sandbox| {
            let descriptor = ImageDescriptor {
                data: sandbox.buffer(&[1, 254]),
                row_pitch: 2,
                width: 2,
                height: 1,
                channel_order: 0x10b0,
                channel_type: 0x10d0 + format as u32,
                ..ImageDescriptor::default()
            };
            vec![sandbox.image(&descriptor)]
        };
        assert_eq!(run(&module, 1, image), [texel, 2, 1, format]);
    }
}

#[test]
fn source_can_call_a_module() {
    let exported = include_str!("../modules/calls.spvasm").replace(
        "OpEntryPoint Kernel %main \"k\"",
        "OpDecorate %change LinkageAttributes \"change\" Export",
    );
    let source = "typedef struct { char c; int i; } Record;
        Record change(Record, bool);
        kernel void k(global int *out) {
            Record before = {1, 2}, after = change(before, true);
            out[0] = before.i, out[1] = after.c, out[2] = after.i;
        }";
    let options = SemaOptions::default();
    let (caller, log) = adamant_sema::compile(source.as_bytes(), &options, &NoIncludes, &Builtins);
    let program = link::link([&caller.expect(&log), &build(&exported)]).unwrap();
    assert_eq!(run(&program, 1, |_| vec![]), [2, 1, 100]);
}
