//! When a busy worker stops polling to do its maintenance.
//!
//! Reading the clock at every poll would double the cost of a short one. So a *round* is a number
//! of polls, chosen from how long the last round took. A poll that is timed anyway can end it early.

use std::cell::Cell;

use crate::engine::scheduler::stats::WorkerStats;
use crate::engine::timer::{Tick, real_now_or_later};

/// How long a round should take, and so how late a busy worker's timers are.
pub(super) const ROUND: u64 = 40_000;
/// Waking a thread costs tens of microseconds, so less work than this is not worth sharing.
const WORTH_SHARING: u64 = 100_000;
/// Two polls of this length end sooner side by side, even so (the `heavy-echo` row).
const HEAVY_POLL: u64 = 15_000;
/// Behind less work than this, a woken task has no need to jump the queue.
const SHORT_WAIT: u64 = 100_000;
/// No thread sleeps and wakes within this time.
const BRIEF_PARK: u64 = 8_000;

#[derive(Default)]
pub(super) struct Round {
    /// Polls so far, and how many the round has.
    polls: Cell<u32>,
    length: Cell<u32>,
    /// Zero until the clock is first read, after a thread has taken the worker up.
    started_at: Cell<Tick>,
    nanos_a_poll: Cell<u64>,
    /// When the worker last woke from a real sleep.
    busy_since: Cell<Tick>,
    /// When a long poll of this round first woke a task.
    woke_at: Cell<Option<Tick>>,
    /// Whether the last such poll went on for long afterwards.
    outlasts_wakes: Cell<bool>,
}

impl Round {
    /// Counts a poll that ended at `now`, if that is known. Returns true if it was the round's last.
    #[inline]
    pub(super) fn count_poll(&self, now: Option<Tick>) -> bool {
        self.polls.set(self.polls.get() + 1);
        self.polls.get() >= self.length.get()
            || now.is_some_and(|now| now >= self.started_at.get() + ROUND)
    }

    #[inline]
    pub(super) fn length(&self) -> usize {
        self.length.get() as usize
    }

    /// Ends the round after at most `polls` more, which is no more than its length.
    #[inline]
    pub(super) fn end_within(&self, polls: usize) {
        let end = self.polls.get() + polls as u32;
        self.length.set(self.length.get().min(end));
    }

    /// The worker is back from a park at `now`, or from its slot at a time that is not known yet.
    pub(super) fn restart(&self, now: Option<Tick>) {
        let now = now.unwrap_or(0);
        // A park that found I/O at once is no break in a busy spell.
        if now.abs_diff(self.started_at.replace(now)) > BRIEF_PARK {
            self.busy_since.set(now);
        }
        self.length.set(0);
    }

    pub(super) fn has_started(&self) -> bool {
        self.started_at.get() != 0
    }

    /// Publishes the round's polls and time, and learns from them how long a poll takes.
    pub(super) fn end(&self, now: Tick, stats: &WorkerStats) {
        if !self.has_started() {
            self.restart(Some(now));
        }
        let polls = self.polls.take().into();
        let took = now.saturating_sub(self.started_at.replace(now));
        stats.record_round(polls, took);
        if let Some(woke_at) = self.woke_at.take() {
            self.outlasts_wakes.set(now > woke_at + ROUND / 2);
        }
        if let Some(measured) = took.checked_div(polls) {
            // Slow polls count at once and are forgotten gradually, since more may follow.
            let remembered = self.nanos_a_poll.get().min(ROUND * 4) / 2;
            self.nanos_a_poll.set(measured.max(remembered));
        }
    }

    /// Starts a round of at most `longest` polls. The first after a park are short, since the new
    /// work may be unlike the old.
    pub(super) fn begin(&self, longest: u32) {
        let fitting = (ROUND / self.nanos_a_poll.get().max(1)) as u32;
        let most = longest.min(self.length.get().saturating_mul(4).max(2));
        self.length.set(fitting.clamp(1, most));
    }

    #[inline]
    fn time_for(&self, polls: usize) -> u64 {
        self.nanos_a_poll.get().saturating_mul(polls as u64)
    }

    /// Whether the work so far and `waiting` more polls would repay waking another worker.
    pub(super) fn is_worth_sharing(&self, now: Tick, waiting: usize) -> bool {
        let so_far = now.saturating_sub(self.busy_since.get());
        so_far.saturating_add(self.time_for(waiting)) > WORTH_SHARING
            || (waiting > 1 && self.nanos_a_poll.get() > HEAVY_POLL)
    }

    /// Whether there are tasks `waiting`, and they will soon have run.
    #[inline]
    pub(super) fn is_short_wait(&self, waiting: usize) -> bool {
        waiting > 0 && self.time_for(waiting) < SHORT_WAIT
    }

    /// The running task wakes or spawns another. Returns whether it is likely to keep that one waiting, as a
    /// stage of a pipeline does that computes (the `stages` row), and a request and its reply do not.
    #[inline]
    pub(super) fn note_wake(&self) -> bool {
        self.has_long_polls() && self.note_wake_in_long_poll()
    }

    #[cold]
    fn note_wake_in_long_poll(&self) -> bool {
        (self.woke_at).set(self.woke_at.get().or_else(|| Some(real_now_or_later())));
        self.outlasts_wakes.get()
    }

    #[inline]
    pub(super) fn has_long_polls(&self) -> bool {
        self.nanos_a_poll.get() > ROUND
    }
}
