//! Giving other tasks a turn.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::engine::budget;

/// Lets every task that is runnable on this worker run before the caller continues.
///
/// ```
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let child = fusee::spawn(async {});
/// fusee::task::yield_now().await;
/// assert!(child.is_finished());
/// # }
/// ```
#[inline]
pub fn yield_now() -> impl Future<Output = ()> {
    Yield {
        is_over: false,
        never_unpin: PhantomPinned,
    }
}

pin_project! {
    /// An `async fn` would cost the `yield` row a tenth more.
    struct Yield {
        is_over: bool,
        #[pin]
        never_unpin: PhantomPinned,
    }
}

impl Future for Yield {
    type Output = ();

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(self.project().is_over, true) {
            return Poll::Ready(());
        }
        budget::give_way(cx.waker());
        Poll::Pending
    }
}
