//! When the lookout's alarm runs.
//!
//! It is *needed* while some workers are awake and others parked. Every change to that happens under
//! the idle lock, which guards this too, and is followed by the worker's own call of
//! [`Watch::ensure`]. The alarm is stopped or set ahead only under that lock, while it is not needed.
//!
//! The rest is thrift. Starting and stopping a kernel timer costs almost as much as a thread's wake,
//! and the lookout's own wake takes a core from a worker.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::sys::Alarm;
use crate::engine::timer::{Tick, nanos};

/// An alarm that has to start again within this time is left running when all workers park.
const FREQUENT: u64 = 250_000;
/// How long an alarm is kept going while every worker runs, in case one parks again.
const LINGER: u64 = 5_000_000;

pub(super) struct Watch {
    pub(super) alarm: Arc<Alarm>,
    period: Duration,
    workers: usize,
    /// Whether it is needed while no worker is parked. For rescue, running workers watch each other.
    when_all_run: bool,
    /// The alarm first rings a period after this, which may lie ahead. `None` while it is stopped.
    counts_from: Option<Tick>,
    started_at: Tick,
    needed_at: Tick,
    is_frequent: bool,
}

impl Watch {
    pub(super) fn new(alarm: Alarm, period: Duration, workers: usize, when_all_run: bool) -> Self {
        Self {
            alarm: Arc::new(alarm),
            period,
            workers,
            when_all_run,
            counts_from: None,
            started_at: 0,
            needed_at: 0,
            is_frequent: false,
        }
    }

    fn is_needed(&self, parked: usize) -> bool {
        parked < self.workers && (self.when_all_run || parked > 0)
    }

    fn start(&mut self, now: Tick) {
        self.alarm.start(self.period);
        self.counts_from = Some(now);
    }

    fn stop(&mut self) {
        if self.counts_from.take().is_some() {
            self.alarm.stop();
        }
    }

    /// Makes the alarm ring within a period, if it is needed.
    pub(super) fn ensure(&mut self, parked: usize, now: Tick) {
        if self.is_needed(parked) {
            self.needed_at = now;
            if self
                .counts_from
                .is_none_or(|from| from > now + FREQUENT / 2)
            {
                self.start(now);
                self.is_frequent = now.saturating_sub(self.started_at) < FREQUENT;
                self.started_at = now;
            }
        }
    }

    /// The last worker parks, until `deadline`. Setting the alarm for then saves starting it then.
    pub(super) fn all_parked(&mut self, now: Tick, deadline: Option<Tick>) {
        if self.is_frequent {
            return;
        }
        let delay = deadline.map(|deadline| Duration::from_nanos(deadline.saturating_sub(now)));
        if delay.is_some_and(|delay| self.alarm.start_later(delay, self.period)) {
            self.counts_from = deadline;
        } else {
            self.stop();
        }
    }

    /// The lookout is about to wait.
    pub(super) fn review(&mut self, parked: usize, now: Tick) {
        if !self.is_needed(parked) && self.counts_from.is_some_and(|from| from <= now) {
            self.stop();
            // If it is wanted again at once, starts are still frequent.
            self.started_at = now;
        }
        self.ensure(parked, now);
    }

    /// A running worker has just patrolled, so the lookout need not for a while.
    pub(super) fn put_off(&mut self, parked: usize, now: Tick) {
        let Some(from) = self.counts_from.filter(|_| !self.when_all_run) else {
            return;
        };
        if !self.is_needed(parked) && now.saturating_sub(self.needed_at) > LINGER {
            self.stop();
        } else if now.saturating_sub(from) > nanos(self.period) / 5 * 3 {
            self.start(now);
        }
    }
}
