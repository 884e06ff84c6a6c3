//! Starts a runtime and its threads, and shuts it down.
//!
//! Shutdown sets the flag and unparks everyone. Each worker then *retires*: it closes the injector
//! and every list of live tasks, which cancels the tasks, and drops its queue. A task that is being
//! polled meanwhile is cancelled as the poll ends. The last worker to retire empties the wheels,
//! closes the poller and ends the lookout, so no running task finds them gone.
//!
//! `models::shutdown` races it against spawning, waking, arming and parking.

use std::num::NonZeroU64;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;
use std::{io, thread};

use super::config::Config;
use super::context::{self, Mode};
use super::handle::{Job, Scheduler, SchedulerRef, WorkerSlot};
use super::shared::{Shared, SharedRef};
use super::worker::{Stop, Worker, install, on_worker, replace_installed, run_tasks};
use crate::engine::blocking::{Pool, Recruit};
use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::fork::Process;
use crate::engine::queue::{Injector, RunQueue};
use crate::engine::random::Seed;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed};
use crate::engine::sys::sync::atomic::{AtomicBool, AtomicUsize};
use crate::engine::timer::real_now;

/// The slots in each lane of a worker's queue.
const QUEUE_SLOTS: usize = 1024;

pub(crate) fn next_runtime_id() -> NonZeroU64 {
    static RUNTIMES: AtomicU64 = AtomicU64::new(0);
    // Relaxed: any unique number will do.
    NonZeroU64::MIN.saturating_add(RUNTIMES.fetch_add(1, Relaxed))
}

impl SchedulerRef {
    /// Builds a runtime and starts its threads. On failure nothing is left behind.
    pub(crate) fn launch(config: Config) -> io::Result<Self> {
        let scheduler = Self::assemble(config)?;
        (scheduler.start_threads()).inspect_err(|_| scheduler.shutdown(Duration::MAX))?;
        Ok(scheduler)
    }

    /// Builds a runtime whose workers are all in their slots.
    pub(super) fn assemble(config: Config) -> io::Result<Self> {
        let workers = config.workers();
        let injector = Arc::new(Injector::new());
        let queues: Vec<_> = (0..workers)
            .map(|_| RunQueue::new(QUEUE_SLOTS, workers > 1, injector.clone()))
            .collect();
        let shared = Arc::new(Shared::new(config, &queues)?);
        let config = &shared.config;
        let scheduler = Self(Arc::new(Scheduler {
            id: next_runtime_id(),
            // In a model no task's id may decide which list it enters.
            shared: SharedRef::new(shared.clone(), cfg!(all(test, fusee_loom)).then_some(0)),
            slots: (0..workers).map(|_| WorkerSlot::new()).collect(),
            pool: Pool::new(config.max_blocking_threads, config.thread_keep_alive).into(),
            threads: Arc::default(),
            unretired: AtomicUsize::new(workers),
            is_disowned: AtomicBool::new(false),
            process: Process::current(),
            local_sets: Default::default(),
        }));
        for (index, queue) in queues.into_iter().enumerate() {
            let worker = Worker::new(SharedRef::new(shared.clone(), Some(index)), index, queue);
            if config.is_current_thread() {
                scheduler.leave_to_host(worker, config.shuffle.map(Seed::new));
            } else {
                scheduler.slots[index].put(worker.into());
            }
        }
        Ok(scheduler)
    }

    fn start_threads(&self) -> io::Result<()> {
        for worker in 0..self.config.worker_threads.unwrap_or(0) {
            self.start_thread(Some(Job::Worker(worker)))?;
        }
        if self.config.lookout_period().is_some() {
            let scheduler = self.clone();
            let builder = thread::Builder::new().name("fusee-lookout".into());
            self.threads.spawn(builder, move || {
                let _entered = context::enter(&scheduler);
                scheduler.look_out();
            })?;
        }
        Ok(())
    }

    /// Starts a thread that does `first`, and then serves the pool.
    fn start_thread(&self, first: Option<Job>) -> io::Result<()> {
        let mut name = None;
        contain(|| name = (self.config.thread_name.as_ref()).map(|name| name().replace('\0', "")));
        let mut builder =
            thread::Builder::new().name(name.unwrap_or_else(|| "fusee-worker".into()));
        if let Some(size) = self.config.thread_stack_size {
            builder = builder.stack_size(size);
        }
        let scheduler = self.clone();
        self.threads.spawn(builder, move || {
            let _entered = context::enter(&scheduler);
            scheduler.config.on_thread_start.call();
            let recruited = first.is_none();
            first.into_iter().for_each(|job| scheduler.run_job(job));
            (scheduler.pool).serve(recruited, &scheduler, |job| scheduler.run_job(job));
            scheduler.config.on_thread_stop.call();
        })
    }

    pub(super) fn run_job(&self, job: Job) {
        match job {
            Job::Blocking(task, _hold) => {
                // The last job may have forgotten a guard.
                let _entered = context::enter(self);
                task.run();
            }
            Job::Worker(index) => {
                let unmanned = self.slots[index].take();
                (unmanned.into_iter()).for_each(|unmanned| self.run_worker(unmanned.worker));
            }
        }
    }

    /// Runs a worker on this thread until shutdown, or until `block_in_place` hands it over.
    fn run_worker(&self, worker: Worker) {
        worker.take_up();
        install(worker);
        context::set_of_worker(Some(self.clone()));
        let (_entered, _mode) = (context::enter(self), Mode::Async.enter());
        budget::scope(|| {
            on_worker(|worker| worker.maintain(real_now()));
            // The flag is read after each wake, because waking consumes the unpark that announced it.
            while run_tasks(self, || true) == Stop::Idle && !self.time.is_shutdown() {
                on_worker(|worker| worker.park(None));
            }
        });
        context::replace_hold(None);
        context::set_of_worker(None);
        if let Some(worker) = replace_installed(None).and_then(Rc::into_inner) {
            self.retire(worker);
        }
    }

    pub(super) fn retire(&self, worker: Worker) {
        let injected = self.injector.close();
        // Each starts at its own list, so that workers share the work.
        let (before, from_own) = self.peers.split_at(worker.index());
        for peer in from_own.iter().chain(before) {
            peer.live_tasks.close();
            // A stuck worker's tasks need not wait for it.
            peer.stealer.clear();
        }
        drop(worker);
        injected.for_each(drop);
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

impl Recruit for SchedulerRef {
    fn recruit(&self) -> io::Result<()> {
        self.start_thread(None)
    }
}
