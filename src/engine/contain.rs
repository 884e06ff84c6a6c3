//! Runs user code (wakers, destructors, hooks) so that its panic stops nothing else.
//!
//! Callers hold no engine lock.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

/// Runs `user_code` and discards its panic, which the panic hook has already reported.
#[inline]
pub(crate) fn contain(user_code: impl FnOnce()) {
    let mut outcome = catch_unwind(AssertUnwindSafe(user_code));
    // A payload is user data too, and its destructor may panic in turn.
    while let Err(payload) = outcome {
        outcome = catch_unwind(AssertUnwindSafe(|| drop(payload)));
    }
}

/// Wakes every waker in order and leaves the buffer empty.
pub(crate) fn wake_all(wakers: &mut Vec<Waker>) {
    for waker in wakers.drain(..) {
        contain(|| waker.wake());
    }
}
