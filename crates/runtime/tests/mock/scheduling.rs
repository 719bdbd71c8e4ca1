//! Queues and events.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::channel;
use std::thread;

use super::*;

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

/// Commands that note their number when they run.
#[derive(Clone, Default)]
struct Trace(Arc<Mutex<Vec<u32>>>);

impl Trace {
    fn step(&self, command: Enqueue, number: u32) -> Arc<Event> {
        let trace = self.clone();
        run(command, move || trace.0.lock().unwrap().push(number)).unwrap()
    }

    fn steps(&self) -> Vec<u32> {
        self.0.lock().unwrap().clone()
    }
}

fn run(command: Enqueue, function: impl FnOnce() + Send + 'static) -> Result<Arc<Event>> {
    command.native_kernel(&[], |_| function)
}

fn wait(event: &Arc<Event>) -> Result {
    Event::wait_for_all(std::slice::from_ref(event))
}

#[test]
fn commands_run_without_a_flush_or_a_wait_even_after_a_pause() {
    let (rig, trace) = (Rig::new(), Trace::default());
    for number in 0..3 {
        let event = trace.step(rig.enqueue(), number);
        eventually(|| event.status() == CL_COMPLETE);
        thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(trace.steps(), [0, 1, 2]);
}

#[test]
fn a_blocking_command_runs_on_the_calling_thread() {
    let (rig, (sender, receiver)) = (Rig::new(), channel());
    run(rig.enqueue().blocking(true), move || sender.send(thread::current().id()).unwrap())
        .unwrap();
    assert_eq!(receiver.try_recv(), Ok(thread::current().id()));
}

#[test]
fn what_a_waiter_leaves_behind_still_runs() {
    let (rig, trace) = (Rig::new(), Trace::default());
    let (queue, later) = (rig.queue.clone(), trace.clone());
    run(rig.enqueue().blocking(true), move || drop(later.step(after(&queue, &[]), 1))).unwrap();
    eventually(|| trace.steps() == [1]);
}

#[test]
fn a_gated_command_holds_back_an_in_order_queue() {
    let (rig, trace) = (Rig::new(), Trace::default());
    let gate = Event::user(&rig.context);
    let first = trace.step(rig.enqueue(), 0);
    trace.step(after(&rig.queue, &[&gate]), 1);
    let last = trace.step(rig.enqueue(), 2);
    wait(&first).unwrap();
    assert_eq!((trace.steps(), last.status()), (vec![0], CL_SUBMITTED));
    gate.set_user_status(CL_COMPLETE).unwrap();
    eventually(|| trace.steps() == [0, 1, 2]);
}

#[test]
fn out_of_order_commands_pass_a_gated_one_and_a_marker_but_not_a_barrier() {
    let (rig, trace) = (Rig::new(), Trace::default());
    let (queue, gate) = (rig.queue(OUT_OF_ORDER), Event::user(&rig.context));
    trace.step(after(&queue, &[&gate]), 1);
    let marker = after(&queue, &[]).marker(true).unwrap();
    wait(&trace.step(after(&queue, &[]), 0)).unwrap();
    after(&queue, &[]).barrier(true).unwrap();
    let last = trace.step(after(&queue, &[]), 2);
    assert_eq!([marker.status(), last.status()], [CL_SUBMITTED; 2]);
    gate.set_user_status(CL_COMPLETE).unwrap();
    queue.finish().unwrap();
    assert_eq!((trace.steps(), marker.status()), (vec![0, 1, 2], CL_COMPLETE));
}

#[test]
fn a_failed_event_fails_its_dependents_and_nothing_else() {
    let (rig, trace) = (Rig::new(), Trace::default());
    let gate = Event::user(&rig.context);
    let direct = trace.step(after(&rig.queue, &[&gate]), 0);
    let indirect = trace.step(after(&rig.queue, &[&direct]), 1);
    trace.step(rig.enqueue(), 2);
    gate.set_user_status(-5).unwrap();
    assert_eq!(code(gate.set_user_status(CL_COMPLETE)), CL_INVALID_OPERATION);
    rig.queue.finish().unwrap();
    assert_eq!(trace.steps(), [2]);
    assert_eq!(code(wait(&indirect)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    let blocked = after(&rig.queue, &[&gate]).blocking(true).marker(false);
    assert_eq!(code(blocked), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn a_failure_of_the_device_is_reported_once_and_the_queue_goes_on() {
    let rig = Rig::new();
    let fail = || run(rig.enqueue(), || panic!("this panic is the test's own")).unwrap();

    let event = fail();
    assert_eq!(code(rig.queue.finish()), CL_OUT_OF_RESOURCES);
    assert_eq!((event.status(), rig.queue.finish()), (CL_OUT_OF_RESOURCES, Ok(())));
    fail();
    assert_eq!(code(rig.enqueue().blocking(true).marker(true)), CL_OUT_OF_RESOURCES);
    assert_eq!(code(wait(&fail())), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!((rig.queue.finish(), rig.reports.lock().unwrap().len()), (Ok(()), 3));
}

#[test]
fn callbacks_hear_their_own_status_or_the_error() {
    let rig = Rig::new();
    for (outcome, expected) in [(CL_COMPLETE, [2, 1, 0]), (-1, [2, -14, -14])] {
        let (gate, (sender, receiver)) = (Event::user(&rig.context), channel());
        let event = after(&rig.queue, &[&gate]).marker(false).unwrap();
        for trigger in [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE] {
            let sender = sender.clone();
            event.on_status(trigger, move |status| sender.send(status).unwrap()).unwrap();
        }
        gate.set_user_status(outcome).unwrap();
        rig.queue.finish().unwrap();
        assert_eq!(Vec::from_iter(receiver.try_iter()), expected);
    }
}

#[test]
fn only_a_completed_command_of_a_profiling_queue_has_times() {
    let rig = Rig::new();
    let (queue, gate) = (rig.queue(CL_QUEUE_PROFILING_ENABLE), Event::user(&rig.context));
    let event = after(&queue, &[&gate]).marker(false).unwrap();
    assert_eq!(code(event.timestamps()), CL_PROFILING_INFO_NOT_AVAILABLE);
    let opened = now();
    gate.set_user_status(CL_COMPLETE).unwrap();
    wait(&event).unwrap();
    let Timestamps { queued, started, ended } = event.timestamps().unwrap();
    assert!([queued, opened, started, ended, now()].is_sorted());
    let plain = rig.enqueue().blocking(true).marker(true).unwrap();
    assert_eq!(code(plain.timestamps()), CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn a_released_queue_finishes_its_work_and_then_frees_everything() {
    let Rig { machine, context, queue, .. } = Rig::new();
    let (gate, trace, (sender, receiver)) = (Event::user(&context), Trace::default(), channel());
    trace.step(after(&queue, &[&gate]), 7);
    context.on_destroy(move || sender.send(()).unwrap());
    drop((queue, context));
    gate.set_user_status(CL_COMPLETE).unwrap();
    drop(gate);
    receiver.recv_timeout(PATIENCE).unwrap();
    assert_eq!(trace.steps(), [7]);
    eventually(|| machine.open_streams.load(SeqCst) == 0);
}

#[test]
fn a_long_gated_chain_across_queues_runs_in_order() {
    let (rig, trace) = (Rig::new(), Trace::default());
    let queues = [0, OUT_OF_ORDER, OUT_OF_ORDER].map(|properties| rig.queue(properties));
    let gate = Event::user(&rig.context);
    let link = |last, number| trace.step(after(&queues[number as usize / 7 % 3], &[&last]), number);
    let last = (0..5000).fold(gate.clone(), link);
    gate.set_user_status(CL_COMPLETE).unwrap();
    wait(&last).unwrap();
    assert_eq!(trace.steps(), Vec::from_iter(0..5000));
}

#[test]
fn threads_that_share_queues_keep_every_dependency() {
    let rig = Rig::new();
    let queues = [0, 0, OUT_OF_ORDER].map(|properties| rig.queue(properties));
    thread::scope(|scope| {
        for mut random in 1..=4_u64 {
            let (queues, trace) = (&queues, Trace::default());
            scope.spawn(move || {
                let mut last = trace.step(after(&queues[0], &[]), 0);
                for number in 1..1000 {
                    random = random.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
                    let (queue, choice) = (&queues[(random >> 40) as usize % 3], random >> 60);
                    last = trace.step(after(queue, &[&last]).blocking(choice == 0), number);
                    match choice {
                        1 => wait(&last).unwrap(),
                        2 => queue.finish().unwrap(),
                        3 => drop(after(queue, &[]).barrier(true).unwrap()),
                        4 => queue.flush(),
                        _ => continue,
                    }
                    assert!(choice >= 3 || last.status() == CL_COMPLETE);
                }
                eventually(|| last.status() == CL_COMPLETE);
                assert_eq!(trace.steps(), Vec::from_iter(0..1000));
            });
        }
    });
}
