//! Lets a host's own event loop drive a current-thread runtime.
//!
//! Between turns the worker is *parked in the host*: it has gone through every step of parking in
//! the poller but the wait itself, so whatever would end that wait makes the descriptor readable.
//!
//! `models::polling::a_new_task_makes_an_embedded_runtime_readable` checks it.

use std::time::Duration;

use super::SchedulerRef;
use super::context::{self, on_worker};
use super::vacancy::Driving;
use super::worker::{Worker, run_tasks};
use crate::engine::budget;
use crate::engine::timer::{NEVER, nanos, real_now};

/// A turn ends after this many polls, or after the first few that take it past [`TURN_TIME`].
const TURN_POLLS: usize = 1024;
const TURN_TIME: u64 = 1_000_000;
/// How soon to come back when the runtime cannot tell.
const RETRY: Duration = Duration::from_millis(1);

impl Worker {
    /// Called as a thread stops driving the worker.
    pub(super) fn return_to_host(&self) {
        let scheduler = &self.scheduler;
        let is_watched = scheduler.driver.is_embedded();
        // The lookout, too, must know that the worker is not running.
        if !is_watched && scheduler.config.stall_reporting.is_none() {
            if self.round.has_started() {
                self.end_round(real_now());
            }
            return;
        }
        let now = real_now();
        let next_wake = self.plan_park(now);
        self.enter_idle(false, now, None);
        self.parked_in_host.set(true);
        if is_watched {
            let has_work = self.next_turn() == Some(Duration::ZERO);
            self.seat().parker.park_in_host(if has_work {
                Some(now)
            } else {
                scheduler.time.to_real(next_wake)
            });
        }
    }

    /// Called as a thread starts to drive the worker.
    pub(super) fn leave_host(&self) {
        if self.parked_in_host.take() {
            self.seat().parker.wake_up();
            self.leave_idle(real_now());
        } else {
            self.round.restart_lazily();
        }
    }

    /// How soon the host should turn again, if no event comes.
    fn next_turn(&self) -> Option<Duration> {
        let scheduler = &self.scheduler;
        let next_wake = self.seat().wheel.next_wake();
        if self.has_own_work() || self.has_outside_work() {
            Some(Duration::ZERO)
        } else if next_wake == NEVER {
            None
        } else if scheduler.time.is_paused() {
            Some(if scheduler.idle.is_held() {
                RETRY
            } else {
                Duration::ZERO
            })
        } else {
            Some(Duration::from_nanos(
                next_wake.saturating_sub(scheduler.time.now()),
            ))
        }
    }
}

impl SchedulerRef {
    /// Runs a bounded batch of a current-thread runtime's work.
    #[track_caller]
    pub(crate) fn turn(&self, max_wait: Duration) -> Option<Duration> {
        let _mode = self.enter_async("turn");
        let _entered = context::enter(self);
        let Some(worker) = self.seats[0].vacancy.take() else {
            // Another thread's `block_on` is doing the work for now.
            return Some(RETRY);
        };
        let _driving = Driving::start(worker);
        budget::scope(|| {
            on_worker(|worker| worker.wait_for_work(max_wait));
            let ends_at = real_now() + TURN_TIME;
            for _ in 0..TURN_POLLS / 4 {
                if !on_worker(|worker| worker.has_own_work()) || real_now() > ends_at {
                    break;
                }
                run_tasks(self, 4);
            }
            on_worker(Worker::next_turn)
        })
    }

    /// A new descriptor that is readable whenever a current-thread runtime has work.
    #[cfg(unix)]
    pub(crate) fn host_descriptor(&self) -> std::io::Result<std::os::fd::OwnedFd> {
        let descriptor = self.driver.embed(&self.config)?;
        let worker = self.seats[0].vacancy.take();
        if let Some(worker) = worker {
            worker.leave_host();
            worker.return_to_host();
            self.seats[0].vacancy.put(worker);
        }
        Ok(descriptor)
    }
}

impl Worker {
    fn wait_for_work(&self, max_wait: Duration) {
        let now = real_now();
        // Even with no sockets, this consumes whatever made the descriptor readable.
        self.poll_io(now);
        self.maintain_at(now);
        let limit = now.saturating_add(nanos(max_wait));
        let may_wait = !max_wait.is_zero() || self.scheduler.time.is_paused();
        if may_wait && !self.has_own_work() {
            self.park(Some(limit));
        }
    }
}
