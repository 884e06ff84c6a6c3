//! Cooperative scheduling.
//!
//! In one poll, a task may complete 128 operations on fusee's sockets, timers and join handles,
//! and about as many on channels and locks. The next one yields, even if it could go ahead. So a
//! loop over something that is always ready cannot hold its worker.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::engine::budget;
pub use crate::engine::budget::{RestoreOnPending, has_budget_remaining, poll_proceed};

/// Spends one unit of the task's budget, and yields only if none was left.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let mut sum = 0;
/// for number in 0..10_000_u64 {
///     sum += number;
///     fusee::task::coop::consume_budget().await;
/// }
/// # assert_eq!(sum, 49_995_000);
/// # }
/// ```
pub async fn consume_budget() {
    poll_fn(|cx| poll_proceed(cx).map(|unit| unit.made_progress())).await;
}

/// Makes a future that knows nothing of the budget spend one unit when it completes.
///
/// ```
/// # #[fusee::main] async fn main() {
/// assert_eq!(fusee::task::coop::cooperative(std::future::ready(1)).await, 1);
/// # }
/// ```
pub fn cooperative<F: Future>(fut: F) -> Coop<F> {
    Coop { future: fut }
}

pin_project! {
    /// The future of [`cooperative`].
    #[derive(Debug)]
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Coop<F: Future> {
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for Coop<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let unit = ready!(poll_proceed(cx));
        self.project().future.poll(cx).map(|output| {
            unit.made_progress();
            output
        })
    }
}

/// Polls a future with no budget, so that it is never made to yield. It can starve other tasks.
///
/// ```
/// use fusee::task::coop;
///
/// # #[fusee::main] async fn main() {
/// coop::unconstrained(async {
///     for _ in 0..1000 {
///         coop::consume_budget().await;
///         assert!(coop::has_budget_remaining());
///     }
/// })
/// .await;
/// # }
/// ```
pub fn unconstrained<F>(inner: F) -> Unconstrained<F> {
    Unconstrained { future: inner }
}

pin_project! {
    /// The future of [`unconstrained`].
    #[derive(Debug)]
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Unconstrained<F> {
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for Unconstrained<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        budget::unconstrained(|| self.project().future.poll(cx))
    }
}
