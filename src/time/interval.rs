//! Ticks at a fixed period, and what to do about ticks that are missed.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::{Instant, Sleep, sleep_until};

/// A tick is missed if it is later than this or than the period, whichever is less.
const LATENESS_ALLOWED: Duration = Duration::from_millis(5);

/// Ticks now, and then every `period`.
///
/// Unlike a loop that sleeps, it counts from tick to tick, so the work between them adds no drift.
///
/// # Panics
///
/// Panics if `period` is zero, or outside a runtime that has time enabled.
///
/// ```
/// use fusee::time::{Duration, Instant, interval, sleep};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let start = Instant::now();
/// let mut heartbeat = interval(Duration::from_secs(10));
/// for _ in 0..3 {
///     heartbeat.tick().await;
///     sleep(Duration::from_secs(1)).await;
/// }
/// assert_eq!(start.elapsed().as_secs(), 21);
/// # }
/// ```
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Ticks at `start`, and then every `period`.
///
/// # Panics
///
/// Panics if `period` is zero, or outside a runtime that has time enabled.
///
/// ```
/// use fusee::time::{Duration, Instant, interval_at};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let minute = Duration::from_secs(60);
/// let start = Instant::now() + minute;
/// let mut report = interval_at(start, minute);
/// assert_eq!(report.tick().await, start);
/// assert_eq!(report.tick().await, start + minute);
/// # }
/// ```
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(
        !period.is_zero(),
        "an interval's period is zero: give it a positive one, or call `yield_now` in a loop"
    );
    Interval {
        sleep: Box::pin(sleep_until(start)),
        next_tick: None,
        period,
        missed_tick_behavior: MissedTickBehavior::default(),
    }
}

/// When an [`Interval`] ticks next after a missed tick: one that is taken later than its period or
/// 5 ms, whichever is less.
///
/// The missed tick itself is always given at once. With a period of 10 s and a caller that is away
/// from 0 to 25 s, `tick` returns at these times:
///
/// | Behaviour | Seconds |
/// |---|---|
/// | `Burst` | 0, 25, 25, 30, 40 |
/// | `Delay` | 0, 25, 35, 45, 55 |
/// | `Skip` | 0, 25, 30, 40, 50 |
///
/// ```
/// use fusee::time::{Duration, Instant, MissedTickBehavior, interval, sleep};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let mut refresh = interval(Duration::from_secs(10));
/// refresh.set_missed_tick_behavior(MissedTickBehavior::Delay);
/// let start = refresh.tick().await;
/// sleep(Duration::from_secs(25)).await;
/// refresh.tick().await;
/// assert_eq!((refresh.deadline() - start).as_secs(), 35);
/// # }
/// ```
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// Gives every tick, without waiting until it has caught up. Keeps the count of ticks right.
    #[default]
    Burst,
    /// Starts the schedule again from the late tick. Keeps a whole period after it.
    Delay,
    /// Leaves out the ticks that have passed. Keeps to the original schedule.
    Skip,
}

/// A source of ticks, made by [`interval`] or [`interval_at`].
///
/// It holds a timer only while a tick is awaited, or after such a wait was cancelled.
#[derive(Debug)]
pub struct Interval {
    sleep: Pin<Box<Sleep>>,
    /// Set by a tick, and moved to `sleep` by the next poll, so that an interval which nobody
    /// awaits wakes nobody.
    next_tick: Option<Instant>,
    period: Duration,
    missed_tick_behavior: MissedTickBehavior,
}

impl Interval {
    /// Waits for the next tick, and gives the time when it was due.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call uses up no tick.
    pub fn tick(&mut self) -> impl Future<Output = Instant> {
        NextTick {
            interval: self,
            pinned: PhantomPinned,
        }
    }

    /// Polls [`tick`](Self::tick). Only the waker of the latest call is woken, and only if that
    /// call gave `Pending`.
    #[track_caller]
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        if let Some(next_tick) = self.next_tick {
            self.reset_at(next_tick);
        }
        ready!(self.sleep.as_mut().poll(cx));
        let due = self.sleep.deadline();
        self.next_tick = Some(self.tick_after(due));
        Poll::Ready(due)
    }

    /// Moves the next tick to one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Moves the next tick to now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    /// Moves the next tick to `after` from now.
    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(Instant::now().saturating_add(after));
    }

    /// Moves the next tick to `deadline`. Later ticks count from it, and a deadline far enough in
    /// the past is a missed tick.
    pub fn reset_at(&mut self, deadline: Instant) {
        self.next_tick = None;
        self.sleep.as_mut().reset(deadline);
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.next_tick.unwrap_or_else(|| self.sleep.deadline())
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What happens after a missed tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed_tick_behavior
    }

    /// Chooses what happens after a missed tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed_tick_behavior = behavior;
    }

    /// When to tick next, as the tick for `due` is being given.
    fn tick_after(&self, due: Instant) -> Instant {
        let on_schedule = due.saturating_add(self.period);
        if self.missed_tick_behavior == MissedTickBehavior::Burst {
            return on_schedule;
        }
        let now = Instant::now();
        let lateness = now.saturating_duration_since(due);
        if lateness <= self.period.min(LATENESS_ALLOWED) {
            on_schedule
        } else if self.missed_tick_behavior == MissedTickBehavior::Delay {
            now.saturating_add(self.period)
        } else {
            now.saturating_add(self.period - remainder(lateness, self.period))
        }
    }
}

pin_project! {
    struct NextTick<'a> {
        interval: &'a mut Interval,
        // Tokio's is not `Unpin`.
        #[pin]
        pinned: PhantomPinned,
    }
}

impl Future for NextTick<'_> {
    type Output = Instant;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Instant> {
        self.project().interval.poll_tick(cx)
    }
}

/// `dividend % divisor`, exact for every `Duration`.
fn remainder(dividend: Duration, divisor: Duration) -> Duration {
    const SECOND: u128 = 1_000_000_000;
    let nanos = dividend.as_nanos() % divisor.as_nanos();
    Duration::new((nanos / SECOND) as u64, (nanos % SECOND) as u32)
}
