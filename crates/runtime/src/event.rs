//! Events: the status of a command, and whoever wants to know it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::{Duration, Instant};

use opencl_sys::*;
use smallvec::SmallVec;

use crate::object::Header;
use crate::queue::{Progress, Schedule, Ticket};
use crate::sync::{Condvar, Mutex};
use crate::{Context, Queue, Result, ensure, error, now};

/// How long a waiter watches another thread's work before it sleeps: about the cost of waking up.
const SPIN: Duration = Duration::from_micros(20);

/// A waiter watches a GPU without a break for this long. After that, a pause adds under 1%.
const WATCH: Duration = Duration::from_millis(20);
const PAUSE: Duration = Duration::from_micros(100);

/// How soon a sleeping waiter looks for work again, in case a queue's thread could not be started.
const RETRY: Duration = Duration::from_secs(1);

pub type Events = SmallVec<[Arc<Event>; 2]>;

#[repr(C)]
pub struct Event {
    pub header: Header,
    origin: Origin,
    pub command_type: cl_command_type,
    /// It only falls, and changes only while `listeners` is locked.
    status: AtomicI32,
    profile: Option<Profile>,
    listeners: Mutex<Listeners>,
    finished: Condvar,
}

enum Origin {
    Command(Arc<Queue>, Ticket),
    User(Arc<Context>),
}

struct Profile {
    queued: u64,
    started: AtomicU64,
    ended: AtomicU64,
}

/// Readings of [`now`]. A command is submitted as soon as it is queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamps {
    pub queued: u64,
    pub started: u64,
    pub ended: u64,
}

#[derive(Default)]
struct Listeners {
    callbacks: Vec<Callback>,
    dependents: Vec<(Arc<Schedule>, Ticket)>,
    has_sleepers: bool,
}

struct Callback {
    trigger: cl_int,
    call: Box<dyn FnOnce(cl_int) + Send>,
}

impl Callback {
    fn fire(self, status: cl_int) {
        (self.call)(if status < 0 { status } else { self.trigger });
    }
}

impl Event {
    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Self::new(Origin::User(context.clone()), CL_COMMAND_USER, None)
    }

    pub(crate) fn of_command(
        queue: Arc<Queue>,
        ticket: Ticket,
        kind: cl_command_type,
    ) -> Arc<Self> {
        let profile = (queue.properties() & CL_QUEUE_PROFILING_ENABLE != 0).then(|| Profile {
            queued: now(),
            started: 0.into(),
            ended: 0.into(),
        });
        Self::new(Origin::Command(queue, ticket), kind, profile)
    }

    fn new(origin: Origin, command_type: cl_command_type, profile: Option<Profile>) -> Arc<Self> {
        let (listeners, finished) = Default::default();
        let (header, status) = (Header::new(), CL_SUBMITTED.into());
        Arc::new(Self { header, origin, command_type, status, profile, listeners, finished })
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::Command(queue, _) => &queue.context,
            Origin::User(context) => context,
        }
    }

    /// The queue of its command, and the command's place there; none for a user event.
    pub(crate) fn command(&self) -> Option<(&Arc<Queue>, Ticket)> {
        match &self.origin {
            Origin::Command(queue, ticket) => Some((queue, *ticket)),
            Origin::User(_) => None,
        }
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        self.command().map(|(queue, _)| queue)
    }

    /// An execution status, or a negative error code.
    pub fn status(&self) -> cl_int {
        self.status.load(Acquire)
    }

    /// The status, for an application that is watching it rather than waiting.
    pub fn poll(&self) -> cl_int {
        let status = self.status();
        if let Some(queue) = self.queue().filter(|_| status > CL_COMPLETE) {
            queue.flush();
        }
        status
    }

    /// Whether it has completed or failed.
    pub(crate) fn is_finished(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn timestamps(&self) -> Result<Timestamps> {
        let Some(Profile { queued, started, ended }) = &self.profile else {
            return Err(error!(
                CL_PROFILING_INFO_NOT_AVAILABLE,
                "it is not from a profiling queue"
            ));
        };
        let complete = self.status() == CL_COMPLETE;
        ensure!(complete, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        Ok(Timestamps {
            queued: *queued,
            started: started.load(Relaxed),
            ended: ended.load(Relaxed),
        })
    }

    /// Calls `call` once the status has reached `trigger`, with that status or an error code. It
    /// runs on the thread that changes the status, or at once if that has already happened.
    pub fn on_status(&self, trigger: cl_int, call: impl FnOnce(cl_int) + Send + 'static) -> Result {
        let valid = matches!(trigger, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(valid, CL_INVALID_VALUE, "status {trigger} cannot have a callback");
        let callback = Callback { trigger, call: Box::new(call) };
        let mut listeners = self.listeners.lock();
        let status = self.status();
        if status <= trigger {
            drop(listeners);
            callback.fire(status);
        } else {
            listeners.callbacks.push(callback);
            drop(listeners);
            if let Some(queue) = self.queue() {
                queue.flush();
            }
        }
        Ok(())
    }

    pub fn set_user_status(&self, status: cl_int) -> Result {
        ensure!(self.command().is_none(), CL_INVALID_EVENT, "it is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "{status} is not CL_COMPLETE or an error");
        ensure!(self.advance(status), CL_INVALID_OPERATION, "the status has already been set");
        Ok(())
    }

    /// Waits until all have finished, and fails if any of them did.
    pub fn wait_for_all(events: &[Arc<Self>]) -> Result {
        ensure!(!events.is_empty(), CL_INVALID_VALUE, "there are no events to wait for");
        for event in events {
            events[0].context().check_same(event.context(), "an event")?;
        }
        events.iter().for_each(Self::wait);
        // Every outcome is taken, so that no queue reports one of these failures again.
        events.iter().map(|event| event.outcome()).fold(Ok(()), Result::and)
    }

    /// What a finished event has to tell a waiter.
    pub(crate) fn outcome(&self) -> Result {
        let status = self.status();
        if status == CL_COMPLETE {
            return Ok(());
        }
        let failure = self
            .command()
            .and_then(|(queue, ticket)| queue.schedule.take_failure(|failed| failed == ticket));
        let reason = failure.map_or(format!("its status is {status}").into(), |error| error.reason);
        Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event failed: {reason}"))
    }

    /// Returns once it has finished. Meanwhile this thread runs the commands that lead up to it, in
    /// whichever queues they are, unless another thread is doing so.
    pub(crate) fn wait(self: &Arc<Self>) {
        let (mut prerequisites, mut watching) = (Vec::new(), None);
        while !self.is_finished() {
            let goal: &Arc<Self> = prerequisites.last().unwrap_or(self);
            if goal.is_finished() {
                prerequisites.pop();
                continue;
            }
            match goal.command().map(|(queue, ticket)| queue.schedule.work_towards(goal, ticket)) {
                Some(Progress::Finished) => {}
                Some(Progress::Needs(event)) => prerequisites.push(event),
                Some(Progress::Underway) => {
                    match watching.get_or_insert_with(Instant::now).elapsed() {
                        time if time < SPIN => std::hint::spin_loop(),
                        time if time < WATCH => std::thread::yield_now(),
                        _ => std::thread::sleep(PAUSE),
                    }
                }
                Some(Progress::InOtherHands) | None => goal.sleep(),
            }
        }
    }

    fn sleep(&self) {
        let start = Instant::now();
        while !self.is_finished() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        let mut listeners = self.listeners.lock();
        if !self.is_finished() {
            listeners.has_sleepers = true;
            drop(self.finished.wait_at_most(listeners, RETRY));
        }
    }

    /// Asks that a command be told when this event finishes. False if it already has.
    pub(crate) fn add_dependent(&self, schedule: &Arc<Schedule>, ticket: Ticket) -> bool {
        let mut listeners = self.listeners.lock();
        let pending = !self.is_finished();
        if pending {
            listeners.dependents.push((schedule.clone(), ticket));
        }
        pending
    }

    /// Moves on to a later status and tells the listeners. False if it had already finished.
    pub(crate) fn advance(&self, status: cl_int) -> bool {
        if let Some(Profile { started, ended, .. }) = &self.profile {
            if status <= CL_COMPLETE { ended } else { started }.store(now(), Relaxed);
        }
        self.change_status(status)
    }

    pub(crate) fn is_profiled(&self) -> bool {
        self.profile.is_some()
    }

    pub(crate) fn set_times(&self, started: u64, ended: u64) {
        if let Some(profile) = &self.profile {
            profile.started.store(started, Relaxed);
            profile.ended.store(ended, Relaxed);
        }
    }

    /// [`advance`](Self::advance), without reading the clock.
    pub(crate) fn change_status(&self, status: cl_int) -> bool {
        let finishing = status <= CL_COMPLETE;
        let mut listeners = self.listeners.lock();
        if self.is_finished() {
            return false;
        }
        self.status.store(status, Release);
        if listeners.callbacks.is_empty()
            && listeners.dependents.is_empty()
            && !listeners.has_sleepers
        {
            return true;
        }
        let due = if finishing {
            std::mem::take(&mut *listeners)
        } else {
            let reached = listeners.callbacks.extract_if(.., |callback| status <= callback.trigger);
            Listeners { callbacks: reached.collect(), ..Listeners::default() }
        };
        drop(listeners);

        if due.has_sleepers {
            self.finished.notify_all();
        }
        for (schedule, ticket) in due.dependents {
            schedule.satisfy(ticket);
        }
        due.callbacks.into_iter().for_each(|callback| callback.fire(status));
        true
    }
}
