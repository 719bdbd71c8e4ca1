//! The runtime's rules and scheduling, on a mock device.

mod device;
mod gpus;
mod memory;
mod programs;
mod scheduling;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use adamant_runtime::device::Device;
use adamant_runtime::*;
use opencl_sys::*;

use crate::device::{Machine, MockDevice};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Rig {
    machine: Arc<Machine>,
    device: Arc<LogicalDevice>,
    context: Arc<Context>,
    queue: Arc<Queue>,
    reports: Arc<Mutex<Vec<Error>>>,
}

impl Rig {
    fn new() -> Self {
        let machine = Arc::<Machine>::default();
        let platform = Platform::new(
            [Arc::new(MockDevice::new(machine.clone())) as Arc<dyn Device>],
            Vec::new,
        );
        let devices = platform.devices(CL_DEVICE_TYPE_DEFAULT).unwrap();
        let reports = Arc::<Mutex<Vec<Error>>>::default();
        let heard = reports.clone();
        let reporter = Box::new(move |error: &Error| heard.lock().unwrap().push(error.clone()));
        let context = Context::new(&devices, Vec::new(), reporter).unwrap();
        let queue = Queue::new(&context, &devices[0], 0, Vec::new()).unwrap();
        Self { machine, device: devices[0].clone(), context, queue, reports }
    }

    fn queue(&self, properties: cl_command_queue_properties) -> Arc<Queue> {
        Queue::new(&self.context, &self.device, properties, Vec::new()).unwrap()
    }

    fn enqueue(&self) -> Enqueue {
        after(&self.queue, &[])
    }

    fn buffer(&self, bytes: &[u8]) -> Arc<Memory> {
        let (size, host) = (bytes.len() as u64, self.machine.host(bytes));
        Memory::buffer(&self.context, CL_MEM_COPY_HOST_PTR, size, host, Vec::new()).unwrap()
    }

    fn read(&self, buffer: &Arc<Memory>) -> Vec<u8> {
        let host = self.machine.host(&vec![0; buffer.size as usize]);
        self.enqueue().blocking(true).read_buffer(buffer, 0, buffer.size, host).unwrap();
        self.machine.bytes(host, buffer.size)
    }
}

fn after(queue: &Arc<Queue>, events: &[&Arc<Event>]) -> Enqueue {
    queue.after(events.iter().map(|&event| event.clone()).collect()).unwrap()
}

fn code<T>(result: Result<T>) -> cl_int {
    result.map_or_else(|error| error.code, |_| CL_SUCCESS)
}

/// Waits for another thread without calling the runtime.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}
