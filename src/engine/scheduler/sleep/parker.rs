//! Puts one worker's thread to sleep, in the poller or on a condition variable, and wakes it there.
//!
//! One lock guards two facts: whether an unpark is pending, and whether the worker is in the poller.
//! So a sleeper sees the unpark and stays up, or the unparker sees where it sleeps.
//!
//! The poller is never left empty while all workers sleep. The holder of the driver lock is asleep
//! in it; or is an awake worker, which tries the lock again before it sleeps; or unparks one.
//!
//! `models::parking` checks a sleep on its own, and `models::polling` the poller and its lock.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::driver::{Driver, DriverGuard};
use crate::engine::contain::wake_all;
use crate::engine::sys::precisely;
use crate::engine::sys::sync::{Condvar, Mutex};
use crate::engine::timer::{Tick, WheelOwner, real_now};

pub(super) struct Parker {
    worker: usize,
    facts: Mutex<Facts>,
    unparked: Condvar,
    driver: Arc<Driver>,
}

#[derive(Default)]
struct Facts {
    has_unpark: bool,
    is_in_poller: bool,
}

impl Parker {
    pub(super) fn new(worker: usize, driver: Arc<Driver>) -> Self {
        Self {
            worker,
            facts: Mutex::default(),
            unparked: Condvar::default(),
            driver,
        }
    }

    /// Returns false if an unpark came first.
    fn enter_poller(&self) -> bool {
        let mut facts = self.facts.lock();
        facts.is_in_poller = true;
        !facts.has_unpark
    }

    /// Returns whether it saw every I/O event.
    pub(super) fn wait_in_poller(
        &self,
        driver: &mut DriverGuard<'_>,
        deadline: Option<Tick>,
        ready: &mut Vec<Waker>,
    ) -> bool {
        self.enter_poller() && driver.wait(self.worker, deadline, ready)
    }

    pub(super) fn wait_on_its_own(&self, deadline: Option<Tick>) {
        let wait = || {
            let facts = self.facts.lock();
            if !facts.has_unpark {
                let left = deadline.map(|deadline| deadline.saturating_sub(real_now()));
                drop(self.unparked.wait(facts, left.map(Duration::from_nanos)));
            }
        };
        if deadline.is_some() {
            precisely(wait)
        } else {
            wait()
        }
    }

    pub(super) fn leave_wait_to_host(&self, deadline: Option<Tick>) {
        let now = real_now();
        let may_wait = self.enter_poller() && deadline.is_none_or(|deadline| deadline > now);
        match self.driver.try_lock() {
            Some(mut driver) if may_wait => driver.set_timer(self.worker, now, deadline),
            _ => self.driver.wake(),
        }
    }

    /// Consumes any unpark. The worker looks for work afterwards.
    pub(super) fn reset(&self) {
        *self.facts.lock() = Facts::default();
    }

    /// Ends the current or the next park.
    pub(super) fn unpark(&self) {
        let mut facts = self.facts.lock();
        facts.has_unpark = true;
        let is_in_poller = facts.is_in_poller;
        drop(facts);
        if is_in_poller {
            self.driver.wake();
        } else {
            self.unparked.notify_one();
        }
    }
}

impl WheelOwner for Parker {
    fn unpark(&self) {
        self.unpark();
    }

    fn look_at_io(&self, deadline: Tick) -> bool {
        if self.driver.has_looked_since(deadline) {
            return true;
        }
        let mut ready = Vec::new();
        let has_looked = self.driver.catch_up(&mut ready);
        if has_looked {
            // A worker may have lost the lock to this thread, or a host its event.
            self.unpark();
        }
        wake_all(&mut ready);
        has_looked
    }
}
