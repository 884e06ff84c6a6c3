//! Arming a timer against an owner that parks.
//!
//! The owner publishes when it will wake, in the same hold of the wheel's lock that computes it. A
//! thread that links a timer compares the two in the same hold that links it. So either the owner's
//! plan covers the timer, or the other thread sees the plan and unparks the owner.
//!
//! `models::a_parking_owner_plans_for_a_remote_timer_or_is_unparked` checks it, and
//! `models::a_timer_that_is_due_at_park_keeps_the_owner_up` the case that leaves no time to sleep.

use super::clock::{NEVER, Tick};

/// No timer is needed sooner than this, so none unparks the owner.
const AWAKE: Tick = 0;

/// The wheel's lock guards it.
pub(super) struct Parking {
    /// When the parked owner will wake by itself.
    next_wake: Tick,
    /// The last time that another thread unparked the owner for. The owner keeps to it even if the
    /// timer is cancelled, so a run of timeouts from that thread unparks it only once.
    requested_wake: Tick,
}

impl Parking {
    pub(super) fn new() -> Self {
        Self {
            next_wake: AWAKE,
            requested_wake: NEVER,
        }
    }

    /// The owner parks, with a wheel that needs it at `needed_at`. Returns when it must wake.
    pub(super) fn begin(&mut self, now: Tick, needed_at: Tick, is_paused: bool) -> Tick {
        if self.requested_wake <= now {
            self.requested_wake = NEVER;
        }
        let next_wake = needed_at.min(self.requested_wake);
        // Waiting does not move a paused clock, so every new timer needs a fresh look.
        self.next_wake = if is_paused { NEVER } else { next_wake };
        next_wake
    }

    pub(super) fn end(&mut self) {
        self.next_wake = AWAKE;
    }

    /// A new timer needs the owner at `needed_at`. Returns whether the caller must unpark it.
    #[inline]
    pub(super) fn request_wake(&mut self, needed_at: Tick) -> bool {
        let oversleeps = needed_at < self.next_wake;
        if oversleeps {
            (self.next_wake, self.requested_wake) = (AWAKE, needed_at);
        }
        oversleeps
    }
}
