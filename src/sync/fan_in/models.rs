//! loom models of the wake-up protocol. A lost wake-up shows as a deadlock.

use loom::future::block_on;
use loom::sync::Arc;
use loom::thread;

use super::{Receiver, Sender, fan_in};
use crate::engine::modelling::check;

fn one_lane<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (mut senders, receiver) = fan_in(1, capacity);
    (senders.remove(0), receiver)
}

/// A push races with the end of the lane's turn. The sender stays, as its drop would wake too.
#[test]
fn no_value_is_stranded() {
    check(3, || {
        let (mut sender, mut receiver) = one_lane(2);
        sender.try_send(1).unwrap();
        let sending = thread::spawn(move || {
            sender.try_send(2).unwrap();
            sender
        });
        assert_eq!(block_on(receiver.recv()), Some(1));
        assert_eq!(block_on(receiver.recv()), Some(2));
        sending.join().unwrap();
    });
}

/// A sender finds its lane full as the receiver takes one value, and no more.
#[test]
fn no_sender_is_stranded() {
    check(3, || {
        let (mut sender, mut receiver) = one_lane(2);
        sender.try_send(1).unwrap();
        sender.try_send(2).unwrap();
        let sending = thread::spawn(move || block_on(sender.send(3)).unwrap());
        assert_eq!(receiver.try_recv(), Ok(1));
        sending.join().unwrap();
    });
}

#[test]
fn the_end_comes_after_every_value() {
    check(2, || {
        let (senders, mut receiver) = fan_in(2, 1);
        thread::spawn(move || {
            for (value, mut sender) in senders.into_iter().enumerate() {
                sender.try_send(value).unwrap();
            }
        });
        let mut received = Vec::new();
        while block_on(receiver.recv_many(&mut received, 2)) > 0 {}
        received.sort();
        assert_eq!(received, [0, 1]);
    });
}

#[test]
fn a_lane_keeps_its_order_through_waits() {
    check(2, || {
        let (mut sender, mut receiver) = one_lane(1);
        thread::spawn(move || (0..2).for_each(|value| block_on(sender.send(value)).unwrap()));
        for expected in [Some(0), Some(1), None] {
            assert_eq!(block_on(receiver.recv()), expected);
        }
    });
}

/// loom's `Arc` fails the model if a value is leaked.
#[test]
fn dropping_the_receiver_refuses_a_waiting_sender() {
    check(3, || {
        let (mut sender, receiver) = one_lane(1);
        sender.try_send(Arc::new(1)).unwrap();
        let sending = thread::spawn(move || block_on(sender.send(Arc::new(2))));
        drop(receiver);
        assert_eq!(*sending.join().unwrap().unwrap_err().0, 2);
    });
}
