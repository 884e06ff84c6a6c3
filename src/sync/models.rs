//! loom models of the channels and locks, and through them of the wait list and the pair.
//!
//! Each wait here has nothing else to end it, so loom reports a lost wake-up as a deadlock.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use loom::cell::UnsafeCell;
use loom::future::block_on;

use super::*;
use crate::engine::budget;
use crate::engine::modelling::{Gate, Tally, check, spawn};

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Runs `work` on another thread, with a reference of its own to `shared`.
fn beside<T: Send + Sync + 'static, R: Send + 'static>(
    shared: &Arc<T>,
    work: impl FnOnce(&T) -> R + Send + 'static,
) -> loom::thread::JoinHandle<R> {
    let shared = shared.clone();
    spawn(move || work(&shared))
}

/// A number whose accesses loom checks for races.
#[derive(Default)]
struct Checked(UnsafeCell<u32>);

// SAFETY: loom fails the model if two accesses are not ordered.
#[allow(unsafe_code)]
unsafe impl Sync for Checked {}

#[allow(unsafe_code)]
impl Checked {
    fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|number| unsafe { *number })
    }

    fn add_one(&self) {
        // SAFETY: as above.
        self.0.with_mut(|number| unsafe { *number += 1 });
    }
}

/// Counts its drops.
struct Token(Arc<Tally>);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.add();
    }
}

#[test]
fn a_mutex_passes_from_holder_to_holder() {
    check(2, || {
        let mutex = Arc::new(Mutex::new(Checked::default()));
        let add_one = |mutex: &Mutex<Checked>| block_on(mutex.lock()).add_one();
        let others = [beside(&mutex, add_one), beside(&mutex, add_one)];
        add_one(&mutex);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(mutex.try_lock().unwrap().get(), 3);
    });
}

#[test]
fn a_downgrade_lets_readers_in_and_no_writer() {
    check(2, || {
        let lock = Arc::new(RwLock::new(Checked::default()));
        let guard = lock.try_write().unwrap();
        let reader = beside(&lock, |lock| block_on(lock.read()).get());
        let writer = beside(&lock, |lock| block_on(lock.write()).add_one());
        guard.add_one();
        assert_eq!(guard.downgrade().get(), 1);
        assert!(reader.join().unwrap() >= 1);
        writer.join().unwrap();
    });
}

#[test]
fn a_waiter_cancelled_as_it_is_chosen_passes_its_permits_on() {
    check(3, || {
        let permits = Arc::new(Semaphore::new(0));
        let mut first = Box::pin(permits.acquire_many(2));
        assert!(poll_once(first.as_mut()).is_pending());
        let second = beside(&permits, |permits| drop(block_on(permits.acquire())));
        let giver = beside(&permits, |permits| permits.add_permits(2));
        drop(first);
        second.join().unwrap();
        giver.join().unwrap();
        assert_eq!(permits.available_permits(), 2);
    });
}

#[test]
fn a_poll_with_no_budget_takes_only_its_own_permit() {
    check(3, || {
        let permits = Arc::new(Semaphore::new(2));
        let other = beside(&permits, |permits| permits.try_acquire().is_ok());
        let mut acquire = pin!(permits.acquire());
        budget::scope(|| {
            let cx = &mut Context::from_waker(Waker::noop());
            while let Poll::Ready(unit) = budget::poll_proceed(cx) {
                unit.made_progress();
            }
            assert!(poll_once(acquire.as_mut()).is_pending());
        });
        assert!(other.join().unwrap(), "a permit was free all along");
        assert_eq!(permits.available_permits(), 1);
        assert!(matches!(poll_once(acquire), Poll::Ready(Ok(_))));
        assert_eq!(permits.available_permits(), 2);
    });
}

#[test]
fn the_latest_waker_is_the_one_woken() {
    check(4, || {
        let permits = Arc::new(Semaphore::new(0));
        let mut acquire = pin!(permits.acquire());
        assert!(poll_once(acquire.as_mut()).is_pending());
        let giver = beside(&permits, |permits| permits.add_permits(1));
        let (gate, waker) = Gate::pair();
        let poll = acquire
            .as_mut()
            .poll(&mut Context::from_waker(&waker.into()));
        if poll.is_pending() {
            gate.wait();
            assert!(poll_once(acquire).is_ready());
        }
        giver.join().unwrap();
    });
}

#[test]
fn closing_refuses_every_waiter_and_loses_no_permit() {
    check(2, || {
        let permits = Arc::new(Semaphore::new(0));
        let waiter = beside(&permits, |permits| {
            block_on(permits.acquire_many(2)).is_err()
        });
        let giver = beside(&permits, |permits| permits.add_permits(1));
        permits.close();
        assert!(waiter.join().unwrap());
        giver.join().unwrap();
        assert_eq!(permits.available_permits(), 1);
    });
}

#[test]
fn a_notification_survives_the_drop_of_its_waiter() {
    check(3, || {
        let notify = Arc::new(Notify::new());
        let mut first = Box::pin(notify.notified());
        assert!(!first.as_mut().enable());
        let notifier = beside(&notify, Notify::notify_one);
        drop(first);
        block_on(notify.notified());
        notifier.join().unwrap();
    });
}

#[test]
fn notify_waiters_takes_effect_at_one_moment() {
    check(3, || {
        let notify = Arc::new(Notify::new());
        // One more than a batch.
        let mut waiters = [(); 3].map(|()| Box::pin(notify.notified()));
        waiters
            .iter_mut()
            .for_each(|waiter| _ = waiter.as_mut().enable());
        let notifier = beside(&notify, Notify::notify_waiters);
        let [first, _second, last] = waiters;
        block_on(first);
        notify.notify_one();
        assert!(pin!(notify.notified()).enable(), "the permit was wasted");
        assert!(poll_once(pin!(last)).is_ready());
        notifier.join().unwrap();
    });
}

#[test]
fn a_barrier_has_one_leader_in_each_round() {
    check(3, || {
        let barrier = Arc::new(Barrier::new(2));
        let meet_twice = |barrier: &Barrier| [(); 2].map(|()| block_on(barrier.wait()).is_leader());
        let other = beside(&barrier, meet_twice);
        assert_eq!(meet_twice(&barrier).map(|led| !led), other.join().unwrap());
    });
}

#[test]
fn a_cell_is_initialised_once_though_an_attempt_fails() {
    check(2, || {
        let cell = Arc::new(OnceCell::new());
        let others = [1, 2].map(|n| {
            beside(&cell, move |cell| {
                *block_on(cell.get_or_init(|| async move { n }))
            })
        });
        let failed = block_on(cell.get_or_try_init(|| async {
            // loom cannot see the cell's value, so it has to be told to let the others in.
            loom::thread::yield_now();
            Err(())
        }));
        let [first, second] = others.map(|other| other.join().unwrap());
        assert!(first == second && *failed.unwrap_or(&first) == first);
    });
}

#[test]
fn a_reply_arrives_or_its_absence_does() {
    for sends in [true, false] {
        check(3, move || {
            let (sender, receiver) = oneshot::channel();
            let other = spawn(move || sends.then(|| sender.send(7)));
            assert_eq!(block_on(receiver).ok(), sends.then_some(7));
            other.join().unwrap();
        });
    }
}

#[test]
fn a_reply_that_races_a_close_is_received_or_returned() {
    check(4, || {
        let drops = Arc::new(Tally::default());
        let (sender, mut receiver) = oneshot::channel();
        let token = Token(drops.clone());
        let other = spawn(move || sender.send(token).is_ok());
        receiver.close();
        assert_eq!(receiver.try_recv().is_ok(), other.join().unwrap());
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_replier_hears_that_nobody_waits() {
    check(3, || {
        let (mut sender, receiver) = oneshot::channel::<()>();
        let other = spawn(move || drop(receiver));
        block_on(sender.closed());
        other.join().unwrap();
    });
}

#[test]
fn every_value_gets_through_a_full_channel() {
    check(3, || {
        let (sender, mut receiver) = mpsc::channel(1);
        spawn(move || (1..=2).for_each(|n| block_on(sender.send(n)).unwrap()));
        let received = std::iter::from_fn(|| block_on(receiver.recv()));
        assert_eq!(received.sum::<u32>(), 3);
    });
}

#[test]
fn a_growing_queue_keeps_its_order() {
    check(2, || {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        sender.send(0).unwrap();
        for (n, sender) in [(1, sender.clone()), (2, sender)] {
            spawn(move || sender.send(n).unwrap());
        }
        let values: Vec<_> = std::iter::from_fn(|| block_on(receiver.recv())).collect();
        assert!(values == [0, 1, 2] || values == [0, 2, 1]);
    });
}

#[test]
fn a_send_that_races_a_close_is_received_or_returned() {
    for reserves in [true, false] {
        check(3, move || {
            let (sender, mut receiver) = mpsc::channel(1);
            sender.try_send(()).unwrap();
            let sender = Arc::new(sender);
            let other = beside(&sender, move |sender| match reserves {
                true => block_on(sender.reserve()).map(|permit| permit.send(())),
                false => block_on(sender.send(())),
            });
            receiver.try_recv().unwrap();
            receiver.close();
            assert_eq!(block_on(receiver.recv()), other.join().unwrap().ok());
        });
    }
}

#[test]
fn a_closed_channel_ends_when_its_last_permit_goes() {
    check(4, || {
        let (sender, mut receiver) = mpsc::channel::<()>(1);
        let permit = sender.clone().try_reserve_owned().unwrap();
        let other = spawn(move || drop(permit));
        receiver.close();
        assert_eq!(block_on(receiver.recv()), None);
        other.join().unwrap();
    });
}

#[test]
fn a_watcher_sees_the_last_change_before_the_end() {
    check(3, || {
        let (sender, mut receiver) = watch::channel(0);
        spawn(move || (1..=2).for_each(|n| sender.send(n).unwrap()));
        let mut last = 0;
        while block_on(receiver.changed()).is_ok() {
            last = *receiver.borrow_and_update();
        }
        assert_eq!(last, 2);
    });
}

#[test]
fn a_watcher_misses_no_change() {
    check(4, || {
        let (sender, mut receiver) = watch::channel(0);
        let sender = Arc::new(sender);
        let other = beside(&sender, |sender| sender.send(1).unwrap());
        block_on(receiver.changed()).unwrap();
        other.join().unwrap();
    });
}

#[test]
fn a_broadcast_value_is_received_or_counted_as_missed() {
    check(2, || {
        let (sender, mut receiver) = broadcast::channel(1);
        // One more than a page.
        spawn(move || (0..3).for_each(|n| _ = sender.send(n)));
        let mut next = 0;
        loop {
            next += match block_on(receiver.recv()) {
                Ok(n) if n == next => 1,
                Ok(n) => panic!("{n} came instead of {next}"),
                Err(broadcast::error::RecvError::Lagged(missed)) => missed,
                Err(broadcast::error::RecvError::Closed) => break,
            };
        }
        assert_eq!(next, 3);
    });
}

#[test]
fn a_broadcast_value_goes_with_its_last_receiver() {
    check(2, || {
        let (sender, mut reader) = broadcast::channel(2);
        let (leaver, value) = (sender.subscribe(), Arc::new(()));
        let others = [
            spawn(move || drop(leaver)),
            spawn(move || drop(block_on(reader.recv()).unwrap())),
        ];
        sender.send(value.clone()).unwrap();
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!((sender.len(), Arc::strong_count(&value)), (0, 1));
    });
}
