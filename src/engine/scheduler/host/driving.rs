//! How a thread borrows a current-thread runtime's worker, and leaves it again.
//!
//! If a host waits on the runtime's descriptor, the worker is left *parked*: it has gone through
//! every step of parking but the wait itself, so whatever would end that wait makes the descriptor
//! readable.
//!
//! `models::callers` checks that the worker passes between callers, and `models::polling` the
//! descriptor.

use std::rc::Rc;
use std::time::Duration;

use crate::engine::budget;
use crate::engine::random::Seed;
use crate::engine::scheduler::handle::{SchedulerRef, Unmanned};
use crate::engine::scheduler::worker::{Installed, Worker, replace_installed};
use crate::engine::timer::{NEVER, real_now};

/// How soon to come back when the runtime cannot tell.
pub(super) const RETRY: Duration = Duration::from_millis(1);

/// This thread runs the worker, until the guard puts it back.
pub(super) struct Driving<'a> {
    scheduler: &'a SchedulerRef,
    /// Another runtime's, if a hook or a waker of that one is running this.
    outer: Option<Installed>,
    seed: Option<Seed>,
}

impl<'a> Driving<'a> {
    /// `root` is as for [`Worker::set_root`].
    pub(super) fn start(scheduler: &'a SchedulerRef, unmanned: Unmanned, root: usize) -> Self {
        let Unmanned {
            worker,
            parked,
            mut seed,
        } = unmanned;
        match parked {
            Some(parked) => worker.end_park(parked, real_now(), false),
            None => worker.take_up(),
        }
        seed.iter_mut().for_each(Seed::swap_with_thread);
        // What this thread did earlier must not change a seeded run.
        budget::take_gave_way();
        worker.set_root(root);
        Self {
            scheduler,
            outer: replace_installed(Some(Rc::new(worker))),
            seed,
        }
    }
}

impl Drop for Driving<'_> {
    fn drop(&mut self) {
        let worker = replace_installed(self.outer.take()).and_then(Rc::into_inner);
        let worker = worker.expect("nothing hands a current-thread runtime's worker over");
        worker.set_root(0);
        self.seed.iter_mut().for_each(Seed::swap_with_thread);
        if self.scheduler.has_failed() {
            self.scheduler.retire(worker);
        } else {
            self.scheduler.leave_to_host(worker, self.seed.take());
        }
    }
}

impl SchedulerRef {
    pub(in crate::engine::scheduler) fn leave_to_host(&self, worker: Worker, seed: Option<Seed>) {
        let driver = self.sleep.driver();
        let is_watched = driver.is_embedded();
        // The lookout, too, must know that the worker is not running.
        let parked = if is_watched || self.config.stall_reporting.is_some() {
            Some(worker.begin_park(real_now(), None))
        } else {
            worker.put_down();
            None
        };
        let is_due = is_watched && self.next_turn(&worker).is_some_and(|wait| wait.is_zero());
        if let Some(parked) = parked.as_ref().filter(|_| is_watched) {
            self.sleep.leave_wait_to_host(parked);
        }
        self.slots[0].put(Unmanned {
            worker,
            parked,
            seed,
        });
        // A thread that asked for the descriptor meanwhile found the slot empty, and left it to us.
        if is_due || is_watched != driver.is_embedded() {
            driver.wake();
        }
    }

    /// How soon a host should turn the runtime again, if no event comes.
    pub(super) fn next_turn(&self, worker: &Worker) -> Option<Duration> {
        let next_wake = worker.peer().wheel.next_wake();
        if worker.has_work() {
            Some(Duration::ZERO)
        } else if next_wake == NEVER {
            None
        } else if !self.time.is_paused() {
            Some(Duration::from_nanos(
                next_wake.saturating_sub(self.time.now()),
            ))
        } else if self.sleep.idle().is_held() {
            Some(RETRY)
        } else {
            Some(Duration::ZERO)
        }
    }
}
