//! The [`TimeDriver`]: it converts between instants and ticks, and acts on a wheel that is passed in.

use std::sync::atomic::AtomicU32;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::clock::{Clock, NEVER, START, Tick, deadline_after, nanos};
use super::estimate;
use super::lease::OwnedWheel;
use crate::engine::contain::wake_all;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The batches that one [`TimeDriver::maintain_wheel`] does before it lets tasks run.
const BATCHES: usize = 3;

/// Knows the clock and the start instant. It owns no wheel and parks nothing.
pub(crate) struct TimeDriver {
    pub(super) clock: Clock,
    /// Tells this runtime's leases from those of earlier ones. Never zero.
    pub(super) runtime: u32,
    is_shutdown: AtomicBool,
}

impl TimeDriver {
    pub(crate) fn new(start_paused: bool) -> Self {
        static RUNTIMES: AtomicU32 = AtomicU32::new(0);
        estimate::prepare();
        let clock = Clock::new();
        if start_paused {
            clock.pause();
        }
        // Relaxed: any unique number will do.
        let runtime = RUNTIMES.fetch_add(2, Relaxed) + 1;
        Self {
            clock,
            runtime,
            is_shutdown: AtomicBool::new(false),
        }
    }

    /// Saturates at both ends.
    #[inline]
    pub(crate) fn instant_to_tick(instant: Instant) -> Tick {
        nanos(instant.saturating_duration_since(*START))
    }

    #[inline]
    pub(crate) fn tick_to_instant(tick: Tick) -> Instant {
        *START + Duration::from_nanos(tick)
    }

    /// Fires what is due, cascades, and returns when to call again, which may be at once.
    ///
    /// Any thread may call it. `fired` is an empty buffer to work in.
    pub(crate) fn maintain_wheel(
        &self,
        wheel: &OwnedWheel,
        now: Tick,
        fired: &mut Vec<Waker>,
    ) -> Tick {
        for _ in 0..BATCHES {
            let next_wake = wheel.with(|lease| {
                let unfinished = lease.wheel.expire(now, fired);
                (!unfinished).then(|| lease.wheel.next_wake())
            });
            wake_all(fired);
            if let Some(next_wake) = next_wake {
                return next_wake;
            }
            wheel.let_waiters_in();
        }
        now
    }

    /// Refuses new timers, and empties the wheel by waking the ones in it.
    pub(crate) fn shutdown(&self, wheel: &OwnedWheel) {
        let mut evicted = Vec::new();
        let mut unfinished = true;
        while unfinished {
            unfinished = wheel.with(|lease| {
                lease.runtime = 0;
                lease.wheel.evict(&mut evicted)
            });
            wake_all(&mut evicted);
        }
    }

    /// Returns the owner's `next_wake`. From here until [`Self::end_park`], a timer that is armed
    /// for before it unparks the owner. The lock orders the two, so no timer slips between.
    /// See `models::a_parking_owner_plans_for_a_remote_timer_or_is_unparked`.
    pub(crate) fn plan_park(&self, wheel: &OwnedWheel, now: Tick) -> Tick {
        wheel.with(|lease| {
            if lease.promised_wake <= now {
                lease.promised_wake = NEVER;
            }
            let next_wake = lease.wheel.next_wake().min(lease.promised_wake);
            // Waiting does not move a paused clock, so every new timer needs a fresh look.
            lease.next_wake = if self.is_paused() { NEVER } else { next_wake };
            next_wake
        })
    }

    pub(crate) fn end_park(&self, wheel: &OwnedWheel) {
        wheel.with(|lease| lease.next_wake = 0);
    }

    /// What [`Self::maintain_wheel`] would return, without firing anything.
    pub(crate) fn next_wake(&self, wheel: &OwnedWheel) -> Tick {
        wheel.with(|lease| lease.wheel.next_wake())
    }

    /// No timer in `wheel` is due before this.
    pub(crate) fn next_deadline(&self, wheel: &OwnedWheel) -> Tick {
        wheel.with(|lease| lease.wheel.next_deadline())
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
