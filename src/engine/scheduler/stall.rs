//! Says which task held a worker for too long.
//!
//! While reporting is on, each poll is timed. The lookout reports a poll that is still going, and
//! the worker one that ended between the lookout's rounds. Whichever takes the record out reports,
//! so each stall is reported once.

use std::num::NonZeroU64;
use std::panic::Location;
use std::time::Duration;

use super::Task;
use super::config::StallReporting;
use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::sys::ShortLock;
use crate::engine::timer::{Tick, nanos, real_now, real_now_or_later};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Stalled {
    pub(crate) task: NonZeroU64,
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) held_for: Duration,
}

pub(super) struct Timed {
    task: NonZeroU64,
    spawned_at: &'static Location<'static>,
    since: Tick,
}

/// Times the poll that one worker is in.
#[derive(Default)]
pub(super) struct Stopwatch(ShortLock<Option<Timed>>);

impl Stopwatch {
    pub(super) fn start(&self, task: &Task) {
        *self.0.lock() = Some(Timed {
            task: task.id(),
            spawned_at: task.spawned_at(),
            since: real_now_or_later(),
        });
    }

    /// Ends the timing, and reports the poll if it was too long. Returns it if it is unreported.
    pub(super) fn stop(&self, reporting: &StallReporting) -> Option<Timed> {
        let timed = self.0.lock().take()?;
        // The estimate is cheap, and rules out nearly every poll.
        if timed.is_over(reporting, real_now_or_later()) {
            let now = real_now();
            if timed.is_over(reporting, now) {
                timed.report(reporting, now);
                return None;
            }
        }
        Some(timed)
    }

    /// Times the rest of a poll that has its worker back.
    pub(super) fn restart(&self, timed: Timed) {
        let since = real_now_or_later();
        *self.0.lock() = Some(Timed { since, ..timed });
    }

    /// Reports the poll if it is too long already.
    pub(super) fn check(&self, reporting: &StallReporting, now: Tick) {
        let timed = self.0.lock().take_if(|timed| timed.is_over(reporting, now));
        if let Some(timed) = timed {
            timed.report(reporting, now);
        }
    }
}

impl Timed {
    fn is_over(&self, reporting: &StallReporting, now: Tick) -> bool {
        now.saturating_sub(self.since) > nanos(reporting.limit)
    }

    #[cold]
    fn report(self, reporting: &StallReporting, now: Tick) {
        let Timed {
            task,
            spawned_at,
            since,
        } = self;
        let held_for = Duration::from_nanos(now - since);
        #[cfg(feature = "tracing")]
        contain(|| {
            tracing::warn!(target: "fusee::stall", task = task.get(), %spawned_at, ?held_for, "a task is holding its worker");
        });
        contain(|| {
            budget::unconstrained(|| {
                (reporting.hook)(Stalled {
                    task,
                    spawned_at,
                    held_for,
                })
            })
        });
    }
}
