//! The paused clock against the wakes that must come before its jump.

use std::pin::pin;

use super::{Event, HOUR, Rig, config, paused, set_up, sleep};
use crate::engine::modelling::{check_closely, spawn};
use crate::engine::scheduler::Hold;
use crate::engine::scheduler::{Config, context};

/// Awaits `event`, which must take no time.
async fn at_once(event: impl Future<Output = ()>) {
    let scheduler = context::current();
    let start = scheduler.time.now();
    event.await;
    assert_eq!(scheduler.sleep.idle().quiet(), None);
    assert_eq!(scheduler.time.now(), start);
}

/// As a blocking job does, a thread wakes a task and then lets go of the clock.
fn wake_then_release(workers: usize, preemptions: usize) {
    check_closely(preemptions, move || {
        let rig = Rig::parked(paused(workers));
        let (event, awaited) = Event::pair();
        let (hold, woken, slept) = set_up(|| {
            let hold = Hold::new(&rig.scheduler);
            let tasks = (rig.run(at_once(awaited.wait())), rig.run(sleep(HOUR)));
            rig.wait_for_parked(workers);
            (hold, tasks.0, tasks.1)
        });
        if workers == 1 {
            // It is on its way to the decision. Of two, the hold's release sends one there.
            rig.scheduler.sleep.unpark_all();
        }
        event.happen();
        drop(hold);
        slept.wait();
        woken.wait();
        rig.finish();
    });
}

#[test]
fn the_clock_waits_for_a_task_woken_under_a_hold() {
    wake_then_release(1, 2);
}

#[test]
fn the_clock_waits_for_a_task_that_another_worker_takes() {
    wake_then_release(2, 2);
}

#[test]
fn the_clock_does_not_move_once_a_hold_is_taken() {
    check_closely(2, || {
        let rig = Rig::parked(paused(1));
        let slept = rig.run(sleep(HOUR));
        let hold = Hold::new(&rig.scheduler);
        let held_at = rig.scheduler.time.now();
        rig.wait_for_parked(1);
        assert_eq!(rig.scheduler.time.now(), held_at);
        drop(hold);
        slept.wait();
        rig.finish();
    });
}

#[test]
fn the_clock_waits_for_a_caller_that_a_task_has_woken() {
    check_closely(2, || {
        let rig = Rig::parked(paused(1));
        let (event, awaited) = Event::pair();
        let root = async {
            rig.run(async move {
                event.happen();
                sleep(HOUR).await;
            });
            at_once(awaited.wait()).await;
            sleep(2 * HOUR).await;
        };
        rig.scheduler.block_on(pin!(root), true);
        rig.finish();
    });
}

#[test]
fn the_clock_waits_for_a_driving_caller_woken_under_a_hold() {
    check_closely(2, || {
        let rig = Rig::starting(Config {
            start_paused: true,
            ..config(None)
        });
        let (event, awaited) = Event::pair();
        let hold = Hold::new(&rig.scheduler);
        let job = spawn(move || {
            event.happen();
            drop(hold);
        });
        rig.run(sleep(HOUR));
        let root = async {
            at_once(awaited.wait()).await;
            sleep(2 * HOUR).await;
        };
        rig.scheduler.block_on(pin!(root), true);
        job.join().unwrap();
        rig.finish();
    });
}
