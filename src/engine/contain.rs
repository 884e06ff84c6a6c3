//! Runs user code (wakers, destructors, hooks) so that its panic stops nothing else.
//!
//! Callers hold no engine lock.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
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

/// Like [`contain`], with `std::thread::panicking` true, as the destructor of a future that has
/// panicked expects: that is how a lock guard in it knows to poison its lock.
#[cold]
pub(crate) fn contain_while_unwinding(user_code: impl FnOnce()) {
    struct OnUnwind<F: FnOnce()>(Option<F>);
    impl<F: FnOnce()> Drop for OnUnwind<F> {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(contain);
        }
    }
    contain(|| {
        let _guard = OnUnwind(Some(user_code));
        resume_unwind(Box::new(()));
    });
}

/// Wakes every waker in order and leaves the buffer empty.
pub(crate) fn wake_all(wakers: &mut Vec<Waker>) {
    for waker in wakers.drain(..) {
        contain(|| waker.wake());
    }
}
