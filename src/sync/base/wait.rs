//! Turns a step that may be pending into a public future.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use crate::engine::budget::poll_step;
use crate::engine::waiting::Wait;

/// A future that polls `step` with [`poll_step`], and keeps `pinned` for it.
#[inline(always)]
pub(crate) fn wait<P, F, R>(kind: Wait, pinned: P, step: F) -> Waiting<P, F>
where
    F: FnMut(Pin<&mut P>, &Waker) -> Poll<R>,
{
    Waiting {
        pinned,
        step,
        kind,
        never_unpin: PhantomPinned,
    }
}

pin_project! {
    pub(crate) struct Waiting<P, F> {
        #[pin]
        pinned: P,
        step: F,
        kind: Wait,
        // Like an `async fn`, so that callers cannot come to rely on `Unpin`.
        #[pin]
        never_unpin: PhantomPinned,
    }
}

impl<P, F: FnMut(Pin<&mut P>, &Waker) -> Poll<R>, R> Future for Waiting<P, F> {
    type Output = R;

    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let this = self.project();
        poll_step(
            *this.kind,
            cx,
            #[inline(always)]
            |waker| (this.step)(this.pinned, waker),
        )
    }
}
