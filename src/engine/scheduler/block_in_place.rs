//! Lets a task block its thread, by giving the thread's worker to another.
//!
//! The worker waits in its seat's vacancy. A pool thread takes it from there, unless the blocking
//! call ends first and takes it back. A thread that has lost its worker finishes the poll, and
//! then joins the pool.
//!
//! `models::hand_over` races the two.

use super::SchedulerRef;
use super::auto_advance::Hold;
use super::context::{self, Mode};
use super::spawn::Job;
use super::stall::Timed;
use crate::engine::blocking::Lane;
use crate::engine::budget;

#[track_caller]
pub(crate) fn block_in_place<R>(work: impl FnOnce() -> R) -> R {
    match Mode::current() {
        Mode::Sync => work(),
        Mode::Async => {
            let _hand_over = HandOver::start();
            let _mode = Mode::Sync.enter();
            budget::unconstrained(work)
        }
        Mode::AsyncOnly => panic!(
            "`block_in_place` cannot move the tasks of a current-thread runtime or a `LocalSet` to \
             another thread; use `spawn_blocking`, or a task on the multi-thread runtime"
        ),
    }
}

struct HandOver {
    scheduler: SchedulerRef,
    seat: usize,
    /// Lasts to the end of the blocking call.
    hold: Option<Hold>,
    timed: Option<Timed>,
}

impl HandOver {
    /// Gives `None` on a thread with no worker to give.
    fn start() -> Option<Self> {
        let timed = context::with_worker(|worker| worker.map(|worker| worker.stop_timing()))?;
        let worker = context::remove_worker()?;
        let (scheduler, seat) = (worker.scheduler.clone(), worker.index);
        let hold = Some(Hold::new(&scheduler));
        scheduler.seats[seat].vacancy.put(worker);
        // If no thread can be had, the worker counts as stuck and is rescued.
        let _ = scheduler
            .pool
            .submit(Job::Worker(seat), Lane::Urgent, &scheduler);
        Some(Self {
            scheduler,
            seat,
            hold,
            timed,
        })
    }
}

impl Drop for HandOver {
    fn drop(&mut self) {
        let worker = self.scheduler.seats[self.seat].vacancy.take();
        match worker {
            Some(worker) => {
                if let Some(timed) = self.timed.take() {
                    worker.seat().stopwatch.restart(timed);
                }
                context::install_worker(worker);
            }
            // The rest of the poll runs on no worker, and still must not be overtaken by the clock.
            None => context::hold_until_poll_ends(self.hold.take()),
        }
    }
}
