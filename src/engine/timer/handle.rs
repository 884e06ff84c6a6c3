//! The owner's side of a timer: create, poll, reset and drop. `entry` has the protocol.
//!
//! None of these allocates. Wakers are compared and swapped under the wheel's lock, and cloned,
//! dropped and woken outside it.

#![allow(unsafe_code)]

use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::clock::{LAST, NEVER, Tick, deadline_after, nanos};
use super::driver::TimeDriver;
use super::entry::{Entry, Linked};
use super::estimate::{real_now_or_later, real_now_or_much_later};
use super::lease::WheelRef;
use super::wheel::{Refusal, Wheel};
use crate::engine::budget;

/// A timer at least this long may start from an estimate of the present.
const ESTIMATED: u64 = 5_000_000;
/// An armed timer looks at the clock on one poll in this many, in case nobody maintains its wheel.
const POLLS_A_LOOK: u8 = 4;

/// The timer's runtime shut down before the deadline.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ShutDown;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Not linked, and never polled.
    New,
    /// Like `New`, and its first poll only yields.
    Yielding,
    /// Not linked, since it was reset or has yielded.
    Idle,
    /// Linked, unless the entry says that it has fired.
    Armed,
    Elapsed,
}

/// What a timer does if its deadline passed before it was armed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overdue {
    IsReady,
    WaitsForIo,
}

pub(crate) struct Timer {
    entry: Entry,
    wheel: WheelRef,
    phase: Phase,
    /// Counts up to a look at the clock.
    polls: u8,
}

impl Timer {
    /// A timer that counts `length` from now.
    #[inline]
    pub(crate) fn after(wheel: WheelRef, length: Duration) -> Self {
        Self::new(wheel, count_from_now(wheel, nanos(length)))
    }

    /// Like [`Self::after`], for less, with a deadline that may be a few microseconds later.
    #[inline]
    pub(crate) fn after_at_least(wheel: WheelRef, length: Duration) -> Self {
        Self::new(wheel, count_from_estimate(wheel, nanos(length)))
    }

    #[inline]
    pub(crate) fn at(wheel: WheelRef, deadline: Instant) -> Self {
        Self::new(wheel, to_deadline(wheel, deadline))
    }

    #[inline]
    fn new(wheel: WheelRef, deadline: Tick) -> Self {
        Self {
            entry: Entry::new(deadline),
            wheel,
            phase: Phase::New,
            polls: 0,
        }
    }

    /// Makes a new timer yield once, even if its deadline has passed.
    pub(crate) fn yielding_first(mut self) -> Self {
        self.phase = Phase::Yielding;
        self
    }

    /// Whether a poll has found the timer ready.
    #[inline]
    pub(crate) fn was_ready(&self) -> bool {
        self.phase == Phase::Elapsed
    }

    /// Whether a wheel has let go of the timer, or a poll has found it ready. It reads no clock.
    #[inline]
    pub(crate) fn has_fired(&self) -> bool {
        self.was_ready() || self.entry.has_fired()
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Instant {
        TimeDriver::tick_to_instant(self.entry.deadline())
    }

    /// Whether the timer has fired, or was reset to a deadline that has passed since.
    #[inline]
    pub(crate) fn is_elapsed(&self) -> bool {
        match self.phase {
            Phase::New | Phase::Yielding => false,
            Phase::Armed if !self.entry.has_fired() => false,
            Phase::Armed if self.entry.has_expired() => true,
            Phase::Armed | Phase::Idle => self.time_left().is_none(),
            Phase::Elapsed => true,
        }
    }

    /// Polls a timer that is ready at once if its deadline passed before it was armed.
    #[inline]
    pub(crate) fn poll(self: Pin<&mut Self>, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        self.poll_with(waker, Overdue::IsReady)
    }

    /// Polls a timer that is never ready until the I/O from before its deadline has been delivered.
    #[inline]
    pub(crate) fn poll_after_io(self: Pin<&mut Self>, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        self.poll_with(waker, Overdue::WaitsForIo)
    }

    #[inline(always)]
    fn poll_with(
        self: Pin<&mut Self>,
        waker: &Waker,
        overdue: Overdue,
    ) -> Poll<Result<(), ShutDown>> {
        // SAFETY: nothing below moves the timer.
        let this = unsafe { self.get_unchecked_mut() };
        match this.phase {
            Phase::Armed => this.poll_armed(waker, overdue),
            Phase::Elapsed => Poll::Ready(Ok(())),
            _ => this.arm(waker, overdue),
        }
    }

    fn arm(&mut self, waker: &Waker, overdue: Overdue) -> Poll<Result<(), ShutDown>> {
        if self.phase == Phase::Yielding {
            self.phase = Phase::Idle;
            budget::give_way(waker);
            return Poll::Pending;
        }
        let left = self.time_left();
        if left.is_none() && (overdue == Overdue::IsReady || self.look_at_io()) {
            return self.set_elapsed();
        }
        match self.link(waker.clone(), left.unwrap_or(0)) {
            Ok(()) => Poll::Pending,
            Err((_, Refusal::Closed)) if self.time_left_closely().is_some() => {
                Poll::Ready(Err(ShutDown))
            }
            Err(_) => self.set_elapsed(),
        }
    }

    fn poll_armed(&mut self, waker: &Waker, overdue: Overdue) -> Poll<Result<(), ShutDown>> {
        // SAFETY: an armed timer has put a waker, and only its owner puts another.
        let is_stored = unsafe { self.entry.waker().holds(waker) };
        if !self.entry.has_fired() && (is_stored || self.swap_waker(waker)) {
            self.polls = (self.polls + 1) % POLLS_A_LOOK;
            if self.polls == 0 {
                self.fire_if_overdue();
            }
            Poll::Pending
        } else if self.entry.has_expired() {
            self.set_elapsed()
        } else {
            self.set_idle(self.entry.deadline());
            self.arm(waker, overdue)
        }
    }

    /// Moves the deadline. A task that waits on the timer is woken at the new one.
    #[inline]
    pub(crate) fn reset(self: Pin<&mut Self>, deadline: Instant) {
        // SAFETY: nothing below moves the timer.
        let this = unsafe { self.get_unchecked_mut() };
        let deadline = to_deadline(this.wheel, deadline);
        this.polls = 0;
        if this.phase != Phase::Armed {
            this.set_idle(deadline);
        } else if deadline >= this.entry.deadline() {
            this.entry.set_deadline(deadline);
        } else {
            this.relink(deadline);
        }
    }

    fn relink(&mut self, deadline: Tick) {
        let waker = self.unlink(Wheel::cancel);
        self.set_idle(deadline);
        if let Some(waker) = waker {
            let Some(left) = self.time_left() else {
                self.phase = Phase::Elapsed;
                return waker.wake();
            };
            if let Err((waker, _)) = self.link(waker, left) {
                waker.wake();
            }
        }
    }

    /// At least how long it is until the deadline, unless that has passed. Each clock that it tries
    /// is dearer than the one before.
    #[inline(always)]
    fn time_left(&self) -> Option<u64> {
        let rough_now = real_now_or_much_later().unwrap_or(NEVER);
        match self.entry.deadline().saturating_sub(rough_now) {
            left if left > self.wheel.far() => Some(left),
            _ => self.time_left_closely(),
        }
    }

    #[inline(never)]
    fn time_left_closely(&self) -> Option<u64> {
        let deadline = self.entry.deadline();
        let left_at = |now| (now < deadline).then(|| deadline - now);
        let estimate = (!self.wheel.is_virtual()).then(real_now_or_later);
        (estimate.and_then(left_at)).or_else(|| left_at(self.wheel.now()))
    }

    #[cold]
    fn look_at_io(&self) -> bool {
        self.wheel.look_at_io(self.entry.deadline())
    }

    /// Links an unlinked timer that has at least `left` to go, or hands back the waker.
    #[inline(always)]
    fn link(&mut self, waker: Waker, left: u64) -> Result<(), (Waker, Refusal)> {
        // The task may have moved to another worker since it made the timer.
        self.wheel = self.wheel.nearest();
        self.phase = Phase::Armed;
        // SAFETY: the entry is unlinked, so its waker is ours. It is pinned, and `unlink` runs
        // before it is dropped or reused.
        let linked = unsafe {
            self.entry.waker().put(waker);
            Linked::new(&self.entry)
        };
        self.wheel.insert(linked, left).map_err(|refusal| {
            self.phase = Phase::Idle;
            // SAFETY: the wheel did not take the entry, so the waker is still ours.
            (unsafe { self.entry.waker().take() }, refusal)
        })
    }

    /// Returns false if the timer has fired.
    fn swap_waker(&mut self, waker: &Waker) -> bool {
        let mut waker = waker.clone();
        // SAFETY: a linked entry holds a waker, and the lock keeps the wheel away from it.
        let swapped = self.while_linked(|_, _| unsafe {
            let old = self.entry.waker().take();
            self.entry.waker().put(std::mem::replace(&mut waker, old));
        });
        swapped.is_some()
    }

    /// Does for an overdue timer what its wheel would: it looks at I/O, and only then wakes the
    /// task. So a reply that came in time is polled once more before the timer is ready.
    fn fire_if_overdue(&mut self) {
        if self.time_left().is_none() && self.look_at_io() {
            let now = self.wheel.now();
            // The wheel may have fired it meanwhile, and then does the waking.
            let stored = self.unlink(|wheel, entry| wheel.remove_due(entry, now));
            self.phase = Phase::Elapsed;
            stored.into_iter().for_each(Waker::wake);
        }
    }

    /// Has `remove` take an armed timer out of its wheel. Returns its waker, unless it has fired.
    #[inline(always)]
    fn unlink(&mut self, remove: impl FnOnce(&mut Wheel, Linked)) -> Option<Waker> {
        self.phase = Phase::Idle;
        self.while_linked(remove)?;
        // SAFETY: it held a waker, and no wheel can fire it now.
        Some(unsafe { self.entry.waker().take() })
    }

    /// Runs `act` under the lock of an armed timer's wheel, unless the timer has fired.
    #[inline(always)]
    fn while_linked(&self, act: impl FnOnce(&mut Wheel, Linked)) -> Option<()> {
        if self.entry.has_fired() {
            return None;
        }
        let acted = self.wheel.with_wheel(|wheel| {
            // SAFETY: an entry that has not fired is linked in this wheel, whose lock we hold.
            (!self.entry.has_fired()).then(|| act(wheel, unsafe { Linked::new(&self.entry) }))
        });
        acted.flatten()
    }

    /// The timer must not be linked.
    #[inline]
    fn set_idle(&mut self, deadline: Tick) {
        self.phase = Phase::Idle;
        self.entry.set_deadline(deadline);
    }

    #[inline]
    fn set_elapsed(&mut self) -> Poll<Result<(), ShutDown>> {
        self.phase = Phase::Elapsed;
        Poll::Ready(Ok(()))
    }

    fn cancel(&mut self) {
        self.unlink(Wheel::cancel);
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        if self.phase == Phase::Armed {
            self.cancel();
        }
    }
}

/// Out of line, so that the caller builds its timer in place.
#[inline(never)]
fn count_from_now(wheel: WheelRef, length: u64) -> Tick {
    deadline_after(wheel.now(), length)
}

#[inline(never)]
fn count_from_estimate(wheel: WheelRef, length: u64) -> Tick {
    if length < ESTIMATED || wheel.is_virtual() {
        return count_from_now(wheel, length);
    }
    deadline_after(real_now_or_later(), length)
}

#[inline]
fn to_deadline(wheel: WheelRef, instant: Instant) -> Tick {
    match TimeDriver::instant_to_tick(instant) {
        tick @ ..=LAST => tick,
        _ => deadline_after(wheel.now(), u64::MAX),
    }
}
