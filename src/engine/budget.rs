//! The budget: how many operations one poll of a task may complete before it must yield.
//!
//! Without it, a loop over a socket or a timer that is always ready would hold its worker for ever.
//!
//! The count only goes down, when an operation reports progress. An operation that is refused
//! wakes its task, which the scheduler polls again with a full budget. A foreign executor inside
//! the poll would be refused for ever instead, so enough refusals of a foreign waker refill it too.

use std::cell::Cell;
use std::marker::PhantomData;
use std::task::{Context, Poll, Waker, ready};

use super::contain::contain;
use super::task::{is_task_waker, wake_own_task};
use super::waiting::{self, Wait};

const FULL: i64 = 128;
/// It would last for centuries.
const UNCONSTRAINED: i64 = i64::MAX;
/// A combinator with wakers of its own gives up long before this.
const MOST_REFUSALS: i64 = 1 << 10;

thread_local! {
    /// Operations left or, below zero, refusals made.
    static REMAINING: Cell<i64> = const { Cell::new(UNCONSTRAINED) };
    /// The address in the waker of the last `block_on` that this thread polled for. Only compared.
    /// Not zero at first, which is the address in a waker that does nothing.
    static CALLER: Cell<usize> = const { Cell::new(usize::MAX) };
    static GAVE_WAY: Cell<bool> = const { Cell::new(false) };
}

/// Leave from [`poll_proceed`] for one operation, which costs nothing unless it makes progress.
#[derive(Debug)]
#[must_use]
pub struct RestoreOnPending {
    is_spent: Cell<bool>,
    /// The budget belongs to a thread.
    not_send: PhantomData<*mut ()>,
}

impl RestoreOnPending {
    /// Spends the unit of budget, because the operation did some work.
    #[inline]
    pub fn made_progress(&self) {
        if !self.is_spent.replace(true) {
            REMAINING.replace(REMAINING.get() - 1);
        }
    }
}

/// Asks for leave to do one operation. If the task's budget is empty, wakes it and is pending.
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
    if !has_budget_remaining() {
        refuse(cx);
        return Poll::Pending;
    }
    Poll::Ready(RestoreOnPending {
        is_spent: Cell::new(false),
        not_send: PhantomData,
    })
}

/// Polls `step`. Finishing costs a unit of the task's budget, and waiting notes the caller's line.
#[inline(always)]
#[track_caller]
pub(crate) fn poll_step<R>(
    kind: Wait,
    cx: &mut Context<'_>,
    step: impl FnOnce(&Waker) -> Poll<R>,
) -> Poll<R> {
    let unit = ready!(poll_proceed(cx));
    let poll = step(cx.waker());
    if poll.is_ready() {
        unit.made_progress();
    }
    waiting::noted(kind, poll)
}

#[cold]
fn refuse(cx: &mut Context<'_>) {
    let is_ours = is_task_waker(cx.waker()) || cx.waker().data().addr() == CALLER.get();
    let count = REMAINING.get() - i64::from(!is_ours);
    REMAINING.replace(if count > -MOST_REFUSALS { count } else { FULL });
    cx.waker().wake_by_ref();
}

/// Whether the task can complete another operation before it must yield.
#[inline]
pub fn has_budget_remaining() -> bool {
    REMAINING.get() > 0
}

/// Yields on purpose, to everything that is runnable. The caller then returns `Pending`.
#[inline]
pub(crate) fn give_way(waker: &Waker) {
    #[inline(never)]
    fn wake_another(waker: &Waker) {
        contain(|| waker.wake_by_ref());
    }
    GAVE_WAY.replace(true);
    if !wake_own_task(waker) {
        wake_another(waker);
    }
}

/// Whether [`give_way`] has been called since the last time that this was.
#[inline]
pub(crate) fn take_gave_way() -> bool {
    GAVE_WAY.replace(false)
}

/// Runs `work`, which may call [`refill`], and puts the caller's budget back afterwards.
pub(crate) fn scope<R>(work: impl FnOnce() -> R) -> R {
    let _outer = Replaced(REMAINING.replace(FULL));
    work()
}

/// Starts a poll with a full budget. Only for use inside a [`scope`].
#[inline]
pub(crate) fn refill() {
    REMAINING.replace(FULL);
}

/// Like [`refill`], for the future of a `block_on`.
#[inline]
pub(crate) fn refill_for_caller(waker: &Waker) {
    CALLER.replace(waker.data().addr());
    refill();
}

/// Runs `work` with no limit.
pub(crate) fn unconstrained<R>(work: impl FnOnce() -> R) -> R {
    let _outer = Replaced(REMAINING.replace(UNCONSTRAINED));
    work()
}

struct Replaced(i64);

impl Drop for Replaced {
    #[inline]
    fn drop(&mut self) {
        REMAINING.replace(self.0);
    }
}
