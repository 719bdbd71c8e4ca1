//! What a module tells the linker and the host.

use adamant_interpreter::{Geometry, Sandbox};
use adamant_ir::{Access, ArgKind, ImageKind, Linkage, Space, Type};
use adamant_sema::{NoIncludes, NoLibrary, SemaOptions, Version};

use crate::{build, build_with, clean, options};

#[test]
fn a_kernel_describes_its_arguments() {
    let source = "typedef struct { char c; int i; } Pair; enum mode { A };
        kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
        void k(global const unsigned *restrict a, local volatile Pair *b, Pair c, float3 d, enum mode e,
               write_only image2d_t f, sampler_t g, constant float h[]) {}";
    let module = clean(build(source, Version::V1_2));
    let kernel = &module.kernels[0];
    assert_eq!(kernel.attributes, "reqd_work_group_size(4,2,1) vec_type_hint(float4)");
    assert_eq!((kernel.required_local_size, kernel.uniform_groups), (Some([4, 2, 1]), true));
    let described = kernel
        .args
        .iter()
        .map(|arg| (&*arg.type_name, arg.kind, [arg.is_const, arg.is_restrict, arg.is_volatile]));
    let plain = [false; 3];
    assert_eq!(
        described.collect::<Vec<_>>(),
        [
            ("uint*", ArgKind::Pointer(Space::Global), [true, true, false]),
            ("Pair*", ArgKind::Pointer(Space::Local), [false, false, true]),
            ("Pair", ArgKind::Bytes { size: 8, align: 4 }, plain),
            ("float3", ArgKind::Bytes { size: 16, align: 16 }, plain),
            ("enum mode", ArgKind::Scalar(Type::I32), plain),
            ("image2d_t", ArgKind::Image(ImageKind::Image2d, Access::WriteOnly), plain),
            ("sampler_t", ArgKind::Sampler, plain),
            ("float*", ArgKind::Pointer(Space::Constant), [true, false, false]),
        ]
    );
}

#[test]
fn a_kernel_receives_structs_and_vectors_as_bytes() {
    let source = "typedef struct { char c; int i; } Pair;
        kernel void k(global int *out, Pair pair, uchar2 v) { pair.i += v.y; *out = pair.i * pair.c; }";
    let module = clean(build(source, Version::V1_2));
    let mut sandbox = Sandbox::new(&module);
    let arguments =
        [&[0; 4][..], &[2, 0, 0, 0, 10, 0, 0, 0], &[1, 3]].map(|bytes| sandbox.buffer(bytes));
    sandbox.run("k", &arguments, Geometry::new(&[1], &[1])).unwrap();
    assert_eq!(sandbox.bytes(arguments[0]), [26, 0, 0, 0]);
}

#[test]
fn only_what_can_be_called_is_lowered() {
    let source = "static void unused(void) {} inline void unneeded(void) {} void offered(void) {}
        static void own(void) {} inline void shared(void) {} void elsewhere(void);
        kernel void k() { own(); shared(); elsewhere(); }";
    for whole_program in [false, true] {
        let options = SemaOptions { whole_program, ..options(Version::V1_2) };
        let module = clean(build_with(source, &options, &NoIncludes, &NoLibrary));
        let found: Vec<_> =
            module.functions.values().map(|function| (&*function.name, function.linkage)).collect();
        let all = [
            ("offered", Linkage::Export),
            ("k", Linkage::Export),
            ("own", Linkage::Internal),
            ("shared", Linkage::Weak),
            ("elsewhere", Linkage::Import),
        ];
        assert_eq!(found, all[usize::from(whole_program)..]);
    }
}
