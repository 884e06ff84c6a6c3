//! Who goes next, and whose waker hears of it.

use std::mem;
use std::sync::Arc;

use fusee::sync::{
    Barrier, Mutex, Notify, RwLock, RwLockReadGuard, RwLockWriteGuard, Semaphore, SetOnce,
    broadcast, mpsc, oneshot, watch,
};
use fusee::task::coop;

use crate::runtimes::{as_task, current_thread};
use crate::{at_once, waiting};

/// More than one hold of a wait list wakes.
const CROWD: usize = 100;

#[test]
fn a_lock_goes_to_the_oldest_waiter_and_no_newcomer() {
    let mutex = Mutex::new(());
    let mut guard = mutex.try_lock().unwrap();
    let queue: Vec<_> = (0..CROWD).map(|_| waiting(mutex.lock())).collect();
    for next in queue {
        assert_eq!(next.probe.wakes(), 0);
        drop(guard);
        assert!(mutex.try_lock().is_err());
        guard = next.output();
    }
}

#[test]
fn running_out_of_budget_costs_no_place_in_the_queue() {
    as_task([current_thread()], || async {
        let mutex = Mutex::new(());
        while coop::has_budget_remaining() {
            coop::consume_budget().await;
        }
        let (first, second) = (waiting(mutex.lock()), waiting(mutex.lock()));
        assert!(mutex.try_lock().is_err());
        assert_eq!(second.probe.wakes(), 0);
        drop(first);
        assert_eq!(second.probe.wakes(), 1);
        drop(second);
        assert!(mutex.try_lock().is_ok());
    });
}

#[test]
fn later_readers_wait_behind_a_writer() {
    let lock = RwLock::new(0);
    let early = lock.try_read().unwrap();
    let writer = waiting(lock.write());
    let mut late: Vec<_> = (0..CROWD).map(|_| waiting(lock.read())).collect();
    let mut last_writer = waiting(lock.write());
    assert!(lock.try_read().is_err());

    drop(early);
    let mut writing = writer.output();
    late.iter_mut()
        .for_each(|reader| reader.assert_still_waits());
    *writing = 1;
    let downgraded = writing.downgrade();
    assert!(late.into_iter().all(|reader| *reader.output() == 1));
    last_writer.assert_still_waits();
    drop(downgraded);
    drop(last_writer.output());
}

#[test]
fn small_requests_wait_behind_a_large_one() {
    let permits = Semaphore::new(2);
    let large = waiting(permits.acquire_many(4));
    let mut small = waiting(permits.acquire());
    permits.add_permits(1);
    assert!(permits.try_acquire().is_err());
    assert_eq!(
        (permits.available_permits(), permits.forget_permits(1)),
        (0, 0)
    );
    permits.add_permits(1);
    let held = large.output().unwrap();
    small.assert_still_waits();
    drop(held);
    drop(small.output());
    assert_eq!(permits.available_permits(), 4);
}

#[test]
fn senders_get_room_in_the_order_they_asked() {
    let (sender, mut receiver) = mpsc::channel(1);
    sender.try_send(0).unwrap();
    let queue: Vec<_> = (1..CROWD).map(|n| waiting(sender.send(n))).collect();
    for (n, next) in queue.into_iter().enumerate() {
        assert_eq!(next.probe.wakes(), 0);
        assert_eq!(receiver.try_recv(), Ok(n));
        assert!(sender.try_send(0).is_err());
        next.output().unwrap();
    }
}

#[test]
fn notifications_go_to_the_oldest_the_newest_or_all() {
    let notify = Notify::new();
    let mut queue: Vec<_> = (0..CROWD).map(|_| waiting(notify.notified())).collect();
    notify.notify_one();
    queue.remove(0).output();
    notify.notify_last();
    drop(queue.pop());
    queue.pop().unwrap().output();
    queue
        .iter_mut()
        .for_each(|other| other.assert_still_waits());

    let unpolled = notify.notified();
    notify.notify_waiters();
    queue.into_iter().for_each(|other| other.output());
    at_once(unpolled);
    waiting(notify.notified());
}

#[test]
fn a_mapped_guard_holds_the_lock_until_it_is_dropped() {
    let lock = Arc::new(RwLock::new((1, 2)));
    let mut second = RwLockWriteGuard::map(lock.try_write().unwrap(), |pair| &mut pair.1);
    *second += 1;
    assert!(lock.try_read().is_err());
    drop(second);

    let whole = RwLockReadGuard::try_map(lock.try_read().unwrap(), |_| None::<&()>).unwrap_err();
    assert_eq!(*whole, (1, 3));
    assert!(lock.clone().try_write_owned().is_err());
    drop(whole);
    assert_eq!(Arc::strong_count(&lock), 1);
    assert!(lock.try_write().is_ok());
}

/// Moves a waiting future to another waker before `end` ends the wait.
#[track_caller]
fn assert_follows_its_waker(future: impl Future, end: impl FnOnce()) {
    let mut waiter = waiting(future);
    let old = mem::take(&mut waiter.probe);
    waiter.assert_still_waits();
    assert!(!old.is_held());
    end();
    assert_eq!(old.wakes(), 0);
    waiter.output();
}

#[test]
fn only_the_latest_waker_is_woken() {
    let mutex = Mutex::new(());
    let guard = mutex.try_lock();
    assert_follows_its_waker(mutex.lock(), || drop(guard));
    let notify = Notify::new();
    assert_follows_its_waker(notify.notified(), || notify.notify_one());
    let barrier = Barrier::new(2);
    assert_follows_its_waker(barrier.wait(), || _ = at_once(barrier.wait()));
    let cell = SetOnce::new();
    assert_follows_its_waker(cell.wait(), || cell.set(()).unwrap());

    let (sender, mut receiver) = mpsc::channel(1);
    assert_follows_its_waker(receiver.recv(), || sender.try_send(()).unwrap());
    sender.try_send(()).unwrap();
    assert_follows_its_waker(sender.send(()), || receiver.try_recv().unwrap());
    assert_follows_its_waker(sender.closed(), || receiver.close());

    let (sender, receiver) = oneshot::channel();
    assert_follows_its_waker(receiver, || sender.send(()).unwrap());
    let (mut sender, receiver) = oneshot::channel::<()>();
    assert_follows_its_waker(sender.closed(), || drop(receiver));

    let (sender, mut receiver) = broadcast::channel(1);
    assert_follows_its_waker(receiver.recv(), || _ = sender.send(()));
    assert_follows_its_waker(sender.closed(), || drop(receiver));

    let (sender, mut receiver) = watch::channel(());
    assert_follows_its_waker(receiver.changed(), || sender.send_replace(()));
    assert_follows_its_waker(sender.closed(), || drop(receiver));
}
