//! Channels and locks under many orders, with waits that are cancelled just as they succeed.
//!
//! Every delay is a whole number of ticks on the paused clock, so timeouts and wake-ups tie, and
//! the seed settles the ties. A lost wake-up shows as the deadline of `all`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fusee::sync::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore};
use fusee::sync::{broadcast, mpsc, oneshot, watch};
use fusee::task::{JoinSet, yield_now};
use fusee::time::{sleep, timeout};

const TICK: Duration = Duration::from_millis(1);

/// Runs `count` tasks to their ends.
async fn all<F>(count: usize, task: impl FnMut(usize) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let tasks: JoinSet<_> = (0..count).map(task).collect();
    let outputs = timeout(10_000 * TICK, tasks.join_all()).await;
    outputs.expect("a task waits for ever")
}

/// Even tasks wait for as long as it takes. Odd ones give up at each tick, which drops their wait
/// whether or not it has been chosen, and begin again.
macro_rules! wait {
    ($task:expr, $future:expr) => {
        loop {
            fusee::select! {
                output = $future => break output,
                () = sleep(TICK), if $task % 2 == 1 => yield_now().await,
            }
        }
    };
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_bounded_channel_delivers_each_message_once_and_in_order() {
    let (sender, mut receiver) = mpsc::channel(2);
    let senders = all(4, move |task| {
        let sender = sender.clone();
        async move {
            for number in 0..5 {
                wait!(task, sender.send((task, number))).unwrap();
            }
        }
    });
    let receiving = async {
        let mut next = [0; 4];
        while let Some((task, number)) = wait!(1, receiver.recv()) {
            assert_eq!(number, next[task]);
            next[task] += 1;
            sleep(TICK).await;
        }
        next
    };
    assert_eq!(fusee::join!(senders, receiving).1, [5; 4]);
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_reply_is_either_received_or_given_back() {
    let (sender, mut receiver) = oneshot::channel();
    let sending = fusee::spawn(async {
        sleep(TICK).await;
        sender.send(()).is_ok()
    });
    let is_received = timeout(TICK, &mut receiver).await.is_ok() || {
        receiver.close();
        receiver.try_recv().is_ok()
    };
    assert_eq!(sending.await.unwrap(), is_received);
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_mutex_loses_no_update() {
    let total = Arc::new(Mutex::new(0));
    let add = |task| {
        let total = total.clone();
        async move {
            let mut guard = wait!(task, total.lock());
            let before = *guard;
            sleep(TICK).await;
            *guard = before + 1;
        }
    };
    all(8, add).await;
    assert_eq!(*total.try_lock().unwrap(), 8);
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_reader_never_sees_half_a_write() {
    let halves = Arc::new(RwLock::new(0));
    let visit = |task| {
        let halves = halves.clone();
        async move {
            let seen = if task % 3 == 0 {
                let mut guard = wait!(task, halves.write());
                *guard += 1;
                sleep(TICK).await;
                *guard += 1;
                guard.downgrade()
            } else {
                wait!(task, halves.read())
            };
            sleep(TICK).await;
            assert_eq!(*seen % 2, 0);
        }
    };
    all(9, visit).await;
    assert_eq!(*halves.try_write().unwrap(), 6);
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_semaphore_neither_loses_nor_invents_a_permit() {
    let shared = Arc::new((Semaphore::new(3), AtomicUsize::new(0)));
    let hold = |task| {
        let shared = shared.clone();
        async move {
            let (count, (permits, held)) = (task % 3 + 1, &*shared);
            let _permit = wait!(task, permits.acquire_many(count as u32)).unwrap();
            assert!(held.fetch_add(count, Relaxed) + count <= 3);
            sleep(TICK).await;
            held.fetch_sub(count, Relaxed);
        }
    };
    all(9, hold).await;
    assert_eq!(shared.0.available_permits(), 3);
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_notification_outlives_the_waiter_that_it_chose() {
    let baton = Arc::new(Notify::new());
    baton.notify_one();
    let pass_on = |task| {
        let baton = baton.clone();
        async move {
            wait!(task, baton.notified());
            sleep(TICK).await;
            baton.notify_one();
        }
    };
    all(8, pass_on).await;
    assert!(timeout(TICK, baton.notified()).await.is_ok());
    assert!(timeout(TICK, baton.notified()).await.is_err());
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn subscribers_see_every_broadcast_and_the_last_watched_value() {
    let (events, state) = (broadcast::Sender::new(8), watch::Sender::new(0));
    let mut receivers: Vec<_> = (0..4)
        .map(|_| (events.subscribe(), state.subscribe()))
        .collect();
    fusee::spawn(async move {
        for number in 1..=5 {
            sleep(TICK).await;
            events.send(number).unwrap();
            state.send_replace(number);
        }
    });
    let follow = |task| {
        let (mut events, mut state) = receivers.pop().unwrap();
        async move {
            let (mut seen, mut last) = (Vec::new(), 0);
            let events = async {
                while let Ok(number) = wait!(task, events.recv()) {
                    seen.push(number);
                }
            };
            let state = async {
                while wait!(task, state.changed()).is_ok() {
                    last = *state.borrow_and_update();
                }
            };
            fusee::join!(events, state);
            assert_eq!((seen, last), (vec![1, 2, 3, 4, 5], 5));
        }
    };
    all(4, follow).await;
}

#[fusee::test(seeds = 100, start_paused = true)]
async fn a_cell_has_one_value_and_a_barrier_one_leader() {
    let shared = Arc::new((OnceCell::new(), Barrier::new(6)));
    let meet = |task| {
        let shared = shared.clone();
        async move {
            let initialise = || async move {
                sleep(TICK).await;
                task
            };
            let value = *wait!(task, shared.0.get_or_init(initialise));
            (value, shared.1.wait().await.is_leader())
        }
    };
    let outcomes = all(6, meet).await;
    assert!(outcomes.iter().all(|(value, _)| *value == outcomes[0].0));
    assert_eq!(outcomes.iter().filter(|(_, leads)| *leads).count(), 1);
}

/// Every deadline here falls together with a receive, a close or another deadline.
#[fusee::test(seeds = 200, start_paused = true)]
async fn a_send_that_times_out_or_is_closed_on_returns_its_value() {
    let (sender, mut receiver) = mpsc::channel(2);
    let returned = Arc::new(Mutex::new(Vec::new()));
    let senders = all(12, |n| {
        let (sender, returned) = (sender.clone(), returned.clone());
        async move {
            if let Err(error) = sender.send_timeout(n, TICK * (n as u32 % 4)).await {
                let mut returned = returned.lock().await;
                yield_now().await;
                returned.push(error.into_inner());
            }
        }
    });
    let receiving = fusee::spawn(async move {
        let mut received = Vec::new();
        for _ in 0..3 {
            sleep(TICK).await;
            let _ = timeout(Duration::ZERO, receiver.recv_many(&mut received, 2)).await;
        }
        receiver.close();
        while receiver.recv_many(&mut received, 2).await > 0 {}
        received
    });
    senders.await;
    let mut values = receiving.await.unwrap();
    values.append(&mut *returned.lock().await);
    values.sort();
    assert!(values.into_iter().eq(0..12));
    assert_eq!(sender.capacity(), 2);
}
