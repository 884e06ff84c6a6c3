//! The back end for systems other than Linux: timed waits are as precise as `mio` and std make them.

use std::io;
use std::time::Duration;

use super::sync::{Condvar, Mutex};

/// A periodic timer. Starting it wakes the thread that waits on it, to begin the first period.
pub(crate) struct Alarm {
    period: Mutex<Option<Duration>>,
    changed: Condvar,
}

impl Alarm {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            period: Mutex::new(None),
            changed: Condvar::default(),
        })
    }

    pub(crate) fn start(&self, period: Duration) {
        *self.period.lock() = Some(period);
        self.changed.notify_one();
    }

    /// Starts as if after a delay. Returns false where that is not possible.
    pub(crate) fn start_later(&self, _delay: Duration, _period: Duration) -> bool {
        // In a model time stands still, so an alarm that is set ahead is as good as stopped.
        self.stop();
        cfg!(all(test, fusee_loom))
    }

    pub(crate) fn stop(&self) {
        *self.period.lock() = None;
    }

    /// Ends the current or the next wait at once.
    pub(crate) fn ring(&self) {
        self.start(Duration::ZERO);
    }

    /// Waits for the alarm. Starting it ends the wait early.
    pub(crate) fn wait(&self) {
        let period = self.period.lock();
        let timeout = *period;
        drop(self.changed.wait(period, timeout));
    }

    #[cfg(all(test, fusee_loom))]
    pub(crate) fn is_running(&self) -> bool {
        self.period.lock().is_some()
    }
}

/// Leaves the deadline to the timeout of the wait.
pub(crate) struct PollTimer;

impl PollTimer {
    pub(crate) const IS_IN_KERNEL: bool = false;

    pub(crate) fn new(_: &mio::Registry, _: mio::Token) -> io::Result<Self> {
        Ok(Self)
    }

    /// The timeout that a wait needs to end after `delay`, or sooner: `kqueue` refuses a long one.
    pub(crate) fn timeout_for(delay: Duration) -> Option<Duration> {
        Some(delay.min(Duration::from_secs(24 * 3600)))
    }

    pub(crate) fn set(&self, _: Option<Duration>) {}
}

pub(crate) fn wall_clock_changes() -> Option<Box<dyn mio::event::Source + Send + Sync>> {
    None
}

pub(crate) fn precisely<R>(wait: impl FnOnce() -> R) -> R {
    wait()
}

pub(crate) fn coarse_clock() -> Option<u64> {
    None
}

pub(crate) fn cycles_are_trusted() -> bool {
    false
}

pub(crate) fn cycles() -> u64 {
    0
}
