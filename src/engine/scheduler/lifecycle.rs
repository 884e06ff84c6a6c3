//! Starts a runtime and its threads, and shuts it down.
//!
//! Shutdown sets the flag and unparks everyone. Each worker then *retires*: it closes the injector
//! and every list of live tasks, which cancels the tasks, and drops its queue. A task that is being
//! polled meanwhile is cancelled as the poll ends. The last worker to retire empties the wheels and
//! closes the poller, so no running task finds them gone.
//!
//! `models::shutdown` races it against spawning, waking, arming and parking.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;
use std::{io, thread};

use crossbeam_utils::CachePadded;

use super::context::{self, Mode, on_worker};
use super::driver::Driver;
use super::idle::Idle;
use super::lookout::{self, Patrol, Pulse};
use super::parker::Parker;
use super::spawn::Job;
use super::worker::{Stop, Worker, run_tasks};
use super::{Config, Scheduler, SchedulerRef, Seat};
use crate::engine::blocking::{Pool, Recruit};
use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::queue::{Backlog, run_queue};
use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed};
use crate::engine::task::LiveTasks;
use crate::engine::timer::{TimeDriver, nanos};

pub(crate) fn next_runtime_id() -> NonZeroU64 {
    static RUNTIMES: AtomicU64 = AtomicU64::new(0);
    // Relaxed: any unique number will do.
    NonZeroU64::MIN.saturating_add(RUNTIMES.fetch_add(1, Relaxed))
}

impl SchedulerRef {
    /// Builds a runtime and starts its threads. On failure nothing is left behind.
    pub(crate) fn start(config: Config) -> io::Result<Self> {
        let watch = lookout::watch(&config)?;
        let has_lookout = watch.is_some();
        let scheduler = Self::assemble(config, watch)?;
        scheduler
            .start_threads(has_lookout)
            .inspect_err(|_| scheduler.shutdown(Duration::MAX))?;
        Ok(scheduler)
    }

    /// Builds a runtime whose workers are all vacant.
    pub(super) fn assemble(config: Config, watch: Option<super::watch::Watch>) -> io::Result<Self> {
        let driver = Arc::new(Driver::default());
        if config.enable_io {
            driver.open(&config)?;
        }
        let time = Arc::new(TimeDriver::new(config.start_paused));
        let max_slack = nanos(config.timer_slack).min(u32::MAX.into()) as u32;
        let workers = config.workers();
        let (queues, seats): (Vec<_>, Vec<_>) = (0..workers)
            .map(|index| {
                let (queue, stealer) = run_queue(workers > 1);
                let parker = Arc::new(Parker::new(index, driver.clone()));
                let seat = Seat {
                    stealer,
                    wheel: time.new_wheel(max_slack, parker.clone()),
                    parker,
                    live_tasks: LiveTasks::new(),
                    vacancy: Default::default(),
                    stats: Default::default(),
                    pulse: Pulse::new(),
                    stopwatch: Default::default(),
                };
                (queue, CachePadded::new(seat))
            })
            .unzip();
        let only_seat = config.is_current_thread().then_some(0);
        let scheduler = Scheduler {
            id: next_runtime_id(),
            time,
            seats: seats.into(),
            injector: Backlog::new().into(),
            idle: Idle::new(workers, watch).into(),
            driver,
            patrol: Patrol::new(&config).into(),
            outside: Default::default(),
            pool: Pool::new(config.max_blocking_threads, config.thread_keep_alive).into(),
            threads: Default::default(),
            unretired: AtomicUsize::new(workers),
            config,
        };
        let scheduler = Self::new(Arc::new(scheduler), only_seat);
        for (index, queue) in queues.into_iter().enumerate() {
            let own = if only_seat.is_some() {
                scheduler.clone()
            } else {
                scheduler.branch(Some(index))
            };
            let worker = Worker::new(own, index, queue);
            if only_seat.is_some() {
                worker.return_to_host();
            }
            scheduler.seats[index].vacancy.put(worker);
        }
        Ok(scheduler)
    }

    fn start_threads(&self, has_lookout: bool) -> io::Result<()> {
        for seat in 0..self.config.worker_threads.unwrap_or(0) {
            self.start_thread(Some(Job::Worker(seat)))?;
        }
        if has_lookout {
            let scheduler = self.branch(None);
            self.threads.spawn(
                thread::Builder::new().name("fusee-lookout".into()),
                move || {
                    let _entered = context::enter(&scheduler);
                    scheduler.look_out();
                },
            )?;
        }
        Ok(())
    }

    /// Starts a thread that does `first`, and then serves the pool.
    fn start_thread(&self, first: Option<Job>) -> io::Result<()> {
        let mut name = None;
        contain(|| {
            name = self
                .config
                .thread_name
                .as_ref()
                .map(|name| name().replace('\0', ""))
        });
        let mut builder =
            thread::Builder::new().name(name.unwrap_or_else(|| "fusee-worker".into()));
        if let Some(size) = self.config.thread_stack_size {
            builder = builder.stack_size(size);
        }
        let scheduler = self.branch(None);
        self.threads.spawn(builder, move || {
            let _entered = context::enter(&scheduler);
            scheduler.config.on_thread_start.call();
            let recruited = first.is_none();
            first.into_iter().for_each(|job| scheduler.run_job(job));
            scheduler
                .pool
                .serve(recruited, &scheduler, |job| scheduler.run_job(job));
            scheduler.config.on_thread_stop.call();
        })
    }

    pub(super) fn run_job(&self, job: Job) {
        match job {
            Job::Blocking(task, _hold) => drop(task.run()),
            Job::Worker(seat) => {
                let worker = self.seats[seat].vacancy.take();
                worker.into_iter().for_each(run_worker);
            }
        }
    }

    /// Empties the wheels and closes the poller, once no task can run.
    pub(super) fn close_drivers(&self) {
        self.wheels().for_each(|wheel| self.time.shutdown(wheel));
        self.driver.shutdown();
    }

    /// Stops the runtime, and waits up to `timeout` for its threads.
    pub(crate) fn shutdown(&self, timeout: Duration) {
        if self.time.is_shutdown() {
            return;
        }
        self.time.request_shutdown();
        let entered = context::enter(self);
        self.unpark_all();
        self.idle.close_alarm();
        drop(self.pool.close(self));
        // A worker that no thread runs cannot retire by itself.
        for seat in &self.seats {
            let worker = seat.vacancy.take();
            worker.into_iter().for_each(Worker::retire);
        }
        drop(entered);
        self.threads.join_all(timeout);
    }
}

impl Recruit for SchedulerRef {
    fn recruit(&self) -> io::Result<()> {
        self.start_thread(None)
    }
}

/// Runs a worker on this thread until shutdown, or until `block_in_place` hands it over.
fn run_worker(worker: Box<Worker>) {
    let scheduler = worker.scheduler.clone();
    let _entered = context::enter(&scheduler);
    let _mode = Mode::Async.enter();
    worker.round.restart_lazily();
    context::install_worker(worker);
    budget::scope(|| {
        // The flag is read after each wake, because waking consumes the unpark that announced it.
        while run_tasks(&scheduler, usize::MAX) == Stop::Idle && !scheduler.time.is_shutdown() {
            on_worker(|worker| worker.park(None));
        }
    });
    context::hold_until_poll_ends(None);
    context::remove_worker()
        .into_iter()
        .for_each(Worker::retire);
}

impl Worker {
    #[allow(clippy::boxed_local, reason = "a worker only ever moves in its box")]
    fn retire(self: Box<Self>) {
        let scheduler = self.scheduler.clone();
        let injected = scheduler.injector.close();
        // Each starts at its own list, so that workers share the work.
        let (before, from_own) = scheduler.seats.split_at(self.index);
        for seat in from_own.iter().chain(before) {
            seat.live_tasks.close();
            // A stuck worker's tasks need not wait for it.
            seat.stealer.steal_all(&mut Vec::new());
        }
        drop((self, injected));
        // AcqRel: the last worker sees all that the others did.
        if scheduler.unretired.fetch_sub(1, AcqRel) == 1 {
            scheduler.close_drivers();
        }
    }
}
