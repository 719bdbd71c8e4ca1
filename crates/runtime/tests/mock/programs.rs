//! Programs, kernels and launches.

use adamant_runtime::device::{Argument, NdRange};

use super::*;
use crate::device::Launched;
use crate::memory::request;

impl Rig {
    fn source(&self, text: &str) -> Arc<Program> {
        Program::from_source(&self.context, text.into())
    }

    fn kernel(&self, name: &str, text: &str, options: &str) -> Arc<Kernel> {
        let program = self.source(text);
        program.build(&[], options).unwrap();
        Kernel::new(&program, name).unwrap()
    }

    fn launches(&self) -> Vec<Launched> {
        self.queue.finish().unwrap();
        self.machine.launches.lock().unwrap().clone()
    }
}

#[test]
fn a_launch_keeps_the_arguments_that_it_was_enqueued_with() {
    let rig = Rig::new();
    let kernel = rig.kernel("k", "kernel void k(global int *p, int n, local int *t) {}", "");
    let (buffer, gate) = (rig.buffer(&[0; 16]), Event::user(&rig.context));
    kernel.set_memory(0, &buffer).unwrap();
    kernel.set_value(1, &[1; 4]).unwrap();
    assert_eq!(code(rig.enqueue().task(&kernel)), CL_INVALID_KERNEL_ARGS);
    kernel.set_local(2, 1000).unwrap();
    after(&rig.queue, &[&gate]).task(&kernel).unwrap();

    let copy = kernel.duplicate().unwrap();
    kernel.set_value(1, &[2; 4]).unwrap();
    rig.enqueue().task(&kernel).unwrap();
    rig.enqueue().task(&copy).unwrap();
    drop(buffer);
    gate.set_user_status(CL_COMPLETE).unwrap();

    let launches = rig.launches();
    let numbers = Vec::from_iter(launches.iter().map(|launch| launch.arguments[1].clone()));
    assert_eq!(numbers, [1, 2, 1].map(|byte| Argument::Value([byte; 4][..].into())));
    let Argument::Pointer { address, object } = &launches[0].arguments[0] else { panic!() };
    assert_eq!(*object, *address..address + 16);
    assert_eq!(code(rig.enqueue().task(&kernel)), CL_INVALID_KERNEL_ARGS, "the buffer is gone");
    kernel.set_pointer(0, 0).unwrap();
    kernel.set_local(2, 1001).unwrap();
    assert_eq!(code(rig.enqueue().task(&kernel)), CL_OUT_OF_RESOURCES);
}

#[test]
fn an_argument_must_suit_its_parameter() {
    let rig = Rig::new();
    let kernel =
        rig.kernel("k", "kernel void k(float3 v, write_only image2d_t i, global int *p) {}", "");
    let image = |flags, image_type| rig.image(flags, request(image_type, [2; 3]), 0).unwrap();
    let plane = image(0, ImageType::Image2d);
    assert_eq!(
        [12, 16].map(|size| code(kernel.set_value(0, &[0; 16][..size]))),
        [CL_INVALID_ARG_SIZE, 0]
    );
    assert_eq!(code(kernel.set_value(3, &[0])), CL_INVALID_ARG_INDEX);
    assert_eq!(code(kernel.set_memory(1, &plane)), CL_SUCCESS);
    assert_eq!(code(kernel.set_memory(1, &image(0, ImageType::Image3d))), CL_INVALID_MEM_OBJECT);
    let read_only = image(CL_MEM_READ_ONLY, ImageType::Image2d);
    assert_eq!(code(kernel.set_memory(1, &read_only)), CL_INVALID_ARG_VALUE);
    assert_eq!(code(kernel.set_memory(2, &plane)), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(kernel.set_memory(2, &Rig::new().buffer(&[0]))), CL_INVALID_CONTEXT);
}

#[test]
fn launch_sizes_are_checked() {
    let rig = Rig::new();
    let uniform = rig.kernel("k", "kernel void k() {}", "");
    let ragged = rig.kernel("k", "kernel void k() {}", "-cl-std=CL3.0");
    let fixed =
        rig.kernel("k", "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void k() {}", "");
    let check = |kernel: &Kernel, global: &[u64], local: Option<&[u64]>| {
        code(rig.enqueue().launch(kernel, LaunchSize { offset: None, global, local }))
    };
    assert_eq!(check(&uniform, &[1; 4], None), CL_INVALID_WORK_DIMENSION);
    assert_eq!(check(&uniform, &[1 << 32; 2], None), CL_INVALID_GLOBAL_WORK_SIZE);
    assert_eq!(check(&uniform, &[10], Some(&[4])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(check(&uniform, &[10], Some(&[0])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(check(&uniform, &[16; 2], Some(&[16; 2])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(check(&uniform, &[8; 3], Some(&[1, 1, 8])), CL_INVALID_WORK_ITEM_SIZE);
    assert_eq!(check(&fixed, &[8; 2], Some(&[2, 4])), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(check(&fixed, &[8], None), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(check(&uniform, &[5, 0], None), CL_SUCCESS);
    assert_eq!(check(&ragged, &[10], Some(&[4])), CL_SUCCESS);
    assert_eq!(check(&fixed, &[8; 2], None), CL_SUCCESS);

    let range = |dimensions, global, local| NdRange {
        dimensions,
        offset: [0; 3],
        global,
        local: Some(local),
    };
    let launched = Vec::from_iter(rig.launches().into_iter().map(|launch| launch.range));
    assert_eq!(launched, [range(1, [10, 1, 1], [4, 1, 1]), range(2, [8, 8, 1], [4, 2, 1])]);
}

#[test]
fn a_failed_launch_reaches_the_context_and_the_next_read() {
    let rig = Rig::new();
    let (buffer, host) = (rig.buffer(&[0]), rig.machine.host(&[0]));
    rig.enqueue().task(&rig.kernel("faulty", "kernel void faulty() {}", "")).unwrap();
    let error = rig.enqueue().blocking(true).read_buffer(&buffer, 0, 1, host).err().unwrap();
    assert_eq!(error.to_string(), "CL_OUT_OF_RESOURCES: `faulty` faulted");
    assert_eq!(*rig.reports.lock().unwrap(), [error]);
}

#[test]
fn a_program_can_be_built_again_only_without_kernels() {
    let rig = Rig::new();
    let program = rig.source("kernel void NAME() {}");
    assert_eq!(code(Kernel::new(&program, "a")), CL_INVALID_PROGRAM_EXECUTABLE);
    assert_eq!(code(program.build(&[], "-nonsense")), CL_INVALID_BUILD_OPTIONS);
    program.build(&[], "-DNAME=a").unwrap();
    assert_eq!(code(Kernel::new(&program, "b")), CL_INVALID_KERNEL_NAME);
    let kernel = Kernel::new(&program, "a").unwrap();
    assert_eq!(code(program.build(&[], "-DNAME=b")), CL_INVALID_OPERATION);
    drop(kernel);

    assert_eq!(code(program.build(&[], "-DNAME=unloadable")), CL_BUILD_PROGRAM_FAILURE);
    let BuildReport { status, log, binary_type, .. } = program.report(&rig.device).unwrap();
    assert_eq!((status, binary_type), (CL_BUILD_ERROR, CL_PROGRAM_BINARY_TYPE_NONE));
    assert_eq!(log, "error: it cannot be loaded\n");
    assert_eq!(code(program.kernel_names()), CL_INVALID_PROGRAM_EXECUTABLE);
}

#[test]
fn linked_programs_come_back_from_their_binaries() {
    let rig = Rig::new();
    let (user, helper) =
        (rig.source("#include \"f.h\"\nkernel void k() { f(); }"), rig.source("void f() {}"));
    assert_eq!(
        code(Program::link(&rig.context, &[], "", std::slice::from_ref(&user))),
        CL_INVALID_OPERATION
    );
    user.compile(&[], "", &[("f.h".into(), rig.source("void f();"))]).unwrap();
    helper.compile(&[], "", &[]).unwrap();
    let (failed, outcome) =
        Program::link(&rig.context, &[], "", std::slice::from_ref(&user)).unwrap();
    assert_eq!(code(outcome), CL_LINK_PROGRAM_FAILURE);
    assert!(failed.report(&rig.device).unwrap().log.contains("`f`"));

    for options in ["", "-create-library"] {
        let (linked, outcome) =
            Program::link(&rig.context, &[], options, &[user.clone(), helper.clone()]).unwrap();
        outcome.unwrap();
        let bytes = linked.binaries()[0].as_ref().unwrap().bytes().to_vec();
        assert_eq!(code(Binary::parse(&bytes[1..])), CL_INVALID_BINARY);
        let binaries = vec![(rig.device.clone(), Binary::parse(&bytes).unwrap())];
        let reloaded = Program::from_binaries(&rig.context, binaries).unwrap();
        reloaded.build(&[], "").unwrap();
        assert_eq!(reloaded.kernel_names().unwrap(), ["k"]);
    }
}

#[test]
fn each_sub_device_launches_on_its_own_compute_units() {
    let rig = Rig::new();
    let too_many = rig.device.partition(&Partition::ByCounts(vec![4, 3]));
    assert_eq!(code(too_many), CL_INVALID_DEVICE_PARTITION_COUNT);
    let unequal = rig.device.partition(&Partition::ByCounts(vec![1, 5])).unwrap();
    let kernel = rig.kernel("k", "kernel void k() {}", "");
    for device in unequal[1].partition(&Partition::Equally(2)).unwrap() {
        let queue = Queue::new(&rig.context, &device, 0, Vec::new()).unwrap();
        after(&queue, &[]).blocking(true).task(&kernel).unwrap();
    }
    assert_eq!(Vec::from_iter(rig.launches().into_iter().map(|launch| launch.units)), [1..3, 3..5]);
}

#[test]
fn a_build_for_a_device_serves_its_sub_devices_and_not_the_other_way_round() {
    let rig = Rig::new();
    let mut devices = rig.device.partition(&Partition::Equally(3)).unwrap();
    devices.push(rig.device.clone());
    let context = Context::new(&devices, Vec::new(), Box::new(|_| ())).unwrap();
    for (built_for, expected) in [(2, [true; 3]), (1, [false, true, false])] {
        let program = Program::from_source(&context, "kernel void k() {}".into());
        program.build(&devices[built_for..=built_for], "").unwrap();
        let kernel = Kernel::new(&program, "k").unwrap();
        for (device, built) in devices.iter().zip(expected) {
            assert_eq!(program.report(device).unwrap().status == CL_BUILD_SUCCESS, built);
            let queue = Queue::new(&context, device, 0, Vec::new()).unwrap();
            let refusal = if built { CL_SUCCESS } else { CL_INVALID_PROGRAM_EXECUTABLE };
            assert_eq!(code(after(&queue, &[]).task(&kernel)), refusal);
        }
    }
}
