//! A short busy wait before sleeping, for as long as it pays.
//!
//! Sleeping and being woken costs both threads more than the wait does. But the wait is wasted when
//! work is rare, or the other thread needs this core, so each miss doubles the chances passed up.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// About what a sleep and a wake cost.
const LONGEST: Duration = Duration::from_micros(40);
const MOST_PASSED_UP: u8 = 127;

pub(crate) struct Spinner {
    to_pass_up: Cell<u8>,
    after_miss: Cell<u8>,
}

impl Default for Spinner {
    fn default() -> Self {
        Self::new()
    }
}

impl Spinner {
    /// It passes up the first chances, since one event is no stream. A model is too short to.
    pub(crate) const fn new() -> Self {
        Self {
            to_pass_up: Cell::new(if cfg!(all(test, fusee_loom)) { 0 } else { 2 }),
            after_miss: Cell::new(0),
        }
    }

    /// Whether to [`spin`](Self::spin) this time.
    pub(crate) fn is_worth_trying(&self) -> bool {
        let left = self
            .to_pass_up
            .replace(self.to_pass_up.get().saturating_sub(1));
        left == 0
    }

    /// Asks `done` every `interval`, which leaves its cache line to the writer in between.
    pub(crate) fn spin(&self, interval: Duration, done: impl Fn() -> bool) -> bool {
        if cfg!(all(test, fusee_loom)) {
            // A model must repeat exactly, so it cannot read the time.
            return done();
        }
        let start = Instant::now();
        let mut next = interval;
        while next <= LONGEST {
            while start.elapsed() < next {
                std::hint::spin_loop();
            }
            if done() {
                self.after_miss.set(self.after_miss.get() / 2);
                return true;
            }
            next += interval;
        }
        self.to_pass_up.set(self.after_miss.get());
        self.after_miss
            .set((self.after_miss.get() * 2 + 1).min(MOST_PASSED_UP));
        false
    }
}
