//! Sleeps, timeouts, intervals and the paused clock.
//!
//! No timer completes before its deadline. On Linux a lone timer is late only by the time that the
//! system takes to wake a thread. Among others it may wait for them, for at most a sixteenth of
//! its length and at most [1 ms](crate::runtime::Builder::timer_slack).
//!
//! Timers follow the monotonic clock, which on Linux stands still while the machine is suspended.
//! [`sleep_until_system`] follows the wall clock instead.
//!
//! ```
//! use fusee::time::{Duration, sleep, timeout};
//!
//! # #[fusee::main] async fn main() {
//! let slow = sleep(Duration::from_secs(60));
//! assert!(timeout(Duration::from_micros(200), slow).await.is_err());
//! # }
//! ```

mod backoff;
pub mod error;
mod instant;
mod interval;
mod paused;
mod sleep;
mod timeout;
mod wall_clock;

#[doc(no_inline)]
pub use std::time::Duration;

pub use backoff::{Backoff, backoff};
pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use paused::{AutoAdvanceGuard, advance, hold_auto_advance, pause, resume};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
pub use wall_clock::sleep_until_system;
