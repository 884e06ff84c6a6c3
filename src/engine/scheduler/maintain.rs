//! What a busy worker does between runs of polls: timers, I/O, outside work, rescue and sharing.
//!
//! Reading the clock at every poll would double the cost of a short one. So a *round* is a number
//! of polls, chosen from how long the last round took, and maintenance follows each round.

use std::cell::Cell;
use std::task::Waker;

use super::idle::Need;
use super::worker::Worker;
use crate::engine::contain::wake_all;
use crate::engine::timer::{OwnedWheel, Tick, real_now};

/// How long a round should take, and so how late a busy worker's timers are.
const ROUND: u64 = 40_000;
/// Waking a thread costs tens of microseconds, so less work than this is not worth sharing.
const WORTH_SHARING: u64 = 100_000;

/// No thread sleeps and wakes within this time.
const BRIEF_PARK: u64 = 8_000;

pub(super) struct Round {
    /// Polls so far, and how many the round has.
    polls: Cell<u32>,
    length: Cell<u32>,
    started_at: Cell<Tick>,
    nanos_a_poll: Cell<u64>,
    /// When the worker last woke from a real sleep.
    busy_since: Cell<Tick>,
    /// When the next round's end polls for I/O.
    io_due_at: Cell<Tick>,
}

impl Round {
    pub(super) fn new() -> Self {
        Self {
            polls: Cell::new(0),
            length: Cell::new(0),
            started_at: Cell::new(0),
            nanos_a_poll: Cell::new(ROUND / 8),
            busy_since: Cell::new(0),
            io_due_at: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.polls.get() >= self.length.get()
    }

    #[inline]
    pub(super) fn count_poll(&self) {
        self.polls.set(self.polls.get() + 1);
    }

    /// Starts the worker's time afresh, with maintenance before the first poll.
    pub(super) fn restart(&self, now: Tick) {
        // A park that found I/O at once is no break in a busy spell.
        if now.abs_diff(self.started_at.replace(now)) > BRIEF_PARK {
            self.busy_since.set(now);
        }
        self.length.set(0);
    }

    /// Like [`Self::restart`], but leaves reading the clock to that maintenance.
    pub(super) fn restart_lazily(&self) {
        self.restart(0);
    }

    pub(super) fn has_started(&self) -> bool {
        self.started_at.get() != 0
    }

    fn busy_for(&self, now: Tick) -> u64 {
        now.saturating_sub(self.busy_since.get())
    }

    pub(super) fn note_io_polled(&self, now: Tick) {
        self.io_due_at.set(now + ROUND);
    }
}

impl Worker {
    #[inline(never)]
    pub(super) fn maintain(&self) {
        self.maintain_at(real_now());
    }

    pub(super) fn maintain_at(&self, now: Tick) {
        let (scheduler, round) = (&self.scheduler, &self.round);
        self.end_round(now);
        self.seat().pulse.beat();

        // I/O goes before timers, so that a reply which came in time beats its timeout.
        if (now >= round.io_due_at.get() || scheduler.config.event_interval.is_some())
            && scheduler.driver.has_sources()
        {
            self.poll_io(now);
        }
        self.admit_outsiders();
        self.fire_timers(&self.seat().wheel, now);

        if self.has_peers {
            self.rescue(now);
            let waiting = self.queue.len() as u64;
            if waiting > 1
                && round.busy_for(now) + waiting * round.nanos_a_poll.get() > WORTH_SHARING
            {
                self.offer_surplus();
            } else if round.nanos_a_poll.get() > ROUND
                && round.busy_for(now) > WORTH_SHARING
                && scheduler.driver.is_unattended()
            {
                // I/O would wait for the end of each long poll.
                scheduler.notify(Need::Share);
            }
        }
        let fitting = ROUND / round.nanos_a_poll.get().max(1);
        round
            .length
            .set(fitting.clamp(1, scheduler.config.longest_round().into()) as u32);
    }

    /// Counts the round's polls and time, and learns from them how long a poll takes.
    pub(super) fn end_round(&self, now: Tick) {
        let (round, stats) = (&self.round, &self.seat().stats);
        if !round.has_started() {
            round.restart(now);
        }
        let (polls, took) = (
            round.polls.take().into(),
            now.saturating_sub(round.started_at.replace(now)),
        );
        stats.polls.add(polls);
        stats.busy_nanos.add(took);
        if let Some(measured) = took.checked_div(polls) {
            // Slow polls count at once and are forgotten gradually, since more may follow.
            round
                .nanos_a_poll
                .set(measured.max(round.nanos_a_poll.get().min(ROUND * 4) / 2));
        }
    }

    /// Makes sure that I/O is polled after at most `polls` more, so that yields cannot starve it.
    #[inline]
    pub(super) fn poll_io_within(&self, polls: usize) {
        let round = &self.round;
        if polls >= round.length.get() as usize || !self.scheduler.driver.has_sources() {
            return;
        }
        if polls == 0 {
            self.poll_io(round.started_at.get());
        } else {
            round
                .length
                .set(round.length.get().min(round.polls.get() + polls as u32));
            round.io_due_at.set(0);
        }
    }

    pub(super) fn poll_io(&self, now: Tick) {
        self.round.note_io_polled(now);
        self.deliver(|ready| {
            if let Some(mut driver) = self.scheduler.driver.try_lock() {
                driver.poll_now(ready);
            }
        });
    }

    pub(super) fn fire_timers(&self, wheel: &OwnedWheel, real_now: Tick) {
        let time = &self.scheduler.time;
        self.deliver(|fired| time.maintain_wheel(wheel, time.now_at(real_now), fired));
    }

    /// Wakes what `collect` finds. The tasks join the back of the queue, in order.
    pub(super) fn deliver<R>(&self, collect: impl FnOnce(&mut Vec<Waker>) -> R) -> R {
        let mut wakers = self.wakers.take();
        self.delivering.set(true);
        let result = collect(&mut wakers);
        wake_all(&mut wakers);
        self.delivering.set(false);
        self.wakers.set(wakers);
        result
    }
}
