//! Waiting until a deadline.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::Instant;
use crate::engine::budget;
use crate::engine::scheduler::context;
use crate::engine::timer::{ShutDown, Timer};
use crate::engine::waiting::{self, Wait};

/// Waits until `duration` has passed, counted from this call.
///
/// A zero duration lets every runnable task go first, like [`yield_now`](crate::task::yield_now).
/// One too long to represent waits for over a century.
///
/// ```
/// use fusee::time::{Duration, Instant, sleep};
///
/// # #[fusee::main] async fn main() {
/// let start = Instant::now();
/// sleep(Duration::from_micros(250)).await;
/// assert!(start.elapsed() >= Duration::from_micros(250));
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, or the runtime was built without timers.
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    let timer = Timer::after(context::wheel(), duration);
    Sleep {
        timer: if duration.is_zero() {
            timer.yielding_first()
        } else {
            timer
        },
    }
}

/// Waits until `deadline`. One that has passed is ready at once.
///
/// ```
/// use fusee::time::{Duration, Instant, sleep_until};
///
/// # #[fusee::main] async fn main() {
/// let deadline = Instant::now() + Duration::from_millis(1);
/// sleep_until(deadline).await;
/// assert!(Instant::now() >= deadline);
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, or the runtime was built without timers.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep {
        timer: Timer::at(context::wheel(), deadline.into_std()),
    }
}

pin_project! {
    /// The future of [`sleep`] and [`sleep_until`]. Dropping it cancels the timer.
    ///
    /// Making, polling, resetting and dropping one allocate nothing. It is not `Unpin`, so pin it to
    /// poll it by reference.
    ///
    /// # Panics
    ///
    /// If it is polled before its deadline and after its runtime has shut down. Resetting or
    /// dropping it then is fine.
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Sleep {
        #[pin]
        timer: Timer,
    }
}

impl Sleep {
    /// When the sleep ends.
    #[inline]
    pub fn deadline(&self) -> Instant {
        self.timer.deadline().into()
    }

    /// Whether the sleep has ended. It starts to count for this once it is polled or reset.
    pub fn is_elapsed(&self) -> bool {
        self.timer.is_elapsed()
    }

    /// Moves the deadline, before or after the sleep has ended.
    ///
    /// A task that waits on the sleep is woken at the new deadline, without polling it again.
    /// Moving it later takes no lock, so an idle timeout can be reset by every message.
    ///
    /// ```
    /// use fusee::time::{Duration, Instant, sleep};
    ///
    /// # #[fusee::main] async fn main() {
    /// let mut idle = std::pin::pin!(sleep(Duration::from_secs(60)));
    /// idle.as_mut().reset(Instant::now() + Duration::from_millis(1));
    /// idle.await;
    /// # }
    /// ```
    #[inline]
    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        self.project().timer.reset(deadline.into_std());
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Poll::Ready(fired) = self.project().timer.poll(cx.waker()) else {
            waiting::note(Wait::Timer);
            return Poll::Pending;
        };
        if let Err(cause) = fired {
            return shut_down(cause);
        }
        budget::poll_proceed(cx).map(|unit| unit.made_progress())
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep")
            .field("deadline", &self.deadline())
            .finish_non_exhaustive()
    }
}

#[cold]
pub(super) fn shut_down<T>(_: ShutDown) -> Poll<T> {
    assert!(
        context::is_last_poll(),
        "this timer's fusee runtime has shut down, so it can never fire; keep the runtime alive, or make the timer on the runtime that awaits it"
    );
    Poll::Pending
}
