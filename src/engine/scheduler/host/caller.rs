//! A thread inside `block_on`: how it sleeps, and what waking its future does.
//!
//! `models::callers` races a wake against a caller that sleeps, one that drives, and the next one.

use std::cell::Cell;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use crate::engine::scheduler::paused::Hold;
use crate::engine::scheduler::shared::SharedRef;
use crate::engine::scheduler::worker::with_worker;
use crate::engine::sys::Spinner;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use crate::engine::sys::sync::{Condvar, Mutex, thread_local};

/// One call of `block_on`, and the waker of its future.
pub(super) struct Caller {
    /// Only where a wake concerns it: if the caller may drive it, or hold its paused clock.
    shared: Option<SharedRef>,
    /// Set under the lock, with Release, which pairs with `take_wake`.
    is_woken: AtomicBool,
    state: Mutex<State>,
    woken: Condvar,
}

pub(super) enum State {
    /// It holds the paused clock.
    Polling(#[allow(dead_code, reason = "it acts when it is dropped")] Option<Hold>),
    /// Whoever wakes it takes the hold again, so the clock cannot move while it is on its way.
    Asleep,
    Driving,
    Returned,
}

impl Caller {
    pub(super) fn new(shared: Option<SharedRef>, state: State) -> Arc<Self> {
        Arc::new(Self {
            shared,
            is_woken: AtomicBool::new(false),
            state: Mutex::new(state),
            woken: Condvar::default(),
        })
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// A caller with no runtime of its own is never anything but polling or asleep.
    pub(super) fn set_state(&self, state: State) {
        if self.shared.is_some() {
            let _before = std::mem::replace(&mut *self.state.lock(), state);
        }
    }

    pub(super) fn polling(&self) -> State {
        State::Polling(self.shared.as_ref().map(Hold::new))
    }

    fn take_wake(&self) -> bool {
        self.is_woken.load(Relaxed) && self.is_woken.swap(false, AcqRel)
    }

    /// Returns after a wake, or after about `timeout`. It first spins, for the `block-on` row,
    /// but only briefly unless it `has_spare_core`.
    pub(super) fn sleep(&self, timeout: Option<Duration>, has_spare_core: impl Fn() -> bool) {
        /// A quick reply comes within this many looks, so they are made in any case.
        const FREE_LOOKS: u32 = 12;
        thread_local! {
            static SPINNER: Spinner = const { Spinner::new() };
        }
        let (is_woken, looks) = (|| self.is_woken.load(Relaxed), Cell::new(0));
        let is_in_the_way = || looks.replace(looks.get() + 1) >= FREE_LOOKS && !has_spare_core();
        SPINNER.with(|spinner| {
            if !is_woken() && spinner.is_worth_trying() {
                spinner.spin(Duration::from_nanos(250), || is_woken() || is_in_the_way());
            }
        });
        let mut state = self.state.lock();
        if self.take_wake() {
            return;
        }
        *state = State::Asleep;
        while let State::Asleep = *state {
            state = self.woken.wait(state, timeout);
            if timeout.is_some() {
                *state = self.polling();
            }
        }
        self.take_wake();
    }
}

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if with_worker(|worker| worker.is_some_and(|worker| worker.wake_root(self.address()))) {
            return;
        }
        let mut state = self.state.lock();
        self.is_woken.store(true, Release);
        match *state {
            State::Asleep => {
                *state = self.polling();
                drop(state);
                self.woken.notify_one();
            }
            State::Driving => {
                drop(state);
                self.shared.iter().for_each(|shared| shared.wake_root());
            }
            State::Polling(_) | State::Returned => {}
        }
    }
}
