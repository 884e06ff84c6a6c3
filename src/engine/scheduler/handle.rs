//! A whole runtime: what its workers share, the workers that no thread runs, and its threads.

use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::paused::Hold;
use super::shared::SharedRef;
use super::sleep::Parked;
use super::worker::{Worker, with_worker};
use crate::engine::blocking::{Pool, Threads};
use crate::engine::fork::Process;
use crate::engine::local_set::Inbox;
use crate::engine::random::Seed;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicBool, AtomicUsize};
use crate::engine::task::{LiveTasks, Runnable, Schedule, Waking};
use crate::engine::waker_set::WakerSet;

#[derive(Clone)]
pub(crate) struct SchedulerRef(pub(super) Arc<Scheduler>);

pub(crate) struct Scheduler {
    pub(crate) id: NonZeroU64,
    pub(super) shared: SharedRef,
    pub(super) slots: Box<[WorkerSlot]>,
    pub(crate) pool: CachePadded<Pool<Job>>,
    pub(super) threads: Arc<Threads>,
    /// Workers that have not retired. The last to retire shuts down the timers and the reactor.
    pub(super) unretired: AtomicUsize,
    /// Whether its owner has shut it down. Relaxed: only that thread looks.
    pub(super) is_disowned: AtomicBool,
    pub(super) process: Process,
    /// The local sets that have run in this runtime, for the task list.
    pub(super) local_sets: Mutex<Vec<Weak<Inbox>>>,
}

impl Deref for SchedulerRef {
    type Target = Scheduler;

    #[inline]
    fn deref(&self) -> &Scheduler {
        &self.0
    }
}

impl Deref for Scheduler {
    type Target = SharedRef;

    #[inline]
    fn deref(&self) -> &SharedRef {
        &self.shared
    }
}

/// Where a worker waits while no thread runs it.
pub(super) struct WorkerSlot {
    unmanned: Mutex<Option<Unmanned>>,
    /// Callers of `block_on` who would drive the worker if it were free.
    pub(super) waiters: WakerSet,
}

pub(super) struct Unmanned {
    pub(super) worker: Worker,
    /// If the wait has been left to a host.
    pub(super) parked: Option<Parked>,
    pub(super) seed: Option<Seed>,
}

impl WorkerSlot {
    pub(super) fn new() -> Self {
        Self {
            unmanned: Mutex::new(None),
            waiters: WakerSet::default(),
        }
    }

    pub(super) fn take(&self) -> Option<Unmanned> {
        self.unmanned.lock().take()
    }

    pub(super) fn put(&self, unmanned: Unmanned) {
        *self.unmanned.lock() = Some(unmanned);
        self.waiters.wake_all();
    }
}

impl From<Worker> for Unmanned {
    fn from(worker: Worker) -> Self {
        Self {
            worker,
            parked: None,
            seed: None,
        }
    }
}

/// Work for a thread of the pool.
pub(crate) enum Job {
    /// The hold ends after the task has woken whoever awaits it.
    Blocking(Runnable<NeverWaits>, Hold),
    /// Run this worker, if it is still in its slot.
    Worker(usize),
}

/// The scheduler of a blocking job, which finishes in its first poll.
pub(crate) struct NeverWaits;

impl Schedule for NeverWaits {
    fn wake(waking: Waking<'_, Self>) {
        let task = waking.queue();
        assert!(task.is_none(), "a blocking job never waits");
    }

    fn live_tasks(&self, _: NonZeroU64) -> &LiveTasks {
        unreachable!("a blocking job has no name, and is never pending");
    }
}

/// The controls of the paused clock. Each returns false if the clock was not in the state for it.
impl Scheduler {
    pub(crate) fn pause(&self) -> bool {
        let paused = self.time.pause(self.wheels());
        self.sleep.unpark_all();
        paused
    }

    pub(crate) fn resume(&self) -> bool {
        let resumed = self.time.resume();
        self.sleep.unpark_all();
        resumed
    }

    pub(crate) fn advance(&self, duration: Duration) -> bool {
        let advanced = self.time.advance_by(duration);
        if advanced {
            with_worker(|worker| match worker.filter(|worker| worker.serves(self)) {
                Some(worker) => worker.fire_all_due(),
                None => self.fire_all_due(&mut Vec::new()),
            });
        }
        advanced
    }
}
