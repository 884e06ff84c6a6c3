//! A wheel behind its lock, which stays alive for timers that outlive their runtime.
//!
//! Locks are never freed. A runtime *leases* one for each worker, and a timer remembers the lock
//! and the runtime's number, which it checks under the lock. An ended lease frees the wheel and
//! leaves the lock, a few hundred bytes, for the next runtime. So a timer counts no reference.
//!
//! A hold of the lock reads no clock, allocates nothing and moves a bounded number of entries.
//!
//! `models::a_timer_can_be_dropped_as_its_wheel_is` checks the end of a lease, and
//! `models::a_timer_of_the_last_runtime_leaves_the_next_lease_alone` the start of the next.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;

use super::clock::{Clock, NEVER, Tick, real_now};
use super::entry::Linked;
use super::parking::Parking;
use super::stats::TimerStats;
use super::wheel::{BATCH, LENGTH_FOR_SLACK, Refusal, Wheel};
use crate::engine::contain::wake_all;
use crate::engine::fork::PerProcess;
use crate::engine::sys::ShortLock;
use crate::engine::sys::sync::atomic::AtomicU64;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::thread_local;

/// Locks whose lease has ended.
#[cfg(not(all(test, fusee_loom)))]
static SPARE: PerProcess<Mutex<Vec<&'static WheelLock>>> = PerProcess::new();
// A model's primitives die with its run.
#[cfg(all(test, fusee_loom))]
loom::lazy_static! {
    static ref SPARE: &'static PerProcess<Mutex<Vec<&'static WheelLock>>> = Box::leak(Box::new(PerProcess::new()));
}

thread_local! {
    /// The wheel that timers made on this thread go to.
    static CURRENT: Cell<Option<WheelRef>> = const { Cell::new(None) };
}

/// What a wheel asks of the worker that owns it. Any thread may call, with no lock held.
pub(crate) trait WheelOwner: Send + Sync {
    /// Ends the owner's current or next park.
    fn unpark(&self);

    /// Whether every I/O event from before `deadline`, by the system's clock, has been delivered.
    /// It tries to make that so, without waiting.
    fn look_at_io(&self, deadline: Tick) -> bool;
}

struct WheelLock {
    /// See [`WheelRef::far`]. It is [`NEVER`] once the runtime's clock has been paused; until then, reading
    /// that needs no lock. Relaxed: a reader that is not ordered after the pause may see either clock.
    far: AtomicU64,
    lease: ShortLock<Option<Lease>>,
}

struct Lease {
    runtime: u32,
    parking: Parking,
    wheel: Wheel,
    owner: Arc<dyn WheelOwner>,
    clock: Arc<Clock>,
}

/// A worker's wheel.
pub(crate) struct OwnedWheel(WheelRef);

impl OwnedWheel {
    pub(super) fn new(clock: Arc<Clock>, max_slack: u32, owner: Arc<dyn WheelOwner>) -> Self {
        let spare = SPARE.get().lock().unwrap().pop();
        let lock = spare.unwrap_or_else(|| {
            Box::leak(Box::new(CachePadded::new(WheelLock {
                far: AtomicU64::new(0),
                lease: ShortLock::new(None),
            })))
        });
        let far = u64::from(max_slack) * LENGTH_FOR_SLACK;
        lock.far
            .store(if clock.is_paused() { NEVER } else { far }, Relaxed);
        let runtime = clock.runtime();
        let lease = Lease {
            runtime,
            parking: Parking::new(),
            wheel: Wheel::new(clock.now(), max_slack),
            owner,
            clock,
        };
        *lock.lease.lock() = Some(lease);
        Self(WheelRef { lock, runtime })
    }

    pub(crate) fn reference(&self) -> WheelRef {
        self.0
    }

    /// Publishes that the owner parks, and returns its `next_wake`, which may have passed. Until
    /// [`Self::end_park`], a timer that is armed for before that unparks the owner.
    pub(crate) fn begin_park(&self, now: Tick) -> Tick {
        self.with_lease(|lease| {
            let (needed_at, is_paused) = (lease.wheel.next_wake(), lease.clock.is_paused());
            lease.parking.begin(now, needed_at, is_paused)
        })
    }

    pub(crate) fn end_park(&self) {
        self.with_lease(|lease| lease.parking.end());
    }

    /// When the wheel next needs maintenance, with its timers' slack used up.
    pub(crate) fn next_wake(&self) -> Tick {
        self.with_wheel(|wheel| wheel.next_wake())
    }

    /// Whether [`Self::next_wake`] is no later than `time`, for less.
    pub(crate) fn wakes_by(&self, time: Tick) -> bool {
        self.with_wheel(|wheel| wheel.wakes_by(time))
    }

    /// False if no timer is due by `time`.
    pub(crate) fn may_fire_by(&self, time: Tick) -> bool {
        self.with_wheel(|wheel| wheel.has_work_by(time))
    }

    /// No timer is due before this.
    pub(crate) fn next_deadline(&self) -> Tick {
        self.with_wheel(|wheel| wheel.next_deadline())
    }

    pub(crate) fn stats(&self) -> TimerStats {
        self.with_wheel(|wheel| wheel.stats().clone())
    }

    pub(super) fn with_wheel<R>(&self, act: impl FnOnce(&mut Wheel) -> R) -> R {
        self.with_lease(|lease| act(&mut lease.wheel))
    }

    fn with_lease<R>(&self, act: impl FnOnce(&mut Lease) -> R) -> R {
        let acted = self.0.with_lease(act);
        acted.expect("a lease lasts as long as its wheel")
    }

    pub(super) fn let_waiters_in(&self) {
        self.0.lock.lease.let_waiters_in();
    }

    pub(super) fn mark_virtual(&self) {
        self.0.lock.far.store(NEVER, Relaxed);
    }

    /// Refuses new timers, and wakes the ones in the wheel.
    pub(super) fn close(&self) {
        let mut evicted = Vec::with_capacity(BATCH);
        let mut unfinished = true;
        while unfinished {
            unfinished = self.with_wheel(|wheel| wheel.close(&mut evicted));
            wake_all(&mut evicted);
        }
    }
}

impl Drop for OwnedWheel {
    fn drop(&mut self) {
        self.close();
        let lease = self.0.lock.lease.lock().take();
        drop(lease);
        SPARE.get().lock().unwrap().push(self.0.lock);
    }
}

/// Names a wheel of a runtime that may be gone.
#[derive(Clone, Copy)]
// Packed, so that a timer's flags fill what would be padding.
#[repr(Rust, packed(4))]
pub(crate) struct WheelRef {
    lock: &'static WheelLock,
    runtime: u32,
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

    /// Makes this the thread's wheel, if the present one is of the same runtime.
    #[inline]
    pub(crate) fn switch_to(self) {
        if Self::current().is_some_and(|current| current.runtime == self.runtime) {
            Self::make_current(Some(self));
        }
    }

    /// This thread's wheel, if it belongs to the same runtime, or else this one.
    #[inline]
    pub(super) fn nearest(self) -> Self {
        let current = Self::current().filter(|current| current.runtime == self.runtime);
        current.unwrap_or(self)
    }

    /// A timer with more than this left, by the system's clock, has all the slack that it can get.
    #[inline]
    pub(super) fn far(self) -> u64 {
        self.lock.far.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_virtual(self) -> bool {
        self.far() == NEVER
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

    #[cold]
    fn virtual_now(self) -> Tick {
        let clock = self.with_lease(|lease| lease.clock.clone());
        clock.map_or_else(real_now, |clock| clock.now())
    }

    /// Links an entry, and unparks an owner that would sleep through it.
    #[inline(always)]
    pub(super) fn insert(self, entry: Linked, length: u64) -> Result<(), Refusal> {
        let mut guard = self.lock.lease.lock();
        let lease = self.own(&mut guard).ok_or(Refusal::Closed)?;
        let needed_at = lease.wheel.insert(entry, length)?;
        if lease.parking.request_wake(needed_at) {
            let owner = lease.owner.clone();
            drop(guard);
            owner.unpark();
        }
        Ok(())
    }

    /// See [`WheelOwner::look_at_io`]. No I/O is late by a virtual clock, or for a runtime that is gone.
    pub(super) fn look_at_io(self, deadline: Tick) -> bool {
        let owner = self.with_lease(|lease| lease.owner.clone());
        self.is_virtual() || owner.is_none_or(|owner| owner.look_at_io(deadline))
    }

    /// Returns `None` if the lease has ended, which it does only after all its entries have fired.
    #[inline(always)]
    pub(super) fn with_wheel<R>(self, act: impl FnOnce(&mut Wheel) -> R) -> Option<R> {
        self.with_lease(|lease| act(&mut lease.wheel))
    }

    #[inline(always)]
    fn with_lease<R>(self, act: impl FnOnce(&mut Lease) -> R) -> Option<R> {
        self.own(&mut self.lock.lease.lock()).map(act)
    }

    /// The lease, unless it has ended or is a later runtime's.
    #[inline]
    fn own(self, lease: &mut Option<Lease>) -> Option<&mut Lease> {
        lease.as_mut().filter(|lease| lease.runtime == self.runtime)
    }
}
