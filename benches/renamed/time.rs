//! Intervals and the paused clock.

use std::time::Duration;

use workloads::timers::Lengths;
use workloads::{Sample, Setup, meter};

use super::Rt;
use crate::rt;

/// Tasks that each tick, spread evenly over the period.
pub fn intervals(setup: &Setup, tasks: usize, period: Duration) -> Sample {
    meter::in_tasks::<Rt, _>(setup, tasks, |index, mut lane| async move {
        let first = rt::time::Instant::now() + period * index as u32 / tasks as u32;
        let mut interval = rt::time::interval_at(first, period);
        while lane.begin(1) {
            interval.tick().await;
        }
    })
}

/// Tasks that sleep for seconds of virtual time in a loop.
pub fn paused_sleeps(setup: &Setup, tasks: usize) -> Sample {
    let mut builder = rt::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().start_paused(true).build().unwrap();
    meter::in_tasks_of(Rt(runtime), setup, tasks, |index, mut lane| async move {
        let mut lengths = Lengths::of_timeouts(index);
        while lane.begin(1) {
            rt::time::sleep(lengths.take()).await;
        }
    })
}
