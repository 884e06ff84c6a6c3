//! The scheduler's counters. They are statistics, so every access is relaxed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Scheduler;

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// For a counter that one thread writes, and so needs no atomic instruction.
    #[inline]
    pub(super) fn add(&self, count: u64) {
        self.0.store(self.get() + count, Relaxed);
    }

    /// For a counter that any thread writes.
    pub(super) fn add_shared(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Written by the thread that runs the worker.
#[derive(Default)]
pub(crate) struct WorkerStats {
    pub(crate) polls: Counter,
    pub(crate) stolen: Counter,
    pub(crate) rescues: Counter,
    /// Odd while the worker is parked.
    pub(crate) parks_and_unparks: Counter,
    pub(crate) busy_nanos: Counter,
    pub(super) spawned: Counter,
    pub(super) finished: Counter,
}

/// Written by threads that run no worker.
#[derive(Default)]
pub(super) struct OutsideStats {
    pub(super) spawned: Counter,
    pub(super) finished: Counter,
}

impl Scheduler {
    pub(crate) fn alive_tasks(&self) -> usize {
        if self.time.is_shutdown() {
            return 0;
        }
        let workers = |counter: fn(&WorkerStats) -> &Counter| -> u64 {
            self.seats
                .iter()
                .map(|seat| counter(&seat.stats).get())
                .sum()
        };
        let finished = workers(|stats| &stats.finished) + self.outside.finished.get();
        let spawned = workers(|stats| &stats.spawned) + self.outside.spawned.get();
        spawned.saturating_sub(finished) as usize
    }

    pub(crate) fn injected_tasks(&self) -> usize {
        self.injector.len()
    }
}
