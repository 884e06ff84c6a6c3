//! The half of a worker that one thread owns, and the loop that polls its tasks.
//!
//! `maintain` is what it does between runs of polls, `search` how it finds more, and `park` what it
//! does when there are none.

use std::cell::{Cell, RefCell};
use std::task::Waker;

use super::idle::Need;
use super::maintain::Round;
use super::root::Root;
use super::search::Search;
use super::stall::Timed;
use super::{SchedulerRef, Seat, Task, context};
use crate::engine::budget;
use crate::engine::queue::Owner;
use crate::engine::task::Ran;

/// How many tasks in a row may run from the `next` slot, ahead of the queue.
const MOST_QUEUE_JUMPS: u8 = 3;
const MOST_SPARE_REFERENCES: usize = 1024;

pub(super) struct Worker {
    pub(super) scheduler: SchedulerRef,
    pub(super) index: usize,
    pub(super) queue: Owner<Task>,
    /// With one worker there is nobody to share with, and tasks run strictly in order.
    pub(super) has_peers: bool,
    reports_stalls: bool,
    queue_jumps: Cell<u8>,
    /// Set while timers and I/O events are delivered, whose tasks keep their order.
    pub(super) delivering: Cell<bool>,
    /// Set by `yield_now`. A future that wakes itself with budget left is not worth a system call.
    pub(super) gives_way_to_io: Cell<bool>,
    pub(super) searching: Cell<bool>,
    /// Whether it last woke because there was said to be work.
    pub(super) was_summoned: Cell<bool>,
    pub(super) search: Search,
    /// Whether it counts as parked while no thread runs it.
    pub(super) parked_in_host: Cell<bool>,
    pub(super) round: Round,
    pub(super) root: Root,
    /// References from tasks that have been freed, which new tasks take without counting.
    spare_references: RefCell<Vec<SchedulerRef>>,
    pub(super) wakers: Cell<Vec<Waker>>,
}

/// Why [`run_tasks`] returned.
#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    /// The future given to `block_on` is next.
    RootsTurn,
    /// There is no task to run, or the caller's limit was reached.
    Idle,
    ShuttingDown,
    /// `block_in_place` gave the worker to another thread.
    HandedOver,
}

/// Polls the tasks of this thread's worker until there is something else to do, or `most` times.
///
/// The caller is in a budget scope.
pub(super) fn run_tasks(scheduler: &SchedulerRef, mut most: usize) -> Stop {
    let mut next =
        context::with_worker(|worker| worker.map_or(Err(Stop::HandedOver), Worker::next_task));
    loop {
        let task = match next {
            Ok(task) => task,
            Err(stop) => return stop,
        };
        budget::refill();
        let ran = task.run();
        most -= 1;
        next = context::with_worker(|worker| match worker {
            Some(worker) => {
                worker.after_poll(ran);
                if most == 0 {
                    Err(Stop::Idle)
                } else {
                    worker.next_task()
                }
            }
            None => {
                match ran {
                    Ran::Finished => scheduler.outside.finished.add_shared(),
                    Ran::Waiting => {}
                    Ran::Yielded(task) => scheduler.inject(task),
                }
                Err(Stop::HandedOver)
            }
        });
    }
}

impl Worker {
    pub(super) fn new(scheduler: SchedulerRef, index: usize, queue: Owner<Task>) -> Box<Self> {
        Box::new(Self {
            index,
            queue,
            has_peers: scheduler.seats.len() > 1,
            reports_stalls: scheduler.config.stall_reporting.is_some(),
            queue_jumps: Cell::new(0),
            delivering: Cell::new(false),
            gives_way_to_io: Cell::new(false),
            searching: Cell::new(false),
            was_summoned: Cell::new(false),
            search: Search::default(),
            parked_in_host: Cell::new(false),
            round: Round::new(),
            root: Root::new(),
            spare_references: RefCell::default(),
            wakers: Cell::default(),
            scheduler,
        })
    }

    #[inline]
    pub(super) fn seat(&self) -> &Seat {
        &self.scheduler.seats[self.index]
    }

    #[inline]
    pub(super) fn serves(&self, scheduler: &SchedulerRef) -> bool {
        self.scheduler.shares_count_with(scheduler) || std::ptr::eq(&*self.scheduler, &**scheduler)
    }

    #[inline(always)]
    fn next_task(&self) -> Result<Task, Stop> {
        if self.round.is_over() {
            self.maintain();
            if self.scheduler.time.is_shutdown() {
                return Err(Stop::ShuttingDown);
            }
        }
        let task = if self.root.is_next() {
            None
        } else {
            self.pop().or_else(|| self.find_task())
        };
        let Some(task) = task else {
            return Err(if self.root.is_woken() {
                Stop::RootsTurn
            } else {
                Stop::Idle
            });
        };
        if self.searching.get() {
            self.stop_searching();
        }
        if self.reports_stalls {
            self.seat().stopwatch.start(&task);
        }
        self.round.count_poll();
        self.root.count_poll();
        Ok(task)
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Task> {
        if let Some(task) = self.queue.take_next() {
            if self.queue_jumps.get() < MOST_QUEUE_JUMPS {
                self.queue_jumps.set(self.queue_jumps.get() + 1);
                return Some(task);
            }
            self.queue.push(task);
        }
        self.queue_jumps.set(0);
        self.queue.pop()
    }

    #[inline(always)]
    fn after_poll(&self, ran: Ran<SchedulerRef>) {
        match ran {
            Ran::Finished => self.seat().stats.finished.add(1),
            Ran::Waiting => {}
            Ran::Yielded(task) => {
                self.make_way();
                self.root.go_by(self.queue.len());
                self.queue.push(task);
            }
        }
        if self.reports_stalls {
            self.stop_timing();
        }
    }

    pub(super) fn stop_timing(&self) -> Option<Timed> {
        let reporting = self.scheduler.config.stall_reporting.as_ref()?;
        self.seat().stopwatch.stop(reporting)
    }

    /// Queues everything that is runnable, ahead of a future that has yielded.
    #[inline]
    pub(super) fn make_way(&self) {
        self.admit_outsiders();
        if let Some(task) = self.queue.take_next() {
            self.queue.push(task);
        }
        if self.gives_way_to_io.take() || !budget::has_budget_remaining() {
            self.poll_io_within(self.queue.len());
        }
    }

    /// Queues this worker's share of what other threads have woken or spawned.
    #[inline]
    pub(super) fn admit_outsiders(&self) {
        self.root.notice_remote_wake(|| self.queue.len());
        if !self.scheduler.injector.is_empty() {
            self.take_injected();
        }
    }

    #[inline]
    pub(super) fn push_spawned(&self, task: Task) {
        self.seat().stats.spawned.add(1);
        self.push_and_share(task);
    }

    /// A task woken by a task runs next, while the message is in the cache, and wakes no thread.
    #[inline]
    pub(super) fn push_woken(&self, task: Task) {
        if !self.has_peers || self.delivering.get() {
            self.queue.push(task);
        } else if let Some(displaced) = self.queue.put_next(task) {
            self.push_and_share(displaced);
        }
    }

    #[inline]
    fn push_and_share(&self, task: Task) {
        self.queue.push(task);
        if self.has_peers {
            self.scheduler.notify(Need::Share);
        }
    }

    /// A reference that shares the count of `like`, if one is at hand.
    #[inline]
    pub(super) fn spare_reference(&self, like: &SchedulerRef) -> Option<SchedulerRef> {
        self.scheduler
            .shares_count_with(like)
            .then(|| self.spare_references.borrow_mut().pop())?
    }

    /// Keeps a freed task's reference for the next spawn, or hands it back.
    #[inline]
    pub(super) fn keep_reference(&self, reference: SchedulerRef) -> Option<SchedulerRef> {
        let mut spare = self.spare_references.borrow_mut();
        if spare.len() == MOST_SPARE_REFERENCES || !self.scheduler.shares_count_with(&reference) {
            return Some(reference);
        }
        spare.push(reference);
        None
    }
}
