//! How tasks and blocking jobs get into a queue, when they are spawned and when they are woken.

use std::io;
use std::num::NonZeroU64;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::auto_advance::Hold;
use super::context::with_worker;
use super::idle::Need;
use super::worker::Worker;
use super::{Scheduler, SchedulerRef, Task};
use crate::engine::blocking::{Lane, Ticket};
use crate::engine::task::{self, Join, LiveTasks, Runnable, Schedule};

impl Schedule for SchedulerRef {
    #[inline]
    fn schedule(task: Task) {
        if let Err(task) = push_here(task, Worker::push_woken) {
            // Once queued, the task may be freed at any moment, and its reference with it.
            task.scheduler().clone().inject(task);
        }
    }

    #[inline]
    fn live_tasks(&self, id: NonZeroU64) -> &LiveTasks {
        let seat = self
            .0
            .seat
            .unwrap_or_else(|| id.get() as usize % self.seats.len());
        &self.seats[seat].live_tasks
    }

    #[inline]
    fn recycle(self) {
        // The last reference drops the user's hooks, so it is dropped with nothing borrowed.
        let _unkept = with_worker(|worker| match worker {
            Some(worker) => worker.keep_reference(self),
            None => Some(self),
        });
    }
}

impl Scheduler {
    /// Queues a task for any worker. After shutdown it is dropped, and so cancelled.
    pub(super) fn inject(&self, task: Task) {
        let _ = self.try_inject(task);
    }

    fn try_inject(&self, task: Task) -> Result<(), Task> {
        self.injector.push(task).map(|()| self.notify(Need::Serve))
    }

    /// Call after making work visible. Wakes a parked worker, unless one is on its way.
    #[inline]
    pub(super) fn notify(&self, need: Need) {
        if let Some(worker) = self.idle.worker_to_wake(need) {
            self.seats[worker].parker.unpark();
        }
    }
}

impl SchedulerRef {
    #[inline(always)]
    pub(crate) fn spawn<F>(self, future: F, at: &'static Location<'static>) -> Join<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (task, join) = task::new(future, self, at);
        start(task);
        join
    }

    /// The runtime is local to this thread.
    #[inline(always)]
    pub(crate) fn spawn_local<F: Future + 'static>(
        self,
        future: F,
        at: &'static Location<'static>,
    ) -> Join<F::Output> {
        let (task, join) = task::new_local(future, self, at);
        start(task);
        join
    }

    /// Fails if no thread can be had for the job, which is then dropped.
    pub(crate) fn spawn_blocking<F, R>(
        &self,
        job: F,
        at: &'static Location<'static>,
    ) -> io::Result<Join<R>>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        Ok(self.submit_blocking(job, Lane::Limited, at)?.0)
    }

    /// Like `spawn_blocking`, with a ticket unless the job came after shutdown and was dropped.
    pub(crate) fn submit_blocking<F, R>(
        &self,
        job: F,
        lane: Lane,
        at: &'static Location<'static>,
    ) -> io::Result<(Join<R>, Option<Ticket>)>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let (task, join) = task::new(CallOnce(Some(job)), NeverWaits, at);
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
        let _entered = super::context::enter(self);
        drop(work);
    }
}

/// Gives the task to this thread's worker, if that belongs to the task's runtime.
#[inline(always)]
fn push_here(task: Task, push: impl FnOnce(&Worker, Task)) -> Result<(), Task> {
    with_worker(|worker| match worker {
        Some(worker) if worker.serves(task.scheduler()) => {
            push(worker, task);
            Ok(())
        }
        _ => Err(task),
    })
}

#[inline]
fn start(task: Task) {
    if let Err(task) = push_here(task, Worker::push_spawned) {
        start_from_outside(task);
    }
}

fn start_from_outside(task: Task) {
    let scheduler = task.scheduler().clone();
    scheduler.outside.spawned.add_shared();
    let queued = if scheduler.time.is_shutdown() {
        Err(task)
    } else {
        scheduler.try_inject(task)
    };
    if let Err(task) = queued {
        scheduler.drop_refused(task);
    }
}

/// Work for a thread of the pool.
pub(super) enum Job {
    /// The hold ends after the task has woken whoever awaits it.
    Blocking(Runnable<NeverWaits>, Hold),
    /// Run this worker, if it is still vacant.
    Worker(usize),
}

/// The scheduler of a blocking job, which finishes in its first poll.
pub(super) struct NeverWaits;

impl Schedule for NeverWaits {
    fn schedule(_: Runnable<Self>) {
        unreachable!("a blocking job is queued from birth, so no wake queues it");
    }

    fn live_tasks(&self, _: NonZeroU64) -> &LiveTasks {
        unreachable!("a blocking job is never pending");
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
