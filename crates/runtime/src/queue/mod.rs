//! Command queues.

mod command;
mod engine;
mod schedule;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::*;

pub(crate) use self::command::{Action, Objects};
use self::command::{Scope, Work};
pub(crate) use self::schedule::{Progress, Schedule, Ticket};
use crate::memory::{Need, Place, Usage};
use crate::object::Header;
use crate::{Context, Event, Events, LogicalDevice, Memory, Result, ensure};

#[repr(C)]
pub struct Queue {
    pub header: Header,
    pub context: Arc<Context>,
    pub device: Arc<LogicalDevice>,
    /// The property list that it was made with, kept for queries.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    pub(crate) place: Place,
    pub(crate) schedule: Arc<Schedule>,
}

impl Queue {
    pub const SUPPORTED_PROPERTIES: cl_command_queue_properties =
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    pub fn new(
        context: &Arc<Context>,
        device: &Arc<LogicalDevice>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        context.check_device(device)?;
        check_properties(properties)?;
        Ok(Arc::new(Self {
            header: Header::new(),
            context: context.clone(),
            device: device.clone(),
            property_list,
            properties: properties.into(),
            place: context.place_of(device),
            schedule: Schedule::new(device.open_stream()?, is_in_order(properties)),
        }))
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Switches properties on or off, and gives the old ones.
    pub fn set_properties(
        self: &Arc<Self>,
        changed: cl_command_queue_properties,
        enable: bool,
    ) -> Result<cl_command_queue_properties> {
        check_properties(changed)?;
        let old = self.properties();
        let new = if enable { old | changed } else { old & !changed };
        if is_in_order(new) != is_in_order(old) {
            self.finish()?;
            self.schedule.set_in_order(is_in_order(new));
        }
        self.properties.store(new, Relaxed);
        Ok(old)
    }

    /// Begins a command that is to run after these events.
    pub fn after(self: &Arc<Self>, mut wait_list: Events) -> Result<Enqueue> {
        for event in &wait_list {
            self.context.check_same(event.context(), "an event in the wait list")?;
        }
        wait_list.retain(|event| event.status() != CL_COMPLETE);
        Ok(Enqueue { queue: self.clone(), wait_list, blocking: false, needs: Vec::new() })
    }

    /// Commands run without this, but it starts them sooner.
    pub fn flush(&self) {
        self.schedule.hurry();
    }

    /// Waits for every command so far. If the device failed one, and the application has not yet
    /// been told through a wait or a blocking call, that is the error.
    pub fn finish(self: &Arc<Self>) -> Result {
        if self.schedule.is_idle() {
            return self.schedule.take_failure(|_| true).map_or(Ok(()), Err);
        }
        self.after(Events::new())?.blocking(true).marker(true).map(drop)
    }
}

impl Drop for Queue {
    /// No command is left by now, since each keeps its queue alive.
    fn drop(&mut self) {
        self.schedule.close();
    }
}

fn is_in_order(properties: cl_command_queue_properties) -> bool {
    properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

fn check_properties(properties: cl_command_queue_properties) -> Result {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let unknown = properties & !(Queue::SUPPORTED_PROPERTIES | on_device);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a queue property");
    let on_host = properties & on_device == 0;
    ensure!(on_host, CL_INVALID_QUEUE_PROPERTIES, "queues on the device are not supported");
    Ok(())
}

/// A command in the making. Each kind of command is a method, beside the object that it concerns.
pub struct Enqueue {
    pub(crate) queue: Arc<Queue>,
    wait_list: Events,
    blocking: bool,
    pub(crate) needs: Vec<Need>,
}

impl Enqueue {
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// Whether to return only once the command has finished.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// With `after_all`, it also waits for every earlier command of the queue.
    pub fn marker(self, after_all: bool) -> Result<Arc<Event>> {
        let scope = Scope { follows_earlier: after_all, holds_later: false };
        self.submit_work(Work::ordering(CL_COMMAND_MARKER, scope))
    }

    /// A [`marker`](Self::marker) that every later command of the queue waits for.
    pub fn barrier(self, after_all: bool) -> Result<Arc<Event>> {
        let scope = Scope { follows_earlier: after_all, holds_later: true };
        self.submit_work(Work::ordering(CL_COMMAND_BARRIER, scope))
    }

    /// Runs a function on the host. `prepare` is given the address of each buffer.
    pub fn native_kernel<F: FnOnce() + Send + 'static>(
        mut self,
        buffers: &[Arc<Memory>],
        prepare: impl FnOnce(Vec<u64>) -> F,
    ) -> Result<Arc<Event>> {
        let is_cpu = self.queue.device.device_type() == CL_DEVICE_TYPE_CPU;
        ensure!(is_cpu, CL_INVALID_OPERATION, "only a CPU device runs native kernels");
        buffers.iter().try_for_each(|buffer| self.check_buffer(buffer))?;
        let addresses = buffers.iter().map(|it| self.reach(it, it.addresses(), Usage::Update));
        let function = prepare(addresses.collect::<Result<_>>()?);
        self.submit(CL_COMMAND_NATIVE_KERNEL, Action::Host(Box::new(function)), buffers.into())
    }

    /// `objects` are kept alive until the action is done.
    pub(crate) fn submit(
        mut self,
        kind: cl_command_type,
        action: Action,
        objects: Objects,
    ) -> Result<Arc<Event>> {
        let needs = std::mem::take(&mut self.needs);
        self.submit_work(Work { kind, action, _objects: objects, needs, scope: Scope::default() })
    }

    fn submit_work(self, work: Work) -> Result<Arc<Event>> {
        let Self { queue, wait_list, blocking, .. } = self;
        let (event, ticket) = queue.schedule.submit(&queue, work, wait_list, blocking);
        if blocking {
            event.wait();
            // Data that a failed kernel should have written must not pass for a result.
            queue.schedule.take_failure(|failed| failed <= ticket).map_or(Ok(()), Err)?;
            event.outcome()?;
        }
        Ok(event)
    }
}
