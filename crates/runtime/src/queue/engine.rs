//! Starting commands on a stream, and finishing their events.

use std::collections::VecDeque;
use std::sync::Arc;

use opencl_sys::*;

use super::Ticket;
use super::command::Work;
use crate::device::{Pipeline, Stream};
use crate::{Error, Event, Events, Result, now};

pub struct Command {
    pub ticket: Ticket,
    pub event: Arc<Event>,
    pub work: Work,
    /// If one of these fails, so does the command.
    pub wait_list: Events,
}

/// A command that a pipelined stream has been given.
struct Underway {
    ticket: Ticket,
    event: Arc<Event>,
    work: Work,
    given: u64,
    is_marked: bool,
}

/// Hears of a failure of the device before the command's event shows it.
pub type Failures<'a> = &'a dyn Fn(Ticket, Error);

pub struct Engine {
    stream: Box<dyn Stream>,
    underway: VecDeque<Underway>,
    /// When the last command that was timed ended.
    last_end: u64,
}

impl Engine {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, underway: VecDeque::new(), last_end: 0 }
    }

    pub fn is_busy(&self) -> bool {
        !self.underway.is_empty()
    }

    /// Unless the stream is pipelined, this also finishes the command.
    pub fn start(&mut self, command: Command, failures: Failures) {
        let Command { ticket, event, mut work, wait_list } = command;
        if wait_list.into_iter().any(|event| event.status() < 0) {
            drop(work);
            event.advance(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            return;
        }
        if !self.is_busy() {
            event.advance(CL_RUNNING);
        }
        let Some(pipeline) = self.stream.pipeline() else {
            let outcome = work.perform(&mut *self.stream);
            drop(work);
            return finish(ticket, &event, outcome, failures);
        };

        let (given, is_timed) = (if event.is_profiled() { now() } else { 0 }, event.is_profiled());
        // A mark costs the device a little, and few events have anyone to watch them.
        let is_marked = is_timed || Arc::strong_count(&event) > 1;
        let timer = if is_timed { pipeline.start_timer() } else { Ok(()) };
        let outcome = timer.map_err(Error::from).and_then(|()| {
            work.perform(&mut *self.stream)?;
            if is_marked { Ok(self.pipeline().mark()?) } else { Ok(()) }
        });
        if outcome.is_ok() {
            return self.underway.push_back(Underway { ticket, event, work, given, is_marked });
        }
        // Part of the work may have begun. If the device itself has failed, retiring finds that too.
        _ = self.stream.finish();
        self.retire(failures);
        drop(work);
        finish(ticket, &event, outcome, failures);
    }

    fn pipeline(&mut self) -> &mut dyn Pipeline {
        self.stream.pipeline().expect("only then is anything underway")
    }

    /// Finishes the events of the commands that the device is done with. It does not wait.
    pub fn retire(&mut self, failures: Failures) {
        if let Err(error) = self.retire_marked() {
            for Underway { ticket, event, work, .. } in std::mem::take(&mut self.underway) {
                drop(work);
                finish(ticket, &event, Err(error.clone()), failures);
            }
        }
    }

    fn retire_marked(&mut self) -> Result {
        if let Some(last) = self.underway.back_mut()
            && !std::mem::replace(&mut last.is_marked, true)
        {
            self.pipeline().mark()?;
        }
        while self.is_busy()
            && let Some(nanos) = self.pipeline().pass_mark()?
        {
            while let Some(Underway { event, work, given, is_marked, .. }) =
                self.underway.pop_front()
            {
                drop(work);
                if event.is_profiled() {
                    // The device says how long it took, and it began as soon as it could.
                    let started = given.max(self.last_end);
                    self.last_end = now().min(started + nanos);
                    event.set_times(started, self.last_end);
                }
                event.change_status(CL_COMPLETE);
                if is_marked {
                    break;
                }
            }
            if let Some(next) = self.underway.front() {
                next.event.change_status(CL_RUNNING);
            }
        }
        Ok(())
    }
}

fn finish(ticket: Ticket, event: &Event, outcome: Result, failures: Failures) {
    event.advance(outcome.map_or_else(
        |error| {
            (event.context().reporter)(&error);
            let code = error.code;
            failures(ticket, error);
            code
        },
        |()| CL_COMPLETE,
    ));
}
