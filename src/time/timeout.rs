//! Putting a deadline on a future.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::Instant;
use super::error::Elapsed;
use super::sleep::shut_down;
use crate::engine::budget;
use crate::engine::scheduler::context;
use crate::engine::timer::Timer;
use crate::engine::waiting;

/// Gives `future` until `duration` has passed, counted from this call.
///
/// The future is polled first, so a result that arrives with the deadline wins, and one that is
/// ready at once never touches a wheel.
///
/// ```
/// use fusee::time::{Duration, timeout};
///
/// # #[fusee::main] async fn main() {
/// assert_eq!(timeout(Duration::from_secs(1), async { 7 }).await, Ok(7));
/// assert!(timeout(Duration::from_millis(1), std::future::pending::<()>()).await.is_err());
/// # }
/// ```
///
/// # Errors
///
/// [`Elapsed`], if the deadline passes first.
///
/// # Panics
///
/// If this thread is in no runtime, or the runtime was built without timers.
///
/// # Cancel safety
///
/// Dropping it drops `future`, so it is as cancel-safe as that.
#[inline]
#[track_caller]
pub fn timeout<F>(duration: Duration, future: F) -> Timeout<F::IntoFuture>
where
    F: IntoFuture,
{
    Timeout {
        timer: Timer::after_at_least(context::wheel(), duration),
        future: future.into_future(),
    }
}

/// Like [`timeout`], until `deadline`.
///
/// ```
/// use fusee::time::{Duration, Instant, timeout_at};
///
/// # #[fusee::main] async fn main() {
/// let deadline = Instant::now() + Duration::from_secs(1);
/// assert_eq!(timeout_at(deadline, async { 7 }).await, Ok(7));
/// # }
/// ```
///
/// # Errors
///
/// [`Elapsed`], if the deadline passes first.
///
/// # Panics
///
/// If this thread is in no runtime, or the runtime was built without timers.
#[inline]
#[track_caller]
pub fn timeout_at<F>(deadline: Instant, future: F) -> Timeout<F::IntoFuture>
where
    F: IntoFuture,
{
    Timeout {
        timer: Timer::at(context::wheel(), deadline.into_std()),
        future: future.into_future(),
    }
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Timeout<T> {
        #[pin]
        future: T,
        #[pin]
        timer: Timer,
    }
}

impl<T> Timeout<T> {
    /// The future inside.
    pub fn get_ref(&self) -> &T {
        &self.future
    }

    /// The future inside.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.future
    }

    /// The future inside, without its deadline.
    pub fn into_inner(self) -> T {
        self.future
    }
}

impl<T: Future> Future for Timeout<T> {
    type Output = Result<T::Output, Elapsed>;

    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let seen_elapsed = this.timer.was_ready();
        loop {
            // A reply may have come between the future's poll and the timer's, so only a poll that
            // began after the timer fired shows that none came in time.
            let is_last_poll = this.timer.has_fired();
            if let Poll::Ready(output) = this.future.as_mut().poll(cx) {
                return Poll::Ready(Ok(output));
            }
            let Poll::Ready(fired) = this.timer.as_mut().poll_after_io(cx.waker()) else {
                waiting::pass_through();
                return Poll::Pending;
            };
            if let Err(cause) = fired {
                return shut_down(cause);
            }
            if is_last_poll {
                break;
            }
        }
        // A loop of timeouts must yield, and a future that got no budget deserves another poll. But
        // one yield is enough: a future that spends the budget every time must not outlive its deadline.
        if budget::has_budget_remaining() {
            ready!(budget::poll_proceed(cx)).made_progress();
        } else if !seen_elapsed {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        waiting::forget();
        Poll::Ready(Err(Elapsed(())))
    }
}

impl<T: fmt::Debug> fmt::Debug for Timeout<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeout")
            .field("future", &self.future)
            .finish_non_exhaustive()
    }
}
