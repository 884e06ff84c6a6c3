//! Runs a future on the caller's thread.
//!
//! A [`Caller`] sleeps on its own between polls. On a current-thread runtime, one caller at a time
//! instead *drives* the worker, and its future takes turns with the tasks.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::caller::{Caller, State};
use super::driving::Driving;
use crate::engine::budget;
use crate::engine::contain::wake_all;
use crate::engine::scheduler::context::{self, Mode, ModeGuard};
use crate::engine::scheduler::handle::{SchedulerRef, Unmanned, WorkerSlot};
use crate::engine::scheduler::worker::{Stop, Worker, on_worker, run_tasks};
use crate::engine::sys::sync::thread_local;

/// How often a caller serves the timers and the poller of a runtime that is closing.
const CLOSING_TICK: Duration = Duration::from_millis(1);

thread_local! {
    /// A caller that names no runtime, kept for this thread's next `block_on`. An old clone of its
    /// waker can cause only a needless poll. This is for the `block-on` row.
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
        if output.is_none() {
            self.assert_has_not_failed();
        }
        output.expect("the future was ready")
    }

    /// Returns when `poll` is ready, or the runtime has failed.
    #[track_caller]
    fn block_until(&self, may_drive: bool, poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        let slot = (may_drive && self.config.is_current_thread()).then(|| &self.slots[0]);
        let (_mode, _entered) = (
            self.enter_async("block_on", slot.is_some()),
            context::enter(self),
        );
        let shared = self.config.can_pause().then(|| self.shared.clone());
        let is_reusable = shared.is_none();
        let spare = is_reusable
            .then(|| SPARE.try_with(Cell::take).ok()?)
            .flatten();
        let (caller, waker) = spare.unwrap_or_else(|| {
            let caller = Caller::new(shared, State::Driving);
            (caller.clone(), caller.into())
        });
        let call = Call::new(self, &caller, &waker);
        let mut is_over = || {
            budget::refill_for_caller(&waker);
            self.has_failed() || poll(&mut Context::from_waker(&waker)).is_ready()
        };
        budget::scope(|| {
            let free = slot.and_then(WorkerSlot::take);
            if let Some(unmanned) = free.or_else(|| call.poll_alone(slot, &mut is_over)) {
                call.drive(unmanned, &mut is_over);
            }
        });
        drop(call);
        if is_reusable {
            let _ = SPARE.try_with(|spare| spare.set(Some((caller, waker))));
        }
    }

    /// Marks this thread as running futures. Panics if it is already.
    #[track_caller]
    pub(super) fn enter_async(&self, call: &str, drives_worker: bool) -> ModeGuard {
        assert!(
            Mode::current() == Mode::Sync,
            "`{call}` was called from async code, where it would stop other tasks; \
             use `.await`, or move the call into `spawn_blocking` or `block_in_place`"
        );
        let mode = if drives_worker {
            Mode::AsyncOnly
        } else {
            Mode::Async
        };
        mode.enter()
    }

    #[track_caller]
    pub(super) fn assert_has_not_failed(&self) {
        assert!(
            !self.has_failed(),
            "a task panicked, and `unhandled_panic` has shut this runtime down; its own message is above"
        );
    }

    /// Does the workers' part for a destructor that blocks on a timer or a socket during shutdown.
    fn serve_while_closing(&self) {
        let mut wakers = Vec::new();
        self.sleep.driver().catch_up(&mut wakers);
        if let Some(tick) = wakers.is_empty().then(|| self.next_deadline()).flatten() {
            // Only a paused clock moves.
            self.time.advance_to(tick);
        }
        wake_all(&mut wakers);
        self.fire_all_due(&mut wakers);
    }
}

/// Undoes what a call has set up, even if its future panics.
struct Call<'a> {
    scheduler: &'a SchedulerRef,
    caller: &'a Caller,
    waker: &'a Waker,
    awaited_slot: Cell<Option<&'a WorkerSlot>>,
}

impl<'a> Call<'a> {
    fn new(scheduler: &'a SchedulerRef, caller: &'a Caller, waker: &'a Waker) -> Self {
        if scheduler.config.shuts_down_on_panic {
            scheduler.failure_watchers.add(waker);
        }
        Self {
            scheduler,
            caller,
            waker,
            awaited_slot: Cell::new(None),
        }
    }

    /// Polls until the call is over, or returns the worker if `slot` offers it first.
    fn poll_alone(
        &self,
        slot: Option<&'a WorkerSlot>,
        is_over: &mut impl FnMut() -> bool,
    ) -> Option<Unmanned> {
        self.caller.set_state(self.caller.polling());
        self.awaited_slot.set(slot);
        loop {
            if let Some(slot) = slot {
                slot.waiters.add(self.waker);
                if let Some(unmanned) = slot.take() {
                    self.caller.set_state(State::Driving);
                    return Some(unmanned);
                }
            }
            if is_over() {
                return None;
            }
            let is_closing = self.scheduler.is_closing();
            if is_closing {
                self.scheduler.serve_while_closing();
            }
            // Workers are usually as many as the cores (the `limited-spawn` row).
            let (idle, workers) = (self.scheduler.sleep.idle(), self.scheduler.peers.len());
            let has_spare_core = || idle.awake() < workers.max(2);
            (self.caller).sleep(is_closing.then_some(CLOSING_TICK), has_spare_core);
        }
    }

    fn drive(&self, unmanned: Unmanned, is_over: &mut impl FnMut() -> bool) {
        let _driving = Driving::start(self.scheduler, unmanned, self.caller.address());
        loop {
            on_worker(Worker::before_root_poll);
            if is_over() {
                return;
            }
            on_worker(Worker::after_root_poll);
            while run_tasks(self.scheduler, || true) == Stop::Idle {
                on_worker(|worker| worker.park(None));
            }
        }
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if let Some(slot) = self.awaited_slot.get() {
            slot.waiters.remove(self.waker);
        }
        if self.scheduler.config.shuts_down_on_panic {
            self.scheduler.failure_watchers.remove(self.waker);
        }
        self.caller.set_state(State::Returned);
    }
}
