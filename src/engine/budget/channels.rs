//! Keeps the budget of Tokio's channels and `select!`, through Tokio's public API alone.
//!
//! They draw on a thread-local budget that only Tokio's schedulers fill. But the guard from
//! `poll_proceed` puts back, when dropped, the budget that it was taken from. So each thread keeps
//! a guard of a full budget, and refills by dropping it and taking another.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use tokio::task::coop::{self, RestoreOnPending};

type Guard = ManuallyDrop<RestoreOnPending>;

thread_local! {
    static FULL: Cell<Option<Guard>> = const { Cell::new(None) };
}

pub(super) use coop::has_budget_remaining as has_remaining;

pub(super) fn scope<R>(work: impl FnOnce() -> R) -> R {
    if !can_keep_budget() {
        let _withheld = Withheld(FULL.take());
        return unconstrained(work);
    }
    FULL.set(FULL.take().or_else(first_guard));
    unconstrained(work)
}

#[inline]
pub(super) fn refill() {
    if let Some(full) = FULL.take() {
        drop(ManuallyDrop::into_inner(full));
        FULL.set(take_guard());
    }
}

/// Empties this budget because fusee's is empty. `select!` looks only at this one before it polls,
/// and would otherwise pass over a branch that is ready but out of budget.
#[cold]
pub(super) fn drain() {
    // Bounded, as an unconstrained budget never empties.
    for _ in 0..super::FULL {
        if let Some(guard) = has_remaining().then(take_guard).flatten() {
            guard.made_progress();
        }
    }
}

/// Lifts the budget for `work`, and then puts back what it was.
pub(super) fn unconstrained<R>(work: impl FnOnce() -> R) -> R {
    let mut work = Some(work);
    let once = poll_fn(|_| Poll::Ready(work.take().map(|work| work())));
    match poll_once(coop::unconstrained(once), Waker::noop()) {
        Poll::Ready(Some(result)) => result,
        _ => unreachable!("the first poll runs the work"),
    }
}

#[inline]
fn take_guard() -> Option<Guard> {
    match coop::poll_proceed(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(guard) => Some(ManuallyDrop::new(guard)),
        Poll::Pending => None,
    }
}

/// A `LocalSet` gives its tasks a full budget, and can be polled with no runtime.
#[cold]
fn first_guard() -> Option<Guard> {
    let set = tokio::task::LocalSet::new();
    set.spawn_local(async { FULL.set(take_guard()) });
    let _ = poll_once(set, Waker::noop());
    FULL.take()
}

/// Inside a Tokio scheduler, the wake that follows an empty budget is deferred until that
/// scheduler runs again, which it cannot while we are nested in it.
fn can_keep_budget() -> bool {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }
    if let Err(error) = tokio::runtime::Handle::try_current() {
        return error.is_missing_context();
    }
    // A handle may be entered with no scheduler running. A yield tells the two apart.
    let woken = Arc::new(Flag(AtomicBool::new(false)));
    let _ = poll_once(tokio::task::yield_now(), &woken.clone().into());
    woken.0.load(Relaxed)
}

fn poll_once<F: Future>(future: F, waker: &Waker) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(waker))
}

/// Keeps the guard out of `refill`'s reach for a while.
struct Withheld(Option<Guard>);

impl Drop for Withheld {
    fn drop(&mut self) {
        FULL.set(self.0.take());
    }
}
