//! Tasks, timers and waiters that cross threads, and are cancelled there.

use std::future::pending;
use std::sync::Arc;

use fusee::runtime::Runtime;
use fusee::sync::{Mutex, Notify, broadcast, mpsc, oneshot, watch};
use fusee::task::{JoinSet, Priority, block_in_place, spawn_blocking, yield_now};
use fusee::time::{Instant, sleep, timeout};

use crate::runtimes::*;

fn two_workers() -> Runtime {
    let mut builder = rescuing_workers(2);
    // Under Miri every poll would be long enough for a rescue.
    builder.rescue_after(millis(200)).build().unwrap()
}

#[test]
fn tasks_end_in_every_way() {
    let (runtime, drops) = (two_workers(), Count::default());
    let held = |drops: &Count| {
        let held = OnDrop(drops.adder());
        async move {
            let _held = held;
            pending::<()>().await;
        }
    };
    runtime.spawn(held(&drops));
    let aborted = runtime.spawn(held(&drops));
    run_task(&runtime, async move {
        // The second round is in the memory of the first.
        for _ in 0..2 {
            let set: JoinSet<_> = (0..6).map(|n| async move { vec![n] }).collect();
            assert_eq!(set.join_all().await.concat().into_iter().sum::<u8>(), 15);
        }
        let urgent = fusee::task::Builder::new().name("urgent");
        let urgent = urgent.priority(Priority::High).spawn(yield_now()).unwrap();
        assert!(!fusee::runtime::Handle::current().tasks().is_empty());
        urgent.await.unwrap();
        let panicked = fusee::spawn(async { panic_quietly() });
        assert!(panicked.await.is_err_and(|error| error.is_panic()));
        aborted.abort();
        assert!(aborted.await.unwrap_err().is_cancelled());
        assert_eq!(spawn_blocking(|| 1).await.unwrap(), block_in_place(|| 1));
    });
    drop(runtime);
    assert_eq!(drops.get(), 2);
}

#[test]
fn timers_are_reset_and_dropped_away_from_their_wheels() {
    let runtime = two_workers();
    let [mut reset, dropped, outliving] = run_task(&runtime, async {
        let mut timers = [(); 3].map(|()| Box::pin(sleep(HOUR)));
        for timer in &mut timers {
            assert!(poll_once(timer.as_mut()).await.is_pending());
        }
        timers
    });
    drop(dropped);
    let deadline = Instant::now() + millis(100);
    reset.as_mut().reset(deadline);
    runtime.block_on(reset);
    assert!(Instant::now() >= deadline);
    let limited = async { timeout(millis(100), pending::<()>()).await };
    assert!(run_task(&runtime, limited).is_err());
    drop(runtime);
    drop(outliving);
}

#[test]
fn a_stuck_workers_timer_is_rescued() {
    let runtime = two_workers();
    let (fire, fired) = std::sync::mpsc::channel();
    let waker = waker_from(move || fire.send(()).unwrap());
    run_task(&runtime, async move {
        let _timer = arm(millis(100), &waker);
        fired.recv().unwrap();
    });
}

#[test]
fn waiters_join_leave_and_are_woken() {
    run_task(&two_workers(), async {
        let (total, go) = (Arc::new(Mutex::new(0)), Arc::new(Notify::new()));
        let (ask, mut asked) = mpsc::channel(1);
        let (news, seen) = (broadcast::channel(1).0, watch::channel(0).0);
        let mut clients = JoinSet::new();
        for _ in 0..3 {
            let (total, ask, go) = (total.clone(), ask.clone(), go.clone());
            let (mut news, mut seen) = (news.subscribe(), seen.subscribe());
            clients.spawn(async move {
                assert!(poll_once(std::pin::pin!(go.notified())).await.is_pending());
                let (reply, answer) = oneshot::channel::<Box<u8>>();
                ask.send(reply).await.unwrap();
                let mut total = total.lock().await;
                seen.changed().await.unwrap();
                *total += *answer.await.unwrap() + news.recv().await.unwrap() + *seen.borrow();
            });
        }
        for _ in 0..3 {
            asked.recv().await.unwrap().send(Box::new(1)).unwrap();
        }
        news.send(10).unwrap();
        seen.send(20).unwrap();
        clients.join_all().await;
        assert_eq!(*total.lock().await, 93);
    });
}
