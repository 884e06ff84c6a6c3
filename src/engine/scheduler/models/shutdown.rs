//! Shutdown against spawning, waking, arming and parking.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::{Event, HOUR, Rig, config, set_up, sleep, spawn_here};
use super::{Priority, spawn_on};
use crate::engine::modelling::{Tally, check_closely, spawn};
use crate::engine::scheduler::context;
use crate::engine::timer::{ShutDown, Timer};

/// Counts its drop, if that sees a runtime.
struct Witness(Arc<Tally>);

impl Drop for Witness {
    fn drop(&mut self) {
        if context::try_current().is_some() {
            self.0.add();
        }
    }
}

/// Ends the race as it is dropped, since two workers that both retire have very many orders.
struct EndsRace;

impl Drop for EndsRace {
    fn drop(&mut self) {
        super::race_is_over();
    }
}

/// A future that outlasts `first`, and the count of its drops.
fn endless(first: impl Future<Output = ()>) -> (impl Future<Output = ()>, Arc<Tally>) {
    let drops = Arc::new(Tally::default());
    let witness = Witness(drops.clone());
    let future = async move {
        let _witness = witness;
        first.await;
        std::future::pending().await
    };
    (future, drops)
}

#[test]
fn a_parking_worker_sees_the_shutdown() {
    check_closely(2, || Rig::starting(config(Some(1))).shut_down());
}

#[test]
fn a_task_spawned_during_shutdown_is_dropped_inside_its_runtime() {
    check_closely(2, || {
        let rig = Rig::parked(config(Some(1)));
        let (future, drops) = endless(async {});
        let scheduler = rig.scheduler.clone();
        let spawner = spawn(move || spawn_on(&scheduler, Priority::Normal, future));
        rig.shut_down();
        assert!(spawner.join().unwrap().task().is_finished());
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_task_woken_during_shutdown_is_dropped_inside_its_runtime() {
    check_closely(2, || {
        let rig = Rig::parked(config(Some(1)));
        let (event, awaited) = Event::pair();
        let (future, drops) = endless(awaited.wait());
        set_up(|| {
            rig.run(future);
            rig.wait_for_parked(1);
        });
        let waker = spawn(move || event.happen());
        rig.shut_down();
        waker.join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_running_task_can_spawn_and_arm_while_another_worker_retires() {
    check_closely(2, || {
        let rig = Rig::parked(config(Some(2)));
        let (child, child_drops) = endless(async {});
        let (parent, parent_drops) = endless(async {
            let _cancelled = EndsRace;
            spawn_here(child);
            sleep(HOUR).await;
        });
        set_up(|| {
            let release = rig.block_worker(parent);
            rig.scheduler.shutdown(Duration::MAX);
            release.open();
        });
        let scheduler = rig.scheduler.clone();
        rig.shut_down();
        assert_eq!([child_drops.get(), parent_drops.get()], [1, 1]);
        assert!(scheduler.wheels().all(|wheel| wheel.stats().live() == 0));
    });
}

#[test]
fn a_task_that_a_worker_wakes_while_another_retires_is_dropped() {
    check_closely(2, || {
        let rig = Rig::parked(config(Some(2)));
        let (event, awaited) = Event::pair();
        let (woken, drops) = endless(async {
            let _cancelled = EndsRace;
            awaited.wait().await;
            std::future::pending().await
        });
        set_up(|| {
            rig.run(woken);
            rig.wait_for_parked(2);
            let release = rig.block_worker(async move { event.happen() });
            rig.scheduler.shutdown(Duration::MAX);
            release.open();
        });
        rig.shut_down();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_timer_armed_from_outside_during_shutdown_learns_of_it() {
    check_closely(2, || {
        let rig = Rig::parked(config(Some(1)));
        // It keeps the wheel's lease from ending, which would wake the timer too.
        let scheduler = rig.scheduler.clone();
        let mut timer = pin!(Timer::after(scheduler.peers[0].wheel.reference(), HOUR));
        let owner = spawn(|| rig.shut_down());
        let (wakes, waker) = Tally::with_waker();
        let first = timer.as_mut().poll(&waker);
        owner.join().unwrap();
        assert_eq!(wakes.get(), usize::from(first.is_pending()));
        assert_eq!(timer.poll(&waker), Poll::Ready(Err(ShutDown)));
    });
}
