//! How a worker delivers I/O events and timers.
//!
//! I/O goes first, so that a reply which came in time beats its timeout. Normally a look at the poller
//! in the last round is recent enough, or another worker is waiting in it. A timer that is overdue shows
//! a stall, which that worker may have shared, so it fires only after a complete look.

use std::cell::Cell;
use std::task::Waker;

use super::round::ROUND;
use crate::engine::contain::wake_all;
use crate::engine::scheduler::shared::Shared;
use crate::engine::timer::{OwnedWheel, Tick, real_now};

/// How often a busy worker looks for I/O when nothing is urgent. Looking every round splits what sockets
/// would have read in one call (the `quinn` and `http-plain` rows).
const LOOK_PERIOD: u64 = 5 * ROUND;
const OVERDUE: u64 = 500_000;
/// How long to wait for the holder of the driver lock, which may have lost its core.
const LONGEST_WAIT: u64 = 20_000_000;

#[derive(Default)]
pub(super) struct Events {
    /// When this worker last polled for I/O. Zero makes the next poll due.
    polled_at: Cell<Tick>,
    is_delivering: Cell<bool>,
    wakers: Cell<Vec<Waker>>,
}

impl Events {
    /// Whether a wake comes from a timer or from I/O, whose tasks keep their order.
    #[inline]
    pub(super) fn is_delivering(&self) -> bool {
        self.is_delivering.get()
    }

    /// Wakes what `collect` leaves in the buffer.
    pub(super) fn deliver<R>(&self, collect: impl FnOnce(&mut Vec<Waker>) -> R) -> R {
        let mut wakers = self.wakers.take();
        let was_delivering = self.is_delivering.replace(true);
        let result = collect(&mut wakers);
        wake_all(&mut wakers);
        self.is_delivering.set(was_delivering);
        self.wakers.set(wakers);
        result
    }

    /// Lends the buffer, whose wakers wait for the next delivery.
    pub(super) fn collect<R>(&self, collect: impl FnOnce(&mut Vec<Waker>) -> R) -> R {
        let mut wakers = self.wakers.take();
        let result = collect(&mut wakers);
        self.wakers.set(wakers);
        result
    }

    /// Has the next maintenance poll for I/O, however soon it is.
    #[inline]
    pub(super) fn make_io_due(&self) {
        self.polled_at.set(0);
    }

    pub(super) fn note_io_polled(&self, now: Tick) {
        self.polled_at.set(now);
    }

    /// Call before firing `wheel`'s timers.
    #[inline]
    pub(super) fn poll_io_if_due(&self, shared: &Shared, wheel: &OwnedWheel, now: Tick) {
        let is_urgent =
            || shared.injector.has_had_high() || wheel.may_fire_by(shared.time.now_at(now));
        let is_due = || match now.saturating_sub(self.polled_at.get()) {
            _ if shared.config.event_interval.is_some() => true,
            ..ROUND => false,
            ROUND..LOOK_PERIOD => is_urgent(),
            LOOK_PERIOD.. => true,
        };
        if shared.sleep.driver().has_sources() && is_due() {
            self.poll_io(shared, now);
        }
    }

    pub(super) fn poll_io(&self, shared: &Shared, now: Tick) {
        self.note_io_polled(now);
        self.deliver(|ready| Some(shared.sleep.driver().try_lock()?.poll(now, ready)));
    }

    /// Returns the soonest that the wheel can have more to do.
    #[inline]
    pub(super) fn fire_timers(&self, shared: &Shared, wheel: &OwnedWheel, now: Tick) -> Tick {
        let (time, driver) = (&shared.time, shared.sleep.driver());
        let stalled_since = now - OVERDUE;
        if !driver.has_looked_since(stalled_since)
            && !time.is_paused()
            && wheel.wakes_by(time.now_at(stalled_since))
        {
            while !driver.has_looked_since(now)
                && !self.deliver(|ready| driver.catch_up(ready))
                && real_now() < now + LONGEST_WAIT
            {
                std::thread::yield_now();
            }
        }
        self.deliver(|fired| time.maintain_wheel(wheel, time.now_at(now), fired))
    }
}
