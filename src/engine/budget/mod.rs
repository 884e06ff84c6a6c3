//! The budget: how many operations one poll of a task may complete before it must yield.
//!
//! Without it, a loop over a socket or a timer that is always ready would hold its worker for ever.

#[cfg(all(feature = "tokio", not(all(test, fusee_loom))))]
mod channels;

/// Without Tokio's channels there is no second budget to keep.
#[cfg(not(all(feature = "tokio", not(all(test, fusee_loom)))))]
mod channels {
    pub(super) fn scope<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    pub(super) use scope as unconstrained;

    pub(super) fn refill() {}

    pub(super) fn drain() {}

    pub(super) fn has_remaining() -> bool {
        true
    }
}

use std::cell::Cell;
use std::marker::PhantomData;
use std::task::{Context, Poll};

const FULL: u8 = 128;
const UNCONSTRAINED: u8 = u8::MAX;

thread_local! {
    static REMAINING: Cell<u8> = const { Cell::new(UNCONSTRAINED) };
}

/// Gives back the unit of budget that [`poll_proceed`] took, unless progress was made.
#[derive(Debug)]
#[must_use]
pub struct RestoreOnPending(Cell<u8>, PhantomData<*mut ()>);

impl RestoreOnPending {
    /// Keeps the unit spent, because the operation did some work.
    #[inline]
    pub fn made_progress(&self) {
        if self.0.replace(UNCONSTRAINED) == 1 {
            channels::drain();
        }
    }
}

impl Drop for RestoreOnPending {
    #[inline]
    fn drop(&mut self) {
        if self.0.get() != UNCONSTRAINED {
            REMAINING.set(self.0.get());
        }
    }
}

/// Takes one unit of the task's budget. If none is left, wakes the task and is pending.
///
/// A hand-written future calls it before its work, so that it cannot starve other tasks.
///
/// ```
/// use std::task::{Context, Poll, ready};
///
/// fn poll_pop(stack: &mut Vec<u32>, cx: &mut Context<'_>) -> Poll<Option<u32>> {
///     let unit = ready!(fusee::task::coop::poll_proceed(cx));
///     unit.made_progress();
///     Poll::Ready(stack.pop())
/// }
/// ```
#[inline]
pub fn poll_proceed(cx: &mut Context<'_>) -> Poll<RestoreOnPending> {
    let remaining = REMAINING.get();
    if remaining == 0 {
        cx.waker().wake_by_ref();
        return Poll::Pending;
    }
    REMAINING.set(remaining - u8::from(remaining != UNCONSTRAINED));
    Poll::Ready(RestoreOnPending(Cell::new(remaining), PhantomData))
}

/// Whether the task can complete another operation before it must yield.
#[inline]
pub fn has_budget_remaining() -> bool {
    REMAINING.get() != 0 && channels::has_remaining()
}

/// Runs `work`, which may call [`refill`], and puts the caller's budget back afterwards.
pub(crate) fn scope<R>(work: impl FnOnce() -> R) -> R {
    let _outer = Replaced(REMAINING.replace(FULL));
    channels::scope(work)
}

/// Starts a poll with a full budget. Only for use inside a [`scope`].
#[inline]
pub(crate) fn refill() {
    REMAINING.set(FULL);
    channels::refill();
}

/// Runs `work` with no limit.
pub(crate) fn unconstrained<R>(work: impl FnOnce() -> R) -> R {
    let _outer = Replaced(REMAINING.replace(UNCONSTRAINED));
    channels::unconstrained(work)
}

struct Replaced(u8);

impl Drop for Replaced {
    fn drop(&mut self) {
        REMAINING.set(self.0);
    }
}
