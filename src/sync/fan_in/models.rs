//! loom models of the wake-up protocol. A lost wake-up shows as a deadlock.

use loom::future::block_on;
use loom::sync::Arc;
use loom::thread;

use super::{Receiver, Sender, fan_in};

/// Stands in for `rtrb`, whose atomics loom cannot see. It promises no more than `rtrb` does: each
/// end publishes its position with `Release` and reads the other's with `Acquire`.
pub(super) mod ring {
    use std::collections::VecDeque;
    use std::sync::{Arc, Mutex};

    use loom::sync::atomic::AtomicUsize;
    use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
    pub(crate) use rtrb::PushError;

    pub(crate) struct RingBuffer<T> {
        /// Behind std's lock, which orders nothing in loom's eyes.
        values: Mutex<VecDeque<T>>,
        pushed: AtomicUsize,
        popped: AtomicUsize,
        capacity: usize,
    }

    pub(crate) struct Producer<T>(Arc<RingBuffer<T>>);
    pub(crate) struct Consumer<T>(Arc<RingBuffer<T>>);

    impl<T> RingBuffer<T> {
        #[allow(clippy::new_ret_no_self)]
        pub(crate) fn new(capacity: usize) -> (Producer<T>, Consumer<T>) {
            let (values, pushed, popped) = Default::default();
            let ring = Arc::new(Self {
                values,
                pushed,
                popped,
                capacity,
            });
            (Producer(ring.clone()), Consumer(ring))
        }
    }

    impl<T> Producer<T> {
        pub(crate) fn is_full(&self) -> bool {
            self.0.pushed.load(Relaxed) - self.0.popped.load(Acquire) == self.0.capacity
        }

        pub(crate) fn push(&mut self, value: T) -> Result<(), PushError<T>> {
            if self.is_full() {
                return Err(PushError::Full(value));
            }
            self.0.values.lock().unwrap().push_back(value);
            self.0
                .pushed
                .store(self.0.pushed.load(Relaxed) + 1, Release);
            Ok(())
        }
    }

    impl<T> Consumer<T> {
        pub(crate) fn slots(&self) -> usize {
            self.0.pushed.load(Acquire) - self.0.popped.load(Relaxed)
        }

        pub(crate) fn pop(&mut self) -> Result<T, ()> {
            if self.slots() == 0 {
                return Err(());
            }
            let value = self.0.values.lock().unwrap().pop_front().unwrap();
            self.0
                .popped
                .store(self.0.popped.load(Relaxed) + 1, Release);
            Ok(value)
        }
    }
}

fn model(preemptions: usize, race: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(race);
}

fn one_lane<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (mut senders, receiver) = fan_in(1, capacity);
    (senders.remove(0), receiver)
}

/// A push races with the end of the lane's turn. The sender stays, as its drop would wake too.
#[test]
fn no_value_is_stranded() {
    model(3, || {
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
    model(3, || {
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
    model(2, || {
        let (senders, mut receiver) = fan_in(2, 1);
        for (value, mut sender) in senders.into_iter().enumerate() {
            thread::spawn(move || sender.try_send(value).unwrap());
        }
        let mut received = Vec::new();
        while block_on(receiver.recv_many(&mut received, 2)) > 0 {}
        received.sort();
        assert_eq!(received, [0, 1]);
    });
}

#[test]
fn a_lane_keeps_its_order_through_waits() {
    model(3, || {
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
    model(3, || {
        let (mut sender, receiver) = one_lane(1);
        sender.try_send(Arc::new(1)).unwrap();
        let sending = thread::spawn(move || block_on(sender.send(Arc::new(2))));
        drop(receiver);
        assert_eq!(*sending.join().unwrap().unwrap_err().0, 2);
    });
}
