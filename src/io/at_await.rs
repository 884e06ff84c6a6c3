//! What gives a wait the line of the user's `.await`, which closures and `async` blocks hide.

use std::future::poll_fn;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::engine::waiting::{self, Wait};

pin_project! {
    /// Not `Unpin`, like the future of an `async fn`.
    struct AtAwait<F> {
        #[pin]
        future: F,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl<F: Future> Future for AtAwait<F> {
    type Output = F::Output;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        reported(self.project().future.poll(cx))
    }
}

/// Reports each wait inside `future` as I/O, at the line that awaits the result.
#[inline]
pub(crate) fn at_await<F: Future>(future: F) -> impl Future<Output = F::Output> {
    AtAwait {
        future,
        pinned: PhantomPinned,
    }
}

/// [`at_await`] for a function that polls.
#[inline]
pub(crate) fn polling<T>(poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> impl Future<Output = T> {
    at_await(poll_fn(poll))
}

/// If `poll` is pending, reports a wait for I/O at the caller's line.
#[inline]
#[track_caller]
pub(crate) fn reported<T>(poll: Poll<T>) -> Poll<T> {
    if poll.is_pending() {
        waiting::note(Wait::Io);
    }
    poll
}
