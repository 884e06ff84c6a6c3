//! Gathers a light load's sleepers in the first worker's wheel.
//!
//! Spread over many wheels, they would have each worker wake for its own few. So a worker that woke
//! for timers, and is nearly idle, arms into the first worker's wheel, where their tasks then stay.
//! It is for the rows of idle CPU on many workers.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::timer::Tick;

/// For this long after the first worker woke for its timers, its work is taken to come from them.
const BRIEF_SPELL: u64 = 500_000;

#[derive(Default)]
pub(crate) struct Gathering {
    /// Relaxed: any thread may arm into any wheel, so it is only a hint.
    first_serves_timers_until: AtomicU64,
}

impl Gathering {
    /// Returns whether `worker` woke for timers: its own, or to help with the first worker's.
    pub(crate) fn note_wake(
        &self,
        worker: usize,
        timed_out: bool,
        was_asked_for: bool,
        now: Tick,
    ) -> bool {
        if worker == 0 && timed_out {
            (self.first_serves_timers_until).store(now + BRIEF_SPELL, Relaxed);
        }
        timed_out || (was_asked_for && self.first_serves_timers(now))
    }

    pub(crate) fn first_serves_timers(&self, now: Tick) -> bool {
        now < self.first_serves_timers_until.load(Relaxed)
    }
}
