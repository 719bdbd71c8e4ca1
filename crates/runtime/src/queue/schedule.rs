//! Which command of a queue runs next, and on which thread.
//!
//! A command that has nothing left to wait for stands in the *line*; any other is *parked*. The line
//! runs first in, first out, one command at a time, on whichever thread holds the stream.
//!
//! Handing a command to another thread and back costs far more than a small kernel, so a thread that
//! waits takes the stream itself. The queue's own thread, the *worker*, is there for commands that
//! nobody waits for. While the queue is in use it naps, so that submitting needs no system call, and
//! takes over a line that has not moved for a whole nap. When the queue falls quiet it sleeps.
//!
//! A pipelined stream only starts commands. Whoever runs the line also looks at how far it has got,
//! and then gives it back, so a waiter watches for the end itself and the worker does once a nap.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::Queue;
use super::command::Work;
use super::engine::{Command, Engine};
use crate::device::Stream;
use crate::sync::{Condvar, Guard, Mutex};
use crate::{Error, Event, Events};

const NAP: Duration = Duration::from_micros(100);

/// A first launch is compiled by whoever runs it, and a thread that is already warm does so sooner.
const FIRST_NAP: Duration = Duration::from_millis(1);

/// A line that never empties still has its events finished.
const STARTS_BETWEEN_LOOKS: u64 = 64;

const QUIET_NAPS_BEFORE_SLEEP: u32 = 10;

/// The application's callbacks and native kernels run on it, and expect what a main thread has.
const WORKER_STACK_BYTES: usize = 8 << 20;

/// A command's place in the order of submission.
pub type Ticket = u64;

pub struct Schedule {
    state: Mutex<State>,
    /// What the worker naps and sleeps on.
    alarm: Condvar,
    is_pipelined: bool,
}

struct State {
    in_order: bool,
    line: VecDeque<Command>,
    parked: BTreeMap<Ticket, Parked>,
    /// Gone while a thread is running the line.
    stream: Option<Engine>,
    submitted: u64,
    started: u64,
    /// The latest command that follows all earlier ones, and the latest that holds all later ones.
    last_marker: Ticket,
    last_barrier: Option<Ticket>,
    worker: Worker,
    /// The worker should take the line without leaving it for a nap.
    urgent: bool,
    closed: bool,
    /// The first failure of the device that the application has not been told of.
    failure: Option<(Ticket, Error)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Worker {
    Absent,
    Asleep,
    Awake,
}

struct Parked {
    command: Command,
    /// The events that will call [`Schedule::satisfy`], and how many have yet to.
    awaited: Vec<Arc<Event>>,
    unmet: usize,
}

/// How far a waiter got.
pub enum Progress {
    Finished,
    /// This event must finish first.
    Needs(Arc<Event>),
    /// Another thread will get there.
    InOtherHands,
    /// The device will, and someone must keep looking.
    Underway,
}

impl State {
    fn can_run(&self) -> bool {
        self.stream.as_ref().is_some_and(|engine| engine.is_busy() || !self.line.is_empty())
    }

    /// Whether the order of the line is enough to put a new command after this event.
    fn line_orders(&self, queue: &Arc<Queue>, event: &Event) -> bool {
        event.command().is_some_and(|(other, ticket)| {
            Arc::ptr_eq(queue, other) && (self.in_order || !self.parked.contains_key(&ticket))
        })
    }

    /// The parked commands that markers and barriers put before a new one, out of order.
    fn implied_waits(&mut self, ticket: Ticket, work: &Work) -> Vec<Arc<Event>> {
        let event = |parked: &Parked| parked.command.event.clone();
        let barrier = self.last_barrier.and_then(|barrier| self.parked.get(&barrier));
        let mut waits = Vec::from_iter(barrier.map(event));
        if work.scope.follows_earlier {
            // The last marker stands for everything before it.
            waits.extend(self.parked.range(self.last_marker..).map(|(_, parked)| event(parked)));
            self.last_marker = ticket;
        }
        if work.scope.holds_later {
            self.last_barrier = Some(ticket);
        }
        waits
    }
}

impl Schedule {
    pub(super) fn new(mut stream: Box<dyn Stream>, in_order: bool) -> Arc<Self> {
        let is_pipelined = stream.pipeline().is_some();
        let state = State {
            in_order,
            line: VecDeque::new(),
            parked: BTreeMap::new(),
            stream: Some(Engine::new(stream)),
            submitted: 0,
            started: 0,
            last_marker: 0,
            last_barrier: None,
            worker: Worker::Absent,
            urgent: false,
            closed: false,
            failure: None,
        };
        Arc::new(Self { state: Mutex::new(state), alarm: Condvar::default(), is_pipelined })
    }

    /// Adds a command. `attended` promises that the caller is about to wait for it.
    pub(super) fn submit(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        work: Work,
        wait_list: Events,
        attended: bool,
    ) -> (Arc<Event>, Ticket) {
        let mut state = self.state.lock();
        let ticket = state.submitted;
        state.submitted += 1;
        let event = Event::of_command(queue.clone(), ticket, work.kind);

        let mut awaited =
            if state.in_order { Vec::new() } else { state.implied_waits(ticket, &work) };
        awaited.extend(wait_list.iter().filter(|event| !state.line_orders(queue, event)).cloned());
        awaited.retain(|event| event.add_dependent(self, ticket));

        let command = Command { ticket, event: event.clone(), work, wait_list };
        if !awaited.is_empty() || state.in_order && !state.parked.is_empty() {
            state.parked.insert(ticket, Parked { command, unmet: awaited.len(), awaited });
        } else {
            state.line.push_back(command);
            if !attended {
                self.attend(state);
            }
        }
        (event, ticket)
    }

    /// Tells a parked command that one of the events it awaits has finished.
    pub fn satisfy(self: &Arc<Self>, ticket: Ticket) {
        let mut state = self.state.lock();
        let parked = state.parked.get_mut(&ticket).expect("a command is parked until satisfied");
        parked.unmet -= 1;

        // What these hold is dropped once the lock is free.
        let mut released = Vec::new();
        loop {
            let first = state.parked.keys().next().filter(|_| state.in_order);
            let next = first.copied().unwrap_or(ticket);
            if state.parked.get(&next).is_none_or(|parked| parked.unmet > 0) {
                break;
            }
            let Some(Parked { command, awaited, .. }) = state.parked.remove(&next) else { break };
            state.line.push_back(command);
            state.urgent = true;
            released.push(awaited);
        }
        self.attend(state);
    }

    /// Runs the line on this thread until `goal`, the event of `ticket`, has finished.
    pub fn work_towards(self: &Arc<Self>, goal: &Event, ticket: Ticket) -> Progress {
        let mut state = self.run_line(self.state.lock(), Some(goal));
        if goal.is_finished() {
            self.attend(state);
            return Progress::Finished;
        }
        // If another thread has the stream and leaves early, the worker must carry on at once.
        state.urgent |= state.stream.is_none();
        let obstacle = match state.parked.get(&ticket) {
            Some(_) if state.in_order => state.parked.values().next(),
            own => own,
        };
        let needed =
            obstacle.and_then(|parked| parked.awaited.iter().rfind(|it| !it.is_finished()));
        let otherwise = if self.is_pipelined { Progress::Underway } else { Progress::InOtherHands };
        let progress = needed.cloned().map_or(otherwise, Progress::Needs);
        self.attend(state);
        progress
    }

    /// Has the worker take the line now, because the application will not be running it.
    pub(super) fn hurry(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.can_run() && !state.urgent {
            state.urgent = true;
            self.attend(state);
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.started == state.submitted && state.stream.as_ref().is_some_and(|it| !it.is_busy())
    }

    pub fn take_failure(&self, wanted: impl FnOnce(Ticket) -> bool) -> Option<Error> {
        let failure = self.state.lock().failure.take_if(|(ticket, _)| wanted(*ticket));
        failure.map(|(_, error)| error)
    }

    pub(super) fn set_in_order(&self, in_order: bool) {
        self.state.lock().in_order = in_order;
    }

    /// Lets the worker go.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        if state.worker != Worker::Absent {
            self.alarm.notify_all();
        }
    }

    /// Sees to it that the worker will come to a line which nobody is running.
    fn attend(self: &Arc<Self>, mut state: Guard<State>) {
        if !state.can_run() || state.worker == Worker::Awake && !state.urgent {
            return;
        }
        let was = std::mem::replace(&mut state.worker, Worker::Awake);
        drop(state);
        if was != Worker::Absent {
            return self.alarm.notify_all();
        }
        let schedule = self.clone();
        let thread = std::thread::Builder::new().name("adamant-queue".into());
        if thread.stack_size(WORKER_STACK_BYTES).spawn(move || schedule.work()).is_err() {
            // Waiters still run the line, and the next command tries again.
            self.state.lock().worker = Worker::Absent;
        }
    }

    /// The life of the worker.
    fn work(&self) {
        let mut state = self.state.lock();
        let (mut nap, mut quiet_naps, mut neglected) = (FIRST_NAP, 0, false);
        loop {
            if neglected || state.urgent {
                state = self.run_line(state, None);
            }
            if state.closed {
                return;
            }
            let (could_run, started, submitted) = (state.can_run(), state.started, state.submitted);
            state = self.alarm.wait_at_most(state, std::mem::replace(&mut nap, NAP));

            let stood_still = state.started == started;
            neglected = could_run && stood_still;
            quiet_naps =
                if stood_still && state.submitted == submitted { quiet_naps + 1 } else { 0 };
            // Naps would only disturb a long command that a waiter is running.
            let in_long_command = stood_still && state.stream.is_none();
            if !state.can_run() && (in_long_command || quiet_naps >= QUIET_NAPS_BEFORE_SLEEP) {
                state.worker = Worker::Asleep;
                while state.worker == Worker::Asleep && !state.closed {
                    state = self.alarm.wait(state);
                }
                (quiet_naps, neglected) = (0, false);
            }
        }
    }

    /// If the stream is free, runs commands until the line is empty or `goal` has finished.
    fn run_line<'a>(
        &'a self,
        mut state: Guard<'a, State>,
        goal: Option<&Event>,
    ) -> Guard<'a, State> {
        let Some(mut engine) = state.stream.take() else { return state };
        let failures = |ticket, error| _ = self.state.lock().failure.get_or_insert((ticket, error));
        while !goal.is_some_and(Event::is_finished) {
            let command = state.line.pop_front();
            if command.is_none() && !engine.is_busy() {
                break;
            }
            state.started += u64::from(command.is_some());
            let looks = command.is_none() || state.started.is_multiple_of(STARTS_BETWEEN_LOOKS);
            drop(state);
            command.into_iter().for_each(|command| engine.start(command, &failures));
            if looks {
                engine.retire(&failures);
            }
            state = self.state.lock();
            if looks && state.line.is_empty() {
                break;
            }
        }
        state.stream = Some(engine);
        state.urgent &= !state.line.is_empty();
        state
    }
}
