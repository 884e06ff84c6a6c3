//! Cheap upper bounds of the present. The close one comes from the processor's cycle counter.
//!
//! Reading the clock is most of a timeout's cost. A deadline counted from a time that is a little
//! *late* can never fire early, so the bound errs that way at every step: it counts from a real
//! reading at most [`WINDOW`] old, at the faster of the last two measured rates plus 10%, which is
//! the most that the kernel can be told to slew its clock.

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

#[derive(Clone, Copy)]
struct Anchor {
    /// The counter just before the real reading.
    cycles: u64,
    time: Tick,
    rate: u64,
    /// [`WINDOW`] in cycles. Zero until the rate is known, and where the counter is not trusted.
    window: u64,
    /// The most that the anchor before this one gave, so that the bound never steps back.
    floor: Tick,
}

#[derive(Clone, Copy)]
struct Calibration {
    /// The counter just after the real reading.
    cycles: u64,
    time: Tick,
    /// The last two rates. A suspended machine spoils one, by making it too slow.
    rates: [u64; 2],
}

thread_local! {
    static ANCHOR: Cell<Anchor> =
        const { Cell::new(Anchor { cycles: 0, time: 0, rate: 0, window: 0, floor: 0 }) };
    static CALIBRATION: Cell<Option<Calibration>> = const { Cell::new(None) };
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
/// deadline counts from it: it only shows that one is still far off.
#[inline]
pub(super) fn real_now_or_much_later() -> Option<Tick> {
    Some(coarse_clock()?.wrapping_add(*COARSE_OFFSET))
}

/// The system's monotonic clock, or a few microseconds more. It never steps back on one thread.
#[inline]
pub(crate) fn real_now_or_later() -> Tick {
    let anchor = ANCHOR.get();
    if anchor.window != 0 {
        let passed = cycles().wrapping_sub(anchor.cycles);
        if passed < anchor.window {
            return (anchor.time + ((passed * anchor.rate) >> POINT)).max(anchor.floor);
        }
    }
    read_and_anchor()
}

#[inline(never)]
fn read_and_anchor() -> Tick {
    if cfg!(all(test, fusee_loom)) || !cycles_are_trusted() {
        return real_now();
    }
    let (before, now, after) = (cycles(), real_now(), cycles());
    let rate = calibrate(before, now, after);
    let last = ANCHOR.get();
    let floor = last
        .floor
        .max(last.time + ((last.window * last.rate) >> POINT));
    let window = (WINDOW << POINT).checked_div(rate).unwrap_or(0);
    ANCHOR.set(Anchor {
        cycles: before,
        time: now + MARGIN,
        rate,
        window,
        floor,
    });
    now.max(floor)
}

/// Returns the rate to use, or zero until two have been measured.
fn calibrate(before: u64, now: Tick, after: u64) -> u64 {
    let mut rates = [0; 2];
    match CALIBRATION.get() {
        Some(last) if now < last.time + WINDOW / 2 => rates = last.rates,
        last => {
            if let Some(last) = last {
                // The fewest cycles that can lie between the readings give the fastest rate.
                let counted = before.saturating_sub(last.cycles).max(1);
                let rate = (now - last.time) as f64 / counted as f64;
                rates = [last.rates[1], (rate * 1.1 * (1u64 << POINT) as f64) as u64];
            }
            CALIBRATION.set(Some(Calibration {
                cycles: after,
                time: now,
                rates,
            }));
        }
    }
    if rates.contains(&0) {
        0
    } else {
        rates[0].max(rates[1])
    }
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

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
