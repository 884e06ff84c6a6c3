//! A loop over something that is always ready yields.

use std::future::poll_fn;
use std::pin::pin;

use fusee::runtime::Handle;
use fusee::sync::{Mutex, Semaphore, mpsc, watch};
use fusee::task::{LocalSet, block_in_place, coop, spawn_blocking, yield_now};
use fusee::time::{Instant, sleep_until};

use crate::runtimes::*;

const PLENTY: usize = 1000;
const BUDGET: usize = 128;

/// The most times in [`PLENTY`] that `operation` completes within one poll.
async fn longest_run<F: Future>(mut operation: impl FnMut() -> F) -> usize {
    let (done, mut longest) = (Count::default(), 0);
    let mut work = pin!(async {
        for _ in 0..PLENTY {
            operation().await;
            done.add();
        }
    });
    poll_fn(|cx| {
        let (before, poll) = (done.get(), work.as_mut().poll(cx));
        longest = longest.max(done.get() - before);
        poll
    })
    .await;
    longest
}

async fn longest_run_of_receives() -> usize {
    longest_run(|| async {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        sender.send(()).unwrap();
        receiver.recv().await
    })
    .await
}

async fn assert_the_budget_holds() {
    assert_eq!(longest_run(coop::consume_budget).await, BUDGET);
    assert_eq!(longest_run_of_receives().await, BUDGET);
}

async fn assert_no_budget_holds() {
    assert_eq!(longest_run(coop::consume_budget).await, PLENTY);
    assert_eq!(longest_run_of_receives().await, PLENTY);
}

#[test]
fn timers_sockets_and_join_handles_spend_it() {
    as_root_and_task(flavours(), || async {
        let past = Instant::now();
        assert_eq!(longest_run(|| sleep_until(past)).await, BUDGET);

        let (near, _far) = socket_pair();
        let longest = longest_run(|| near.writable()).await;
        assert!((BUDGET..=BUDGET + 1).contains(&longest));

        let mut tasks: Vec<_> = (0..PLENTY).map(|_| fusee::spawn(async {})).collect();
        while !tasks.iter().all(|task| task.is_finished()) {
            yield_now().await;
        }
        assert_eq!(longest_run(|| tasks.pop().unwrap()).await, BUDGET);
    });
}

#[test]
fn channels_and_locks_spend_it() {
    as_root_and_task(flavours(), || async {
        assert_eq!(longest_run_of_receives().await, BUDGET);
        let (lock, permits) = (Mutex::new(()), Semaphore::new(1));
        assert_eq!(longest_run(|| lock.lock()).await, BUDGET);
        assert_eq!(longest_run(|| permits.acquire()).await, BUDGET);
        let changed = || async {
            let (sender, mut receiver) = watch::channel(());
            sender.send(()).unwrap();
            receiver.changed().await
        };
        assert_eq!(longest_run(changed).await, BUDGET);
    });
}

#[test]
fn local_tasks_have_it() {
    with_each(flavours(), |runtime| {
        let set = LocalSet::new();
        let task = set.spawn_local(assert_the_budget_holds());
        set.block_on(&runtime, task).unwrap();
    });
}

#[test]
fn unconstrained_lifts_it_and_puts_it_back() {
    as_root_and_task(flavours(), || async {
        coop::unconstrained(assert_no_budget_holds()).await;
        assert_the_budget_holds().await;
    });
}

/// Polls a full channel by hand, far past any budget, and returns how many messages it gave.
fn receive_by_hand() -> usize {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    (0..PLENTY).for_each(|_| sender.send(()).unwrap());
    let mut receive = || poll_with(pin!(receiver.recv()), std::task::Waker::noop());
    (0..PLENTY).filter(|_| receive().is_ready()).count()
}

#[test]
fn code_that_may_block_has_none() {
    as_root_and_task([workers(1), workers(2)], || async {
        assert_eq!(spawn_blocking(receive_by_hand).await.unwrap(), PLENTY);
        assert_eq!(block_in_place(receive_by_hand), PLENTY);
        block_in_place(|| Handle::current().block_on(assert_the_budget_holds()));
        assert_the_budget_holds().await;
    });
    assert_eq!(receive_by_hand(), PLENTY);
}

#[test]
fn hooks_and_destructors_that_drain_it_do_not_take_it_from_later_tasks() {
    let builders = configured(one_worker(), |builder| {
        builder.on_thread_park(|| _ = receive_by_hand());
        builder.on_thread_unpark(|| _ = receive_by_hand())
    });
    as_root_and_task(builders, || async {
        let on_drop = OnDrop(|| _ = receive_by_hand());
        let task = fusee::spawn(async { (std::future::pending::<()>().await, on_drop) });
        fusee::time::sleep(millis(1)).await;
        task.abort();
        assert!(task.await.is_err());
        assert_the_budget_holds().await;
    });
}

#[test]
fn an_executor_that_spins_with_no_waker_gets_more() {
    as_task(flavours(), || async {
        let mut work = pin!(async {
            for _ in 0..PLENTY {
                coop::consume_budget().await;
            }
        });
        let mut poll = || poll_with(work.as_mut(), std::task::Waker::noop());
        assert!((0..100 * PLENTY).any(|_| poll().is_ready()));
    });
}
