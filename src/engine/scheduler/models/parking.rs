//! New work against workers that are parking or searching.

use std::pin::pin;
use std::sync::Arc;
use std::task::Waker;

use super::{
    Event, HOUR, Priority, Rig, config, paused, race_is_over, set_up, spawn_here, spawn_on,
};
use crate::engine::modelling::{Gate, check_closely};
use crate::engine::scheduler::context;
use crate::engine::scheduler::sleep::Need;
use crate::engine::timer::Timer;

#[test]
fn a_parking_worker_runs_a_new_task() {
    check_closely(3, || {
        let rig = Rig::starting(config(Some(1)));
        rig.run(async {}).wait();
        rig.finish();
    });
}

#[test]
fn a_parking_worker_runs_a_new_task_of_another_priority() {
    for priority in [Priority::High, Priority::Low] {
        check_closely(3, move || {
            let rig = Rig::starting(config(Some(1)));
            let (arrival, meeting) = Gate::pair();
            spawn_on(&rig.scheduler, priority, arrive(arrival));
            meeting.wait();
            rig.finish();
        });
    }
}

#[test]
fn a_parking_worker_takes_the_high_child_of_a_blocked_task() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(2)));
        let parent = set_up(|| {
            rig.run(async {
                let (scheduler, (arrival, meeting)) = (context::current(), Gate::pair());
                scheduler.sleep.unpark_all();
                spawn_on(&scheduler, Priority::High, arrive(arrival));
                meeting.wait();
            })
        });
        parent.wait();
        rig.finish();
    });
}

#[test]
fn a_parking_worker_runs_a_task_woken_from_outside() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(1)));
        let (event, awaited) = Event::pair();
        let done = rig.run(awaited.wait());
        event.happen();
        done.wait();
        rig.finish();
    });
}

/// The clock is paused because that is the only way for time to pass in a model.
#[test]
fn a_parking_worker_fires_a_remotely_armed_timer() {
    check_closely(3, || {
        let rig = Rig::starting(paused(1));
        let (gate, fired) = Gate::pair();
        let timer = pin!(Timer::after(rig.scheduler.peers[0].wheel.reference(), HOUR));
        assert!(timer.poll(&Waker::from(gate)).is_pending());
        fired.wait();
        rig.finish();
    });
}

async fn arrive(meeting: Arc<Gate>) {
    race_is_over();
    meeting.open();
}

#[test]
fn the_last_searcher_passes_on_the_work_that_it_leaves() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(2)));
        let (arrival, meeting) = Gate::pair();
        let first = rig.run(async move { meeting.wait() });
        rig.run(arrive(arrival));
        first.wait();
        rig.finish();
    });
}

fn wait_for_a_child() {
    let (arrival, meeting) = Gate::pair();
    spawn_here(arrive(arrival));
    meeting.wait();
}

#[test]
fn a_napping_worker_comes_for_the_child_of_a_blocked_task() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(2)));
        let parent = set_up(|| {
            rig.run(async {
                // It wakes the other worker for nothing, which makes that one nap.
                context::current().sleep.notify(Need::Share);
                wait_for_a_child();
            })
        });
        parent.wait();
        rig.finish();
    });
}

#[test]
fn a_parking_worker_steals_the_child_of_a_blocked_task() {
    check_closely(3, || {
        let rig = Rig::parked(config(Some(2)));
        let parent = set_up(|| {
            rig.run(async {
                context::current().sleep.unpark_all();
                wait_for_a_child();
            })
        });
        parent.wait();
        rig.finish();
    });
}
