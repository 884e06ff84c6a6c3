//! When the lookout's alarm runs.
//!
//! It is *needed* while some workers are awake and others parked. Each worker that parks or wakes
//! changes the idle counts first, and then takes this lock and reads them again. So the last to
//! take it sees them all, and the alarm is stopped, or set more than a period ahead, only while it is
//! not needed.
//!
//! The rest is thrift. Starting and stopping a kernel timer costs almost as much as a thread's wake,
//! and the lookout's own wake takes a core from a worker.
//!
//! `models::rescue` checks it, set ahead and not.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::idle::Idle;
use crate::engine::scheduler::config::Config;
use crate::engine::sys::Alarm;
use crate::engine::sys::sync::Mutex;
use crate::engine::timer::{Tick, nanos};

/// An alarm that has to start again within this time is left running when all workers park.
const FREQUENT: u64 = 250_000;
/// How long an alarm is kept going while every worker runs, in case one parks again.
const LINGER: u64 = 5_000_000;

/// Empty if there is no lookout, and once it has been told to end.
pub(crate) struct LookoutAlarm(Mutex<Option<Schedule>>);

struct Schedule {
    alarm: Arc<Alarm>,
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

impl LookoutAlarm {
    pub(super) fn new(config: &Config) -> io::Result<Self> {
        let Some(period) = config.lookout_period() else {
            return Ok(Self(Mutex::new(None)));
        };
        Ok(Self(Mutex::new(Some(Schedule {
            alarm: Arc::new(Alarm::new()?),
            period,
            workers: config.workers(),
            when_all_run: config.stall_reporting.is_some(),
            counts_from: None,
            started_at: 0,
            needed_at: 0,
            is_frequent: false,
        }))))
    }

    /// Lends the schedule, with the number of workers that are awake.
    fn with<R>(&self, idle: &Idle, act: impl FnOnce(&mut Schedule, usize) -> R) -> Option<R> {
        let mut schedule = self.0.lock();
        Some(act(schedule.as_mut()?, idle.awake()))
    }

    pub(super) fn after_park(&self, idle: &Idle, now: Tick, deadline: Option<Tick>) {
        self.with(idle, |schedule, awake| match awake {
            0 => schedule.all_parked(now, deadline),
            _ => schedule.ensure(awake, now),
        });
    }

    pub(super) fn after_unpark(&self, idle: &Idle, now: Tick) {
        self.with(idle, |schedule, awake| schedule.ensure(awake, now));
    }

    /// The lookout is about to wait on the alarm, which this returns until it is closed.
    pub(crate) fn review(&self, idle: &Idle, now: Tick) -> Option<Arc<Alarm>> {
        self.with(idle, |schedule, awake| {
            if !schedule.is_needed(awake) && schedule.counts_from.is_some_and(|from| from <= now) {
                schedule.stop();
                // If it is wanted again at once, starts are still frequent.
                schedule.started_at = now;
            }
            schedule.ensure(awake, now);
            schedule.alarm.clone()
        })
    }

    /// A running worker has just patrolled, so the lookout need not for a while. The worker with the
    /// `oldest_beat` may be stuck already.
    pub(crate) fn put_off(&self, idle: &Idle, now: Tick, oldest_beat: Tick) {
        self.with(idle, |schedule, awake| {
            if schedule.counts_from.is_none() || schedule.when_all_run {
                return;
            }
            if !schedule.is_needed(awake) && now.saturating_sub(schedule.needed_at) > LINGER {
                schedule.stop();
            } else if !schedule.lasts_past(now)
                && !schedule.start_later(now, schedule.period_after(oldest_beat).max(now))
            {
                schedule.start(now);
            }
        });
    }

    /// Ends the lookout's wait for good.
    pub(crate) fn close(&self) {
        if let Some(schedule) = self.0.lock().take() {
            schedule.alarm.ring();
        }
    }

    #[cfg(all(test, fusee_loom))]
    pub(crate) fn is_running(&self) -> bool {
        let schedule = self.0.lock();
        schedule
            .as_ref()
            .is_some_and(|schedule| schedule.alarm.is_running())
    }
}

impl Schedule {
    fn is_needed(&self, awake: usize) -> bool {
        awake > 0 && (self.when_all_run || awake < self.workers)
    }

    fn start(&mut self, now: Tick) {
        self.alarm.start(self.period);
        self.counts_from = Some(now);
    }

    /// Has it count from `from`. Returns false, with the alarm stopped, where that is not possible.
    fn start_later(&mut self, now: Tick, from: Tick) -> bool {
        let delay = Duration::from_nanos(from.saturating_sub(now));
        self.counts_from = (self.alarm.start_later(delay, self.period)).then_some(from);
        self.counts_from.is_some()
    }

    /// Whether it is set, and will not ring before the patrol that follows one at `time`.
    fn lasts_past(&self, time: Tick) -> bool {
        (self.counts_from)
            .is_some_and(|from| time.saturating_sub(from) <= nanos(self.period) / 5 * 3)
    }

    /// A worker that is stuck from `time` is found within two periods, even if the first is skipped.
    /// That matters because each setting costs a virtual machine as much as a plain request (the rows
    /// `http-plain` and `intervals`).
    fn period_after(&self, time: Tick) -> Tick {
        time.saturating_add(nanos(self.period))
    }

    fn stop(&mut self) {
        if self.counts_from.take().is_some() {
            self.alarm.stop();
        }
    }

    /// Makes the alarm ring within two periods, if it is needed.
    fn ensure(&mut self, awake: usize, now: Tick) {
        if self.is_needed(awake) {
            self.needed_at = now;
            if (self.counts_from).is_none_or(|from| from > self.period_after(now)) {
                self.start(now);
                self.is_frequent = now.saturating_sub(self.started_at) < FREQUENT;
                self.started_at = now;
            }
        }
    }

    /// The last worker parks, until `deadline`. Setting the alarm for then saves starting it then,
    /// for the row of idle CPU with 24 tasks.
    fn all_parked(&mut self, now: Tick, deadline: Option<Tick>) {
        match deadline {
            _ if self.is_frequent => {}
            None => self.stop(),
            Some(deadline) if self.lasts_past(deadline) => {}
            Some(deadline) => {
                let is_near = deadline < self.period_after(now);
                let from = if is_near {
                    self.period_after(deadline)
                } else {
                    deadline
                };
                self.start_later(now, from);
            }
        }
    }
}
