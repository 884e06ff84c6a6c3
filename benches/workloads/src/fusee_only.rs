//! What Tokio lacks. Under the patch it is all reachable as `tokio::`.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use adapters::Tokio;
use adapters::runtime::Runtime;
use measure::sample::{TIMER_GAP, TOOK};
use measure::{Contender, Sample, Setup};
use tokio::sync::fan_in;
use tokio::task::{self, JoinHandle, Priority};
use tokio::time::sleep;

use crate::fairness::Gaps;
use crate::messages::{CAPACITY, merge};
use crate::waiting::{Countdown, Place};

pub fn run(setup: &Setup) -> Option<Sample> {
    match (setup.workload.as_str(), setup.contender) {
        ("merge", Contender::FanIn) => {
            let (senders, receiver) = fan_in(setup.size, CAPACITY);
            Some(merge(setup, Place::Task, senders, receiver))
        }
        ("task-list", _) => Some(list_tasks(setup)),
        _ => None,
    }
}

pub fn spawn_urgently<F>(task: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let builder = task::Builder::new().priority(Priority::High);
    builder.spawn(task).expect("the runtime is running")
}

/// Lists and displays `size` sleeping tasks from outside. Meanwhile a task for each millisecond
/// starts, sleeps and ends, which needs the lists that are being read.
fn list_tasks(setup: &Setup) -> Sample {
    static LISTED: AtomicBool = AtomicBool::new(false);
    let runtime = Tokio::start(setup).0;
    let (count, asleep) = (setup.size, Countdown::new());
    asleep.expect(count);
    runtime.spawn(async move {
        for _ in 0..count {
            tokio::spawn(async move {
                asleep.arrive();
                sleep(Duration::from_secs(60)).await;
            });
        }
    });
    runtime.block_on(asleep.wait());
    let ticking = runtime.spawn(async {
        let mut gaps = Gaps::new();
        while !LISTED.load(Relaxed) {
            let tick = tokio::spawn(sleep(Duration::from_millis(1)));
            tick.await.unwrap();
            gaps.note();
        }
        gaps.worst
    });
    std::thread::sleep(Duration::from_millis(3));

    let start = Instant::now();
    let list = runtime.handle().tasks();
    black_box(list.to_string());
    let took = start.elapsed();
    assert!(list.len() > count);
    LISTED.store(true, Relaxed);
    let readings = [
        (TOOK, took),
        (TIMER_GAP, runtime.block_on(ticking).unwrap()),
    ];
    readings
        .map(|(name, time)| (name.into(), time.as_nanos() as f64))
        .into()
}
