//! Contexts with GPUs: bytes that move, and streams that only start their work.

use std::sync::atomic::Ordering::SeqCst;

use super::*;

/// A queue for a CPU and for each of two GPUs, in one context.
fn rigs() -> [Rig; 3] {
    let machine = Arc::<Machine>::default();
    let kinds = [MockDevice::new, MockDevice::gpu, MockDevice::gpu];
    let drivers = kinds.map(|new| Arc::new(new(machine.clone())) as Arc<dyn Device>);
    let devices = Platform::new(drivers, Vec::new).devices(CL_DEVICE_TYPE_ALL).unwrap();
    let context = Context::new(&devices, Vec::new(), Box::new(|_| {})).unwrap();
    [0, 1, 2].map(|index| Rig {
        machine: machine.clone(),
        device: devices[index].clone(),
        context: context.clone(),
        queue: Queue::new(&context, &devices[index], 0, Vec::new()).unwrap(),
        reports: Arc::default(),
    })
}

#[test]
fn every_device_sees_the_last_write_to_each_byte() {
    let (rigs, mut random, mut expected) = (rigs(), fastrand::Rng::with_seed(7), vec![1; 256]);
    let whole = rigs[0].buffer(&expected);
    let back = whole.sub_buffer(0, 128, 128).unwrap();
    for value in 0..=255 {
        let (rig, (buffer, origin)) =
            (&rigs[random.usize(..3)], [(&whole, 0), (&back, 128)][random.usize(..2)]);
        let start = random.u64(..buffer.size);
        let size = random.u64(1..=buffer.size - start);
        let bytes = &mut expected[(origin + start) as usize..][..size as usize];
        let enqueue = || rig.enqueue().blocking(true);
        match random.u8(..4) {
            0 => assert_eq!(rig.read(&whole), expected),
            1 => drop(enqueue().migrate(std::slice::from_ref(buffer), 0).unwrap()),
            2 => {
                enqueue().fill_buffer(buffer, start, size, &[value]).unwrap();
                bytes.fill(value);
            }
            _ => {
                let (address, _) = enqueue().map_buffer(buffer, CL_MAP_WRITE, start, size).unwrap();
                assert_eq!(rig.machine.bytes(address, size), bytes);
                bytes[0] = value;
                rig.machine.write(address, &[value]);
                enqueue().unmap(buffer, address).unwrap();
            }
        }
    }
}

#[test]
fn only_stale_bytes_move() {
    let [cpu, first, second] = rigs();
    let buffer = cpu.buffer(&[1; 256]);
    let moved = |work: &dyn Fn() -> Result<Arc<Event>>| {
        let before = cpu.machine.bytes_copied.load(SeqCst);
        work().unwrap();
        cpu.machine.bytes_copied.load(SeqCst) - before
    };
    let migrate =
        |rig: &Rig| rig.enqueue().blocking(true).migrate(std::slice::from_ref(&buffer), 0);
    assert_eq!(moved(&|| migrate(&first)), 256);
    assert_eq!(moved(&|| migrate(&first)), 0);
    assert_eq!(moved(&|| second.enqueue().blocking(true).fill_buffer(&buffer, 8, 16, &[2])), 0);
    assert_eq!(moved(&|| migrate(&first)), 16);
    assert_eq!(moved(&|| migrate(&second)), 240);
}

#[test]
fn a_command_holds_its_objects_until_the_device_is_done() {
    let [_, gpu, _] = rigs();
    gpu.machine.is_paused.store(true, SeqCst);
    let buffer = Memory::buffer(&gpu.context, 0, 8, 0, Vec::new()).unwrap();
    let [first, second] =
        [1, 2].map(|value| gpu.enqueue().fill_buffer(&buffer, 0, 8, &[value]).unwrap());
    drop(buffer);
    eventually(|| first.poll() == CL_RUNNING);
    assert_eq!((second.poll(), gpu.machine.live_allocations.load(SeqCst)), (CL_SUBMITTED, 2));

    gpu.machine.is_paused.store(false, SeqCst);
    eventually(|| second.status() == CL_COMPLETE);
    assert_eq!((first.status(), gpu.machine.live_allocations.load(SeqCst)), (CL_COMPLETE, 0));
}

#[test]
fn a_failure_that_shows_later_fails_all_that_is_underway() {
    let [cpu, gpu, _] = rigs();
    let buffer = cpu.buffer(&[0; 8]);
    gpu.machine.has_faulted.store(true, SeqCst);
    let failed = gpu.enqueue().fill_buffer(&buffer, 0, 8, &[1]).unwrap();
    let dependent = after(&cpu.queue, &[&failed]).marker(false).unwrap();
    assert_eq!(code(gpu.queue.finish()), CL_OUT_OF_RESOURCES);
    assert_eq!(failed.status(), CL_OUT_OF_RESOURCES);
    assert_eq!(
        code(Event::wait_for_all(&[dependent])),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    );
}
