//! The rule for operations that loop: an interruption is no failure.

use std::io;
use std::task::Poll;

/// Polls again for as long as `poll` fails with `Interrupted`.
#[inline]
pub(super) fn uninterrupted<T>(
    mut poll: impl FnMut() -> Poll<io::Result<T>>,
) -> Poll<io::Result<T>> {
    loop {
        match poll() {
            Poll::Ready(Err(error)) if is_interruption(&error) => {}
            outcome => return outcome,
        }
    }
}

#[inline]
pub(super) fn is_interruption(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Interrupted
}
