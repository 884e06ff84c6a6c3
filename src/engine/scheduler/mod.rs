//! The one scheduler. It is safe Rust over the leaves beside it.
//!
//! Each worker has two halves. Its [`Seat`] is what other threads may touch: the stealing end of
//! its queue, its wheel, its parker. Its [`Worker`] is the rest, and belongs to one thread at a
//! time. The current-thread flavour is one worker, run by a caller of `block_on`.

mod auto_advance;
mod block_in_place;
mod block_on;
mod caller;
mod config;
pub(crate) mod context;
mod driver;
mod embed;
mod idle;
mod lifecycle;
mod local_tasks;
mod lookout;
mod maintain;
#[cfg(all(test, fusee_loom))]
mod models;
mod park;
mod parker;
mod root;
mod search;
mod spawn;
mod stall;
mod stats;
mod vacancy;
mod watch;
mod worker;

use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

pub(crate) use self::auto_advance::Hold;
pub(crate) use self::block_in_place::block_in_place;
pub(crate) use self::config::{Config, Hook, StallReporting};
pub(crate) use self::lifecycle::next_runtime_id;
pub(crate) use self::local_tasks::{LocalEntered, LocalTasks};
pub(crate) use self::stall::Stalled;
pub(crate) use self::stats::WorkerStats;

use self::driver::Driver;
use self::idle::Idle;
use self::lookout::{Patrol, Pulse};
use self::parker::Parker;
use self::spawn::Job;
use self::stall::Stopwatch;
use self::stats::OutsideStats;
use self::vacancy::Vacancy;
use super::blocking::{Pool, Threads};
use super::queue::{Backlog, Stealer};
use super::sys::sync::atomic::AtomicUsize;
use super::task::{LiveTasks, Runnable};
use super::timer::{OwnedWheel, TimeDriver};

type Task = Runnable<SchedulerRef>;

/// What all of a runtime's threads share.
pub(crate) struct Scheduler {
    pub(crate) id: NonZeroU64,
    pub(crate) config: Config,
    pub(crate) time: Arc<TimeDriver>,
    pub(crate) seats: Box<[CachePadded<Seat>]>,
    /// Tasks from threads that are not workers.
    injector: CachePadded<Backlog<Task>>,
    idle: CachePadded<Idle>,
    driver: Arc<Driver>,
    patrol: CachePadded<Patrol>,
    outside: CachePadded<OutsideStats>,
    pool: CachePadded<Pool<Job>>,
    threads: Arc<Threads>,
    /// Workers that have not retired. The last to retire shuts down the timers and the reactor.
    unretired: AtomicUsize,
}

/// The half of a worker that other threads may touch.
pub(crate) struct Seat {
    stealer: Stealer<Task>,
    pub(crate) wheel: OwnedWheel,
    parker: Arc<Parker>,
    live_tasks: LiveTasks,
    /// Holds the other half while no thread runs it.
    vacancy: Vacancy,
    pub(crate) stats: CachePadded<WorkerStats>,
    pulse: Pulse,
    stopwatch: Stopwatch,
}

/// A counted reference to a [`Scheduler`].
///
/// Every task holds one. Each thread of the runtime counts its own, so that spawning writes no
/// line that all of them share.
#[derive(Clone)]
pub(crate) struct SchedulerRef(Arc<Counted>);

struct Counted {
    scheduler: Arc<Scheduler>,
    /// The worker whose reference this is.
    seat: Option<usize>,
}

impl SchedulerRef {
    fn new(scheduler: Arc<Scheduler>, seat: Option<usize>) -> Self {
        Self(Arc::new(Counted { scheduler, seat }))
    }

    /// A reference with a count of its own.
    fn branch(&self, seat: Option<usize>) -> Self {
        Self::new(self.0.scheduler.clone(), seat)
    }

    #[inline]
    fn shares_count_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Deref for SchedulerRef {
    type Target = Scheduler;

    #[inline]
    fn deref(&self) -> &Scheduler {
        &self.0.scheduler
    }
}

impl Scheduler {
    fn wheels(&self) -> impl Iterator<Item = &OwnedWheel> {
        self.seats.iter().map(|seat| &seat.wheel)
    }
}
