//! Callers of `block_on`, and local sets, against wakes from other threads.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;

use super::{Event, Rig, config, spawn_here};
use crate::engine::local_set::LocalTasks;
use crate::engine::modelling::{check_closely, spawn};
use crate::engine::task::{self, Origin};

fn wake_against_a_caller(may_drive: bool) {
    check_closely(3, move || {
        let rig = Rig::starting(config(None));
        let (event, awaited) = Event::pair();
        let waker = spawn(move || event.happen());
        rig.scheduler.block_on(pin!(awaited.wait()), may_drive);
        waker.join().unwrap();
        rig.finish();
    });
}

#[test]
fn a_wake_reaches_a_caller_that_is_falling_asleep() {
    wake_against_a_caller(false);
}

#[test]
fn a_wake_reaches_a_caller_that_is_parking_its_worker() {
    wake_against_a_caller(true);
}

#[test]
fn a_late_wake_of_a_reused_waker_loses_no_wake_of_the_next_call() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(1)));
        let take_waker = poll_fn(|cx| std::task::Poll::Ready(cx.waker().clone()));
        let old = rig.scheduler.block_on(pin!(take_waker), true);
        let (event, awaited) = Event::pair();
        let waker = spawn(move || {
            old.wake();
            event.happen();
        });
        rig.scheduler.block_on(pin!(awaited.wait()), true);
        waker.join().unwrap();
        rig.finish();
    });
}

#[test]
fn a_waiting_caller_inherits_the_worker() {
    check_closely(3, || {
        let rig = Rig::starting(config(None));
        let scheduler = rig.scheduler.clone();
        let first = spawn(move || scheduler.block_on(pin!(async {}), true));
        let root = async {
            let mut child = spawn_here(async {});
            poll_fn(|cx| child.poll(cx.waker())).await
        };
        let joined = rig.scheduler.block_on(pin!(root), true);
        assert!(matches!(joined, Some(Ok(()))));
        first.join().unwrap();
        rig.finish();
    });
}

#[test]
fn a_wake_from_another_thread_reaches_a_local_task() {
    check_closely(3, || {
        let tasks = LocalTasks::new();
        // The first wake takes the set's waker, so the second may find none.
        let events = [(); 2].map(|()| {
            let (event, awaited) = Event::pair();
            let origin = Origin::at(Location::caller());
            tasks.start(task::new_local(awaited.wait(), tasks.task_home(), origin).0);
            event
        });
        let waker = spawn(move || events.iter().for_each(|event| event.happen()));
        loom::future::block_on(poll_fn(|cx| tasks.poll_all(cx)));
        waker.join().unwrap();
        tasks.close();
    });
}
