//! Time as a number, and the clock of one runtime: real, paused, or running with an offset.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use crate::engine::sys::sync::atomic::AtomicU64;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// Nanoseconds, counted so that [`START`] is [`START_TICK`].
pub(crate) type Tick = u64;

/// Later than every deadline.
pub(crate) const NEVER: Tick = Tick::MAX;

/// The latest deadline, about 270 years on. Adding slack or an offset to it cannot overflow.
pub(super) const LAST: Tick = (1 << 63) - 1;

/// One start serves the process, so a timer can outlive its runtime.
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Leaves 18 years of ticks for instants from before the start.
const START_TICK: Tick = 1 << 59;

/// `duration` in ticks, saturating.
#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    let whole = duration.as_secs().saturating_mul(1_000_000_000);
    whole.saturating_add(duration.subsec_nanos().into())
}

/// The system's monotonic clock.
#[inline]
pub(crate) fn real_now() -> Tick {
    if cfg!(all(test, fusee_loom)) {
        // A model must repeat exactly, so time stands still in it.
        return START_TICK;
    }
    let elapsed = START.elapsed();
    START_TICK + elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

/// Saturates at both ends.
#[inline]
pub(super) fn instant_to_tick(instant: Instant) -> Tick {
    match instant.checked_duration_since(*START) {
        // On Windows an instant that is just before another is no time since it.
        Some(since) if !cfg!(windows) || instant >= *START => {
            START_TICK.saturating_add(nanos(since))
        }
        _ => START_TICK.saturating_sub(nanos(*START - instant)),
    }
}

#[inline]
pub(super) fn tick_to_instant(tick: Tick) -> Instant {
    let distance = Duration::from_nanos(tick.abs_diff(START_TICK));
    if tick >= START_TICK {
        *START + distance
    } else {
        // Only an instant gives so early a tick, so the system can represent it.
        *START - distance
    }
}

/// The deadline `length` after `now`.
///
/// One that is out of range goes half-way to the end, which is over a century. A paused clock
/// that jumps there leaves room for more timers.
#[inline]
pub(super) fn deadline_after(now: Tick, length: u64) -> Tick {
    match now.checked_add(length) {
        Some(deadline @ ..=LAST) => deadline,
        _ => half_way_to_the_end(now),
    }
}

#[cold]
fn half_way_to_the_end(now: Tick) -> Tick {
    (now / 2 + LAST / 2).min(LAST)
}

pub(super) struct Clock {
    runtime: u32,
    /// The time while paused, else [`NEVER`].
    paused_at: AtomicU64,
    /// Added, wrapping, to real time while running.
    offset: AtomicU64,
}

impl Clock {
    pub(super) fn new() -> Self {
        static RUNTIMES: AtomicU32 = AtomicU32::new(0);
        Self {
            // Relaxed: any unique number will do.
            runtime: RUNTIMES.fetch_add(1, Relaxed),
            paused_at: AtomicU64::new(NEVER),
            offset: AtomicU64::new(0),
        }
    }

    /// A number that tells this clock's runtime from the others of the process.
    pub(super) fn runtime(&self) -> u32 {
        self.runtime
    }

    #[inline]
    pub(super) fn now(&self) -> Tick {
        self.at(real_now)
    }

    /// What this clock shows when the system's shows `real`.
    #[inline]
    pub(super) fn at(&self, real: impl FnOnce() -> Tick) -> Tick {
        // Acquire: pairs with `resume`, which sets the offset first.
        match self.paused_at.load(Acquire) {
            NEVER => real().wrapping_add(self.offset.load(Relaxed)),
            paused_at => paused_at,
        }
    }

    /// What the system's clock shows when this one reaches `tick`, if waiting gets it there.
    pub(super) fn to_real(&self, tick: Tick) -> Option<Tick> {
        if tick == NEVER || self.is_paused() {
            return None;
        }
        Some(tick.saturating_add_signed(-(self.offset.load(Relaxed) as i64)))
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused_at.load(Acquire) != NEVER
    }

    /// Returns false if the clock was paused already.
    pub(super) fn pause(&self) -> bool {
        self.paused_at
            .compare_exchange(NEVER, self.now(), AcqRel, Acquire)
            .is_ok()
    }

    /// Returns false if the clock was not paused.
    pub(super) fn resume(&self) -> bool {
        self.update_paused(|now| {
            self.offset.store(now.wrapping_sub(real_now()), Relaxed);
            NEVER
        })
    }

    /// Moves a paused clock to `to(now)`. Returns false if the clock was not paused.
    pub(super) fn update_paused(&self, to: impl Fn(Tick) -> Tick) -> bool {
        // Release: pairs with the Acquire in `at`.
        self.paused_at
            .fetch_update(Release, Relaxed, |now| (now != NEVER).then(|| to(now)))
            .is_ok()
    }
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    #[test]
    fn instants_on_either_side_of_the_start_convert_exactly() {
        // A young system may have no instants that early.
        let steps = (0..50).map(|bits| Duration::from_nanos(100 << bits));
        let instants = steps.flat_map(|step| [START.checked_sub(step), START.checked_add(step)]);
        for instant in instants.flatten() {
            assert_eq!(tick_to_instant(instant_to_tick(instant)), instant);
        }
    }
}
