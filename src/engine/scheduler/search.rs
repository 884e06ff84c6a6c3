//! Where a worker finds tasks that are not in its queue: the injector, and other workers.
//!
//! Moving a task to another core costs more than a tiny task takes to run. So a worker that was
//! woken for nothing, or stole only tiny tasks, turns *patient*: it naps, and then steals only from
//! a worker that has not got through what it had before the nap.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::Task;
use super::idle::Need;
use super::worker::Worker;
use crate::engine::sys::Spinner;
use crate::engine::timer::{Tick, real_now};

/// A batch of stolen tasks that took less than this, plus [`TINY_TASK`] each, was not worth it.
const TINY_BATCH: u64 = 2_000;
const TINY_TASK: u64 = 500;
const MOST_INJECTED: usize = 128;

#[derive(Default)]
pub(super) struct Search {
    pub(super) is_patient: Cell<bool>,
    /// Where each worker's queue ended as this one's nap began. Empty if it has stolen since.
    marks: RefCell<Vec<u64>>,
    /// Running dry before this shows that the last steal was of tiny tasks.
    tiny_until: Cell<Option<Tick>>,
    /// How many tasks the injector last gave, since the worker last parked.
    injected: Cell<usize>,
    spinner: Spinner,
    loot: Cell<Vec<Task>>,
}

impl Worker {
    #[inline(never)]
    pub(super) fn find_task(&self) -> Option<Task> {
        self.admit_outsiders();
        if self.has_peers && self.queue.is_bare() {
            self.steal();
        }
        self.pop()
    }

    pub(super) fn take_injected(&self) {
        let injector = &self.scheduler.injector;
        self.search.injected.set(injector.len());
        if !self.has_peers {
            return injector.take(usize::MAX, |task| self.queue.push(task));
        }
        let mut first = true;
        injector.take(MOST_INJECTED, |task| {
            // One runs next, so that outside work gets a turn however long the queue is.
            let behind = if std::mem::take(&mut first) {
                self.queue.put_next(task)
            } else {
                Some(task)
            };
            behind.into_iter().for_each(|task| self.queue.push(task));
        });
        self.offer_surplus();
    }

    /// Waits a moment for more work from a thread that has just sent some. Returns true if it came.
    pub(super) fn spin_for_outsiders(&self) -> bool {
        let injected = self.search.injected.take();
        if injected == 0 || !self.search.spinner.is_worth_trying() {
            return false;
        }
        if !self.searching.get() {
            if !self.scheduler.idle.start_searching_alone() {
                return false;
            }
            self.searching.set(true);
        }
        // A reply is wanted at once, and a stream is cheaper in batches.
        let interval = Duration::from_nanos(if injected == 1 { 500 } else { 4_000 });
        self.search.spinner.spin(interval, || {
            self.has_outside_work() || self.scheduler.time.is_shutdown()
        })
    }

    fn steal(&self) {
        let (seats, search) = (&self.scheduler.seats, &self.search);
        if let Some(tiny_until) = search.tiny_until.take() {
            search.is_patient.set(real_now() < tiny_until);
        }
        if self.scheduler.idle.awake() <= 1 {
            return;
        }
        for index in (self.index + 1..seats.len()).chain(0..self.index) {
            let victim = &seats[index].stealer;
            let lags = || {
                search
                    .marks
                    .borrow()
                    .get(index)
                    .is_some_and(|&mark| victim.lags(mark))
            };
            if (search.is_patient.get() && !lags()) || victim.len() == 0 {
                continue;
            }
            let stolen = self.adopt(|loot| victim.steal_half(loot));
            if stolen > 0 {
                search.marks.borrow_mut().clear();
                return search
                    .tiny_until
                    .set(Some(real_now() + TINY_BATCH + stolen * TINY_TASK));
            }
        }
    }

    /// Notes what the other workers have queued, before a nap.
    pub(super) fn mark_queues(&self) {
        let mut marks = self.search.marks.borrow_mut();
        marks.clear();
        marks.extend(self.scheduler.seats.iter().map(|seat| seat.stealer.mark()));
    }

    /// Queues what `take` gets from another worker, and returns how many tasks that is.
    pub(super) fn adopt(&self, take: impl FnOnce(&mut Vec<Task>)) -> u64 {
        let mut loot = self.search.loot.take();
        take(&mut loot);
        let count = loot.len() as u64;
        self.seat().stats.stolen.add(count);
        loot.drain(..).for_each(|task| self.queue.push(task));
        loot.shrink_to(256);
        self.search.loot.set(loot);
        if count > 1 {
            self.offer_surplus();
        }
        count
    }

    /// Has a parked worker come for this one's queue, whose first task may block.
    pub(super) fn offer_surplus(&self) {
        if self.queue.len() > 0 {
            if self.searching.get() {
                self.stop_searching();
            }
            self.scheduler.notify(Need::Share);
        }
    }

    /// Producers woke nobody while this worker searched, so it passes on what it leaves.
    #[inline(never)]
    pub(super) fn stop_searching(&self) {
        self.searching.set(false);
        let scheduler = &self.scheduler;
        if scheduler.idle.stop_searching() {
            if !scheduler.injector.is_empty() {
                scheduler.notify(Need::Serve);
            } else if scheduler.idle.awake() > 1 && self.peers_have_tasks() {
                scheduler.notify(Need::Share);
            }
        }
    }

    pub(super) fn peers_have_tasks(&self) -> bool {
        let mut seats = self.scheduler.seats.iter().enumerate();
        seats.any(|(index, seat)| index != self.index && seat.stealer.len() > 0)
    }
}
