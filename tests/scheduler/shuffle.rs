//! One seed gives one run, and other seeds give others.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fusee::runtime::Runtime;
use fusee::sync::mpsc;
use fusee::task::{Builder, JoinSet, LocalSet, Priority, spawn_local, yield_now};
use fusee::time::sleep;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::runtimes::*;

fn seeded(seed: u64) -> Runtime {
    current_thread()
        .start_paused(true)
        .shuffle(seed)
        .build()
        .unwrap()
}

/// Every kind of choice, with polls whose real length differs from run to run.
fn trace(seed: u64) -> Vec<(u32, u32)> {
    let (runtime, (log, mut logged)) = (seeded(seed), mpsc::unbounded_channel());
    let actor = |name: u32| {
        let log = log.clone();
        async move {
            for step in 0..20 {
                compute_for(micros(fastrand::u64(..100)));
                log.send((name, step)).unwrap();
                fusee::select! {
                    () = yield_now(), if step % 3 == 0 => {}
                    () = sleep(millis(1)) => log.send((name, 100)).unwrap(),
                    () = sleep(millis(1)) => log.send((name, 101)).unwrap(),
                }
            }
        }
    };
    runtime.spawn(actor(0));
    LocalSet::new().block_on(&runtime, async {
        fusee::spawn(actor(1));
        Builder::new()
            .priority(Priority::High)
            .spawn(actor(2))
            .unwrap();
        Builder::new()
            .priority(Priority::Low)
            .spawn(actor(3))
            .unwrap();
        spawn_local(actor(4));
        spawn_local(actor(5));
        FuturesUnordered::from_iter([actor(6), actor(7)])
            .count()
            .await;
        sleep(HOUR).await;
    });
    std::iter::from_fn(|| logged.try_recv().ok()).collect()
}

#[test]
fn a_seed_gives_the_same_run_on_any_thread() {
    let traces: Vec<_> = (0..8).map(trace).collect();
    let again = std::thread::spawn(|| (0..8).rev().map(trace).collect::<Vec<_>>());
    assert!(traces.iter().eq(again.join().unwrap().iter().rev()));
    assert_eq!(HashSet::<_>::from_iter(&traces).len(), 8);
}

/// How many orders of three events the seeds find.
fn orders<F: Future<Output = Vec<u32>>>(run: impl Fn() -> F) -> usize {
    HashSet::<_>::from_iter((0..100).map(|seed| seeded(seed).block_on(run()))).len()
}

#[test]
fn seeds_find_every_order_of_tasks_and_of_timers_that_are_due_together() {
    let nap = |number| async move { (sleep(millis(1)).await, number).1 };
    assert_eq!(
        orders(|| async {
            JoinSet::from_iter((0..3).map(std::future::ready))
                .join_all()
                .await
        }),
        6
    );
    assert_eq!(
        orders(|| FuturesUnordered::from_iter((0..3).map(nap)).collect()),
        6
    );
}

#[test]
fn the_root_takes_any_place_among_the_tasks() {
    let run = || async {
        let ran = Arc::new(Mutex::new(Vec::new()));
        for (number, ran) in (0..2).zip(vec![ran.clone(); 2]) {
            fusee::spawn(async move { ran.lock().unwrap().push(number) });
        }
        yield_now().await;
        ran.lock().unwrap().push(2);
        sleep(HOUR).await;
        ran.lock().unwrap().clone()
    };
    assert_eq!(orders(run), 6);
}

#[test]
fn no_task_starves_beside_a_queue_that_keeps_growing() {
    fn multiply(polls: Count) {
        fusee::spawn(async move {
            polls.add();
            multiply(polls.clone());
            multiply(polls);
        });
    }
    for seed in 0..20 {
        let polls = Count::default();
        let (seen, (report, ran)) = (polls.clone(), std::sync::mpsc::channel());
        let runtime = seeded(seed);
        let _entered = runtime.enter();
        (0..5).for_each(|_| multiply(polls.clone()));
        fusee::spawn(async move { report.send(seen.get()) });
        while polls.get() < 200 {
            runtime.turn(millis(0));
        }
        assert!(ran.try_recv().unwrap() < 100);
    }
}

#[test]
fn several_threads_cannot_be_shuffled() {
    assert_panics_here("new_current_thread", || workers(2).shuffle(1).build());
}

#[test]
fn a_run_does_not_depend_on_what_its_thread_did_before() {
    let run = |seed| {
        seeded(seed).block_on(async {
            let tasks = JoinSet::from_iter((0..8).map(std::future::ready));
            let waker = std::future::poll_fn(|cx| std::task::Poll::Ready(cx.waker().clone())).await;
            waker.wake();
            tasks.join_all().await
        })
    };
    let other = workers(1).build().unwrap();
    for seed in 0..8 {
        let first = run(seed);
        other.block_on(yield_now());
        assert_eq!(run(seed), first);
    }
}
