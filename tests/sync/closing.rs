//! Whichever end goes first, each value is received, returned or dropped, exactly once.

use std::collections::VecDeque;
use std::sync::Arc;

use fusee::sync::broadcast::error::TryRecvError::{Empty, Lagged};
use fusee::sync::mpsc::error::TryRecvError;
use fusee::sync::{Semaphore, broadcast, mpsc, oneshot, watch};

use crate::{at_once, waiting};

#[test]
fn waiting_senders_get_their_values_back_even_if_they_were_given_room() {
    let (sender, mut receiver) = mpsc::channel(1);
    sender.try_send(0).unwrap();
    let (chosen, queued) = (waiting(sender.send(1)), waiting(sender.send(2)));
    assert_eq!(receiver.try_recv(), Ok(0));
    receiver.close();
    let end = waiting(receiver.recv());
    assert_eq!(chosen.output().unwrap_err().0, 1);
    assert_eq!(end.output(), None);
    assert_eq!(queued.output().unwrap_err().0, 2);
    assert_eq!(sender.capacity(), 1);
}

#[test]
fn a_closed_channel_waits_for_its_permits() {
    let (sender, mut receiver) = mpsc::channel(4);
    let mut permits = sender.try_reserve_many(3).unwrap();
    receiver.close();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    permits.next().unwrap().send(1);
    assert_eq!(at_once(receiver.recv()), Some(1));

    let mut end = waiting(receiver.recv());
    drop(permits.next());
    end.assert_still_waits();
    drop(permits);
    assert_eq!(end.output(), None);
}

#[test]
fn dropping_a_receiver_drops_what_it_will_never_get() {
    let value = Arc::new(());
    let (sender, receiver) = mpsc::channel(10_000);
    let permit = sender.try_reserve().unwrap();
    (0..5_000).for_each(|_| sender.try_send(value.clone()).unwrap());
    drop(receiver);
    permit.send(value.clone());
    assert_eq!(Arc::strong_count(&value), 1);

    let (sender, receiver) = oneshot::channel();
    sender.send(value.clone()).unwrap();
    drop(receiver);
    assert_eq!(Arc::strong_count(&value), 1);

    let (sender, receiver) = broadcast::channel(64);
    (0..200).for_each(|_| _ = sender.send(value.clone()));
    assert_eq!(Arc::strong_count(&value), 1 + 64);
    drop(receiver);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn the_last_strong_sender_ends_every_wait() {
    let (sender, mut receiver) = mpsc::unbounded_channel::<()>();
    let (weak, end) = (sender.downgrade(), waiting(receiver.recv()));
    drop(sender);
    assert_eq!(end.output(), None);
    assert!(weak.upgrade().is_none());

    let (sender, receiver) = oneshot::channel::<()>();
    let end = waiting(receiver);
    drop(sender);
    assert!(end.output().is_err());

    let (sender, mut receiver) = broadcast::channel::<()>(1);
    let (_weak, end) = (sender.downgrade(), waiting(receiver.recv()));
    drop(sender);
    assert!(end.output().is_err());

    let (sender, mut receiver) = watch::channel(0);
    let end = waiting(receiver.wait_for(|&n| n == 1));
    sender.send(1).unwrap();
    drop(sender);
    assert_eq!(*end.output().unwrap(), 1);
}

#[test]
fn closing_a_semaphore_gives_back_what_a_waiter_had_saved_up() {
    let permits = Semaphore::new(2);
    let (large, small) = (waiting(permits.acquire_many(3)), waiting(permits.acquire()));
    permits.close();
    assert!(small.output().is_err() && large.output().is_err());
    assert_eq!(permits.available_permits(), 2);
}

#[test]
fn closing_a_semaphore_refuses_its_waiters_and_keeps_its_permits() {
    let permits = Semaphore::new(0);
    let queue: Vec<_> = (0..100).map(|_| waiting(permits.acquire())).collect();
    permits.add_permits(3);
    permits.close();
    assert!(queue.into_iter().all(|waiter| waiter.output().is_err()));
    assert_eq!(permits.available_permits(), 3);
}

#[test]
fn a_queue_agrees_with_a_plain_one_under_random_use() {
    for capacity in [1, 5, 700, 20_000] {
        let mut random = fastrand::Rng::with_seed(capacity as u64);
        let (sender, mut receiver) = mpsc::channel(capacity);
        let (mut plain, mut numbers) = (VecDeque::new(), 0_u64..);
        for _ in 0..300 {
            let burst = random.usize(1..=capacity.min(3_000));
            match random.u8(..4) {
                0 | 1 => numbers.by_ref().take(burst).for_each(|n| {
                    assert_eq!(sender.try_send(n).is_ok(), plain.len() < capacity);
                    plain.extend((plain.len() < capacity).then_some(n));
                }),
                2 => {
                    (0..burst).for_each(|_| assert_eq!(receiver.try_recv().ok(), plain.pop_front()))
                }
                _ if plain.is_empty() => drop(waiting(receiver.recv())),
                _ => {
                    let mut batch = Vec::new();
                    let count = at_once(receiver.recv_many(&mut batch, burst));
                    assert_eq!(count, burst.min(plain.len()));
                    assert!(plain.drain(..count).eq(batch));
                }
            }
            assert_eq!(receiver.len(), plain.len());
            assert_eq!(sender.capacity(), capacity - plain.len());
        }
    }
}

#[test]
fn a_broadcast_agrees_with_arithmetic_under_random_use() {
    for capacity in [1_u64, 4, 32, 256] {
        let mut random = fastrand::Rng::with_seed(capacity);
        let sender = broadcast::Sender::new(capacity as usize);
        let (live, mut end) = (Arc::new(()), 0);
        let mut receivers = [(); 3].map(|()| (sender.subscribe(), 0));
        for _ in 0..2_000 {
            let (receiver, next) = &mut receivers[random.usize(..3)];
            let action = random.u8(..10);
            for _ in 0..random.u64(1..=capacity + 2) {
                if action < 3 {
                    assert_eq!(sender.send((end, live.clone())).unwrap(), 3);
                    end += 1;
                } else if action < 9 {
                    let (expected, step) = match end - *next {
                        0 => (Err(Empty), 0),
                        behind if behind <= capacity => (Ok(*next), 1),
                        behind => (Err(Lagged(behind - capacity)), behind - capacity),
                    };
                    assert_eq!(receiver.try_recv().map(|(n, _)| n), expected);
                    *next += step;
                } else {
                    (*receiver, *next) = (receiver.resubscribe(), end);
                }
            }
            let slowest = receivers.iter().map(|(_, next)| end - next).max().unwrap();
            assert_eq!(sender.len() as u64, slowest.min(capacity));
            assert_eq!(Arc::strong_count(&live), 1 + sender.len());
        }
    }
}
