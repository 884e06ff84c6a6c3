//! Leaves a waker under a short lock without running user code there.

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
    loop {
        let mut guard = lock();
        let clone = match judge(&guard) {
            Verdict::Proceed => return Poll::Ready(guard),
            Verdict::StayParked => return Poll::Pending,
            Verdict::Park if is_task_waker(waker) => waker.clone(),
            Verdict::Park => {
                drop(guard);
                let clone = waker.clone();
                guard = lock();
                if !matches!(judge(&guard), Verdict::Park) {
                    drop(guard);
                    continue;
                }
                clone
            }
        };
        let displaced = park(&mut guard, clone);
        drop(guard);
        drop(displaced);
        return Poll::Pending;
    }
}

/// Wakes `waker`, whose panic must not cost another waiter its wake-up. Hold no lock.
#[inline]
pub(crate) fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        contain(|| waker.wake());
    }
}
