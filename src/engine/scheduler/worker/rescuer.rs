//! A running worker's part in a rescue: it treats the queues and wheels of stuck workers as its own.

use std::cell::Cell;

use super::events::Events;
use crate::engine::queue::RunQueue;
use crate::engine::scheduler::shared::{Shared, Task};
use crate::engine::scheduler::stats::WorkerStats;
use crate::engine::timer::Tick;

/// How often it looks for new timers in those wheels. At every round, rescuers would fight for their
/// locks (`ping-pong` on more workers than cores).
const VISITING_PERIOD: u64 = 200_000;

#[derive(Default)]
pub(super) struct Rescuer {
    /// Whether the last round found a stuck worker with tasks.
    has_tasks: Cell<bool>,
    /// When it next fires their timers, by the runtime's clock.
    visits_at: Cell<Tick>,
}

impl Rescuer {
    #[inline]
    pub(super) fn has_tasks(&self) -> bool {
        self.has_tasks.get()
    }

    /// A stuck worker's task, if that goes before any in `queue`.
    pub(super) fn take(
        &self,
        shared: &Shared,
        queue: &RunQueue<Task>,
        stats: &WorkerStats,
    ) -> Option<Task> {
        let stuck = self.has_tasks().then(|| shared.stuck_peers())?;
        let task = queue.pop_stuck(stuck.map(|peer| &*peer.stealer))?;
        stats.rescues.add(1);
        Some(task)
    }

    /// Fires the timers of stuck workers, and notes whether they have tasks.
    pub(super) fn maintain(
        &self,
        shared: &Shared,
        events: &Events,
        stats: &WorkerStats,
        now: Tick,
    ) {
        shared.patrol_if_due(now);
        (self.has_tasks).set(shared.stuck_peers().any(|peer| !peer.stealer.is_empty()));
        let time = shared.time.now_at(now);
        if time < self.visits_at.get() {
            return;
        }
        let next_work = shared.stuck_peers().map(|stuck| {
            events.poll_io_if_due(shared, &stuck.wheel, now);
            let scheduled = stats.scheduled.get();
            let next_work = events.fire_timers(shared, &stuck.wheel, now);
            stats.rescues.add(stats.scheduled.get() - scheduled);
            next_work.min(time + VISITING_PERIOD)
        });
        self.visits_at.set(next_work.min().unwrap_or(0));
    }

    /// The worker is back from a park, perhaps for one of those timers.
    pub(super) fn resume(&self) {
        self.visits_at.set(0);
    }
}
