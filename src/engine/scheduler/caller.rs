//! A thread inside `block_on`: how it sleeps, and what waking its future does.
//!
//! `models::callers` races a wake against a caller that sleeps and one that drives.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::SchedulerRef;
use super::context::with_worker;
use super::idle::Need;
use crate::engine::sys::Spinner;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use crate::engine::sys::sync::{Condvar, Mutex, thread_local};

/// One call of `block_on`, and the waker of its future.
pub(super) struct Caller {
    /// Only where a wake concerns it: if the caller may drive it, or hold its paused clock.
    pub(super) scheduler: Option<SchedulerRef>,
    /// Set under the lock, with Release, which pairs with `take_wake`.
    woken: AtomicBool,
    state: Mutex<CallerState>,
    wake: Condvar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallerState {
    /// It holds the paused clock.
    Polling,
    /// Whoever wakes it takes the hold again, so the clock cannot move while it is on its way.
    Asleep,
    Driving,
    Returned,
}

impl Caller {
    pub(super) fn new(scheduler: Option<SchedulerRef>, state: CallerState) -> (Arc<Self>, Waker) {
        let caller = Arc::new(Self {
            scheduler,
            woken: AtomicBool::new(false),
            state: Mutex::new(state),
            wake: Condvar::default(),
        });
        (caller.clone(), caller.into())
    }

    /// Relaxed: a worker that must not miss it has fenced, as `idle` describes.
    pub(super) fn is_woken(&self) -> bool {
        self.woken.load(Relaxed)
    }

    pub(super) fn take_wake(&self) -> bool {
        self.is_woken() && self.woken.swap(false, AcqRel)
    }

    pub(super) fn sleep(&self) {
        thread_local! {
            static SPINNER: Spinner = const { Spinner::new() };
        }
        SPINNER.with(|spinner| {
            if !self.is_woken() && spinner.is_worth_trying() {
                spinner.spin(Duration::from_nanos(250), || self.is_woken());
            }
        });
        let mut state = self.state.lock();
        if !self.take_wake() {
            *state = CallerState::Asleep;
            if let Some(scheduler) = &self.scheduler {
                scheduler.release_clock();
            }
            while *state == CallerState::Asleep {
                state = self.wake.wait(state, None);
            }
            self.take_wake();
        }
    }

    /// Leaves `Polling` for good.
    pub(super) fn stop_polling(&self, next: CallerState) {
        if let Some(scheduler) = &self.scheduler {
            *self.state.lock() = next;
            scheduler.release_clock();
        }
    }
}

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if with_worker(|worker| worker.is_some_and(|worker| worker.wake_root(self))) {
            return;
        }
        let mut state = self.state.lock();
        self.woken.store(true, Release);
        match *state {
            CallerState::Asleep => {
                if let Some(scheduler) = &self.scheduler {
                    scheduler.hold_clock();
                }
                *state = CallerState::Polling;
                drop(state);
                self.wake.notify_one();
            }
            CallerState::Driving => {
                drop(state);
                if let Some(scheduler) = &self.scheduler {
                    scheduler.notify(Need::Serve);
                }
            }
            CallerState::Polling | CallerState::Returned => {}
        }
    }
}
