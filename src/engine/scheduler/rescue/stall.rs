//! Says which task held a worker for too long.
//!
//! While reporting is on, each poll is timed. The lookout reports a poll that is still going, and
//! the worker one that ended between the lookout's rounds. Whichever marks it first reports it, so
//! each stall is reported once.

use std::time::Duration;

use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::label::Label;
use crate::engine::scheduler::config::{StallReporting, Stalled};
use crate::engine::sys::ShortLock;
use crate::engine::task::Name;
use crate::engine::timer::{Tick, nanos, real_now, real_now_or_later};

pub(crate) struct TimedPoll {
    task: (Label, Option<Name>),
    since: Tick,
    is_reported: bool,
}

/// Times the poll that one worker is in.
#[derive(Default)]
pub(crate) struct Stopwatch(ShortLock<Option<TimedPoll>>);

impl Stopwatch {
    pub(crate) fn start(&self, task: (Label, Option<Name>)) {
        self.restart(TimedPoll {
            task,
            since: 0,
            is_reported: false,
        });
    }

    /// Times the rest of a poll that has its worker back.
    pub(crate) fn restart(&self, mut poll: TimedPoll) {
        poll.since = real_now_or_later();
        *self.0.lock() = Some(poll);
    }

    /// Ends the timing, reports the poll if it was too long, and returns it with its length.
    pub(crate) fn stop(&self, reporting: Option<&StallReporting>) -> Option<(TimedPoll, u64)> {
        let mut poll = self.0.lock().take()?;
        let length = real_now_or_later().saturating_sub(poll.since);
        // The estimate is cheap, and rules out nearly every poll.
        if let Some(reporting) = reporting.filter(|reporting| length > nanos(reporting.limit)) {
            report(reporting, poll.mark_if_over(reporting, real_now()));
        }
        Some((poll, length))
    }

    /// Reports the poll if it is too long already.
    pub(crate) fn check(&self, reporting: &StallReporting, now: Tick) {
        let stalled = (self.0.lock().as_mut()).and_then(|poll| poll.mark_if_over(reporting, now));
        report(reporting, stalled);
    }
}

impl TimedPoll {
    fn mark_if_over(&mut self, reporting: &StallReporting, now: Tick) -> Option<Stalled> {
        let held_for = Duration::from_nanos(now.saturating_sub(self.since));
        if held_for <= reporting.limit || std::mem::replace(&mut self.is_reported, true) {
            return None;
        }
        let (label, name) = self.task.clone();
        Some(Stalled {
            label,
            name,
            held_for,
        })
    }
}

fn report(reporting: &StallReporting, stalled: Option<Stalled>) {
    let Some(stalled) = stalled else { return };
    #[cfg(feature = "tracing")]
    contain(|| {
        let Stalled {
            label,
            name,
            held_for,
        } = &stalled;
        let (task, spawned_at) = (label.identity.id().get(), label.spawned_at);
        let name = name.as_deref().map(String::as_str);
        tracing::warn!(target: "fusee::stall", task, name, %spawned_at, ?held_for, "a task is holding its worker");
    });
    contain(|| budget::unconstrained(|| (reporting.hook)(stalled)));
}
