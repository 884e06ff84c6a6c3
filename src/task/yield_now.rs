//! Giving other tasks a turn.

use std::pin::Pin;
use std::task::{Context, Poll};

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
pub async fn yield_now() {
    Yield { is_over: false }.await;
}

struct Yield {
    is_over: bool,
}

impl Future for Yield {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.is_over, true) {
            return Poll::Ready(());
        }
        budget::give_way(cx.waker());
        Poll::Pending
    }
}
