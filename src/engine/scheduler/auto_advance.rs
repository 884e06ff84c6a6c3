//! The paused clock's side of the scheduler: it jumps to the earliest deadline of all wheels
//! when nothing else can happen.
//!
//! The last worker to park decides. It notes the spell of quiet, polls for I/O without waiting,
//! and moves the clock only if that found nothing and the *same* spell still lasts. Every wake
//! takes a worker off the idle list or takes a [`Hold`], under the lock that the decision holds. So
//! a wake either breaks the spell, or comes after the jump.
//!
//! `models::virtual_time` checks this against tasks and callers, and `models::polling` against I/O.

use std::task::Waker;
use std::time::Duration;

use super::idle::Need;
use super::worker::Worker;
use super::{Scheduler, SchedulerRef};
use crate::engine::timer::{NEVER, real_now};

pub(super) enum Advance {
    /// The clock runs, something holds it, or no timer waits: park as usual.
    NotQuiet,
    /// Another worker has the poller, and has been woken to decide.
    LeftToPoller,
    FoundWork,
    /// The clock has moved, and the caller fires every wheel.
    Done,
}

impl Worker {
    /// The worker is listed as parked. Wakers of any I/O that is found go to `ready`.
    pub(super) fn try_auto_advance(&self, ready: &mut Vec<Waker>) -> Advance {
        let Scheduler {
            time, idle, driver, ..
        } = &*self.scheduler;
        let Some(spell) = time.is_paused().then(|| idle.quiet()).flatten() else {
            return Advance::NotQuiet;
        };
        if driver.has_sources() {
            let Some(mut poller) = driver.try_lock() else {
                driver.wake();
                return Advance::LeftToPoller;
            };
            poller.poll_now(ready);
            self.break_quiet_for(ready);
        }
        let decide = || match self
            .scheduler
            .wheels()
            .map(|wheel| wheel.next_deadline())
            .min()
        {
            _ if !ready.is_empty() || self.has_outside_work() => Advance::FoundWork,
            Some(earliest) if earliest != NEVER && time.advance_to(earliest) => Advance::Done,
            _ => Advance::NotQuiet,
        };
        idle.while_quiet(spell, decide)
            .unwrap_or(Advance::FoundWork)
    }

    /// Takes a worker that `found` I/O off the idle list. It must still hold the driver lock, or
    /// another could poll, find nothing left and move the clock.
    pub(super) fn break_quiet_for(&self, found: &[Waker]) {
        if !found.is_empty() && self.scheduler.time.is_paused() {
            self.scheduler.idle.leave(self.index, real_now());
        }
    }
}

impl Scheduler {
    /// Returns false if the clock was paused already.
    pub(crate) fn pause(&self) -> bool {
        let paused = self.time.pause(self.wheels());
        self.unpark_all();
        paused
    }

    /// Returns false if the clock was not paused.
    pub(crate) fn resume(&self) -> bool {
        let resumed = self.time.resume();
        self.unpark_all();
        resumed
    }

    /// Returns false if the clock is not paused.
    pub(crate) fn advance(&self, duration: Duration) -> bool {
        let advanced = self.time.advance_by(duration);
        if advanced {
            super::context::with_worker(|worker| {
                match worker.filter(|worker| !worker.delivering.get()) {
                    Some(worker) => worker.deliver(|fired| self.fire_all_due(fired)),
                    None => self.fire_all_due(&mut Vec::new()),
                }
            });
        }
        advanced
    }

    pub(super) fn fire_all_due(&self, fired: &mut Vec<Waker>) {
        for wheel in self.wheels() {
            loop {
                let now = self.time.now();
                if self.time.maintain_wheel(wheel, now, fired) > now {
                    break;
                }
            }
        }
    }

    /// Has every worker plan its sleep again.
    pub(super) fn unpark_all(&self) {
        self.seats.iter().for_each(|seat| seat.parker.unpark());
    }

    pub(super) fn hold_clock(&self) {
        if self.config.can_pause() {
            self.idle.hold();
        }
    }

    pub(super) fn release_clock(&self) {
        if self.config.can_pause() && self.idle.release() && self.time.is_paused() {
            self.notify(Need::Serve);
        }
    }
}

/// Keeps a paused clock from advancing by itself.
pub(crate) struct Hold(Option<SchedulerRef>);

impl Hold {
    pub(crate) fn new(scheduler: &SchedulerRef) -> Self {
        scheduler.hold_clock();
        Self(scheduler.config.can_pause().then(|| scheduler.clone()))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(scheduler) = &self.0 {
            scheduler.release_clock();
        }
    }
}
