//! Shuts a runtime down.
//!
//! Shutdown sets the flag and unparks everyone. Each worker then *retires*: it closes the injector
//! and every list of live tasks, which cancels the tasks that wait, and then drops what is queued. A
//! task that is being polled meanwhile is cancelled as the poll ends. The last worker to retire empties
//! the wheels, closes the poller and ends the lookout, so no running task finds them gone.
//!
//! `models::shutdown` races it against spawning, waking, arming and parking.

use std::time::Duration;

use super::context;
use super::handle::{SchedulerRef, WorkerSlot};
use super::worker::Worker;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed};
use crate::engine::timer::real_now;

impl SchedulerRef {
    pub(super) fn retire(&self, worker: Worker) {
        let began = real_now();
        let injected = self.injector.close();
        // Each starts at its own list, so that workers share the work.
        let (before, from_own) = self.peers.split_at(worker.index());
        let peers = || from_own.iter().chain(before);
        peers().for_each(|peer| peer.live_tasks.close());
        // A stuck worker's tasks need not wait for it. Until every list is closed, its wakes can claim more.
        peers().for_each(|peer| peer.stealer.clear());
        drop(worker);
        injected.for_each(drop);
        (from_own[0].stats).record_round(0, real_now().saturating_sub(began));
        from_own[0].heartbeat.rest();
        self.count_retired();
    }

    /// Keeps the timers and the poller open until [`Self::count_retired`], if they still are.
    pub(super) fn delay_closing(&self) -> bool {
        let add = |count| (count > 0).then_some(count + 1);
        self.unretired.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    pub(super) fn count_retired(&self) {
        // AcqRel: the last worker sees all that the others did.
        if self.unretired.fetch_sub(1, AcqRel) == 1 {
            self.wheels().for_each(|wheel| self.time.shutdown(wheel));
            self.sleep.driver().shutdown();
            self.sleep.alarm().close();
        }
    }

    /// Whether the workers have stopped serving the timers and the poller, which are still open.
    pub(super) fn is_closing(&self) -> bool {
        self.time.is_shutdown() && self.unretired.load(Relaxed) > 0
    }

    /// Whether shutdown has dropped the last task. Relaxed: a stale answer only accepts more work.
    pub(crate) fn has_closed(&self) -> bool {
        self.unretired.load(Relaxed) == 0
    }

    /// Stops the runtime, and waits up to `timeout` for its threads.
    pub(crate) fn shutdown(&self, timeout: Duration) {
        if !self.process.is_current() {
            // A forked child has none of the threads, and the tasks and the poller are the parent's.
            return std::mem::forget(self.clone());
        }
        if self.is_disowned.swap(true, Relaxed) {
            return;
        }
        let entered = context::enter(self);
        self.request_shutdown();
        drop(self.pool.close(self));
        // A worker that no thread runs cannot retire by itself.
        for unmanned in self.slots.iter().filter_map(WorkerSlot::take) {
            self.retire(unmanned.worker);
        }
        drop(entered);
        self.threads.join_all(timeout);
    }
}
