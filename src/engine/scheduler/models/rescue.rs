//! The lookout's alarm against parking, and rescue against the stuck worker.
//!
//! The model's own thread plays the lookout, and tells it the time.

use std::sync::Arc;
use std::task::Waker;

use super::{Config, Event, HOUR, Rig, SchedulerRef, config, race_is_over, set_up, spawn_here};
use crate::engine::modelling::{Gate, Tally, check_closely, spawn};
use crate::engine::timer::{Timer, nanos, real_now};

fn rescuing() -> Config {
    Config {
        rescue_after: Some(HOUR),
        ..config(Some(2))
    }
}

impl Rig {
    fn alarm_runs(&self) -> bool {
        self.scheduler.sleep.alarm().is_running()
    }

    fn review_alarm(&self) {
        let sleep = &self.scheduler.sleep;
        sleep.alarm().review(sleep.idle(), real_now());
    }

    /// The lookout reviews the alarm, which must run once the worker beside `blocked` has parked.
    fn review_alarm_beside(self, blocked: &Gate) {
        self.review_alarm();
        self.wait_for_parked(1);
        assert!(self.alarm_runs());
        race_is_over();
        blocked.open();
        self.finish();
    }
}

#[test]
fn the_alarm_runs_after_a_worker_parks_beside_a_busy_one() {
    check_closely(2, || {
        let rig = Rig::parked(rescuing());
        let [parks, stays] = set_up(|| [(); 2].map(|()| rig.block_worker(async {})));
        parks.open();
        rig.review_alarm_beside(&stays);
    });
}

#[test]
fn the_alarm_runs_after_a_worker_wakes_beside_a_parked_one() {
    check_closely(2, || {
        let rig = Rig::parked(rescuing());
        rig.review_alarm();
        assert!(!rig.alarm_runs());
        let stays = rig.block_worker(async {});
        // The worker starts it, since a lookout with no alarm never wakes to.
        assert!(rig.alarm_runs());
        rig.review_alarm_beside(&stays);
    });
}

#[test]
fn an_alarm_that_is_set_ahead_is_brought_forward_by_a_worker_that_wakes_early() {
    check_closely(2, || {
        let scheduler = SchedulerRef::assemble(rescuing()).unwrap();
        let mut timers = [0, 1].map(|worker| {
            Box::pin(Timer::after(
                scheduler.peers[worker].wheel.reference(),
                2 * HOUR,
            ))
        });
        let rig = set_up(|| {
            (timers.iter_mut())
                .for_each(|timer| assert!(timer.as_mut().poll(Waker::noop()).is_pending()));
            let rig = Rig::start(scheduler);
            rig.wait_for_parked(2);
            rig
        });
        assert!(!rig.alarm_runs());
        let stays = rig.block_worker(async {});
        assert!(rig.alarm_runs());
        rig.review_alarm_beside(&stays);
    });
}

#[test]
fn a_parked_worker_fires_the_timer_of_a_stuck_one() {
    for comes_back in [false, true] {
        check_closely(if comes_back { 1 } else { 2 }, move || {
            // Only a paused clock can move in a model.
            let rig = Rig::parked(Config {
                start_paused: true,
                ..rescuing()
            });
            let (gate, fired) = Gate::pair();
            let (release, stuck) = Gate::pair();
            set_up(|| {
                let (entry, entered) = Gate::pair();
                rig.run(async move {
                    let mut timer = Box::pin(Timer::after(super::context::wheel(), HOUR));
                    assert!(timer.as_mut().poll(&Waker::from(gate)).is_pending());
                    entry.open();
                    stuck.wait();
                    std::future::pending().await
                });
                entered.wait();
                rig.wait_for_parked(1);
                rig.scheduler.time.advance_by(2 * HOUR);
            });
            rig.scheduler.look_once(real_now() + nanos(HOUR));
            if comes_back {
                release.open();
            }
            fired.wait();
            race_is_over();
            release.open();
            rig.finish();
        });
    }
}

#[test]
fn shutdown_ends_the_lookout() {
    check_closely(2, || {
        let rig = Rig::parked(rescuing());
        let scheduler = rig.scheduler.clone();
        let lookout = spawn(move || scheduler.look_out());
        rig.scheduler.sleep.alarm().close();
        lookout.join().unwrap();
        rig.finish();
    });
}

/// A worker that is stuck with a task in its `next` slot, which wakes nobody.
struct Hostage {
    rig: Rig,
    release: Arc<Gate>,
    has_run: Arc<Gate>,
    finishes: Arc<Tally>,
}

impl Hostage {
    fn take() -> Self {
        let rig = Rig::parked(rescuing());
        let ((event, awaited), (release, stuck)) = (Event::pair(), Gate::pair());
        let finishes = Arc::new(Tally::default());
        let finished = finishes.clone();
        let has_run = set_up(|| {
            let has_run = rig.run(async move {
                awaited.wait().await;
                race_is_over();
                finished.add();
            });
            rig.wait_for_parked(2);
            let (entry, entered) = Gate::pair();
            rig.run(async move {
                event.happen();
                entry.open();
                stuck.wait();
            });
            entered.wait();
            rig.wait_for_parked(1);
            rig.scheduler.look_once(real_now());
            has_run
        });
        Self {
            rig,
            release,
            has_run,
            finishes,
        }
    }

    fn look_after_an_hour(&self) {
        self.rig.scheduler.look_once(real_now() + nanos(HOUR));
    }
}

#[test]
fn a_parked_worker_rescues_the_next_slot_of_a_stuck_one() {
    check_closely(2, || {
        let hostage = Hostage::take();
        hostage.look_after_an_hour();
        hostage.has_run.wait();
        race_is_over();
        hostage.release.open();
        hostage.rig.finish();
    });
}

#[test]
fn an_owner_that_comes_back_during_a_rescue_loses_nothing() {
    check_closely(2, || {
        let hostage = Hostage::take();
        set_up(|| {
            hostage.look_after_an_hour();
            hostage.release.open();
        });
        hostage.has_run.wait();
        race_is_over();
        hostage.rig.wait_for_parked(2);
        assert_eq!(hostage.finishes.get(), 1);
        hostage.rig.finish();
    });
}

#[test]
fn a_parked_worker_rescues_the_lone_spawn_of_a_stuck_one() {
    check_closely(2, || {
        let rig = Rig::parked(Config {
            rescue_after: Config::default().rescue_after,
            ..config(Some(2))
        });
        let ((done, has_run), (release, stuck)) = (Gate::pair(), Gate::pair());
        set_up(|| {
            let (entry, entered) = Gate::pair();
            rig.run(async move {
                spawn_here(async move { done.open() });
                entry.open();
                stuck.wait();
            });
            entered.wait();
        });
        rig.scheduler.look_once(real_now() + nanos(HOUR));
        has_run.wait();
        race_is_over();
        release.open();
        rig.finish();
    });
}
