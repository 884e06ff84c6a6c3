//! The [`TimeDriver`]: it converts between instants and ticks, and acts on a wheel that is passed in.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::clock::{self, Clock, Tick, deadline_after, nanos};
use super::estimate;
use super::lease::{OwnedWheel, WheelOwner};
use super::wheel::BATCH;
use crate::engine::contain::wake_all;
use crate::engine::random;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Release};

/// The batches that one [`TimeDriver::maintain_wheel`] does before it lets tasks run.
const BATCHES: usize = 3;

/// Knows the clock and the start instant. It owns no wheel and parks nothing.
pub(crate) struct TimeDriver {
    clock: Arc<Clock>,
    is_shutdown: AtomicBool,
}

impl TimeDriver {
    pub(crate) fn new(start_paused: bool) -> Self {
        estimate::prepare();
        let clock = Arc::new(Clock::new());
        if start_paused {
            clock.pause();
        }
        Self {
            clock,
            is_shutdown: AtomicBool::new(false),
        }
    }

    /// A wheel for `owner`, whose timers wait for each other for at most `max_slack` ticks.
    pub(crate) fn new_wheel(&self, max_slack: u32, owner: Arc<dyn WheelOwner>) -> OwnedWheel {
        OwnedWheel::new(self.clock.clone(), max_slack, owner)
    }

    /// Saturates at both ends.
    #[inline]
    pub(crate) fn instant_to_tick(instant: Instant) -> Tick {
        clock::instant_to_tick(instant)
    }

    #[inline]
    pub(crate) fn tick_to_instant(tick: Tick) -> Instant {
        clock::tick_to_instant(tick)
    }

    /// Fires what is due, cascades, and returns the soonest that there can be more to do, which may
    /// be `now`. That leaves out slack, which only an owner that parks has a use for.
    ///
    /// Any thread may call it. `fired` is an empty buffer to work in.
    pub(crate) fn maintain_wheel(
        &self,
        wheel: &OwnedWheel,
        now: Tick,
        fired: &mut Vec<Waker>,
    ) -> Tick {
        // Nothing may allocate under the wheel's lock.
        fired.reserve(BATCH);
        for _ in 0..BATCHES {
            let next_wake = wheel.with_wheel(|wheel| wheel.expire(now, fired));
            random::shuffle_if_seeded(fired);
            wake_all(fired);
            if next_wake > now {
                return next_wake;
            }
            wheel.let_waiters_in();
        }
        now
    }

    /// Refuses new timers, and empties the wheel by waking the ones in it.
    pub(crate) fn shutdown(&self, wheel: &OwnedWheel) {
        wheel.close();
    }

    pub(crate) fn request_shutdown(&self) {
        // Release: pairs with `is_shutdown`.
        self.is_shutdown.store(true, Release);
    }

    #[inline]
    pub(crate) fn is_shutdown(&self) -> bool {
        self.is_shutdown.load(Acquire)
    }

    pub(crate) fn now(&self) -> Tick {
        self.clock.now()
    }

    /// What the runtime's clock shows when the system's shows `real`.
    #[inline]
    pub(crate) fn now_at(&self, real: Tick) -> Tick {
        self.clock.at(|| real)
    }

    /// What the system's clock shows when the runtime's reaches `tick`, if waiting gets it there.
    pub(crate) fn to_real(&self, tick: Tick) -> Option<Tick> {
        self.clock.to_real(tick)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.clock.is_paused()
    }

    /// Returns false if the clock was paused already.
    pub(crate) fn pause<'a>(&self, wheels: impl Iterator<Item = &'a OwnedWheel>) -> bool {
        wheels.for_each(OwnedWheel::mark_virtual);
        self.clock.pause()
    }

    /// Returns false if the clock was not paused.
    pub(crate) fn resume(&self) -> bool {
        self.clock.resume()
    }

    /// Returns false if the clock is not paused.
    pub(crate) fn advance_by(&self, duration: Duration) -> bool {
        self.clock
            .update_paused(|now| deadline_after(now, nanos(duration)))
    }

    /// Returns false if the clock is not paused.
    pub(crate) fn advance_to(&self, tick: Tick) -> bool {
        self.clock.update_paused(|now| now.max(tick))
    }
}
