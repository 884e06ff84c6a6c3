//! Polling by hand, and checking where a panic points.
//!
//! Include it with `#[path = "../support/polling.rs"] mod polling;`.

#![allow(dead_code)]

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Once};
use std::task::{Context, Poll, Wake, Waker};

/// Polls with a waker that counts its wake-ups.
#[derive(Default)]
pub struct Probe(Arc<WakeCount>);

#[derive(Default)]
struct WakeCount(AtomicUsize);

impl Wake for WakeCount {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Probe {
    pub fn with<T>(&self, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        poll(&mut Context::from_waker(&Waker::from(self.0.clone())))
    }

    pub fn poll<F: Future>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        self.with(|cx| future.poll(cx))
    }

    pub fn wakes(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    /// Whether anything still holds the waker.
    pub fn is_held(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Asserts that `misuse` panics in the caller's file, with a message that contains `words`.
#[track_caller]
pub fn assert_refused<T>(words: &str, misuse: impl FnOnce() -> T) {
    thread_local!(static PANICKED_IN: RefCell<String> = RefCell::default());
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICKED_IN.set(info.location().unwrap().file().to_owned());
            report(info);
        }));
    });

    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(misuse)) else {
        panic!("the misuse was accepted");
    };
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
    assert_eq!(PANICKED_IN.take(), Location::caller().file());
}
