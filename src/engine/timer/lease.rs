//! Keeps a wheel's lock alive for timers that outlive their runtime, at no cost to each timer.
//!
//! Locks are never freed. A runtime *leases* one for each worker, and a timer remembers the lock
//! and the runtime's number, which it checks under the lock. An ended lease frees the wheel and
//! leaves the lock, a few hundred bytes, for the next runtime.
//!
//! `models::a_timer_can_be_dropped_as_its_wheel_is` checks the end of a lease.

use std::cell::Cell;
use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;

use super::clock::{NEVER, Tick, real_now};
use super::driver::TimeDriver;
use super::estimate::real_now_or_later;
use super::stats::TimerStats;
use super::wheel::Wheel;
use crate::engine::sys::ShortLock;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::thread_local;

static SPARE: parking_lot::Mutex<Vec<&'static Header>> = parking_lot::Mutex::new(Vec::new());

thread_local! {
    /// The wheel that timers made on this thread go to.
    static CURRENT: Cell<Option<WheelRef>> = const { Cell::new(None) };
}

pub(super) struct Header {
    /// Whether the lessee's clock has ever been paused. If not, reading it needs no lock.
    /// Relaxed: a reader that is not ordered after the pause may see either clock.
    is_virtual: AtomicBool,
    pub(super) lease: ShortLock<Option<Lease>>,
}

pub(super) struct Lease {
    /// The runtime's number, or zero once it has shut down.
    pub(super) runtime: u32,
    /// When the parked owner will wake by itself. Zero while it is awake.
    pub(super) next_wake: Tick,
    /// The last deadline that another thread unparked the owner for. The owner keeps to it even
    /// if the timer is cancelled, so a run of timeouts from that thread unparks it only once.
    pub(super) promised_wake: Tick,
    pub(super) wheel: Wheel,
    pub(super) unpark_owner: Waker,
    pub(super) driver: Arc<TimeDriver>,
}

/// A worker's wheel.
pub(crate) struct OwnedWheel(WheelRef);

impl OwnedWheel {
    pub(crate) fn new(driver: &Arc<TimeDriver>, max_slack: u32, unpark_owner: Waker) -> Self {
        let header = SPARE.lock().pop().unwrap_or_else(|| {
            let header = Header {
                is_virtual: AtomicBool::new(false),
                lease: ShortLock::new(None),
            };
            Box::leak(Box::new(CachePadded::new(header)))
        });
        header.is_virtual.store(driver.is_paused(), Relaxed);
        let lease = Lease {
            runtime: driver.runtime,
            next_wake: 0,
            promised_wake: NEVER,
            wheel: Wheel::new(driver.now(), max_slack),
            unpark_owner,
            driver: driver.clone(),
        };
        *header.lease.lock() = Some(lease);
        Self(WheelRef {
            header,
            runtime: driver.runtime,
        })
    }

    pub(crate) fn reference(&self) -> WheelRef {
        self.0
    }

    pub(crate) fn stats(&self) -> TimerStats {
        self.with(|lease| lease.wheel.stats.clone())
    }

    #[inline]
    pub(super) fn with<R>(&self, act: impl FnOnce(&mut Lease) -> R) -> R {
        act(self
            .0
            .header
            .lease
            .lock()
            .as_mut()
            .expect("a lease lasts as long as its owner"))
    }

    pub(super) fn let_waiters_in(&self) {
        self.0.header.lease.let_waiters_in();
    }

    pub(super) fn mark_virtual(&self) {
        self.0.header.is_virtual.store(true, Relaxed);
    }
}

impl Drop for OwnedWheel {
    fn drop(&mut self) {
        self.with(|lease| lease.driver.clone()).shutdown(self);
        let lease = self.0.header.lease.lock().take();
        drop(lease);
        // A model's primitives die with its run.
        if !cfg!(all(test, fusee_loom)) {
            SPARE.lock().push(self.0.header);
        }
    }
}

/// Names a wheel of a runtime that may be gone.
#[derive(Clone, Copy)]
// Packed, so that a timer's flags fill what would be padding.
#[repr(Rust, packed(4))]
pub(crate) struct WheelRef {
    pub(super) header: &'static Header,
    pub(super) runtime: u32,
}

impl WheelRef {
    #[inline]
    pub(crate) fn current() -> Option<Self> {
        CURRENT.with(Cell::get)
    }

    /// Sets this thread's wheel, and returns the one before.
    pub(crate) fn make_current(wheel: Option<Self>) -> Option<Self> {
        CURRENT.with(|current| current.replace(wheel))
    }

    #[inline]
    pub(crate) fn is_virtual(self) -> bool {
        self.header.is_virtual.load(Relaxed)
    }

    /// The time by the runtime's clock, or by the system's if the runtime is gone.
    #[inline]
    pub(crate) fn now(self) -> Tick {
        if self.is_virtual() {
            self.virtual_now()
        } else {
            real_now()
        }
    }

    /// [`Self::now`] or a few microseconds more, for less.
    #[inline]
    pub(super) fn now_or_later(self) -> Tick {
        if self.is_virtual() {
            self.virtual_now()
        } else {
            real_now_or_later()
        }
    }

    #[cold]
    fn virtual_now(self) -> Tick {
        match &*self.header.lease.lock() {
            Some(lease) if lease.driver.runtime == self.runtime => lease.driver.now(),
            _ => real_now(),
        }
    }
}
