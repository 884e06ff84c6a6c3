//! Puts one worker's thread to sleep: in the poller if it wins the driver lock, else on its own.
//!
//! The sleeper moves `state` from AWAKE to where it will sleep, and an unparker swaps in NOTIFIED.
//! Both are read-modify-writes of one word, so either the sleeper sees NOTIFIED and stays up, or
//! the unparker sees where it sleeps and wakes it there.
//!
//! The poller is never left empty while all workers sleep: the lock's holder is asleep in it or
//! awake, and a worker that is awake tries the lock again before it sleeps.
//!
//! `models::parking` checks a sleep on its own, and `models::polling` the poller and its lock.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::driver::Driver;
use crate::engine::contain::wake_all;
use crate::engine::sys::precisely;
use crate::engine::sys::sync::atomic::AtomicU8;
use crate::engine::sys::sync::atomic::Ordering::AcqRel;
use crate::engine::sys::sync::atomic::Ordering::Acquire;
use crate::engine::sys::sync::{Condvar, Mutex};
use crate::engine::timer::{Tick, WheelOwner, real_now};

const AWAKE: u8 = 0;
const NOTIFIED: u8 = 1;
const ON_ITS_OWN: u8 = 2;
const IN_POLLER: u8 = 3;

pub(super) struct Parker {
    /// AcqRel throughout: the sleeper sees what each unparker did first.
    state: AtomicU8,
    worker: usize,
    /// Held from announcing ON_ITS_OWN until the wait has begun.
    lock: Mutex<()>,
    condvar: Condvar,
    driver: Arc<Driver>,
}

impl Parker {
    pub(super) fn new(worker: usize, driver: Arc<Driver>) -> Self {
        Self {
            state: AtomicU8::new(AWAKE),
            worker,
            lock: Mutex::new(()),
            condvar: Condvar::default(),
            driver,
        }
    }

    /// Sleeps until an unpark, an I/O event or `deadline` by the system's clock, or less.
    ///
    /// Returns true if it polled for I/O, with the wakers that it found in `ready`. It shows them to
    /// `note` before it lets go of the driver lock.
    pub(super) fn park(
        &self,
        deadline: Option<Tick>,
        ready: &mut Vec<Waker>,
        note: impl FnOnce(&[Waker]),
    ) -> bool {
        let Some(mut driver) = self.driver.race_for_lock() else {
            self.park_on_its_own(deadline);
            return false;
        };
        let sleeps = self.announce(IN_POLLER);
        if sleeps {
            driver.wait(self.worker, real_now(), deadline, ready);
            note(ready);
        }
        drop(driver);
        self.wake_up();
        sleeps
    }

    pub(super) fn park_on_its_own(&self, deadline: Option<Tick>) {
        let guard = self.lock.lock();
        if self.announce(ON_ITS_OWN) {
            drop(
                match deadline
                    .map(|deadline| Duration::from_nanos(deadline.saturating_sub(real_now())))
                {
                    None => self.condvar.wait(guard, None),
                    timeout => precisely(|| self.condvar.wait(guard, timeout)),
                },
            );
        }
        self.wake_up();
    }

    /// Has an unpark, or `deadline`, make the poller's descriptor readable for a host that waits on it.
    pub(super) fn park_in_host(&self, deadline: Option<Tick>) {
        let Some(mut driver) = self.driver.try_lock() else {
            return;
        };
        let now = real_now();
        if self.announce(IN_POLLER) && deadline.is_none_or(|deadline| deadline > now) {
            driver.poller().set_timer(self.worker, now, deadline);
        } else {
            self.driver.wake();
        }
    }

    /// Returns false if an unpark came first.
    fn announce(&self, place: u8) -> bool {
        self.state
            .compare_exchange(AWAKE, place, AcqRel, Acquire)
            .is_ok()
    }

    /// Consumes any unpark. The caller looks for work afterwards.
    pub(super) fn wake_up(&self) {
        self.state.swap(AWAKE, AcqRel);
    }

    /// Ends the current or the next park.
    pub(super) fn unpark(&self) {
        match self.state.swap(NOTIFIED, AcqRel) {
            ON_ITS_OWN => {
                drop(self.lock.lock());
                self.condvar.notify_one();
            }
            IN_POLLER => self.driver.wake(),
            _ => {}
        }
    }
}

impl WheelOwner for Parker {
    fn unpark(&self) {
        self.unpark();
    }

    fn look_at_io(&self, _: Tick) -> bool {
        if !self.driver.has_sources() {
            return true;
        }
        let mut ready = Vec::new();
        let looked = (self.driver.try_lock()).map(|mut driver| driver.poll_now(&mut ready));
        wake_all(&mut ready);
        looked.is_some()
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.unpark();
    }
}
