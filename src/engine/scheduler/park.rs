//! What a worker with no tasks does: it plans its `next_wake`, lists itself as idle, looks for
//! work once more, and sleeps. `idle` and `parker` explain why no wake-up is lost.

use super::auto_advance::Advance;
use super::worker::Worker;
use crate::engine::timer::{Tick, real_now};

/// How long a patient worker naps. Zero in a model, where no longer wait times out.
const NAP: u64 = if cfg!(all(test, fusee_loom)) {
    0
} else {
    70_000
};

impl Worker {
    /// Sleeps until there may be work, and no later than `limit` by the system's clock.
    pub(super) fn park(&self, limit: Option<Tick>) {
        let (scheduler, seat) = (&self.scheduler, self.seat());
        let (time, hooks) = (&scheduler.time, &scheduler.config);
        if self.spin_for_outsiders() {
            return;
        }
        if hooks.on_thread_park.is_set() {
            hooks.on_thread_park.call();
            if self.has_own_work() {
                return hooks.on_thread_unpark.call();
            }
        }

        let now = real_now();
        let next_wake = self.plan_park(now);
        if next_wake <= time.now_at(now) {
            seat.wheel.end_park();
            hooks.on_thread_unpark.call();
            return self.maintain_at(now);
        }
        // A worker that was asked for, and is still searching, found nothing to do.
        let was_wasted = self.was_summoned.take() && self.searching.get();
        let is_patient = self.search.is_patient.get() || was_wasted;
        let mut deadline = time.to_real(next_wake).into_iter().chain(limit).min();
        let naps = self.enter_idle(is_patient && !time.is_paused(), now, deadline);
        if naps {
            self.mark_queues();
            deadline = deadline.into_iter().chain([now + NAP]).min();
        }

        let (mut ready, mut polled_io, mut advanced) = (self.wakers.take(), false, false);
        let can_steal = !naps && scheduler.idle.awake() > 0 && self.peers_have_tasks();
        if !can_steal && !self.has_outside_work() {
            seat.stats.parks_and_unparks.add(1);
            match self.try_auto_advance(&mut ready) {
                Advance::NotQuiet => {
                    let note = |found: &[_]| self.break_quiet_for(found);
                    polled_io = seat.parker.park(deadline, &mut ready, note);
                }
                Advance::LeftToPoller => seat.parker.park_on_its_own(deadline),
                Advance::FoundWork => {}
                Advance::Done => advanced = true,
            }
            seat.stats.parks_and_unparks.add(1);
        }
        self.wakers.set(ready);

        let now = real_now();
        let summoned = self.leave_idle(now);
        self.was_summoned.set(summoned || can_steal);
        // It naps again only while others keep offering tasks.
        self.search
            .is_patient
            .set(naps && scheduler.idle.take_nap_was_useful() && !summoned);
        if polled_io {
            self.round.note_io_polled(now);
        }
        hooks.on_thread_unpark.call();
        self.deliver(|_| {});
        if advanced {
            self.deliver(|fired| scheduler.fire_all_due(fired));
        }
        self.maintain_at(now);
    }

    /// Returns the worker's `next_wake`, by the runtime's clock.
    pub(super) fn plan_park(&self, real_now: Tick) -> Tick {
        let time = &self.scheduler.time;
        self.seat()
            .wheel
            .begin_park(time.now_at(real_now))
            .min(self.scheduler.stuck_next_wake())
    }

    /// Returns whether the worker naps.
    pub(super) fn enter_idle(&self, would_nap: bool, now: Tick, deadline: Option<Tick>) -> bool {
        self.end_round(now);
        self.seat().pulse.park_or_unpark();
        self.scheduler
            .idle
            .enter(self.index, self.searching.take(), would_nap, now, deadline)
    }

    /// Returns whether another thread asked for the worker.
    pub(super) fn leave_idle(&self, now: Tick) -> bool {
        let (scheduler, seat) = (&self.scheduler, self.seat());
        seat.wheel.end_park();
        seat.pulse.park_or_unpark();
        self.round.restart(now);
        self.searching.set(true);
        scheduler.idle.leave(self.index, now)
    }

    pub(super) fn has_own_work(&self) -> bool {
        !self.queue.is_bare() || self.root.is_woken()
    }

    /// Whether another thread has left work for any worker to take.
    pub(super) fn has_outside_work(&self) -> bool {
        !self.scheduler.injector.is_empty() || self.root.has_remote_wake()
    }
}
