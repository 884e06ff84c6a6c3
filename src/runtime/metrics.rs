//! A runtime's counters. They are always on: each is a plain store by the worker that owns it.

use std::time::Duration;

use super::Handle;
use crate::engine::scheduler::{Seat, WorkerStats};
use crate::engine::timer::TimerStats;

/// Reads a runtime's counters, even after it has shut down.
///
/// Counters only grow. A busy worker publishes its polls and busy time about every 40 µs.
///
/// ```
/// # #[fusee::main] async fn main() {
/// fusee::time::sleep(std::time::Duration::from_millis(1)).await;
/// let metrics = fusee::runtime::Handle::current().metrics();
/// for worker in 0..metrics.num_workers() {
///     let timers = metrics.worker_timers(worker);
///     println!("{} polls, {} timers live", metrics.worker_poll_count(worker), timers.live());
/// }
/// # }
/// ```
///
/// # Panics
///
/// Each method that takes a `worker` panics unless it is below [`Self::num_workers`].
#[derive(Clone, Debug)]
pub struct RuntimeMetrics {
    pub(super) handle: Handle,
}

impl RuntimeMetrics {
    /// The number of workers, which is 1 on a current-thread runtime.
    pub fn num_workers(&self) -> usize {
        self.handle.scheduler.seats.len()
    }

    /// The tasks that have been spawned and have not finished. It can lag behind other threads.
    pub fn num_alive_tasks(&self) -> usize {
        self.handle.scheduler.alive_tasks()
    }

    /// The tasks from other threads that no worker has taken yet.
    pub fn global_queue_depth(&self) -> usize {
        self.handle.scheduler.injected_tasks()
    }

    /// How long the worker has been awake.
    #[track_caller]
    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        Duration::from_nanos(self.stats(worker).busy_nanos.get())
    }

    /// How many times the worker has parked.
    #[track_caller]
    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.worker_park_unpark_count(worker).div_ceil(2)
    }

    /// How many times the worker has parked or woken. It is odd while the worker is parked.
    #[track_caller]
    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        self.stats(worker).parks_and_unparks.get()
    }

    /// How many polls the worker has made.
    #[track_caller]
    pub fn worker_poll_count(&self, worker: usize) -> u64 {
        self.stats(worker).polls.get()
    }

    /// How many tasks the worker has stolen from others.
    #[track_caller]
    pub fn worker_steal_count(&self, worker: usize) -> u64 {
        self.stats(worker).stolen.get()
    }

    /// How many times the worker has taken over tasks or due timers from one that was stuck.
    #[track_caller]
    pub fn worker_rescue_count(&self, worker: usize) -> u64 {
        self.stats(worker).rescues.get()
    }

    /// The counters of the worker's wheel, all read at one moment.
    #[track_caller]
    pub fn worker_timers(&self, worker: usize) -> TimerMetrics {
        TimerMetrics(self.seat(worker).wheel.stats())
    }

    /// The sum of [`Self::worker_timers`] over all workers.
    pub fn timers(&self) -> TimerMetrics {
        let wheels = self
            .handle
            .scheduler
            .seats
            .iter()
            .map(|seat| seat.wheel.stats());
        TimerMetrics(wheels.fold(TimerStats::default(), TimerStats::merge))
    }

    #[track_caller]
    fn stats(&self, worker: usize) -> &WorkerStats {
        &self.seat(worker).stats
    }

    #[track_caller]
    fn seat(&self, worker: usize) -> &Seat {
        let seats = &self.handle.scheduler.seats;
        assert!(
            worker < seats.len(),
            "there is no worker {worker}; give an index below `num_workers()`, which is {}",
            seats.len()
        );
        &seats[worker]
    }
}

/// Counters of timers. See [`RuntimeMetrics::worker_timers`].
///
/// A timer is armed when it is first polled and has to wait, so a timeout round a future that is
/// ready counts for nothing. Moving a deadline later counts for nothing either; moving it earlier
/// cancels the timer and arms it again.
#[derive(Clone, Debug)]
pub struct TimerMetrics(TimerStats);

impl TimerMetrics {
    /// The timers that are armed now.
    pub fn live(&self) -> u64 {
        self.0.live()
    }

    /// The timers that have been armed.
    pub fn armed(&self) -> u64 {
        self.0.armed
    }

    /// The timers that were dropped, or shut down, before they fired.
    pub fn cancelled(&self) -> u64 {
        self.0.cancelled
    }

    /// The timers that have fired.
    pub fn fired(&self) -> u64 {
        self.0.fired
    }

    /// How late timers fired, as pairs of an upper bound and a count.
    ///
    /// Each count is of timers below its bound and not below the one before. Bounds double from
    /// 1 µs, and the last is [`Duration::MAX`]. Time in the run queue afterwards is not included.
    pub fn lateness(&self) -> impl Iterator<Item = (Duration, u64)> + '_ {
        let bounds =
            (0..self.0.lateness.len() - 1).map(|bucket| Duration::from_micros(1 << bucket));
        bounds.chain([Duration::MAX]).zip(self.0.lateness)
    }
}
