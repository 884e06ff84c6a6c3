//! Runs a future on the caller's thread.
//!
//! A [`Caller`] sleeps on its own between polls. On a current-thread runtime, one caller at a time
//! instead *drives* the worker, and its future takes turns with the tasks as their `root`.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::SchedulerRef;
use super::caller::{Caller, CallerState};
use super::context::{self, Mode, on_worker};
use super::vacancy::{Driving, Vacancy};
use super::worker::{Stop, Worker, run_tasks};
use crate::engine::budget;
use crate::engine::sys::sync::thread_local;

thread_local! {
    /// A caller that names no runtime, kept for this thread's next `block_on`. An old clone of its
    /// waker can cause only a needless poll.
    static SPARE: Cell<Option<(Arc<Caller>, Waker)>> = const { Cell::new(None) };
}

impl SchedulerRef {
    /// Polls `future` until it is ready. If `may_drive`, a current-thread runtime runs meanwhile.
    #[track_caller]
    pub(crate) fn block_on<F: Future>(
        &self,
        mut future: Pin<&mut F>,
        may_drive: bool,
    ) -> F::Output {
        let mut output = None;
        self.block_until(may_drive, &mut |cx| {
            future.as_mut().poll(cx).map(|value| output = Some(value))
        });
        output.expect("the future was ready")
    }

    #[track_caller]
    fn block_until(&self, may_drive: bool, poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        let vacancy =
            (may_drive && self.config.is_current_thread()).then(|| &self.seats[0].vacancy);
        let _mode = self.enter_async("block_on");
        let _entered = context::enter(self);
        let mut worker = vacancy.and_then(Vacancy::take);
        let state = if worker.is_some() {
            CallerState::Driving
        } else {
            CallerState::Polling
        };
        let scheduler = self.config.can_pause().then(|| self.clone());
        let is_reusable = scheduler.is_none();
        let spare = is_reusable
            .then(|| SPARE.try_with(Cell::take).ok()?)
            .flatten();
        let (caller, waker) = spare.unwrap_or_else(|| Caller::new(scheduler, state));
        let mut poll = || {
            budget::refill();
            poll(&mut Context::from_waker(&waker)).is_ready()
        };
        budget::scope(|| {
            if worker.is_none() {
                worker = self.poll_alone(&caller, vacancy, &mut poll);
            }
            if let Some(worker) = worker {
                self.drive(worker, caller.clone(), &mut poll);
            }
        });
        if is_reusable {
            let _ = SPARE.try_with(|spare| spare.set(Some((caller, waker))));
        }
    }

    /// Marks this thread as running futures. Panics if it is already.
    #[track_caller]
    pub(super) fn enter_async(&self, call: &str) -> context::ModeGuard {
        assert!(
            Mode::current() == Mode::Sync,
            "`{call}` was called from async code, where it would stop other tasks; \
             use `.await`, or move the call into `spawn_blocking` or `block_in_place`"
        );
        if self.config.is_current_thread() {
            Mode::AsyncOnly
        } else {
            Mode::Async
        }
        .enter()
    }

    /// Polls until the future is ready, or returns the worker if `vacancy` offers it first.
    fn poll_alone(
        &self,
        caller: &Arc<Caller>,
        vacancy: Option<&Vacancy>,
        poll: &mut impl FnMut() -> bool,
    ) -> Option<Box<Worker>> {
        self.hold_clock();
        let mut alone = Alone {
            caller,
            vacancy,
            next: CallerState::Returned,
        };
        if let Some(vacancy) = vacancy {
            vacancy.add_waiter(caller);
        }
        loop {
            if let Some(worker) = vacancy.and_then(Vacancy::take) {
                alone.next = CallerState::Driving;
                return Some(worker);
            }
            if poll() {
                return None;
            }
            caller.sleep();
        }
    }

    fn drive(&self, worker: Box<Worker>, caller: Arc<Caller>, poll: &mut impl FnMut() -> bool) {
        worker.root.replace(Some(caller));
        let _driving = Driving::start(worker);
        loop {
            on_worker(Worker::before_root_poll);
            if poll() {
                return;
            }
            on_worker(Worker::after_root_poll);
            while run_tasks(self, usize::MAX) != Stop::RootsTurn {
                on_worker(|worker| worker.park(None));
            }
        }
    }
}

/// Ends a caller's time without a worker, even if its future panics.
struct Alone<'a> {
    caller: &'a Arc<Caller>,
    vacancy: Option<&'a Vacancy>,
    next: CallerState,
}

impl Drop for Alone<'_> {
    fn drop(&mut self) {
        if let Some(vacancy) = self.vacancy {
            vacancy.remove_waiter(self.caller);
        }
        self.caller.stop_polling(self.next);
    }
}
