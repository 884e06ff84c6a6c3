//! Counts drops, polls and wakes.
//!
//! The counters are `Relaxed` where they can be, so that they order nothing which the runtime
//! should have ordered, and hide no race from a sanitizer.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, Wake, Waker};

use fusee::sync::Notify;
use fusee::time::{Instant, Sleep};

use crate::verdict;

/// More tokens than the largest round can issue.
const CAPACITY: usize = 1 << 14;

pub struct Ledger {
    dropped: Box<[AtomicBool]>,
    issued: AtomicUsize,
    outstanding: AtomicUsize,
    settled: Notify,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            dropped: (0..CAPACITY).map(|_| AtomicBool::new(false)).collect(),
            issued: AtomicUsize::new(0),
            outstanding: AtomicUsize::new(0),
            settled: Notify::new(),
        }
    }

    pub fn token(self: &Arc<Self>) -> Token {
        self.outstanding.fetch_add(1, Relaxed);
        Token {
            number: self.issued.fetch_add(1, Relaxed),
            ledger: self.clone(),
        }
    }

    pub fn issued(&self) -> usize {
        self.issued.load(Relaxed)
    }

    pub fn outstanding(&self) -> usize {
        // Acquire: pairs with a token's drop.
        self.outstanding.load(Acquire)
    }

    /// Waits until every token has been dropped.
    pub async fn settled(&self) {
        while self.outstanding() > 0 {
            self.settled.notified().await;
        }
    }
}

/// A value that must be dropped exactly once.
pub struct Token {
    ledger: Arc<Ledger>,
    number: usize,
}

impl Drop for Token {
    fn drop(&mut self) {
        let again = self.ledger.dropped[self.number].swap(true, Relaxed);
        assert!(!again, "a value was dropped twice");
        if self.ledger.outstanding.fetch_sub(1, AcqRel) == 1 {
            self.ledger.settled.notify_one();
        }
    }
}

/// A task's future, which one thread at a time may poll or drop.
pub struct Tracked<T> {
    future: Pin<Box<dyn Future<Output = T> + Send>>,
    in_use: AtomicBool,
    /// Last, so that it outlives the future's timers.
    _token: Token,
}

impl<T> Tracked<T> {
    pub fn new(token: Token, future: impl Future<Output = T> + Send + 'static) -> Self {
        Self {
            future: Box::pin(future),
            in_use: AtomicBool::new(false),
            _token: token,
        }
    }
}

impl<T> Future for Tracked<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        struct Release<'a>(&'a AtomicBool);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }
        let this = self.get_mut();
        assert!(!this.in_use.swap(true, Relaxed), "two polls at once");
        let _release = Release(&this.in_use);
        this.future.as_mut().poll(cx)
    }
}

impl<T> Drop for Tracked<T> {
    fn drop(&mut self) {
        assert!(!self.in_use.load(Relaxed), "dropped during a poll");
    }
}

/// Awaits a sleep that nobody resets, and checks that it fires at most once, and never early.
pub async fn await_once(sleep: Sleep, on_real_clock: bool) {
    struct Witness {
        task: Waker,
        not_before: Option<std::time::Instant>,
        fired: AtomicBool,
    }
    impl Wake for Witness {
        fn wake(self: Arc<Self>) {
            let now = std::time::Instant::now();
            // Shutdown wakes every timer, so that its owner finds out.
            let is_due = self.not_before.is_none_or(|deadline| now >= deadline);
            assert!(is_due || verdict::is_shutting_down(), "a timer fired early");
            assert!(!self.fired.swap(true, Relaxed), "a timer fired twice");
            self.task.wake_by_ref();
        }
    }
    let deadline = sleep.deadline();
    let witness = Waker::from(Arc::new(Witness {
        task: poll_fn(|cx| Poll::Ready(cx.waker().clone())).await,
        not_before: on_real_clock.then(|| deadline.into_std()),
        fired: AtomicBool::new(false),
    }));
    // An empty budget would wake the witness too.
    let mut sleep = pin!(fusee::task::coop::unconstrained(sleep));
    poll_fn(|_| sleep.as_mut().poll(&mut Context::from_waker(&witness))).await;
    assert_reached(deadline);
}

#[track_caller]
pub fn assert_reached(deadline: Instant) {
    let now = Instant::now();
    assert!(now >= deadline, "a timer was {:?} early", deadline - now);
}
