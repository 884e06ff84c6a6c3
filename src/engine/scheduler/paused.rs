//! The paused clock's side of the scheduler: it jumps to the earliest deadline of all wheels
//! when nothing else can happen.
//!
//! The last worker to park decides. It notes the spell of quiet, polls for I/O without waiting,
//! and moves the clock only if that found nothing and the *same* spell still lasts. Every wake
//! takes a worker off the idle list or takes a [`Hold`], under the lock that the jump holds. So a
//! wake either breaks the spell, or comes after the jump.
//!
//! `models::virtual_time` checks this against tasks and callers, and `models::polling` against I/O.

use std::task::Waker;

use super::shared::{Shared, SharedRef};
use super::sleep::{Need, Parked};

pub(super) enum Advance {
    /// The clock runs, something holds it, or no timer waits: sleep as usual.
    NotQuiet,
    /// Another worker has the poller, and has been woken to decide.
    LeftToPoller,
    FoundWork,
    /// The clock has moved, and the caller fires every wheel.
    Done,
}

/// Wakers of any I/O that is found go to `ready`.
pub(super) fn try_advance(shared: &Shared, parked: &Parked, ready: &mut Vec<Waker>) -> Advance {
    let (time, idle, driver) = (&shared.time, shared.sleep.idle(), shared.sleep.driver());
    let Some(spell) = time.is_paused().then(|| idle.quiet()).flatten() else {
        return Advance::NotQuiet;
    };
    if driver.has_sources() {
        let Some(mut poller) = driver.try_lock() else {
            driver.wake();
            return Advance::LeftToPoller;
        };
        poller.catch_up(ready);
        shared.sleep.leave_if_found(parked, ready);
    }
    if !ready.is_empty() || shared.has_outside_work() {
        return Advance::FoundWork;
    }
    let earliest = shared.next_deadline();
    let jump = || match earliest {
        Some(earliest) if time.advance_to(earliest) => Advance::Done,
        _ => Advance::NotQuiet,
    };
    idle.while_quiet(spell, jump).unwrap_or(Advance::FoundWork)
}

/// Keeps a paused clock from advancing by itself.
pub(crate) struct Hold(Option<SharedRef>);

impl Hold {
    pub(crate) fn new(shared: &SharedRef) -> Self {
        Self(shared.config.can_pause().then(|| {
            shared.sleep.idle().hold();
            shared.clone()
        }))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(shared) = &self.0 {
            if shared.sleep.idle().release() && shared.time.is_paused() {
                shared.sleep.notify(Need::Serve);
            }
        }
    }
}
