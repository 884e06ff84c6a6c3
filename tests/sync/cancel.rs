//! A wait that is cancelled, before or after it was chosen, loses nothing and holds up nobody.

use std::future::pending;
use std::mem;
use std::pin::pin;

use fusee::sync::mpsc::error::SendTimeoutError;
use fusee::sync::{Mutex, Notify, OnceCell, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use fusee::time::Instant;

use crate::runtimes::*;
use crate::{Waiter, at_once, waiting};

/// Drops `first` before or after `free` chooses it. Either way the next in line gets its turn.
fn cancel_around<A, B>(
    is_chosen: bool,
    first: Waiter<A>,
    next: Waiter<B>,
    free: impl FnOnce(),
) -> B {
    if is_chosen {
        free();
        assert_eq!((first.probe.wakes(), next.probe.wakes()), (1, 0));
        drop(first);
    } else {
        drop(first);
        assert_eq!(next.probe.wakes(), 0);
        free();
    }
    next.output()
}

#[test]
fn a_cancelled_send_has_sent_nothing() {
    for is_chosen in [false, true] {
        let (sender, mut receiver) = mpsc::channel(1);
        sender.try_send(0).unwrap();
        let (first, next) = (waiting(sender.send(1)), waiting(sender.send(2)));
        cancel_around(is_chosen, first, next, || {
            assert_eq!(receiver.try_recv(), Ok(0))
        })
        .unwrap();
        assert_eq!(receiver.try_recv(), Ok(2));
        assert_eq!((receiver.len(), sender.capacity()), (0, 1));
    }
}

#[test]
fn a_cancelled_lock_passes_the_lock_on() {
    for is_chosen in [false, true] {
        let mutex = Mutex::new(());
        let guard = mutex.try_lock().unwrap();
        let (first, next) = (waiting(mutex.lock()), waiting(mutex.lock()));
        drop(cancel_around(is_chosen, first, next, || drop(guard)));
        assert!(mutex.try_lock().is_ok());
    }
}

#[test]
fn a_cancelled_acquire_passes_every_permit_on() {
    for is_chosen in [false, true] {
        let permits = Semaphore::new(1);
        let (first, next) = (
            waiting(permits.acquire_many(3)),
            waiting(permits.acquire_many(2)),
        );
        let held = cancel_around(is_chosen, first, next, || permits.add_permits(2));
        assert_eq!(permits.available_permits(), 1);
        drop(held);
        assert_eq!(permits.available_permits(), 3);
    }
}

#[test]
fn a_cancelled_wait_passes_its_notification_on() {
    for is_chosen in [false, true] {
        let notify = Notify::new();
        let (first, next) = (waiting(notify.notified()), waiting(notify.notified()));
        cancel_around(is_chosen, first, next, || notify.notify_one());
        waiting(notify.notified());
    }
}

#[test]
fn a_notification_with_nobody_left_becomes_the_permit() {
    let notify = Notify::new();
    let only = waiting(notify.notified());
    notify.notify_one();
    drop(only);
    at_once(notify.notified());

    let only = waiting(notify.notified());
    notify.notify_waiters();
    drop(only);
    waiting(notify.notified());
}

#[test]
fn a_cancelled_writer_lets_in_the_readers_behind_it() {
    let lock = RwLock::new(());
    let _reading = lock.try_read().unwrap();
    let (writer, reader) = (waiting(lock.write()), waiting(lock.read()));
    drop(writer);
    drop(reader.output());
}

#[test]
fn a_cancelled_receive_has_taken_nothing() {
    let (sender, mut receiver) = mpsc::channel(1);
    let woken = waiting(receiver.recv());
    sender.try_send(1).unwrap();
    drop(woken);
    assert_eq!(at_once(receiver.recv()), Some(1));

    let (sender, mut receiver) = broadcast::channel(1);
    let woken = waiting(receiver.recv());
    sender.send(1).unwrap();
    drop(woken);
    assert_eq!(at_once(receiver.recv()), Ok(1));

    let (sender, mut receiver) = watch::channel(0);
    let woken = waiting(receiver.changed());
    sender.send(1).unwrap();
    drop(woken);
    at_once(receiver.changed()).unwrap();

    let (sender, mut receiver) = oneshot::channel();
    let woken = waiting(&mut receiver);
    sender.send(1).unwrap();
    drop(woken);
    assert_eq!(at_once(receiver), Ok(1));
}

#[test]
fn a_cancelled_initialiser_leaves_the_cell_to_the_next() {
    let cell = OnceCell::new();
    let first = waiting(cell.get_or_init(pending));
    let second = waiting(cell.get_or_init(|| async { 2 }));
    let third = waiting(cell.get_or_init(|| async { 3 }));
    assert!(cell.set(0).unwrap_err().is_initializing_err());
    drop(first);
    assert_eq!((second.output(), third.output()), (&2, &2));
}

#[test]
fn a_send_that_times_out_gives_back_its_value_and_its_place() {
    as_task(paused([current_thread()]), || async {
        let (sender, mut receiver) = mpsc::channel(1);
        sender.send_timeout(1, HOUR).await.unwrap();
        let start = Instant::now();
        let mut late = pin!(sender.send_timeout(2, HOUR));
        assert_eq!(late.as_mut().await, Err(SendTimeoutError::Timeout(2)));
        assert_eq!(start.elapsed(), HOUR);

        assert_eq!(receiver.recv().await, Some(1));
        assert_eq!(
            sender.capacity(),
            1,
            "the finished future still has a claim"
        );
    });
}

#[test]
fn a_cancelled_wait_lets_go_of_its_waker() {
    let (mutex, probe) = (Mutex::new(()), Probe::default());
    let _guard = mutex.try_lock().unwrap();
    assert!(probe.poll(pin!(mutex.lock())).is_pending());
    assert!(!probe.is_held());

    let (_sender, mut receiver) = mpsc::channel::<()>(1);
    assert!(probe.poll(pin!(receiver.recv())).is_pending());
    drop(receiver);
    assert!(!probe.is_held());

    let (_sender, receiver) = oneshot::channel::<()>();
    assert!(probe.poll(pin!(receiver)).is_pending());
    assert!(!probe.is_held());

    let (mut sender, _receiver) = oneshot::channel::<()>();
    assert!(probe.poll(pin!(sender.closed())).is_pending());
    drop(sender);
    assert!(!probe.is_held());
}

#[test]
fn forgetting_costs_only_what_was_forgotten() {
    let permits = Box::new(Semaphore::new(2));
    mem::forget(permits.try_acquire().unwrap());
    mem::forget(waiting(permits.acquire_many(2)));
    // The leaked waiter is still listed when its semaphore moves.
    let permits = *permits;
    let next = waiting(permits.acquire());
    permits.add_permits(2);
    drop(next.output());
    assert_eq!(permits.available_permits(), 1);

    let mut mutex = Mutex::new(1);
    mem::forget(mutex.try_lock().unwrap());
    mem::forget(waiting(mutex.lock()));
    *mutex.get_mut() += 1;
    assert_eq!(mutex.into_inner(), 2);

    let (sender, mut receiver) = mpsc::channel::<()>(1);
    mem::forget(sender.try_reserve().unwrap());
    mem::forget(waiting(sender.send(())));
    drop(sender);
    assert_eq!(at_once(receiver.recv()), None);
}
