//! The owner's side of a timer: create, poll, reset and drop. `entry` has the protocol.
//!
//! None of these allocates. Wakers are compared and swapped under the wheel's lock, and cloned,
//! dropped and woken outside it.

#![allow(unsafe_code)]

use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::clock::{LAST, Tick, deadline_after, nanos};
use super::driver::TimeDriver;
use super::entry::{Entry, Linked};
use super::estimate::real_now_or_much_later;
use super::lease::{Lease, WheelRef};
use super::wheel::slack_for;

/// A timer at least this long may start from an estimate of the present.
const ESTIMATED: u64 = 5_000_000;
/// A timer with this long left has all the slack that it can get by default.
const FAR: u64 = 16_000_000;
/// An armed timer looks at the clock on one poll in this many, in case nobody maintains its wheel.
const POLLS_A_LOOK: u8 = 4;

/// The timer's runtime shut down before the deadline.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ShutDown;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Not linked.
    Idle,
    /// Not linked, and its first poll only yields.
    Yielding,
    /// Linked, unless the entry says that it has fired.
    Armed,
    Elapsed,
}

pub(crate) struct Timer {
    entry: Entry,
    wheel: WheelRef,
    phase: Phase,
    /// Counts up to a look at the clock, and on to the next if that found the timer overdue.
    polls: u8,
}

impl Timer {
    /// A timer that counts `length` from now.
    #[inline]
    pub(crate) fn after(wheel: WheelRef, length: Duration) -> Self {
        let length = nanos(length);
        Self::new(
            wheel,
            deadline_after(wheel.now(), length),
            slack_for(length),
        )
    }

    /// Like [`Self::after`], for less, with a deadline that may be a few microseconds later.
    #[inline]
    pub(crate) fn after_at_least(wheel: WheelRef, length: Duration) -> Self {
        let length = nanos(length);
        let now = if length >= ESTIMATED {
            wheel.now_or_later()
        } else {
            wheel.now()
        };
        Self::new(wheel, deadline_after(now, length), slack_for(length))
    }

    #[inline]
    pub(crate) fn at(wheel: WheelRef, deadline: Instant) -> Self {
        Self::new(wheel, to_deadline(wheel, deadline), 0)
    }

    #[inline]
    fn new(wheel: WheelRef, deadline: Tick, slack: u32) -> Self {
        Self {
            entry: Entry::new(deadline, slack),
            wheel,
            phase: Phase::Idle,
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

    #[inline]
    pub(crate) fn deadline(&self) -> Instant {
        TimeDriver::tick_to_instant(self.entry.deadline())
    }

    pub(crate) fn is_elapsed(&self) -> bool {
        match self.phase {
            Phase::Idle | Phase::Yielding => false,
            Phase::Armed => self.entry.has_fired() && self.fired_for_deadline(),
            Phase::Elapsed => true,
        }
    }

    #[inline]
    pub(crate) fn poll(self: Pin<&mut Self>, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        // SAFETY: nothing below moves the timer.
        let this = unsafe { self.get_unchecked_mut() };
        match this.phase {
            Phase::Idle => this.arm(waker),
            Phase::Armed => this.poll_armed(waker),
            Phase::Elapsed => Poll::Ready(Ok(())),
            Phase::Yielding => {
                this.phase = Phase::Idle;
                waker.wake_by_ref();
                Poll::Pending
            }
        }
    }

    /// Moves the deadline. A task that waits on the timer is woken at the new one.
    #[inline]
    pub(crate) fn reset(self: Pin<&mut Self>, deadline: Instant) {
        // SAFETY: nothing below moves the timer.
        let this = unsafe { self.get_unchecked_mut() };
        let deadline = to_deadline(this.wheel, deadline);
        this.polls = 1;
        if this.phase != Phase::Armed {
            this.set_idle(deadline);
        } else if deadline >= this.entry.deadline() {
            this.entry.set_deadline(deadline);
        } else {
            this.rearm(deadline);
        }
    }

    fn rearm(&mut self, deadline: Tick) {
        let waker = self.disarm(|lease| lease.wheel.stats.cancelled += 1);
        self.set_idle(deadline);
        if let Some(waker) = waker {
            if self.has_passed() {
                self.phase = Phase::Elapsed;
                waker.wake();
            } else if let Err((waker, _)) = self.link(waker) {
                waker.wake();
            }
        }
    }

    #[inline]
    fn arm(&mut self, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        if self.has_passed() {
            return self.set_elapsed();
        }
        match self.link(waker.clone()) {
            Ok(()) => Poll::Pending,
            Err((_, Ok(()))) => self.set_elapsed(),
            Err((_, shut_down)) => Poll::Ready(shut_down),
        }
    }

    /// Whether the deadline of an unlinked timer has passed. If not, its length is at least what is left.
    #[inline]
    fn has_passed(&mut self) -> bool {
        let Some(left) = self.time_left() else {
            return true;
        };
        self.update_slack(|slack| slack.max(slack_for(left)));
        false
    }

    /// The timer must not be linked.
    #[inline]
    fn update_slack(&mut self, update: impl FnOnce(u32) -> u32) {
        // SAFETY: an unlinked entry's filing is its owner's.
        self.entry
            .filing
            .with_mut(|filing| unsafe { (*filing).slack = update((*filing).slack) });
    }

    /// At least how long it is until the deadline, unless that has passed.
    #[inline]
    fn time_left(&self) -> Option<u64> {
        let left_at = |now| {
            self.entry
                .deadline()
                .checked_sub(now)
                .filter(|&left| left > 0)
        };
        // Each clock is dearer than the one before, and is asked only if that left any doubt.
        let rough = (!self.wheel.is_virtual())
            .then(real_now_or_much_later)
            .flatten();
        (rough.and_then(left_at).filter(|&left| left > FAR))
            .or_else(|| left_at(self.wheel.now_or_later()))
            .or_else(|| left_at(self.wheel.now()))
    }

    /// Links an unlinked timer, or hands back the waker with what a poll should return.
    #[inline]
    fn link(&mut self, waker: Waker) -> Result<(), (Waker, Result<(), ShutDown>)> {
        // The task may have moved to another worker since it made the timer.
        if let Some(here) = WheelRef::current().filter(|here| here.runtime == self.wheel.runtime) {
            self.wheel = here;
        }
        let mut guard = self.wheel.header.lease.lock();
        let Some(lease) = guard
            .as_mut()
            .filter(|lease| lease.runtime == self.wheel.runtime)
        else {
            return Err((waker, Err(ShutDown)));
        };
        if lease.next_wake != 0 {
            lease.wheel.catch_up(lease.driver.now());
        }
        if lease.wheel.has_passed(self.entry.deadline()) {
            return Err((waker, Ok(())));
        }
        // SAFETY: the entry is unlinked, so its slot is ours. It is pinned, `disarm` runs before
        // it is dropped or reused, and we hold the wheel's lock.
        let linked = unsafe {
            self.entry.waker.put(waker);
            Linked::new(&self.entry)
        };
        self.phase = Phase::Armed;
        let wake_by = lease.wheel.insert(linked);
        if wake_by < lease.next_wake {
            (lease.next_wake, lease.promised_wake) = (0, wake_by);
            let unpark_owner = lease.unpark_owner.clone();
            drop(guard);
            unpark_owner.wake();
        }
        Ok(())
    }

    #[inline]
    fn poll_armed(&mut self, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        // SAFETY: an armed timer has put a waker, and only its owner puts another.
        let is_stored = unsafe { self.entry.waker.holds(waker) };
        if self.entry.has_fired() || !(is_stored || self.swap_waker(waker)) {
            return self.take_fired(waker);
        }
        if self.polls % POLLS_A_LOOK == 0 {
            // The wheel fires after a look for I/O, which lets a reply that came in time beat its
            // timeout. So an overdue timer leaves itself to the wheel until its next look.
            self.polls = match self.time_left() {
                Some(_) => 0,
                None if self.polls <= POLLS_A_LOOK => POLLS_A_LOOK,
                None => return self.expire_here(),
            };
        }
        self.polls += 1;
        Poll::Pending
    }

    /// Returns false if the timer has fired.
    fn swap_waker(&mut self, waker: &Waker) -> bool {
        let mut waker = waker.clone();
        let guard = self.wheel.header.lease.lock();
        let linked = !self.entry.has_fired();
        if linked {
            // SAFETY: a linked entry holds a waker, and the lock keeps the wheel away from it.
            unsafe {
                let old = self.entry.waker.take();
                self.entry.waker.put(std::mem::replace(&mut waker, old));
            }
        }
        drop(guard);
        linked
    }

    #[inline]
    fn take_fired(&mut self, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        if self.fired_for_deadline() {
            self.set_elapsed()
        } else {
            self.arm_again(waker)
        }
    }

    #[cold]
    fn arm_again(&mut self, waker: &Waker) -> Poll<Result<(), ShutDown>> {
        self.set_idle(self.entry.deadline());
        self.arm(waker)
    }

    /// Completes a timer whose deadline has passed before its wheel got to it.
    #[cold]
    fn expire_here(&mut self) -> Poll<Result<(), ShutDown>> {
        let deadline = self.entry.deadline();
        let _waker = self.disarm(|lease| {
            lease
                .wheel
                .stats
                .record_fired(lease.driver.now().saturating_sub(deadline));
        });
        self.set_elapsed()
    }

    /// Whether an entry that has fired did so for its deadline, not an older one or a shutdown.
    #[inline]
    fn fired_for_deadline(&self) -> bool {
        // SAFETY: a fired entry's filing is its owner's, who writes it only through `&mut self`.
        self.entry.filing.with(|filing| unsafe { (*filing).key }).0 == self.entry.deadline()
    }

    /// Takes an armed timer out of its wheel and returns its waker, unless it has fired.
    #[inline]
    fn disarm(&mut self, count: impl FnOnce(&mut Lease)) -> Option<Waker> {
        self.phase = Phase::Idle;
        if self.entry.has_fired() {
            return None;
        }
        let mut guard = self.wheel.header.lease.lock();
        // A lease ends only after all its entries have fired, so an unfired one's is still there.
        let lease = guard.as_mut().filter(|_| !self.entry.has_fired())?;
        // SAFETY: the entry is linked in this wheel, whose lock we hold.
        lease.wheel.remove(unsafe { Linked::new(&self.entry) });
        count(lease);
        // SAFETY: it held a waker, and no wheel can fire it now.
        Some(unsafe { self.entry.waker.take() })
    }

    #[inline]
    fn set_idle(&mut self, deadline: Tick) {
        self.phase = Phase::Idle;
        self.entry.set_deadline(deadline);
        self.update_slack(|_| 0);
    }

    #[inline]
    fn set_elapsed(&mut self) -> Poll<Result<(), ShutDown>> {
        self.phase = Phase::Elapsed;
        Poll::Ready(Ok(()))
    }

    fn cancel(&mut self) {
        self.disarm(|lease| lease.wheel.stats.cancelled += 1);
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

#[inline]
fn to_deadline(wheel: WheelRef, instant: Instant) -> Tick {
    match TimeDriver::instant_to_tick(instant) {
        tick @ ..=LAST => tick,
        _ => deadline_after(wheel.now(), u64::MAX),
    }
}
