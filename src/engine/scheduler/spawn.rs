//! How tasks and blocking jobs get into a queue, when they are spawned and when they are woken.

use std::io;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::context;
use super::handle::{Job, NeverWaits, SchedulerRef};
use super::paused::Hold;
use super::shared::{SharedRef, Task};
use super::worker::{Worker, with_worker};
use crate::engine::blocking::{self, Ticket};
use crate::engine::queue::Lane;
use crate::engine::task::{self, Block, Join, LiveTasks, Origin, Schedule, Waking};

impl Schedule for SharedRef {
    fn wake(waking: Waking<'_, Self>) {
        with_worker(|worker| match worker {
            Some(worker) if worker.serves(waking.scheduler()) => {
                if let Some(task) = waking.claim() {
                    worker.push_woken(task);
                }
            }
            _ => wake_from_outside(waking),
        });
    }

    #[inline]
    fn live_tasks(&self, id: NonZeroU64) -> &LiveTasks {
        self.live_tasks_for(id)
    }

    fn note_panic(&self) {
        if self.config.shuts_down_on_panic && !self.time.is_shutdown() {
            self.fail();
            with_worker(|worker| worker.map(Worker::end_round));
        }
    }

    #[inline]
    fn spare_block(size: usize) -> Option<Block> {
        with_worker(|worker| worker?.blocks().take(size))
    }

    #[inline]
    fn recycle(self, block: Option<Block>) {
        with_worker(|worker| {
            worker
                .zip(block)
                .map(|(worker, block)| worker.blocks().keep(block))
        });
    }
}

/// Gives a new task to this thread's worker, if that belongs to the task's runtime.
#[inline(always)]
fn push_here(task: Task) -> Result<(), Task> {
    with_worker(|worker| match worker {
        Some(worker) if worker.serves(task.scheduler()) => {
            worker.push_spawned(task);
            Ok(())
        }
        _ => Err(task),
    })
}

#[inline(never)]
fn wake_from_outside(waking: Waking<'_, SharedRef>) {
    let Some(task) = waking.queue() else { return };
    // Once queued, the task may be freed at any moment, and its reference with it.
    let shared = task.scheduler().clone();
    shared.outside.woken.add_shared();
    let _refused = shared.inject(Lane::Woken, task);
}

/// The reference for a new task of this thread's runtime. Panics if there is none.
#[inline]
#[track_caller]
pub(crate) fn task_home() -> SharedRef {
    match context::with_current(SchedulerRef::task_home) {
        Some(home) => home,
        None => panic!("{}", context::NO_RUNTIME),
    }
}

/// Queues a new task of this thread's runtime. After shutdown it is dropped, and so cancelled.
pub(crate) fn start_here(task: Task) {
    if let Err(task) = push_here(task) {
        let shared = task.scheduler().clone();
        let _refused = start_from_outside(&shared, task);
    }
}

fn start_from_outside(shared: &SharedRef, task: Task) -> Result<(), Task> {
    if shared.time.is_shutdown() {
        return Err(task);
    }
    shared.outside.spawned.add_shared();
    shared.inject(Lane::Backlog, task)
}

impl SchedulerRef {
    /// The reference for a new task.
    #[inline]
    pub(crate) fn task_home(&self) -> SharedRef {
        let own = with_worker(|worker| {
            Some(worker.filter(|worker| worker.serves(self))?.new_reference())
        });
        own.unwrap_or_else(|| self.shared.clone())
    }

    /// Queues a new task.
    pub(crate) fn start(&self, task: Task) {
        let started = push_here(task).or_else(|task| start_from_outside(self, task));
        started.unwrap_or_else(|task| self.drop_refused(task));
    }

    /// Fails if no thread can be had for the job, which is then dropped.
    pub(crate) fn spawn_blocking<F, R>(&self, job: F, origin: Origin) -> io::Result<Join<R>>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        Ok(self
            .submit_blocking(job, blocking::Lane::Limited, origin)?
            .0)
    }

    /// Like `spawn_blocking`, with a ticket unless the job came after shutdown and was dropped.
    pub(crate) fn submit_blocking<F, R>(
        &self,
        job: F,
        lane: blocking::Lane,
        origin: Origin,
    ) -> io::Result<(Join<R>, Option<Ticket>)>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let origin = Origin {
            name: None,
            ..origin
        };
        let (task, join) = task::new(CallOnce(Some(job)), NeverWaits, origin);
        let job = Job::Blocking(task, Hold::new(self));
        let queued = self.pool.submit(job, lane, self)?;
        Ok((join, queued.map_err(|job| self.drop_refused(job)).ok()))
    }

    /// Drops a blocking job, unless it has started.
    pub(crate) fn withdraw_blocking(&self, ticket: Ticket) {
        drop(self.pool.withdraw(ticket));
    }

    /// Drops work that came after shutdown. Its destructors may need their runtime.
    fn drop_refused<T>(&self, work: T) {
        let _entered = context::enter(self);
        drop(work);
    }
}

struct CallOnce<F>(Option<F>);

impl<F> Unpin for CallOnce<F> {}

impl<F: FnOnce() -> R, R> Future for CallOnce<F> {
    type Output = R;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<R> {
        Poll::Ready(self.0.take().expect("a finished task is not polled")())
    }
}
