//! The paused clock, for tests.

use std::fmt;
use std::time::Duration;

use crate::engine::scheduler::{Hold, context};
use crate::task::yield_now;

/// Stops the runtime's clock.
///
/// From then on it moves only by [`advance`], or by itself: when nothing is runnable, no blocking
/// job is pending and no I/O is ready, it jumps to the next deadline, exactly. Only
/// [`Instant`](super::Instant) follows it; std's clock does not.
///
/// ```
/// use fusee::time::{self, Duration};
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// time::pause();
/// time::sleep(Duration::from_secs(86_400)).await; // Returns at once.
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, the clock is paused already, or the runtime is multi-thread.
/// There, use [`Builder::start_paused`](crate::runtime::Builder::start_paused).
#[track_caller]
pub fn pause() {
    let scheduler = context::current();
    assert!(
        scheduler.config.is_current_thread(),
        "a multi-thread runtime's clock cannot be paused while it runs; build it with `start_paused(true)`"
    );
    assert!(
        scheduler.pause(),
        "the clock is paused already; call `resume` before pausing it again"
    );
}

/// Lets a paused clock run on from where it stands.
///
/// # Panics
///
/// If this thread is in no runtime, or the clock is not paused.
#[track_caller]
pub fn resume() {
    assert!(context::current().resume(), "{NOT_PAUSED}");
}

const NOT_PAUSED: &str = "the clock is not paused; call `time::pause` first, or build the runtime with `start_paused(true)`";

/// Moves a paused clock forward in one jump, fires the timers that it passes, and yields.
///
/// To have each timer run at its own deadline on the way, [`sleep`](super::sleep()) instead.
///
/// ```
/// use fusee::time::{self, Duration, Instant};
///
/// # #[fusee::main(start_paused = true)] async fn main() {
/// let start = Instant::now();
/// time::advance(Duration::from_nanos(1500)).await;
/// assert_eq!(start.elapsed().as_nanos(), 1500);
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, or the clock is not paused.
#[track_caller]
pub fn advance(duration: Duration) -> impl Future<Output = ()> + Send + Sync + 'static {
    let caller = std::panic::Location::caller();
    async move {
        assert!(
            context::current().advance(duration),
            "`advance` at {caller}: {NOT_PAUSED}"
        );
        yield_now().await;
    }
}

/// Keeps a paused clock from advancing by itself, until the guard is dropped.
///
/// Hold it while awaiting something that the runtime cannot see coming, such as a reply from
/// another thread or process. Otherwise the clock would jump to the timeout first. [`advance`]
/// still works, and on a running clock the guard does nothing.
///
/// ```
/// use fusee::time::{self, Duration};
///
/// # #[fusee::main(start_paused = true)] async fn main() {
/// let (reply, receiver) = fusee::sync::oneshot::channel();
/// std::thread::spawn(move || reply.send("pong"));
/// let _held = time::hold_auto_advance();
/// assert_eq!(time::timeout(Duration::from_secs(1), receiver).await, Ok(Ok("pong")));
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime.
#[track_caller]
pub fn hold_auto_advance() -> AutoAdvanceGuard {
    AutoAdvanceGuard {
        _hold: Hold::new(&context::current()),
    }
}

/// The guard of [`hold_auto_advance`].
#[must_use = "the clock is free to advance again once the guard is dropped"]
pub struct AutoAdvanceGuard {
    _hold: Hold,
}

impl fmt::Debug for AutoAdvanceGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AutoAdvanceGuard").finish_non_exhaustive()
    }
}
