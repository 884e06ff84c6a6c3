//! Leaves a waker under a short lock without running user code there.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Poll, Waker};

use crate::engine::contain::contain;
use crate::engine::task::is_task_waker;

/// What a future makes of the state that it has locked.
pub(crate) enum Verdict {
    Proceed,
    /// It must wait, and leave its waker.
    Park,
    /// It must wait, and its waker is there already.
    StayParked,
}

impl Verdict {
    /// For a future whose waker goes in `slot`.
    #[inline]
    pub(crate) fn of(is_ready: bool, slot: &Option<Waker>, waker: &Waker) -> Self {
        match slot {
            _ if is_ready => Self::Proceed,
            Some(parked) if parked.will_wake(waker) => Self::StayParked,
            _ => Self::Park,
        }
    }
}

/// Takes the lock, and returns its guard if `judge` says to proceed. Otherwise `park` gets a clone
/// of `waker`, in the same hold as the verdict, and returns the waker that this displaced.
///
/// A task's waker is cloned under the lock. Any other is user code, and is cloned between two holds.
#[inline(always)]
pub(crate) fn lock_or_park<G>(
    waker: &Waker,
    lock: impl Fn() -> G,
    judge: impl Fn(&G) -> Verdict,
    park: impl FnOnce(&mut G, Waker) -> Option<Waker>,
) -> Poll<G> {
    keep_or_park(lock(), waker, lock, judge, park)
}

/// Like [`lock_or_park`], with the lock taken already.
#[inline(always)]
pub(crate) fn keep_or_park<G>(
    guard: G,
    waker: &Waker,
    lock: impl Fn() -> G,
    judge: impl Fn(&G) -> Verdict,
    park: impl FnOnce(&mut G, Waker) -> Option<Waker>,
) -> Poll<G> {
    match judge(&guard) {
        Verdict::Proceed => Poll::Ready(guard),
        Verdict::StayParked => Poll::Pending,
        Verdict::Park if is_task_waker(waker) => finish_parking(guard, waker.clone(), park),
        Verdict::Park => {
            drop(guard);
            park_foreign(waker, lock, judge, park)
        }
    }
}

#[inline(never)]
fn park_foreign<G>(
    waker: &Waker,
    lock: impl Fn() -> G,
    judge: impl Fn(&G) -> Verdict,
    park: impl FnOnce(&mut G, Waker) -> Option<Waker>,
) -> Poll<G> {
    loop {
        let clone = waker.clone();
        let guard = lock();
        if let Verdict::Park = judge(&guard) {
            return finish_parking(guard, clone, park);
        }
        drop((guard, clone));
        let guard = lock();
        match judge(&guard) {
            Verdict::Proceed => return Poll::Ready(guard),
            Verdict::StayParked => return Poll::Pending,
            Verdict::Park => {}
        }
    }
}

#[inline(always)]
fn finish_parking<G>(
    mut guard: G,
    waker: Waker,
    park: impl FnOnce(&mut G, Waker) -> Option<Waker>,
) -> Poll<G> {
    let displaced = park(&mut guard, waker);
    drop(guard);
    drop(displaced);
    Poll::Pending
}

/// Wakes `waker`, and passes its panic on. So call it last, with no lock held.
#[inline]
pub(crate) fn wake(waker: Option<Waker>) {
    let mut panic = FirstPanic::default();
    panic.wake(waker);
    panic.resume();
}

/// Holds back a waker's panic, so that it costs no other waiter its wake-up.
#[derive(Default)]
pub(crate) struct FirstPanic(Option<Box<dyn Any + Send>>);

impl FirstPanic {
    #[inline]
    pub(crate) fn wake(&mut self, waker: Option<Waker>) {
        if let Some(waker) = waker {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| waker.wake())) {
                self.keep(payload);
            }
        }
    }

    #[cold]
    fn keep(&mut self, payload: Box<dyn Any + Send>) {
        // A second panic in a destructor would abort the process.
        if self.0.is_some() || std::thread::panicking() {
            return contain(|| drop(payload));
        }
        self.0 = Some(payload);
    }

    #[inline]
    pub(crate) fn resume(self) {
        if let Some(payload) = self.0 {
            resume_unwind(payload);
        }
    }
}
