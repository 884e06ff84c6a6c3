//! The scheduler's counters.

use crate::engine::counter::{Counter, Histogram};

const RECENT_POLLS: u64 = 256;

/// Written by the thread that runs the worker.
#[derive(Default)]
pub(crate) struct WorkerStats {
    pub(crate) polls: Counter,
    pub(crate) scheduled: Counter,
    pub(crate) spawned: Counter,
    pub(crate) finished: Counter,
    pub(crate) busy_nanos: Counter,
    /// About how long the last [`RECENT_POLLS`] took.
    recent_nanos: Counter,
    pub(crate) forced_yields: Counter,
    pub(crate) steals: Counter,
    pub(crate) stolen: Counter,
    pub(crate) rescues: Counter,
    /// Odd while the worker is parked.
    pub(crate) parks_and_unparks: Counter,
    /// Parks with no poll since the one before.
    pub(crate) needless_wakes: Counter,
    pub(crate) poll_times: Histogram,
}

impl WorkerStats {
    pub(super) fn record_round(&self, polls: u64, nanos: u64) {
        self.polls.add(polls);
        self.busy_nanos.add(nanos);
        if polls > 0 {
            let kept = self.recent_nanos.get() * RECENT_POLLS.saturating_sub(polls) / RECENT_POLLS;
            self.recent_nanos.set(kept + nanos);
        }
    }

    /// A moving average.
    pub(crate) fn nanos_a_poll(&self) -> u64 {
        // The first polls have no earlier ones to be averaged with.
        let weight = 1.0 - (-(self.polls.get() as f64) / RECENT_POLLS as f64).exp();
        (self.recent_nanos.get() as f64 / (weight * RECENT_POLLS as f64).max(1.0)) as u64
    }
}

/// Written by threads that run no worker.
#[derive(Default)]
pub(crate) struct OutsideStats {
    pub(crate) woken: Counter,
    pub(crate) spawned: Counter,
    pub(crate) finished: Counter,
}
