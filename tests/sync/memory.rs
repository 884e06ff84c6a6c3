//! Memory follows the values in a channel, and a steady load allocates nothing.

use fusee::sync::{Mutex, Semaphore, broadcast, mpsc};

use crate::heap::{allocations_by_this_thread, bytes_in_use};
use crate::runtimes::{poll_with, repeats};
use crate::support::in_child_process;

const BURST: usize = repeats(1_000_000, 10_000_000);
const LITTLE: usize = 32 << 10;

/// Checks the heap, which was at `start`, before a burst, at its top, and after it.
#[track_caller]
fn assert_follows_a_burst(
    start: usize,
    most_each: usize,
    send: impl Fn(usize),
    mut take: impl FnMut() -> usize,
) {
    let grown = || bytes_in_use().saturating_sub(start);
    assert!(grown() < 1024, "an empty channel has {} bytes", grown());
    (0..BURST).for_each(send);
    assert!(
        grown() < BURST * most_each,
        "a full one has {} bytes",
        grown()
    );
    (0..BURST).for_each(|n| assert_eq!(take(), n));
    assert!(grown() < LITTLE, "a drained one has {} bytes", grown());
}

#[test]
fn a_huge_capacity_and_a_past_burst_cost_nothing() {
    in_child_process(|| {
        let start = bytes_in_use();
        let (sender, mut receiver) = mpsc::channel(Semaphore::MAX_PERMITS);
        let send = |n| sender.try_send(n).unwrap();
        assert_follows_a_burst(start, 9, send, || receiver.try_recv().unwrap());

        let start = bytes_in_use();
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let send = |n| sender.send(n).unwrap();
        assert_follows_a_burst(start, 9, send, || receiver.try_recv().unwrap());

        let start = bytes_in_use();
        let (sender, mut receiver) = broadcast::channel(usize::MAX / 2);
        let send = |n| _ = sender.send(n).unwrap();
        assert_follows_a_burst(start, 48, send, || receiver.try_recv().unwrap());
    });
}

#[test]
fn a_receiver_that_never_reads_a_broadcast_costs_only_its_capacity() {
    in_child_process(|| {
        let start = bytes_in_use();
        let (sender, mut receiver) = broadcast::channel(64);
        sender.send(0).unwrap();
        receiver.try_recv().unwrap();
        (0..BURST).for_each(|n| _ = sender.send(n).unwrap());
        assert!(bytes_in_use() < start + LITTLE);
    });
}

#[test]
fn waiting_and_steady_sending_allocate_nothing() {
    let ((sender, mut receiver), mutex) = (mpsc::channel(64), Mutex::new(()));
    let _guard = mutex.try_lock();
    let mut round = || {
        (0..64).for_each(|n| sender.try_send(n).unwrap());
        let noop = std::task::Waker::noop();
        assert!(poll_with(std::pin::pin!(sender.send(0)), noop).is_pending());
        assert!(poll_with(std::pin::pin!(mutex.lock()), noop).is_pending());
        (0..64).for_each(|n| assert_eq!(receiver.try_recv(), Ok(n)));
    };
    (0..3).for_each(|_| round());
    let before = allocations_by_this_thread();
    (0..100).for_each(|_| round());
    assert_eq!(allocations_by_this_thread(), before);
}
