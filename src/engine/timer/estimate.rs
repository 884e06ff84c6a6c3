//! Cheap upper bounds of the present. The close one comes from the processor's cycle counter.
//!
//! Reading the clock is most of a timeout's cost. A deadline counted from a time that is a little
//! *late* can never fire early, so the bound errs that way at every step: it counts from a real
//! reading at most [`WINDOW`] old, at the fastest rate ever measured plus 10%, which is the most that
//! the kernel can be told to slew its clock.
//!
//! A suspended machine may run its counter with the clock stopped. So a rate is measured only over
//! too few cycles to hold a suspend, and a slower one never replaces a faster.

use std::cell::Cell;
use std::sync::LazyLock;

use super::clock::{Tick, real_now};
use crate::engine::sys::{coarse_clock, cycles, cycles_are_trusted};

/// How long one real reading serves. The bound is late by about a tenth of this at most.
const WINDOW: u64 = 100_000;
/// Covers the processor reading its counter ahead of earlier instructions.
const MARGIN: u64 = 1_000;
/// Rates are nanoseconds a cycle, with this many bits after the point.
const POINT: u32 = 32;

/// The most cycles that a rate is measured over: a millisecond or two.
const LONGEST_SAMPLE: u64 = 1 << 22;

/// The clock, and the counter on either side of it.
#[derive(Clone, Copy)]
struct Reading {
    before: u64,
    time: Tick,
    after: u64,
}

/// Turns cycles into an upper bound of the time, for a while after a real reading.
#[derive(Clone, Copy)]
struct Estimator {
    /// The counter just before the last reading, and a time just after it.
    cycles: u64,
    time: Tick,
    /// Zero until it has been measured.
    rate: u64,
    /// [`WINDOW`] in cycles, or zero.
    window: u64,
    /// The most that the readings before gave, so that the bound never steps back.
    floor: Tick,
    /// Where the next measurement of the rate starts.
    sample_start: Option<Reading>,
}

thread_local! {
    static ESTIMATOR: Cell<Estimator> = const { Cell::new(Estimator::NEW) };
}

impl Estimator {
    const NEW: Self = Self {
        cycles: 0,
        time: 0,
        rate: 0,
        window: 0,
        floor: 0,
        sample_start: None,
    };

    #[inline]
    fn bound(&self, cycles: impl FnOnce() -> u64) -> Option<Tick> {
        if self.window == 0 {
            return None;
        }
        let passed = cycles().wrapping_sub(self.cycles);
        (passed < self.window).then(|| self.time_after(passed))
    }

    #[inline]
    fn time_after(&self, cycles: u64) -> Tick {
        (self.time + ((cycles * self.rate) >> POINT)).max(self.floor)
    }

    /// Counts from `reading` from now on, and returns the bound for its moment.
    fn restart(&mut self, reading: Reading) -> Tick {
        if self.window != 0 {
            self.floor = self.time_after(self.window);
        }
        let start = *self.sample_start.get_or_insert(reading);
        if reading.time.abs_diff(start.time) >= WINDOW / 2 {
            self.rate = self.rate.max(rate_between(start, reading).unwrap_or(0));
            self.window = (WINDOW << POINT).checked_div(self.rate).unwrap_or(0);
            self.sample_start = Some(reading);
        }
        (self.cycles, self.time) = (reading.before, reading.time + MARGIN);
        reading.time.max(self.floor)
    }
}

/// The rate to count at, unless the machine may have been suspended or a reading was interrupted.
fn rate_between(start: Reading, end: Reading) -> Option<u64> {
    let fewest = end.before.checked_sub(start.after)?;
    let most = end.after.checked_sub(start.before)?;
    if most > LONGEST_SAMPLE || most > fewest + fewest / 64 {
        return None;
    }
    let rate = end.time.checked_sub(start.time)? as f64 / fewest as f64;
    Some((rate * 1.1 * (1u64 << POINT) as f64) as u64)
}

/// Many times more than the coarse clock lags, which is a scheduler tick or two.
const COARSE_MARGIN: u64 = 100_000_000;

/// Turns the coarse clock into an upper bound in ticks, by a wrapping addition.
static COARSE_OFFSET: LazyLock<u64> = LazyLock::new(|| {
    let coarse = coarse_clock().unwrap_or(0);
    (real_now() + COARSE_MARGIN).wrapping_sub(coarse)
});

/// Does the set-up that would otherwise make the process's first timer allocate.
pub(super) fn prepare() {
    cycles_are_trusted();
    real_now_or_much_later();
}

/// The system's monotonic clock plus about a tenth of a second, where that is nearly free. No
/// deadline counts from it: it only shows that one is still far off, for the row "create, arm and
/// cancel a `timeout`". Where there is no cycle counter, it saves a whole reading of the clock.
#[inline]
pub(super) fn real_now_or_much_later() -> Option<Tick> {
    Some(coarse_clock()?.wrapping_add(*COARSE_OFFSET))
}

/// The system's monotonic clock, or a few microseconds more. It never steps back on one thread.
#[inline]
pub(crate) fn real_now_or_later() -> Tick {
    let bound = ESTIMATOR.with(|estimator| estimator.get().bound(cycles));
    bound.unwrap_or_else(read_clock)
}

#[inline(never)]
fn read_clock() -> Tick {
    if !cycles_are_trusted() {
        return real_now();
    }
    let mut estimator = ESTIMATOR.get();
    let now = estimator.restart(Reading {
        before: cycles(),
        time: real_now(),
        after: cycles(),
    });
    ESTIMATOR.set(estimator);
    now
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    /// A machine whose counter runs at 3 GHz, also while it is suspended and its clock is stopped.
    struct Machine {
        estimator: Estimator,
        cycles: u64,
        time: Tick,
        last_bound: Tick,
        estimates: u32,
    }

    impl Machine {
        fn new() -> Self {
            Self {
                estimator: Estimator::NEW,
                cycles: 1 << 40,
                time: 1 << 59,
                last_bound: 0,
                estimates: 0,
            }
        }

        fn run_for(&mut self, nanos: u64) {
            self.cycles += 3 * nanos;
            self.time += nanos;
        }

        fn suspend_for(&mut self, nanos: u64) {
            self.cycles += 3 * nanos;
        }

        /// Checks one bound. If that reads the clock, the read takes `interrupted_for`.
        fn check(&mut self, interrupted_for: u64) {
            let asked_at = self.time;
            let estimate = self.estimator.bound(|| self.cycles);
            self.estimates += u32::from(estimate.is_some());
            let bound = estimate.unwrap_or_else(|| {
                let before = self.cycles;
                self.run_for(interrupted_for);
                self.estimator.restart(Reading {
                    before,
                    time: self.time,
                    after: self.cycles,
                })
            });
            assert!(bound >= asked_at, "{} ns early", asked_at - bound);
            assert!(bound <= self.time + interrupted_for + WINDOW + 2 * MARGIN);
            assert!(bound >= self.last_bound, "it stepped back");
            self.last_bound = bound;
        }

        fn work_for(&mut self, nanos: u64) {
            for _ in 0..nanos / 5_000 {
                self.run_for(5_000);
                self.check(30);
            }
        }
    }

    #[test]
    fn suspends_in_a_row_never_make_the_bound_early() {
        for warm_up in [0, 1_000_000] {
            for suspends in 1..6 {
                let mut machine = Machine::new();
                machine.work_for(warm_up);
                for _ in 0..suspends {
                    machine.check(30);
                    machine.run_for(WINDOW);
                    machine.suspend_for(100_000_000);
                }
                machine.work_for(50_000_000);
                assert!(machine.estimates > 9_000, "it gave up estimating");
            }
        }
    }

    #[test]
    fn an_interrupted_reading_does_not_spoil_the_rate() {
        let mut machine = Machine::new();
        machine.work_for(1_000_000);
        let rate = machine.estimator.rate;
        for interrupted_for in [1_000, 20_000, 500_000] {
            machine.run_for(WINDOW);
            machine.check(interrupted_for);
            machine.work_for(1_000_000);
        }
        assert!(machine.estimator.rate <= rate + rate / 50);
    }

    #[test]
    fn the_bound_is_never_early_never_far_and_never_steps_back() {
        let mut last = 0;
        for _ in 0..200_000 {
            let (before, bound, after) = (real_now(), real_now_or_later(), real_now());
            assert!(before <= bound && bound <= after + WINDOW + 2 * MARGIN);
            assert!(last <= bound);
            last = bound;
        }
    }
}
