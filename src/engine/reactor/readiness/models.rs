//! loom models of the races that the parent module describes.

use std::sync::Arc;

use loom::thread::{self, JoinHandle};

use super::*;
use crate::engine::modelling::Tally;

fn deliver(readiness: &Readiness, flags: Flags) {
    let mut wakers = Vec::new();
    readiness.record(flags, &mut wakers);
    wakers.into_iter().for_each(Waker::wake);
}

fn deliver_in_parallel(readiness: &Arc<Readiness>, flags: Flags) -> JoinHandle<()> {
    let readiness = readiness.clone();
    thread::spawn(move || deliver(&readiness, flags))
}

#[test]
fn an_event_survives_a_clear_of_an_earlier_snapshot() {
    loom::model(|| {
        let readiness = Arc::new(Readiness::new(flag::READABLE));
        let seen = readiness.snapshot();
        let poller = deliver_in_parallel(&readiness, flag::READABLE);
        readiness.clear(seen, flag::READABLE);
        poller.join().unwrap();
        assert!(readiness.snapshot().satisfies(flag::READABLE));
    });
}

#[test]
fn an_event_reaches_every_waiter_that_races_with_it() {
    loom::model(|| {
        let readiness = Arc::new(Readiness::new(0));
        let poller = deliver_in_parallel(&readiness, flag::READABLE);

        let (polled_wakes, waker) = Tally::with_waker();
        let polled = readiness.poll(Direction::Read, &waker);
        let (future_wakes, waker) = Tally::with_waker();
        let mut waiter = readiness.waiter(flag::READABLE);
        let future = waiter.poll(&waker);

        poller.join().unwrap();
        assert!(polled.is_ready() || polled_wakes.get() > 0);
        assert!(future.is_ready() || future_wakes.get() > 0);
    });
}

#[test]
fn shutdown_ends_a_wait_that_follows_a_clear() {
    loom::model(|| {
        let readiness = Arc::new(Readiness::new(flag::WRITABLE));
        let runtime = deliver_in_parallel(&readiness, flag::SHUTDOWN);

        let (wakes, waker) = Tally::with_waker();
        let mut waiter = readiness.waiter(flag::WRITABLE);
        readiness.clear(readiness.snapshot(), flag::WRITABLE);
        let first = waiter.poll(&waker);

        runtime.join().unwrap();
        assert!(first.is_ready() || wakes.get() > 0);
        let gone = waiter.poll(&waker).map(|now| now.flags() & flag::SHUTDOWN);
        assert_eq!(gone, Poll::Ready(flag::SHUTDOWN));
    });
}

#[test]
fn a_waiter_dropped_during_an_event_leaves_nothing_and_robs_nobody() {
    loom::model(|| {
        let readiness = Arc::new(Readiness::new(0));
        let (leaver_wakes, waker) = Tally::with_waker();
        let mut leaver = readiness.waiter(flag::READABLE);
        assert!(leaver.poll(&waker).is_pending());
        drop(waker);

        let poller = deliver_in_parallel(&readiness, flag::READABLE);
        drop(leaver);
        let (heir_wakes, waker) = Tally::with_waker();
        let mut heir = readiness.waiter(flag::READABLE);
        let polled = heir.poll(&waker);

        poller.join().unwrap();
        assert!(polled.is_ready() || heir_wakes.get() > 0);
        assert_eq!(Arc::strong_count(&leaver_wakes), 1);
        drop(heir);
        assert!(readiness.waiters.lock().futures.is_empty());
    });
}
