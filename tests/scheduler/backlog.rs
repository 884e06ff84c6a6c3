//! No task starves, and a woken one does not wait for a backlog of spawned or yielded ones.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::sync::{mpsc, oneshot};
use fusee::task::{LocalSet, spawn_local, yield_now};
use fusee::time::sleep;

use crate::runtimes::*;

const JOBS: usize = 20_000;

fn job(done: &Count) -> impl Future<Output = ()> + use<> {
    let add = done.adder();
    async move {
        compute_for(micros(200));
        add();
    }
}

/// Starts a timer's task that passes each tick on, and an echo. The future makes five round trips
/// through each, which takes it through every kind of wake.
async fn start_neighbours() -> impl Future<Output = ()> {
    let (tick, mut ticks) = mpsc::channel(1);
    let (mut near, mut far) = socket_pair();
    let (start, started) = oneshot::channel();
    fusee::spawn(async move {
        while tick.send(()).await.is_ok() {
            sleep(millis(1)).await;
        }
    });
    fusee::spawn(async move {
        start.send(()).unwrap();
        while let Ok(byte) = near.read_u8().await {
            near.write_u8(byte).await.unwrap();
        }
    });
    started.await.unwrap();
    async move {
        let (finish, finished) = oneshot::channel();
        thread::spawn(move || {
            for _ in 0..5 {
                far.write_all(&[1]).unwrap();
                far.read_exact(&mut [0]).unwrap();
            }
            finish.send(())
        });
        for _ in 0..5 {
            ticks.recv().await.unwrap();
        }
        finished.await.unwrap();
    }
}

fn runtimes() -> [fusee::runtime::Builder; 3] {
    [current_thread(), workers(1), rescuing_workers(2)]
}

#[test]
fn timers_sockets_and_messages_overtake_a_batch() {
    let test = || async {
        let (round_trips, done) = (start_neighbours().await, Count::default());
        let batch: Vec<_> = (0..JOBS).map(|_| fusee::spawn(job(&done))).collect();
        round_trips.await;
        assert!(done.get() < JOBS / 4, "they waited for {} jobs", done.get());
        batch.iter().for_each(|job| job.abort());
    };
    as_root_and_task(runtimes(), test);
}

#[test]
fn they_overtake_a_batch_in_a_local_set() {
    with_each([current_thread()], |runtime| {
        LocalSet::new().block_on(&runtime, async {
            let done = Count::default();
            let neighbour = spawn_local(start_neighbours().await);
            for _ in 0..JOBS {
                spawn_local(job(&done));
            }
            sleep(millis(5)).await;
            neighbour.await.unwrap();
            assert!(done.get() < JOBS / 4, "they waited for {} jobs", done.get());
        });
    });
}

#[test]
fn a_task_that_a_woken_one_spawns_overtakes_a_batch_that_the_workers_share() {
    as_root_and_task([rescuing_workers(2)], || async {
        let (done, (accept, accepted)) = (Count::default(), oneshot::channel());
        let acceptor = fusee::spawn(async {
            accepted.await.unwrap();
            fusee::spawn(async {}).await.unwrap();
        });
        let batch: Vec<_> = (0..JOBS).map(|_| fusee::spawn(job(&done))).collect();
        while done.get() < 1500 {
            sleep(millis(1)).await;
        }
        accept.send(()).unwrap();
        acceptor.await.unwrap();
        assert!(done.get() < JOBS / 2, "it waited for {} jobs", done.get());
        batch.iter().for_each(|job| job.abort());
    });
}

#[test]
fn a_task_that_is_queued_just_after_a_batch_overtakes_most_of_it() {
    as_task([workers(2)], || async {
        let (done, (release, held)) = (Count::default(), std::sync::mpsc::channel::<()>());
        // With the other worker held, nothing makes room in this one's backlog.
        let (report, is_held) = std::sync::mpsc::channel();
        let runtime = fusee::runtime::Handle::current();
        thread::spawn(move || runtime.spawn(async move { (report.send(()), held.recv()) }));
        is_held.recv().unwrap();
        let batch: Vec<_> = (0..JOBS).map(|_| fusee::spawn(job(&done))).collect();
        yield_now().await;
        assert!(done.get() < JOBS / 2, "it waited for {} jobs", done.get());
        batch.iter().for_each(|job| job.abort());
        drop(release);
    });
}

#[test]
fn every_task_gets_its_turn_while_every_worker_counts_as_stuck() {
    for (workers, tasks, poll) in [(2, 4, millis(20)), (8, 16, millis(2))] {
        for waits_between in [false, true] {
            as_root_and_task([rescuing_workers(workers)], || async move {
                let round_trips = start_neighbours().await;
                let turns: Vec<_> = (0..tasks).map(|_| Count::default()).collect();
                let start = |add: Box<dyn Fn() + Send>| {
                    fusee::spawn(async move {
                        loop {
                            thread::sleep(poll);
                            add();
                            match waits_between {
                                true => sleep(micros(10)).await,
                                false => yield_now().await,
                            }
                        }
                    })
                };
                let long: Vec<_> = turns
                    .iter()
                    .map(|turns| start(Box::new(turns.adder())))
                    .collect();
                round_trips.await;
                while turns.iter().any(|turns| turns.get() < 3) {
                    sleep(millis(1)).await;
                }
                long.iter().for_each(|task| task.abort());
            });
        }
    }
}

#[test]
fn a_timer_waits_for_one_long_poll_and_no_more() {
    for tasks in [1, 4] {
        with_each(one_worker(), |runtime| {
            let polls = Count::default();
            let worst = run_task(&runtime, async move {
                for add in (0..tasks).map(|_| polls.adder()) {
                    fusee::spawn(async move {
                        loop {
                            thread::sleep(millis(5));
                            add();
                            yield_now().await;
                        }
                    });
                }
                let mut worst = 0;
                for _ in 0..10 {
                    let before = polls.get();
                    sleep(millis(1)).await;
                    worst = worst.max(polls.get() - before);
                }
                worst
            });
            assert_eq!(worst, 1);
        });
    }
}

#[test]
fn a_batch_finishes_beside_tasks_that_keep_waking_each_other() {
    with_each(runtimes(), |runtime| {
        keep_waking(&runtime, 50, &Count::default());
        let done = Count::default();
        let batch: Vec<_> = (0..300).map(|_| runtime.spawn(job(&done))).collect();
        batch
            .into_iter()
            .for_each(|job| runtime.block_on(job).unwrap());
    });
}

#[test]
fn more_yielders_than_the_workers_have_room_for_all_keep_getting_turns() {
    const YIELDERS: usize = 5_000;
    with_each([rescuing_workers(2)], |runtime| {
        let done = Count::default();
        for _ in 0..YIELDERS {
            let add = done.adder();
            runtime.spawn(async move {
                for _ in 0..20 {
                    yield_now().await;
                }
                add();
                keep_yielding().await
            });
        }
        eventually(|| done.get() == YIELDERS);
        let (wake, woken) = oneshot::channel();
        let task = runtime.spawn(woken);
        thread::sleep(millis(20));
        wake.send(7).unwrap();
        assert_eq!(runtime.block_on(task).unwrap(), Ok(7));
    });
}

#[test]
fn the_global_queue_interval_holds_beside_a_crowd_of_yielders() {
    let mut builder = workers(2);
    builder.global_queue_interval(1);
    with_each([builder], |runtime| {
        let (release, held) = std::sync::mpsc::channel::<()>();
        let (holder, polls_beside_a_wake) = (Count::default(), Count::default());
        let add = holder.adder();
        runtime.spawn(async move { (add(), held.recv()) });
        eventually(|| holder.get() == 1);
        let (wakes, woken): (Vec<_>, Vec<_>) = (0..200).map(|_| oneshot::channel::<()>()).unzip();
        let tasks: Vec<_> = woken.into_iter().map(|wake| runtime.spawn(wake)).collect();
        let (started, metrics) = (Count::default(), runtime.metrics());
        for _ in 0..800 {
            let (start, add, metrics) = (
                started.adder(),
                polls_beside_a_wake.adder(),
                metrics.clone(),
            );
            runtime.spawn(async move {
                start();
                loop {
                    (metrics.global_queue_depth() > 0).then(&add);
                    yield_now().await;
                }
            });
        }
        eventually(|| started.get() == 800);
        let before = polls_beside_a_wake.get();
        for (wake, task) in wakes.into_iter().zip(tasks) {
            wake.send(()).unwrap();
            runtime.block_on(task).unwrap().unwrap();
        }
        let polls = polls_beside_a_wake.get() - before;
        assert!(polls <= 200, "{polls} polls began while a wake was waiting");
        drop(release);
    });
}

#[test]
fn a_rescuer_takes_from_a_long_queue_only_what_it_runs() {
    with_each([rescuing_workers(2)], |runtime| {
        let (done, queued) = (Count::default(), repeats(100_000, 1_000_000));
        let counted = done.clone();
        runtime.spawn(async move {
            for add in (0..queued).map(|_| counted.adder()) {
                fusee::spawn(async move {
                    thread::sleep(millis(2));
                    add();
                });
            }
        });
        eventually(|| done.get() > 300);
        let metrics = runtime.metrics();
        let moved =
            |worker| metrics.worker_steal_count(worker) + metrics.worker_rescue_count(worker);
        assert!(moved(0) + moved(1) < done.get() as u64 + 10_000);
    });
}

#[test]
fn with_no_backlog_spawns_wakes_and_yields_keep_one_order() {
    let test = || async {
        let ran = Arc::new(Mutex::new(Vec::new()));
        let log = |number| {
            let ran = ran.clone();
            move || ran.lock().unwrap().push(number)
        };
        let wakes = [1, 3].map(|number| {
            let ((wake, woken), log) = (oneshot::channel(), log(number));
            fusee::spawn(async move { woken.await.map(|()| log()) });
            wake
        });
        yield_now().await;
        // A slow poll is no backlog.
        thread::sleep(millis(3));
        for (wake, log) in wakes.into_iter().zip([log(0), log(2)]) {
            fusee::spawn(async move { log() });
            wake.send(()).unwrap();
        }
        yield_now().await;
        *ran.lock().unwrap() == [0, 1, 2, 3]
    };
    with_each(paused(one_worker()), |runtime| {
        assert!(run_task(&runtime, test()))
    });
    // On the real clock, a poll that the system holds up looks like a backlog.
    with_each(one_worker(), |runtime| {
        eventually(|| run_task(&runtime, test()))
    });
}

#[test]
fn a_yield_goes_behind_a_batch_from_another_thread() {
    with_each([current_thread()], |runtime| {
        let (done, (wake, woken)) = (Count::default(), oneshot::channel());
        let seen = done.clone();
        let yielder = runtime.spawn(async move {
            woken.await.unwrap();
            yield_now().await;
            seen.get()
        });
        runtime.block_on(yield_now());
        for add in (0..5000).map(|_| done.adder()) {
            runtime.spawn(async move { add() });
        }
        wake.send(()).unwrap();
        assert_eq!(runtime.block_on(yielder).unwrap(), 5000);
    });
}
