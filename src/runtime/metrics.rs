//! A runtime's counters. They are always on: each is a plain store by the worker that owns it.

use std::ops::Range;
use std::time::Duration;

use super::histogram::upper_bound;
use super::{Handle, Histogram};
use crate::engine::counter::BUCKETS;
use crate::engine::scheduler::{Peer, WorkerStats};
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
        self.handle.scheduler.peers.len()
    }

    /// The tasks that have been spawned and have not finished. It can lag behind other threads.
    pub fn num_alive_tasks(&self) -> usize {
        self.handle.scheduler.alive_tasks()
    }

    /// The tasks that no worker has taken yet: from other threads, from a large batch, or of a
    /// priority other than normal.
    pub fn global_queue_depth(&self) -> usize {
        self.handle.scheduler.injector.len()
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

    /// How many tasks the worker has run or woken in place of one that was stuck.
    #[track_caller]
    pub fn worker_rescue_count(&self, worker: usize) -> u64 {
        self.stats(worker).rescues.get()
    }

    /// How many times the worker has stolen.
    #[track_caller]
    pub fn worker_steal_operations(&self, worker: usize) -> u64 {
        self.stats(worker).steals.get()
    }

    /// How many times the worker has woken and parked again without a poll.
    #[track_caller]
    pub fn worker_noop_count(&self, worker: usize) -> u64 {
        self.stats(worker).needless_wakes.get()
    }

    /// How many times a task was spawned, woken or yielded on the worker.
    #[track_caller]
    pub fn worker_local_schedule_count(&self, worker: usize) -> u64 {
        self.stats(worker).scheduled.get()
    }

    /// How many tasks went to the global queue because the worker's had no room.
    #[track_caller]
    pub fn worker_overflow_count(&self, worker: usize) -> u64 {
        self.peer(worker).stealer.overflows()
    }

    /// The tasks in the worker's queue.
    #[track_caller]
    pub fn worker_local_queue_depth(&self, worker: usize) -> usize {
        let stealer = &self.peer(worker).stealer;
        stealer.len().max(usize::from(!stealer.is_empty()))
    }

    /// A moving average of the worker's busy time for each poll, over a few hundred.
    #[track_caller]
    pub fn worker_mean_poll_time(&self, worker: usize) -> Duration {
        Duration::from_nanos(self.stats(worker).nanos_a_poll())
    }

    /// How many times a thread that is no worker has spawned or woken a task.
    pub fn remote_schedule_count(&self) -> u64 {
        let outside = &self.handle.scheduler.outside;
        outside.spawned.get() + outside.woken.get()
    }

    /// How many times a task has yielded because its budget was spent.
    pub fn budget_forced_yield_count(&self) -> u64 {
        self.peers()
            .map(|peer| peer.stats.forced_yields.get())
            .sum()
    }

    /// How many readiness events the poller has reported.
    pub fn io_driver_ready_count(&self) -> u64 {
        self.handle.scheduler.sleep.driver().events_dispatched()
    }

    /// The blocking jobs that wait for a thread.
    pub fn blocking_queue_depth(&self) -> usize {
        self.handle.scheduler.pool.census().0
    }

    /// The threads of the blocking pool.
    pub fn num_blocking_threads(&self) -> usize {
        self.handle.scheduler.pool.census().1
    }

    /// The threads of the blocking pool that have no job.
    pub fn num_idle_blocking_threads(&self) -> usize {
        self.handle.scheduler.pool.census().2
    }

    /// Whether [the builder](super::Builder::enable_metrics_poll_time_histogram) asked for polls to be timed.
    pub fn poll_time_histogram_enabled(&self) -> bool {
        self.handle.scheduler.config.records_poll_times
    }

    /// The buckets that polls are counted in, or zero if they are not timed.
    pub fn poll_time_histogram_num_buckets(&self) -> usize {
        if self.poll_time_histogram_enabled() {
            BUCKETS
        } else {
            0
        }
    }

    /// The lengths of poll that `bucket` counts. They double from 1 µs.
    pub fn poll_time_histogram_bucket_range(&self, bucket: usize) -> Range<Duration> {
        bucket.checked_sub(1).map_or(Duration::ZERO, upper_bound)..upper_bound(bucket)
    }

    /// How many of the worker's polls fell in `bucket`.
    #[track_caller]
    pub fn poll_time_histogram_bucket_count(&self, worker: usize, bucket: usize) -> u64 {
        let counts = self.stats(worker).poll_times.counts();
        counts.get(bucket).copied().unwrap_or(0)
    }

    /// How long tasks have waited between a wake and their poll, for one wake in 61.
    ///
    /// Tasks that were spawned or have yielded are not counted, nor are those of a `LocalSet`. Each
    /// time is good to about 10 µs.
    pub fn queue_delay(&self) -> Histogram {
        Histogram::sum(self.peers().map(|peer| peer.stealer.delays().counts()))
    }

    /// The counters of the worker's wheel, all read at one moment.
    #[track_caller]
    pub fn worker_timers(&self, worker: usize) -> TimerMetrics {
        TimerMetrics(self.peer(worker).wheel.stats())
    }

    /// The sum of [`Self::worker_timers`] over all workers.
    pub fn timers(&self) -> TimerMetrics {
        let wheels = self.peers().map(|peer| peer.wheel.stats());
        TimerMetrics(wheels.fold(TimerStats::default(), TimerStats::merge))
    }

    fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.handle.scheduler.peers.iter().map(|peer| &**peer)
    }

    #[track_caller]
    fn stats(&self, worker: usize) -> &WorkerStats {
        &self.peer(worker).stats
    }

    #[track_caller]
    fn peer(&self, worker: usize) -> &Peer {
        let peers = &self.handle.scheduler.peers;
        assert!(
            worker < peers.len(),
            "there is no worker {worker}; give an index below `num_workers()`, which is {}",
            peers.len()
        );
        &peers[worker]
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
        (0..BUCKETS).map(upper_bound).zip(self.0.lateness)
    }
}
