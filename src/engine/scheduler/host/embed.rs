//! Lets a host's own event loop drive a current-thread runtime.

use std::time::Duration;

use super::driving::{Driving, RETRY};
use crate::engine::budget;
use crate::engine::scheduler::context;
use crate::engine::scheduler::handle::SchedulerRef;
use crate::engine::scheduler::worker::{on_worker, run_tasks};
use crate::engine::timer::{nanos, real_now, real_now_or_later};

/// A turn ends after this many polls, or after the first that takes it past [`TURN_TIME`].
const TURN_POLLS: usize = 1024;
const TURN_TIME: u64 = 1_000_000;

impl SchedulerRef {
    /// Runs a bounded batch of a current-thread runtime's work.
    #[inline]
    #[track_caller]
    pub(crate) fn turn(&self, max_wait: Duration) -> Option<Duration> {
        let (_mode, _entered) = (self.enter_async("turn", true), context::enter(self));
        self.assert_has_not_failed();
        let Some(unmanned) = self.slots[0].take() else {
            // Another thread's `block_on` is doing the work for now.
            return Some(RETRY);
        };
        let _driving = Driving::start(self, unmanned, 0);
        budget::scope(|| {
            on_worker(|worker| {
                let now = real_now();
                worker.poll_io(now);
                worker.maintain(now);
                if (!max_wait.is_zero() || self.time.is_paused()) && !worker.has_work() {
                    worker.park(Some(now.saturating_add(nanos(max_wait))));
                }
            });
            let (ends_at, mut polls) = (real_now() + TURN_TIME, 1..TURN_POLLS);
            run_tasks(self, || {
                polls.next().is_some() && real_now_or_later() < ends_at
            });
        });
        self.assert_has_not_failed();
        on_worker(|worker| self.next_turn(worker))
    }

    /// A new descriptor that is readable whenever a current-thread runtime has work.
    #[inline]
    #[cfg(unix)]
    pub(crate) fn host_descriptor(&self) -> std::io::Result<std::os::fd::OwnedFd> {
        let descriptor = self.sleep.driver().embed(&self.config)?;
        // Putting the worker back parks it.
        let _driving = (self.slots[0].take()).map(|unmanned| Driving::start(self, unmanned, 0));
        Ok(descriptor)
    }
}
