//! What the checker learns from the host's commands: unset buffers, copies, mappings and shared memory.

use std::fs;
use std::sync::Arc;

use adamant_cpu::{CheckedDevice, Settings};
use adamant_findings::{DEFAULT_STEPS, Findings, Kind};
use adamant_runtime::device::Device;
use adamant_runtime::{
    Context, Enqueue, Events, Kernel, LaunchSize, Memory, Platform, Program, Queue,
};
use opencl_sys::{CL_DEVICE_TYPE_CPU, CL_MAP_READ, CL_MAP_WRITE};
use tempfile::TempDir;

const BYTES: u64 = 256;

/// Its kernels take `to` and `from`.
struct Host {
    folder: TempDir,
    context: Arc<Context>,
    queue: Arc<Queue>,
}

impl Host {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let (settings, file) = (Settings::from_variables(|_| None), folder.path().join("findings"));
        let device: Arc<dyn Device> = Arc::new(CheckedDevice::new(settings, file, DEFAULT_STEPS));
        let devices = Platform::new([device], Vec::new).devices(CL_DEVICE_TYPE_CPU).unwrap();
        let context = Context::new(&devices, Vec::new(), Box::new(|_| {})).unwrap();
        let queue = Queue::new(&context, &devices[0], 0, Vec::new()).unwrap();
        Self { folder, context, queue }
    }

    fn enqueue(&self) -> Enqueue {
        self.queue.after(Events::new()).unwrap().blocking(true)
    }

    fn unset(&self) -> Arc<Memory> {
        Memory::buffer(&self.context, 0, BYTES, 0, Vec::new()).unwrap()
    }

    fn filled(&self, bytes: u64) -> Arc<Memory> {
        let buffer = self.unset();
        self.enqueue().fill_buffer(&buffer, 0, bytes, &[1]).unwrap();
        buffer
    }

    /// The findings of 64 work-items that each carry out a statement.
    fn run_with(&self, statement: &str, bind: impl FnOnce(&Kernel)) -> Vec<Kind> {
        // The line differs each time, so that no finding is a repeat.
        let file = self.folder.path().join("findings");
        let line = fs::metadata(&file).map_or(1, |file| file.len());
        let before = Findings::read(&file).unwrap().findings.len();
        let source = format!(
            "#line {line}\ntypedef struct {{ char tag; short value; }} Padded;
             kernel void k(global int *to, global Padded *from) {{
                 size_t i = get_global_id(0); global int *words = (global int *)from; {statement};
             }}"
        );
        let program = Program::from_source(&self.context, source.into());
        program.build(&[], "").unwrap();
        let kernel = Kernel::new(&program, "k").unwrap();
        bind(&kernel);
        self.enqueue()
            .launch(&kernel, LaunchSize { global: &[64], ..LaunchSize::default() })
            .unwrap();
        Findings::read(&file).unwrap().findings[before..].iter().map(|it| it.kind).collect()
    }

    fn run(&self, statement: &str, to: &Arc<Memory>, from: &Arc<Memory>) -> Vec<Kind> {
        self.run_with(statement, |kernel| {
            kernel.set_memory(0, to).unwrap();
            kernel.set_memory(1, from).unwrap();
        })
    }

    fn copy(&self, to: &Arc<Memory>, from: &Arc<Memory>) -> Vec<Kind> {
        self.run("to[i] = words[i]", to, from)
    }
}

#[test]
fn a_buffer_is_unset_until_something_writes_it() {
    let host = Host::new();
    let (to, partly) = (host.unset(), host.filled(BYTES - 2));
    assert_eq!(host.copy(&to, &host.unset()), [Kind::Uninitialized]);
    assert_eq!(host.copy(&to, &partly), [Kind::Uninitialized]);
    assert_eq!(host.copy(&to, &host.filled(BYTES)), []);
    assert_eq!(host.copy(&host.unset(), &to), []);
    assert_eq!(host.run("atomic_inc(to)", &host.unset(), &to), [Kind::Uninitialized]);
    assert_eq!(host.run("atomic_xchg(to, 1)", &host.unset(), &to), []);

    let mapped = host.unset();
    let (address, _) = host.enqueue().map_buffer(&mapped, CL_MAP_WRITE, 0, BYTES).unwrap();
    host.enqueue().unmap(&mapped, address).unwrap();
    assert_eq!(host.copy(&to, &mapped), []);
}

#[test]
fn a_copy_by_the_host_takes_unset_bytes_along() {
    let host = Host::new();
    let (target, partly) = (host.filled(BYTES), host.filled(128));
    host.enqueue().copy_buffer((&partly, 0), (&target, 128), 128).unwrap();
    assert_eq!(host.copy(&host.unset(), &target), []);
    host.enqueue().copy_buffer((&partly, 4), (&target, 128), 128).unwrap();
    assert_eq!(host.copy(&host.unset(), &target), [Kind::Uninitialized]);
    assert_eq!(host.run("if (i < 63) to[i] = words[i]", &host.unset(), &target), []);
}

#[test]
fn padding_in_a_buffer_may_be_copied() {
    let host = Host::new();
    let (to, records) = (host.unset(), host.unset());
    assert_eq!(host.run("from[i].tag = 1", &to, &records), []);
    assert_eq!(host.copy(&to, &records), [Kind::Uninitialized]);
    assert_eq!(host.run("from[i].value = 1", &to, &records), []);
    assert_eq!(host.copy(&to, &records), []);
}

#[test]
fn a_mapping_bars_writes_and_one_for_writing_bars_reads_too() {
    let host = Host::new();
    let (buffer, other) = (host.filled(BYTES), host.filled(BYTES));
    let half = buffer.sub_buffer(0, 128, 128).unwrap();
    for (flags, on_reading) in [(CL_MAP_READ, &[][..]), (CL_MAP_WRITE, &[Kind::MappedMemory])] {
        let (address, _) = host.enqueue().map_buffer(&half, flags, 0, 4).unwrap();
        assert_eq!(host.copy(&buffer, &other), [Kind::MappedMemory]);
        assert_eq!(host.copy(&other, &buffer), on_reading);
        assert_eq!(host.run("if (i != 32) to[i] = 1", &buffer, &other), []);
        host.enqueue().unmap(&half, address).unwrap();
        assert_eq!(host.copy(&buffer, &other), []);
    }
}

#[test]
fn shared_memory_is_reached_through_stored_pointers() {
    let host = Host::new();
    let [table, cells] = [0; 2].map(|_| host.context.allocate_shared(0, BYTES, 0).unwrap());
    let run = |statement, from| {
        host.run_with(statement, |kernel| {
            kernel.set_pointer(0, table).unwrap();
            kernel.set_pointer(1, from).unwrap();
        })
    };
    assert_eq!(run("if (i == 0) *(global int *global *)to = words", cells), []);
    assert_eq!(run("(*(global int *global *)to)[i] = 1", 0), []);
    assert_eq!(run("(*(global int *global *)to)[i / 2] = i", 0), [Kind::DataRace]);
    assert_eq!(run("(*(global int *global *)to)[i + (1l << 40)] = 1", 0), [Kind::OutOfBounds]);
    let mut stored = [0_u64];
    host.enqueue().svm_copy(table, stored.as_mut_ptr().expose_provenance() as u64, 8).unwrap();
    assert_eq!(stored, [cells]);
}
