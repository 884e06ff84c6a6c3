//! Giving other tasks a turn.

use std::future::poll_fn;
use std::task::Poll;

use crate::engine::waiting;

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
    let mut yielded = false;
    poll_fn(
        #[inline]
        move |cx| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            waiting::give_way(cx.waker());
            Poll::Pending
        },
    )
    .await;
}
