//! Finds stuck workers.
//!
//! A worker's [`Heartbeat`] is the time of its last maintenance. A *patrol* that finds one too old
//! publishes the time before which a heartbeat counts as stuck, so the worker's next beat clears it.
//!
//! Running workers patrol during their maintenance, and then treat a stuck worker's queue and wheel
//! as their own. The lookout thread patrols when the others are parked, and wakes one of them.
//!
//! A patrol only ever says where to look. Queues and wheels are safe for any thread at any time, so
//! an owner who comes back in the middle of a rescue loses nothing and runs nothing twice. For the
//! same reason every access is relaxed: a stale value puts a rescue off, or starts a harmless one.
//!
//! `models::rescue` checks an owner who stays stuck, and one who comes back.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::engine::timer::{NEVER, Tick, nanos};

/// [`NEVER`] while the worker is parked.
pub(crate) struct Heartbeat(AtomicU64);

impl Heartbeat {
    pub(crate) fn new(now: Tick) -> Self {
        Self(AtomicU64::new(now))
    }

    #[inline]
    pub(crate) fn beat(&self, now: Tick) {
        self.0.store(now, Relaxed);
    }

    pub(crate) fn rest(&self) {
        self.beat(NEVER);
    }

    #[inline]
    pub(crate) fn last(&self) -> Tick {
        self.0.load(Relaxed)
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.last() == NEVER
    }
}

pub(crate) struct Patrol {
    /// How old a heartbeat may be. [`NEVER`] if there is no rescue.
    limit: u64,
    next_at: AtomicU64,
    /// Zero while no worker is stuck.
    stuck_before: AtomicU64,
}

impl Patrol {
    pub(crate) fn new(stuck_after: Option<Duration>) -> Self {
        Self {
            // A little short, or the lookout's jitter could cost it a whole period.
            limit: stuck_after.map_or(NEVER, |after| nanos(after) / 8 * 7),
            next_at: AtomicU64::new(stuck_after.map_or(NEVER, |_| 0)),
            stuck_before: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(crate) fn is_due(&self, now: Tick) -> bool {
        now >= self.next_at.load(Relaxed)
    }

    pub(crate) fn walk(&self, now: Tick, oldest_beat: Tick) {
        if self.limit != NEVER {
            let too_old = now.saturating_sub(self.limit);
            let any_stuck = oldest_beat < too_old;
            self.stuck_before
                .store(if any_stuck { too_old } else { 0 }, Relaxed);
            self.next_at
                .store(now.saturating_add(self.limit / 8 * 3), Relaxed);
        }
    }

    /// Tells whether a heartbeat is a stuck worker's, unless none is.
    #[inline]
    pub(crate) fn suspicion(&self) -> Option<impl Fn(&Heartbeat) -> bool + use<>> {
        let time = self.stuck_before.load(Relaxed);
        (time != 0).then_some(move |heartbeat: &Heartbeat| heartbeat.last() < time)
    }

    /// A time by which the lookout, or a worker, will have looked again.
    pub(crate) fn horizon(&self, now: Tick) -> Tick {
        now.saturating_add(self.limit.saturating_mul(2))
    }
}
