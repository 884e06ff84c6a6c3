//! Lets a task block its thread, by giving the thread's worker to another.
//!
//! The worker waits in its slot. A pool thread takes it from there, unless the blocking call ends
//! first and takes it back. A thread that has lost its worker finishes the poll, and then joins
//! the pool.
//!
//! `models::hand_over` races the two.

use std::rc::Rc;

use crate::engine::blocking::{Lane, Ticket};
use crate::engine::scheduler::context::{self, Mode};
use crate::engine::scheduler::handle::{Job, SchedulerRef};
use crate::engine::scheduler::paused::Hold;
use crate::engine::scheduler::rescue::TimedPoll;
use crate::engine::scheduler::worker::{Installed, Worker, install, replace_installed};
use crate::engine::{budget, task};

#[track_caller]
pub(crate) fn block_in_place<R>(work: impl FnOnce() -> R) -> R {
    match Mode::current() {
        Mode::Sync => work(),
        Mode::Async => {
            let _blocked = Blocked::start();
            let _mode = Mode::Sync.enter();
            budget::unconstrained(work)
        }
        Mode::AsyncOnly => panic!(
            "`block_in_place` cannot move the tasks of a current-thread runtime or a `LocalSet` to \
             another thread; use `spawn_blocking`, or a task on the multi-thread runtime"
        ),
    }
}

/// What a thread has set aside while it blocks.
enum Blocked {
    /// It had no worker, though the poll may have had one earlier.
    NoWorker(Option<Hold>),
    /// The engine is using the worker, beneath the hook or waker that blocks. It may be rescued.
    SetAside(Option<Installed>),
    HandedOver(#[allow(dead_code, reason = "it acts when it is dropped")] HandOver),
}

impl Blocked {
    fn start() -> Self {
        let Some(installed) = replace_installed(None) else {
            return Self::NoWorker(context::replace_hold(None));
        };
        let Some(scheduler) = context::of_worker() else {
            return Self::SetAside(Some(installed));
        };
        match Rc::try_unwrap(installed) {
            Ok(worker) => Self::HandedOver(HandOver::start(scheduler, worker)),
            Err(installed) => Self::SetAside(Some(installed)),
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        match self {
            Self::NoWorker(hold) => drop(context::replace_hold(hold.take())),
            Self::SetAside(installed) => drop(replace_installed(installed.take())),
            Self::HandedOver(_) => {}
        }
    }
}

struct HandOver {
    scheduler: SchedulerRef,
    worker: usize,
    /// Lasts to the end of the blocking call.
    hold: Option<Hold>,
    timed: Option<TimedPoll>,
    ticket: Option<Ticket>,
    /// Whether the call is a destructor's at shutdown, which still needs timers and I/O.
    delays_closing: bool,
}

impl HandOver {
    fn start(scheduler: SchedulerRef, worker: Worker) -> Self {
        // The worker has shown a first poll to the task list until now.
        task::enlist_current();
        let (index, timed) = (worker.index(), worker.interrupt_poll());
        let hold = Some(Hold::new(&scheduler));
        let delays_closing =
            task::is_dropping() && scheduler.is_closing() && scheduler.delay_closing();
        scheduler.slots[index].put(worker.into());
        // If no thread can be had, the worker counts as stuck and is rescued.
        let submitted = scheduler
            .pool
            .submit(Job::Worker(index), Lane::Urgent, &scheduler);
        Self {
            ticket: submitted.ok().and_then(Result::ok),
            scheduler,
            worker: index,
            hold,
            timed,
            delays_closing,
        }
    }
}

impl Drop for HandOver {
    fn drop(&mut self) {
        (self.ticket.take()).and_then(|ticket| self.scheduler.pool.withdraw(ticket));
        match self.scheduler.slots[self.worker].take() {
            Some(unmanned) => {
                if let Some(timed) = self.timed.take() {
                    unmanned.worker.peer().stopwatch.restart(timed);
                }
                install(unmanned.worker);
            }
            // The rest of the poll runs on no worker, and still must not be overtaken by the clock.
            None => drop(context::replace_hold(self.hold.take())),
        }
        if self.delays_closing {
            self.scheduler.count_retired();
        }
    }
}
