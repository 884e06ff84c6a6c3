//! What waiting costs in memory. The readings hold only in a process that has run nothing else.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use adapters::runtime::Runtime;
use measure::sample::BYTES;
use measure::{Sample, Setup};

use crate::timers::BATCH;

pub fn resident_bytes() -> f64 {
    let memory = memory_stats::memory_stats().expect("read the process's memory use");
    memory.physical_mem as f64
}

/// The growth in resident memory for each detached task that is inside a long sleep.
pub fn sleeping_tasks<R: Runtime>(setup: &Setup) -> Sample {
    let tasks = setup.size;
    // A static, so that the tasks carry no pointer to it. Relaxed, because it guards no data.
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    STARTED.store(0, Relaxed);
    let spawn_all = async move {
        let before = resident_bytes();
        for spawned in 1..=tasks {
            R::spawn_detached(async {
                let index = STARTED.fetch_add(1, Relaxed) as u64;
                R::sleep(Duration::from_millis(60_000 + index % 30_000)).await;
            });
            // Keep the run queue short, or its peak size would count against the sleepers.
            while (spawned % BATCH == 0 || spawned == tasks) && STARTED.load(Relaxed) < spawned {
                R::yield_now().await;
            }
        }
        (resident_bytes() - before) / tasks as f64
    };
    let bytes = R::start(setup).block_on(async { R::spawn(spawn_all).await });
    Sample::from([(BYTES.into(), bytes)])
}
