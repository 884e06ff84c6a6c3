//! The channels and locks: what they promise when waits are cancelled, ends close, and user code
//! misbehaves.

#[path = "../support/heap.rs"]
mod heap;
#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod anywhere;
mod cancel;
mod closing;
mod crowds;
mod memory;
mod order;
mod shuffled;
mod user_code;

use std::pin::Pin;
use std::task::Poll;

use runtimes::Probe;

/// A future that is polled by hand, as a task of its own would.
struct Waiter<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    probe: Probe,
}

/// Starts `future`, which must then be waiting.
#[track_caller]
fn waiting<'a, T>(future: impl Future<Output = T> + 'a) -> Waiter<'a, T> {
    let mut waiter = Waiter {
        future: Box::pin(future),
        probe: Probe::default(),
    };
    assert!(waiter.poll().is_pending(), "it did not wait");
    waiter
}

impl<T> Waiter<'_, T> {
    fn poll(&mut self) -> Poll<T> {
        self.probe.with(|cx| self.future.as_mut().poll(cx))
    }

    #[track_caller]
    fn assert_still_waits(&mut self) {
        assert_eq!(self.probe.wakes(), 0, "it was woken");
        assert!(self.poll().is_pending(), "it is ready");
    }

    /// The output, which must have been announced by a wake-up.
    #[track_caller]
    fn output(mut self) -> T {
        assert!(self.probe.wakes() > 0, "it was not woken");
        match self.poll() {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("it is still waiting"),
        }
    }
}

/// The output of a future that must not wait.
#[track_caller]
fn at_once<T>(future: impl Future<Output = T>) -> T {
    match Probe::default().poll(std::pin::pin!(future)) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("it waited"),
    }
}
