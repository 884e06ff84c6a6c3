//! What gives a wait for I/O the line of the user's `.await`, which closures and `async` blocks hide.

use std::future::poll_fn;
use std::task::{Context, Poll};

use crate::engine::waiting::{self, Wait};

/// Reports each wait inside `future` as I/O, at the line that awaits the result.
#[inline]
pub(crate) fn at_await<F: Future>(future: F) -> impl Future<Output = F::Output> {
    waiting::on(Wait::Io, future)
}

/// [`at_await`] for a function that polls.
#[inline]
pub(crate) fn polling<T>(poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> impl Future<Output = T> {
    at_await(poll_fn(poll))
}
