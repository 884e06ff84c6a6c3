//! hyper's executor and timer traits.

use std::pin::Pin;
use std::time::{self, Duration};

use hyper::rt;

use crate::time::{Instant, Sleep, sleep, sleep_until};

/// Spawns hyper's background work on the current runtime.
///
/// See [`Connector`](super::Connector) for an example.
///
/// # Panics
///
/// Panics if hyper uses it outside a runtime.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executor;

impl<F> rt::Executor<F> for Executor
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    fn execute(&self, future: F) {
        crate::spawn(future);
    }
}

/// Runs hyper's timeouts on the current runtime's timers and clock, paused or not.
///
/// Resetting a timeout allocates nothing. See [`Connector`](super::Connector) for an example.
///
/// # Panics
///
/// Panics if hyper uses it outside a runtime, or in one whose timers are not enabled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl rt::Sleep for Sleep {}

impl rt::Timer for Timer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(sleep(duration))
    }

    fn sleep_until(&self, deadline: time::Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(sleep_until(deadline.into()))
    }

    fn now(&self) -> time::Instant {
        Instant::now().into_std()
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: time::Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(ours) => ours.reset(deadline.into()),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}
