//! Many tasks and threads at once, on more workers than there are cores, with waits being cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use fusee::sync::broadcast::error::RecvError;
use fusee::sync::{Barrier, RwLock, Semaphore, broadcast, mpsc, watch};
use fusee::task::{JoinSet, yield_now};

use crate::runtimes::{as_task, repeats, workers};

const ROUNDS: usize = repeats(2_000, 20_000);

async fn in_tasks<F: Future<Output = ()> + Send + 'static>(
    count: usize,
    task: impl Fn(usize) -> F,
) {
    (0..count)
        .map(task)
        .collect::<JoinSet<_>>()
        .join_all()
        .await;
}

/// Waits for `future`, but gives up at the first chance in one round out of three.
async fn impatiently<T>(round: usize, future: impl Future<Output = T>) -> Option<T> {
    fusee::select! {
        output = future => Some(output),
        () = yield_now(), if round % 3 == 0 => None,
    }
}

#[test]
fn every_message_arrives_once_and_in_its_senders_order() {
    as_task([workers(2), workers(8)], || async {
        let (sender, mut receiver) = mpsc::channel(8);
        for from in 0..12 {
            let sender = sender.clone();
            if from < 4 {
                thread::spawn(move || {
                    (0..ROUNDS).for_each(|n| sender.blocking_send((from, n)).unwrap())
                });
                continue;
            }
            fusee::spawn(async move {
                for n in 0..ROUNDS {
                    if impatiently(n, sender.send((from, n))).await.is_none() {
                        sender.reserve().await.unwrap().send((from, n));
                    }
                }
            });
        }
        drop(sender);
        let mut expected = [0; 12];
        while let Some((from, n)) = receiver.recv().await {
            assert_eq!(n, expected[from]);
            expected[from] += 1;
        }
        assert_eq!((expected, receiver.capacity()), ([ROUNDS; 12], 8));
    });
}

#[test]
fn a_semaphore_never_admits_too_many_and_ends_whole() {
    as_task([workers(2), workers(8)], || async {
        let (permits, inside) = (Arc::new(Semaphore::new(5)), Arc::new(AtomicUsize::new(0)));
        in_tasks(16, |task| {
            let (permits, inside, wanted) = (permits.clone(), inside.clone(), task % 4 + 1);
            async move {
                for round in 0..ROUNDS {
                    if let Some(_held) =
                        impatiently(round, permits.acquire_many(wanted as u32)).await
                    {
                        assert!(inside.fetch_add(wanted, SeqCst) + wanted <= 5);
                        yield_now().await;
                        inside.fetch_sub(wanted, SeqCst);
                    }
                }
            }
        })
        .await;
        assert_eq!(permits.available_permits(), 5);
    });
}

#[test]
fn readers_never_see_half_a_write() {
    as_task([workers(2), workers(8)], || async {
        let lock = Arc::new(RwLock::new((0, 0)));
        in_tasks(16, |task| {
            let lock = lock.clone();
            async move {
                for round in 0..ROUNDS {
                    if task < 4 {
                        let mut pair = lock.write().await;
                        pair.0 += 1;
                        yield_now().await;
                        pair.1 += 1;
                    } else if let Some(pair) = impatiently(round, lock.read()).await {
                        assert_eq!(pair.0, pair.1);
                    }
                }
            }
        })
        .await;
        assert_eq!(*lock.read().await, (4 * ROUNDS, 4 * ROUNDS));
    });
}

#[test]
fn every_listener_accounts_for_every_broadcast_and_sees_the_last_state() {
    as_task([workers(2), workers(8)], || async {
        let (announcer, listener) = broadcast::channel::<Box<usize>>(16);
        let (status, observer) = watch::channel(0);
        let start = Arc::new(Barrier::new(9));
        let listeners = in_tasks(8, |_| {
            let (mut listener, mut observer) = (listener.resubscribe(), observer.clone());
            let start = start.clone();
            async move {
                start.wait().await;
                let mut next = 0;
                loop {
                    match listener.recv().await {
                        Ok(n) => assert_eq!(std::mem::replace(&mut next, *n + 1), *n),
                        Err(RecvError::Lagged(missed)) => next += missed as usize,
                        Err(RecvError::Closed) => break,
                    }
                    observer.wait_for(|&sent| sent >= next).await.unwrap();
                }
                assert_eq!(next, ROUNDS * 10);
            }
        });
        let speaker = async {
            start.wait().await;
            thread::spawn(move || {
                for n in 0..ROUNDS * 10 {
                    announcer.send(Box::new(n)).unwrap();
                    status.send(n + 1).unwrap();
                }
            });
        };
        fusee::join!(listeners, speaker);
    });
}
