//! Waits that double up to a cap.

use std::time::Duration;

use super::{Instant, sleep_until};
use crate::engine::random;
use crate::engine::waiting::{self, Wait};

/// Waits `first`, and then twice as long each time, up to `cap`.
///
/// Use it between retries, or between looks for work that may arrive unannounced.
///
/// # Panics
///
/// Panics if `first` is zero or longer than `cap`.
///
/// ```
/// use fusee::time::{Duration, Instant, backoff};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let start = Instant::now();
/// let mut pause = backoff(Duration::from_millis(50), Duration::from_millis(250));
/// for expected in [50, 150, 350, 600, 850] {
///     pause.tick().await;
///     assert_eq!(start.elapsed().as_millis(), expected);
/// }
/// # }
/// ```
#[track_caller]
pub fn backoff(first: Duration, cap: Duration) -> Backoff {
    assert!(
        !first.is_zero(),
        "a back-off's first wait is zero, which never grows: give it a positive one"
    );
    assert!(
        first <= cap,
        "a back-off's first wait ({first:?}) is longer than its cap ({cap:?}): call `backoff(first, cap)` with the shorter one first"
    );
    Backoff {
        first,
        cap,
        jitter: 0.0,
        wait: first,
        deadline: None,
    }
}

/// A series of growing waits, made by [`backoff`].
///
/// It is plain data: it allocates nothing, and holds a timer only inside [`tick`](Self::tick).
#[derive(Debug, Clone)]
pub struct Backoff {
    first: Duration,
    cap: Duration,
    jitter: f64,
    /// The length, before jitter, of the wait that is under way or comes next.
    wait: Duration,
    /// The end of the wait that is under way.
    deadline: Option<Instant>,
}

impl Backoff {
    /// Shortens each wait by a random part of itself, at most `fraction`, so that clients which
    /// failed together do not retry together. No wait exceeds the cap.
    ///
    /// # Panics
    ///
    /// Panics unless `fraction` is from 0 (the default: no jitter) to 1.
    ///
    /// ```
    /// use fusee::time::{Duration, Instant, backoff};
    ///
    /// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let start = Instant::now();
    /// let mut retry = backoff(Duration::from_secs(1), Duration::from_secs(60)).with_jitter(0.5);
    /// retry.tick().await;
    /// assert!((500..=1000).contains(&start.elapsed().as_millis()));
    /// # }
    /// ```
    #[must_use = "this returns the back-off with jitter"]
    #[track_caller]
    pub fn with_jitter(self, fraction: f64) -> Self {
        assert!(
            (0.0..=1.0).contains(&fraction),
            "a back-off's jitter is {fraction}: give a fraction from 0.0 to 1.0"
        );
        Self {
            jitter: fraction,
            ..self
        }
    }

    /// Waits, counting from the first poll, and doubles the next wait.
    ///
    /// # Panics
    ///
    /// Panics outside a runtime that has time enabled.
    ///
    /// # Cancel safety
    ///
    /// The next call resumes a cancelled wait and ends when it would have, so a busy branch of the
    /// same `select!` cannot put the tick off.
    pub fn tick(&mut self) -> impl Future<Output = ()> {
        waiting::on(Wait::Timer, async {
            let deadline = self
                .deadline
                .unwrap_or_else(|| Instant::now().saturating_add(self.jittered_wait()));
            self.deadline = Some(deadline);
            sleep_until(deadline).await;
            self.deadline = None;
            self.wait = self.wait.saturating_mul(2).min(self.cap);
        })
    }

    /// Starts again: the next [`tick`](Self::tick) waits the whole of `first`.
    pub fn reset(&mut self) {
        self.wait = self.first;
        self.deadline = None;
    }

    fn jittered_wait(&self) -> Duration {
        if self.jitter == 0.0 {
            return self.wait;
        }
        let random = random::below(u32::MAX);
        // Below 1, so that the product fits in a `Duration`.
        let share = self.jitter * f64::from(random) / 2f64.powi(32);
        self.wait.saturating_sub(self.wait.mul_f64(share))
    }
}
