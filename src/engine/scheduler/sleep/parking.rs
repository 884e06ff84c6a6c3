//! Parking, as a token: [`Sleep::begin_park`] makes it and [`Sleep::end_park`] consumes it.
//!
//! In between, the worker looks for work once more (`idle` says why that loses no wake-up), and
//! then waits by itself or leaves the wait to a host's loop.

use std::io;
use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;

use super::alarm::LookoutAlarm;
use super::driver::Driver;
use super::idle::{Idle, Need};
use super::parker::Parker;
use crate::engine::reactor::Reactor;
use crate::engine::scheduler::config::Config;
use crate::engine::timer::{Tick, WheelOwner};

/// How long a nap lasts. Zero in a model, where no longer wait times out.
const NAP: u64 = if cfg!(all(test, fusee_loom)) {
    0
} else {
    70_000
};

pub(crate) struct Sleep {
    idle: CachePadded<Idle>,
    alarm: CachePadded<LookoutAlarm>,
    driver: Arc<Driver>,
    parkers: Box<[Arc<Parker>]>,
    shares_paused_clock: bool,
}

/// A worker is listed as parked for as long as this exists.
#[must_use]
pub(crate) struct Parked {
    worker: usize,
    since: Tick,
    deadline: Option<Tick>,
    is_nap: bool,
}

impl Parked {
    pub(crate) fn is_nap(&self) -> bool {
        self.is_nap
    }

    /// Whether wakes are so far apart that a nap would only add to them (the `http-lone-actors` row).
    pub(crate) fn was_lull(&self, now: Tick) -> bool {
        !self.is_nap && now.saturating_sub(self.since) > NAP / 2
    }

    /// Whether the wait has lasted to a deadline that was not a nap's.
    pub(crate) fn has_timed_out(&self, now: Tick) -> bool {
        !self.is_nap && self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

impl Sleep {
    pub(crate) fn new(config: &Config) -> io::Result<Self> {
        let driver = Arc::new(Driver::default());
        if config.enable_io {
            driver.open(config)?;
        }
        let parker = |worker| Arc::new(Parker::new(worker, driver.clone()));
        Ok(Self {
            idle: Idle::new(config.workers()).into(),
            alarm: LookoutAlarm::new(config)?.into(),
            parkers: (0..config.workers()).map(parker).collect(),
            driver,
            shares_paused_clock: config.start_paused && config.workers() > 1,
        })
    }

    #[inline]
    pub(crate) fn idle(&self) -> &Idle {
        &self.idle
    }

    pub(crate) fn alarm(&self) -> &LookoutAlarm {
        &self.alarm
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.driver
    }

    #[inline]
    pub(crate) fn open_reactor(&self, config: &Config) -> Option<Arc<Reactor>> {
        if self.driver.reactor().is_none() {
            self.driver.open(config).ok()?;
            // One of them has to wait in the new poller.
            self.unpark_all();
        }
        self.driver.reactor().cloned()
    }

    pub(crate) fn wheel_owner(&self, worker: usize) -> Arc<dyn WheelOwner> {
        self.parkers[worker].clone()
    }

    /// Call after making work visible. Wakes a parked worker, unless one is on its way.
    #[inline]
    pub(crate) fn notify(&self, need: Need) {
        if let Some(worker) = self.idle.worker_to_wake(need) {
            self.parkers[worker].unpark();
        }
    }

    /// Has every worker plan its sleep again.
    pub(crate) fn unpark_all(&self) {
        self.parkers.iter().for_each(|parker| parker.unpark());
    }

    /// Lists `worker` as parked until `deadline`, by the system's clock.
    pub(crate) fn begin_park(
        &self,
        worker: usize,
        was_searching: bool,
        would_nap: bool,
        now: Tick,
        deadline: Option<Tick>,
    ) -> Parked {
        let is_nap = self.idle.enter(worker, was_searching, would_nap);
        let deadline = deadline
            .into_iter()
            .chain(is_nap.then_some(now + NAP))
            .min();
        self.alarm.after_park(&self.idle, now, deadline);
        Parked {
            worker,
            since: now,
            deadline,
            is_nap,
        }
    }

    /// Sleeps in the poller if the driver lock can be had, or else on a condition variable.
    ///
    /// Returns whether it saw every I/O event, whose wakers it leaves in `ready`.
    pub(crate) fn wait(&self, parked: &Parked, ready: &mut Vec<Waker>) -> bool {
        let Some(mut driver) = self.driver.try_lock() else {
            self.wait_without_poller(parked);
            return false;
        };
        let parker = &self.parkers[parked.worker];
        let saw_all = parker.wait_in_poller(&mut driver, parked.deadline, ready);
        self.leave_if_found(parked, ready);
        saw_all
    }

    /// Takes a worker that has found I/O off the list. It must still hold the driver lock, or another
    /// could poll, find nothing left, and move a paused clock.
    pub(crate) fn leave_if_found(&self, parked: &Parked, found: &[Waker]) {
        if self.shares_paused_clock && !found.is_empty() {
            self.idle.leave(parked.worker);
        }
    }

    pub(crate) fn wait_without_poller(&self, parked: &Parked) {
        self.parkers[parked.worker].wait_on_its_own(parked.deadline);
    }

    /// Has whatever would end the wait make the poller's descriptor readable instead.
    pub(crate) fn leave_wait_to_host(&self, parked: &Parked) {
        self.parkers[parked.worker].leave_wait_to_host(parked.deadline);
    }

    /// The worker now counts as searching. Returns true if another thread asked for it.
    pub(crate) fn end_park(&self, parked: Parked, now: Tick) -> bool {
        self.parkers[parked.worker].reset();
        let was_asked_for = self.idle.leave(parked.worker);
        self.alarm.after_unpark(&self.idle, now);
        was_asked_for
    }
}
