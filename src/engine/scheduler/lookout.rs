//! Finds stuck workers, and has others serve their tasks, timers and I/O.
//!
//! A worker beats its [`Pulse`] at each round of maintenance. A *patrol* compares every pulse with
//! what the last one saw, and marks a worker that has been awake without a beat for too long. The
//! mark names the beat that it was made at, so the worker's next beat voids it.
//!
//! Running workers patrol, and rescue, during their maintenance. The lookout thread covers the
//! case where the others are parked: it patrols, and wakes one of them if there is work to rescue.
//!
//! A mark only ever says where to look. Queues and wheels are safe for any thread at any time, so
//! an owner who comes back in the middle of a rescue loses nothing and runs nothing twice.
//!
//! `models::rescue` checks both: an owner who stays stuck, and one who comes back.

use std::io;
use std::time::Duration;

use super::config::Config;
use super::idle::Need;
use super::watch::Watch;
use super::worker::Worker;
use super::{Scheduler, Seat};
use crate::engine::sys::Alarm;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::atomic::{AtomicBool, AtomicU64};
use crate::engine::timer::{NEVER, Tick, nanos, real_now};

/// The lookout wakes no more often than this, whatever the settings.
const SHORTEST_PERIOD: Duration = Duration::from_micros(50);

/// Relaxed throughout: a stale value puts a rescue off by one patrol, or starts a harmless one.
pub(super) struct Pulse {
    /// Odd while the worker is parked. Only its thread writes it.
    beats: AtomicU64,
    stuck_at: AtomicU64,
}

impl Pulse {
    pub(super) fn new() -> Self {
        Self {
            beats: AtomicU64::new(0),
            stuck_at: AtomicU64::new(u64::MAX),
        }
    }

    #[inline]
    pub(super) fn beat(&self) {
        self.beats.store(self.beats.load(Relaxed) + 2, Relaxed);
    }

    pub(super) fn park_or_unpark(&self) {
        self.beats.store(self.beats.load(Relaxed) + 1, Relaxed);
    }

    fn is_stuck(&self) -> bool {
        self.beats.load(Relaxed) == self.stuck_at.load(Relaxed)
    }
}

/// Relaxed throughout, as for [`Pulse`].
pub(super) struct Patrol {
    /// How long a worker may go without a beat. [`NEVER`] if there is no rescue.
    patience: u64,
    next_at: AtomicU64,
    any_stuck: AtomicBool,
    /// For each worker, the beat last seen and when it was first seen.
    seen: Mutex<Box<[(u64, Tick)]>>,
}

impl Patrol {
    pub(super) fn new(config: &Config) -> Self {
        let rescue_after = rescue_after(config);
        Self {
            // A little short, or the lookout's jitter could cost it a whole period.
            patience: rescue_after.map_or(NEVER, |after| nanos(after) / 8 * 7),
            next_at: AtomicU64::new(rescue_after.map_or(NEVER, |_| 0)),
            any_stuck: AtomicBool::new(false),
            seen: Mutex::new(vec![(u64::MAX, 0); config.workers()].into()),
        }
    }
}

fn rescue_after(config: &Config) -> Option<Duration> {
    config
        .rescue_after
        .filter(|_| config.workers() > 1)
        .map(|after| after.max(SHORTEST_PERIOD))
}

/// The lookout's alarm, if the runtime needs a lookout.
pub(super) fn watch(config: &Config) -> io::Result<Option<Watch>> {
    let reporting = config
        .stall_reporting
        .as_ref()
        .map(|reporting| (reporting.limit / 2).max(SHORTEST_PERIOD));
    let Some(period) = rescue_after(config).into_iter().chain(reporting).min() else {
        return Ok(None);
    };
    Ok(Some(Watch::new(
        Alarm::new()?,
        period,
        config.workers(),
        reporting.is_some(),
    )))
}

impl Scheduler {
    /// The lookout thread's work.
    pub(super) fn look_out(&self) {
        while let Some(alarm) = self.idle.review_alarm(real_now()) {
            alarm.wait();
            self.look_once(real_now());
        }
    }

    pub(super) fn look_once(&self, now: Tick) {
        self.patrol(now);
        if self.needs_rescuer(now) {
            self.notify(Need::Rescue);
        }
        if let Some(reporting) = &self.config.stall_reporting {
            self.seats
                .iter()
                .for_each(|seat| seat.stopwatch.check(reporting, now));
        }
    }

    fn patrol(&self, now: Tick) {
        let patrol = &self.patrol;
        let Some(mut seen) = patrol.seen.try_lock().filter(|_| patrol.patience != NEVER) else {
            return;
        };
        patrol
            .next_at
            .store(now.saturating_add(patrol.patience / 8 * 3), Relaxed);
        let mut any_stuck = false;
        for (seat, (seen, since)) in self.seats.iter().zip(seen.iter_mut()) {
            let beats = seat.pulse.beats.load(Relaxed);
            if beats != *seen {
                (*seen, *since) = (beats, now);
            } else if beats % 2 == 0 && now.saturating_sub(*since) >= patrol.patience {
                seat.pulse.stuck_at.store(beats, Relaxed);
                any_stuck = true;
            }
        }
        patrol.any_stuck.store(any_stuck, Relaxed);
    }

    #[inline]
    fn stuck_seats(&self) -> impl Iterator<Item = &Seat> {
        let suspects = if self.patrol.any_stuck.load(Relaxed) {
            &*self.seats
        } else {
            &[]
        };
        suspects
            .iter()
            .map(|seat| &**seat)
            .filter(|seat| seat.pulse.is_stuck())
    }

    /// When the first of the stuck workers' wheels needs maintenance.
    pub(super) fn stuck_next_wake(&self) -> Tick {
        self.stuck_seats()
            .map(|seat| seat.wheel.next_wake())
            .min()
            .unwrap_or(NEVER)
    }

    fn needs_rescuer(&self, now: Tick) -> bool {
        if self.stuck_seats().next().is_none() {
            return false;
        }
        // A worker that is woken ahead of a timer parks again until it, and so serves it on time.
        let ahead = if self.time.is_paused() {
            0
        } else {
            self.patrol.patience.saturating_mul(2)
        };
        self.stuck_seats().any(|seat| !seat.stealer.is_bare())
            || !self.injector.is_empty()
            || self.stuck_next_wake() <= self.time.now_at(now).saturating_add(ahead)
            || self.driver.is_unattended()
    }
}

impl Worker {
    /// Patrols if it is time, and takes the tasks and due timers of every stuck worker.
    #[inline]
    pub(super) fn rescue(&self, real_now: Tick) {
        let scheduler = &self.scheduler;
        if real_now >= scheduler.patrol.next_at.load(Relaxed) {
            scheduler.patrol(real_now);
            scheduler.idle.put_off_alarm(real_now);
        }
        for stuck in scheduler.stuck_seats() {
            let queued = self.queue.len();
            self.adopt(|loot| stuck.stealer.steal_all(loot));
            self.fire_timers(&stuck.wheel, real_now);
            if self.queue.len() > queued {
                self.seat().stats.rescues.add(1);
            }
        }
    }
}
