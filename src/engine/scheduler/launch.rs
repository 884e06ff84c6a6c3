//! Builds a runtime, and starts and runs its threads.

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
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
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
            // It is read first too, because a poll that hands the worker over ends no round.
            while !self.time.is_shutdown() && run_tasks(self, || true) == Stop::Idle {
                on_worker(|worker| worker.park(None));
            }
        });
        context::replace_hold(None);
        context::set_of_worker(None);
        if let Some(worker) = replace_installed(None).and_then(Rc::into_inner) {
            worker.put_down();
            self.retire(worker);
        }
    }
}

impl Recruit for SchedulerRef {
    fn recruit(&self) -> io::Result<()> {
        self.start_thread(None)
    }
}
